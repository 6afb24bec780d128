"""Choose a few members from many."""

import numpy as np

from ensemble_core.blends import search
from ensemble_core.blends.out_of_fold import OutOfFold

MOST_CHOSEN = 8
SMALLEST_SHARE = 0.005


def shortlist(out_of_fold: OutOfFold) -> list[int]:
    """At most eight members, each of which earns a weight among the others."""
    chosen, judge = np.arange(len(out_of_fold.names)), out_of_fold.smoothed
    while True:
        # The metric itself may be slow to climb, so it judges only the last few.
        judge = out_of_fold if len(chosen) <= MOST_CHOSEN else judge
        shares = search.best_weights(judge.of_members(chosen.tolist()))
        best = np.sort(
            np.argsort(-shares, kind="stable")[: min(MOST_CHOSEN, (shares >= SMALLEST_SHARE).sum())]
        )
        if len(best) == len(chosen):
            return list(chosen.tolist())
        chosen = chosen[best]
