"""Stacking and StackNet: further models learn from the members' out-of-fold predictions."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.blends.method import NEW, Blend, FittedBlend, Method, OutOfFold
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.models.bagging import Learner
from ensemble_core.models.linear import Linear
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.tree_model import TreeModel

MOST_LAYERS = 3
SMALLEST_CHANCE = 1e-4


class Node(Struct, frozen=True):
    """One model of a layer."""

    name: str
    loss: float  # Out of fold.
    by_fold: tuple[TreeModel | NetModel, ...]
    final: TreeModel | NetModel

    def predict(self, rows: Rows, fold: np.ndarray, outputs: int) -> np.ndarray:
        predictions = np.empty((len(rows), outputs))
        for one in np.unique(fold):
            model = self.final if one == NEW else self.by_fold[one]
            predictions[fold == one] = model.predict(rows[fold == one])
        return predictions


class Layers(Blend, frozen=True, tag="layers"):
    layers: tuple[tuple[Node, ...], ...]
    restack: bool

    def __post_init__(self) -> None:
        require(self.layers and all(self.layers))

    @property
    def reads_rows(self) -> bool:
        return self.restack

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        folds, levels = np.broadcast_to(fold, len(rows)), [predictions]
        for layer in self.layers:
            inputs = layer_inputs(levels, rows, self.restack)
            levels.append(
                np.array([node.predict(inputs, folds, predictions.shape[2]) for node in layer])
            )
        return np.asarray(levels[-1].mean(axis=0))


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
    """Up to three layers of models above the members. The last layer's models are averaged."""

    layers: tuple[tuple[Learner, ...], ...]
    restack: bool = False

    @property
    def title(self) -> str:
        return "StackNet"

    def learn(self, evidence: OutOfFold) -> FittedBlend:
        if not 1 <= len(self.layers) <= MOST_LAYERS or not all(self.layers):
            raise InputError("A StackNet has one to three layers, each with at least one model.")
        levels, layers = [evidence.predictions], []
        for specs in self.layers:
            inputs = layer_inputs(levels, evidence.rows, self.restack)
            nodes, predictions = zip(
                *(self._train(one, inputs, evidence) for one in specs), strict=True
            )
            layers.append(nodes)
            levels.append(np.array(predictions))
        return FittedBlend(Layers(tuple(layers), self.restack), levels[-1].mean(axis=0))

    def _train(self, spec: Learner, inputs: Rows, evidence: OutOfFold) -> tuple[Node, np.ndarray]:
        spec.check()
        below = evidence.examples
        raw = below.columns if self.restack else ()
        derived = (Column("prediction", "number"),) * (inputs.values.shape[1] - len(raw))
        examples = replace(
            below,
            columns=raw + derived,
            all_rows=inputs,
            all_y=evidence.y,
            all_groups=below.all_groups[below.chosen],
            chosen=np.arange(len(inputs)),
        )
        folds = range(evidence.fold.max() + 1)
        by_fold = tuple(spec.fit(examples[evidence.fold != fold], evidence.seed) for fold in folds)
        node = Node(spec.label, 0.0, by_fold, spec.fit(examples, evidence.seed))
        predictions = node.predict(inputs, evidence.fold, examples.outputs)
        return Node(
            node.name, scoring.loss(evidence.y, predictions), by_fold, node.final
        ), predictions


class Stacking(Method, frozen=True, tag="stacking"):
    """One second-level model."""

    model: Learner = Linear()

    @property
    def title(self) -> str:
        return "Stacking"

    def learn(self, evidence: OutOfFold) -> FittedBlend:
        return StackNet(((self.model,),)).learn(evidence)
