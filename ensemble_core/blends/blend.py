"""A learnt way to combine the members, and its plainest form: a weighted average."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.blends.gate import Gate
from ensemble_core.blends.search import sharpened
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW


class Sliders(NamedTuple):
    """A blend as weights that a person could set: one side, or two around a gate."""

    sides: tuple[tuple[float, ...], ...]
    sharpness: float = 1.0
    gate: Gate | None = None
    cut: float = 0.0


class Blend(Struct, frozen=True, tag_field="blend"):
    """A learnt way to combine the members."""

    is_cross_fitted: ClassVar[bool] = False  # Whether it never scores a row that it learnt from.

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        """Blend (members, rows, outputs) into (rows, outputs). `fold` is that of training rows."""
        raise NotImplementedError

    def used(self, members: int) -> np.ndarray:
        """Which members matter. The others need not be called."""
        return np.ones(members, bool)

    @property
    def reads_rows(self) -> bool:
        """Whether it looks at the columns as well as the predictions."""
        return False

    @property
    def sliders(self) -> Sliders | None:
        """None if weights cannot express it."""
        return None

    @property
    def average_shares(self) -> tuple[float, ...] | None:
        """Each member's share, if it is an average."""
        return None

    @property
    def is_weighted_sum(self) -> bool:
        """Whether it is linear in the members' predictions."""
        return False


def shares_of(weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights are relative: 7 and 3 mean the same as 0.7 and 0.3."""
    given = np.asarray(weights, dtype=float)
    if not np.isfinite(given).all() or (given < 0).any():
        raise InputError(f"Weights must be zero or more, but got {given.tolist()}.")
    if not given.any():
        raise InputError("Every weight is zero. Raise at least one.")
    return np.asarray(given / given.sum())


def weighted_average(predictions: np.ndarray, weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Blend (members, ...) along its first axis."""
    if len(weights) != len(predictions):
        raise InputError(
            f"Got {len(weights)} weights for {len(predictions)} models. Give one each."
        )
    total = np.zeros(predictions.shape[1:])
    # Not BLAS, whose rounding depends on the batch.
    for share, member in zip(shares_of(weights), predictions, strict=True):
        if share:
            total += share * member
    return total


class Weights(Blend, frozen=True, tag="weights"):
    shares: tuple[float, ...]
    sharpness: float = 1.0

    def __post_init__(self) -> None:
        if not 0.1 <= self.sharpness <= 10:
            raise InputError(f"The sharpness must be from 0.1 to 10, but got {self.sharpness}.")

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        return sharpened(weighted_average(predictions, self.shares), self.sharpness)

    def used(self, members: int) -> np.ndarray:
        return np.array(self.shares) > 0

    @property
    def sliders(self) -> Sliders:
        return Sliders((self.shares,), self.sharpness)

    @property
    def average_shares(self) -> tuple[float, ...]:
        return self.shares

    @property
    def is_weighted_sum(self) -> bool:
        return self.sharpness == 1
