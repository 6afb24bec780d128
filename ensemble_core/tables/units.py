"""Numbers with a unit, times of day and durations."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables.cells import count
from ensemble_core.tables.options import CLOCK

KNOWN_UNIT = (
    r"(?:[kmcµun]?[gmlL]|[kM]?Wh?|[kMG]?Hz|[kMG]?Pa|[kKMGT]B|°[CF]?|lbs?|oz|ft|in|mi|mph|km/h|m/s"
    r"|m[²³2]|sq ?ft|kcal|cc|hp|rpm|ms|s|sec|mins?|h|hrs?|yrs?|years?|days?)"
)
# An unknown unit needs a space before it, or codes such as 12B would be measures.
_MEASURE = (
    r"^(?P<amount>[-+−]?[\d.,]*\d)"
    rf"(?P<unit> ?{KNOWN_UNIT}|[ \x{{a0}}][\p{{L}}°][\p{{L}}/²³.]{{0,11}}|\p{{Han}}{{1,2}})$"
)
_CLOCK = (
    r"^(-?)(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([apAP])\.?[mM]\.?)?$"
)
_SPELT_OUT = (
    r"^(?i:(?:\d+(?:\.\d+)? ?(?:d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?),? ?)+"
    r"|P(?:\d+D)?T[\d.HMS]+)$"
)
FEW_VALUES = 12


def are_clocks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, _CLOCK)


def unit_of(sample: pa.ChunkedArray) -> str | None:
    """The one unit that nearly all cells carry, or CLOCK."""
    needed = 0.9 * len(sample)
    if not len(sample) or count(pc.match_substring_regex(sample, r"^[-+−\dP]")) < needed:
        return None
    if count(are_clocks(sample)) >= needed:
        return CLOCK
    units = _parts(sample)[1].drop_null().to_pandas().value_counts()
    if len(units) and units.iloc[0] >= needed:
        return str(units.index[0])
    # In metres and miles, m alone is no minute.
    has_time = count(pc.match_substring_regex(sample, r"(?i)\d ?(?:[dhs]|min)"))
    return CLOCK if has_time and count(fits(sample, CLOCK)) >= needed else None


def are_labels(sample: pa.ChunkedArray) -> bool:
    """A few values that repeat, such as "36 months" and "60 months", read best as they are."""
    return len(pc.unique(sample)) <= min(FEW_VALUES, len(sample) / 5)


def fits(cells: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    if unit == CLOCK:
        return pc.or_(are_clocks(cells), pc.match_substring_regex(cells, _SPELT_OUT))
    return pc.equal(_parts(cells)[1], _singular(pa.chunked_array([[unit]]))[0].as_py()).fill_null(
        False
    )


def without_unit(cells: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """The amounts alone. A cell in another unit keeps it, and so is not read as a number."""
    return pc.if_else(fits(cells, unit), _parts(cells)[0], cells)


def seconds(cells: pa.ChunkedArray) -> pd.Series:
    """Times since midnight, or durations. Any other cell becomes blank."""
    codes, texts = pd.factorize(pc.if_else(fits(cells, CLOCK), cells, None).to_pandas())
    parts = texts.str.extract(_CLOCK)
    days, hours, minutes, rest = (parts[at].astype(float) for at in range(1, 5))
    hours = hours.where(parts[5].isna(), hours % 12 + 12 * parts[5].isin(["p", "P"]))
    found = ((days.fillna(0) * 24 + hours) * 60 + minutes) * 60 + rest.fillna(0)
    found = np.array(found * np.where(parts[0] == "-", -1, 1), float)
    spelt = texts[np.isnan(found)].str.replace(r"(?i)\b(\d*(?:hr|min|sec))s", r"\1", regex=True)
    spelt = spelt.str.replace(r"(\d ?)d\b", r"\1D", regex=True)
    found[np.isnan(found)] = pd.to_timedelta(spelt, errors="coerce").total_seconds()
    return pd.Series(np.append(found, np.nan)[codes])


def as_clock(total: float) -> str:
    minutes, rest = divmod(round(abs(total)), 60)
    return f"{'-' * (total < 0)}{minutes // 60}:{minutes % 60:02}" + (f":{rest:02}" if rest else "")


def _parts(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    parts = pc.extract_regex(cells, _MEASURE)
    unit = pc.utf8_trim_whitespace(pc.struct_field(parts, "unit"))
    return pc.struct_field(parts, "amount"), _singular(unit)


def _singular(units: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(units, r"^(\p{L}{2,})s\.?$", r"\1")
