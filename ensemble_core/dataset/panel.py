"""A table as series: one row for each of them and each step."""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import Column, describe_column
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.history import series_numbers
from ensemble_core.dataset.personal_labels import is_ordinary_header, names_people
from ensemble_core.formulas.functions import DATE_PARTS
from ensemble_core.formulas.values import dates_of
from ensemble_core.series.calendar import Calendar
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Spelling
from ensemble_core.tables.roles import is_named_like_time

STRAY_SHARE = 0.002
FEWEST_STEPS = 8
PLANNED_NAME = re.compile(
    r"(?i)promo|holiday|price|discount|event|campaign|plan|schedul|budget|weekend|working|season"
    r"|^open$|is.?open|closed|forecast"
)
MOST_FLAG_VALUES = 2


class NotSeriesError(InputError):
    """`can_add_up` if totals for each step would make it so."""

    def __init__(self, message: str, *, can_add_up: bool = False) -> None:
        super().__init__(message)
        self.can_add_up = can_add_up


@dataclass(frozen=True)
class Panel:
    """For the rows of a dataset that is split by time, and that have a time."""

    calendar: Calendar
    names: tuple[str, ...]  # The columns that name the series.
    rows: np.ndarray  # Positions in the dataset.
    series: np.ndarray
    steps: np.ndarray  # The latest is 0.
    table: pd.DataFrame
    repeats: int  # The few rows that share a step with another.

    @classmethod
    def of(cls, dataset: Dataset, names: tuple[str, ...] = ()) -> "Panel":
        """Without `names`, it finds the columns that make each step's rows distinct."""
        assert dataset.table is not None and dataset.times is not None
        split = dataset.split
        rows = np.flatnonzero(np.isfinite(dataset.times))
        times, table = dataset.times[rows], dataset.table.iloc[dataset.table_rows[rows]]
        moments = pd.factorize(times)[0]
        for tried in [names] if names else _candidates(dataset, table):
            series = _numbers(table, tried)
            repeats = len(rows) - len(pd.unique(series * len(rows) + moments))
            if repeats <= _strays(series) and series.max() < len(rows) / 4:
                break
        else:
            each = f"each {listed(names)} and " * bool(names)
            raise NotSeriesError(
                f"There are several rows for {each}each '{split.column}'.", can_add_up=True
            )
        is_spelt = any(isinstance(one, CalendarDate) for one in dataset.feature_map.sources)
        is_date = is_spelt or table[split.column].dtype.kind == "M"
        calendar = Calendar.of(times, series, is_date)
        steps = calendar.steps(times) if calendar else moments
        spans = pd.Series(steps).groupby(series).agg(np.ptp).sum()
        repeats = len(rows) - len(pd.unique(series * (1 - steps.min()) - steps))
        if calendar is None or repeats > _strays(series) or spans > 20 * len(rows):
            raise NotSeriesError(f"'{split.column}' comes in no regular steps.", can_add_up=True)
        if -steps.min() < FEWEST_STEPS:
            raise NotSeriesError(f"'{split.column}' has too few steps to forecast from.")
        return cls(calendar, tried, rows, series, steps, table, repeats)

    def require_no_late_strays(self, time: str) -> None:
        """A forecast starts from the latest row, so a slip in one date would move it."""
        distinct = np.unique(self.steps)
        long_gaps = np.flatnonzero(np.diff(distinct) > max(7, 5 * np.median(np.diff(distinct))))
        if len(long_gaps) and (is_late := self.steps > distinct[long_gaps[-1]]).sum() <= 2:
            when = str(self.table[time][is_late].iloc[0]).removesuffix(" 00:00:00")
            raise InputError(
                f"A row has {when} for '{time}', long after the other rows end. Put it right, or "
                "leave it out with a filter."
            )

    def by_calendar(self, codes: np.ndarray, ahead: int) -> np.ndarray | None:
        """A column's next values, if it only repeats a part of the date, such as the weekday."""
        if self.calendar.unit == "numbers" or np.isnan(codes).any():
            return None
        steps, firsts, places = np.unique(self.steps, return_index=True, return_inverse=True)
        if (codes != codes[firsts][places]).any():
            return None
        times = self.calendar.times(np.append(steps, np.arange(1, ahead + 1)))
        dates, values = pd.DatetimeIndex(dates_of(times)), codes[firsts]
        for part in DATE_PARTS.values():
            known, coming = np.split(np.asarray(part(dates), float), [len(steps)])
            if np.ptp(values - known) == 0 < np.ptp(known):
                return coming + values[0] - known[0]
            by_part = pd.Series(values).groupby(known).agg(["min", "max", "size"])
            is_sure = by_part["min"].equals(by_part["max"]) and by_part["size"].median() >= 3
            if is_sure and np.isin(coming, known).all() and len(steps) > 3 * len(by_part) > 6:
                return by_part["min"][coming].to_numpy()
        return None

    @property
    def are_people(self) -> bool:
        """By the columns that name the series, or unless those are plain, by any fixed labels."""

        def column(name: str) -> Column:
            return describe_column(name, self.table[name], "category", Spelling())

        names = list(self.names)
        if not any(is_ordinary_header(name) for name in names):
            labels = (name for name, values in self.table.items() if values.dtype.kind not in "fM")
            names += filter(self.is_fixed, labels)
        return any(names_people(column(name)) for name in names)

    @property
    def length(self) -> int:
        return int(1 - self.steps.min())

    def spread_out(self, values: np.ndarray, length: int) -> np.ndarray:
        """The last so many steps as (series, steps), with NaN for a gap."""
        found = np.full((self.series.max() + 1, length), np.nan)
        is_in = self.steps > -length
        found[self.series[is_in], self.steps[is_in] + length - 1] = values[is_in]
        return found

    def is_fixed(self, name: str) -> bool:
        """Whether it never changes within a series."""
        codes = pd.factorize(self.table[name], use_na_sentinel=False)[0]
        return bool(len(pd.unique(self.series * len(codes) + codes)) == self.series.max() + 1)

    def seems_known_ahead(self, name: str) -> bool:
        """Flags, labels and plans do. A measure, such as the day's visitors, does not."""
        values = self.table[name]
        if kind_of(values) == "text":
            return False
        is_named = bool(PLANNED_NAME.search(name)) or is_named_like_time(name)
        if is_named or values.nunique() <= MOST_FLAG_VALUES or self.is_fixed(name):
            return True
        return self.by_calendar(pd.factorize(values)[0].astype(float), 1) is not None


def _strays(series: np.ndarray) -> float:
    """How many rows may share a step: each series has one when the clocks go back."""
    return float(max(STRAY_SHARE * len(series), min(series.max() + 1, len(series) / 100)))


def _numbers(table: pd.DataFrame, names: tuple[str, ...]) -> np.ndarray:
    codes = [pd.factorize(table[name])[0] for name in names]
    return series_numbers(np.transpose(codes) if codes else np.zeros((len(table), 0)))


def _candidates(dataset: Dataset, table: pd.DataFrame) -> list[tuple[str, ...]]:
    setup, split = dataset.setup, dataset.split
    taken = {setup.target, setup.weight, *split.time_columns, *setup.formulas}
    labels = [
        name
        for name, values in table.items()
        if name not in taken and (kind_of(values) == "category" or values.dtype.kind in "iu")
    ]
    labels.sort(key=lambda name: kind_of(table[name]) != "category")
    singles = ((name,) for name in labels[:12])
    return [(), split.series, *singles, *itertools.combinations(labels[:6], 2)]


def _unfinished(times: pd.Series, step: str) -> pd.DatetimeIndex:
    """A first or last period whose rows begin later, or end sooner, than nearly any other's."""
    ends = times.groupby(times.dt.to_period(step)).agg(["min", "max"])
    periods = ends.index
    late, early = ends["min"] - periods.start_time, periods.end_time - ends["max"]
    slack = (periods[0].end_time - periods[0].start_time) / 50
    edges = {0: late, len(periods) - 1: early}
    cut = [at for at, gaps in edges.items() if gaps.iloc[at] > gaps[1:-1].quantile(0.9) + slack]
    return periods[cut].start_time


def added_up(
    table: pd.DataFrame, time: str, series: tuple[str, ...], target: str, step: str
) -> pd.DataFrame:
    """The target's total for each series and step, with zero where a series has begun but has no
    row. Periods that the table only partly covers are left out.

    `step` is a pandas period such as "D" or "W", or "" for the times as they are."""
    table = table.dropna(subset=[time])
    times = table[time].dt.to_period(step).dt.start_time if step else table[time]
    every = np.sort(times.unique())
    if step:
        every = pd.period_range(times.min(), times.max(), freq=step).start_time
        every = every.drop(_unfinished(table[time], step))
    keys = [table[name].astype("str").fillna("(blank)") for name in series]
    totals = table[target].groupby([times, *keys], observed=True).sum()
    wide = (totals.unstack(list(series)) if series else totals.to_frame()).reindex(every)
    wide = wide.fillna(0).where(wide.notna().cummax()).rename_axis(time)
    long = wide.stack(list(series)).rename(target) if series else wide[target]
    return long.dropna().reset_index()
