"""The one reader, for the app, the command line and Python."""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.tables import formats, source
from ensemble_core.tables.delimited import SEPARATORS, split_cells
from ensemble_core.tables.kinds import DEFAULTS, Dots, type_columns
from ensemble_core.tables.layout import find_table, unique_names
from ensemble_core.tables.options import Kind, Note, Question, ReadOptions, Spelling

USUAL = (Spelling(), Spelling(decimal="."))


@dataclass
class Sheet:
    """A file's table before typing: named columns whose cells are as they were written."""

    cells: pa.Table
    format: str
    notes: list[Note] = field(default_factory=list)
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    name: str | None = None
    names: list[str] = field(default_factory=list)  # Every sheet of the workbook.
    kinds: dict[str, Kind] = field(default_factory=dict)  # What the file itself declares.

    def columns(self) -> dict[str, pa.ChunkedArray | pd.Series]:
        return {
            name: cells if cells.type == pa.string() else _stored_column(cells)
            for name, cells in zip(self.cells.column_names, self.cells.columns, strict=True)
        }

    @property
    def dots(self) -> Dots:
        """Formats that store numbers as such write them with a dot. Text may not."""
        if self.separator is None:
            return "decimal"
        return "either" if self.separator == ";" else "usually decimal"

    def describe(self) -> str:
        parts = [self.format, self.encoding, self.name and f"sheet '{self.name}'"]
        if self.separator and self.cells.num_columns > 1:
            parts.append(f"separated by {SEPARATORS.get(self.separator, repr(self.separator))}")
        if self.header_row is not None:
            parts.append(f"header in row {self.header_row}" if self.header_row else "no header")
        return ", ".join(filter(None, parts))


@dataclass
class Reading:
    """A typed table, what was done to get it, and what only the user can decide."""

    table: pd.DataFrame
    sheet: Sheet
    notes: list[Note]
    questions: list[Question]
    spellings: dict[str, Spelling]

    def settled(self) -> pd.DataFrame:
        """The table, unless part of it could be read in two ways."""
        if self.questions:
            raise InputError(self.questions[0].with_fix())
        return self.table


def read_table(file: source.Source, **options: Any) -> pd.DataFrame:
    """Read a path, bytes or an open file as a typed DataFrame.

    Options override the guesses: separator, encoding, header_row, sheet, decimal, day_first,
    kinds, keep_rows and unmerged. A file that can be read in two ways raises InputError.
    """
    reading = read(file, read_options(options))
    table = reading.settled()
    # Plain values, since pandas writes attrs into Parquet files as JSON.
    table.attrs["spellings"] = msgspec.to_builtins(reading.spellings)
    table.attrs["notes"] = [note.text for note in reading.notes]
    return table


def read_options(options: dict[str, Any]) -> ReadOptions:
    try:
        return msgspec.convert(options, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"A reading option is wrong: {error}.") from error


def read(file: source.Source, options: ReadOptions = DEFAULTS) -> Reading:
    sheet = open_sheet(file, options)
    options = msgspec.structs.replace(options, kinds=sheet.kinds | options.kinds)
    typed = type_columns(sheet.columns(), options, dots=sheet.dots)
    table = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    spellings = {name: one.spelling for name, one in typed.items() if one.spelling not in USUAL}
    return Reading(
        table,
        sheet,
        sheet.notes + [note for column in typed.values() for note in column.notes],
        [column.question for column in typed.values() if column.question],
        spellings,
    )


def open_sheet(
    file: source.Source, options: ReadOptions = DEFAULTS, *, keep_gaps: bool = False
) -> Sheet:
    """Recognise the format by content, since names mislead, and find the table.

    `keep_gaps` keeps rows of empty cells inside the table, though never mere empty lines.
    """
    data, limited = source.fetch(file)
    data = source.unpack(data, limited)
    if not data or data.isspace():
        raise InputError("The file is empty. Choose a file with a header and some rows.")
    if data.startswith(b"PAR1"):
        return _named(formats.read_parquet(data, limited), "Parquet")
    if source.is_workbook(data):
        grid, name, names = formats.read_workbook(data, options.sheet, limited)
        layout = find_table(grid, options, keep_gaps=keep_gaps)
        return Sheet(
            layout.cells,
            "Excel",
            layout.notes,
            header_row=layout.header_row,
            name=name,
            names=names,
        )

    data, encoding = source.to_utf8(data, options.encoding)
    if formats.JSON_START.match(data):
        return _named(formats.read_json(data), "JSON")
    if formats.ARFF_START.match(data):
        cells, kinds = formats.read_arff(data)
        sheet = _named(cells, "ARFF")
        sheet.kinds = kinds
        return sheet
    grid, separator, is_ragged = split_cells(data, options.separator)
    empty_row = rb'\n(?:%s+|"")\r?\n' % re.escape(separator.encode())
    keep_gaps = keep_gaps and bool(re.search(empty_row, data))
    layout = find_table(grid, options, is_ragged=is_ragged, keep_gaps=keep_gaps)
    sheet = Sheet(layout.cells, "Text", layout.notes, encoding, separator, layout.header_row)
    if separator == " " and not layout.header_row and _is_matrix(layout.cells):
        sheet.kinds = dict.fromkeys(layout.cells.column_names, "number")
    return sheet


def _named(cells: pa.Table, format: str) -> Sheet:
    if not len(cells) or not cells.num_columns:
        raise InputError("The file has no rows. Choose a file with some rows.")
    notes: list[Note] = []
    names = unique_names([name.strip() for name in cells.column_names], notes)
    return Sheet(cells.rename_columns(names), format, notes)


def _is_matrix(cells: pa.Table) -> bool:
    """A bare block of numbers, where leading zeros only line the columns up."""
    return all(
        pc.all(pc.match_substring_regex(column[:1000], r"^(?:[-+.\deE]+|\?)$")).as_py()
        for column in cells.columns
    )


def _stored_column(cells: pa.ChunkedArray) -> pa.ChunkedArray | pd.Series:
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.float64())
    values = cells.to_pandas(date_as_object=False)
    # Text gets the same reading as in any other format.
    return values.astype("str") if isinstance(values.dtype, pd.CategoricalDtype) else values
