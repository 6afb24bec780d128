"""Averages: equal, weighted by hand, optimised, or built up greedily."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from ensemble_core.blends import search
from ensemble_core.blends.blend import Blend, Sliders, Weights, shares_of
from ensemble_core.blends.method import Method, in_member_order, renamed
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.search import sharpened


def weights_by_name(weights: dict[str, float], out_of_fold: OutOfFold) -> tuple[float, ...]:
    """One weight a member. A model that is not named gets none."""
    found = np.zeros(len(out_of_fold.names))
    found[[out_of_fold.member(name) for name in weights]] = list(weights.values())
    return tuple(shares_of(found).tolist())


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
        sharpness = blend.sliders.sharpness if blend and blend.sliders else self.sharpness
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

    Under a time split they favour recent folds, and lean towards each model's own merit. For
    classes, the averaged probabilities are also sharpened or softened where that clearly helps.
    """

    menu, about, cost = "Optimised", "The weights that score best.", "light"

    @property
    def title(self) -> str:
        return "Optimised weights"

    def fit(self, out_of_fold: OutOfFold) -> Weights:
        best = search.weights_for_later_rows if out_of_fold.is_timed else search.best_weights
        weights = best(out_of_fold)
        sharpness = 1.0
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
