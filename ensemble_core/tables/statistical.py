"""Read SPSS, Stata and SAS files."""

import io
import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ensemble_core.base.errors import InputError
from ensemble_core.tables.source import check_unpacked_size, check_width
from ensemble_core.tables.value_labels import Meanings

SAS_START = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
# How each format starts, with its name and pyreadstat's function for it.
STARTS = {
    re.compile(rb"\$FL[23]"): ("SPSS", "read_sav"),
    re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"): ("Stata", "read_dta"),
    re.compile(re.escape(SAS_START)): ("SAS", "read_sas7bdat"),
    re.compile(rb"HEADER RECORD\*{7}LIB"): ("SAS", "read_xport"),
}
DAY = 86_400
# By package: the formats that show a time, its unit in seconds, and its start, if it has one.
TIMES: dict[str, list[tuple[str, float, str | None]]] = {
    "SPSS": [
        (r"[DM]?TIME", 1, None),
        (r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR", 1, "1582-10-14"),
    ],
    "Stata": [
        (r"%-?t[cC]\+?[Hh]", 0.001, None),
        (r"%-?t[cC]", 0.001, "1960-01-01"),
        (r"%-?t?d", DAY, "1960-01-01"),
    ],
    "SAS": [
        (r"TIME|TOD|HHMM|MMSS|(?:[BE]|IS)8601T", 1, None),
        (r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|(?:[BE]|IS)8601D[NTXZ]", 1, "1960-01-01"),
        (r"(?:WEEK|WORD)?DATE|MMDDYY|DDMMYY|YYMMDD|MONYY|(?:[BE]|IS)8601DA", DAY, "1960-01-01"),
    ],
}


def format_of(data: bytes) -> tuple[str, str] | None:
    return next((found for start, found in STARTS.items() if start.match(data)), None)


def read_statistical(
    data: bytes, package: str, function: str, encoding: str | None, limited: bool
) -> tuple[pa.Table, dict[str, Meanings]]:
    """Return the cells, and each column's value labels."""
    import pyreadstat  # Late: it is slow to import.

    read = partial(getattr(pyreadstat, function), encoding=encoding)
    try:
        about = read(io.BytesIO(data), metadataonly=True)[1]
        check_width(about.number_columns)
        check_unpacked_size((about.number_rows or 0) * about.number_columns * 8, limited)
        # Its own conversion wraps a duration at 24 hours, and fails on a far date.
        table, about = read(io.BytesIO(data), disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"The file cannot be read ({error}). Choose its encoding, or save it again or as CSV."
        ) from error
    for name, shown_as in about.original_variable_types.items():
        if name in table and table[name].dtype.kind in "iuf":
            table[name] = _with_times(table[name], package, shown_as or "")
    meanings = {
        name: labels for name, labels in about.variable_value_labels.items() if name in table
    }
    for name, labels in meanings.items():
        # A scale with only its ends labelled is still a number.
        if table[name].dropna().isin(list(labels)).all():
            table[name] = table[name].map(labels)
    return pa.Table.from_pandas(table, preserve_index=False), meanings


def _with_times(values: pd.Series, package: str, shown_as: str) -> pd.Series:
    for pattern, seconds, start in TIMES[package]:
        if re.match(pattern, shown_as):
            if start is None:
                return (values * seconds).map(_duration, na_action="ignore").astype("str")
            since = (values * seconds).where(abs(values * seconds) < 1e12)
            stamps = np.datetime64(start, "ms") + (1000 * since).round().to_numpy("timedelta64[ms]")
            dates = pd.Series(stamps.astype("datetime64[us]"))
            return dates.where(dates.dt.year.between(1, 9999))
    return values


def _duration(total: float) -> str:
    minutes, seconds = divmod(round(abs(total), 6), 60)
    clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    return "-" * (total < 0) + clock
