"""Averages: equal, weighted by hand, optimised, or built up greedily."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta

from ensemble_core.base.errors import InputError
from ensemble_core.blends import search
from ensemble_core.blends.method import NEW, Blend, FixedMethod, Method, OutOfFold
from ensemble_core.dataset.columns import Rows


def shares_of(weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights are relative: 7 and 3 mean the same as 0.7 and 0.3."""
    given = np.asarray(weights, dtype=float)
    if not np.isfinite(given).all() or (given < 0).any():
        raise InputError(f"Weights must be zero or more, but got {given.tolist()}.")
    if not given.any():
        raise InputError("Every weight is zero. Raise at least one.")
    return np.asarray(given / given.sum())


def weights_by_name(weights: dict[str, float], evidence: OutOfFold) -> tuple[float, ...]:
    """One weight a member. A model that is not named gets none."""
    found = np.zeros(len(evidence.names))
    found[[evidence.member(name) for name in weights]] = list(weights.values())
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

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        return weighted_average(predictions, self.shares)

    def used(self, members: int) -> np.ndarray:
        return np.array(self.shares) > 0


class Average(FixedMethod, frozen=True, tag="average"):
    """Every model counts the same."""

    @property
    def title(self) -> str:
        return "Simple average"

    def fit(self, evidence: OutOfFold) -> Weights:
        return Weights(weights_by_name(dict.fromkeys(evidence.names, 1.0), evidence))


class Weighted(FixedMethod, frozen=True, tag="weighted"):
    """Weights of your own, by model name."""

    weights: dict[str, float]

    @property
    def title(self) -> str:
        return "Weighted average"

    @property
    def is_by_hand(self) -> bool:
        return True

    def fit(self, evidence: OutOfFold) -> Weights:
        return Weights(weights_by_name(self.weights, evidence))


class Optimised(Method, frozen=True, tag="optimised"):
    """The weights with the lowest out-of-fold loss."""

    @property
    def title(self) -> str:
        return "Optimised weights"

    def fit(self, evidence: OutOfFold) -> Weights:
        weights = search.best_weights(evidence.actual, evidence.y, evidence.is_regression)
        return Weights(tuple(weights.tolist()))


class Greedy(Method, frozen=True, tag="greedy"):
    """Keep adding the model that most improves the average. One step picks the best model."""

    steps: Annotated[int, Meta(ge=1, le=200)] = 20

    @property
    def title(self) -> str:
        return "Best single model" if self.steps == 1 else "Greedy selection"

    def fit(self, evidence: OutOfFold) -> Weights:
        counts, total = np.zeros(len(evidence.names)), np.zeros(len(evidence.y))
        best_counts, best_loss = counts, np.inf
        for step in range(1, self.steps + 1):
            losses = evidence.loss((total + evidence.actual) / step)
            counts[losses.argmin()] += 1
            total += evidence.actual[losses.argmin()]
            if losses.min() < best_loss:
                best_counts, best_loss = counts.copy(), losses.min()
        return Weights(tuple(shares_of(best_counts).tolist()))
