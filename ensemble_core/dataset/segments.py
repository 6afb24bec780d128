"""Cut a column into a few named groups."""

import numpy as np

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.rounding import rounded

BANDS = 8
LEVELS = 12


def segment(column: Column, values: np.ndarray, most: int = LEVELS) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and the groups' names: common levels, or bands of about equal size."""
    blank = np.isnan(values)
    distinct, inverse, counts = np.unique(values[~blank], return_inverse=True, return_counts=True)
    if column.kind == "text":
        inverse, names = np.zeros_like(inverse), ["has text"]
    elif column.kind == "category" or len(distinct) <= LEVELS:
        common = np.sort(np.argsort(-counts, kind="stable")[:most])
        common = common[distinct[common] >= 0] if column.kind == "category" else common
        places = np.full(len(distinct), len(common))
        places[common] = np.arange(len(common))
        inverse, names = places[inverse], [*map(column.show, distinct[common]), "(all others)"]
    else:
        bands = np.searchsorted(cut_points(values, BANDS), distinct)
        bands = np.unique(bands, return_inverse=True)[1]
        ranges = (distinct[bands == band][[0, -1]] for band in range(bands.max() + 1))
        names = [" to ".join(dict.fromkeys(map(column.show, ends))) for ends in ranges]
        inverse = bands[inverse]
    groups = np.full(len(values), len(names))
    groups[~blank] = inverse
    return groups, [*names, "(blank)"]


def cut_points(values: np.ndarray, count: int) -> np.ndarray:
    """Round values that cut a column into at most `count` bands of about equal size."""
    filled = np.sort(values[~np.isnan(values)])
    if not len(filled):
        return np.zeros(1)
    return np.unique(rounded(filled[np.arange(1, count) * len(filled) // count], np.ceil))
