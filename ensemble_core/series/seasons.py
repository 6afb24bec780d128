"""Each series' seasonal pattern, shrunk towards the one that all share, and that towards none."""

from typing import NamedTuple

import numpy as np

CYCLE_DECAY = 0.77  # How much a cycle counts beside the next.
SHORT_CYCLE_DECAY = 0.9  # Weeks and days come round often, and change little each time.
NOISE_FACTOR = 1.3  # A trend that was fitted to the same values hides some of their noise.


class Pattern(NamedTuple):
    """Deviations from the trend, as shares of it or of the series' size."""

    by_phase: np.ndarray  # (series, period). Phase 0 is the first step after the window.
    explained: np.ndarray  # (series, steps): the same, laid over the window.


def moving_average(values: np.ndarray, period: int) -> np.ndarray:
    """Centred over one period, for (series, steps) with gaps. Its ends go on in a line."""
    steps = values.shape[1]
    is_known = ~np.isnan(values)
    sums, counts = (
        np.pad(part.cumsum(axis=1), ((0, 0), (1, 0)))
        for part in (np.where(is_known, values, 0), is_known)
    )
    first = np.minimum(is_known.argmax(axis=1), steps - period)[:, None]

    def mean_from(starts: np.ndarray) -> np.ndarray:
        total, count = (
            np.take_along_axis(part, starts + period, 1) - np.take_along_axis(part, starts, 1)
            for part in (sums, counts)
        )
        return np.asarray(total / np.where(count > 0, count, np.nan))

    last = np.full_like(first, steps - period)
    wanted = np.arange(steps) - (period - 1) / 2
    lower, upper = (np.clip(way(wanted).astype(int), first, last) for way in (np.floor, np.ceil))
    inside = (mean_from(lower) + mean_from(upper)) / 2
    reach = np.minimum(last - first, period)
    slopes = [
        np.nan_to_num(mean_from(start + reach) - mean_from(start)) / (reach + period / 8)
        for start in (first, last - reach)
    ]
    before, after = np.minimum(wanted - first, 0), np.maximum(wanted - last, 0)
    extended = inside + slopes[0] * before + slopes[1] * after
    return np.where(inside > 0, np.maximum(extended, inside / 2), extended)


def pattern_of(values: np.ndarray, period: int, is_relative: np.ndarray, decay: float) -> Pattern:
    """`is_relative` marks the series whose seasons multiply. All are in units of their size."""
    series, steps = values.shape
    if steps < period + max(2, period // 8):
        return Pattern(np.zeros((series, period)), np.zeros(values.shape))
    trend = moving_average(values, period)
    with np.errstate(all="ignore"):
        ratios = np.where(trend > 0.02, values / trend - 1, np.nan)
    deviations = np.where(is_relative[:, None], ratios, values - trend)
    cycles = -(-steps // period)
    padded = np.pad(deviations, ((0, 0), (cycles * period - steps, 0)), constant_values=np.nan)
    padded = padded.reshape(series, cycles, period)
    has_a_cycle = np.isfinite(padded).sum(axis=(1, 2)) >= period + max(2, period // 8)
    recency = decay ** np.arange(cycles)[::-1, None]
    shared = _shared(padded, recency) if series > 1 else np.zeros(period)
    weights = np.isfinite(padded) * recency
    # How strongly each follows the shared pattern. With little to go by, as the others do.
    products = np.sum(weights * np.nan_to_num(padded) * shared, axis=(1, 2))
    squares = np.sum(weights * shared**2, axis=(1, 2))
    noise = np.sum(weights * np.nan_to_num(padded - shared) ** 2, axis=(1, 2))
    prior = 8 * noise / np.maximum(weights.sum(axis=(1, 2)), 1e-12) + 1e-12
    strengths = np.where(has_a_cycle, (products + prior) / (squares + prior), 1)
    common = strengths[:, None] * shared
    own = _shrunk(padded - common[:, None], recency) * has_a_cycle[:, None]
    alone = _shrunk(padded, recency) if series > 1 else own
    by_phase = np.where(has_a_cycle[:, None], (common + own + alone) / 2, common)
    by_phase = np.where(is_relative[:, None], np.maximum(by_phase, -1), by_phase)
    return Pattern(by_phase, np.tile(by_phase, cycles)[:, -steps:])


def _shared(deviations: np.ndarray, recency: np.ndarray) -> np.ndarray:
    """Quiet series say most about it."""
    is_known = np.isfinite(deviations)
    filled = np.nan_to_num(deviations)
    sizes = np.sqrt(np.sum(filled**2, axis=(1, 2)) / np.maximum(is_known.sum(axis=(1, 2)), 1))
    votes = 1 / (sizes + np.median(sizes) + 1e-9)
    total = np.tensordot(votes, is_known, 1)
    mean = np.tensordot(votes, filled, 1) / np.where(total > 0, total, np.nan)
    return np.asarray(_shrunk(mean[None], recency)[0])


def _shrunk(deviations: np.ndarray, recency: np.ndarray) -> np.ndarray:
    """The mean of (series, cycles, period) over the cycles, through a Wiener filter.

    Each band of harmonics keeps the share of its power that the cycles agree on.
    """
    period = deviations.shape[2]
    is_known = np.isfinite(deviations)
    weights = is_known * recency
    totals = np.maximum(weights.sum(axis=1), 1e-12)
    mean = np.sum(weights * np.nan_to_num(deviations), axis=1) / totals
    # The variance of a weighted mean, over that of its residuals' weighted sum of squares.
    concentration = np.sum(weights**2, axis=1) / totals**2
    spare = np.sum(totals * (1 - concentration), axis=1)
    residuals = np.where(is_known, deviations - mean[:, None], 0) * np.sqrt(recency)
    noise = np.sum(np.abs(np.fft.rfft(residuals)) ** 2, axis=1)
    noise *= (concentration.sum(axis=1) / np.maximum(spare, 1e-9))[:, None]
    spectrum = np.fft.rfft(mean)
    harmonics = np.arange(spectrum.shape[1])
    bands = np.unique(np.floor(np.log2(np.maximum(harmonics, 2) - 1)), return_inverse=True)[1]
    bands = bands * (period > 7)
    members = np.eye(bands.max() + 1)[bands] * (harmonics > 0)[:, None]
    power = np.abs(spectrum) ** 2 @ members
    gains = np.maximum(0, 1 - NOISE_FACTOR * (noise @ members) / np.maximum(power, 1e-300))
    return np.asarray(np.fft.irfft(spectrum * (gains @ members.T), period))
