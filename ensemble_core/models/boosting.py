"""Boosted trees: each tree predicts what the earlier ones still get wrong."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.family import Family, link_for, setting
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.models.trees import from_lightgbm

OBJECTIVES = {"squared": "l2", "absolute": "l1", "huber": "huber"}
CONTRASTS = 8
MOST_ROUNDS = 1200
MOST_TREES = 3000
CELL_BUDGET = 6e9  # Rows × inputs × trees that automatic rounds may visit.


class BoostedTrees(Family, frozen=True, tag="boosting"):
    """Small trees added one after another, with LightGBM."""

    title = "Boosted trees"
    cost = 3.0
    leaves: Annotated[int, setting("Leaves", 2, 512, "In each tree.")] | None = None
    learning_rate: (
        Annotated[float, setting("Learning rate", 0.001, 1, "How much of each tree is added.")]
        | None
    ) = None
    rounds: (
        Annotated[
            int, setting("Rounds", 1, 5000, "Automatic stops when held-out rows stop gaining.")
        ]
        | None
    ) = None
    column_share: (
        Annotated[float, setting("Share of columns", 0.01, 1, "Offered at each split.")] | None
    ) = None
    random_cuts: Annotated[bool, Meta(title="Random cut points")] = False
    loss: Annotated[Literal["squared", "absolute", "huber"], Meta(title="Loss (regression)")] = (
        "squared"
    )

    def fit(self, examples: TrainingSet, seed: int) -> TreeModel:
        lightgbm = late_imports.lightgbm()
        learning, held = (examples, None) if self.rounds else examples.hold_out(seed)
        link = link_for(learning)
        encoder, encoded = inputs.for_trees(learning, seed, contrasts=CONTRASTS)
        trees = min(CELL_BUDGET / encoded.size, MOST_TREES)
        affordable = int(np.clip(trees / len(link.shift), 40, MOST_ROUNDS))
        settings = self._settings(examples.classes, encoded.shape, affordable, seed)
        training = lightgbm.Dataset(encoded, link.aims(learning.y))
        stopping = {}
        if held is not None:
            patience = max(10, round(2.5 / settings["learning_rate"]))
            stopping = {
                "valid_sets": [training.create_valid(encoder(held.rows.values), link.aims(held.y))],
                "callbacks": [lightgbm.early_stopping(patience, verbose=False)],
            }
        rounds = self.rounds or affordable
        booster = lightgbm.train(settings, training, rounds, keep_training_booster=True, **stopping)
        return TreeModel(encoder, from_lightgbm(booster.model_to_string(), len(link.shift)), link)

    def _settings(
        self, classes: int, shape: tuple[int, ...], affordable: int, seed: int
    ) -> dict[str, Any]:
        rows, width = shape
        is_multiclass = classes > 2
        rate = 0.12 if is_multiclass else 0.09 if rows < 1000 else 0.06
        return {
            "objective": "multiclass"
            if is_multiclass
            else "binary"
            if classes
            else OBJECTIVES[self.loss],
            "num_class": classes if is_multiclass else 1,
            "num_leaves": self.leaves or int(np.clip(rows**0.5 / (8 if classes else 4), 6, 64)),
            "learning_rate": self.learning_rate or min(0.25, max(rate, 30 / affordable)),
            "feature_fraction": self.column_share or float(np.clip(2.6 / width**0.5, 0.1, 1)),
            "extra_trees": self.random_cuts,
            "min_data_in_leaf": 5 if rows >= 50 else 2,
            "min_sum_hessian_in_leaf": 0.1,
            "lambda_l2": 1,
            "max_bin": 63 if width > 200 else 511 if 10_000 < rows < 100_000 else 255,
            "min_data_in_bin": 3 if rows >= 50 else 1,
            "bin_construct_sample_cnt": 50_000,
            "seed": seed,
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }
