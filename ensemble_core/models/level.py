"""Each series' level and trend over time, by exponential smoothing.

A model that is fitted to what the level leaves over can follow a trend, which trees cannot do by
themselves, and starts from where each series has got to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.rounding import rounded
from ensemble_core.dataset.training_set import TrainingSet

MOST_STEPS, MOST_CELLS, TUNING_CELLS = 600, 400_000, 20_000
YEAR_DAYS = 400
KEY_BASE = 2**24
STANDARD_ERRORS = 3.0
WANDERING = 1.03  # How much worse a straight line may forecast than one that follows the series.
MOST_KNOTS, ROWS_A_KNOT = 24, 5
HALF_LIVES = (np.inf, 0.3, 0.1, 0.04, 0.015, 0.005, 0.001)  # As shares of the time so far.
# How much of the shared slope, and of each series' own, to carry forward. The simplest come first.
NO_TREND = (0.0, 0.0)
TRENDS = ((1.0, 0.0), (0.5, 0.0), (0.5, 0.5), (0.0, 1.0))
HORIZONS = (0.002, 0.04, 0.08, 0.12, 0.17)  # As shares of the time so far.
CLEAR_GAIN, TREND_GAIN = 0.99, 0.85  # What a more complex choice must bring the error down to.


class Level(Struct, frozen=True):
    time: int  # The positions of features.
    series: tuple[int, ...]
    keys: np.ndarray  # Sorted. The row after the last is for a series that is new.
    knots: np.ndarray
    values: np.ndarray  # (series + 1, knots)
    slopes: np.ndarray  # (series + 1,), from the last knot on.

    def __post_init__(self) -> None:
        require_array(self.keys, np.float64, (None,))
        require_array(self.knots, np.float64, (None,))
        require_array(self.values, np.float64, (len(self.keys) + 1, len(self.knots)))
        require_array(self.slopes, np.float64, (len(self.keys) + 1,))
        require(len(self.knots) > 1 and np.isfinite(self.values).all())

    def __call__(self, rows: Rows, *, in_logs: bool = False) -> np.ndarray:
        keys = series_keys(rows, self.series)
        row = np.searchsorted(self.keys, keys)
        row[np.append(self.keys, np.nan)[row] != keys] = len(self.keys)
        first, last = self.knots[[0, -1]]
        times = np.nan_to_num(rows.values[:, self.time], nan=last)
        place = np.interp(times, self.knots, np.arange(len(self.knots)))
        left = np.minimum(place.astype(int), len(self.knots) - 2)
        before, after = self.values[row, left], self.values[row, left + 1]
        # A trend is trusted for as long again as it has been seen.
        ahead = np.clip(times - last, 0, last - first)
        rise = self.slopes[row] * ahead
        if in_logs:  # Growth goes on in a straight line, since compounding soon runs away.
            rise = np.minimum(rise, np.log1p(np.maximum(rise, 0)))
        return np.asarray(before + (place - left) * (after - before) + rise)


def series_keys(rows: Rows, positions: tuple[int, ...]) -> np.ndarray:
    """One number for each combination of labels. Rare and new labels are all one."""
    keys = np.zeros(len(rows))
    for position in positions:
        keys = keys * KEY_BASE + np.nan_to_num(np.maximum(rows.values[:, position], -1) + 2)
    return keys


def series_codes(key: float, count: int) -> list[float]:
    digits = [key // KEY_BASE**place % KEY_BASE for place in reversed(range(count))]
    return [digit - 2 if digit else np.nan for digit in digits]


@dataclass(frozen=True)
class Grid:
    """Rows gathered by series and step. Time runs from 0 to 1, in even steps."""

    sums: np.ndarray  # (series, steps) of weighted residuals.
    weights: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return np.linspace(0, 1, self.sums.shape[1])

    def mean_times(self) -> np.ndarray:
        """Shaped (series, 1)."""
        totals = np.maximum(self.weights.sum(axis=1), 1e-300)
        return np.asarray(self.weights @ self.times / totals)[:, None]

    def running_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """At each step, from the steps up to it: the shared slope, and each series' own."""
        times = self.times
        count = np.maximum(self.weights.cumsum(axis=1), 1e-12)
        time_sums = (self.weights * times).cumsum(axis=1)
        spread = (self.weights * times**2).cumsum(axis=1) - time_sums**2 / count
        rise = (self.sums * times).cumsum(axis=1) - time_sums * self.sums.cumsum(axis=1) / count
        shared = rise.sum(axis=0) / np.maximum(spread.sum(axis=0), 1e-9)
        # A series with little history leans on the shared slope.
        prior = 0.1 * spread.mean(axis=0) + 1e-9
        return shared, (rise + prior * shared) / (spread + prior)

    def smoothed(self, half_lives: np.ndarray) -> np.ndarray:
        """Decayed totals up to each step, shaped (half lives, 3, series, steps): of weight, of
        residual and of time."""
        cells = np.array([self.weights, self.sums, self.weights * self.times])
        decays = 0.5 ** (self.times[1] / half_lives)[:, None, None]
        decays = np.maximum(decays, 1e-3)
        totals = np.empty((cells.shape[2], len(half_lives), *cells.shape[:2]))
        running = np.zeros(totals.shape[1:])
        for step in range(cells.shape[2]):
            # A level stands still through a gap, so what is known of it fades only as rows come.
            is_filled = self.weights[:, step] > 0
            running = np.where(is_filled, decays, np.sqrt(decays) * 0.5 + 0.5) * running
            running += cells[:, :, step]
            totals[step] = running
        return np.moveaxis(totals, 0, -1)


def _levels(totals: np.ndarray, slopes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The mean residual, carried along the slope from its own mean time to `times`."""
    weight, residual, time = totals
    weight = np.maximum(weight, 1e-300)
    return np.asarray(residual / weight + slopes * (times - time / weight))


class Smoothing(NamedTuple):
    error: float  # The mean squared error of its forecasts.
    half_life: float = np.inf
    trend: tuple[float, float] = NO_TREND


def tune(grid: Grid, may_be_season: bool) -> Smoothing:
    """The half life and trend that forecast best from many origins.

    A wrong trend does far more harm than a missed one, so it must win clearly. Where a rise
    `may_be_season`, it must also be a straight line that the series do not wander from.
    """
    every = grid.sums.size // TUNING_CELLS + 1
    grid = Grid(grid.sums[::every], grid.weights[::every])
    shared, own = grid.running_slopes()
    all_totals = grid.smoothed(np.array(HALF_LIVES))

    def best_of(trends: Sequence[tuple[float, float]]) -> Smoothing:
        best = Smoothing(np.inf)
        for trend in trends:
            slopes = trend[0] * shared + trend[1] * own
            for half_life, totals in zip(HALF_LIVES, all_totals, strict=True):
                if (error := _forecast_error(grid, totals, slopes)) < CLEAR_GAIN * best.error:
                    best = Smoothing(error, half_life, trend)
        return best

    plain = best_of([NO_TREND])
    # Early origins know the slope poorly, so a straight line is judged with its final one.
    final = np.full(own.shape, shared[-1])
    errors = [_forecast_error(grid, totals, final, HORIZONS[:1]) for totals in all_totals]
    spread = np.sum(grid.weights * (grid.times - grid.mean_times()) ** 2)
    noise = errors[0] * grid.weights[grid.weights > 0].mean()
    is_certain = shared[-1] ** 2 * spread > STANDARD_ERRORS**2 * noise
    wandering = WANDERING + np.count_nonzero(grid.weights) ** -0.5
    if is_certain and errors[0] < wandering * min(errors):
        plain = Smoothing(_forecast_error(grid, all_totals[0], final), np.inf, TRENDS[0])
    sloped = best_of(TRENDS)
    is_allowed = not may_be_season or sloped.half_life >= HALF_LIVES[1]
    return sloped if is_allowed and sloped.error < TREND_GAIN * plain.error else plain


def _forecast_error(
    grid: Grid, totals: np.ndarray, slopes: np.ndarray, horizons: Sequence[float] = HORIZONS
) -> float:
    times = grid.times
    steps = len(times)
    levels = _levels(totals, slopes, times)
    means = grid.sums / np.maximum(grid.weights, 1e-300)
    first = steps // 3
    error = weight = 0.0
    for ahead in {max(1, round(share * steps)) for share in horizons}:
        origins, later = slice(first, steps - ahead), slice(first + ahead, steps)
        forecast = levels[:, origins] + slopes[:, origins] * times[ahead]
        counts = grid.weights[:, later] * (totals[0][:, origins] > 0)
        error += np.vdot(counts, (means[:, later] - forecast) ** 2)
        weight += counts.sum()
    return float(error / weight) if weight else np.inf


@dataclass(frozen=True)
class LevelFit:
    level: Level
    in_sample: np.ndarray  # Each row's level, from the steps around its own.
    error: float  # The mean squared error of a row that is forecast.
    is_flat: bool


def fit_level(training: TrainingSet, residuals: np.ndarray, weights: np.ndarray) -> LevelFit:
    """`training` must have a timeline, and at least three different times."""
    assert training.timeline is not None
    time, series = training.timeline[:2]
    rows = training.rows
    times = rows.values[:, time]
    start, end = np.nanmin(times), np.nanmax(times)
    keys, row = np.unique(series_keys(rows, series), return_inverse=True)
    gap = np.median(np.diff(np.unique(times[~np.isnan(times)])))
    steps = int(np.clip(round((end - start) / gap) + 1, 3, MOST_STEPS))
    steps = min(steps, max(12, MOST_CELLS // len(keys)))
    step = np.round(np.nan_to_num((times - start) / (end - start)) * (steps - 1)).astype(int)
    cell = row * steps + step
    sums, counts = (
        np.bincount(cell, part, len(keys) * steps).reshape(-1, steps)
        for part in (weights * residuals, weights)
    )
    grid = Grid(sums, counts)
    is_date = training.columns[time].kind == "date"
    error, half_life, trend = tune(grid, is_date and end - start < YEAR_DAYS)
    shared, own = grid.running_slopes()
    slopes = (trend[0] * shared + trend[1] * own)[:, -1:]
    path, neighbours = _two_sided(grid, half_life, slopes)
    cell_means = (sums / np.maximum(counts, 1e-300)).ravel()[cell]
    within = np.average((residuals - cell_means) ** 2, weights=weights)

    knots = int(np.clip(len(rows) / len(keys) / ROWS_A_KNOT, 2, MOST_KNOTS))
    chosen = np.unique(np.linspace(0, steps - 1, knots).round().astype(int))
    # The few rows with rare labels say less of a new series than the mean of all does.
    is_known = np.array([-1 not in series_codes(key, len(series)) for key in keys])
    values = np.vstack([path[is_known][:, chosen], path[:, chosen].mean(axis=0)])
    if len(keys) > 1:  # A series may be a person whose outcome never changes.
        values = np.apply_along_axis(rounded, 0, values)
    slopes_a_unit = np.append(slopes[is_known], slopes.mean()) / (end - start)
    knot_times = start + grid.times[chosen] * (end - start)
    level = Level(time, series, keys[is_known], knot_times, values, slopes_a_unit)
    is_flat = np.isinf(half_life) and not any(trend)
    return LevelFit(level, neighbours.ravel()[cell], float(error + within), bool(is_flat))


def _two_sided(grid: Grid, half_life: float, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level at each step from the steps on both sides: with its own step, and without."""
    half_lives = np.array([half_life])
    forward = grid.smoothed(half_lives)[0]
    mirrored = Grid(grid.sums[:, ::-1], grid.weights[:, ::-1])
    backward = mirrored.smoothed(half_lives)[0][..., ::-1].copy()
    backward[2] = backward[0] - backward[2]  # Its time ran the other way.
    own = np.array([grid.weights, grid.sums, grid.weights * grid.times])
    others = forward + backward - 2 * own
    path = _levels(others + own, slopes, grid.times)
    is_alone = others[0] < 1e-9 * (1 + own[0])
    return path, np.where(is_alone, path, _levels(others * ~is_alone, slopes, grid.times))
