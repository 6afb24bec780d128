"""Apply a split to a table's rows."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.dataset import splits
from ensemble_core.dataset.calendar_parts import times_of
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import MOST_FOLDS, TEST, UNSCORED, Split
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Note


@dataclass(frozen=True)
class FoldAssignment:
    fold: np.ndarray  # Each row's fold, or TEST, or UNSCORED.
    groups: np.ndarray  # Rows of one group never straddle a split.
    is_timed: bool = False
    notes: tuple[Note, ...] = ()
    train_indices: tuple[np.ndarray, ...] = ()  # From a splitter: each fold's training rows.
    times: np.ndarray | None = None  # Each row's place in time, under a time split.


def assign_folds(
    split: Split,
    setup: Setup,
    table: pd.DataFrame,
    table_rows: np.ndarray,
    features: pd.DataFrame,
    y: np.ndarray,
    is_classes: bool,
    splitter: Any = None,
) -> FoldAssignment:
    """`features` holds the coded columns. `splitter` is scikit-learn's, for a custom split.

    A row's fold follows from its place in the file, which `table_rows` gives, and the seed.
    """
    random: np.random.Generator | np.ndarray = np.random.default_rng(setup.seed)
    compared = features.to_numpy()
    if setup.old_folds is None:
        # A child stream: generated tables often draw their own values from the same small seed.
        stream = np.random.default_rng(setup.seed).spawn(1)[0]
        random = stream.random(table_rows[-1] + 1)[table_rows]
        compared = _with_dropped(compared, table, setup)
    groups, notes = splits.duplicate_groups(compared, y)
    strata = splits.strata_of(y, is_classes)
    if split.by == "time":
        assignment = _in_time(table, groups, split, setup.test_size)
    else:
        if split.by == "copies":
            others = features.drop(columns=[split.column], errors="ignore")
            groups, notes = splits.equal_rows(others.to_numpy()), []
        elif split.column is not None:
            groups, notes = _with_copies(table[split.column], groups, notes)
        fold = splits.random_folds(groups, strata, split.folds, setup.test_size, random)
        assignment = FoldAssignment(fold, groups, notes=tuple(notes))
    if split.by == "custom":
        given = None if split.column is None else table[split.column].to_numpy()
        assignment = _by_splitter(splitter, assignment, y, given, setup.test_size)
    if assignment.fold.max() < 1:
        varied = f"values of '{split.column}'" if split.column else "rows"
        raise InputError(
            f"There are too few different {varied} to make folds. Choose another split."
        )
    return assignment


def _with_dropped(features: np.ndarray, table: pd.DataFrame, setup: Setup) -> np.ndarray:
    """Leaving a column out makes no copies, unless it told nearly every row apart, as ids do."""
    dropped = (pd.factorize(table[name])[0] for name in setup.drop if name != setup.target)
    repeating = [codes for codes in dropped if codes.max() < 0.9 * len(codes)]
    return np.column_stack([features, *repeating]) if repeating else features


def _in_time(
    table: pd.DataFrame, groups: np.ndarray, split: Split, test_size: float
) -> FoldAssignment:
    times = table[split.column]
    blanks = int(times.isna().sum())
    if kind_of(times) not in ("date", "number") or blanks > len(times) / 2:
        raise InputError(
            f"A time split needs a date or a number in '{split.column}'. "
            "Fill its blanks, or choose another column."
        )
    note = Note(f"Took {counted(blanks, 'row')} with a blank '{split.column}' as the earliest")
    order = np.nan_to_num(times_of(table, split.time_columns), nan=-np.inf)
    fold = splits.time_folds(order, split.folds, test_size)
    return FoldAssignment(fold, groups, True, (note,) if blanks else (), times=order)


def _with_copies(
    labels: pd.Series, copies: np.ndarray, notes: list[Note]
) -> tuple[np.ndarray, list[Note]]:
    given = pd.factorize(labels)[0]
    given = pd.factorize(np.where(given < 0, -1 - np.arange(len(given)), given))[0]
    joined = splits.join_groups(given, copies)
    if np.bincount(joined).max() <= max(np.bincount(given).max(), len(given) / 20):
        return joined, notes
    return given, [Note("Equal rows occur in many groups, so the groups alone decide the folds")]


def _by_splitter(
    splitter: Any, usual: FoldAssignment, y: np.ndarray, groups: np.ndarray | None, test_size: float
) -> FoldAssignment:
    """A row belongs to the first split that holds it out. The test rows leave every split."""
    if splitter is None:
        raise InputError("This split came from a splitter in Python. Choose another split.")
    try:
        found = splitter.split(y[:, None], y, groups) if hasattr(splitter, "split") else splitter
        pairs = [tuple(map(np.asarray, pair)) for pair in itertools.islice(found, 5 * MOST_FOLDS)]
    except (ValueError, TypeError) as error:
        raise InputError(f"The splitter failed: {error} For groups, pass groups=column.") from error
    is_timed = all(train.max() < held.min() for train, held in pairs)
    is_test = np.arange(len(y)) >= len(y) * (1 - test_size) if is_timed else usual.fold == TEST
    fold, train_indices = np.where(is_test, TEST, UNSCORED).astype(np.int8), list[np.ndarray]()
    for train, held in pairs:
        if max(train.max(), held.max()) >= len(y) or np.intersect1d(train, held).size:
            raise InputError("A split's two sides overlap, or name rows that have no target.")
        if len(fresh := held[fold[held] == UNSCORED]):
            fold[fresh] = len(train_indices)
            train_indices.append(np.sort(train[~is_test[train]]))
    if len(train_indices) > MOST_FOLDS:
        raise InputError(f"The splitter makes over {MOST_FOLDS} folds. Choose one with fewer.")
    return FoldAssignment(fold, usual.groups, is_timed, (), tuple(train_indices))
