"""The most accurate recipe: phrases, weighted by naive Bayes, in a logistic regression."""

import numba
import numpy as np
from scipy import sparse

from ensemble_core.text.phrases import Phrases, learn_phrases
from ensemble_core.text.tokens import Tokens

LONGEST_PHRASE = 3
STRENGTHS = (0.03, 0.1, 0.3)  # The inverse of the penalty.
VALIDATION_SHARE = 0.15
PASSES = 6


def fit_best(tokens: Tokens, y: np.ndarray, seed: int) -> tuple[Phrases, np.ndarray, float]:
    """Phrases, their weights and a bias. The texts are in random order."""
    phrases, presence = learn_phrases(tokens, LONGEST_PHRASE)
    learning = len(y) - max(1, round(VALIDATION_SHARE * len(y)))
    rest, rest_signs = presence[learning:], 2 * y[learning:] - 1
    ratios = _ratios(presence[:learning], y[:learning])

    def validation_loss(strength: float) -> float:
        weights, bias = fit_logistic(presence, y[:learning], ratios, strength, seed, PASSES // 2)
        return float(np.logaddexp(0, -rest_signs * (rest @ weights + bias)).mean())

    strength = min(STRENGTHS, key=validation_loss)
    return phrases, *fit_logistic(presence, y, _ratios(presence, y), strength, seed, PASSES)


def _ratios(presence: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """How much likelier each phrase is in a positive text, as a log."""
    side = np.repeat(y.astype(np.int32), np.diff(presence.indptr))
    counts = 1 + np.bincount(2 * presence.indices + side, minlength=2 * presence.shape[1]).reshape(
        -1, 2
    )
    shares = counts / counts.sum(axis=0)
    return np.asarray(np.log(shares[:, 1] / shares[:, 0]))


def fit_logistic(
    presence: sparse.csr_array,
    y: np.ndarray,
    ratios: np.ndarray,
    strength: float,
    seed: int,
    passes: int,
) -> tuple[np.ndarray, float]:
    """L2 logistic regression on presence × ratios, for the first len(y) texts.

    Coordinate ascent on the dual, as in liblinear, but it never builds the scaled matrix.
    """
    order = (
        np.random.default_rng(seed)
        .permuted(np.tile(np.arange(len(y)), (passes, 1)), axis=1)
        .ravel()
    )
    table = np.column_stack([np.zeros(len(ratios)), ratios**2]).astype(np.float32)
    bias = _ascend(
        presence.indices.view(np.uint32),
        presence.indptr,
        2.0 * y - 1,
        order,
        strength,
        table,
        np.zeros(len(y)),
    )
    return table[:, 0].astype(float), bias


@numba.njit(cache=True, nogil=True)
def _ascend(
    phrases: np.ndarray,
    starts: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    strength: float,
    table: np.ndarray,
    pulls: np.ndarray,
) -> float:
    bias = 0.0
    for text in order:
        present, score, length = phrases[starts[text] : starts[text + 1]], bias, 1.0
        for phrase in present:
            score += table[phrase, 0]
            length += table[phrase, 1]
        # The text's best pull equals the chance of a mistake that it leaves. Find it by halving.
        reach = strength * length
        margin, low, high = signs[text] * score - reach * pulls[text], 0.0, 1.0
        for _ in range(24):
            pull = (low + high) / 2
            if pull * (1 + np.exp(min(margin + reach * pull, 700.0))) > 1:
                high = pull
            else:
                low = pull
        step = strength * signs[text] * (low - pulls[text])
        pulls[text], bias = low, bias + step
        for phrase in present:
            table[phrase, 0] += step * table[phrase, 1]
    return bias
