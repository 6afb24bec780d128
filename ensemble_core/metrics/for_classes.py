"""Metrics for predicted classes. Beyond two, each class counts the same."""

import numpy as np

from ensemble_core.metrics.metric import BuiltIn, RowWise
from ensemble_core.metrics.targets import Targets, actual_class_output, scored_outputs
from ensemble_core.metrics.threshold import sweep

FLOOR = 1e-15


class LogLoss(RowWise):
    name, title, tasks = "log_loss", "Log loss", ("classification",)
    gist = "good probabilities"
    about = "How good the probabilities are. Being sure and wrong costs most."

    def reduce(self, targets: Targets, predictions: np.ndarray) -> np.ndarray:
        return actual_class_output(targets.y, predictions)

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(values, FLOOR))

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        # To second order, each row's chance is pulled towards twice its present value.
        chances = np.maximum(values, FLOOR)
        return 2 * chances, chances**-2.0


class Brier(RowWise):
    name, title, tasks = "brier", "Brier score", ("classification",)
    gist = "squared probability error"
    about = "The squared gap between the probabilities and what happened."

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        gaps = (values - self.irls_terms(targets, values)[0]) ** 2
        return np.asarray(gaps if targets.target.is_binary else gaps.sum(axis=-1))

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        return scored_outputs(targets.target, np.eye(targets.target.outputs)[targets.y]), 1.0


class ForClasses(BuiltIn):
    tasks, higher_is_better = ("classification",), True


class OfLabels(ForClasses):
    uses_threshold = True


class Ranking(ForClasses):
    """A score of the order of the rows, one class against the rest."""

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        sides = [(targets.is_positive, values)]
        if not targets.target.is_binary:
            sides = [(targets.y == one, values[:, one]) for one in np.unique(targets.y)]
        curves = (sweep(*side, targets.weights)[1:] for side in sides)
        areas = [self.area(true, false) for true, false in curves if true[-1] and false[-1]]
        return float(np.mean(areas)) if areas else np.nan

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        raise NotImplementedError


class Auc(Ranking):
    name, title = "auc", "AUC"
    gist = "a good ranking"
    about = "How often a positive row is ranked above a negative one. 0.5 is guessing."

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        return float(np.trapezoid(np.append(0, true), np.append(0, false)) / true[-1] / false[-1])


class AveragePrecision(Ranking):
    name, title = "average_precision", "Average precision"
    gist = "rare cases on top"
    about = "How well the positive rows gather at the top of the list. Suits a rare class."

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        return float(np.diff(true, prepend=0) @ (true / np.maximum(true + false, FLOOR)) / true[-1])


class F1(OfLabels):
    name, title, threshold = "f1", "F1", "f1"
    gist = "finds against false alarms"
    about = "The balance between finding the positive rows and raising false alarms."

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        counts = targets.confusion(values)
        both = counts.sum(axis=0) + counts.sum(axis=1)
        each = 2 * counts.diagonal() / np.maximum(both, FLOOR)
        return float(
            each[targets.target.positive] if targets.target.is_binary else each[both > 0].mean()
        )


class Accuracy(OfLabels):
    name, title, is_share = "accuracy", "Accuracy", True
    gist = "share called correctly"
    about = "The share of rows called correctly. It flatters when one class dominates."

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        return float(targets.mean(targets.predicted_class(values) == targets.y))


class BalancedAccuracy(OfLabels):
    name, title, is_share = "balanced_accuracy", "Balanced accuracy", True
    threshold = "balanced_accuracy"
    gist = "each class alike"
    about = "The share called correctly, with each class counting the same."

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        counts = targets.confusion(values)
        actual = counts.sum(axis=1)
        return float(np.mean(counts.diagonal()[actual > 0] / actual[actual > 0]))
