"""Which words of a text moved a prediction: each is left out in turn."""

import string
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.explain.perturbation import UnchangedRows
from ensemble_core.jobs.work import key_of

MOST_WORDS = 300


@dataclass(frozen=True)
class WordsPerturbation(UnchangedRows):
    written: tuple[str, ...]
    tried: tuple[str, ...]

    @classmethod
    def of(
        cls, columns: tuple[Column, ...], row: Rows, fold: int, position: int
    ) -> "WordsPerturbation":
        written = tuple(
            str(columns[position].value(row.values[0, position], row.texts) or "").split()
        )
        tried = tuple(dict.fromkeys(map(_bare, written)))[:MOST_WORDS]
        texts = [" ".join(piece for piece in written if _bare(piece) != word) for word in tried]
        values = np.repeat(row.values, 1 + len(tried), axis=0)
        values[1:, position] = len(row.texts) + np.arange(len(tried))
        key = key_of("words", row.values.tobytes(), row.texts.tolist(), fold, position)
        rows = Rows(values, np.array([*row.texts, *texts], object))
        return cls(key, columns, rows, np.full(len(rows), fold), written, tried)

    def contributions(self, predictions: np.ndarray) -> pd.Series:
        """For each word as written, how much higher the prediction is for having it."""
        by_word = dict(zip(self.tried, predictions[0] - predictions[1:], strict=True))
        return pd.Series(
            [by_word.get(_bare(piece)) for piece in self.written], self.written, float, "pull"
        )


def _bare(piece: str) -> str:
    return piece.strip(string.punctuation).casefold() or piece
