"""Averages: equal, weighted by hand, optimised, or built up greedily."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from ensemble_core.base.errors import InputError
from ensemble_core.blends import search
from ensemble_core.blends.method import Blend, Method, Sliders, in_member_order, renamed
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.search import sharpened
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW


def shares_of(weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights are relative: 7 and 3 mean the same as 0.7 and 0.3."""
    given = np.asarray(weights, dtype=float)
    if not np.isfinite(given).all() or (given < 0).any():
        raise InputError(f"Weights must be zero or more, but got {given.tolist()}.")
    if not given.any():
        raise InputError("Every weight is zero. Raise at least one.")
    return np.asarray(given / given.sum())


def weights_by_name(weights: dict[str, float], out_of_fold: OutOfFold) -> tuple[float, ...]:
    """One weight a member. A model that is not named gets none."""
    found = np.zeros(len(out_of_fold.names))
    found[[out_of_fold.member(name) for name in weights]] = list(weights.values())
    return tuple(shares_of(found).tolist())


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


class Average(Method, frozen=True, tag="average"):
    """Every model counts the same."""

    menu, about, cost = "Average", "Every model counts the same.", "none"

    @property
    def title(self) -> str:
        return "Simple average"

    def fit(self, out_of_fold: OutOfFold) -> Weights:
        return Weights(weights_by_name(dict.fromkeys(out_of_fold.names, 1.0), out_of_fold))


class Weighted(Method, frozen=True, tag="weighted"):
    """Weights of your own.

    Parameters
    ----------
    weights : dict of str to float
        By model name. They are relative, and a model that is not named gets none.
    sharpness : float, default 1
        For classes, the power that the averaged probabilities are raised to.
    """

    menu, about, cost = "By hand", "The weights that you drag.", "none"

    weights: dict[str, float]
    sharpness: float = 1.0

    @classmethod
    def usual(cls) -> "tuple[Self, ...]":
        return ()

    @property
    def title(self) -> str:
        return "Weighted average"

    @property
    def is_by_hand(self) -> bool:
        return True

    @property
    def model_names(self) -> set[str]:
        return set(self.weights)

    def sliders(self, out_of_fold: OutOfFold, blend: Blend | None) -> Sliders:
        sharpness = self.sharpness if out_of_fold.target.classes else 1.0
        return Sliders((in_member_order(self.weights, out_of_fold),), sharpness)

    def with_names(self, names: Mapping[str, str]) -> Method:
        weights = renamed(self.weights, names)
        is_spent = any(self.weights.values()) and not any(weights.values())
        return Optimised() if is_spent else Weighted(weights, self.sharpness)

    def fit(self, out_of_fold: OutOfFold) -> Weights:
        sharpness = self.sharpness if out_of_fold.target.classes else 1.0
        return Weights(weights_by_name(self.weights, out_of_fold), sharpness)


class Optimised(Method, frozen=True, tag="optimised"):
    """The weights with the best out-of-fold score.

    For classes, the averaged probabilities are also sharpened or softened where that clearly helps.
    """

    menu, about, cost = "Optimised", "The weights that score best.", "light"

    @property
    def title(self) -> str:
        return "Optimised weights"

    def fit(self, out_of_fold: OutOfFold) -> Weights:
        weights, sharpness = search.best_weights(out_of_fold), 1.0
        if out_of_fold.target.classes and out_of_fold.metric.has_row_losses and len(weights) > 1:
            targets, chances = (
                out_of_fold.targets,
                np.tensordot(weights, out_of_fold.predictions, 1),
            )
            found, score = (
                search.best_sharpness(targets, chances),
                partial(out_of_fold.metric.score, targets),
            )
            sharpness = (
                found if found != 1 and score(sharpened(chances, found)) < score(chances) else 1.0
            )
        return Weights(tuple(weights.tolist()), sharpness)


class Greedy(Method, frozen=True, tag="greedy"):
    """Keep adding the model that most improves the average.

    Parameters
    ----------
    steps : int, default 20
        One step picks the best single model. At most 10,000.
    """

    menu, about = "Greedy", "Keep adding whichever model helps the average most."

    steps: Annotated[int, Meta(ge=1, le=10_000)] = 20

    @classmethod
    def usual(cls) -> "tuple[Self, ...]":
        return cls(steps=1), cls()

    @property
    def title(self) -> str:
        return "Best single model" if self.steps == 1 else "Greedy selection"

    def fit(self, out_of_fold: OutOfFold) -> Weights:
        lines = out_of_fold.reduced
        counts, total = np.zeros(len(lines)), np.zeros(lines.shape[1:])
        best_counts, best_loss = np.ones(len(lines)), np.inf
        for step in range(1, self.steps + 1):
            losses = np.array([out_of_fold.loss((total + line) / step) for line in lines])
            counts[losses.argmin()] += 1
            total += lines[losses.argmin()]
            if losses.min() < best_loss:
                best_counts, best_loss = counts.copy(), losses.min()
        return Weights(tuple(shares_of(best_counts).tolist()))
