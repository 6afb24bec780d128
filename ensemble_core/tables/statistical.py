"""Read SPSS, Stata and SAS files, with their value labels."""

import io
import re

import pyarrow as pa

from ensemble_core.base.errors import InputError
from ensemble_core.tables.source import check_unpacked_size, check_width

SAS_START = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
# How each format starts, with its name and pyreadstat's function for it.
STARTS = {
    re.compile(rb"\$FL[23]"): ("SPSS", "read_sav"),
    re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"): ("Stata", "read_dta"),
    re.compile(re.escape(SAS_START)): ("SAS", "read_sas7bdat"),
    re.compile(rb"HEADER RECORD\*{7}LIB"): ("SAS", "read_xport"),
}


def format_of(data: bytes) -> tuple[str, str] | None:
    return next((found for start, found in STARTS.items() if start.match(data)), None)


def read_statistical(data: bytes, function: str, limited: bool) -> pa.Table:
    import pyreadstat  # Late: it is slow to import.

    read = getattr(pyreadstat, function)
    try:
        about = read(io.BytesIO(data), metadataonly=True)[1]
        check_width(about.number_columns)
        check_unpacked_size((about.number_rows or 0) * about.number_columns * 8, limited)
        table, about = read(io.BytesIO(data), dates_as_pandas_datetime=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"The file cannot be read ({error}). Save it again, or as CSV.") from error
    for name, meanings in about.variable_value_labels.items():
        # A scale with only its ends labelled is still a number.
        if name in table and table[name].dropna().isin(list(meanings)).all():
            table[name] = table[name].map(meanings)
    return pa.Table.from_pandas(table, preserve_index=False)
