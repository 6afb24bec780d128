"""What can be said of a table without giving any of its rows away."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.dataset.columns import UNSEEN, Column
from ensemble_core.dataset.constants import Constant
from ensemble_core.dataset.histograms import Histogram
from ensemble_core.dataset.rounding import Way, rounded, rounded_dates
from ensemble_core.dataset.row_filter import SideFormulas
from ensemble_core.dataset.seasonality import Seasonality
from ensemble_core.dataset.splits import Split
from ensemble_core.tables.options import Note, ReadOptions

TYPICAL_ROWS = 50
FEWEST_ROWS_EACH = 5
SAMPLE_ROWS, SAMPLE_CELLS = 5000, 500_000


class Leak(Struct, frozen=True):
    columns: tuple[str, ...]
    text: str


class Doubt(Struct, frozen=True):
    """Why the split may flatter, where the table cannot settle it."""

    text: str
    column: str | None = None  # If it asks whether new rows will share this column's values.


class Profile(Struct, frozen=True):
    """The training table in outline. Its columns are the input columns."""

    split: Split
    training_rows: int
    test_rows: int
    left_out: dict[str, str]  # Column name to reason.
    notes: tuple[Note, ...]
    leaks: tuple[Leak, ...]
    typical: np.ndarray  # Made-up rows, each of which stands for several real ones.
    histograms: tuple[Histogram, ...]
    doubts: tuple[Doubt, ...] = ()
    seasonality: Seasonality | None = None  # If the rows have a time.
    constants: tuple[Constant, ...] = ()
    group_rows: float = 1.0  # The size of the average row's group, under a group split.
    filtered_out: int = 0  # How many rows have a target, but fail the filter.
    role_formulas: SideFormulas | None = None  # For the weight and the groups.
    # By column, the labels that formulas quote, and whether each could point at a person.
    quotes: dict[str, dict[str, bool]] = {}
    read_options: ReadOptions = ReadOptions()  # For the next file of its kind.

    def shareable(self) -> "Profile":
        """Without any cell that a note quotes."""
        notes = tuple(structs.replace(note, quoted="") for note in self.notes)
        return structs.replace(self, notes=notes)


def mean_group_size(groups: np.ndarray) -> float:
    """Of the average row's group. `groups` count from zero."""
    sizes = np.bincount(groups)
    return round(float(sizes @ sizes / len(groups)), 1)


def typical_rows(columns: Sequence[Column], values: np.ndarray) -> np.ndarray:
    """Cut shuffled rows into equal clusters of similar ones, and make up a row for each.

    Plain medians would lose every minority label. So each column's own quantiles are handed out
    to the clusters, the highest to the cluster with the highest values. Texts are left blank.
    """
    values = values[: int(np.clip(SAMPLE_CELLS // len(columns), 500, SAMPLE_ROWS))]
    count = int(np.clip(len(values) // FEWEST_ROWS_EACH, 1, TYPICAL_ROWS))
    is_label = np.array([column.kind == "category" for column in columns])
    is_text = np.array([column.kind == "text" for column in columns])
    values = np.where(is_text, np.nan, np.where(is_label & (values < 0), UNSEEN, values))
    ranks = pd.DataFrame(values).rank(pct=True, na_option="top").to_numpy()
    cluster = np.empty(len(values), int)
    for number, rows in enumerate(_clusters(ranks, np.arange(len(values)), count)):
        cluster[rows] = number
    middles = ((np.arange(count) + 0.5) * len(values) / count).astype(int)
    quantiles = np.take_along_axis(values, np.argsort(ranks, axis=0)[middles], axis=0)
    turns = pd.DataFrame(ranks).groupby(cluster).mean().to_numpy().argsort(axis=0).argsort(axis=0)
    typical = np.take_along_axis(quantiles, turns, axis=0)
    for at in np.flatnonzero(is_label):
        typical[:, at] = _handed_out(quantiles[:, at], values[:, at], cluster)
    return rounded_rows(columns, typical)


def rounded_rows(columns: Sequence[Column], values: np.ndarray) -> np.ndarray:
    """A quantile is somebody's cell."""
    ways: dict[str, Way] = {"number": rounded, "date": rounded_dates}
    lines = zip(columns, values.T, strict=True)
    return np.column_stack([ways.get(column.kind, np.array)(line) for column, line in lines])


def _clusters(ranks: np.ndarray, rows: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Halve the rows along the direction in which they differ most, again and again."""
    if count == 1:
        yield rows
        return
    centred = ranks[rows] - ranks[rows].mean(axis=0)
    along = centred[:, centred.var(axis=0).argmax()]
    for _ in range(4):
        along = centred @ (along @ centred) / len(rows)
    ordered, cut = rows[np.argsort(along, kind="stable")], len(rows) * (count // 2) // count
    yield from _clusters(ranks, ordered[:cut], count // 2)
    yield from _clusters(ranks, ordered[cut:], count - count // 2)


def _handed_out(labels: np.ndarray, codes: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Give each label, the rarest first, to the clusters that have most of it."""
    given, is_free = np.empty(len(labels)), np.ones(len(labels), bool)
    distinct, slots = np.unique(labels, return_counts=True)
    for at in np.argsort(slots, kind="stable"):
        has_it = np.isnan(codes) if np.isnan(distinct[at]) else codes == distinct[at]
        keenest = np.argsort(-np.where(is_free, np.bincount(cluster, has_it), -1), kind="stable")
        given[keenest[: slots[at]]], is_free[keenest[: slots[at]]] = distinct[at], False
    return given
