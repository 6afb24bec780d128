"""The splits that might be truer to a table than a random one."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.dataset import splits
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.folds import as_times
from ensemble_core.dataset.splits import Split
from ensemble_core.tables.roles import TIME_NAME, is_named_like_id

NOT_WHEN_IT_HAPPENED = re.compile(r"(?i)birth|born|\bdob\b")
ENTITY_NAME = re.compile(
    r"(?i)(customer|client|patient|subject|user|person|participant|account|household|student|speaker)"
    r"([\W_]?(no|num|number|code|name|key|ref))?\.?"
)
FEWEST_GROUPS = 20
MOST_OF_A_KIND = 3
SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Candidate:
    split: Split
    key: np.ndarray  # Each row's time, or its group.
    unseen: str  # What the stricter split is scored on.


def candidates(dataset: Dataset) -> list[Candidate]:
    assert dataset.table is not None
    table = dataset.table.drop(columns=[dataset.target.name, *filter(None, [dataset.setup.weight])])
    if len(dataset.table_rows) < len(table):
        table = table.iloc[dataset.table_rows]
    copies = list(_copies(dataset))
    groups = _groups(table, dataset, [] if copies else _hidden_ids(dataset))
    return [
        *itertools.islice(_times(table), MOST_OF_A_KIND),
        *itertools.islice(groups, MOST_OF_A_KIND),
        *copies,
    ]


def is_in_order(values: pd.Series) -> bool:
    ordered = values.to_numpy()
    return bool(
        min((ordered[1:] < ordered[:-1]).mean(), (ordered[1:] > ordered[:-1]).mean()) < 0.002
    )


def _times(table: pd.DataFrame) -> Iterator[Candidate]:
    names = [name for name, kind in table.dtypes.items() if kind.kind == "M"]
    names += [
        name
        for name, kind in table.dtypes.items()
        if kind.kind in "iuf" and TIME_NAME.search(name) and is_in_order(table[name])
    ]
    for name in sorted(names, key=lambda name: not is_in_order(table[name])):
        values = table[name]
        if (
            not NOT_WHEN_IT_HAPPENED.search(name)
            and values.isna().mean() < 0.2
            and values.nunique() > 6
        ):
            yield Candidate(Split("time", name), as_times(values), "later rows")


def _has_small_groups(groups: np.ndarray) -> bool:
    sizes = np.bincount(groups)
    return bool(
        len(sizes) >= FEWEST_GROUPS
        and sizes.max() < len(groups) / 5
        and sizes[sizes > 1].sum() > len(groups) / 5
    )


def _groups(table: pd.DataFrame, dataset: Dataset, hidden: list[str]) -> Iterator[Candidate]:
    """Columns that name something with several rows: by their role, their name or their values."""
    named = [name for name in table if dataset.left_out.get(name) in ("id", "dropped")]
    named += [
        name
        for name in table
        if name not in named and (is_named_like_id(name) or ENTITY_NAME.fullmatch(name))
    ]
    for name in dict.fromkeys([*named, *hidden]):
        groups = pd.factorize(table[name])[0]
        groups = pd.factorize(np.where(groups < 0, -1 - np.arange(len(groups)), groups))[0]
        if table[name].dtype.kind != "M" and _has_small_groups(groups):
            yield Candidate(
                Split("group", name), groups, f"rows with a '{name}' that it has not met"
            )


def _head(dataset: Dataset) -> np.ndarray:
    return dataset.rows.values[: SAMPLE_CELLS // len(dataset.columns)]


def _hidden_ids(dataset: Dataset) -> list[str]:
    """A column of many repeated values that fixes most of the others, as a person's id would."""
    values = _head(dataset)[:3000]
    if len(dataset.columns) < 4:
        return []
    ordered = np.sort(values, axis=0)
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    repeated = np.flatnonzero((distinct >= len(values) / 30) & (distinct <= len(values) / 1.5))
    if not len(repeated):
        return []
    at = repeated[distinct[repeated].argmax()]
    rows = values[np.argsort(values[:, at], kind="stable")]
    is_same = rows[1:, at] == rows[:-1, at]
    is_fixed = (
        ((rows[1:] == rows[:-1])[is_same].mean(axis=0) > 0.97) & (distinct >= 10)
        if is_same.any()
        else np.zeros(1)
    )
    return (
        [dataset.columns[at].name] if is_fixed.sum() >= max(3, np.sum(distinct >= 10) / 2) else []
    )


def _copies(dataset: Dataset) -> Iterator[Candidate]:
    """Rows that are equal in all features, or all but one, far more often than by chance."""
    hashes = splits.cell_hashes(_head(dataset))
    shuffled = np.random.default_rng(0).permuted(hashes, axis=0)
    totals = hashes.sum(axis=1), shuffled.sum(axis=1)
    rows = len(hashes)
    # Those that the usual split already keeps together are no news.
    known = rows - len(np.unique(dataset.groups[:rows]))

    def excess(at: int | None) -> int:
        sums = (
            total if at is None else total - cells[:, at]
            for total, cells in zip(totals, (hashes, shuffled), strict=True)
        )
        real = rows - len(pd.unique(next(sums)))
        return (
            0
            if real - known < rows / 10
            else real - known - 2 * (rows - len(pd.unique(next(sums))))
        )

    omitted: list[int | None] = [
        None,
        *range(len(dataset.columns) if len(dataset.columns) > 1 else 0),
    ]
    if excess(at := max(omitted, key=excess)) >= rows / 10:
        kept = dataset.rows.values if at is None else np.delete(dataset.rows.values, at, axis=1)
        groups, name = splits.equal_rows(kept), None if at is None else dataset.columns[at].name
        if _has_small_groups(groups):
            yield Candidate(Split("copies", name), groups, "rows of which it has seen no copy")
