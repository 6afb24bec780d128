"""Metrics from scikit-learn's scorers and from plain functions, called as they are elsewhere."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.target import Target
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets

CHANCE_ARGUMENTS = {"y_score", "y_prob", "y_proba", "pred_decision"}
PROBE_ROWS = 60
ADVICE = "To choose, use ec.Metric(function, uses='labels', higher_is_better=True) or the like."


class Scorer(Metric):
    """A function that gets the user's own labels, and its scores in their sorted order."""

    def __init__(
        self, function: Callable[..., float], *, response: str, higher_is_better: bool, name: str
    ) -> None:
        uses: Any = "labels" if response == "predict" else "probabilities"
        super().__init__(function, higher_is_better=higher_is_better, uses=uses, name=name)
        self.response = response
        self.parameters = set(_parameters(function))
        self.settings = _unwrapped(function)[1]
        self._has_one_class = (
            response != "predict" or self.settings.get("average", "binary") == "binary"
        )

    def call(self, targets: Targets, values: np.ndarray, **settings: Any) -> float:
        target = targets.target
        if not target.classes:
            return self.function(targets.y, values, **settings)
        order = np.argsort(target.labels(np.arange(target.outputs)))
        if target.is_binary and "pos_label" in {*self.parameters, *self.settings}:
            label = self.settings.get("pos_label") if self._has_one_class else None
            label = target.classes[target.positive] if label is None else label
            order = np.array([1 - target.position(label), target.position(label)])
            if self._has_one_class:
                settings["pos_label"] = label
        if self.response == "predict":
            values = target.labels(targets.predicted_class(values))
        elif target.is_binary:
            values = values if order[-1] == target.positive else 1 - values
            if self.response == "decision_function":
                values = np.log(np.maximum(values, 1e-15) / np.maximum(1 - values, 1e-15))
        else:
            values = values[:, order]
            if "labels" in self.parameters - self.settings.keys():  # Some rows may lack a class.
                settings["labels"] = target.labels(order)
        return self.function(target.labels(targets.y), values, **settings)


class OfOwnLabels(Metric):
    """A function of the user's two labels and one chance, which only a scorer can make clear."""

    def call(self, targets: Targets, values: np.ndarray, **settings: Any) -> float:
        return self.function(targets.target.labels(targets.y), values, **settings)


def described(chosen: Any) -> tuple[Callable[..., float], str | None, bool | None]:
    """Its function, and where scikit-learn says so, what it takes and whether higher is better."""
    if hasattr(chosen, "_score_func"):
        methods = np.atleast_1d(chosen._response_method).tolist()
        response = "predict_proba" if "predict_proba" in methods else methods[0]
        return partial(chosen._score_func, **chosen._kwargs), response, chosen._sign > 0
    function = _unwrapped(chosen)[0]
    if not getattr(function, "__module__", "").startswith("sklearn."):
        return chosen, None, None
    takes_chances = bool(CHANCE_ARGUMENTS & _parameters(function).keys())
    is_loss = name_of(function).endswith(("loss", "error", "deviance"))
    return chosen, "predict_proba" if takes_chances else "predict", not is_loss


def name_of(function: Callable[..., float]) -> str:
    return str(getattr(_unwrapped(function)[0], "__name__", "score").strip("<>"))


def settings_of(chosen: Any) -> dict[str, Any]:
    return _unwrapped(described(chosen)[0])[1] if callable(chosen) else {}


def positive_of(chosen: Any) -> Any:
    """The class that a scorer is about, if it names one."""
    settings = settings_of(chosen)
    return settings.get("pos_label") if settings.get("average", "binary") == "binary" else None


def from_function(
    function: Callable[..., float], name: str, target: Target, y: np.ndarray
) -> Metric:
    """Try it on right and wrong predictions of this target, to see what it takes and rewards."""
    required = [
        parameter
        for parameter in _parameters(function).values()
        if parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
    ]
    if len(required) > 2 and required[2].name != "sample_weight":
        raise InputError(f"'{name}' must take only the actual and the predicted values.")
    readings = [Metric(function, name=name)]
    if target.is_binary:
        readings.append(OfOwnLabels(function, name=name))
    if target.classes:
        readings.append(Metric(function, uses="labels", name=name))
    workable = []
    for reading in readings:
        if (rises := _rises_when_right(reading, target, y, len(required) > 2)) is not None:
            reading.higher_is_better = rises
            workable.append(reading)
    if not workable:
        raise InputError(
            f"'{name}' does not tell right predictions from wrong ones, so it is not clear what it "
            f"takes or which way is better. {ADVICE}"
        )
    metric = workable[0]
    if isinstance(metric, OfOwnLabels):
        raise InputError(
            f"'{name}' reads your labels and a probability, but it is not clear of which class, or "
            "which way is better. Use make_scorer(function, response_method='predict_proba')."
        )
    if len({reading.uses for reading in workable}) > 1:
        metric.doubt = (
            f"'{name}' could take probabilities or predicted labels. It is given probabilities, "
            f"and {metric.direction}. {ADVICE}"
        )
    return metric


def _rises_when_right(metric: Metric, target: Target, y: np.ndarray, weighs: bool) -> bool | None:
    """None if it fails, or does not put the right predictions beyond all the wrong ones."""
    if target.classes:
        y = np.arange(PROBE_ROWS * target.outputs) % target.outputs
    elif len(y):
        y = np.quantile(y, np.linspace(0, 1, PROBE_ROWS), method="nearest")
    else:  # A model file may hold no rows.
        y = np.linspace(1, 2, PROBE_ROWS)
    targets = Targets(target, y, np.ones(len(y)) if weighs else None)
    with suppress(Exception), np.errstate(all="ignore"):  # It is the user's code.
        right, *wrong = (metric.score(targets, trial) for trial in _trials(target, y))
        gaps = right - np.array(wrong)
        gaps = gaps[~np.isclose(right, wrong, atol=1e-12) & ~np.isnan(gaps)]
        if len(gaps) and abs(np.sign(gaps).sum()) == len(gaps):
            return bool(gaps[0] > 0)
    return None


def _trials(target: Target, y: np.ndarray) -> Iterator[np.ndarray]:
    """Right predictions first."""
    if target.classes:
        for classes in (y, np.roll(y, 1)):
            yield 0.9 * np.eye(target.outputs)[classes] + 0.1 / target.outputs
    else:
        for line in (y, y[::-1], y + y.std(), (y + y.min()) / 2):
            yield line[:, None]


def _unwrapped(function: Callable[..., float]) -> tuple[Callable[..., float], dict[str, Any]]:
    if not isinstance(function, partial):
        return function, {}
    inner, settings = _unwrapped(function.func)
    return inner, settings | function.keywords


def _parameters(function: Callable[..., float]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # It is compiled.
        return {}
