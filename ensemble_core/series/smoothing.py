"""Exponential smoothing of series whose seasons have been taken out."""

from typing import NamedTuple

import numpy as np

from ensemble_core.base.compiling import compiled

# Each is the level's gain, the trend's share of it, and the trend's damping.
FLAT = [(gain, 0.0, 0.0) for gain in (0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1.0)]
TRENDING = [
    (gain, share, damping)
    for gain in (0.1, 0.3, 0.6, 0.95)
    for share, damping in ((0.04, 0.99), (0.2, 0.92))
]
SETTINGS = np.array([*FLAT, *TRENDING, (0.9, 0.6, 0.8)])
MEMORY = 100  # Steps, over which a setting's errors fade.
SHARPNESS = 0.5
OUTLIER = 4.0  # An error beyond so many usual ones moves the level no further.


class Smoothed(NamedTuple):
    level: np.ndarray  # (series,), of the settings with no trend.
    path: np.ndarray  # (series, steps ahead), of all settings.
    error: np.ndarray  # (series,): the usual size of a miss.


def smooth(values: np.ndarray, trust: np.ndarray, ahead: np.ndarray, horizon: int) -> Smoothed:
    """A mix of many settings, each by how well it has lately forecast one and `horizon` steps.

    `trust` is from 0 to 1 for each of (series, steps).
    """
    levels, slopes, errors, counts = _filter(
        values, trust, SETTINGS, horizon, 1 - 1 / MEMORY, OUTLIER
    )
    logs = np.log(errors + 1e-12)
    fit = -SHARPNESS * counts[:, None] * (logs - logs.min(axis=1, keepdims=True))
    weights = np.exp(fit)
    weights /= weights.sum(axis=1, keepdims=True)
    flat = np.exp(fit[:, : len(FLAT)] - fit[:, : len(FLAT)].max(axis=1, keepdims=True))
    level = np.sum(flat * levels[:, : len(FLAT)], axis=1) / flat.sum(axis=1)
    damping = SETTINGS[:, 2:]
    reach = damping * (1 - damping**ahead) / (1 - damping)
    path = np.sum(weights * levels, axis=1)[:, None] + (weights * slopes) @ reach
    return Smoothed(level, path, np.sum(weights * errors, axis=1))


@compiled
def _filter(
    values: np.ndarray,
    trust: np.ndarray,
    settings: np.ndarray,
    horizon: int,
    fading: float,
    outlier: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    series, steps = values.shape
    levels = np.full((series, len(settings)), np.nan)
    slopes = np.zeros(levels.shape)
    errors = np.zeros(levels.shape)
    counts = np.zeros(series)
    promised = np.empty(steps + horizon)
    for row in range(series):
        known = np.flatnonzero(trust[row] > 0)
        if not len(known):
            continue
        for column in range(len(settings)):
            gain, share, damping = settings[column]
            reach = damping * (1 - damping**horizon) / (1 - damping)
            level, slope = values[row, known[0]], 0.0
            near, far, count, far_count, seen = 0.0, 0.0, 0.0, 0.0, 1.0
            promised[:] = np.nan
            for step in range(known[0] + 1, steps):
                promised[step - 1 + horizon] = level + reach * slope
                slope *= damping
                level += slope
                weight = trust[row, step]
                if weight > 0:
                    miss = values[row, step] - level
                    limit = outlier * near / count if count > 4 and near > 0 else np.inf
                    near = fading * near + weight * min(abs(miss), 2 * limit)
                    count = fading * count + weight
                    if not np.isnan(promised[step]):
                        far = fading * far + weight * abs(values[row, step] - promised[step])
                        far_count = fading * far_count + weight
                    seen += weight
                    miss = weight * min(max(miss, -limit), limit)
                    level += max(gain, 1 / seen) * miss
                    slope += gain * max(share, (share > 0) / seen) * miss
            levels[row, column] = level
            slopes[row, column] = slope
            near /= max(count, 1e-9)
            errors[row, column] = np.sqrt(near * far / far_count) if far_count > 2 else near
            counts[row] = count
    return levels, slopes, errors, counts
