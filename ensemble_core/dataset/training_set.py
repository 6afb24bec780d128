"""What a model learns from."""

from dataclasses import dataclass, replace

import numpy as np

from ensemble_core.dataset import splits
from ensemble_core.dataset.columns import Column, Rows

HOLDOUT_SHARE = 0.1
MOST_HOLDOUT_ROWS = 10_000


@dataclass(frozen=True)
class TrainingSet:
    """Coded rows with their targets. `chosen` narrows them without copying the matrix."""

    columns: tuple[Column, ...]
    all_rows: Rows
    all_y: np.ndarray  # Numbers, or class positions.
    classes: int  # Zero for regression.
    all_groups: np.ndarray  # Rows of one group never straddle a split.
    chosen: np.ndarray
    hidden: frozenset[int] = frozenset()  # Columns that the model must not read.

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: np.ndarray) -> "TrainingSet":
        return replace(self, chosen=self.chosen[index])

    @property
    def rows(self) -> Rows:
        return self.all_rows[self.chosen]

    @property
    def y(self) -> np.ndarray:
        return np.asarray(self.all_y[self.chosen])

    @property
    def outputs(self) -> int:
        return self.classes or 1

    def targets(self) -> np.ndarray:
        """What a perfect model would output, shaped (rows, outputs)."""
        return np.eye(self.classes)[self.y] if self.classes else self.y[:, None]

    def typical(self) -> np.ndarray:
        """The prediction of no model: the mean, or each class's share."""
        if not self.classes:
            return np.array([self.y.mean()])
        counts = np.bincount(self.y, minlength=self.classes)
        return np.asarray(np.maximum(counts, 0.1) / np.maximum(counts, 0.1).sum())

    def places(self, seed: int) -> np.ndarray:
        strata = splits.strata_of(self.y, bool(self.classes))
        return splits.spread_evenly(
            self.all_groups[self.chosen], strata, np.random.default_rng(seed)
        )

    def hold_out(self, seed: int) -> tuple["TrainingSet", "TrainingSet"]:
        """Set some rows aside to decide when to stop, so that scored rows never decide it."""
        place = self.places(seed)
        held = place < min(HOLDOUT_SHARE, MOST_HOLDOUT_ROWS / len(self))
        held |= place == place.min()
        return (self, self) if held.all() else (self[~held], self[held])

    def at_most(self, count: int, seed: int) -> "TrainingSet":
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))]
