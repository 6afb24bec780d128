"""Write tables that spreadsheets open safely: no cell becomes a formula."""

import datetime
import io
import tempfile
from contextlib import suppress
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensemble_core.base.errors import InputError
from ensemble_core.tables import numbers
from ensemble_core.tables.cells import count, to_cells
from ensemble_core.tables.layout import unique_names

EXCEL_ROWS, EXCEL_CELL_LENGTH = 1_048_575, 32_767


def to_arrow(table: pd.DataFrame) -> pa.Table:
    """A table of results, with its index as a column if that has a name."""
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    columns = [
        pa.array(one) if one.dtype.kind in "iuf" else to_cells(one) for _, one in table.items()
    ]
    return pa.table(columns, unique_names(list(map(str, table.columns)), []))


def _is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _defused(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A leading apostrophe keeps a cell as text. Numbers such as -5 are left alone."""
    risky = pc.match_substring_regex(cells, r"^(?:\s*[-=+@]|[\t\r])")
    if not count(risky):
        return cells
    bare = pc.utf8_trim(cells, " ")
    is_number = pc.or_(numbers.fits(bare, "."), numbers.fits(bare, ","))
    return pc.if_else(pc.and_not(risky, is_number), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _flat(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Lists, booleans and the like as text."""
    is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return cells if is_number or _is_text(cells) else to_cells(cells.to_pandas())


def write_csv(file: IO[bytes], table: pa.Table) -> None:
    names = _defused(pa.chunked_array([table.column_names]))
    columns = [_defused(cells) if _is_text(cells) else cells for cells in map(_flat, table.columns)]
    if not all(
        pc.all(pc.string_is_ascii(one), min_count=0).as_py()
        for one in [names, *columns]
        if _is_text(one)
    ):
        file.write("\ufeff".encode())  # Without it, Excel garbles accents.
    pyarrow.csv.write_csv(pa.table(columns, names.to_pylist()), file)


def write_excel(file: IO[bytes], table: pa.Table) -> None:
    import xlsxwriter

    columns = [_typed(_flat(cells)) for cells in table.columns]
    lengths = [pc.max(pc.utf8_length(cells)).as_py() or 0 for cells in columns if _is_text(cells)]
    if len(table) > EXCEL_ROWS or max(lengths, default=0) > EXCEL_CELL_LENGTH:
        raise InputError(
            "The table has more rows, or a longer cell, than Excel can hold. Choose CSV."
        )
    try:
        # Its drafts go in a folder of their own, which is removed whatever happens.
        with tempfile.TemporaryDirectory(prefix="ensemble-lab-") as drafts:
            book = xlsxwriter.Workbook(
                packed := io.BytesIO(),
                {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": drafts},
            )
            sheet, as_date = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
            writers = {
                str: sheet.write_string,
                datetime.date: lambda *cell: sheet.write_datetime(*cell, as_date),
            }
            lines = zip(*(cells.to_pylist() for cells in columns), strict=True)
            for row, line in enumerate([table.column_names, *lines]):
                for at, cell in enumerate(line):
                    if cell is not None:
                        writers.get(type(cell), sheet.write_number)(row, at, cell)
            book.close()
    except (OSError, xlsxwriter.exceptions.FileCreateError) as error:
        raise InputError(f"Cannot make the Excel file: {error}. Free some disk space.") from error
    file.write(packed.getbuffer())


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as numbers and dates as dates, where Excel then shows them as they were written."""
    if pa.types.is_integer(cells.type):
        cells = cells.cast(pa.string())
    if not _is_text(cells):
        return cells

    def all_match(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())

    digits = pc.max(pc.count_substring_regex(cells, r"\d")).as_py() or 0
    if digits <= 15 and all_match(r"^(?:0|-?(?:0\.\d*[1-9]|[1-9]\d*(?:\.\d*[1-9])?))$"):
        return pc.cast(cells, pa.float64())
    with suppress(pa.ArrowInvalid):
        return pc.cast(cells, pa.date32()) if all_match(r"^(?:19|20)\d\d-\d\d-\d\d$") else cells
    return cells
