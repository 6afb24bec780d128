"""Read the usual spellings of dates and times."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?i:[ap]m))?(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?"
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
    stamps = np.full(len(cells), np.datetime64("NaT"), "datetime64[us]")
    found = day_codes >= 0
    stamps[found] = midnights[day_codes[found]] + clocks[time_codes[found]]
    return pd.Series(stamps)


def _timestamps(texts: pd.Index, *, day_first: bool) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        stamps = pd.to_datetime(
            texts, format="mixed", dayfirst=day_first, errors="coerce", utc=True
        )
    return np.array(stamps.tz_localize(None), "datetime64[us]")
