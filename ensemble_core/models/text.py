"""A linear model of the words and word pairs in free-text columns."""

from typing import Annotated

import numpy as np
from msgspec import structs
from scipy import sparse

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.family import Family, Fitted, Link
from ensemble_core.models.linear import fit_layer
from ensemble_core.models.settings import setting
from ensemble_core.models.text_column import TextColumn

MOST_ROWS = 50_000
MOST_WEIGHTS = 40_000  # For each length of phrase, shared among the outputs.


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
        most = MOST_WEIGHTS // (training.classes if training.classes > 2 else 1)
        blank, blocks = zip(
            *(TextColumn.untrained(training.rows, at, most) for at in positions), strict=True
        )
        penalty = self.penalty or (0.2 if training.classes else 2.0)
        layer, link = fit_layer(sparse.hstack(blocks, "csr"), training, penalty)
        weights = np.split(layer[:-1], np.cumsum([block.shape[1] for block in blocks])[:-1])
        columns = tuple(
            structs.replace(one, weights=part) for one, part in zip(blank, weights, strict=True)
        )
        return TextModel(columns, structs.replace(link, shift=link.shift + layer[-1] * link.scale))
