"""Is the blend really better than its best member?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensemble_core import scoring
from ensemble_core.blends.method import Evidence
from ensemble_core.columns import signed

RESAMPLES = 1000
MOST_BLOCKS = 500


@dataclass(frozen=True)
class Verdict:
    rival: str
    gain: float  # The rival's loss minus the blend's: positive is better.
    low: float  # The 95% interval.
    high: float

    @property
    def word(self) -> Literal["better", "worse", "within noise"]:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"

    def sentence(self, metric: str) -> str:
        relation = "within noise of" if self.word == "within noise" else f"{self.word} than"
        change, low, high = (
            signed(float(f"{-gain:.2g}")) for gain in (self.gain, self.high, self.low)
        )
        return (
            f"The blend is {relation} its best member, {self.rival}. {metric} changes by {change} "
            f"(95% interval {low} to {high})."
        )


def compare(evidence: Evidence, blended: np.ndarray, allowance: float = 0.0) -> Verdict:
    """A paired bootstrap of the difference in loss. `allowance` is taken off the gain."""
    rival = int(evidence.loss(evidence.actual).argmin())
    pair = evidence.row_losses(
        np.array([evidence.actual[rival], scoring.of_actual(evidence.y, blended)])
    )
    # Rows are pooled into random blocks that keep groups whole. The mean's spread is the same,
    # and the cost no longer grows with the table.
    random = np.random.default_rng(evidence.seed)
    groups = evidence.examples.all_groups[evidence.examples.chosen]
    block = (random.permutation(groups.max() + 1) % MOST_BLOCKS)[groups]
    sums = np.array([np.bincount(block, line) for line in (*pair, None)])
    sums = sums[:, sums[2] > 0]
    draws = random.integers(sums.shape[1], size=(RESAMPLES, sums.shape[1]))
    rivals, blends, sizes = (line[draws].sum(axis=1) for line in sums)

    def gain(rival_loss: np.ndarray, blend_loss: np.ndarray) -> np.ndarray:
        first, second = (
            scoring.from_mean(one, evidence.is_regression) for one in (rival_loss, blend_loss)
        )
        return np.where(np.isclose(first, second, 1e-9, 0), 0, first - second - allowance)

    low, high = np.quantile(gain(rivals / sizes, blends / sizes), [0.025, 0.975])
    return Verdict(evidence.names[rival], float(gain(*pair.mean(axis=1))), float(low), float(high))
