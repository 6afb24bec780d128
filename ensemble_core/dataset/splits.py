"""Assign rows to folds and locked test rows."""

from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.tables.frames import column_names
from ensemble_core.tables.options import Note

TEST = -2
UNSCORED = -1  # A time split's first block has no earlier rows to learn from.
NEW = -3  # In place of a fold: a row that was not in the table.
MOST_FOLDS = 20
MOST_AHEAD = 1000


class Split(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=False):
    """How rows are divided into folds and test rows.

    Parameters
    ----------
    by : {"random", "time", "group", "copies"}, default "random"
        With "time", each fold is predicted from earlier rows. With "group", rows that share a
        value of `column` stay together. With "copies", so do rows whose features are all equal,
        leaving `column` aside if one is named.
    column : str, optional
        The column of times or groups.
    folds : int, default 5
    series : str or list of str, optional
        For "time", the column or pair that says what each row is a row of, such as a shop. It is
        learnt as a category. By default it is looked for.
    within : str or list of str, optional
        For "time", where `column` is a year: the month, quarter or week, and then any day.
    ahead : int, optional
        For "time": forecast each series this many steps ahead. Each fold is then a backtest.
    known : str or list of str, optional
        For a forecast, the columns whose values are known ahead, such as a promotion. The others
        serve only as history. By default they are guessed.
    """

    by: Literal["random", "time", "group", "copies", "custom"] = "random"
    column: str | None = None
    folds: int = 5
    series: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    ahead: int | None = None
    known: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.by not in ("random", "time", "group", "copies", "custom"):
            raise InputError(
                f"A split is by 'random', 'time', 'group' or 'copies', not {self.by!r}."
            )
        if self.by in ("random", "time", "group") and (self.by == "random") != (
            self.column is None
        ):
            raise InputError("A time or group split needs a column, and a random split has none.")
        if not 2 <= self.folds <= MOST_FOLDS:
            raise InputError(
                f"The number of folds must be from 2 to {MOST_FOLDS}, but got {self.folds}."
            )
        structs.force_setattr(self, "folds", int(self.folds))
        if self.column is not None:
            structs.force_setattr(self, "column", str(self.column))
        for name in ("series", "within"):
            structs.force_setattr(self, name, column_names(getattr(self, name)))
        if (self.series or self.within) and self.by != "time":
            raise InputError("Only a time split has series, or parts of a year.")
        if self.ahead is not None:
            is_whole = isinstance(self.ahead, Real) and self.ahead % 1 == 0
            if self.by != "time" or not is_whole or not 1 <= self.ahead <= MOST_AHEAD:
                raise InputError(
                    f"A forecast needs a time split, and from 1 to {MOST_AHEAD:,} steps ahead."
                )
            structs.force_setattr(self, "ahead", int(self.ahead))
        if self.known is not None:
            structs.force_setattr(self, "known", column_names(self.known))
        if len(self.series) > 2 or len(set(self.columns)) < len(self.columns):
            raise InputError("A series is one column or two, and none of the time's own.")

    @property
    def time_columns(self) -> tuple[str, ...]:
        return (self.column, *self.within) if self.by == "time" and self.column else ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (*filter(None, [self.column]), *self.within, *self.series)

    def describe(self) -> str:
        apart = f" in all but '{self.column}'" if self.column else ""
        ahead = f", {counted(self.ahead, 'step')} ahead" if self.ahead else ""
        return {
            "random": "at random",
            "time": f"by time ({listed(self.time_columns)}){ahead}",
            "group": f"by group ('{self.column}')",
            "copies": f"so that rows that are equal{apart} stay together",
            "custom": "by a splitter of your own",
        }[self.by]


def cell_hashes(values: np.ndarray) -> np.ndarray:
    """One number a cell. Their sum names a row, and leaves a column out by subtraction."""
    salts = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64) ^ salts
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's mixing steps.
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(29)))


def equal_rows(values: np.ndarray) -> np.ndarray:
    """Give rows with the same values the same number."""
    pieces = np.array_split(values, values.size // 200_000 + 1)
    return pd.factorize(np.concatenate([cell_hashes(one).sum(axis=1) for one in pieces]))[0]


def duplicate_groups(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """Give copies of a row the same number, and say what was found."""
    groups = equal_rows(values)
    sizes = np.bincount(groups)
    if sizes.max() == 1:
        return groups, []
    spread = sizes > max(10, len(groups) / 20)
    notes = []
    if spread.any():
        notes.append(
            f"{counted(sizes[spread].sum(), 'row')} are copies of just "
            f"{counted(spread.sum(), 'row')}: too many to keep on one side, so they are spread "
            "over the folds"
        )
    # With few possible rows, equal features are chance, not copies, and their targets differ.
    mixed = (pd.Series(y).groupby(groups).nunique() > 1).to_numpy() & ~spread
    if sizes[mixed].sum() > len(groups) / 2:
        spread |= mixed
        notes.append(
            f"{counted(sizes[mixed].sum(), 'row')} share their features with rows that have "
            "another target, so they count as separate cases and are spread over the folds"
        )
    if copies := (sizes[~spread] - 1).sum():
        notes.append(f"Kept {counted(copies, 'duplicate row')} in the same fold as the original")
    apart = np.where(spread[groups], -1 - np.arange(len(groups)), groups)
    return pd.factorize(apart)[0], [Note(text) for text in notes]


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rows that share a group in either numbering share one in the result."""
    from scipy.sparse import coo_array, csgraph

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (size, size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0]


def strata_of(y: np.ndarray, is_classification: bool) -> np.ndarray:
    """Classes, or bands of a numeric target, that each fold gets a fair share of."""
    if is_classification:
        return y
    bands = int(np.clip(len(y) // 100, 1, 10))
    return np.searchsorted(np.quantile(y, np.arange(1, bands) / bands), y)


def spread_evenly(
    groups: np.ndarray, strata: np.ndarray, random: np.random.Generator | np.ndarray
) -> np.ndarray:
    """Give each row a place from 0 to 1: evenly spread in each stratum, and shared in a group.

    `random` may be a number for each row, and a group then goes by its first row's.
    """
    groups = pd.factorize(groups)[0]
    sizes = np.bincount(groups)
    stratum = np.zeros(len(sizes), int)
    if len(sizes) >= 5 * len(np.unique(strata)) or len(sizes) > len(groups) / 2:
        stratum[groups] = strata
    if isinstance(random, np.ndarray):
        keys = random[np.unique(groups, return_index=True)[1]]
    else:
        keys = random.random(len(sizes))
    order = np.lexsort((keys, stratum))
    totals = np.bincount(stratum, sizes)
    middles = (
        np.cumsum(sizes[order]) - sizes[order] / 2 - (totals.cumsum() - totals)[stratum[order]]
    )
    place = np.empty(len(sizes))
    place[order] = middles / totals[stratum[order]]
    return place[groups]


def random_folds(
    groups: np.ndarray,
    strata: np.ndarray,
    folds: int,
    test_size: float,
    random: np.random.Generator | np.ndarray,
) -> np.ndarray:
    """With a number for each row, a small change to the groups moves few rows."""
    fold = np.full(len(groups), TEST, np.int8)
    place = spread_evenly(groups, strata, random)
    training = place >= test_size
    if test_size and training.all():  # A few large groups: lock the first of them.
        training = place > place.min()
    # No class may be missing from training, however small.
    unseen = np.setdiff1d(strata, strata[training])
    training |= np.isin(groups, groups[np.isin(strata, unseen)])
    random = random[training] if isinstance(random, np.ndarray) else random
    place = spread_evenly(groups[training], strata[training], random)
    # Turning by the stratum keeps tiny classes from all landing in the middle fold.
    turn = strata[training] if len(np.unique(groups)) == len(groups) else 0
    fold[training] = np.unique((np.floor(place * folds) + turn) % folds, return_inverse=True)[1]
    return fold


def time_folds(times: np.ndarray, folds: int, test_size: float) -> np.ndarray:
    """The latest rows are the test rows, and each fold follows the rows that it learns from."""
    place = np.searchsorted(np.sort(times), times) / len(times)  # Equal times stay together.
    training = place < 1 - test_size
    if test_size and training.all():  # Few distinct times: lock the last of them.
        training = place < max(place.max(), 1e-9)
    blocks = np.floor(place[training] / training.mean() * (folds + 1))
    fold = np.full(len(times), TEST, np.int8)
    fold[training] = np.unique(blocks, return_inverse=True)[1] + UNSCORED
    return fold
