"""The table of metrics, and the scores that every leaderboard shows."""

from typing import Any

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics import foreign
from ensemble_core.metrics.for_classes import (
    F1,
    Accuracy,
    Auc,
    AveragePrecision,
    BalancedAccuracy,
    Brier,
    LogLoss,
)
from ensemble_core.metrics.for_numbers import R2, Mae, Mape, Poisson, Rmse, Rmsle
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets

METRICS: dict[str, Metric] = {
    one.name: one
    for one in (
        Rmse(),
        Mae(),
        Rmsle(),
        Mape(),
        Poisson(),
        R2(),
        LogLoss(),
        Auc(),
        AveragePrecision(),
        Brier(),
        F1(),
        Accuracy(),
        BalancedAccuracy(),
    )
}
# scikit-learn's functions that are ours under another name. Ours are faster, and steer training.
ALIASES = {
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "root_mean_squared_log_error": "rmsle",
    "mean_absolute_percentage_error": "mape",
    "mean_poisson_deviance": "poisson",
    "log_loss": "log_loss",
    "roc_auc_score": "auc",
    "accuracy_score": "accuracy",
    "balanced_accuracy_score": "balanced_accuracy",
}


def usual_metric(target: Target) -> Metric:
    """Never accuracy, which flatters unequal classes."""
    return METRICS["log_loss" if target.classes else "rmse"]


def smooth(metric: Metric, target: Target) -> Metric:
    """The metric, or where it has no loss for one row, the usual one."""
    return metric if metric.has_row_losses else usual_metric(target)


def suited_metrics(target: Target, y: np.ndarray) -> list[Metric]:
    return [one for one in METRICS.values() if not one.unsupported_reason(target, y)]


def metric_for(chosen: Any, target: Target, y: np.ndarray) -> Metric:
    """From a name, a Metric, a scikit-learn scorer or a function; checked against the target."""
    metric = usual_metric(target) if chosen is None else as_metric(chosen, target, y)
    if unsupported_reason := metric.unsupported_reason(target, y):
        choices = listed((one.name for one in suited_metrics(target, y)), 12)
        raise InputError(
            f"{metric.title} ('{metric.name}') cannot judge '{target.name}': {unsupported_reason}. "
            f"Choose from {choices}."
        )
    return metric


def built_in(chosen: Any) -> Metric | None:
    """Our own metric, if that is what a name, a scorer or a function stands for."""
    if isinstance(chosen, Metric):
        return chosen if chosen.is_built_in else None
    if not callable(chosen):
        if not isinstance(chosen, str) or chosen not in METRICS:
            raise InputError(f"There is no metric {chosen!r}. Choose from {listed(METRICS, 20)}.")
        return METRICS[chosen]
    function, response, _ = foreign.described(chosen)
    ours = METRICS.get(ALIASES.get(foreign.name_of(function), ""))
    if ours is None or response is None or foreign.settings_of(chosen):
        return None
    takes_chances = ours.name in ("auc", "log_loss")
    return ours if takes_chances == (response != "predict") else None


def as_metric(chosen: Any, target: Target, y: np.ndarray) -> Metric:
    if isinstance(chosen, Metric):
        return chosen
    if ours := built_in(chosen):
        return ours
    function, response, is_higher = foreign.described(chosen)
    name = foreign.name_of(function)
    name = f"{name} (yours)" if name in METRICS else name
    if response is None:
        return foreign.from_function(function, name, target, y)
    return foreign.Scorer(function, response=response, higher_is_better=bool(is_higher), name=name)


def usual_loss(targets: Targets, predictions: np.ndarray) -> float:
    """RMSE or log loss."""
    return usual_metric(targets.target).score(targets, predictions)


def all_scores(
    targets: Targets, predictions: np.ndarray, first: Metric | None = None
) -> dict[str, float]:
    """The chosen metric, then the task's usual ones."""
    target = targets.target
    names = ["rmse", "mae", "r2"]
    if target.classes:
        names = ["log_loss", *["auc"] * target.is_binary, "f1", "balanced_accuracy", "accuracy"]
    metrics = {one.name: one for one in [*filter(None, [first]), *map(METRICS.__getitem__, names)]}
    return {name: one.score(targets, predictions) for name, one in metrics.items()}


def training_metric(training: TrainingSet) -> Metric:
    """The metric that a model's objective stands for."""
    if training.classes:
        return METRICS["log_loss"]
    return next(one for one in METRICS.values() if one.objective == training.objective)
