"""Stacking and StackNet: further models learn from the members' out-of-fold predictions."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Literal, Self

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.blends.blend import Blend
from ensemble_core.blends.method import FittedBlend, Method, fallback_prediction
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.pooling import pool
from ensemble_core.dataset.columns import Column, Rows, text_positions
from ensemble_core.dataset.splits import NEW
from ensemble_core.dataset.target import clip_to_sign
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.bagging import Learner
from ensemble_core.models.families import LEARNERS
from ensemble_core.models.forest import ExtraTrees
from ensemble_core.models.linear import Linear
from ensemble_core.models.member import rows_by_fold
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.tree_model import TreeModel

MOST_LAYERS = 3
SMALLEST_CHANCE = 1e-4


class Node(Struct, frozen=True):
    """One model of a layer."""

    name: str
    loss: float  # Its out-of-fold score.
    by_fold: tuple[TreeModel | NetModel | None, ...]  # None for the first block of a time split.
    final: TreeModel | NetModel

    def predict(
        self, rows: Rows, fold: int | np.ndarray, fallback_prediction: np.ndarray
    ) -> np.ndarray:
        predictions = fallback_prediction.copy()
        for one, positions in rows_by_fold(fold, len(rows)):
            if model := self.final if one < 0 else self.by_fold[one]:
                predictions[positions] = model.predict(rows[positions])
        return predictions


class Layers(Blend, frozen=True, tag="layers"):
    is_cross_fitted = True

    layers: tuple[tuple[Node, ...], ...]
    restack: bool
    sign: Literal[-1, 0, 1] = 0  # The side of zero that predictions stay on.

    def __post_init__(self) -> None:
        require(self.layers and all(self.layers))

    @property
    def reads_rows(self) -> bool:
        is_linear = all(isinstance(model, Linear) for model in itertools.chain(*self.layers))
        return self.restack or not is_linear

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        return clip_to_sign(self.sign, self.levels(predictions, rows, fold)[-1].mean(axis=0))

    def levels(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray
    ) -> list[np.ndarray]:
        """The members' predictions and then each layer's, all shaped (models, rows, outputs)."""
        levels = [predictions]
        is_training = np.any(np.asarray(fold) >= 0)
        fallback = fallback_prediction(predictions) if is_training else predictions[0]
        for layer in self.layers:
            inputs = layer_inputs(levels, rows, self.restack)
            levels.append(np.array([node.predict(inputs, fold, fallback) for node in layer]))
        return levels


def as_features(predictions: np.ndarray) -> np.ndarray:
    """(models, rows, outputs) as (rows, features). Probabilities become logs or log odds."""
    if predictions.shape[2] > 1:
        logs = np.log(np.maximum(predictions, SMALLEST_CHANCE))
        predictions = logs[:, :, 1:] - logs[:, :, :1] if logs.shape[2] == 2 else logs
    return np.hstack(list(predictions))


def layer_inputs(levels: list[np.ndarray], rows: Rows, restack: bool) -> Rows:
    """The layer before; or with restacking, the raw columns and every earlier layer."""
    if not restack:
        return Rows(as_features(levels[-1]))
    return Rows(np.hstack([rows.values, *map(as_features, levels)]))


class StackNet(Method, frozen=True, tag="stacknet"):
    """Up to three layers of models above the members. The last layer's models are averaged.

    Parameters
    ----------
    layers : sequence of sequences of models
    restack : bool, default False
        Let each layer also see the raw columns and every earlier layer.
    """

    menu, about = "StackNet", "Layers of further models learn whom to trust."

    layers: tuple[tuple[Learner, ...], ...]
    restack: bool = False

    @classmethod
    def usual(cls) -> "tuple[Self, ...]":
        return (cls(((Linear(), ExtraTrees(leaf_rows=20)), (Linear(),))),)

    @property
    def title(self) -> str:
        return "StackNet"

    def check(self) -> None:
        is_nested = all(isinstance(layer, list | tuple) and layer for layer in self.layers)
        if not (1 <= len(self.layers) <= MOST_LAYERS and is_nested):
            raise InputError("A StackNet has one to three layers, each with at least one model.")
        for model in itertools.chain(*self.layers):
            if not isinstance(model, LEARNERS):
                raise InputError(f"{model!r} cannot stack. Use one of ours, such as ec.Linear().")
            model.check()

    @property
    def needs_nesting(self) -> bool:
        is_linear = all(isinstance(model, Linear) for model in itertools.chain(*self.layers))
        return self.restack or not is_linear

    def fit(self, out_of_fold: OutOfFold) -> Layers:
        """For new rows only: the last layer has no model for each fold."""
        return self._stack(out_of_fold, len(self.layers) - 1)

    def learn_as_listed(self, out_of_fold: OutOfFold) -> FittedBlend:
        self.check()
        if out_of_fold.nested is None:
            stack = self._stack(out_of_fold, len(self.layers))
        else:
            folds = range(len(out_of_fold.typical))
            stacks = [self.fit(out_of_fold.without_fold(fold)) for fold in folds]
            stack = _with_fold_models(self.fit(out_of_fold), stacks)
        rows = out_of_fold.rows_if(self.restack)
        levels = stack.levels(out_of_fold.predictions, rows, out_of_fold.fold)

        def scored(node: Node, predictions: np.ndarray) -> Node:
            score = out_of_fold.metric.score(out_of_fold.targets, predictions)
            return structs.replace(node, loss=float(np.nan_to_num(score)))

        layers = (tuple(map(scored, *pair)) for pair in zip(stack.layers, levels[1:], strict=True))
        # A fitted stacker would recall its own rows, so they are shown cross-fitted too.
        blended = clip_to_sign(stack.sign, levels[-1].mean(axis=0))
        return FittedBlend(structs.replace(stack, layers=tuple(layers)), blended, blended)

    def _stack(self, out_of_fold: OutOfFold, cross_fitted_layers: int) -> Layers:
        levels = [out_of_fold.predictions]
        fallback = fallback_prediction(out_of_fold.predictions)
        layers = []
        for depth, specs in enumerate(self.layers):
            inputs = layer_inputs(levels, out_of_fold.rows_if(self.restack), self.restack)
            is_cross_fitted = depth < cross_fitted_layers
            nodes = tuple(self._train(spec, inputs, out_of_fold, is_cross_fitted) for spec in specs)
            layers.append(nodes)
            if depth + 1 < len(self.layers):
                fold = out_of_fold.fold
                levels.append(np.array([node.predict(inputs, fold, fallback) for node in nodes]))
        return Layers(tuple(layers), self.restack, out_of_fold.target.sign)

    def _train(
        self, spec: Learner, inputs: Rows, out_of_fold: OutOfFold, is_cross_fitted: bool
    ) -> Node:
        targets, raw = out_of_fold.targets, out_of_fold.columns if self.restack else ()
        derived = range(len(raw), inputs.values.shape[1])
        # What only rises with a column keeps doing so if each prediction only raises the next.
        monotone = dict.fromkeys(derived, 1) | (out_of_fold.monotone if self.restack else {})
        objective = out_of_fold.metric.objective
        training = TrainingSet(
            raw + (Column("prediction", "number"),) * len(derived),
            inputs,
            targets.y,
            len(targets.target.classes),
            out_of_fold.blocks,
            np.arange(len(inputs)),
            text_positions(raw),  # The members have read them.
            all_weights=targets.weights,
            monotone=monotone if out_of_fold.monotone else {},
            may_memorise=False,
        )
        if objective != "squared":  # In the target's units, its rows count as the metric has them.
            weights = out_of_fold.metric.irls_terms(targets, out_of_fold.reduced.mean(axis=0))[1]
            training = replace(
                training,
                all_weights=targets.shares * np.minimum(weights, np.quantile(weights, 0.9)),
            )
        if unsupported_reason := spec.unsupported_reason(training):
            raise InputError(
                f"'{spec.label}' cannot stack here: {unsupported_reason}. Choose another model."
            )
        is_pooled = spec == Linear() and training.classes > 2 and not self.restack
        fit = pool if is_pooled else partial(spec.fit, seed=out_of_fold.seed)
        by_fold = tuple(
            fit(training[others].weighed()) if len(own) and len(others) else None
            for own, others in (out_of_fold.by_fold() if is_cross_fitted else ())
        )
        return Node(spec.label, 0.0, by_fold, fit(training.weighed()))


def _with_fold_models(whole: Layers, by_fold: list[Layers]) -> Layers:
    """Each fold's rows go through a stack that was learnt without them from end to end."""
    layers = tuple(
        tuple(
            structs.replace(
                node, by_fold=tuple(stack.layers[depth][place].final for stack in by_fold)
            )
            for place, node in enumerate(layer)
        )
        for depth, layer in enumerate(whole.layers)
    )
    return structs.replace(whole, layers=layers)


class Stacking(Method, frozen=True, tag="stacking"):
    """One further model learns from the members' predictions.

    Parameters
    ----------
    model : model, default Linear()
    """

    menu, about = "Stacking", "One further model learns whom to trust."

    model: Learner = Linear()

    @property
    def title(self) -> str:
        return "Stacking"

    def check(self) -> None:
        StackNet(((self.model,),)).check()

    @property
    def needs_nesting(self) -> bool:
        return StackNet(((self.model,),)).needs_nesting

    def fit(self, out_of_fold: OutOfFold) -> Layers:
        return StackNet(((self.model,),)).fit(out_of_fold)

    def learn_as_listed(self, out_of_fold: OutOfFold) -> FittedBlend:
        return StackNet(((self.model,),)).learn_as_listed(out_of_fold)
