"""Apply a split to a table's rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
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

SPLITTER = "The splitter"  # `fit` warns of the notes that begin so.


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
    names = (name for name in setup.drop if name != setup.target and name not in setup.formulas)
    dropped = (pd.factorize(table[name])[0] for name in names)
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
        pairs = _splits(splitter, y, groups, len(y))
    except (ValueError, TypeError) as error:
        raise InputError(f"The splitter failed: {error} For groups, pass groups=column.") from error
    is_timed = all(train.max() < held.min() for train, held in pairs)
    is_test = usual.fold == TEST
    if is_timed:  # The latest rows are locked, and it walks forward through the others.
        earlier = int(np.ceil(len(y) * (1 - test_size)))
        with suppress(ValueError, TypeError):
            pairs = _splits(splitter, y, groups, earlier) if hasattr(splitter, "split") else pairs
        is_test = np.arange(len(y)) >= max(earlier, *(held.max() + 1 for _, held in pairs))
    fold = np.where(is_test, TEST, UNSCORED).astype(np.int8)
    train_indices: list[np.ndarray] = []
    for train, held in pairs:
        if max(train.max(), held.max()) >= len(y) or np.intersect1d(train, held).size:
            raise InputError("A split's two sides overlap, or name rows that have no target.")
        if len(train_indices) == MOST_FOLDS and (fold[held] == UNSCORED).any():
            raise InputError(f"The splitter makes over {MOST_FOLDS} folds. Choose one with fewer.")
        if len(fresh := held[fold[held] == UNSCORED]):
            fold[fresh] = len(train_indices)
            train_indices.append(np.sort(train[~is_test[train]]))
    notes = _splitter_notes([held for _, held in pairs], fold, is_timed, test_size)
    return FoldAssignment(fold, usual.groups, is_timed, tuple(notes), tuple(train_indices))


def _splits(
    splitter: Any, y: np.ndarray, groups: np.ndarray | None, rows: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Of the first so many rows."""
    found = splitter
    if hasattr(splitter, "split"):
        found = splitter.split(y[:rows, None], y[:rows], None if groups is None else groups[:rows])
    return [(np.asarray(train), np.asarray(held)) for train, held in islice(found, 5 * MOST_FOLDS)]


def _splitter_notes(
    held_out: list[np.ndarray], fold: np.ndarray, is_timed: bool, test_size: float
) -> Iterator[Note]:
    """Where the scores are not those of `cross_val_score`."""
    if np.bincount(np.concatenate(held_out)).max() > 1:
        yield Note(
            f"{SPLITTER} holds some rows out more than once. Each is scored only the first time, "
            f"which takes {counted(fold.max() + 1, 'split')}"
        )
    elif fold.max() + 1 < len(held_out):
        yield Note(
            f"{SPLITTER} keeps {fold.max() + 1} of its {len(held_out)} folds, since the others "
            "hold only locked test rows. With test_size=0 it keeps all"
        )
    if not is_timed and (unscored := int(np.sum(fold == UNSCORED))):
        yield Note(f"{SPLITTER} never holds out {counted(unscored, 'row')}, so they are not scored")
    if is_timed and test_size and not (fold == TEST).any():
        yield Note(f"{SPLITTER} scores the latest rows, so none are locked away for testing")
