"""Recognise a table's own rows when they are uploaded again, but only where that is sure."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import UNSEEN, Rows, code_rows, describe_column
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.new_rows import matching_name, read_new_rows
from ensemble_core.dataset.splits import NEW, UNSCORED, equal_rows
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.options import Spelling

MOST_BY_CHANCE = 0.05  # Of the rows that match, the share that new rows could account for.


def recognised_folds(dataset: Dataset, rows: Rows, cells: Mapping[str, Cells]) -> np.ndarray:
    """For each of `rows`, the fold of the table's row that it surely is, or else NEW.

    It must equal that row, and no other, in every input column and in any id that both have.
    """
    values = np.column_stack([_comparable(dataset, rows), *_id_codes(dataset, cells)])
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
