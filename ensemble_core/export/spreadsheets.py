"""Write tables that spreadsheets open safely: no cell becomes a formula."""

from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensemble_core.base.errors import InputError
from ensemble_core.tables import numbers
from ensemble_core.tables.kinds import to_cells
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
    if not numbers.count(risky):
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
    with xlsxwriter.Workbook(
        file, {"constant_memory": True, "nan_inf_to_errors": True}
    ) as workbook:
        sheet = workbook.add_worksheet()
        lines = zip(*(cells.to_pylist() for cells in columns), strict=True)
        for row, line in enumerate([table.column_names, *lines]):
            for at, cell in enumerate(line):
                if cell is not None:
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(
                        row, at, cell
                    )


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as numbers, where that changes no digit."""
    if pa.types.is_integer(cells.type):
        cells = cells.cast(pa.string())
    plain = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$"
    is_numeric = _is_text(cells) and pc.all(pc.match_substring_regex(cells, plain)).as_py()
    return pc.cast(cells, pa.float64()) if is_numeric else cells
