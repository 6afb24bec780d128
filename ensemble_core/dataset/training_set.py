"""What a model learns from."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ensemble_core.dataset import splits
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.target import Label

HOLDOUT_SHARE = 0.1
MOST_HOLDOUT_ROWS = 10_000
# What training lowers for a number: squared or absolute error, squared error of the log,
# error as a share of the actual value, or the deviance of counts.
Objective = Literal["squared", "absolute", "log", "relative", "counts"]


class Past(NamedTuple):
    """The positions of a forecast's features that come from its series' past. They stand last."""

    step: int
    level: int
    swing: int
    offsets: tuple[int, ...]  # What each of several things adds to the level.
    seasons: int  # So many of those are seasons. Then come the recent and the long trend.

    @property
    def smoothing(self) -> tuple[int, ...]:
        return (self.level, *self.offsets[: self.seasons + 1])

    @property
    def theta(self) -> tuple[int, ...]:
        return (self.level, *self.offsets[: self.seasons], self.offsets[self.seasons + 1])

    def last_season(self, season: int) -> tuple[int, ...]:
        return (
            self.level,
            *self.offsets[: self.seasons],
            self.offsets[-max(1, self.seasons) :][season],
        )


class Timeline(NamedTuple):
    """The positions of the features that say when a row is, and of which series."""

    time: int
    series: tuple[int, ...]
    as_written: int | None = None  # If the time was worked out: the column that it stands in for.
    past: Past | None = None  # For a forecast.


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
    all_weights: np.ndarray | None = None
    objective: Objective = "squared"
    # By column position: 1 if it may only raise the number or the second class, -1 if only lower.
    monotone: dict[int, int] = field(default_factory=dict)
    timeline: Timeline | None = None  # Under a time split.
    may_memorise: bool = True  # Whether a tree's leaf may hold one row, as no member's does.
    is_detrended: bool = False  # A level takes care of the time, so only its seasons are read.
    labels: tuple[Label, ...] = ()  # The classes as the user wrote them, for the user's own code.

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
    def weights(self) -> np.ndarray | None:
        """Row weights with a mean of one, or None if every row counts the same."""
        if self.all_weights is None:
            return None
        weights = self.all_weights[self.chosen]
        return np.asarray(weights / weights.mean()) if weights.any() else None

    @property
    def outputs(self) -> int:
        return self.classes or 1

    def targets(self) -> np.ndarray:
        """What a perfect model would output, shaped (rows, outputs)."""
        return np.eye(self.classes)[self.y] if self.classes else self.y[:, None]

    def typical(self) -> np.ndarray:
        """The prediction of no model: the mean, or each class's share."""
        if not self.classes:
            return np.array([np.average(self.y, weights=self.weights)])
        counts = np.maximum(np.bincount(self.y, self.weights, self.classes), 0.1)
        return np.asarray(counts / counts.sum())

    def random_positions(self, seed: int) -> np.ndarray:
        """From 0 to 1: even over the target's values, and shared by a group."""
        strata = splits.strata_of(self.y, bool(self.classes))
        return splits.spread_evenly(
            self.all_groups[self.chosen], strata, np.random.default_rng(seed)
        )

    def hold_out(self, seed: int) -> tuple["TrainingSet", "TrainingSet"]:
        """Set some rows aside to decide when to stop, so that scored rows never decide it."""
        position = self.random_positions(seed)
        held = position < min(HOLDOUT_SHARE, MOST_HOLDOUT_ROWS / len(self))
        held |= position == position.min()
        return (self, self) if held.all() else (self[~held], self[held])

    def weighed(self) -> "TrainingSet":
        """Without the rows of weight zero, which must teach nothing."""
        return self if (weights := self.weights) is None else self[weights > 0]

    def at_most(self, count: int, seed: int) -> "TrainingSet":
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False))]
