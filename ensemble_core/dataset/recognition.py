"""Recognise a table's own rows when they are uploaded again, but only where that is sure."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ensemble_core.dataset.calendar_parts import times_of
from ensemble_core.dataset.columns import UNSEEN, Rows, code_rows, decode_rows, describe_column
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.new_rows import matching_name, read_new_rows
from ensemble_core.dataset.splits import NEW, TEST, UNSCORED, equal_rows
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Spelling

MOST_BY_CHANCE = 0.05  # Of the rows that match, the share that new rows could account for.


def recognised_folds(dataset: Dataset, rows: Rows, cells: Mapping[str, Cells]) -> np.ndarray:
    """For each of `rows`, the fold of the table's row that it surely is, or else NEW.

    It must equal that row, and no other, in every input column and in any id that both have.
    """
    ids = (_codes_of(dataset, name, cells) for name in _ids(dataset, cells))
    values = np.column_stack([_comparable(dataset, rows), *ids])
    table_rows = len(dataset.y)
    known, asked = np.split(equal_rows(values), [table_rows])
    own_folds = np.where(dataset.fold == UNSCORED, NEW, dataset.fold)
    folds = np.full(len(values), NEW)
    assert dataset.table is not None
    if len(rows) == len(dataset.table) and np.array_equal(asked[dataset.table_rows], known):
        folds[dataset.table_rows] = own_folds  # It is the table itself, row for row.
        return folds[: len(rows)]
    copies = np.bincount(known, minlength=len(values))
    is_match = copies[asked] == 1
    if not is_match.any() or _chance_matches(values, copies) > MOST_BY_CHANCE * is_match.sum():
        return np.full(len(rows), NEW)
    folds[known] = own_folds
    return np.where(is_match, folds[asked], NEW)


def learnt_rows(dataset: Dataset, rows: Rows, cells: Mapping[str, Cells]) -> np.ndarray:
    """Which of `rows` would flatter the models for new rows. In doubt, a row would.

    It equals a row that they learnt from, or is about the same thing, or is no later in time.
    """
    assert dataset.table is not None
    is_learnt = (dataset.fold != TEST) | dataset.is_timed
    split, table_rows = dataset.split, len(dataset.y)
    # A count may start again in each file. Under any other id, rows that look alike are others.
    names = [name for name in _ids(dataset, cells) if not _is_a_count(dataset.table[name])]
    keys = [] if names else [equal_rows(_comparable(dataset, rows))]
    if split.by == "group" and split.column and matching_name(split.column, cells):
        names.append(split.column)
    keys += [_codes_of(dataset, name, cells) for name in names]
    found = np.zeros(len(rows), bool)
    for key in keys:
        known, asked = np.split(key, [table_rows])
        found |= np.isin(asked, known[is_learnt])
    if dataset.times is not None and all(matching_name(name, cells) for name in split.time_columns):
        columns = [
            describe_column(name, dataset.table[name], None, Spelling())
            for name in split.time_columns
        ]
        times = decode_rows(columns, read_new_rows(columns, cells).rows)
        both = pd.concat([dataset.table[times.columns].iloc[dataset.table_rows], times])
        known, asked = np.split(times_of(both, split.time_columns), [table_rows])
        return np.asarray(asked <= np.nanmax(known))
    return found


def same_rows(first: Dataset, second: Dataset) -> np.ndarray:
    """For each row of the second's table, its position in the first's, or -1."""
    assert first.table is not None and second.table is not None
    tables = [first.table, second.table]
    target = first.target.name
    added = {target, *first.setup.formulas, *second.setup.formulas}
    shared = [
        name
        for name in first.table.columns.intersection(second.table.columns)
        if name not in added and kind_of(first.table[name]) == kind_of(second.table[name])
    ]
    # A column that was changed in one table says nothing against the rest.
    same = (_are_equal(tables, name) for name in [target, *shared])
    if next(same) and sum(same) >= len(shared) / 2:
        return np.arange(len(first.table))
    if not shared:
        return np.full(len(second.table), -1)
    keys = [pd.Series(hashes) for hashes in _hashes(tables, [target, *shared])]
    # Copies of a row are paired in their order.
    known, asked = (pd.MultiIndex.from_arrays([key, key.groupby(key).cumcount()]) for key in keys)
    return np.asarray(known.get_indexer(asked))


def _are_equal(tables: list[pd.DataFrame], name: str) -> bool:
    ours, theirs = _hashes(tables, [name])
    return np.array_equal(ours, theirs)


def _hashes(tables: list[pd.DataFrame], names: list[str]) -> Iterator[np.ndarray]:
    for table in tables:
        numbers = table[names].select_dtypes("number").columns
        alike = table[names].astype(dict.fromkeys(numbers, float))
        yield pd.util.hash_pandas_object(alike, index=False).to_numpy()


def _comparable(dataset: Dataset, rows: Rows) -> np.ndarray:
    """The table's rows and then these, coded so that equal cells are equal numbers."""
    both = dataset.input_rows.followed_by(rows, dataset.inputs)
    for column, codes in zip(dataset.inputs, both.values.T, strict=True):
        if column.kind == "category":
            codes[codes < 0] = UNSEEN
        elif column.kind == "text":
            is_filled = ~np.isnan(codes)
            codes[is_filled] = pd.factorize(both.texts[codes[is_filled].astype(int)])[0]
    return both.values


def _ids(dataset: Dataset, cells: Mapping[str, Cells]) -> list[str]:
    names = (name for name, reason in dataset.left_out.items() if reason == "id")
    return [name for name in names if matching_name(name, cells)]


def _is_a_count(ids: pd.Series) -> bool:
    return bool(ids.dtype.kind in "iuf" and ids.min() <= 1)


def _codes_of(dataset: Dataset, name: str, cells: Mapping[str, Cells]) -> np.ndarray:
    """For the table's rows and then the new ones."""
    assert dataset.table is not None
    labels = dataset.table[name].iloc[dataset.table_rows]
    column = [describe_column(name, labels, "category", Spelling())]
    sides = code_rows(column, {name: labels}), read_new_rows(column, cells).rows
    return np.concatenate([side.values[:, 0] for side in sides])


def _chance_matches(values: np.ndarray, copies: np.ndarray) -> float:
    """How many of the later rows would match one of the table's, if all of them were new."""
    table_rows = int(copies.sum())
    # If the columns are independent, from how common each of a row's cells is.
    chances = np.full(len(values) - table_rows, float(table_rows))
    for column in values.T:
        known, asked = np.split(pd.factorize(column, use_na_sentinel=False)[0], [table_rows])
        chances *= np.bincount(known, minlength=len(values))[asked] / table_rows
    # Whether they are or not, from how many of the table's rows stand in pairs (Good-Turing).
    from_pairs = (2 * np.sum(copies == 2) + 1) / table_rows * len(chances)
    return float(max(np.minimum(chances, 1).sum(), from_pairs))
