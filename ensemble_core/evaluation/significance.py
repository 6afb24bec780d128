"""Whether some rows differ from the rest, where tails are heavy and neighbours are alike."""

from statistics import NormalDist

import numpy as np

WINSORISED = 0.04  # At each end.


def critical_z(false_alarm_rate: float, tests: int) -> float:
    """One-sided, with Bonferroni's correction."""
    return -NormalDist().inv_cdf(false_alarm_rate / max(1, tests))


def standardised(values: np.ndarray) -> np.ndarray:
    """Winsorised, so that a few wild rows cannot swamp the rest, with mean 0 and variance 1.

    Ranks would do that too, but they magnify tiny shifts wherever the values crowd together.
    """
    low, high = np.quantile(values.astype(float), [WINSORISED, 1 - WINSORISED])
    tamed = np.clip(values, low, high) if low < high else values.astype(float)
    return np.asarray((tamed - tamed.mean()) / (tamed.std() or 1))


def upper_z(sums: np.ndarray, counts: np.ndarray, rows: int, skew: float) -> np.ndarray:
    """How surprisingly high each sum of some `standardised` values is, as a normal deviate.

    A cube root removes the skew of the sum (Wilson and Hilferty 1931).
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        z = sums / np.sqrt(counts * (1 - counts / rows))
        spread = max(skew, 1e-3) / np.sqrt(counts) / 2
        z = 3 * (np.cbrt(1 + spread * z) - 1) / spread + spread / 3
    return np.asarray(np.nan_to_num(z, posinf=0, neginf=0))


def design_effects(values: np.ndarray, groups: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """For each group: the variance of its gap from the rest, over that of independent rows.

    Any two rows of a block are taken to be equally correlated. `groups` count from zero.
    """
    sizes = np.bincount(groups)
    block_sizes = np.bincount(blocks)
    residuals = values - (np.bincount(groups, values) / np.maximum(sizes, 1))[groups]
    squares = residuals @ residuals
    pairs = block_sizes @ (block_sizes - 1.0)
    if not pairs or not squares:
        return np.ones(len(sizes))
    products = np.sum(np.bincount(blocks, residuals) ** 2) - squares
    correlation = np.clip(products / pairs / (squares / len(values)), 0, 1)
    cells = np.bincount(groups * len(block_sizes) + blocks, None, len(sizes) * len(block_sizes))
    shares = sizes / len(values)
    uneven = np.sum((cells.reshape(len(sizes), -1) - np.outer(shares, block_sizes)) ** 2, axis=1)
    clustering = uneven / np.maximum(sizes * (1 - shares), 1e-12)
    return np.asarray(np.maximum(1, 1 + correlation * (clustering - 1)))


def gap_z(values: np.ndarray, groups: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """For each group: how surprisingly far its mean is from the rest's, either way."""
    scores = standardised(values)
    sums, counts = np.bincount(groups, scores), np.bincount(groups)
    skew = float(np.mean(scores**3))
    z = np.maximum(*(upper_z(way * sums, counts, len(scores), way * skew) for way in (1, -1)))
    return np.asarray(z / np.sqrt(design_effects(scores, groups, blocks)))


def welch_z(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group: how far its mean is from the rest's, where each has its own variance."""
    own = np.array([np.bincount(groups, values**power) for power in range(3)])
    counts, sums, squares = np.stack([own, own.sum(axis=1, keepdims=True) - own], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = sums / counts
        variances = (squares / counts - means**2) / (counts - 1)
        z = np.abs(means[0] - means[1]) / np.sqrt(variances.sum(axis=0))
    return np.asarray(np.nan_to_num(z, posinf=0))
