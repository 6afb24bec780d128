"""Weeks, months, quarters and half-years, such as 2021-W05 and Q3 2021, as their first days."""

import calendar
import datetime
import re

import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables.cells import as_mask, count, to_cells

_YEAR = r"(?:fy ?)?(?P<year>(?:19|20)\d\d)"
_GAP = r"[-_/:, ]{0,2}"
_PERIOD = r"(?P<unit>w|wk|week|kw|m|q|qtr|quarter|h)[-. ]?(?P<number>\d\d?)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_YEAR}{_GAP}{_PERIOD}(?:-(?P<weekday>[1-7]))?",
        rf"{_PERIOD}[-_/, ]{{1,2}}{_YEAR}",
        rf"(?P<number>[1-4])(?P<unit>q|h){_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}(?P<name>[a-z]{{3,9}})",
        rf"{_YEAR}[-/](?P<season>1[3-9]|[2-9]\d|00)",
        rf"{_YEAR}[/_](?P<number>\d\d?)",
        rf"(?P<number>\d\d?)[-/]{_YEAR}",
        r"(?P<unit>q|h)(?P<number>[1-4])[-/ '’]{1,2}(?:fy)?(?P<year>\d\d)",
    )
]
# As Excel shows a month. It is left alone where the numbers are more like days.
_MONTH_AND_YEAR = re.compile(r"(?P<name>[a-z]{3})[-'’](?P<year>\d\d)", re.IGNORECASE)
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
MONTH_NUMBERS = {
    name.lower(): number
    for names in (calendar.month_abbr, calendar.month_name)
    for number, name in enumerate(names)
    if name
}


def as_dates(cells: pa.ChunkedArray, *, are_known: bool = False) -> pa.ChunkedArray:
    """Rewrite each period as its first day. Any other cell stays as it is."""
    forms = [*_FORMS, *[_MONTH_AND_YEAR] * (are_known or _are_months(cells))]
    is_period = _match(cells, forms)
    if not count(is_period):
        return cells
    texts = cells.to_pandas()
    chosen = as_mask(is_period)
    texts[chosen] = [_first_day(text, forms) for text in texts[chosen]]
    return to_cells(texts)


def _match(cells: pa.ChunkedArray, forms: list[re.Pattern[str]]) -> pa.ChunkedArray:
    any_form = "|".join(re.sub(r"\?P<\w+>", "?:", form.pattern) for form in forms)
    return pc.match_substring_regex(cells, f"^(?:{any_form})$", ignore_case=True)


def _are_months(cells: pa.ChunkedArray) -> bool:
    """Whether Jan-21 is in 2021: the numbers run on, and each comes with many months."""
    found = pc.unique(cells.filter(_match(cells, [_MONTH_AND_YEAR]))).to_pylist()
    numbers = {int(text[-2:]) for text in found}
    are_days = {1, 30} <= numbers and max(numbers) <= 31
    return bool(found) and len(found) >= 4 * len(numbers) and not are_days


def _first_day(text: str, forms: list[re.Pattern[str]]) -> str:
    parts = next((found.groupdict() for form in forms if (found := form.fullmatch(text))), None)
    if parts is None:
        return text
    year = int(parts["year"])
    year += 0 if year > 99 else 2000 if year < 40 else 1900
    if season := parts.get("season"):  # As in 2019/20.
        return f"{year}-07-01" if int(season) == (year + 1) % 100 else text
    number = int(parts.get("number") or MONTH_NUMBERS.get(parts.get("name", "").lower(), 0))
    months = _MONTHS_IN.get(parts.get("unit", "m")[0].lower())
    if months is None:
        # Counted on from week 1, so that weeks 0 and 53 of any calendar stay in order.
        first = datetime.date.fromisocalendar(year, 1, int(parts.get("weekday") or 1))
        return str(first + datetime.timedelta(weeks=number - 1)) if number <= 53 else text
    month = (number - 1) * months + 1
    return str(datetime.date(year, month, 1)) if 1 <= month <= 12 else text
