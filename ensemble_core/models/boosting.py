"""Boosted trees: each tree predicts what the earlier ones still get wrong."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Family, link_for, link_for_counts
from ensemble_core.models.forest import LeafRows
from ensemble_core.models.settings import DerivedCount, setting
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.models.trees import from_lightgbm

OBJECTIVES = {"squared": "l2", "absolute": "l1", "huber": "huber"}
CONTRASTS = 8
MOST_ROUNDS = 1200
MOST_TREES = 3000
FEWEST_DRAWN_ROWS = 20  # Each row is drawn by chance, and an empty draw is an error.
CELL_BUDGET = 6e9  # Rows × inputs × trees that automatic rounds may visit.


class BoostedTrees(Family, frozen=True, tag="boosting"):
    """Small trees added one after another, with LightGBM.

    Parameters
    ----------
    leaves, learning_rate, rounds, column_share : optional
        Left out, each follows the table's size.
    random_cuts : bool, default False
        Choose cut points at random, which smooths the fit.
    loss : {"squared", "absolute", "huber"}, default "squared"
        For a number. The default gives way to what the metric asks for.
    leaf_rows : int, optional
        The fewest rows in a leaf.
    row_share : float, default 1
        The share of rows that each tree sees.
    derived : int, default 0
        How many sums, ratios, products and pairs of columns to search for, inside each fold.
    name : str, optional
    """

    title = "Boosted trees"
    follows_level = True
    cost = 3.0
    can_be_monotone = True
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
    leaf_rows: LeafRows | None = None
    row_share: Annotated[float, setting("Share of rows", 0.1, 1, "Drawn afresh for each tree.")] = (
        1.0
    )
    derived: DerivedCount = 0

    def fit(self, training: TrainingSet, seed: int) -> TreeModel:
        lightgbm = late_imports.lightgbm()
        learning, held = (training, None) if self.rounds else training.hold_out(seed)
        link = link_for(learning)
        encoder, encoded = inputs.for_trees(
            learning, seed, contrasts=CONTRASTS, derived=self.derived
        )
        trees = min(CELL_BUDGET / encoded.size, MOST_TREES)
        affordable = int(np.clip(trees / len(link.shift), 40, MOST_ROUNDS))
        settings = self._settings(training.classes, encoded.shape, affordable, seed)
        settings |= self._for_objective(learning, encoder)
        targets = link.targets
        if settings["objective"] == "poisson":
            link, mean = link_for_counts(learning)
            targets = lambda y: y / mean  # noqa: E731
        rows = lightgbm.Dataset(encoded, targets(learning.y), weight=learning.weights)
        stopping = {}
        if held is not None:
            patience = max(10, round(2.5 / settings["learning_rate"]))
            stopping = {
                "valid_sets": [
                    rows.create_valid(encoder(held.rows), targets(held.y), held.weights)
                ],
                "callbacks": [lightgbm.early_stopping(patience, verbose=False)],
            }
        # A slow learning rate needs more rounds to get as far.
        rounds = self.rounds or int(affordable * np.clip(0.06 / (self.learning_rate or 1), 1, 3))
        booster = lightgbm.train(settings, rows, rounds, keep_training_booster=True, **stopping)
        plain = from_lightgbm(booster.model_to_string(), len(link.shift))
        return TreeModel("boosted", encoder, plain, link).bias_corrected(
            training if held is None else held
        )

    def _for_objective(self, training: TrainingSet, encoder: Encoder) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if self.loss == "squared" and training.objective in ("absolute", "relative"):
            settings = {
                "objective": "fair",
                "fair_c": 0.3,
                "metric": "l1",
            }  # A smooth absolute loss.
        elif self.loss == "squared" and training.objective == "counts":
            settings = {"objective": "poisson", "poisson_max_delta_step": 0.2}
        if training.monotone:
            settings["monotone_constraints"] = encoder.directions(training.monotone)
            if self.loss == "absolute" and not training.classes:  # Its leaves are refitted freely.
                settings |= {"objective": "fair", "fair_c": 0.1}
        return settings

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
            "min_data_in_leaf": self.leaf_rows or (5 if rows >= 50 else 2),
            "bagging_fraction": max(self.row_share, min(1.0, FEWEST_DRAWN_ROWS / rows)),
            "bagging_freq": int(self.row_share < 1),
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
