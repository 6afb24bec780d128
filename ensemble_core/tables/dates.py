"""Read the usual spellings of dates and times."""

import calendar
import datetime
import re
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables.cells import as_mask, count, to_cells

FIRST_PAST_YEAR = np.datetime64("2040")  # A two-digit year from 40 is in the last century.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?i:[a-z]{0,6})\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_TWO_WAY = rf"\d\d?[/-]\d\d?[/-]{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
_ONE_WAY = (
    r"(?:[12]\d{3}|9999)[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0\d|1[0-2])"
    rf"|(?:[A-Za-z]{{3,9}},? )?(?:{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}|{_MONTH} {_DAY},? {_YEAR})"
    rf"|{_MONTH}[ -]\d{{4}}"
)
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?i:[ap]m))?"
_TIME = rf"{_CLOCK}(?:{_ZONE})?"
_YEAR_TO_DAY = r"^(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?) ?[日일.]?"
_NAMED_MONTH = (
    r"^(?:[\w-]+\.?,? )??(\d\d?)(?:\.|er|º)?[ -]?(?:de )?([^\W\d]+)\.?[ -](?:de "
    r")?(\d{4}|\d\d\b)(?: ?[гr]\.)?"
)
_SHORT = r"^(?P<first>\d\d)[-/.](?P<second>\d\d)[-/.](?P<third>\d\d)\b"
LANGUAGES = ["de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl", "tr", "ru", "uk", "cs"]
EXCEL_EPOCH = np.datetime64("1899-12-30", "us")
_PATTERN = rf"^(?P<day>{_TWO_WAY}|{_ONE_WAY})(?:(?:T|,? +)(?P<time>{_TIME}))?$"


def fits(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, _PATTERN)


def are_two_way(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, rf"^(?:{_TWO_WAY})")


def _two_way_parts(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    starts = pc.unique(pc.utf8_slice_codeunits(cells, 0, 10)).drop_null()
    parts = pc.extract_regex(starts, r"^(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.]")
    first, second = (
        pc.struct_field(parts.drop_null(), at).cast("int64").to_numpy() for at in (0, 1)
    )
    return starts.filter(parts.is_valid()), first, second


def day_first_clue(cells: pa.ChunkedArray) -> bool | None:
    """Whether the day comes first, or None when the cells do not settle it."""
    _, first, second = _two_way_parts(cells)
    days_first, days_second = (first > 12).any(), (second > 12).any()
    return bool(days_first) if days_first != days_second else None


def first_of_month_clue(cells: pa.ChunkedArray) -> bool | None:
    """Whether the day comes first, if one part is always 1 and the other runs as months do."""
    starts, first, second = _two_way_parts(cells)
    for day_first, days, months in ((True, first, second), (False, second, first)):
        distinct = len(set(months))
        if (days == 1).all() and (
            distinct == 12 or (distinct > 1 and len(starts) >= 2 * distinct and months.max() > 6)
        ):
            return day_first
    return None


def two_way_example(cells: pa.ChunkedArray) -> str | None:
    """A date such as 01/02/2024, whose value depends on the order."""
    starts, first, second = _two_way_parts(cells)
    found = np.flatnonzero((first != second) & (first <= 12) & (second <= 12))
    return str(starts[found[0]].as_py()) if len(found) else None


def parse(cells: pa.ChunkedArray, day_first: bool) -> pd.Series:
    """Dates and times, in UTC where they name a zone. Any other cell becomes blank."""
    try:
        pc.cast(cells[:100], pa.timestamp("us"))  # A failing cast is slow, so try a few first.
        return pc.cast(cells, pa.timestamp("us")).to_pandas()
    except pa.ArrowInvalid:
        parts = pc.extract_regex(cells, _PATTERN)
    # Days and times repeat, so each distinct one is parsed once.
    day_codes, days = pd.factorize(pc.struct_field(parts, "day").to_pandas())
    time_codes, times = pd.factorize(pc.struct_field(parts, "time").to_pandas())
    two_way = days.str.fullmatch(_TWO_WAY)
    midnights = _timestamps(days.where(~two_way), day_first=False)
    midnights[two_way] = _timestamps(days[two_way], day_first=day_first)
    is_last_century = ~days.str.contains(r"\d{4}") & (midnights >= FIRST_PAST_YEAR)
    midnights[is_last_century] = pd.Index(midnights[is_last_century]) - pd.DateOffset(years=100)
    clocks = _timestamps("2000-01-01 " + times, day_first=False) - np.datetime64("2000-01-01")
    stamps = np.full(len(cells), np.datetime64("NaT", "us"))
    found = day_codes >= 0
    stamps[found] = midnights[day_codes[found]] + clocks[time_codes[found]]
    if not found.all():
        stamps[~found] = _from_digits(cells.filter(~found))
    return pd.Series(stamps)


def _timestamps(texts: pd.Index, *, day_first: bool) -> np.ndarray:
    stamps = pd.to_datetime(texts, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return np.array(stamps.tz_localize(None), "datetime64[us]")


def are_serials(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Days as a spreadsheet counts them, from 1954 to 2064: dates that lost their format."""
    return pc.match_substring_regex(cells, r"^[2-5]\d{4}(?:\.\d+)?$")


@cache
def _month_numbers() -> dict[str, int]:
    from babel.dates import get_month_names  # Late: most files never need it.

    widths: tuple[Literal["abbreviated", "wide"], ...] = ("abbreviated", "wide")
    return {
        name.lower().rstrip("."): number
        for language in [*LANGUAGES[::-1], "en"]
        for width in widths
        for number, name in get_month_names(width, locale=language).items()
    } | {"mär": 3, "mrz": 3, "sep": 9}


def in_english(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rewrite dates such as 31. März 2024 and 2024年3月31日 as 2024-3-31."""
    is_other = pc.and_not(
        pc.match_substring_regex(cells, r"^\D{0,16}\d.*[\p{L} ].*\d"), fits(cells)
    )
    if not count(is_other):
        return cells

    def numbered_month(found: re.Match[str]) -> str:
        month = _month_numbers().get(found[2].lower())
        return f"{found[1]} {calendar.month_abbr[month]} {found[3]}" if month else found[0]

    texts = cells.to_pandas()
    others = texts[as_mask(is_other)].str.replace(_YEAR_TO_DAY, r"\1-\2-\3", regex=True)
    texts[others.index] = [re.sub(_NAMED_MONTH, numbered_month, one) for one in others]
    return to_cells(texts)


def year_first_clue(cells: pa.ChunkedArray) -> tuple[bool | None, str | None]:
    """Whether dates such as 24/01/31 start with the year; or else a cell that leaves it open."""
    short = cells.filter(pc.match_substring_regex(cells, _SHORT))
    if not len(short):
        return None, None
    parts = pc.extract_regex(short, _SHORT)
    first, second, third = (pc.struct_field(parts, at).cast("int64").to_numpy() for at in range(3))
    if (first > 31).any() or (first == 0).any():
        return True, None
    if (second > 12).any() or (third > 31).any() or (third == 0).any():
        return False, None
    # Days run through most of their values, and years through few.
    firsts, thirds = np.ptp(first) + 1, np.ptp(third) + 1
    if len(short) >= 5 and max(firsts, thirds) > 2 * min(firsts, thirds):
        return bool(firsts < thirds), None
    this_year = datetime.date.today().year % 100
    is_far_ahead = third > this_year + 1
    if is_far_ahead.any() and (first <= this_year + 1).all():
        return None, str(short[is_far_ahead.argmax()])
    return False, None


def with_whole_years(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.replace_substring_regex(cells, r"^([0-3]\d[-/.]\d\d[-/.]\d\d\b)", r"20\1")
    return pc.replace_substring_regex(cells, r"^([4-9]\d[-/.]\d\d[-/.]\d\d\b)", r"19\1")


def order_doubts(cells: pa.ChunkedArray, day_first: bool) -> dict[str, np.ndarray]:
    """The cells whose day and month are, or may well be, the other way round."""
    parts = pc.extract_regex(cells, r"^(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.]")
    first, second = (
        pc.struct_field(parts, at).cast("int64").fill_null(0).to_numpy() for at in (0, 1)
    )
    day, month = (first, second) if day_first else (second, first)
    order = "day-first" if day_first else "month-first"
    doubts = {f"is not {order}, unlike in training": month > 12}
    if (month > 12).sum() > max(1, (day > 12).sum()):
        reason = f"was read {order} as in training, though other rows are not"
        doubts[reason] = (day != month) & (np.maximum(day, month) <= 12)
    return doubts


def times_and_zones(cells: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Which cells have a time of day, and which of those name a zone."""
    has_time = as_mask(pc.match_substring(cells, ":"))
    return has_time, as_mask(pc.match_substring_regex(cells, f"{_CLOCK}{_ZONE}$"))


def _from_digits(cells: pa.ChunkedArray) -> np.ndarray:
    """Dates as bare numbers: 2021, 202103, 20210331, a spreadsheet's serial, or Unix time."""
    texts = pd.Index(cells.to_pandas(), dtype="str")
    stamps = np.full(len(texts), np.datetime64("NaT", "us"))
    for length, form in ((4, "%Y"), (6, "%Y%m"), (8, "%Y%m%d")):
        found = texts.str.fullmatch(rf"[12]\d{{{length - 1}}}")
        stamps[found] = pd.to_datetime(texts[found], format=form, errors="coerce")
    for length, unit in ((10, "s"), (13, "ms")):
        found = texts.str.fullmatch(rf"1\d{{{length - 1}}}")
        stamps[found] = pd.to_datetime(texts[found].astype("int64"), unit=unit)
    found = as_mask(are_serials(cells))
    stamps[found] = EXCEL_EPOCH + (texts[found].astype(float).to_numpy() * 86_400).round().astype(
        "timedelta64[s]"
    )
    return stamps
