"""Is the blend really better than its best member?"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from ensemble_core.base.wording import rough, signed
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets

RESAMPLES = 1000
JACKKNIFE_PARTS, JACKKNIFE_T = 16, 2.13  # Student's t for 95% with 15 degrees of freedom.
SLIGHT = 0.01


class Verdict(Struct, frozen=True):
    rival: str
    rival_score: float
    gain: float  # How much better the blend's score is than the rival's, whichever way that is.
    low: float  # The 95% interval.
    high: float
    is_alone: bool = False  # Whether the blend is only its rival.

    @property
    def word(self) -> Literal["better", "worse", "within noise"]:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"

    def sentence(self) -> str:
        if self.is_alone:
            return f"The blend is {self.rival} alone, which is the best single model."
        if self.word == "within noise":
            return f"The blend is about as good as {self.rival} alone: the gap could be chance."
        share = abs(self.gain / (self.rival_score or 1))
        size = f"{rough(100 * share, 1 if share < 0.1 else 2)}%"
        by = f", but by only {size}" if share < SLIGHT else f", by {size}"
        return f"The blend is {self.word} than {self.rival} alone{by}."

    def detail(self, metric: Metric) -> str:
        if self.is_alone:
            return f"By itself, that model scores {metric.title} {metric.show(self.rival_score)}."
        own = metric.show(self.rival_score - metric.sign * self.gain)
        low, high = (signed(float(f"{gain:.2g}")) for gain in (self.low, self.high))
        return (
            f"With tuning set aside, the blend scores {metric.title} {own}, against "
            f"{metric.show(self.rival_score)}. The 95% interval of its gain is {low} to {high}."
        )


@lru_cache(4)
def _resamples(blocks: int, seed: int) -> np.ndarray:
    """How often each block is drawn, shaped (blocks, resamples)."""
    return (
        np.random.default_rng(seed)
        .multinomial(blocks, [1 / blocks] * blocks, RESAMPLES)
        .T.astype(float)
    )


def compare(
    out_of_fold: OutOfFold, targets: Targets, blended: np.ndarray, optimism: float = 0.0
) -> Verdict:
    """The paired difference in score, with its interval. `optimism` is taken off the gain."""
    metric = out_of_fold.metric
    solos = out_of_fold.solo_scores
    if isinstance(targets.threshold, np.ndarray):
        solos = np.array([metric.measure(targets, line) for line in out_of_fold.reduced])
    rival = int(np.nan_to_num(metric.sign * solos, nan=np.inf).argmin())
    pair = np.array([out_of_fold.reduced[rival], metric.reduce(targets, blended)])

    rivals, ours = ((targets, line) for line in pair)
    gain = paired_gain(metric, ours, rivals, out_of_fold.blocks, out_of_fold.seed, optimism)
    return Verdict(out_of_fold.names[rival], float(np.nan_to_num(solos[rival])), *gain)


def paired_gain(
    metric: Metric,
    ours: tuple[Targets, np.ndarray],
    theirs: tuple[Targets, np.ndarray],
    blocks: np.ndarray,
    seed: int,
    optimism: float = 0.0,
) -> tuple[float, float, float]:
    """How much better our score is on the same rows, and the 95% interval of that.

    Each side is its targets, and its line of `Metric.reduce`.
    """
    sides = (theirs, ours)

    def gain(their_score: Any, our_score: Any) -> np.ndarray:
        is_same = np.isclose(their_score, our_score, 1e-9, 0)
        return np.where(is_same, 0, metric.sign * (their_score - our_score) - optimism)

    def gain_on(rows: np.ndarray | slice) -> float:
        return float(gain(*(metric.measure(targets[rows], line[rows]) for targets, line in sides)))

    if metric.has_row_losses:
        shares = ours[0].shares
        lines = (*(metric.row_losses(*side) * shares for side in sides), shares)
        sums = np.array([np.bincount(blocks, line) for line in lines])
        found = float(gain(*metric.from_mean(sums[:2].sum(axis=1))))
        *losses, sizes = sums @ _resamples(sums.shape[1], seed)
        gains = gain(*(metric.from_mean(loss / sizes) for loss in losses))
        low, high = np.nanquantile(gains, [0.025, 0.975])
    else:
        found = gain_on(slice(None))
        error = jackknife(blocks, gain_on)
        low, high = found - JACKKNIFE_T * error, found + JACKKNIFE_T * error
    found, low, high = np.nan_to_num([found, low, high]).tolist()
    return found, low, high


def jackknife(blocks: np.ndarray, statistic: Callable[[np.ndarray], float]) -> float:
    """The standard error of any statistic of some rows, from leaving out one part at a time."""
    parts = blocks % JACKKNIFE_PARTS
    found = np.array(
        [
            statistic(np.flatnonzero(parts != one))
            for one in np.unique(parts)
            if (parts != one).any()
        ]
    )
    found = found[np.isfinite(found)]
    return float(found.std() * np.sqrt(len(found) - 1)) if len(found) > 1 else np.nan


def standard_error(
    metric: Metric, targets: Targets, values: np.ndarray, blocks: np.ndarray
) -> float:
    """Of one score."""
    if not metric.has_row_losses:
        return jackknife(blocks, lambda rows: metric.measure(targets[rows], values[rows]))
    losses = metric.row_losses(targets, values)
    mean = targets.mean(losses)
    error = np.linalg.norm(np.bincount(blocks, (losses - mean) * targets.shares))
    return float(metric.from_mean(mean + error) - metric.from_mean(mean))
