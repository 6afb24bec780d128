"""Members that know a series' past: three that follow rules, and any other learning beside them."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from msgspec import structs

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import Objective, Past, TrainingSet
from ensemble_core.models.bagging import BagModel
from ensemble_core.models.family import Family, Fitted
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.tree_model import TreeModel

FEWEST_ROWS, MOST_ROWS = 40, 120_000
LARGEST_MISS = 8.0  # In usual misses. A larger one teaches no more than that.
LARGEST_OFFSET = 30.0
SIZE_POWER = 0.7  # A large series counts for more, as it does in the score.
SHARED_SHARE = 0.6
OBJECTIVES: dict[Objective, Objective] = {"squared": "squared", "counts": "squared"}


class SumModel(Fitted, frozen=True, tag="sum"):
    """A series' level, and some of what adds to it."""

    terms: tuple[int, ...]

    def predict(self, rows: Rows) -> np.ndarray:
        return np.asarray(np.nansum(rows.values[:, self.terms], axis=1, keepdims=True))


class CorrectedModel(Fitted, frozen=True, tag="corrected"):
    """Smoothing, and a model of its misses. That sees every series in units of its usual miss."""

    base: SumModel
    inner: TreeModel | NetModel | BagModel
    swing: int
    offsets: tuple[int, ...]

    def __post_init__(self) -> None:
        require(self.offsets)

    def predict(self, rows: Rows) -> np.ndarray:
        misses = self.inner.predict(_scaled(rows, self.swing, self.offsets))
        return self.base.predict(rows) + _swings(rows, self.swing) * misses

    def inner_rows(self, rows: Rows) -> Rows:
        return _scaled(rows, self.swing, self.offsets)

    def inner_targets(self, rows: Rows, y: np.ndarray) -> np.ndarray:
        return _misses(self.base, rows, y, self.swing)


def _swings(rows: Rows, swing: int) -> np.ndarray:
    return np.fmax(np.abs(rows.values[:, [swing]]), 1e-30)


def _scaled(rows: Rows, swing: int, offsets: tuple[int, ...]) -> Rows:
    values = rows.values.copy()
    scaled = values[:, offsets] / _swings(rows, swing)
    values[:, offsets] = np.clip(scaled, -LARGEST_OFFSET, LARGEST_OFFSET)
    values[:, swing - 1] = np.arcsinh(
        values[:, swing - 1] / _swings(rows, swing)[:, 0]
    )  # The level.
    return Rows(values, rows.texts)


def _misses(base: SumModel, rows: Rows, y: np.ndarray, swing: int) -> np.ndarray:
    misses = (y[:, None] - base.predict(rows)) / _swings(rows, swing)
    return np.clip(misses[:, 0], -LARGEST_MISS, LARGEST_MISS)


def past_of(training: TrainingSet) -> Past | None:
    return training.timeline.past if training.timeline else None


def fit_to_misses(model: Family, training: TrainingSet, past: Past, seed: int) -> Fitted:
    """Across all series, so that each learns from the others."""
    assert training.timeline is not None
    time, series, as_written, _ = training.timeline
    base = SumModel(past.smoothing)
    training = _once_seasons_are_known(training, past).at_most(MOST_ROWS, seed)
    rows, origins = training.rows, training.all_groups[training.chosen]
    misses = _misses(base, rows, training.y, past.swing)
    if len(training) < FEWEST_ROWS or not misses.std():
        return base
    # What all series missed by at one origin is one event, however many rows show it.
    shared = np.bincount(origins, misses) / (np.bincount(origins) + FEWEST_ROWS)
    swings = _swings(rows, past.swing)[:, 0]
    weights = np.minimum(swings, np.quantile(swings, 0.95)) ** SIZE_POWER
    columns = list(training.columns)
    for position in past.offsets:
        columns[position] = structs.replace(
            columns[position], low=-LARGEST_OFFSET, high=LARGEST_OFFSET
        )
    # A promotion's effect follows the level. With no such column, the level only names the series.
    has_known = bool(set(range(past.step)) - {time, *series, as_written})
    scaled = replace(
        training,
        columns=tuple(columns),
        all_rows=_scaled(rows, past.swing, past.offsets),
        all_y=misses - SHARED_SHARE * shared[origins],
        all_groups=origins,
        all_weights=weights if training.weights is None else weights * training.weights,
        chosen=np.arange(len(training)),
        hidden=training.hidden | {past.swing, *series, *[past.level] * (not has_known)},
        objective=OBJECTIVES.get(training.objective, "absolute"),
        is_detrended=True,
    )
    inner = model.fit(scaled, seed)
    assert isinstance(inner, TreeModel | NetModel | BagModel)
    return CorrectedModel(base, inner, past.swing, past.offsets)


def _once_seasons_are_known(training: TrainingSet, past: Past) -> TrainingSet:
    """Before a season has come round, its misses are ones that smoothing will not make again."""
    assert training.timeline is not None
    values = training.all_rows.values
    times = values[training.chosen, training.timeline.time]
    has_season = (values[training.chosen, past.offsets[0]] != 0) & bool(past.seasons)
    later = times >= times[has_season].min(initial=np.inf)
    return training[later] if later.sum() >= FEWEST_ROWS else training


class Forecaster(Family, frozen=True):
    cost: ClassVar[float] = 0.01
    can_be_monotone = True

    def unsupported_reason(self, training: TrainingSet) -> str | None:
        reason = "it needs steps ahead, and one row for each series and step"
        return None if past_of(training) else reason

    def fit(self, training: TrainingSet, seed: int) -> SumModel:
        past = past_of(training)
        assert past is not None
        return SumModel(self.terms(past, training))

    def terms(self, past: Past, training: TrainingSet) -> tuple[int, ...]:
        raise NotImplementedError


class LastSeason(Forecaster, frozen=True, tag="last_season"):
    """The same as last week or last year, whichever has been closer; or else the last value.

    It needs a split with steps `ahead`.

    Parameters
    ----------
    name : str, optional
    """

    title = "Last season"

    def terms(self, past: Past, training: TrainingSet) -> tuple[int, ...]:
        options = [past.last_season(season) for season in range(max(1, past.seasons))]
        rows, y = training.rows, training.y
        return min(options, key=lambda terms: abs(SumModel(terms).predict(rows)[:, 0] - y).sum())


class Smoothing(Forecaster, frozen=True, tag="smoothing"):
    """Exponential smoothing: each series' recent level, its seasons, and a trend that fades.

    It needs a split with steps `ahead`.

    Parameters
    ----------
    name : str, optional
    """

    title = "Smoothing"

    def terms(self, past: Past, training: TrainingSet) -> tuple[int, ...]:
        return past.smoothing


class Theta(Forecaster, frozen=True, tag="theta"):
    """The Theta method: each series' recent level, its seasons, and half of its long trend.

    It needs a split with steps `ahead`.

    Parameters
    ----------
    name : str, optional
    """

    title = "Long trend"

    def terms(self, past: Past, training: TrainingSet) -> tuple[int, ...]:
        return past.theta
