"""Turn a typed table into a dataset, or say why it cannot be learnt from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset.calendar_parts import calendar_date
from ensemble_core.dataset.columns import (
    LARGEST,
    Column,
    Rows,
    as_numbers,
    code_rows,
    describe_column,
    learnt_from,
    with_one_blank,
)
from ensemble_core.dataset.constants import Constant
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.dataset.folds import FoldAssignment, assign_folds
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import TEST, Split
from ensemble_core.dataset.target import (
    Target,
    code_target,
    could_be_codes,
    guess_task,
    is_filled,
    stray_labels,
)
from ensemble_core.tables import roles
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.labels import PANDAS_BLANKS
from ensemble_core.tables.options import Kind, Note, Spelling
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
    """`split` stands in for the setup's. `folds_of` is a dataset of the same rows to share folds
    with. `labels` are columns of numbers that only name things."""
    whole = reading.table
    split = split or setup.split or Split()
    _check_choices(reading, setup)
    notes = list(reading.notes)
    filled = _rows_with_a_target(reading, setup, notes)
    table = whole if filled.all() else whole[filled]
    task = setup.task or guess_task(table, setup.target)
    target, y = code_target(setup.target, table[setup.target], task, setup.positive)
    notes += _target_notes(table[setup.target], target, y, setup)
    left_out = _left_out(table, setup, split, reading.row_names)
    kinds: dict[str, Kind] = {
        name: "category" for name in (*labels, *split.series) if name not in setup.monotone
    }
    if labels:
        notes.append(
            Note(f"Took the numbers in {listed(labels)} as labels, since they have no order")
        )
    kinds |= setup.kinds
    columns = [
        describe_column(name, table[name], kinds.get(name), reading.spellings.get(name, Spelling()))
        for name in table.columns
        if name != setup.target and name not in left_out
    ]
    if not columns:
        reasons = ", ".join(f"'{name}' ({reason})" for name, reason in list(left_out.items())[:5])
        raise InputError(f"No column is left to learn from: {reasons}. Add or keep a column.")
    notes += _blank_notes(columns, table)
    columns = list(map(with_one_blank, columns))
    _check_directions(columns, setup, target)
    rows = code_rows(columns, table)
    features = pd.DataFrame(rows.values, columns=[one.name for one in columns], copy=False)
    table_rows = np.flatnonzero(filled)
    if folds_of:
        assignment = FoldAssignment(
            folds_of.fold, folds_of.groups, folds_of.is_timed, times=folds_of.times
        )
    else:
        is_classes = bool(target.classes)
        assignment = assign_folds(
            split, setup, table, table_rows, features, y, is_classes, splitter
        )
    # Under a time split, the models for new rows learn from the test rows too.
    is_used = (assignment.fold != TEST) | assignment.is_timed
    for at, column in enumerate(columns):
        columns[at], rows.values[:, at] = learnt_from(column, rows.values[:, at].copy(), is_used)
        if table[column.name].dtype.kind == "f" and (
            huge := (table[column.name].abs() > LARGEST).sum()
        ):
            notes.append(
                Note(f"Read {counted(huge, 'infinite or huge value')} of '{column.name}' as blank")
            )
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
        _feature_map(columns, rows, split, setup),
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
            if reason == "constant"
        ),
        table=whole,
    )


def _feature_map(inputs: list[Column], rows: Rows, split: Split, setup: Setup) -> FeatureMap:
    feature_map = FeatureMap.of_all(inputs)
    is_read = any(column.name == split.column for column in inputs)
    if split.by != "time" or not is_read or setup.monotone.keys() & set(split.time_columns):
        return feature_map
    date = calendar_date(inputs, rows, split.time_columns)
    return feature_map.with_date(date) if date else feature_map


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


def _check_choices(reading: Reading, setup: Setup) -> None:
    table = reading.table
    check_shape(table)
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
    if unsettled := [one for one in reading.questions if one.column not in setup.unread]:
        raise InputError(f"{unsettled[0].text} Convert it first, or use ec.read_table.")


def _check_directions(columns: list[Column], setup: Setup, target: Target) -> None:
    kinds = {column.name: column.kind for column in columns}
    if setup.monotone and target.outputs > 2:
        raise InputError(
            "A column can only raise or lower a number, or one of two classes, but "
            f"'{target.name}' "
            f"has {target.outputs} classes. Remove the directions."
        )
    for name, way in setup.monotone.items():
        if way not in ("up", "down"):
            raise InputError(f"The direction of '{name}' must be 'up' or 'down', not {way!r}.")
        if kinds.get(name) != "number":
            raise InputError(
                f"'{name}' is not a numeric column that the models read, so it cannot have a "
                "direction. Remove its direction."
            )


def _rows_with_a_target(reading: Reading, setup: Setup, notes: list[Note]) -> np.ndarray:
    values, words = reading.table[setup.target], reading.unreadable.get(setup.target)
    if words is not None and setup.blanks is None:
        # Such rows are seldom a fair sample, so dropping them would bend every score.
        has_digits = words.str.contains(r"\d").any()
        if len(words) > max(1, 0 if has_digits else UNREADABLE_TARGET_SHARE * len(values)):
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
    return filled


class UnreadableTargetError(InputError):
    """Some cells of a numeric target are words, and only the user knows what they mean."""


def _blank_notes(columns: Sequence[Column], table: pd.DataFrame) -> Iterator[Note]:
    for column in columns:
        alike = [label for label in PANDAS_BLANKS if label in column.levels]
        if alike and len(alike) + table[column.name].hasnans > 1:
            yield Note(
                f"Took blanks and {listed(alike)} in '{column.name}' as one value, as pandas "
                "does. Rename any that must stay apart"
            )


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


def _left_out(
    table: pd.DataFrame, setup: Setup, split: Split, row_names: str | None
) -> dict[str, str]:
    reasons = {name: "id" for name in setup.ids if name not in (setup.target, setup.weight)}
    for name in table.columns.drop([setup.target, *reasons]):
        if name == setup.weight:
            reasons[name] = "weight"
        elif name in setup.drop:
            reasons[name] = "dropped"
        elif (
            name in setup.keep
            or setup.kinds.get(name) == "text"
            or (split.by == "time" and name in split.columns and table[name].nunique() > 1)
        ):
            continue
        elif name == row_names:
            reasons[name] = "index"
        elif (reason := roles.unusable(name, table[name])) and name not in setup.monotone:
            reasons[name] = reason
        elif (
            split.by in ("group", "custom")
            and name == split.column
            and name not in setup.monotone
            and roles.could_name_things(name, table[name])
        ):
            reasons[name] = "group"  # Every scored row's group is new to its model.
    return reasons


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
