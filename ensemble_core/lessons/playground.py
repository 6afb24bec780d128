"""The product's own models on two-dimensional points, where all that they believe can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from msgspec import Meta, Struct

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.blends.blend import Blend
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.jobs import local
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import points as sources
from ensemble_core.lessons.points import Points, Shape
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.families import Model
from ensemble_core.models.forest import DecisionTree, RandomForest
from ensemble_core.models.net import NeuralNet
from ensemble_core.models.training import training_work
from ensemble_core.tables.frames import read_frame

SIDE = 64
GRID = Rows((np.indices((SIDE, SIDE))[::-1].reshape(2, -1).T + 0.5) / SIDE)
COLUMNS = (Column("across", "number"), Column("up", "number"))
MEMBERS = ("Decision tree", "Random forest", "Boosted trees", "Neural net")
FEWEST_POINTS = 6
RESAMPLES = 8
# Each setting's title and stops.
SETTINGS: dict[str, tuple[str, Sequence[float]]] = {
    "noise": ("Noise", [step / 20 for step in range(21)]),
    "size": ("Points", [30, 50, 100, 150, 200, 300, 500]),
    "depth": ("Depth", range(1, 15)),
    "trees": ("Trees", [*range(1, 11), 12, 15, 20, 25, 30, 40, 50]),
    "rounds": ("Rounds", [*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 70, 100, 150]),
    "rate": ("Learning rate", [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0]),
    "hidden": ("Hidden units", [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]),
    "epochs": ("Passes", [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300]),
}
Share = Annotated[float, Meta(ge=0, le=1)]


class Scene(Struct, frozen=True, omit_defaults=True):
    """Every setting of the playground. A link carries one."""

    shape: Shape = "moons"
    noise: float = 0.35
    size: int = 200
    seed: Annotated[int, Meta(ge=0, le=10**6)] = 0
    strokes: Annotated[bytes, Meta(max_length=3 * sources.MOST_STROKES)] = b""
    table: str = ""  # A short digest of the table that `across` and `up` are in.
    across: str = ""
    up: str = ""
    depth: int = 8
    trees: int = 30
    rounds: int = 30
    rate: float = 0.2
    hidden: int = 8
    epochs: int = 100
    weights: tuple[Share, Share, Share, Share] = (0.5, 0.5, 0.5, 0.5)
    stacked: bool = False

    def __post_init__(self) -> None:
        for name, (title, stops) in SETTINGS.items():
            if not stops[0] <= getattr(self, name) <= stops[-1]:
                raise ValueError(f"{title} must be from {stops[0]} to {stops[-1]}")

    @property
    def points(self) -> Points:
        """The made-up ones, before any strokes."""
        shape = "blank" if self.shape == "table" else self.shape
        return sources.made_up(shape, self.size, self.noise, self.seed)

    @property
    def models(self) -> tuple[Model, ...]:
        return (
            DecisionTree(self.depth, leaf_rows=1),
            RandomForest(self.trees, leaf_rows=1, column_share=0.5, depth=self.depth),
            BoostedTrees(leaves=4, learning_rate=self.rate, rounds=self.rounds),
            NeuralNet((self.hidden, self.hidden), self.epochs, learning_rate=0.05, ramps=0),
        )


@dataclass(frozen=True)
class Sample:
    training: Points
    fresh: Points
    undrawn: Points  # Those that a resample of the visitor's own points left out.

    @classmethod
    def of(cls, scene: Scene, own: Points | None = None) -> "Sample":
        """`own` are the points of the visitor's table. Fresh points stay the same over
        resamples."""
        every = (own or scene.points).with_strokes(scene.strokes)
        if scene.shape not in ("blank", "table"):
            fresh = sources.made_up(scene.shape, sources.FRESH_POINTS, scene.noise, 10**7)
            return cls(every, fresh, every[np.arange(0)])
        training, fresh = every.split()
        drawn = np.arange(len(training))
        if scene.seed and len(training):
            drawn = np.random.default_rng(scene.seed).integers(len(training), size=len(training))
        return cls(
            training[drawn], fresh, training[np.setdiff1d(range(len(training)), drawn).astype(int)]
        )

    @cached_property
    def key(self) -> str:
        return key_of(
            *(
                one.tobytes()
                for part in (self.training, self.fresh)
                for one in (part.places, part.values)
            )
        )

    @cached_property
    def everywhere(self) -> Rows:
        """The grid, then the training points, then the fresh ones."""
        return Rows(np.vstack([GRID.values, self.training.places, self.fresh.places]))

    def require_enough(self) -> None:
        if (
            len(self.training) < FEWEST_POINTS
            or np.ptp(self.training.values) == 0
            or not len(self.fresh)
        ):
            raise InputError("Draw some points of each colour.")

    def predictions(self, model: Model) -> np.ndarray:
        """One model's answers for `everywhere`, shaped (places, outputs)."""
        points, every = self.training, np.arange(len(self.training))
        y = points.values if points.is_number else points.values.astype(int)
        # As one group, no point is set aside to stop the net early, so its passes are the user's.
        training = TrainingSet(
            COLUMNS, Rows(points.places), y, 0 if points.is_number else 2, 0 * every, every
        )
        return model.fit(training, 0).predict(self.everywhere)

    def scores(self, predictions: np.ndarray) -> tuple[float, float]:
        """Accuracy, or RMSE for a surface, on the training points and on the fresh ones."""
        _, own, fresh = np.split(predictions[:, -1], np.cumsum([len(GRID), len(self.training)]))
        pairs = ((own, self.training.values), (fresh, self.fresh.values))
        if self.training.is_number:
            first, second = (float(np.sqrt(np.mean((said - true) ** 2))) for said, true in pairs)
        else:
            first, second = (float(np.mean((said >= 0.5) == true)) for said, true in pairs)
        return first, second

    def out_of_fold(self, models: Sequence[Model]) -> OutOfFold:
        """What a blend learns from. The fresh points take no part."""
        table = pd.DataFrame(self.training.places, columns=["across", "up"]).assign(
            value=self.training.values
        )
        setup = Setup(
            "value",
            task="regression" if self.training.is_number else "classification",
            test_size=0.0,
            split=Split("random", folds=4),
        )
        dataset = build_dataset(read_frame(table, {}), setup)
        return OutOfFold.of(
            dataset,
            {one.label: local.run(training_work(dataset, one)).out_of_fold for one in models},
        )


def trust(stacker: Blend, members: np.ndarray, rows: Rows) -> np.ndarray:
    """How far the stacker moves when each member alone goes from its low to its high, as shares."""
    moves = []
    for member, own in enumerate(members):
        asked = np.full((len(members), 2, own.shape[1]), 0.5)
        asked[member] = own[np.argsort(own[:, -1])[[len(own) // 4, -len(own) // 4]]]
        moves.append(np.diff(stacker(asked, rows[np.arange(2)])[:, -1])[0])
    rises = np.maximum(moves, 0)
    return np.asarray(rises / (rises.sum() or 1))


def bias_and_variance(predictions: np.ndarray, fresh: Points) -> tuple[float, float]:
    """The two parts of the squared error over (resamples, fresh points). Bias includes the
    noise."""
    return float(np.mean((predictions.mean(axis=0) - fresh.values) ** 2)), float(
        predictions.var(axis=0).mean()
    )
