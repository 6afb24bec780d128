"""Recognise a table's own rows when they are uploaded again, but only where that is sure."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import UNSEEN, Rows, code_rows, describe_column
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
    positions, copies = _matches(dataset, rows, cells)
    own_folds = np.where(dataset.fold == UNSCORED, NEW, dataset.fold)
    return np.where(copies == 1, own_folds[positions], NEW)


def learnt_rows(dataset: Dataset, rows: Rows, cells: Mapping[str, Cells]) -> np.ndarray:
    """Which of `rows` the models for new rows have learnt from."""
    positions, copies = _matches(dataset, rows, cells)
    is_locked = (dataset.fold[positions] == TEST) & (copies == 1) & (not dataset.is_timed)
    return np.asarray((copies > 0) & ~is_locked)


def _matches(
    dataset: Dataset, rows: Rows, cells: Mapping[str, Cells]
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, one of the dataset's rows that it equals, and how many it does."""
    values = np.column_stack([_comparable(dataset, rows), *_id_codes(dataset, cells)])
    known, asked = np.split(equal_rows(values), [len(dataset.y)])
    positions = np.zeros(len(values), int)
    copies = np.bincount(known, minlength=len(values))
    assert dataset.table is not None
    if len(rows) == len(dataset.table) and np.array_equal(asked[dataset.table_rows], known):
        positions[dataset.table_rows] = np.arange(len(known))  # It is the table itself.
        is_own = np.isin(np.arange(len(rows)), dataset.table_rows)
        return positions[: len(rows)], is_own.astype(int)
    matches = np.sum(copies[asked] == 1)
    if not matches or _chance_matches(values, copies) > MOST_BY_CHANCE * matches:
        return np.zeros(len(rows), int), np.zeros(len(rows), int)
    positions[known] = np.arange(len(known))
    return positions[asked], copies[asked]


def same_rows(first: Dataset, second: Dataset) -> np.ndarray:
    """For each row of the second's table, its position in the first's, or -1."""
    assert first.table is not None and second.table is not None
    tables = [first.table, second.table]
    target = first.target.name
    ours, theirs = _hashes(tables, [target])
    if np.array_equal(ours, theirs):
        return np.arange(len(first.table))
    added = {target, *first.setup.formulas, *second.setup.formulas}
    shared = [
        name
        for name in first.table.columns.intersection(second.table.columns)
        if name not in added and kind_of(first.table[name]) == kind_of(second.table[name])
    ]
    if not shared:
        return np.full(len(second.table), -1)
    keys = [pd.Series(hashes) for hashes in _hashes(tables, [target, *shared])]
    # Copies of a row are paired in their order.
    known, asked = (pd.MultiIndex.from_arrays([key, key.groupby(key).cumcount()]) for key in keys)
    return np.asarray(known.get_indexer(asked))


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


def _id_codes(dataset: Dataset, cells: Mapping[str, Cells]) -> Iterator[np.ndarray]:
    assert dataset.table is not None
    for name, reason in dataset.left_out.items():
        if reason == "id" and matching_name(name, cells):
            ids = dataset.table[name].iloc[dataset.table_rows]
            column = [describe_column(name, ids, "category", Spelling())]
            sides = code_rows(column, {name: ids}), read_new_rows(column, cells).rows
            yield np.concatenate([side.values[:, 0] for side in sides])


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
