"""Turn a typed table into a dataset, or say why it cannot be learnt from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset import inputs
from ensemble_core.dataset.columns import as_numbers, code_rows
from ensemble_core.dataset.constants import Constant
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.folds import assign_folds
from ensemble_core.dataset.formula_columns import ABSENT_LABEL, Calculator
from ensemble_core.dataset.row_filter import RowFilter, SideFormulas
from ensemble_core.dataset.setup import FORMULA_AS_TARGET, Setup, reads_the_target
from ensemble_core.dataset.splits import TEST, Split
from ensemble_core.dataset.target import (
    Target,
    code_target,
    could_be_codes,
    guess_task,
    is_filled,
    stray_labels,
)
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Note, Spelling
from ensemble_core.tables.reading import Reading
from ensemble_core.tables.source import check_width

FEWEST_ROWS = 10
UNREADABLE_TARGET_SHARE = 0.02


def build_dataset(
    reading: Reading,
    setup: Setup,
    split: Split | None = None,
    splitter: Any = None,
    *,
    folds_of: Dataset | None = None,
    labels: Sequence[str] = (),
) -> Dataset:
    """`split` stands in for the setup's. `folds_of` is a dataset that has all these rows, to share
    folds with. `labels` are columns of numbers that only name things."""
    split = split or setup.split or Split()
    calculator = Calculator(reading.table, setup)
    whole = checked_table(reading, calculator)
    notes = [*reading.notes, *calculator.notes()]
    is_kept = calculator.kept()
    has_target = _rows_with_a_target(reading, setup, is_kept, notes)
    filled = has_target & is_kept
    table = whole if filled.all() else whole[filled]
    # Neither a formula nor the filter changes what is asked.
    asked = reading.table if has_target.all() else reading.table[has_target]
    task = setup.task or guess_task(asked, setup.target)
    if table[setup.target].nunique() < 2 <= asked[setup.target].nunique():
        raise InputError(f"The filter leaves only one value of '{setup.target}'. Keep more rows.")
    target, y = code_target(setup.target, table[setup.target], task, setup.positive)
    notes += _target_notes(table[setup.target], target, y, setup)
    left_out = inputs.left_out_columns(table, setup, split, reading.row_names)
    features = inputs.feature_names(table, setup, left_out)
    columns = inputs.describe_inputs(
        table, reading, setup, features, [*labels, *split.series], notes
    )
    if labels := [one.name for one in columns if one.name in labels and one.kind == "category"]:
        summary = f"Took the numbers in {listed(labels)} as labels, since they have no order"
        notes.append(Note(summary))
    rows = code_rows(columns, table)
    table_rows = np.flatnonzero(filled)
    if folds_of:
        assignment = folds_of.folds_at(table_rows)
    else:
        coded = pd.DataFrame(rows.values, columns=[one.name for one in columns], copy=False)
        is_classes = bool(target.classes)
        assignment = assign_folds(split, setup, table, table_rows, coded, y, is_classes, splitter)
    # Under a time split, the models for new rows learn from the test rows too.
    is_used = (assignment.fold != TEST) | assignment.is_timed
    columns, rows = inputs.learnt_inputs(columns, rows, is_used)
    used = table.loc[is_used, list(setup.formulas)]
    feature_map = inputs.feature_map_of(features, columns, rows, split, calculator, used)
    inputs.check_directions(feature_map.columns(columns), setup, target)
    if not target.classes:
        is_counted = True if setup.weight is None else table[setup.weight].to_numpy() != 0
        known = y[(assignment.fold != TEST) & is_counted]
        target = structs.replace(
            target, sign=1 if known.min() >= 0 else -1 if known.max() <= 0 else 0
        )
    return Dataset(
        setup,
        split,
        target,
        tuple(columns),
        rows,
        feature_map,
        y,
        assignment.fold,
        assignment.groups,
        ids=_row_ids(table, left_out),
        table_rows=table_rows,
        shuffled=np.random.default_rng(setup.seed).permutation((assignment.fold >= 0).sum()),
        weights=None if setup.weight is None else _row_weights(whole[setup.weight], filled),
        is_timed=assignment.is_timed,
        times=assignment.times,
        train_indices=assignment.train_indices,
        left_out=left_out,
        notes=(*notes, *assignment.notes),
        constants=tuple(
            Constant.of(table[name], reading.spellings.get(name, Spelling()))
            for name, reason in left_out.items()
            if reason == "constant" and name not in (*setup.formulas, *setup.filtered_by)
        ),
        fold_notes=assignment.notes,
        row_filter=_row_filter(calculator, reading),
        role_formulas=_role_formulas(calculator, reading, split),
        quotes=calculator.quotes(),
        read_options=reading.options.for_another_file(),
        filtered_out=int(np.sum(has_target & ~is_kept)),
        blank_rows=np.flatnonzero(~has_target),
        table=whole,
    )


def _row_filter(calculator: Calculator, reading: Reading) -> RowFilter | None:
    setup = calculator.setup
    if not setup.where:
        return None
    side = SideFormulas.of(calculator, setup.filtered_by, reading.spellings)
    return RowFilter(setup.where, side, setup.target)


def _role_formulas(calculator: Calculator, reading: Reading, split: Split) -> SideFormulas | None:
    """Checking new rows needs their weights and their groups."""
    setup = calculator.setup
    names = [name for name in setup.formulas if name in (setup.weight, split.column)]
    return SideFormulas.of(calculator, names, reading.spellings) if names else None


def check_shape(table: pd.DataFrame) -> None:
    """Refuse a table that no choice of target could make trainable."""
    check_width(table.shape[1])
    if table.shape[1] < 2:
        raise InputError(
            "The table has only one column, and a model needs a target and at least one more. "
            "Check the separator, or add a column."
        )
    if len(table) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: the table has {len(table)}, and at least {FEWEST_ROWS} are needed. "
            "Add rows."
        )


def checked_table(reading: Reading, calculator: Calculator) -> pd.DataFrame:
    """The table with its formulas, if the choices about it can be followed."""
    setup = calculator.setup
    check_shape(reading.table)
    if unsettled := [one for one in reading.questions if one.column not in setup.unread]:
        raise InputError(f"{unsettled[0].text} Convert it first, or use ec.read_table.")
    table = calculator.whole()
    if missing := [name for name in setup.named_columns if name not in table.columns]:
        raise InputError(
            f"There is no column {listed(missing)}. Choose from {listed(table.columns, 12)}."
        )
    if not 0 <= setup.test_size <= 0.5:
        raise InputError(f"test_size must be from 0 to 0.5, but got {setup.test_size}.")
    if not 0 <= setup.seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, but got {setup.seed}.")
    if setup.split and setup.target in setup.split.columns:
        raise InputError("The target cannot also decide the split. Choose another column.")
    if setup.weight == setup.target:
        raise InputError("The target cannot also weigh the rows. Choose another column.")
    if setup.target in setup.formulas:
        raise InputError(FORMULA_AS_TARGET)
    if typed := [name for name in setup.kinds if name in setup.formulas]:
        raise InputError(f"The kind of {listed(typed)} follows from its formula. Change that.")
    for name in filter(setup.reads_target, setup.formulas):
        if name not in (*setup.drop, *setup.ids, setup.weight):
            raise InputError(reads_the_target(name, setup.target))
        if setup.split and name in setup.split.columns:
            raise InputError(f"'{name}' reads the target, so it cannot decide the split.")
    return table


def _rows_with_a_target(
    reading: Reading, setup: Setup, is_kept: np.ndarray, notes: list[Note]
) -> np.ndarray:
    values, words = reading.table[setup.target], reading.unreadable.get(setup.target)
    if words is not None and setup.blanks is None:
        # Such rows are seldom a fair sample, so dropping them would bend every score.
        words = words[is_kept[words.index]]
        has_digits = words.str.contains(r"\d").any()
        if len(words) > max(1, 0 if has_digits else UNREADABLE_TARGET_SHARE * is_kept.sum()):
            raise UnreadableTargetError(
                f"'{setup.target}' is not a number in {counted(len(words), 'row')}: "
                f"{listed(words.unique())}. Write them as numbers, or leave those rows out with "
                "blanks=[] (--leave-blanks)."
            )
    filled = is_filled(values)
    if blanks := stray_labels(values) if setup.blanks is None else setup.blanks:
        filled = filled & ~values.astype("str").isin(blanks).to_numpy()
    if not filled.all():
        summary = f"Left out {counted((~filled).sum(), 'row')} with a blank '{setup.target}'"
        notes.append(Note(summary, (blanks and f"{listed(blanks)} counts as blank") or ""))
    if filled.sum() < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {counted(filled.sum(), 'row')} with a value for '{setup.target}', and "
            f"at least {FEWEST_ROWS} are needed. Add rows, or choose another target."
        )
    if (left := np.sum(filled & is_kept)) < FEWEST_ROWS:
        slips = "".join(f" {note.quoted}" for note in notes if note.summary == ABSENT_LABEL)
        raise InputError(
            f"The filter keeps {counted(left, 'row')}, and at least {FEWEST_ROWS} are needed. "
            f"Keep more rows.{slips}"
        )
    return filled


class UnreadableTargetError(InputError):
    """Some cells of a numeric target are words, and only the user knows what they mean."""


def _target_notes(values: pd.Series, target: Target, y: np.ndarray, setup: Setup) -> Iterator[Note]:
    if setup.task is None and kind_of(values) == "number" and could_be_codes(values):
        guess, other = (
            ("classes with no order", "regression")
            if target.classes
            else ("a number on a scale", "classification")
        )
        yield Note(
            f"Took '{target.name}', with its few whole values, as {guess}. "
            f"If that is wrong, choose {other}"
        )
    if target.classes and len(lone := np.flatnonzero(np.bincount(y) == 1)):
        summary = "No model can be expected to learn a class that only one row has"
        yield Note(summary, listed(target.labels(lone)))


def _row_ids(table: pd.DataFrame, left_out: dict[str, str]) -> pd.Index:
    name = next((name for name, reason in left_out.items() if reason == "id"), None)
    if name is None:
        return table.index.to_flat_index().map(str) if table.index.nlevels > 1 else table.index
    return pd.Index(table[name].convert_dtypes() if table[name].dtype.kind == "f" else table[name])


def _row_weights(values: pd.Series, filled: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iufb":
        raise InputError(
            f"Row weights must be numbers, but '{values.name}' holds {listed(values.unique(), 3)}."
        )
    weights = as_numbers(values)
    if len(wrong := np.flatnonzero(filled & ~(weights >= 0))):
        rows = ", ".join(map(str, wrong[:5] + 1)) + (
            f" and {len(wrong) - 5:,} more" if len(wrong) > 5 else ""
        )
        raise InputError(
            f"The weight '{values.name}' is blank or negative in row {rows}, counted from 1. "
            "Give every row a weight of zero or more."
        )
    if np.count_nonzero(weights[filled]) < FEWEST_ROWS:
        raise InputError(f"'{values.name}' is zero in nearly every row. Choose another weight.")
    return np.asarray(weights[filled])
