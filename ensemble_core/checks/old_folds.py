"""The split and the folds that release 0.2 made. Work that it stored keeps its test rows."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.checks.probe import Candidate, compare
from ensemble_core.checks.repeats import (
    ENTITY_NAME,
    SAMPLE_CELLS,
    find_copies,
    group_codes,
    has_small_groups,
)
from ensemble_core.checks.survey import is_in_order
from ensemble_core.checks.times import NOT_WHEN_IT_HAPPENED
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.columns import as_numbers
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.tables.reading import Reading
from ensemble_core.tables.roles import TIME_NAME, is_named_like_id

FEWEST_ROWS = 60
MOST_OF_A_KIND = 3


def old_dataset(reading: Reading, setup: Setup) -> Dataset:
    """The table under the roles that it had then, whatever they are now."""
    roles = {
        role: tuple(name for name in (setup.old_folds or {}).get(role, ()) if name in reading.table)
        for role in ("drop", "keep", "ids")
    }
    roles["drop"] += tuple(setup.formulas)
    setup = structs.replace(setup, monotone={}, **roles)
    dataset = build_dataset(reading, setup)
    if setup.split or len(dataset.y) < FEWEST_ROWS:
        return dataset
    found = filter(
        None, (compare(dataset, candidate) for candidate in _candidates(dataset, reading))
    )
    best = max(
        found,
        key=lambda comparison: (
            comparison.flattery / (1.5 if comparison.split.by == "copies" else 1)
        ),
        default=None,
    )
    return build_dataset(reading, setup, best.split) if best else dataset


def _candidates(dataset: Dataset, reading: Reading) -> list[Candidate]:
    unused = [dataset.target.name, *filter(None, [dataset.setup.weight])]
    table = reading.table.drop(columns=unused, errors="ignore").iloc[dataset.table_rows]
    periods = [name for name, spelling in reading.spellings.items() if spelling.has_periods]
    copies = list(find_copies(dataset))
    groups = _groups(table, dataset, [] if copies else _hidden_ids(dataset))
    return [
        *itertools.islice(_times(table.drop(columns=periods, errors="ignore")), MOST_OF_A_KIND),
        *itertools.islice(groups, MOST_OF_A_KIND),
        *copies,
    ]


def _times(table: pd.DataFrame) -> Iterator[Candidate]:
    names = [name for name, kind in table.dtypes.items() if kind.kind == "M"]
    names += [
        name
        for name, kind in table.dtypes.items()
        if kind.kind in "iuf" and TIME_NAME.search(name) and is_in_order(table[name].to_numpy())
    ]
    for name in sorted(names, key=lambda name: not is_in_order(table[name].to_numpy())):
        values = table[name]
        is_usable = values.isna().mean() < 0.2 and values.nunique() > 6
        if is_usable and not NOT_WHEN_IT_HAPPENED.search(name):
            times = np.nan_to_num(as_numbers(values), nan=-np.inf)
            yield Candidate(Split("time", name), times, "later rows")


def _groups(table: pd.DataFrame, dataset: Dataset, hidden: list[str]) -> Iterator[Candidate]:
    named = [name for name in table if dataset.left_out.get(name) in ("id", "dropped")]
    named += [name for name in table if is_named_like_id(name) or ENTITY_NAME.fullmatch(name)]
    for name in dict.fromkeys([*named, *hidden]):
        if table[name].dtype.kind != "M" and has_small_groups(groups := group_codes(table[name])):
            yield Candidate(Split("group", name), groups, "other groups")


def _hidden_ids(dataset: Dataset) -> list[str]:
    """A column of many repeated values that fixes most of the others, as a person's id would."""
    values = dataset.rows.values[: min(3000, SAMPLE_CELLS // len(dataset.columns))]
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
