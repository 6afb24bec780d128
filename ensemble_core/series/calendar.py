"""The steps that some times come in, and the seasons that go with them."""

from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.validation import require
from ensemble_core.base.wording import counted

DAYS_A_MONTH, DAYS_A_YEAR = 30.44, 365.25
REGULAR_SHARE = 0.9
USUAL_PERIODS = (4, 7, 12, 24, 52)
NOUNS = {
    ("months", 1): ("month", 6),
    ("months", 3): ("quarter", 4),
    ("months", 12): ("year", 3),
    ("days", 7): ("week", 8),
    ("days", 1): ("day", 14),
    ("days", 1 / 24): ("hour", 24),
}


class Season(Struct, frozen=True):
    noun: Literal["day", "week", "year", "cycle"]
    period: int
    lag: int  # How far back the same time last season is. A year of days keeps the weekday.

    def __post_init__(self) -> None:
        require(2 <= self.lag <= self.period <= 100_000)


class Calendar(Struct, frozen=True):
    """Step 0 is the latest time. A time is days since 1970, or any number if the unit says so."""

    unit: Literal["days", "months", "numbers"]
    size: float
    latest: float
    day: int = 1  # Of the month. 31 is its last.
    open_phases: tuple[int, ...] = ()  # If some steps of each week never occur: the others.
    is_rounded: bool = False  # The times are midnights in some zone, which were read as UTC.

    def __post_init__(self) -> None:
        require(self.size > 0 and np.isfinite([self.size, self.latest]).all())

    @classmethod
    def of(cls, times: np.ndarray, series: np.ndarray, is_date: bool) -> "Calendar | None":
        """None if the times come in no regular steps."""
        order = np.lexsort((times, series))
        gaps = np.diff(times[order])[np.diff(series[order]) == 0]
        if not len(gaps := gaps[gaps > 1e-9]):
            return None
        gap, distinct = float(np.quantile(gaps, 0.3, method="lower")), np.unique(times)
        calendar = cls("numbers", gap, float(distinct[-1]))
        if is_date and gap > 0.9 and _are_local_midnights(distinct, gap):
            found = cls.of(times.round(), series, is_date)
            return found and structs.replace(found, is_rounded=True)
        months = round(gap / DAYS_A_MONTH)
        if is_date and np.median(gaps) > 29 and abs(gap / DAYS_A_MONTH - months) < 0.09 * months:
            dates = pd.DatetimeIndex(_dates(distinct))
            day = 31 if dates.is_month_end.mean() > 0.8 else int(np.median(dates.day))
            return structs.replace(calendar, unit="months", size=months, day=day)
        if is_date:
            size = max(1, round(gap * 86_400)) / 86_400
            calendar = structs.replace(calendar, unit="days", size=size)
        in_steps = gaps / calendar.size
        if np.mean(abs(in_steps - in_steps.round()) < 0.2) < REGULAR_SHARE or gap < 2 / 86_400:
            return None
        return calendar._with_open_phases(distinct) if is_date else calendar

    @property
    def _week(self) -> int:
        """Its steps, or zero if it is no whole number of them."""
        steps = 7 / self.size
        return round(steps) if self.size <= 1 and abs(steps - round(steps)) < 1e-6 else 0

    def _with_open_phases(self, distinct: np.ndarray) -> "Calendar":
        """As a shop that shuts on Sundays has, or overnight."""
        if not 0 < self._week < 5000:
            return self
        steps = np.unique(self.steps(distinct))
        phases = np.unique(steps % self._week)
        weeks = np.ptp(steps) / self._week
        is_closed = (
            len(phases) < self._week and weeks > 3 and len(steps) > 0.7 * weeks * len(phases)
        )
        return structs.replace(self, open_phases=tuple(phases.tolist())) if is_closed else self

    def steps(self, times: np.ndarray) -> np.ndarray:
        times = times.round() if self.is_rounded else times
        if self.unit == "months":
            months = _dates(np.append(times, self.latest)).astype("datetime64[M]").astype(int)
            return np.asarray(np.round((months[:-1] - months[-1]) / self.size), int)
        steps = np.round(np.clip((times - self.latest) / self.size, -1e9, 1e9)).astype(int)
        if not self.open_phases:
            return np.asarray(steps)
        weeks, phases = np.divmod(steps, self._week)
        return np.asarray(weeks * len(self.open_phases) + np.searchsorted(self.open_phases, phases))

    def times(self, steps: np.ndarray) -> np.ndarray:
        if self.unit == "months":
            months = _dates(np.array(self.latest)).astype("datetime64[M]") + steps * int(self.size)
            first, after = (
                one.astype("datetime64[D]").astype(float) for one in (months, months + 1)
            )
            return np.asarray(np.minimum(first + self.day, after) - 1)
        if self.open_phases:
            weeks, ranks = np.divmod(steps, len(self.open_phases))
            steps = weeks * self._week + np.array(self.open_phases)[ranks]
        return np.asarray(self.latest + steps * self.size)

    @property
    def seasons(self) -> tuple[Season, ...]:
        """The shortest first."""
        if self.unit != "days":
            period = 12 / self.size if self.unit == "months" else 0
            is_whole = period > 1 and period % 1 == 0
            return (Season("year", int(period), int(period)),) if is_whole else ()
        if not self._week:
            period = round(DAYS_A_YEAR / self.size)
            return (Season("year", period, period),) if self.size > 1 and period > 1 else ()
        week = len(self.open_phases) or self._week
        weekly = (Season("week", week, week),) if week > 1 else ()
        if self.size == 1:
            return (*weekly, Season("year", round(week * DAYS_A_YEAR / 7), 52 * week))
        days = np.floor(self.times(np.arange(week)) + 1e-9) % 7
        per_day = np.unique(np.unique(days, return_counts=True)[1])
        has_even_days = bool(len(per_day) == 1 and 1 < per_day[0] < week)
        return (*[Season("day", int(per_day[0]), int(per_day[0]))] * has_even_days, *weekly)

    @property
    def noun(self) -> str:
        return NOUNS.get((self.unit, self.size), ("step",))[0]

    def usual_ahead(self, steps: int) -> int:
        """For series of so many steps."""
        return max(1, min(NOUNS.get((self.unit, self.size), ("", 6))[1], steps // 8))

    def in_words(self, steps: int) -> str:
        return counted(steps, self.noun)


def _are_local_midnights(distinct: np.ndarray, gap: float) -> bool:
    """They move by an hour with the clocks, or fall on the eve of each month."""
    hours = np.unique(np.round(24 * (distinct - distinct.round()), 2))
    are_firsts = gap > 27 and (pd.DatetimeIndex(_dates(distinct.round())).day == 1).all()
    return bool(hours.any() and ((len(hours) == 2 and np.ptp(hours) == 1) or are_firsts))


def _dates(days: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(np.clip(days, -1e7, 1e7) + 1e-9), int).astype("datetime64[D]")


def season_in(values: np.ndarray) -> tuple[Season, ...]:
    """For steps that are only numbered: a usual period at which the changes repeat."""
    changes = np.diff(values, axis=1)
    with np.errstate(all="ignore"):
        changes = np.nan_to_num(changes / np.sqrt(np.sum(np.nan_to_num(changes) ** 2, 1))[:, None])
    likeness = {
        period: np.vdot(changes[:, period:], changes[:, :-period]) / len(values)
        for period in USUAL_PERIODS
        if changes.shape[1] > 2 * period
    }
    floor = max(0.12, 0.8 * max(likeness.values(), default=0), 3 / np.sqrt(changes.size + 1))
    found = [period for period, value in likeness.items() if value >= floor]
    return (Season("cycle", found[0], found[0]),) if found else ()
