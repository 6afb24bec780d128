"""One column of free text as numbers: a weight for each of its words and word pairs."""

import threading
from dataclasses import replace

import numpy as np
import pyarrow as pa
from cachetools import TTLCache, cached
from msgspec import Struct, structs
from scipy import sparse

from ensemble_core.base import late_imports
from ensemble_core.base.digests import digest
from ensemble_core.base.validation import require_array
from ensemble_core.dataset.columns import FEWEST_LABEL_ROWS, Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.jobs.work import key_of
from ensemble_core.text.phrases import Phrases, learn_phrases
from ensemble_core.text.tokens import Tokens, tokenise

SCORE_PHRASES, SCORE_PARTS, SCORE_ROWS = 5000, 3, 30_000
MOST_SCORES = 24


class TextColumn(Struct, frozen=True):
    position: int
    phrases: Phrases
    rarity: np.ndarray  # Inverse document frequency.
    weights: np.ndarray  # (phrases, raw outputs)
    reads_emoji: bool = False
    salt: str = ""  # If there is one, the words are digests.

    def __post_init__(self) -> None:
        require_array(self.rarity, np.float32, (max(1, len(self.phrases)),))
        require_array(self.weights, np.float32, (len(self.rarity), None))

    @classmethod
    def untrained(
        cls, rows: Rows, position: int, most: int
    ) -> tuple["TextColumn", sparse.csr_array]:
        """A column with no weights yet, and the rows as its inputs."""
        tokens = tokenise(_texts(rows.values[:, position], rows))
        phrases, found = learn_phrases(tokens, 2, most, FEWEST_LABEL_ROWS)
        presence = phrases.presence(tokens, found)
        rarity = (1 + np.log((1 + len(rows)) / (1 + presence.sum(axis=0)))).astype(np.float32)
        return cls(position, phrases, rarity, 0 * rarity[:, None], True), _weighted(
            presence, rarity
        )

    def scores(self, rows: Rows) -> np.ndarray:
        # An explanation repeats a few texts thousands of times, so each is read once.
        distinct, inverse = np.unique(rows.values[:, self.position], return_inverse=True)
        tokens = _tokens(tuple(_texts(distinct, rows)), self.reads_emoji, self.salt)
        presence = self.phrases.presence(tokens)
        return np.asarray(_weighted(presence, self.rarity) @ self.weights)[inverse]


@cached(TTLCache(4, 10), lock=threading.Lock())
def _tokens(texts: tuple[str, ...], emoji: bool, salt: str) -> Tokens:
    """Every member's every fold asks for the same texts in turn."""
    tokens = tokenise(texts, emoji=emoji)
    if not salt:
        return tokens
    digests = [digest(salt, word) for word in tokens.words.to_pylist()]
    return replace(tokens, words=pa.array(digests, tokens.words.type))


def _texts(codes: np.ndarray, rows: Rows) -> np.ndarray:
    return np.append(rows.texts, "")[np.nan_to_num(codes, nan=-1).astype(int)]


def _weighted(presence: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """Rare phrases count more, and each text has length one."""
    matrix = presence.astype(float)
    lengths = np.sqrt(matrix @ rarity.astype(float) ** 2)
    matrix.data = rarity[matrix.indices] / np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def _content(training: TrainingSet, position: int, seed: int) -> str:
    rows = training.rows
    parts = (training.y, training.all_groups[training.chosen], np.asarray(training.weights, float))
    return key_of(
        _texts(rows.values[:, position], rows).tolist(),
        [one.tobytes() for one in parts],
        position,
        seed,
    )


@cached(TTLCache(12, 30), _content, condition=threading.Condition())
def text_score(training: TrainingSet, position: int, seed: int) -> tuple[TextColumn, np.ndarray]:
    """What a text says of the target, as numbers that any model can use.

    Each training row's own score comes from the other rows, or a model would trust it too much.
    """
    column, inputs = TextColumn.untrained(training.rows, position, SCORE_PHRASES)
    targets = _score_targets(training, seed)
    weights = training.weights

    def fitted(rows: np.ndarray) -> np.ndarray:
        rows = rows[:: len(rows) // SCORE_ROWS + 1]
        ridge = late_imports.scikit_learn("linear_model").Ridge(
            1.5, fit_intercept=False, solver="lsqr", max_iter=15
        )
        ridge.fit(inputs[rows], targets[rows], None if weights is None else weights[rows])
        return np.asarray(np.atleast_2d(ridge.coef_).T)

    parts = (training.random_positions(seed) * SCORE_PARTS).astype(int)
    scores = np.zeros(targets.shape)
    learnt = []
    for part in np.unique(parts):
        if (parts != part).any():
            learnt.append(fitted(np.flatnonzero(parts != part)))
            scores[parts == part] = inputs[parts == part] @ learnt[-1]
    mean = np.mean(learnt, axis=0) if learnt else np.zeros((inputs.shape[1], targets.shape[1]))
    return structs.replace(column, weights=mean.astype(np.float32)), scores


def _score_targets(training: TrainingSet, seed: int) -> np.ndarray:
    """Standardised (rows, scores). Classes have no order, so each has a score of its own."""
    targets = training.targets()[:, -1:] if training.classes <= 2 else training.targets()
    if targets.shape[1] > MOST_SCORES:
        targets = targets @ np.random.default_rng(seed).normal(size=(targets.shape[1], MOST_SCORES))
    spread = targets.std(axis=0)
    return np.asarray((targets - targets.mean(axis=0)) / np.where(spread > 0, spread, 1))
