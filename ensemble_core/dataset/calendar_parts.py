"""Times that are spelt as numbers: 20200106, Unix time, or a year beside a month."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Column, Rows, as_numbers, code_rows, describe_column
from ensemble_core.tables.options import Spelling
from ensemble_core.tables.periods import MONTH_NUMBERS

Form = Literal["year", "yyyyq", "yyyymm", "yyyyww", "yyyymmdd", "seconds", "milliseconds"]
Unit = Literal["quarter", "month", "week", "day", "day of year"]
# Each unit's highest number, and how many different ones show that a column counts in it.
UNITS: dict[Unit, tuple[int, int]] = {
    "quarter": (4, 4),
    "month": (12, 10),
    "week": (53, 40),
    "day": (31, 28),
    "day of year": (366, 40),
}
SECONDS_A_DAY = 86_400


class Part(Struct, frozen=True):
    """A column that counts within a year or a month."""

    source: int
    unit: Unit
    by_level: tuple[float, ...] = ()  # For labels such as "Mar" and "Q3", each one's number.

    def numbers(self, rows: Rows) -> np.ndarray:
        codes = rows.values[:, self.source]
        if not self.by_level:
            return codes
        is_known = (codes >= 0) & (codes < len(self.by_level))
        return np.append(self.by_level, np.nan)[np.where(is_known, codes, -1).astype(int)]


class CalendarDate(Struct, frozen=True):
    """A feature: days since 1970, from input columns."""

    source: int
    form: Form
    parts: tuple[Part, ...] = ()

    def __post_init__(self) -> None:
        require(min(self.sources) >= 0)

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source, *(part.source for part in self.parts))

    def __call__(self, rows: Rows) -> np.ndarray:
        numbers = rows.values[:, self.source]
        if self.form in ("seconds", "milliseconds"):
            return numbers / SECONDS_A_DAY / (1 if self.form == "seconds" else 1000)
        counts = {part.unit: np.nan_to_num(part.numbers(rows), nan=1) for part in self.parts}
        if self.form == "yyyymmdd":
            numbers, counts["day"] = np.divmod(numbers, 100)
        if self.form == "yyyyq":
            numbers, counts["quarter"] = np.divmod(numbers, 10)
        elif self.form != "year":
            unit: Unit = "week" if self.form == "yyyyww" else "month"
            numbers, counts[unit] = np.divmod(numbers, 100)
        month = counts.get("month", 3 * counts.get("quarter", 1) - 2)
        months = 12 * (numbers - 1970) + month - 1
        is_sane = abs(months) < 100_000
        first = np.where(is_sane, months, 0).astype("datetime64[M]").astype("datetime64[D]")
        days = first.astype(float) + counts.get("day", counts.get("day of year", 1)) - 1
        if "week" in counts:  # From the Monday of the week that holds 4 January.
            days += 3 - (days + 6) % 7 + 7 * (counts["week"] - 1)
        return np.where(is_sane, days, np.nan)

    def spelt(self, days: np.ndarray) -> dict[int, np.ndarray]:
        """By input column, the codes that spell some dates."""
        if self.form in ("seconds", "milliseconds"):
            seconds = np.round(days * SECONDS_A_DAY)
            return {self.source: seconds * (1 if self.form == "seconds" else 1000)}
        dates = pd.DatetimeIndex(np.round(days).astype(int).astype("datetime64[D]"))
        weeks = dates.isocalendar()
        by_week = self.form == "yyyyww" or any(part.unit == "week" for part in self.parts)
        year = np.asarray(weeks["year"] if by_week else dates.year, float)
        units = (dates.quarter, dates.month, weeks["week"], dates.day, dates.day_of_year)
        counts = {unit: np.asarray(one, float) for unit, one in zip(UNITS, units, strict=True)}
        forms = {
            "year": year,
            "yyyyq": 10 * year + counts["quarter"],
            "yyyymm": 100 * year + counts["month"],
            "yyyyww": 100 * year + counts["week"],
            "yyyymmdd": 10_000 * year + 100 * counts["month"] + counts["day"],
        }
        found = {self.source: forms[self.form]}
        for part in self.parts:
            numbers = counts[part.unit]
            levels = {number: level for level, number in enumerate(part.by_level)}
            codes = [levels.get(number, np.nan) for number in numbers] if levels else numbers
            found[part.source] = np.array(codes, float)
        return found

    def column(self, inputs: Sequence[Column]) -> Column:
        name = " and ".join(inputs[source].name for source in self.sources)
        return Column(name if self.parts else f"{name} (as a date)", "date")


def form_of(numbers: np.ndarray) -> Form | None:
    """How whole numbers spell a time, if all of them do."""
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or (numbers % 1).any():
        return None

    def within(values: np.ndarray, low: float, high: float) -> bool:
        return bool(low <= values.min() and values.max() <= high)

    last_two = numbers % 100
    if within(numbers, 1800, 2100):
        return "year"
    if within(numbers, 1900_1, 2100_4) and within(numbers % 10, 1, 4):
        return "yyyyq"
    if within(numbers, 1900_01, 2100_53) and within(last_two, 0, 53):
        return "yyyymm" if within(last_two, 1, 12) else "yyyyww"
    if within(numbers, 1900_01_01, 2100_12_31):
        is_date = within(last_two, 1, 31) and within(numbers // 100 % 100, 1, 12)
        return "yyyymmdd" if is_date else None
    if within(numbers, 9e8, 2.2e9):
        return "seconds"
    return "milliseconds" if within(numbers, 9e11, 2.2e12) else None


def part_of(position: int, column: Column, codes: np.ndarray, *, in_month: bool) -> Part | None:
    """The unit that a column counts in, if its values show one."""
    by_level = tuple(map(_number_of_label, column.levels))
    if column.kind not in ("number", "category") or 0 in by_level:
        return None
    numbers = Part(0, "day", by_level).numbers(Rows(codes[:, None]))
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if not len(distinct) or distinct[0] < 0 or (distinct % 1).any():
        return None
    for unit, (highest, fewest) in UNITS.items():
        starts_right = distinct[0] >= 1 or unit == "week"
        fits = starts_right and distinct[-1] <= highest and len(distinct) >= fewest
        fits &= unit != "day of year" or distinct[-1] > 350
        if fits and (unit == "day") == in_month:
            return Part(position, unit, by_level)
    return None


def _number_of_label(label: str) -> float:
    """Zero for a label that is no month and no numbered period."""
    found = re.fullmatch(r"(?i)(?:q|qtr|m|w|wk|week)? ?(\d\d?)", label)
    return float(found[1] if found else MONTH_NUMBERS.get(label.lower(), 0))


def calendar_date(
    inputs: Sequence[Column], rows: Rows, names: Sequence[str]
) -> CalendarDate | None:
    """The date that some columns spell, the largest unit first. None if the first is one already,
    or is only a count."""
    positions = {column.name: position for position, column in enumerate(inputs)}
    source = positions[names[0]]
    form = form_of(rows.values[:, source]) if inputs[source].kind == "number" else None
    parts: list[Part] = []
    for position in (positions[name] for name in names[1:] if name in positions):
        in_month = form == "yyyymm" or any(part.unit == "month" for part in parts)
        if part := part_of(position, inputs[position], rows.values[:, position], in_month=in_month):
            parts.append(part)
    if form is None or (form == "year" and not parts):
        return None
    return CalendarDate(source, form, tuple(parts))


def times_of(table: pd.DataFrame | dict[str, pd.Series], names: Sequence[str]) -> np.ndarray:
    """Each row's time as a number, from the columns that hold it. Blanks stay blank."""
    if table[names[0]].dtype.kind == "M":
        return as_numbers(table[names[0]])
    inputs = [describe_column(name, table[name], None, Spelling()) for name in names]
    rows = code_rows(inputs, table)
    date = calendar_date(inputs, rows, names)
    return date(rows) if date else rows.values[:, 0]
