"""A list to act on: some rows, scored, filtered and ranked."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.dataset.columns import Rows, as_numbers, code_rows, describe_column
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.new_rows import NewRows
from ensemble_core.dataset.recognition import recognised_folds
from ensemble_core.dataset.segments import segment
from ensemble_core.dataset.splits import NEW, TEST, UNSCORED
from ensemble_core.evaluation.campaign import Terms, campaign_curve, expected_profit
from ensemble_core.export.spreadsheets import to_arrow
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.tables.cells import stored_column
from ensemble_core.tables.frames import written_columns
from ensemble_core.tables.kinds import type_columns
from ensemble_core.tables.options import ReadOptions, Spelling
from ensemble_core.tables.reading import Sheet

MOST_LEVELS = 2000


@dataclass(frozen=True)
class Pool:
    """The rows that a list is drawn from."""

    key: str
    cells: pa.Table  # As they are handed back.
    new: NewRows
    fold: np.ndarray  # A training row's own, so that it gets its out-of-fold prediction.
    notes: list[str]

    @property
    def rows(self) -> Rows:
        return self.new.rows

    def column(self, name: str) -> pd.Series:
        return type_columns({name: stored_column(self.cells[name])})[name].values

    def numeric_columns(self) -> list[str]:
        head = replace(self, cells=self.cells[:500])
        return [name for name in self.cells.column_names if head.column(name).dtype.kind in "iuf"]

    def numbers(self, name: str) -> np.ndarray:
        if (values := self.column(name)).dtype.kind not in "iuf":
            raise InputError(f"'{name}' does not hold numbers. Choose another column.")
        return as_numbers(values)


def pool_of_table(
    dataset: Dataset, predictor: Predictor, key: str, *, only_blank: bool, hides_test: bool
) -> Pool:
    """The training table's own rows. Those with no target are new rows."""
    if (table := dataset.table) is None:
        raise InputError("A saved model holds no table. Upload rows to score.")
    fold = np.full(len(table), NEW)
    fold[dataset.table_rows] = np.where(dataset.fold == UNSCORED, NEW, dataset.fold)
    chosen = dataset.blank_rows if only_blank else np.arange(len(table))
    table, fold = table.iloc[chosen].reset_index(drop=True), fold[chosen]
    # Such a formula would give the test rows' outcomes away.
    table = table.drop(columns=list(filter(dataset.setup.reads_target, dataset.setup.formulas)))
    failures = dataset.row_filter.failures(*written_columns(table)) if dataset.row_filter else {}
    # The table is typed already, so only its labels need matching.
    rows, notes = code_rows(predictor.inputs, table), []
    if not only_blank:
        notes = _recall_notes(fold, np.sum(dataset.fold == UNSCORED))
    name = dataset.target.name
    if (fold == TEST).any() and hides_test:
        table[name] = table[name].where(fold != TEST)
        notes.append("The test rows' outcomes stay hidden.")
    elif (fold == TEST).any():
        notes.insert(0, "The test rows' outcomes are shown, which counts as a look at them.")
    return Pool(key, to_arrow(table), NewRows(rows, {}).failing(failures), fold, notes)


def pool_of_sheet(
    sheet: Sheet, options: ReadOptions, predictor: Predictor, dataset: Dataset | None, key: str
) -> Pool:
    """With the training table at hand, its own rows are recognised."""
    cells = sheet.columns()
    new = predictor.read(cells, sheet.decimal_hint, options, for_ranges=True)
    fold = recognised_folds(dataset, new.rows, cells) if dataset else np.full(len(new), NEW)
    notes = [*(note.text for note in sheet.notes), *_recall_notes(fold, 0)]
    return Pool(key, sheet.cells, new, fold, notes)


def _recall_notes(fold: np.ndarray, earliest: int) -> list[str]:
    notes = (
        [
            f"{counted(known, 'training row')} {'is' if known == 1 else 'are each'} scored by "
            "models that never saw it."
        ]
        if (known := int(np.sum(fold >= 0)))
        else []
    )
    return notes + [
        f"The {earliest:,} earliest rows have no such models, so their scores flatter."
    ] * bool(earliest)


class Listing(Struct, frozen=True):
    """What the user asked of the list."""

    where: str | None = None  # Only rows with this column…
    equals: str | None = None  # …in this level or band.
    value: str | None = None  # A column of what each row is worth.
    order: Literal["highest", "lowest", "file"] = "highest"
    top: int | None = None
    terms: Terms | None = None


def levels_of(pool: Pool, name: str) -> tuple[np.ndarray, list[str]]:
    values = pool.column(name)
    column = describe_column(name, values, None, Spelling())
    return segment(column, code_rows([column], {name: values}).values[:, 0], MOST_LEVELS)


@dataclass(frozen=True)
class Ranked:
    positions: np.ndarray  # In the pool, from the top of the list down.
    scores: np.ndarray
    extra: pd.DataFrame  # The expected value or profit of each, if that was asked for.

    def top(self, count: int | None) -> "Ranked":
        return Ranked(self.positions[:count], self.scores[:count], self.extra[:count])

    def curve(self) -> pd.DataFrame:
        profits = (
            self.extra["expected_profit"].to_numpy() if "expected_profit" in self.extra else None
        )
        return campaign_curve(self.scores, profits)


def eligible(pool: Pool, listing: Listing) -> np.ndarray:
    if listing.where is None or listing.equals is None:
        return np.arange(len(pool.rows))
    groups, names = levels_of(pool, listing.where)

    if not len(found := np.flatnonzero(np.array(names, object)[groups] == listing.equals)):
        raise InputError(f"No row has {listing.where} = {listing.equals}. Choose another filter.")
    return found


def rank(
    scores: np.ndarray, positions: np.ndarray, values: np.ndarray | None, listing: Listing
) -> Ranked:
    """`scores` and `values` are for the eligible `positions`."""
    extra = pd.DataFrame(index=range(len(scores)))
    if listing.terms:
        extra["expected_profit"] = expected_profit(scores, values, listing.terms)
    elif values is not None:
        extra["expected_value"] = scores * np.nan_to_num(values)
    keys = extra.iloc[:, 0].to_numpy() if extra.shape[1] else scores
    order = np.argsort(
        {"highest": -keys, "lowest": keys, "file": positions}[listing.order], kind="stable"
    )
    return Ranked(positions[order], scores[order], extra.iloc[order].reset_index(drop=True))
