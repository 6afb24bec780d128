"""What some series' past says of their next steps. It sees nothing after its window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemble_core.series.calendar import Season
from ensemble_core.series.seasons import CYCLE_DECAY, SHORT_CYCLE_DECAY, pattern_of
from ensemble_core.series.smoothing import smooth

CLOSED = 0.05  # A season that leaves less of the level than this says nothing about it.
DRIFT_STEPS = 60


class Projection(NamedTuple):
    """All in the series' own units. Each of `offsets` is shaped (series, steps ahead)."""

    level: np.ndarray
    swing: np.ndarray  # The usual size of a miss.
    offsets: list[np.ndarray]  # In the order of `offset_names`.
    plain: list[np.ndarray]  # The last value, and then each season's.


def offset_names(seasons: Sequence[Season]) -> list[str]:
    """Each is what something adds to the level. The last ones are beyond the seasons' effects."""
    of_seasons = {"day": "time of day", "week": "day of week", "year": "time of year"}
    return [
        *(of_seasons.get(season.noun, "place in cycle") for season in seasons),
        "recent trend",
        "long trend",
        "latest step",
        "last few steps",
        "longer average",
        *([f"same time last {season.noun}" for season in seasons] or ["last value"]),
    ]


def plain_names(seasons: Sequence[Season]) -> list[str]:
    return ["the last value", *(f"last {season.noun}'s figures" for season in seasons)]


def project(
    window: np.ndarray, seasons: Sequence[Season], ahead: np.ndarray, horizon: int
) -> Projection:
    """`window` is (series, steps), with NaN for a gap. `ahead` counts from 1."""
    is_known = ~np.isnan(window)
    counts = is_known.sum(axis=1)
    filled = np.nan_to_num(window)
    sizes = np.abs(filled).sum(axis=1) / np.maximum(counts, 1)
    sizes = np.where(sizes > 0, sizes, 1)[:, None]
    is_relative = filled.min(axis=1) >= 0
    adjusted, trust = window / sizes, is_known.astype(float)
    patterns = []
    for season in seasons:
        decay = SHORT_CYCLE_DECAY if season.noun in ("day", "week") else CYCLE_DECAY
        pattern = pattern_of(adjusted, season.period, is_relative, decay)
        factors = np.where(is_relative[:, None], 1 + pattern.explained, 1)
        trust *= np.where(factors < CLOSED, 0, np.minimum(factors, 1))
        adjusted = np.where(
            is_relative[:, None],
            adjusted / np.where(factors < CLOSED, np.nan, factors),
            adjusted - pattern.explained,
        )
        patterns.append(pattern.by_phase[:, (ahead - 1) % season.period])
    smoothed = smooth(adjusted, trust, ahead, max(2, min(horizon, 24) // 2))
    level = smoothed.level[:, None]
    factor, expected, effects = np.ones((len(window), len(ahead))), level, []
    for by_step in patterns:
        effects.append(np.where(is_relative[:, None], by_step * expected, by_step))
        expected = expected + effects[-1]
        factor = factor * np.where(is_relative[:, None], 1 + by_step, 1)
    longest = max((season.period for season in seasons), default=8)
    spans = (1, max(3, min(horizon, 7)), max(12, longest))
    recent = [_recent_mean(adjusted, trust, span)[:, None] for span in spans]
    changes = [
        smoothed.path - level,
        _drift(adjusted, trust) * ahead,
        *(mean - level for mean in recent),
    ]
    last = _recent_mean(window, is_known, 1)[:, None] + 0.0 * ahead
    plain = [last]
    for season in seasons:
        plain.append(_last_season(window, season.lag, ahead, plain[-1]))
    offsets = [sizes * effect for effect in effects]
    offsets += [sizes * factor * change for change in changes]
    offsets += [guess - sizes * expected for guess in plain[1:] or plain]
    swing = sizes[:, 0] * np.maximum(smoothed.error, 0.002 + 0.3 / np.maximum(counts, 1) ** 1.5)
    return Projection(sizes[:, 0] * level[:, 0], swing, offsets, plain)


def _recent_mean(values: np.ndarray, trust: np.ndarray, count: int) -> np.ndarray:
    """Of each series' last few known values."""
    is_recent = (trust > 0)[:, ::-1].cumsum(axis=1)[:, ::-1] <= count
    weights = trust * is_recent
    totals = weights.sum(axis=1)
    return np.asarray(
        np.sum(weights * np.nan_to_num(values), 1) / np.where(totals > 0, totals, np.nan)
    )


def _drift(values: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Half the slope of each series' line, as the Theta method has it."""
    times = np.arange(-values.shape[1], 0.0)
    weights = trust * np.exp(times / DRIFT_STEPS)
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    centred = times - weights @ times[:, None] / totals
    spread = np.sum(weights * centred**2, axis=1, keepdims=True)
    slopes = np.sum(weights * centred * np.nan_to_num(values), axis=1, keepdims=True) / (
        spread + 10
    )
    return np.asarray(slopes / 2)


def _last_season(
    window: np.ndarray, lag: int, ahead: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    found = otherwise
    for cycles in (2, 1):  # Over a gap, the season before.
        steps = window.shape[1] - cycles * lag + (ahead - 1) % lag
        values = np.where(steps >= 0, window[:, np.maximum(steps, 0)], np.nan)
        found = np.where(np.isnan(values), found, values)
    return found
