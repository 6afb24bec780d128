"""Is the blend really better than its best member?"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ensemble_core import scoring
from ensemble_core.base.wording import format_number, signed
from ensemble_core.blends.method import OutOfFold

RESAMPLES = 1000


@dataclass(frozen=True)
class Verdict:
    rival: str
    rival_loss: float
    gain: float  # The rival's loss minus the blend's: positive is better.
    low: float  # The 95% interval.
    high: float

    @property
    def word(self) -> Literal["better", "worse", "within noise"]:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"

    def sentence(self, metric: str) -> str:
        relation = "within noise of" if self.word == "within noise" else f"{self.word} than"
        own, other = format_number(self.rival_loss - self.gain), format_number(self.rival_loss)
        change, low, high = (
            signed(float(f"{-gain:.2g}")) for gain in (self.gain, self.high, self.low)
        )
        return (
            f"The blend is {relation} its best member, {self.rival}. With tuning set aside, its "
            f"{metric} is {own} against {other}: {change} "
            f"(95% interval {low} to {high})."
        )


@lru_cache(4)
def _resamples(blocks: int, seed: int) -> np.ndarray:
    """How often each block is drawn, shaped (blocks, resamples)."""
    return (
        np.random.default_rng(seed)
        .multinomial(blocks, [1 / blocks] * blocks, RESAMPLES)
        .T.astype(float)
    )


def compare(evidence: OutOfFold, blended: np.ndarray, allowance: float = 0.0) -> Verdict:
    """A paired bootstrap of the difference in loss. `allowance` is taken off the gain."""
    rival = int(evidence.solo_losses.argmin())
    pair = evidence.row_losses(
        np.array([evidence.actual[rival], scoring.of_actual(evidence.y, blended)])
    )
    sums = np.array([np.bincount(evidence.blocks, line) for line in (*pair, None)])
    rivals, blends, sizes = sums @ _resamples(sums.shape[1], evidence.seed)

    def gain(rival_loss: np.ndarray, blend_loss: np.ndarray) -> np.ndarray:
        first, second = (
            scoring.from_mean(one, evidence.is_regression) for one in (rival_loss, blend_loss)
        )
        return np.where(np.isclose(first, second, 1e-9, 0), 0, first - second - allowance)

    low, high = np.quantile(gain(rivals / sizes, blends / sizes), [0.025, 0.975])
    return Verdict(
        evidence.names[rival],
        float(evidence.solo_losses[rival]),
        float(gain(*pair.mean(axis=1))),
        float(low),
        float(high),
    )
