"""A forest and boosted trees, fitted to a noisy curve where every tree can be seen."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.models import inside
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import RandomForest

POINTS = 150
NOISE = 0.4
FOREST_DEPTH, BOOSTING_DEPTH, RATE = 6, 2, 0.3
TREES = 60
ROUNDS = 40
OUTLIERS = 10
GRID = np.linspace(0, 10, 300)
Loss = Literal["squared", "absolute"]


def truth(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.sin(x) + 0.15 * x)


def noisy_curve(count: int, seed: int, noise: float = NOISE, outliers: int = 0) -> TrainingSet:
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, count)
    y = truth(x) + random.normal(0, noise, count)
    y[:outliers] += random.uniform(5, 8, outliers)
    return TrainingSet(
        (Column("x", "number"),), Rows(x[:, None]), y, 0, np.arange(count), np.arange(count)
    )


@dataclass(frozen=True)
class Forest:
    points: TrainingSet
    trees: np.ndarray  # (trees, grid)
    errors: pd.DataFrame  # Out of bag and on test rows, by number of trees.
    typical_error: float  # Of the median tree alone, on test rows.


def grow_forest(depth: int = FOREST_DEPTH, noise: float = NOISE) -> Forest:
    points, test = noisy_curve(POINTS, 0, noise), noisy_curve(3000, 1, noise)
    model = RandomForest(trees=TREES, leaf_rows=1, column_share=1.0, depth=depth).fit(points, 0)
    counts, each, judge = (
        np.arange(1, TREES + 1),
        inside.each_tree(model, test.rows),
        partial(usual_loss, Targets.of(test)),
    )
    errors = {
        "test": list(map(judge, each.cumsum(axis=0) / counts[:, None, None])),
        "out-of-bag": model.curves["out of bag"],
    }
    return Forest(
        points,
        inside.each_tree(model, Rows(GRID[:, None]))[..., 0],
        pd.DataFrame(errors, pd.Index(counts, name="trees")),
        float(np.median(list(map(judge, each)))),
    )


@dataclass(frozen=True)
class Boosting:
    """The fit after 0, 1, 2 and more rounds."""

    points: TrainingSet
    on_grid: np.ndarray
    on_points: np.ndarray
    test_errors: np.ndarray  # RMSE on fresh points with no outliers.


def boost(
    outliers: int = 0, depth: int = BOOSTING_DEPTH, rate: float = RATE, noise: float = NOISE
) -> dict[Loss, Boosting]:
    """With outliers there are two fits: to the residuals' size, and to their sign."""
    points, test = noisy_curve(POINTS, 0, noise, outliers), noisy_curve(3000, 1, noise)
    found: dict[Loss, Boosting] = {}
    losses: tuple[Loss, ...] = ("squared", "absolute") if outliers else ("squared",)
    for loss in losses:
        model = BoostedTrees(leaves=2**depth, learning_rate=rate, rounds=ROUNDS + 1, loss=loss).fit(
            points, 0
        )
        everywhere = (Rows(GRID[:, None]), points.rows, test.rows)
        grid, own, fresh = (
            inside.stages(model, rows, np.arange(ROUNDS + 2))[1] for rows in everywhere
        )
        found[loss] = Boosting(
            points,
            grid[..., 0],
            own[..., 0],
            np.array([usual_loss(Targets.of(test), one) for one in fresh]),
        )
    return found
