"""A linear model of the words and word pairs in free-text columns."""

from typing import Annotated

import numpy as np
from msgspec import Struct, structs
from scipy import sparse

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import FEWEST_LABEL_ROWS, Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.family import Family, Fitted, Link
from ensemble_core.models.linear import fit_layer
from ensemble_core.models.settings import setting
from ensemble_core.text.phrases import Phrases, learn_phrases
from ensemble_core.text.tokens import tokenise

MOST_ROWS = 50_000
MOST_WEIGHTS = 40_000  # For each length of phrase, shared among the outputs.


class TextColumn(Struct, frozen=True):
    position: int
    phrases: Phrases
    rarity: np.ndarray  # Inverse document frequency.
    weights: np.ndarray  # (phrases, raw outputs)

    def __post_init__(self) -> None:
        require_array(self.rarity, np.float32, (max(1, len(self.phrases)),))
        require_array(self.weights, np.float32, (len(self.rarity), None))

    def scores(self, rows: Rows) -> np.ndarray:
        # An explanation repeats a few texts thousands of times, so each is read once.
        distinct, inverse = np.unique(rows.values[:, self.position], return_inverse=True)
        presence = self.phrases.presence(tokenise(_texts(distinct, rows)))
        return np.asarray(_weighted(presence, self.rarity) @ self.weights)[inverse]


class TextModel(Fitted, frozen=True, tag="text"):
    columns: tuple[TextColumn, ...]
    link: Link

    def __post_init__(self) -> None:
        require(self.columns)

    def predict(self, rows: Rows) -> np.ndarray:
        return self.link(np.sum([column.scores(rows) for column in self.columns], axis=0))


class Words(Family, frozen=True, tag="text"):
    """Reads the table's free text, and nothing else.

    Parameters
    ----------
    penalty : float, optional
        How hard the words' weights are pulled towards zero.
    name : str, optional
    """

    title = "Text model"
    cost = 2.5
    can_be_monotone = True  # It reads no number.
    penalty: (
        Annotated[float, setting("Penalty", 0.001, 1000, "Pulls weights towards zero.")] | None
    ) = None

    def fit(self, training: TrainingSet, seed: int) -> TextModel:
        positions = [at for at, column in enumerate(training.columns) if column.kind == "text"]
        if not positions:
            raise InputError(
                "A text model needs a column of free text. Set a column's kind to text."
            )
        training = training.at_most(MOST_ROWS, seed)
        rows, outputs = training.rows, training.classes if training.classes > 2 else 1
        learnt, blocks = [], []
        for at in positions:
            tokens = tokenise(_texts(rows.values[:, at], rows))
            phrases, found = learn_phrases(tokens, 2, MOST_WEIGHTS // outputs, FEWEST_LABEL_ROWS)
            presence = phrases.presence(tokens, found)
            rarity = (1 + np.log((1 + len(rows)) / (1 + presence.sum(axis=0)))).astype(np.float32)
            learnt.append((at, phrases, rarity))
            blocks.append(_weighted(presence, rarity))
        penalty = self.penalty or (0.2 if training.classes else 2.0)
        layer, link = fit_layer(sparse.hstack(blocks, "csr"), training, penalty)
        weights = np.split(layer[:-1], np.cumsum([block.shape[1] for block in blocks])[:-1])
        columns = tuple(TextColumn(*one, part) for one, part in zip(learnt, weights, strict=True))
        return TextModel(columns, structs.replace(link, shift=link.shift + layer[-1] * link.scale))


def _texts(codes: np.ndarray, rows: Rows) -> np.ndarray:
    return np.append(rows.texts, "")[np.nan_to_num(codes, nan=-1).astype(int)]


def _weighted(presence: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """Rare phrases count more, and each text has length one."""
    matrix = presence.astype(float)
    lengths = np.sqrt(matrix @ rarity.astype(float) ** 2)
    matrix.data = rarity[matrix.indices] / np.repeat(lengths, np.diff(matrix.indptr))
    return matrix
