"""Each series' recent values, and the input columns that a forecast works out from them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import UNSEEN, Column, Rows
from ensemble_core.dataset.training_set import Past
from ensemble_core.series.calendar import Calendar, Season
from ensemble_core.series.projection import offset_names, project

FIRST_NAMES = ("steps ahead", "recent level", "usual miss")
PAST, FAR, NO_HISTORY = (
    "is no later than the history, so this is no forecast",
    "is further ahead than was tested",
    "has no recent values to go by",
)
MOST_STEPS = 100_000
LATELY_STEPS = 3


def window_steps(seasons: Sequence[Season]) -> int:
    """How far back a forecast looks."""
    longest = max((season.period for season in seasons), default=1)
    return max(int(np.clip(8 * longest, 200, 1400)), 3 * longest)


class Seen(NamedTuple):
    """What some rows' series looked like from an origin."""

    columns: np.ndarray  # (rows, columns), as `History.names` lists them, up to those of `lately`.
    plain: np.ndarray  # (plain guesses, rows)
    counts: np.ndarray  # How many values each had by then.


def seen_from(
    window: np.ndarray,
    seasons: Sequence[Season],
    horizon: int,
    series: np.ndarray,
    ahead: np.ndarray,
) -> Seen:
    """`window` is (series, steps), and ends at the origin."""
    steps, places = np.unique(ahead, return_inverse=True)
    window = window[:, -window_steps(seasons) :]
    found = project(window, seasons, steps, horizon)
    by_step = (values[series, places] for values in found.offsets)
    return Seen(
        np.column_stack([ahead, found.level[series], found.swing[series], *by_step]),
        np.array([values[series, places] for values in found.plain]),
        np.isfinite(window).sum(axis=1)[series],
    )


def lately(window: np.ndarray) -> np.ndarray:
    """How far another column's last few values are from its usual ones, in standard deviations."""
    values = pd.DataFrame(window[:, -20 * LATELY_STEPS :].T)
    return np.asarray(((values[-LATELY_STEPS:].mean() - values.mean()) / values.std()).clip(-5, 5))


class History(Struct, frozen=True):
    """Positions are those of input columns. The table's own come first."""

    calendar: Calendar
    seasons: tuple[Season, ...]
    ahead: int
    own: int  # How many input columns are the table's own.
    time: int | CalendarDate
    series: tuple[int, ...]
    are_numbers: tuple[bool, ...]  # Whether each of those names its series by numbers.
    keys: np.ndarray  # (series, columns that name them): codes.
    values: np.ndarray  # (series, steps), up to the latest.
    lately: np.ndarray  # (series, other columns)
    known: tuple[int, ...]  # The other columns, which are known ahead.
    # (3, series, steps ahead, known columns): their codes, and for a guess its low and high side.
    planned: np.ndarray
    varying: tuple[int, ...]  # Those of them that change within a series…
    guessed: tuple[int, ...]  # …and those whose plan is only a guess.
    are_people: bool

    def __post_init__(self) -> None:
        count = len(self.keys)
        require_array(self.keys, np.float64, (count, len(self.series)))
        require_array(self.values, np.float64, (count, None))
        require_array(self.lately, np.float64, (count, None))
        require_array(self.planned, np.float64, (3, count, self.ahead, len(self.known)))
        require(self.values.size and len(self.are_numbers) == len(self.series))
        positions = (*self.time_positions, *self.series, *self.known, *self.varying)
        require(all(0 <= position < self.own for position in positions))

    @property
    def width(self) -> int:
        """How many input columns it adds."""
        return len(FIRST_NAMES) + len(offset_names(self.seasons)) + self.lately.shape[1]

    @property
    def digest(self) -> str:
        parts = (self.keys, self.values, self.lately, self.planned, np.array(self.guessed))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    @property
    def time_positions(self) -> tuple[int, ...]:
        return (self.time,) if isinstance(self.time, int) else self.time.sources

    def among(self, features: int) -> Past:
        """Where its columns are among so many."""
        first = features - self.width
        offsets = tuple(range(first + 3, features - self.lately.shape[1]))
        return Past(first, first + 1, first + 2, offsets, len(self.seasons))

    def steps_of(self, rows: Rows) -> np.ndarray:
        """After the latest. A blank time is taken for the next."""
        times = rows.values[:, self.time] if isinstance(self.time, int) else self.time(rows)
        steps = self.calendar.steps(np.nan_to_num(times, nan=self.calendar.latest))
        return np.where(np.isnan(times), 1, np.clip(steps, -MOST_STEPS, MOST_STEPS))

    def series_of(self, rows: Rows) -> np.ndarray:
        """Each row's place among the series, or -1."""
        both = np.vstack([self.keys, rows.values[:, self.series]])
        numbers = series_numbers(both)[len(self.keys) :]
        return np.where(numbers < len(self.keys), numbers, -1)

    def completed(
        self, rows: Rows, inputs: Sequence[Column]
    ) -> tuple[Rows, dict[tuple[str, str], np.ndarray]]:
        """With the columns that it adds, and flags as `NewRows` has them."""
        steps, series = self.steps_of(rows), self.series_of(rows)
        length = self.values.shape[1]
        # An earlier row is seen as in a backtest.
        origins = np.maximum(np.minimum(0, (steps - 1) // self.ahead * self.ahead), 1 - length)
        added = np.zeros((len(rows), self.width))
        for origin in np.unique(origins):
            own = np.flatnonzero(origins == origin)
            ahead = np.maximum(steps[own] - origin, 1)
            window = self.values[:, : length + origin]
            seen = seen_from(window, self.seasons, self.ahead, series[own], ahead)
            added[own, : seen.columns.shape[1]] = seen.columns
        added[:, self.width - self.lately.shape[1] :] = np.where(
            origins[:, None] == 0, self.lately[series], np.nan
        )
        is_new = (series < 0) | np.isnan(added[:, 1])
        if is_new.any():  # It is taken for a typical series, which could be like any.
            levels = pd.DataFrame(self.values.T).mean().dropna()
            added[is_new, 1:] = 0
            added[is_new, 1:3] = (
                levels.median(),
                np.nan_to_num(levels.std()) or abs(levels.median()),
            )
        time = inputs[self.time_positions[0]].name
        flags = {
            (time, PAST): steps <= 0,
            (time, FAR): steps > self.ahead,
            (inputs[self.series[0]].name if self.series else time, NO_HISTORY): is_new
            & (steps > 0),
        }
        flags = {why: mask for why, mask in flags.items() if mask.any()}
        return Rows(np.hstack([rows.values, added]), rows.texts), flags

    def with_plan(self, rows: Rows, given: Mapping[int, Column]) -> tuple["History", np.ndarray]:
        """With some rows' values of the `given` columns, and which of those rows applied.

        Unless the series are given too, a row is for all of them. A blank number changes nothing.
        """
        steps = self.steps_of(rows)
        is_for_all = not given.keys() >= set(self.series)
        series = np.zeros(len(rows), int) if is_for_all else self.series_of(rows)
        has_time = ~np.isnan(rows.values[:, self.time_positions[0]])
        applies = has_time & (steps >= 1) & (steps <= self.ahead) & (series >= 0)
        planned, guessed = self.planned.copy(), set(self.guessed)
        for place, position in enumerate(self.known):
            if position not in given:
                continue
            codes = rows.values[:, position]
            is_label = given[position].kind == "category"
            own = np.flatnonzero(applies & (~np.isnan(codes) | is_label))
            cells = pd.DataFrame(
                {"cell": series[own] * self.ahead + steps[own], "code": codes[own]}
            )
            if cells.drop_duplicates()["cell"].duplicated().any():
                raise InputError(
                    f"Rows for the same step give different values of '{given[position].name}'. "
                    "Give one row for each series and step, with the series' own column."
                )
            is_set = np.zeros(planned.shape[1:3], bool)
            index = (slice(None) if is_for_all else series[own], steps[own] - 1)
            is_set[index] = True
            for side in planned:
                side[(*index, place)] = np.where(
                    is_label & (codes[own] < UNSEEN), UNSEEN, codes[own]
                )
            guessed -= {position} if is_set.all() else set()
        return structs.replace(self, planned=planned, guessed=tuple(sorted(guessed))), applies

    def future(self, side: int = 0) -> Rows:
        """Every series at each step ahead, as the table's own input columns, under a plan."""
        count = len(self.keys)
        values = np.full((count * self.ahead, self.own), np.nan)
        values[:, self.series] = np.repeat(self.keys, self.ahead, axis=0)
        values[:, self.known] = self.planned[side].reshape(len(values), -1)
        times = self.calendar.times(np.arange(1, self.ahead + 1))
        spelt = {self.time: times} if isinstance(self.time, int) else self.time.spelt(times)
        for position, codes in spelt.items():
            values[:, position] = np.tile(codes, count)
        return Rows(values)


def series_numbers(keys: np.ndarray) -> np.ndarray:
    """Number (rows, columns) of codes, in the order in which each first appears."""
    numbers = np.zeros(len(keys), int)
    for codes in keys.T:
        found, distinct = pd.factorize(codes, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + found)[0]
    return numbers
