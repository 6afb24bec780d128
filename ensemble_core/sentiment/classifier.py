"""A trained sentiment model: one weight for each phrase that it knows."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ensemble_core.metrics.intervals import wilson_interval
from ensemble_core.text.phrases import Phrases, presence_matrix
from ensemble_core.text.tokens import Tokens, tokenise


def chance(log_odds: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@dataclass(frozen=True)
class HeldOut:
    """How a model did on reviews that it did not learn from."""

    log_odds: np.ndarray
    is_right: np.ndarray

    @property
    def accuracy(self) -> float:
        return float(self.is_right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.accuracy, len(self.is_right))

    def answering(self, sureness: np.ndarray) -> pd.DataFrame:
        """If the model answers only when it is at least so sure: how often, and how well."""
        is_answered = chance(abs(self.log_odds)) >= sureness[:, None]
        counts = is_answered.sum(axis=1)
        right = (is_answered & self.is_right).sum(axis=1) / np.where(counts, counts, np.nan)
        return pd.DataFrame(
            {"answered": counts / len(self.is_right), "accuracy": right},
            pd.Index(sureness, name="sureness"),
        )


@dataclass(frozen=True)
class TextExplanation:
    """One text, taken apart. bias + contributions.sum() == log_odds."""

    pieces: list[tuple[str, float | None]]  # As written, with its pull. None if it is ignored.
    contributions: pd.Series  # By phrase. A repeated phrase counts once.
    bias: float

    @property
    def log_odds(self) -> float:
        return self.bias + float(self.contributions.sum())


@dataclass(frozen=True)
class Classifier:
    phrases: Phrases
    weights: np.ndarray
    bias: float
    labels: tuple[Any, Any]
    ties_are_positive: bool  # A text with no known word goes to the commoner side.
    lengths_of_features: ClassVar[tuple[int, ...]] = (
        1,
    )  # In words, for each column of `features`.

    def tokens(self, texts: Iterable[str | None]) -> Tokens:
        return tokenise(texts)

    def features(self, tokens: Tokens) -> np.ndarray:
        return self.phrases.columns(tokens)

    def scales(self, presence: sparse.csr_array) -> np.ndarray:
        return np.ones(presence.shape[0])

    def named(self, feature: int, words: list[str]) -> str:
        return " ".join(words)

    def log_odds(self, texts: Iterable[str | None]) -> np.ndarray:
        tokens = self.tokens([texts] if isinstance(texts, str) else texts)
        presence = presence_matrix(self.features(tokens), tokens.starts, len(self.weights))
        return np.asarray(presence @ self.weights * self.scales(presence) + self.bias)

    def predict(self, texts: Iterable[str | None]) -> np.ndarray:
        """The original labels."""
        return self.decide(self.log_odds(texts))

    def decide(self, log_odds: np.ndarray) -> np.ndarray:
        is_positive = calls(log_odds, self.ties_are_positive)
        return np.array(self.labels, object if isinstance(self.labels[0], str) else None)[
            is_positive.astype(int)
        ]

    def predict_proba(self, texts: Iterable[str | None]) -> pd.DataFrame:
        positive = chance(self.log_odds(texts))
        return pd.DataFrame(
            np.column_stack([1 - positive, positive]), columns=pd.Index(self.labels)
        )

    def explain(self, text: str) -> TextExplanation:
        text = "" if pd.isna(text) else str(text)
        written, tokens = text.replace("<br />", " ").split(), self.tokens([text])
        words, features = tokens.words.take(tokens.ids).to_pylist(), self.features(tokens)
        scale = self.scales(presence_matrix(features, tokens.starts, len(self.weights)))[0]
        moves, by_word, is_read = {}, np.zeros(len(words)), np.zeros(len(words), bool)
        for start, kind in zip(*np.nonzero(features >= 0), strict=True):
            feature, length = features[start, kind], self.lengths_of_features[kind]
            span, weight = slice(start, start + length), scale * self.weights[feature]
            moves[feature] = (self.named(feature, words[span]), weight)
            by_word[span] += weight / length
            is_read[span] = True
        spans = (
            slice(start, stop) for start, stop in itertools.pairwise(self.tokens(written).starts)
        )
        pieces = [
            (piece, float(by_word[span].sum()) if is_read[span].any() else None)
            for piece, span in zip(written, spans, strict=True)
        ]
        contributions = pd.Series(
            [weight for _, weight in moves.values()],
            [name for name, _ in moves.values()],
            dtype=float,
        )
        return TextExplanation(pieces, contributions.groupby(level=0, sort=False).sum(), self.bias)


def calls(log_odds: np.ndarray, ties_are_positive: bool) -> np.ndarray:
    return log_odds >= 0 if ties_are_positive else log_odds > 0


def verdicts(log_odds: np.ndarray, sureness: float) -> np.ndarray:
    """Positive or Negative where the model is at least so sure, and otherwise Unsure."""
    is_sure = (chance(abs(log_odds)) >= sureness) & (log_odds != 0)
    return np.where(is_sure, np.where(log_odds > 0, "Positive", "Negative"), "Unsure")
