"""Decide which columns the models read, and code them: input columns, and then features."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset.calendar_parts import calendar_date
from ensemble_core.dataset.columns import (
    Column,
    Rows,
    code_rows,
    describe_column,
    keeping_words,
    learnt_from,
    with_one_blank,
)
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.formulas import NO_FORMULAS, Formulas
from ensemble_core.dataset.setup import Direction, Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target
from ensemble_core.formulas.directions import slope
from ensemble_core.formulas.evaluation import sources
from ensemble_core.formulas.quotes import read_as_amounts
from ensemble_core.formulas.values import LARGEST
from ensemble_core.tables import roles
from ensemble_core.tables.labels import PANDAS_BLANKS
from ensemble_core.tables.options import Kind, Note, Spelling
from ensemble_core.tables.reading import Reading

SIGNS: dict[Direction, int] = {"up": 1, "down": -1}


def left_out_columns(
    table: pd.DataFrame, setup: Setup, split: Split, row_names: str | None
) -> dict[str, str]:
    """The columns that are no features, and why. A formula may still read them."""
    reasons = {name: "id" for name in setup.ids if name not in (setup.target, setup.weight)}
    directed = [name for name in setup.monotone if name in setup.formulas]
    # Read by itself too, such a column could undo the formula's direction.
    bypassed = set(setup.sources(directed)) - setup.monotone.keys()
    for name in table.columns.drop([setup.target, *reasons]):
        if name == setup.weight:
            reasons[name] = "weight"
        elif name in setup.drop:
            reasons[name] = "dropped"
        elif name in bypassed and name not in split.time_columns:
            reasons[name] = "its formula has a direction"
        elif (
            name in setup.keep
            or setup.kinds.get(name) == "text"
            or (split.by == "time" and name in split.columns and table[name].nunique() > 1)
        ):
            continue
        elif name == row_names:
            reasons[name] = "index"
        elif (reason := _unusable(name, table[name], setup)) and name not in setup.monotone:
            reasons[name] = reason
        elif (
            split.by in ("group", "custom")
            and name == split.column
            and name not in setup.monotone
            and roles.could_name_things(name, table[name])
        ):
            reasons[name] = "group"  # Every scored row's group is new to its model.
    return reasons


def _unusable(name: str, values: pd.Series, setup: Setup) -> str | None:
    reason = roles.unusable(name, values)
    return None if reason == "id" and name in setup.formulas else reason


def feature_names(table: pd.DataFrame, setup: Setup, left_out: Mapping[str, str]) -> list[str]:
    names = [name for name in table.columns if name != setup.target and name not in left_out]
    if not names:
        reasons = ", ".join(f"'{name}' ({reason})" for name, reason in list(left_out.items())[:5])
        raise InputError(f"No column is left to learn from: {reasons}. Add or keep a column.")
    return names


def describe_inputs(
    table: pd.DataFrame,
    reading: Reading,
    setup: Setup,
    features: Sequence[str],
    labels: Sequence[str],
    notes: list[Note],
) -> list[Column]:
    """The columns that features come from. `labels` are columns of numbers that name things."""
    amounts = set(setup.monotone).union(*map(read_as_amounts, setup.formulas.values()))
    kinds: dict[str, Kind] = {name: "category" for name in labels if name not in amounts}
    kinds |= setup.kinds
    read = set(setup.sources(features))
    by_formulas = setup.sources(name for name in features if name in setup.formulas)
    columns = [
        describe_column(name, table[name], kinds.get(name), reading.spellings.get(name, Spelling()))
        for name in table.columns
        if name in read
    ]
    notes += _blank_notes(columns, table)
    for column in columns:
        values = table[column.name]
        if values.dtype.kind == "f" and (huge := (values.abs() > LARGEST).sum()):
            count = counted(huge, "infinite or huge value")
            notes.append(Note(f"Read {count} of '{column.name}' as blank"))
    return [
        structs.replace(
            with_one_blank(column),
            keeps_words=column.kind == "category" and column.name in by_formulas,
        )
        for column in columns
    ]


def _blank_notes(columns: Sequence[Column], table: pd.DataFrame) -> Iterator[Note]:
    for column in columns:
        alike = [label for label in PANDAS_BLANKS if label in column.levels]
        if alike and len(alike) + table[column.name].hasnans > 1:
            yield Note(
                f"Took blanks and {listed(alike)} in '{column.name}' as one value, as pandas "
                "does. Rename any that must stay apart"
            )


def learnt_inputs(
    columns: Sequence[Column], rows: Rows, is_used: np.ndarray
) -> tuple[list[Column], Rows]:
    """As the rows that models may see show them. The codes change in place."""
    learnt = []
    for position, column in enumerate(columns):
        column, rows.values[:, position] = learnt_from(
            column, rows.values[:, position].copy(), is_used
        )
        if column.keeps_words:
            column, rows = keeping_words(column, rows, position)
        learnt.append(column)
    return learnt, rows


def feature_map_of(
    features: Sequence[str],
    inputs: Sequence[Column],
    rows: Rows,
    split: Split,
    calculator: Calculator,
    used: pd.DataFrame,
) -> FeatureMap:
    """`used` has the rows that models may see."""
    setup = calculator.setup
    positions = {column.name: position for position, column in enumerate(inputs)}
    formulas = NO_FORMULAS
    if names := [name for name in features if name in setup.formulas]:
        formulas = structs.replace(
            Formulas.of(calculator, names, inputs),
            columns={name: _formula_column(used[name]) for name in names},
            directions=_implied_directions(setup, names, inputs),
        )
    feature_map = FeatureMap(tuple(positions.get(name, name) for name in features), formulas)
    is_read = split.column in features and split.column in positions
    if split.by != "time" or not is_read or setup.monotone.keys() & set(split.time_columns):
        return feature_map
    date = calendar_date(inputs, rows, split.time_columns)
    return feature_map.with_date(date) if date else feature_map


def _formula_column(values: pd.Series) -> Column:
    column = describe_column(str(values.name), values, None, Spelling())
    codes = code_rows([column], {column.name: values}).values[:, 0]
    return structs.replace(learnt_from(column, codes, np.ones(len(codes), bool))[0], rare=())


def _implied_directions(
    setup: Setup, formulas: Sequence[str], inputs: Sequence[Column]
) -> dict[str, Direction]:
    """A column keeps its direction only if the formulas that read it have one to match."""
    signs = {
        column.name: 1 if column.low >= 0 else -1 if column.high <= 0 else None
        for column in inputs
        if column.kind == "number"
    }
    found: dict[str, Direction] = {}
    for name in formulas:
        for column, way in setup.monotone.items():
            if column == name or way not in SIGNS:
                continue
            # A formula with a direction counts as a column, which others may read but not bypass.
            texts = {other: text for other, text in setup.formulas.items() if other != column}
            free = set(setup.sources([column])) - setup.monotone.keys()
            is_bypassed = name not in setup.monotone and not free.isdisjoint(sources(texts, [name]))
            if (rise := None if is_bypassed else slope(texts, name, column, signs)) == 0:
                continue
            needed: Direction = "up" if rise == SIGNS[way] else "down"
            if rise is None or (setup.monotone | found).get(name, needed) != needed:
                verb = "raise" if way == "up" else "lower"
                raise InputError(
                    f"'{column}' may only {verb} the prediction, but "
                    f"the formula '{name}' could undo that. Remove a direction, or leave the "
                    "formula out."
                )
            found[name] = needed
    return found


def check_directions(features: Sequence[Column], setup: Setup, target: Target) -> None:
    kinds = {column.name: column.kind for column in features}
    if setup.monotone and target.outputs > 2:
        raise InputError(
            "A column can only raise or lower a number, or one of two classes, but "
            f"'{target.name}' has {target.outputs} classes. Remove the directions."
        )
    for name, way in setup.monotone.items():
        if way not in SIGNS:
            raise InputError(f"The direction of '{name}' must be 'up' or 'down', not {way!r}.")
        if kinds.get(name) != "number":
            raise InputError(
                f"'{name}' is not a numeric column that the models read, so it cannot have a "
                "direction. Remove its direction."
            )
