"""The most accurate recipe: phrases, weighted by naive Bayes, in a logistic regression."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ensemble_core.base.compiling import compiled
from ensemble_core.base.process import thread_pool
from ensemble_core.sentiment.classifier import Classifier
from ensemble_core.sentiment.close_reading import CloseReader
from ensemble_core.text.phrases import Phrases, learn_phrases
from ensemble_core.text.tokens import Tokens, tokenise

LONGEST_PHRASE = 3
STRENGTHS = (10.0, 30.0, 100.0)  # The inverse of the penalty.
VALIDATION_SHARE = 0.15
PASSES = 6
RATIO_POWER = 0.6  # Below 1, so that the commoner phrases keep a say.
BIAS_SIZE = 0.02  # The bias is a feature that every text has, so a large one would slow the fit.
NEGATION = -0.5  # A negated word starts from this much of the word's own weight.


@dataclass(frozen=True)
class BestClassifier(Classifier):
    """Each text is scaled to the same length, by the `sizes` of the features that it has."""

    sizes: np.ndarray
    lengths_of_features = (1, 2, 3, 1, 2)

    def tokens(self, texts: Iterable[str | None]) -> Tokens:
        return tokenise(texts, punctuation=True)

    def features(self, tokens: Tokens) -> np.ndarray:
        return CloseReader(self.phrases).features(tokens)

    def scales(self, presence: sparse.csr_array) -> np.ndarray:
        return _scales(presence, self.sizes)

    def named(self, feature: int, words: list[str]) -> str:
        negated = CloseReader(self.phrases).negated
        return "(not) " * bool(negated.start <= feature < negated.stop) + " ".join(words)


def _scales(presence: sparse.csr_array, sizes: np.ndarray) -> np.ndarray:
    return np.asarray((1 + presence @ sizes) ** -0.5)


def fit_best(
    texts: pd.Series, y: np.ndarray, seed: int
) -> tuple[Phrases, np.ndarray, float, np.ndarray]:
    """Phrases, each feature's weight, a bias, and each feature's size. The texts are in random
    order."""
    tokens = tokenise(texts, punctuation=True)
    # A few short texts cannot spare the phrases that occur once. Long ones would drown in them.
    fewest = 1 if len(y) <= 2000 and len(tokens.ids) < 40 * len(y) else 2
    phrases, columns = learn_phrases(tokens, LONGEST_PHRASE, fewest_texts=fewest)
    reader = CloseReader(phrases)
    presence = reader.presence(tokens, columns)
    learning = len(y) - max(1, round(VALIDATION_SHARE * len(y)))
    rest, rest_signs = presence[learning:], 2 * y[learning:] - 1
    early, sizes = (_sizes(presence[:count], y[:count]) for count in (learning, len(y)))
    early_scales = _scales(presence, early)

    def validation_loss(strength: float) -> float:
        weights, bias = fit_logistic(
            presence, y[:learning], early, early_scales, strength, seed, PASSES // 2
        )
        return float(
            np.logaddexp(0, -rest_signs * (rest @ weights * early_scales[learning:] + bias)).mean()
        )

    with thread_pool(2) as threads:
        strength = STRENGTHS[np.argmin(list(threads.map(validation_loss, STRENGTHS)))]
    weights, bias = fit_logistic(
        presence, y, sizes, _scales(presence, sizes), strength, seed, PASSES
    )
    # Most words are seldom seen negated, so what little was learnt of that is not enough.
    weights[reader.negated] += NEGATION * weights[: len(phrases.words)]
    return phrases, weights, bias, sizes


def _sizes(presence: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """The square of each feature's value, which grows with how much likelier it is on one side."""
    counts = 1 + presence.T @ np.column_stack([1 - y, y]).astype(np.float32)
    shares = counts / counts.sum(axis=0)
    return np.asarray(
        abs(np.log(shares[:, 1] / shares[:, 0])) ** (2 * RATIO_POWER) * (counts.sum(axis=1) > 2)
    )


def fit_logistic(
    presence: sparse.csr_array,
    y: np.ndarray,
    sizes: np.ndarray,
    scales: np.ndarray,
    strength: float,
    seed: int,
    passes: int,
) -> tuple[np.ndarray, float]:
    """L2 logistic regression on scales × presence × √sizes, for the first len(y) texts.

    Coordinate ascent on the dual, as in liblinear, but it never builds the scaled matrix.
    """
    order = (
        np.random.default_rng(seed)
        .permuted(np.tile(np.arange(len(y)), (passes, 1)), axis=1)
        .ravel()
    )
    table = np.column_stack([np.zeros(len(sizes)), sizes]).astype(np.float32)
    bias = _ascend(
        presence.indices.view(np.uint32),
        presence.indptr,
        2.0 * y - 1,
        scales.astype(float),
        order,
        strength,
        table,
        np.zeros(len(y)),
    )
    return table[:, 0].astype(float), bias


@compiled
def _ascend(
    phrases: np.ndarray,
    starts: np.ndarray,
    signs: np.ndarray,
    scales: np.ndarray,
    order: np.ndarray,
    strength: float,
    table: np.ndarray,
    duals: np.ndarray,
) -> float:
    bias = 0.0
    for text in order:
        present, score, length, scale = (
            phrases[starts[text] : starts[text + 1]],
            0.0,
            0.0,
            scales[text],
        )
        for phrase in present:
            score += table[phrase, 0]
            length += table[phrase, 1]
        # At its best, the dual variable equals the chance of a mistake that it leaves. Bisect.
        reach = strength * (BIAS_SIZE + length * scale**2)
        margin, low, high = signs[text] * (bias + scale * score) - reach * duals[text], 0.0, 1.0
        for _ in range(24):
            dual = (low + high) / 2
            if dual * (1 + np.exp(min(margin + reach * dual, 700.0))) > 1:
                high = dual
            else:
                low = dual
        step = strength * signs[text] * (low - duals[text])
        duals[text], bias = low, bias + step * BIAS_SIZE
        for phrase in present:
            table[phrase, 0] += step * scale * table[phrase, 1]
    return bias
