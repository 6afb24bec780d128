"""A forest and boosted trees, fitted to a noisy curve where every tree can be seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inside
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import RandomForest

POINTS = 150
NOISE = 0.45
TREES = 60
ROUNDS = 40
OUTLIERS = 10
GRID = np.linspace(0, 10, 300)
Loss = Literal["squared", "absolute"]


def truth(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.sin(x) + 0.15 * x)


def noisy_curve(count: int, seed: int, outliers: int = 0) -> TrainingSet:
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, count)
    y = truth(x) + random.normal(0, NOISE, count)
    y[:outliers] += random.uniform(5, 8, outliers)
    return TrainingSet(
        (Column("x", "number"),), Rows(x[:, None]), y, 0, np.arange(count), np.arange(count)
    )


@dataclass(frozen=True)
class Forest:
    points: TrainingSet
    trees: np.ndarray  # (trees, grid)
    errors: pd.DataFrame  # Out of bag and on test rows, by number of trees.


def grow_forest() -> Forest:
    points, test = noisy_curve(POINTS, 0), noisy_curve(3000, 1)
    model = RandomForest(trees=TREES, leaf_rows=6, column_share=1.0).fit(points, 0)
    counts = np.arange(1, TREES + 1)
    averages = inside.each_tree(model, test.rows).cumsum(axis=0) / counts[:, None, None]
    errors = {
        "test": [scoring.loss(test.y, one) for one in averages],
        "out-of-bag": model.curves["out of bag"],
    }
    return Forest(
        points,
        inside.each_tree(model, Rows(GRID[:, None]))[..., 0],
        pd.DataFrame(errors, pd.Index(counts, name="trees")),
    )


@dataclass(frozen=True)
class Boosting:
    """The fit after 0, 1, 2 and more rounds."""

    points: TrainingSet
    on_grid: np.ndarray
    on_points: np.ndarray
    test_errors: np.ndarray  # RMSE on fresh points with no outliers.


def boost_with_and_without_outliers() -> dict[int, dict[Loss, Boosting]]:
    return {outliers: boost(outliers) for outliers in (0, OUTLIERS)}


def boost(outliers: int) -> dict[Loss, Boosting]:
    points, test = noisy_curve(POINTS, 0, outliers), noisy_curve(3000, 1)
    found: dict[Loss, Boosting] = {}
    losses: tuple[Loss, ...] = ("squared", "absolute")
    for loss in losses:
        model = BoostedTrees(leaves=3, learning_rate=0.3, rounds=ROUNDS + 1, loss=loss).fit(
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
            np.array([scoring.loss(test.y, one) for one in fresh]),
        )
    return found
