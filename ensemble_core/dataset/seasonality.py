"""How far each column moves with time alone. New rows that move no further have not drifted."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.histograms import Histogram, chance_variation, total_variation
from ensemble_core.dataset.rounding import rounded_ends

STEP = 1.5  # Each length of window, over the next.
FEWEST_ROWS = 10
WINDOWS = 100
CLEAR_Z = 5.0
MOST_CELLS = 1_000_000


class Seasonality(Struct, frozen=True):
    feature: int | None  # The time's position among the features, if the models read it.
    start: float
    end: float
    lengths: np.ndarray  # Of windows, as shares of the training rows, from long to short.
    swings: np.ndarray  # (lengths, inputs): the furthest that such a window is from all rows.
    # By input: its latest bin, if it never returns to an earlier one, as the year does not.
    clocks: tuple[int | None, ...]

    def check(self, inputs: int, features: int) -> None:
        require(self.feature is None or 0 <= self.feature < features)
        require_array(self.lengths, np.float64, (None,))
        require_array(self.swings, np.float64, (len(self.lengths), inputs))
        require(len(self.clocks) == inputs)

    @classmethod
    def of(
        cls,
        inputs: Sequence[Column],
        histograms: Sequence[Histogram],
        values: np.ndarray,
        times: np.ndarray,
        feature: int | None,
    ) -> "Seasonality | None":
        """`values` are rows in a random order. None if too few of them have a time."""
        known = np.flatnonzero(~np.isnan(times))[: max(1000, MOST_CELLS // len(inputs))]
        if len(known) < STEP * FEWEST_ROWS:
            return None
        order = known[np.argsort(times[known], kind="stable")]
        count = int(np.log(len(order) / FEWEST_ROWS) / np.log(STEP))
        lengths = STEP ** -np.arange(1.0, count + 1)
        swings = []
        clocks = []
        for column, histogram, codes in zip(inputs, histograms, values[order].T, strict=True):
            bins = histogram.bins(column, codes)
            swings.append(_swings(bins, (lengths * len(order)).astype(int)))
            clocks.append(_latest_bin(bins[~np.isnan(codes)], times[order][~np.isnan(codes)]))
        start, end = rounded_ends(times[order[0]], times[order[-1]])
        return cls(feature, start, end, lengths, np.round(swings, 2).T.copy(), tuple(clocks))

    def times(self, features: Rows) -> np.ndarray:
        """Each row's. NaN where it is not known."""
        if self.feature is None:
            return np.full(len(features), np.nan)
        return features.values[:, self.feature]

    def usual_swings(self, length: float) -> np.ndarray:
        """By input, for rows that cover this share of the training's time."""
        longer = np.count_nonzero(self.lengths > length)
        return np.asarray(self.swings[: longer + 1].max(axis=0, initial=0))


def _swings(bins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each size of window. Zero where sampling would explain it."""
    rows = len(bins)
    shares = np.bincount(bins) / rows
    running = np.zeros((rows + 1, len(shares)), np.int32)
    running[np.arange(1, rows + 1), bins] = 1
    np.cumsum(running, axis=0, out=running)
    found = []
    for size in sizes:
        starts = np.linspace(0, rows - size, max(WINDOWS, rows // size)).astype(int)
        windows = (running[starts + size] - running[starts]) / size
        swing = total_variation(windows, shares).max()
        found.append(swing * (swing > chance_variation(shares, size, CLEAR_Z)))
    return np.array(found)


def _latest_bin(bins: np.ndarray, times: np.ndarray) -> int | None:
    """None unless each bin's rows stand together in time."""
    bins = bins[np.lexsort((bins, times))]
    runs = 1 + np.count_nonzero(np.diff(bins))
    return int(bins[-1]) if 1 < len(np.unique(bins)) == runs else None
