"""A trained sentiment model: one weight for each phrase that it knows."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.text.phrases import Phrases
from ensemble_core.text.tokens import tokenise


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
        """Wilson's 95% interval."""
        share, z2 = self.accuracy, 1.96**2 / len(self.is_right)
        spread = np.sqrt(z2 * (share * (1 - share) + z2 / 4))
        return (share + z2 / 2 - spread) / (1 + z2), (share + z2 / 2 + spread) / (1 + z2)


@dataclass(frozen=True)
class Reading:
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

    def log_odds(self, texts: Iterable[str | None]) -> np.ndarray:
        tokens = tokenise([texts] if isinstance(texts, str) else texts)
        return np.asarray(self.phrases.presence(tokens) @ self.weights + self.bias)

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

    def explain(self, text: str) -> Reading:
        text = "" if pd.isna(text) else str(text)
        written, tokens = text.replace("<br />", " ").split(), tokenise([text])
        words, columns = tokens.words.take(tokens.ids).to_pylist(), self.phrases.columns(tokens)
        contributions, pulls, is_read = {}, np.zeros(len(words)), np.zeros(len(words), bool)
        for start, extra in zip(*np.nonzero(columns >= 0), strict=True):
            span, weight = slice(start, start + extra + 1), self.weights[columns[start, extra]]
            contributions[" ".join(words[span])] = weight
            pulls[span] += weight / (extra + 1)
            is_read[span] = True
        starts = tokenise(written).starts
        spans = (slice(start, stop) for start, stop in itertools.pairwise(starts))
        pieces = [
            (piece, float(pulls[span].sum()) if is_read[span].any() else None)
            for piece, span in zip(written, spans, strict=True)
        ]
        return Reading(pieces, pd.Series(contributions, dtype=float), self.bias)


def calls(log_odds: np.ndarray, ties_are_positive: bool) -> np.ndarray:
    return log_odds >= 0 if ties_are_positive else log_odds > 0
