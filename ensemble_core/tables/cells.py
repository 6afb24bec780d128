"""Columns of text cells, and the columns that they are converted to."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.tables.options import Note, Question, Spelling

SAMPLE_CELLS = 1000
Cells: TypeAlias = pa.ChunkedArray | pd.Series


@dataclass
class Typed:
    """One converted column."""

    values: pd.Series
    spelling: Spelling = field(default_factory=Spelling)
    notes: list[Note] = field(default_factory=list)
    question: Question | None = None
    likely: Spelling | None = None  # Its answer, unless another column says otherwise.
    unreadable: pd.Series | None = None  # The words that were read as blank, by row.
    doubts: dict[str, np.ndarray] = field(default_factory=dict)  # Rows unlike training, by reason.


def count(mask: pa.ChunkedArray) -> int:
    return int(pc.sum(mask).as_py() or 0)


def as_mask(mask: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(mask.fill_null(False).to_numpy(zero_copy_only=False), bool)


def cell_text(value: object) -> str:
    """Write a stored value as a clean CSV would."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


def to_cells(values: pd.Series) -> pa.ChunkedArray:
    """Any column as text. Whole numbers have no decimal point, whatever their dtype."""
    if values.dtype.kind == "f":
        whole = (values % 1 == 0) & (values.abs() < 1e15)
        values = values.astype("str").mask(whole, values.where(whole).astype("Int64").astype("str"))
    try:
        cells = pa.array(values.astype("str"), pa.large_string(), from_pandas=True)
    except UnicodeError as error:
        raise InputError(f"'{values.name}' is not UTF-8 text. Decode it, or drop it.") from error
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def as_series(column: Cells) -> pd.Series:
    return column if isinstance(column, pd.Series) else pd.Series(column, dtype="str")


def rows_of(column: Cells, positions: np.ndarray) -> Cells:
    found = column.take(positions)
    return found.reset_index(drop=True) if isinstance(found, pd.Series) else found


def sample_of(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Filled cells from the start, the middle and the end."""
    if len(cells) <= SAMPLE_CELLS:
        return cells.drop_null()
    if cells.null_count > len(cells) / 2:
        return sample_of(cells.drop_null())
    starts = np.linspace(0, len(cells) - SAMPLE_CELLS // 10, 10).astype(int)
    pieces = [chunk for at in starts for chunk in cells.slice(at, SAMPLE_CELLS // 10).chunks]
    return pa.chunked_array([pa.concat_arrays(pieces)]).drop_null()


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, None, cells) if count(empty) else cells


def stored_column(cells: pa.ChunkedArray) -> Cells:
    """A column from a typed format: as it is where its type says enough, and else as text."""
    kind = cells.type
    if kind == pa.string():
        return cells
    if pa.types.is_dictionary(kind):
        # Polars holds its labels as views, which Arrow cannot pick from.
        values = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        chunks = [chunk.dictionary.cast(values).take(chunk.indices) for chunk in cells.chunks]
        return stored_column(pa.chunked_array(chunks, values))
    if pa.types.is_decimal(kind) or (pa.types.is_integer(kind) and cells.null_count):
        floats = cells.cast(pa.float64(), safe=False)
        is_long = (pc.max(pc.abs(floats)).as_py() or 0) >= 1e15  # A float would merge such ids.
        return cells.cast(pa.string()) if is_long else floats.to_pandas()
    if "binary" in str(kind) and not pa.types.is_nested(kind):
        texts = [one and one.decode(errors="backslashreplace") for one in cells.to_pylist()]
        return pa.chunked_array([[one or None for one in texts]], pa.string())
    if pa.types.is_nested(kind):
        return pa.chunked_array(
            [[cell_text(one) or None for one in cells.to_pylist()]], pa.string()
        )
    return cells.to_pandas(date_as_object=False)
