"""Numbers that stand for cells, and are nobody's own."""

from collections.abc import Callable

import numpy as np
import pandas as pd

DIGITS = 3
Way = Callable[[np.ndarray], np.ndarray]


def rounded(
    values: np.ndarray | float, way: Way = np.round, gap: float | None = None
) -> np.ndarray:
    """To three significant digits, or as many more as it takes to tell neighbours apart.

    `gap` is the distance to keep, where the values themselves do not show it.
    """
    result = np.array(values, float)
    is_rounded = np.isfinite(result)
    distinct, inverse = np.unique(result[is_rounded], return_inverse=True)
    gaps = _local_gaps(distinct) if gap is None else np.full(len(distinct), gap or np.inf)
    with np.errstate(divide="ignore"):
        places = np.minimum(np.log10(abs(distinct)) - (DIGITS - 1), np.log10(gaps / 2))
    result[is_rounded] = _to_place(distinct, np.floor(places), way)[inverse]
    return result


def rounded_ends(low: float, high: float) -> tuple[float, float]:
    """Outwards, and coarsely, since an extreme is one row's."""
    if not low < high:
        return (float(rounded(low)),) * 2
    place = np.floor(np.log10(high / 5 - low / 5))
    ends = (_to_place(np.array(low), place, np.floor), _to_place(np.array(high), place, np.ceil))
    return float(ends[0]), float(ends[1])


def rounded_dates(days: np.ndarray) -> np.ndarray:
    """Each keeps its weekday and its hour."""
    weeks, in_week = np.divmod(days, 7)
    gaps = np.diff(np.unique(weeks[~np.isnan(weeks)]))
    step = np.ceil(np.quantile(gaps, 0.25)) if len(gaps) else 1
    return np.asarray(7 * step * np.round(weeks / step) + np.floor(in_week * 24 + 1e-6) / 24)


def _local_gaps(distinct: np.ndarray) -> np.ndarray:
    """A median, so that two values which are close by chance do not keep all their digits."""
    gaps = pd.Series(np.diff(distinct, append=np.nan))
    return np.asarray(gaps.rolling(4, min_periods=1, center=True).median().fillna(np.inf))


def _to_place(values: np.ndarray, places: np.ndarray, way: Way) -> np.ndarray:
    """`places` are powers of ten. Only whole powers are exact, so a small one divides."""
    places = np.clip(places, -300, 300)
    large, small = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return np.asarray(way(np.round(values * small / large, 9)) * large / small + 0.0)
