"""Give a table from Python the same reading as a file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.tables.cells import Cells, Typed, as_series, stored_column
from ensemble_core.tables.kinds import kind_of, type_columns
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import Kind, ReadOptions
from ensemble_core.tables.reading import Provenance, Reading
from ensemble_core.tables.value_labels import with_meanings

# A pandas, Polars or Arrow table, a two-dimensional array, a dict, or a list of records.
Table = Any


def as_frame(table: Table) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, np.ndarray) and (table.ndim == 2 or table.dtype.names):
        return pd.DataFrame(table).infer_objects()
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        arrow = pa.table(table)
        columns = [as_series(stored_column(cells)) for cells in arrow.columns]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(arrow.column_names, axis=1)
    if isinstance(table, Mapping):
        return _from_mapping(table)
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        # As objects at first, so that a blank does not turn long whole numbers into floats.
        return pd.DataFrame(list(map(dict, table)), dtype=object).convert_dtypes()
    raise InputError(
        "Expected a DataFrame, a two-dimensional array or a list of records, but got "
        f"{type(table).__name__}. For a file, try ec.read_table(path)."
    )


def _from_mapping(table: Mapping[Any, Any]) -> pd.DataFrame:
    """One record, or a list of values for each column."""
    if not all(map(pd.api.types.is_list_like, table.values())):
        return as_frame([table])
    try:
        return pd.DataFrame(dict(table))
    except (ValueError, TypeError) as error:
        raise InputError("Give each column a list of the same length.") from error


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Each column under a distinct text name."""
    names = unique_names([str(name) for name in frame.columns], [])
    return {name: values for name, (_, values) in zip(names, frame.items(), strict=True)}


def column_names(columns: object) -> tuple[str, ...]:
    if columns is None:
        return ()
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    return (str(columns),) if is_one else tuple(map(str, columns))  # type: ignore[call-overload]


def as_given(read: pd.Series, given: pd.Series) -> pd.Series:
    """Labels that were text, such as "1" and "true", stay text, in their commonest spelling."""
    if read.dtype.kind not in "iufb" or pd.api.types.infer_dtype(given) != "string":
        return read
    written = given.reset_index(drop=True).astype("str").str.strip()
    commonest = written.groupby(read).agg(lambda spellings: spellings.mode()[0])
    return read.map(commonest).astype(pd.CategoricalDtype(commonest.tolist()))


def _origin(frame: pd.DataFrame) -> Reading | None:
    found = frame.attrs.get("ensemble_lab")
    return found.reading if isinstance(found, Provenance) else None


def _unchanged(frame: pd.DataFrame, origin: Reading) -> tuple[np.ndarray, set[str]]:
    """Where a frame's rows were in its file, and the columns that still hold what was read."""
    if (
        frame.index.dtype.kind != "i"
        or not len(frame)
        or not 0 <= frame.index.min() <= frame.index.max() < len(origin.table)
    ):
        return np.zeros(0, int), set()
    read = (
        origin.table if frame.index.equals(origin.table.index) else origin.table.take(frame.index)
    )
    same = {
        name
        for name, values in named_columns(frame).items()
        if name in read and values.equals(read[name])
    }
    return frame.index.to_numpy(), same


def written_columns(table: Table) -> tuple[dict[str, Cells], DecimalHint, ReadOptions]:
    """A table's columns for a model to read: the file's own cells, where they are still known."""
    frame = as_frame(table)
    columns: dict[str, Cells] = dict(named_columns(frame))
    if (origin := _origin(frame)) is None or origin.sheet is None:
        return columns, "usually decimal", ReadOptions()
    rows, same = _unchanged(frame, origin)
    is_whole = frame.index.equals(origin.table.index)
    for name in same:
        cells = origin.sheet.cells[name] if is_whole else origin.sheet.cells[name].take(rows)
        if not _are_bare_digits(cells, columns[name]):
            columns[name] = stored_column(cells)
    for name in origin.sheet.meanings.keys() & columns.keys():
        columns[name] = with_meanings(columns[name], origin.sheet.meanings[name])
    return columns, origin.sheet.decimal_hint, origin.options


def read_frame(table: Table, kinds: dict[str, Kind]) -> Reading:
    """Type a table. Columns that `read_table` has typed already are taken as they are."""
    frame = as_frame(table)
    columns: dict[str, Cells] = dict(named_columns(frame))
    origin, kept = _origin(frame), {}
    if origin and origin.sheet:
        rows, same = _unchanged(frame, origin)
        for name in same:
            if name in kinds and kinds[name] != kind_of(origin.table[name]):
                columns[name] = stored_column(origin.sheet.cells[name].take(rows))
                continue
            lost = origin.unreadable.get(name)
            lost = None if lost is None else lost.reindex(rows).reset_index(drop=True).dropna()
            kept[name] = Typed(frame[name].reset_index(drop=True), unreadable=lost)
    row_names = None
    if frame.index.dtype.kind == "M" and str(frame.index.name or "date") not in columns:
        row_names = str(frame.index.name or "date")  # As a column, it can decide the split.
        columns[row_names] = pd.Series(frame.index)
    rest = {name: cells for name, cells in columns.items() if name not in kept}
    options = ReadOptions(kinds={name: kind for name, kind in kinds.items() if name not in kept})
    typed = kept | type_columns(rest, options)
    reading = Reading.of(
        {name: typed[name] for name in columns}, None, origin.notes if origin else []
    )
    if origin:
        for name in origin.spellings.keys() & columns:
            if name in kept or kind_of(typed[name].values) == kind_of(origin.table[name]):
                reading.spellings[name] = origin.spellings[name]
        reading = replace(reading, options=origin.options)
    return replace(reading, table=reading.table.set_axis(frame.index), row_names=row_names)


def _are_bare_digits(cells: pa.ChunkedArray, read: pd.Series) -> bool:
    """Whole numbers that are written just as they print can be read in only one way."""
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return bool(
        read.dtype.kind == "i"
        and is_text
        and pc.all(pc.equal(cells, pa.array(read).cast(cells.type))).as_py()
    )
