"""What predictions are compared with."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.base.caching import cached_property
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.threshold import Threshold, best_threshold


@dataclass(frozen=True)
class Targets:
    target: Target
    y: np.ndarray  # Numbers, or class positions.
    weights: np.ndarray | None = None
    # For two classes: a rule for when a row is called positive, or each row's own threshold.
    threshold: Threshold | np.ndarray = 0.5

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: np.ndarray | slice) -> "Targets":
        weights = None if self.weights is None else self.weights[index]
        threshold = (
            self.threshold[index] if isinstance(self.threshold, np.ndarray) else self.threshold
        )
        return Targets(self.target, self.y[index], weights, threshold)

    @classmethod
    def of(cls, training: TrainingSet) -> "Targets":
        """For a model's own use, which needs no names."""
        return cls(Target("", tuple(range(training.classes))), training.y, training.weights)

    @cached_property
    def is_positive(self) -> np.ndarray:
        return np.asarray(self.y == self.target.positive)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's part of the whole. They add up to one."""
        if self.weights is None or not self.weights.any():
            return np.full(len(self.y), 1 / max(1, len(self.y)))
        return np.asarray(self.weights / self.weights.sum())

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the last axis, by row weight."""
        return np.asarray(values.mean(axis=-1) if self.weights is None else values @ self.shares)

    def cut(self, chances: np.ndarray) -> float | np.ndarray:
        """The threshold for these chances of the positive class."""
        if isinstance(self.threshold, np.ndarray):
            return self.threshold
        return best_threshold(self.threshold, self.is_positive, chances, self.weights)

    def predicted_class(self, values: np.ndarray) -> np.ndarray:
        """Each row's class, from the positive class's chance, or with more classes from them
        all."""
        if not self.target.is_binary:
            return np.asarray(values.argmax(axis=-1))
        positive = self.target.positive
        return np.where(values >= self.cut(values), positive, 1 - positive)

    def confusion(self, values: np.ndarray) -> np.ndarray:
        """Rows, or their weight, shaped (actual, called)."""
        classes = self.target.outputs
        cells = self.y * classes + self.predicted_class(values)
        return np.bincount(cells, self.weights, classes**2).reshape(classes, classes)


def scored_outputs(target: Target, predictions: np.ndarray) -> np.ndarray:
    """From (..., rows, outputs), the number or the positive class's chance; or all of many
    classes."""
    return predictions if target.outputs > 2 else predictions[..., target.positive]


def actual_class_output(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """From (..., rows, outputs), the predicted number or the actual class's chance."""
    if predictions.shape[-1] == 1:
        return predictions[..., 0]
    flat = predictions.reshape(*predictions.shape[:-2], -1)
    return np.take(flat, np.arange(len(y)) * predictions.shape[-1] + y, axis=-1)
