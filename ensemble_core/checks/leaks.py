"""Spot what would make a score meaningless: a leaked target, or rows in time order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.base.wording import listed
from ensemble_core.dataset import splits
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.roles import TIME_NAME

SAMPLE_ROWS = 4000
MOST_PARTS = 4


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    text: str


def find_leaks(dataset: Dataset) -> list[Leak]:
    """Columns that are a copy or a recoding of the target, or that add up to it."""
    chosen = np.flatnonzero(dataset.fold != splits.TEST)
    chosen = np.random.default_rng(0).permutation(chosen)[:SAMPLE_ROWS]
    values, y, target = dataset.rows.values[chosen], dataset.y[chosen], dataset.target
    advice = "A score that uses this will not hold for new rows, unless they will have it too."
    leaks, numeric = [], []
    for at, column in enumerate(dataset.columns):
        if column.kind == "text":
            continue
        is_ordered = column.kind != "category"
        if _decides(values[:, at], y, is_ordered, bool(target.classes)):
            text = (
                f"'{column.name}' gives '{target.name}' away: it is a copy or a recoding. {advice}"
            )
            leaks.append(Leak((column.name,), text))
        elif column.kind == "number":
            numeric.append(at)
    if not target.classes and (parts := _parts_of(values[:, numeric], y)):
        names = tuple(dataset.columns[numeric[at]].name for at in parts)
        text = f"{listed(names)} together give '{target.name}' away: they add up to it. {advice}"
        leaks.append(Leak(names, text))
    return leaks


def _decides(values: np.ndarray, y: np.ndarray, is_ordered: bool, is_classes: bool) -> bool:
    """Whether rows that are alike in this column nearly always have the same target."""
    filled = ~np.isnan(values)
    if is_classes and 0.02 < filled.mean() < 0.98 and _same_as_neighbour(filled * 1.0, y, False):
        return True  # Such as a cancellation date, which only those who left have.
    if filled.sum() < max(10, min(30, len(y) / 2)):
        return False
    values, y = values[filled], y[filled]
    if is_classes:
        return _same_as_neighbour(values, y, is_ordered)
    if is_ordered and values.std() > 0 and y.std() > 0:
        ranks = pd.DataFrame({"column": values, "target": y}).rank().to_numpy()
        if abs(np.corrcoef(ranks.T)[0, 1]) > 0.999:
            return True
    # Bands cut from the target, such as a grade from a mark: each level owns one range.
    if len(np.unique(values)) > len(values) / 5:
        return False
    ranges = pd.Series(y).groupby(values).agg(["min", "max"]).sort_values(["min", "max"]).to_numpy()
    return len(ranges) > 1 and len(y) >= 30 and bool((ranges[1:, 0] > ranges[:-1, 1]).all())


def _same_as_neighbour(values: np.ndarray, y: np.ndarray, is_ordered: bool) -> bool:
    order = np.argsort(values, kind="stable")
    alike = np.ones(len(y) - 1, bool) if is_ordered else np.diff(values[order]) == 0
    if alike.sum() < len(y) / 2:
        return False
    by_chance = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    # Sorted by a recoding, the class changes once for each class.
    allowed = len(np.unique(y)) - 1 if is_ordered else 0
    changes = (np.diff(y[order]) != 0)[alike].sum()
    expected = by_chance * alike.sum()
    return bool(expected > max(6, 2 * allowed) and changes - allowed <= 0.04 * expected)


def _parts_of(values: np.ndarray, y: np.ndarray) -> list[int]:
    """A few columns whose weighted sum is the target, or nothing."""
    usable = np.flatnonzero(np.isnan(values).mean(axis=0) < 0.05)[: min(300, len(y) // 4)]
    complete = ~np.isnan(values[:, usable]).any(axis=1)
    if len(usable) < 2 or complete.sum() < 3 * len(usable) or not y[complete].std():
        return []
    centred = values[complete][:, usable] - values[complete][:, usable].mean(axis=0)
    scaled = centred / np.where(centred.std(axis=0) > 0, centred.std(axis=0), 1)
    aim = (y[complete] - y[complete].mean()) / y[complete].std()
    weights = np.linalg.lstsq(scaled.T @ scaled, scaled.T @ aim, rcond=1e-10)[0]
    parts = np.flatnonzero(abs(weights) > 0.005)
    is_exact = (aim - scaled @ weights).std() < 0.005
    return usable[parts].tolist() if is_exact and len(parts) <= MOST_PARTS else []


def time_order(table: pd.DataFrame) -> str | None:
    """A column by which the rows are in time order, if there is one."""
    for name, values in table.items():
        is_time = values.dtype.kind == "M" or (
            TIME_NAME.search(name) and kind_of(values) == "number"
        )
        if is_time and not values.hasnans and values.nunique() > 6:
            ordered = values.to_numpy()
            if (
                min((ordered[1:] < ordered[:-1]).mean(), (ordered[1:] > ordered[:-1]).mean())
                < 0.002
            ):
                return str(name)
    return None
