"""The table of metrics, and the scores that every leaderboard shows."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import TrainingSet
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
CHANCE_ARGUMENTS = {"y_score", "y_prob", "y_proba"}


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
    metric = usual_metric(target) if chosen is None else as_metric(chosen)
    if unsupported_reason := metric.unsupported_reason(target, y):
        choices = listed((one.name for one in suited_metrics(target, y)), 12)
        raise InputError(
            f"{metric.title} ('{metric.name}') cannot judge '{target.name}': {unsupported_reason}. "
            f"Choose from {choices}."
        )
    return metric


def as_metric(chosen: Any) -> Metric:
    if isinstance(chosen, Metric):
        return chosen
    if not callable(chosen):
        if not isinstance(chosen, str) or chosen not in METRICS:
            raise InputError(f"There is no metric {chosen!r}. Choose from {listed(METRICS, 20)}.")
        return METRICS[chosen]
    is_scorer = hasattr(chosen, "_score_func")
    function, settings = (chosen._score_func, chosen._kwargs) if is_scorer else (chosen, {})
    name = getattr(function, "__name__", "score").strip("<>")
    is_theirs = getattr(function, "__module__", "").startswith("sklearn.")
    if is_theirs and name in ALIASES and not settings:
        return METRICS[ALIASES[name]]
    if is_scorer:
        higher, uses_labels = chosen._sign > 0, chosen._response_method == "predict"
    else:  # scikit-learn's own convention: a score rises, and an error or a loss falls.
        higher = bool(re.search(r"(?i)score|accuracy|auc|gain|profit|precision|recall|corr", name))
        higher = higher and not name.endswith(("loss", "error"))
        higher = higher if is_theirs or (tried := _rises_when_right(function)) is None else tried
        uses_labels = is_theirs and not CHANCE_ARGUMENTS & set(
            inspect.signature(function).parameters
        )
    return Metric(
        partial(function, **settings),
        higher_is_better=higher,
        uses="labels" if uses_labels else "probabilities",
        name=f"{name} (yours)" if name in METRICS else name,
    )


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


def _rises_when_right(function: Callable[..., float]) -> bool | None:
    """Which way a user's function points, from trying it on good and bad predictions."""
    y = np.arange(12) % 2
    three = np.eye(3)[np.arange(12) % 3] * 0.85 + 0.05
    for actual, good in (
        (y, 0.1 + 0.8 * y),
        (1.0 + y, 1.1 + 0.8 * y),
        (three.argmax(axis=1), three),
    ):
        with suppress(Exception), np.errstate(all="ignore"):  # It may be made for another task.
            if (
                np.isfinite(gap := function(actual, good) - function(actual, np.roll(good, 1, 0)))
                and gap
            ):
                return bool(gap > 0)
    return None
