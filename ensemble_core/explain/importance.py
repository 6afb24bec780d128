"""Permutation importance: how much worse the predictions get when a column is shuffled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.explain.study import CHUNK_CELLS, Answers, Study
from ensemble_core.jobs.work import key_of

if TYPE_CHECKING:
    from ensemble_core.ensemble.ensemble import Ensemble

MOST_ROWS = 2000
ALTERED_ROWS = 120_000
REPEATS = 3


@dataclass(frozen=True)
class ImportanceStudy(Study):
    """The rows as they are, then with each column shuffled, several times."""

    rows: Rows
    fold: np.ndarray
    y: np.ndarray
    shuffles: np.ndarray  # (repeats, rows)

    @classmethod
    def of(cls, dataset: Dataset) -> ImportanceStudy:
        affordable = ALTERED_ROWS / len(dataset.columns) / max(1, dataset.target.outputs / 8)
        chosen = dataset.scored[dataset.sample(int(np.clip(affordable / REPEATS, 100, MOST_ROWS)))]
        repeats = int(np.clip(affordable // len(chosen), 1, max(REPEATS, 3000 // len(chosen))))
        random = np.random.default_rng(dataset.setup.seed)
        shuffles = np.array([random.permutation(len(chosen)) for _ in range(repeats)])
        rows = dataset.rows[chosen].followed_by(dataset.rows[:0], dataset.columns)
        key = key_of("importance", dataset.digest)
        return cls(key, dataset.columns, rows, dataset.fold[chosen], dataset.y[chosen], shuffles)

    def folds(self) -> np.ndarray:
        return np.tile(self.fold, 1 + len(self.columns) * len(self.shuffles))

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        yield self.rows, self.fold
        values, width = self.rows.values, len(self.columns)
        size = max(1, CHUNK_CELLS // (width * self.shuffles.size))
        for start in range(0, width, size):
            columns = range(start, min(width, start + size))
            block = np.tile(values, (len(columns), len(self.shuffles), 1, 1))
            for place, column in enumerate(columns):
                block[place, :, :, column] = values[self.shuffles, column]
            yield (
                Rows(block.reshape(-1, width), self.rows.texts),
                np.tile(self.fold, len(columns) * len(self.shuffles)),
            )

    def rises(self, predictions: np.ndarray) -> np.ndarray:
        """Each column's rise in loss, and its standard error over rows and shuffles."""
        is_regression = predictions.shape[1] == 1
        stacked = predictions.reshape(-1, len(self.y), predictions.shape[1])
        losses = scoring.row_losses(self.y, scoring.of_actual(self.y, stacked), is_regression)
        plain, shuffled = losses[0], losses[1:].reshape(len(self.columns), -1, len(self.y))
        before, after = (
            scoring.from_mean(one.mean(axis=-1), is_regression) for one in (plain, shuffled)
        )
        rise = (after - before).mean(axis=1)
        errors = (shuffled.mean(axis=1) - plain).std(axis=1, ddof=1) / np.sqrt(len(self.y))
        if is_regression:  # From squared error to its root.
            errors /= np.maximum(2 * before + rise, 1e-300)
        return np.array([rise, errors])

    def table(self, ensemble: Ensemble, answers: Answers) -> pd.DataFrame:
        """The blend's importance and its standard error, then the same for each member."""
        if "rises" not in answers.finished:
            answers.finished["rises"] = np.vstack([self.rises(one) for one in answers.predictions])
        blend = self.rises(self.blended(ensemble.learnt.blend, answers))
        headers = [header for name in ensemble.team.names for header in (name, f"{name} error")]
        order = np.argsort(-blend[0], kind="stable")
        return pd.DataFrame(
            np.vstack([blend, answers.finished["rises"]]).T[order],
            pd.Index([self.columns[at].name for at in order], name="column"),
            ["importance", "error", *headers],
        )
