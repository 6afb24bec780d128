"""A model beside each series' level, for rows that come later in time."""

import hashlib
import threading
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from cachetools import TTLCache, cached

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.bagging import BagModel
from ensemble_core.models.family import Family, Fitted
from ensemble_core.models.level import Level, LevelFit, fit_level, series_keys
from ensemble_core.models.linear import Linear
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.tree_model import TreeModel

FEWEST_TIMES = 6
MOST_CLASSES = 10
SHRINKAGE = 0.1
REGRESSION_CELLS = 4_000_000
# How a level meets a prediction. Logs multiply it, and for classes they multiply the odds.
Scale = Literal["units", "logs", "odds"]


class LevelledModel(Fitted, frozen=True, tag="levelled"):
    inner: TreeModel | NetModel | BagModel
    levels: tuple[Level, ...]  # One for each output.
    scale: Scale

    def __post_init__(self) -> None:
        require(self.levels)

    def predict(self, rows: Rows) -> np.ndarray:
        predictions = self.inner.predict(rows)
        levels = self.levels_of(rows)
        if self.scale == "units":
            return predictions + levels
        scaled = predictions * np.exp(np.clip(levels, -30, 30))
        return scaled if self.scale == "logs" else scaled / scaled.sum(axis=1, keepdims=True)

    def levels_of(self, rows: Rows) -> np.ndarray:
        return np.column_stack(
            [level(rows, in_logs=self.scale != "units") for level in self.levels]
        )

    def inner_targets(self, rows: Rows, y: np.ndarray) -> np.ndarray:
        """What `inner` would have to predict for these rows."""
        return y if self.scale == "odds" else _without(y, self.levels_of(rows)[:, 0], self.scale)


def _without(y: np.ndarray, levels: np.ndarray, scale: Scale) -> np.ndarray:
    return np.asarray(y - levels if scale == "units" else y / np.exp(levels))


def _has_history(training: TrainingSet) -> bool:
    if training.timeline is None:
        return False
    times = training.all_rows.values[training.chosen, training.timeline.time]
    return len(np.unique(times[~np.isnan(times)])) >= FEWEST_TIMES


def fit_with_level(model: Family, training: TrainingSet, seed: int) -> Fitted:
    """Fit a model to a number with its level taken out, where there is one to take."""
    if training.classes or not _has_history(training):
        return model.fit(training, seed)
    found = _number_level(training)
    if found.fit.is_flat and len(found.fit.level.keys) <= 1:
        return model.fit(training, seed)
    y = training.all_y.copy()
    y[training.chosen] = _without(training.y, found.fit.in_sample, found.scale)
    inner = model.fit(replace(training, all_y=y, is_detrended=True), seed)
    assert isinstance(inner, TreeModel | NetModel | BagModel)
    return LevelledModel(inner, (found.fit.level,), found.scale)


@dataclass(frozen=True)
class NumberLevel:
    fit: LevelFit
    scale: Scale


def _content(training: TrainingSet) -> str:
    digest = hashlib.sha256(
        repr((training.timeline, training.objective, training.columns)).encode()
    )
    for part in (training.rows.values, training.y, training.weights):
        digest.update(b"" if part is None else np.ascontiguousarray(part).data)
    return digest.hexdigest()


@cached(TTLCache(16, 30), _content, condition=threading.Condition())
def _number_level(training: TrainingSet) -> NumberLevel:
    """In units or in logs, whichever makes the forecasts likelier. Every member asks for it."""
    assert training.timeline is not None
    y = training.y
    weights = np.ones(len(y)) if training.weights is None else training.weights
    forms: dict[Scale, np.ndarray] = {}
    if y.min() >= 0 and y.any():
        forms["logs"] = np.log(y + (0 if y.min() > 0 else 0.1 * y.mean()))
    if not forms or training.objective in ("squared", "absolute"):
        forms["units"] = y
    residuals = _regression_residuals(training, np.column_stack(list(forms.values())), weights)
    found = []
    for scale, column in zip(forms, residuals.T, strict=True):
        fit = fit_level(training, column, weights)
        jacobian = np.average(forms[scale], weights=weights) if scale == "logs" else 0
        found.append((np.log(fit.error + 1e-300) / 2 + jacobian, NumberLevel(fit, scale)))
    return min(found, key=lambda pair: pair[0])[1]


def _regression_residuals(
    training: TrainingSet, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """What the other columns and the seasons leave of (rows, targets), with a mean of zero.

    The ridge sees only what varies within a series and off its line, so it takes none of the level.
    """
    assert training.timeline is not None
    time, series = training.timeline[:2]
    texts = {position for position, column in enumerate(training.columns) if column.kind == "text"}
    others = replace(training, hidden=frozenset({*series, *texts}), is_detrended=True)
    sample = others.at_most(max(5000, REGRESSION_CELLS // (4 * len(training.columns))), 0)
    encoder, encoded = inputs.for_nets(sample, 0, logs=False)
    chosen = np.searchsorted(training.chosen, sample.chosen)
    rows = sample.rows
    groups = np.unique(series_keys(rows, series), return_inverse=True)[1]
    times = np.nan_to_num(rows.values[:, time], nan=np.nanmin(rows.values[:, time]))
    table = np.column_stack([times, encoded, targets[chosen]])
    sizes = np.bincount(groups, weights[chosen])
    for column in table.T:
        column -= (np.bincount(groups, weights[chosen] * column) / sizes)[groups]
    table *= np.sqrt(weights[chosen])[:, None]
    # Columns that rise with the time have little left once its line is out, and so get no say.
    penalties = 1 + SHRINKAGE * (table[:, 1 : 1 + len(encoder)] ** 2).sum(axis=0)
    line, rest = table[:, :1], table[:, 1:]
    rest -= line * (line.T @ rest) / max(np.vdot(line, line), 1e-300)
    design, response = rest[:, : len(encoder)], rest[:, len(encoder) :]
    coefficients = np.linalg.solve(design.T @ design + np.diag(penalties), design.T @ response)
    residuals = targets - encoder(training.rows) @ coefficients
    return np.asarray(residuals - np.average(residuals, axis=0, weights=weights))


class RecentLevel(Family, frozen=True, tag="level"):
    """Where each series has got to, its trend, and a linear effect of each other column.

    It needs a time split.

    Parameters
    ----------
    name : str, optional
    """

    title = "Recent level"
    cost = 0.4
    can_be_monotone = True

    def unsupported_reason(self, training: TrainingSet) -> str | None:
        if training.timeline and training.timeline.past:
            return "a forecast follows each series' level already"
        if training.timeline is None:
            return "it needs new rows to be later in time, and a time that the models may read"
        return super().unsupported_reason(training)

    def fit(self, training: TrainingSet, seed: int) -> Fitted:
        assert training.timeline is not None
        series = training.timeline.series
        if not (_has_history(training) and training.classes <= MOST_CLASSES):
            return Linear().fit(training, seed)
        if not training.classes:
            return fit_with_level(Linear(), replace(training, hidden=frozenset(series)), seed)
        inner = Linear().fit(replace(training, is_detrended=True), seed)
        rows = training.rows
        chances = np.clip(inner.predict(rows), 0.02, 0.98)
        levels = []
        for chance, actual in zip(chances.T, training.targets().T, strict=True):
            # One Newton step on the log odds. With two classes, each takes half of it.
            information = chance * (1 - chance)
            steps = (actual - chance) / information / (2 if training.classes == 2 else 1)
            weights = information * (1 if training.weights is None else training.weights)
            levels.append(fit_level(training, steps, weights).level)
        return LevelledModel(inner, tuple(levels), "odds")
