"""Bagging: any family, refitted on resampled rows and columns, then averaged."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.family import Family, Fitted
from ensemble_core.models.forest import DecisionTree, ExtraTrees, RandomForest
from ensemble_core.models.linear import Linear
from ensemble_core.models.net import NeuralNet
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.settings import setting
from ensemble_core.models.tree_model import TreeModel

Learner = DecisionTree | RandomForest | ExtraTrees | BoostedTrees | NeuralNet | Linear


class BagModel(Fitted, frozen=True, tag="bag"):
    bags: tuple[TreeModel | NetModel, ...]

    def __post_init__(self) -> None:
        require(self.bags)

    def predict(self, rows: Rows) -> np.ndarray:
        return np.asarray(sum(bag.predict(rows) for bag in self.bags)) / len(self.bags)

    def losses_by_count(self, rows: Rows, targets: Targets) -> np.ndarray:
        """The loss of the first bag, of the first two averaged, and so on."""
        totals = np.cumsum([bag.predict(rows) for bag in self.bags], axis=0)
        return np.array(
            [usual_loss(targets, total / count) for count, total in enumerate(totals, 1)]
        )


class Bagging(Family, frozen=True, tag="bagging"):
    """Several copies of one model, each fitted on its own draw of rows and columns.

    Parameters
    ----------
    model : model, default DecisionTree(depth=8)
    bags : int, default 10
    row_share, column_share : float, default 1
        The share of rows that each copy draws, with replacement, and of columns that it sees.
    resample : bool, default True
        Without it, every copy gets all the rows, and they differ only by chance.
    name : str, optional
    """

    title = "Bagging"
    follows_level = True
    cost = 4.0
    model: Learner = DecisionTree(depth=8)
    bags: Annotated[int, setting("Bags", 1, 100, "How many copies to average.")] = 10
    row_share: Annotated[float, setting("Share of rows", 0.05, 1, "Drawn with replacement.")] = 1.0
    column_share: Annotated[float, setting("Share of columns", 0.05, 1, "Seen by each bag.")] = 1.0
    resample: Annotated[bool, Meta(title="Draw rows afresh for each bag")] = True

    @property
    def keeps_directions(self) -> bool:
        return self.model.keeps_directions

    def fit(self, training: TrainingSet, seed: int) -> BagModel:
        random = np.random.default_rng(seed)
        usable = [at for at, column in enumerate(training.columns) if column.kind != "text"]
        left_out = len(usable) - max(1, round(self.column_share * len(usable))) if usable else 0
        bags = []
        for _ in range(self.bags):
            drawn = random.integers(
                len(training), size=max(4, round(self.row_share * len(training)))
            )
            hidden = frozenset(random.permutation(usable)[:left_out].tolist())
            bag = replace(training[np.sort(drawn)] if self.resample else training, hidden=hidden)
            bags.append(self.model.fit(bag, int(random.integers(2**31))))
        return BagModel(tuple(bags))

    @property
    def is_steady(self) -> bool:
        return not self.resample and self.bags > 2
