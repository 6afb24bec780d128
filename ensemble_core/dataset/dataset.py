"""A table made ready to learn from: target, features, folds and locked test rows."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset import splits
from ensemble_core.dataset.columns import LARGEST, Column, Rows, code_rows, describe_column
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Label, Target, Task, code_target, is_filled
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.tables import roles
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Kind, Spelling
from ensemble_core.tables.source import check_width

FEWEST_ROWS = 10
FITTING_VERSION = 1  # Raise it when a family fits differently, so that stored members retrain.


class Setup(Struct, frozen=True, omit_defaults=True):
    """Everything that the user chose about the table."""

    target: str
    task: Task | None = None
    positive: Label | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # Train on these even if they look like ids.
    ids: tuple[str, ...] = ()  # Treat these as ids even if they do not.
    kinds: dict[str, Kind] = {}
    split: Split = Split()
    test_size: float = 0.2
    seed: int = 0


@dataclass(frozen=True)
class Dataset(SendsFieldsOnly):
    setup: Setup
    target: Target
    columns: tuple[Column, ...]
    rows: Rows
    y: np.ndarray
    fold: np.ndarray  # Each row's fold, or splits.TEST, or splits.UNSCORED.
    groups: np.ndarray
    names: pd.Index  # How the user refers to each row: its id, or its index label.
    places: np.ndarray  # Each row's position in the table, which may also have blank targets.
    shuffled: np.ndarray  # Places among the scored rows, in the order that samples take them.
    left_out: dict[str, str] = field(default_factory=dict)  # Column name to reason.
    notes: tuple[str, ...] = ()

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that get an out-of-fold prediction."""
        return np.flatnonzero(self.fold >= 0)

    @cached_property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.fold == splits.TEST)

    @cached_property
    def scored_y(self) -> np.ndarray:
        return np.asarray(self.y[self.scored])

    @cached_property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def is_timed(self) -> bool:
        return self.setup.split.by == "time"

    @cached_property
    def digest(self) -> str:
        """Equal for two datasets only if they train the same models."""
        digest = hashlib.sha256(
            msgspec.json.encode(
                [FITTING_VERSION, self.columns, self.target.outputs, self.setup.seed, self.is_timed]
            )
        )
        for part in (self.rows.values, self.y, self.fold, self.groups):
            digest.update(np.ascontiguousarray(part).data)
        digest.update(msgspec.json.encode(self.rows.texts.tolist()))
        return digest.hexdigest()

    def examples(self, fold: int | None = None) -> TrainingSet:
        """The rows that one fold's model learns from, or with no fold, all but the test rows."""
        usable = self.fold != splits.TEST
        if fold is not None:
            usable &= self.fold < fold if self.is_timed else self.fold != fold
        classes = len(self.target.classes)
        return TrainingSet(
            self.columns, self.rows, self.y, classes, self.groups, np.flatnonzero(usable)
        )

    def training_y(self) -> pd.Series:
        """The coded target of all but the test rows, by position in the table."""
        training = self.fold != splits.TEST
        return pd.Series(self.y[training], self.places[training])

    def find(self, name: object) -> int:
        """A row's place among the scored rows, by its id."""
        matches = np.asarray(self.names.astype("str") == str(name).strip())
        if matches.sum() > 1:
            raise InputError(f"{matches.sum()} rows have the id '{name}'. Give each its own.")
        if matches[self.scored].any():
            return int(matches[self.scored].argmax())
        if matches.any():
            raise InputError(
                f"Row '{name}' is a test row, or has no out-of-fold prediction. Choose another."
            )
        raise InputError(
            f"There is no row '{name}'. Rows have ids such as "
            f"{listed(self.names[self.scored[:3]])}."
        )

    def sample(self, count: int) -> np.ndarray:
        """Some scored rows' places among the scored rows: the same ones every time."""
        return np.sort(self.shuffled[:count])

    def position(self, column: str) -> int:
        names = [one.name for one in self.columns]
        if column not in names:
            raise InputError(
                f"The models read no column '{column}'. Choose from {listed(names, 12)}."
            )
        return names.index(column)


def prepare(
    table: pd.DataFrame, setup: Setup, spellings: dict[str, Spelling] | None = None
) -> Dataset:
    """Turn a typed table into a dataset, or say why it cannot be learnt from."""
    _check_choices(table, setup)
    notes: list[str] = []
    filled = is_filled(table[setup.target])
    if not filled.all():
        notes.append(f"Left out {counted((~filled).sum(), 'row')} with a blank '{setup.target}'.")
        table = table[filled]
    if len(table) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {counted(len(table), 'row')} with a value for '{setup.target}', and "
            f"at least {FEWEST_ROWS} are needed. Add rows, or choose another target."
        )
    target, y = code_target(setup.target, table[setup.target], setup.task, setup.positive)
    if target.classes and len(lone := np.flatnonzero(np.bincount(y) == 1)):
        notes.append(
            f"Only one row has the class {listed(target.labels(lone))}. It stays in training, "
            "but no model can be expected to learn it."
        )

    left_out = _left_out(table, setup)
    columns = tuple(
        describe_column(
            name, table[name], setup.kinds.get(name), (spellings or {}).get(name, Spelling())
        )
        for name in table.columns
        if name != setup.target and name not in left_out
    )
    if not columns:
        reasons = ", ".join(f"'{name}' ({reason})" for name, reason in list(left_out.items())[:5])
        raise InputError(f"No column is left to learn from: {reasons}. Add or keep a column.")
    rows = code_rows(columns, table)
    for column in columns:
        if column.kind == "number" and (huge := (table[column.name].abs() > LARGEST).sum()):
            notes.append(
                f"Read {counted(huge, 'infinite or huge value')} of '{column.name}' as blank."
            )

    fold, groups = _deal(table, rows, target, y, setup, notes)
    shuffled = np.random.default_rng(setup.seed).permutation((fold >= 0).sum())
    id_name = next((name for name, reason in left_out.items() if reason == "id"), None)
    index = table.index.to_flat_index().map(str) if table.index.nlevels > 1 else table.index
    names = (
        index
        if id_name is None
        else pd.Index(
            table[id_name].convert_dtypes() if table[id_name].dtype.kind == "f" else table[id_name]
        )
    )
    return Dataset(
        setup,
        target,
        columns,
        rows,
        y,
        fold,
        groups,
        names,
        np.flatnonzero(filled),
        shuffled,
        left_out,
        tuple(notes),
    )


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


def _check_choices(table: pd.DataFrame, setup: Setup) -> None:
    check_shape(table)
    named = [
        setup.target,
        *setup.drop,
        *setup.keep,
        *setup.ids,
        *filter(None, [setup.split.column]),
    ]
    if missing := [name for name in named if name not in table.columns]:
        raise InputError(
            f"There is no column {listed(missing)}. Choose from {listed(table.columns, 12)}."
        )
    if not 0 <= setup.test_size <= 0.5:
        raise InputError(f"test_size must be from 0 to 0.5, but got {setup.test_size}.")
    if not 0 <= setup.seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, but got {setup.seed}.")
    if setup.split.column == setup.target:
        raise InputError("The target cannot also decide the split. Choose another column.")


def _left_out(table: pd.DataFrame, setup: Setup) -> dict[str, str]:
    reasons = dict.fromkeys(setup.ids, "id")
    for name in table.columns.drop([setup.target, *setup.keep, *setup.ids]):
        if name in setup.drop:
            reasons[name] = "dropped"
        elif reason := roles.unusable(name, table[name]):
            reasons[name] = reason
        elif setup.split.by == "group" and name == setup.split.column:
            reasons[name] = "group"  # Every scored row's group is new to its model.
    return reasons


def _deal(
    table: pd.DataFrame, rows: Rows, target: Target, y: np.ndarray, setup: Setup, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    split = setup.split
    groups, duplicate_notes = splits.duplicate_groups(rows.values, y)
    if split.by == "time":
        times = table[split.column]
        if kind_of(times) not in ("date", "number") or times.hasnans:
            raise InputError(
                f"A time split needs a date or a number in every row of '{split.column}'. "
                "Fill its blanks, or choose another column."
            )
        fold = splits.deal_in_time(times.to_numpy(), split.folds, setup.test_size)
    else:
        notes += duplicate_notes
        if split.by == "group":
            given = pd.factorize(table[split.column], use_na_sentinel=False)[0]
            joined = splits.join_groups(given, groups)
            if np.bincount(joined).max() <= max(np.bincount(given).max(), len(y) / 20):
                given = joined
            else:
                notes[len(notes) - len(duplicate_notes) :] = [
                    "Equal rows occur in many groups, so the groups alone decide the folds."
                ]
            groups = given
        strata = splits.strata_of(y, bool(target.classes))
        fold = splits.deal_at_random(groups, strata, split.folds, setup.test_size, setup.seed)
    if fold.max() < 1:
        varied = f"values of '{split.column}'" if split.column else "rows"
        raise InputError(
            f"There are too few different {varied} to make folds. Choose another split."
        )
    return fold, groups
