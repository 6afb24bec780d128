"""The one reader, for the app, the command line and Python."""

import re
import uuid
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.tables import formats, source, statistical, workbooks
from ensemble_core.tables.cells import Cells, Typed, stored_column
from ensemble_core.tables.delimited import SEPARATORS, split_cells
from ensemble_core.tables.kinds import DEFAULTS, type_columns
from ensemble_core.tables.layout import find_table, unique_names
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import Kind, Note, Question, ReadOptions, Spelling
from ensemble_core.tables.pasted import without_frame
from ensemble_core.tables.value_labels import Meanings, with_meanings


@dataclass
class Sheet:
    """A file's table before typing: named columns whose cells are as they were written."""

    cells: pa.Table
    format: str
    notes: list[Note] = field(default_factory=list)
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sample_word: str = ""  # One that shows whether a guessed encoding is right.
    name: str | None = None
    names: list[str] = field(default_factory=list)  # Every sheet of the workbook.
    kinds: dict[str, Kind] = field(default_factory=dict)  # What the file itself declares.
    meanings: dict[str, Meanings] = field(default_factory=dict)  # By column, its value labels.

    def columns(self) -> dict[str, Cells]:
        columns = {name: stored_column(self.cells[name]) for name in self.cells.column_names}
        labelled = self.meanings.keys() & columns.keys()
        return columns | {
            name: with_meanings(columns[name], self.meanings[name]) for name in labelled
        }

    @property
    def decimal_hint(self) -> DecimalHint:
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
    sheet: Sheet | None  # None for a table that came as a DataFrame.
    notes: list[Note]
    questions: list[Question]
    spellings: dict[str, Spelling]
    unreadable: dict[str, pd.Series]  # By column, the words that were read as blank.
    row_names: str | None = None  # A column that was the DataFrame's index.
    options: ReadOptions = DEFAULTS

    @classmethod
    def of(cls, typed: dict[str, Typed], sheet: Sheet | None, notes: list[Note]) -> "Reading":
        return cls(
            pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False),
            sheet,
            notes + [note for column in typed.values() for note in column.notes],
            [column.question for column in typed.values() if column.question],
            {name: column.spelling for name, column in typed.items()},
            {name: one.unreadable for name, one in typed.items() if one.unreadable is not None},
        )


class Provenance(dict[str, str]):
    """Travels in a DataFrame's `attrs`, so that a model can see the cells behind its values.

    pandas copies attrs at every step and writes them into Parquet files, so to pandas this is
    only a small dict.
    """

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading=uuid.uuid4().hex)
        self.reading = reading

    def __deepcopy__(self, _: object) -> "Provenance":
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return dict, ()


def read_table(file: source.Source, **options: Any) -> pd.DataFrame:
    """Read a file as a typed DataFrame.

    Parameters
    ----------
    file : path, bytes or open file
        Delimited text, Excel, OpenDocument, Parquet, JSON, ARFF, SPSS, Stata or SAS.
    **options
        Overrides for the guesses: `separator`, `encoding`, `header_row`, `last_row`, `sheet`,
        `decimal`, `day_first`, `year_first`, `kinds`, `keep_rows` and `unmerged`.

    Returns
    -------
    pandas.DataFrame

    Raises
    ------
    InputError
        If the file is no table, or can be read in two ways.
    """
    reading = read(file, read_options(options))
    if reading.questions:
        raise InputError(reading.questions[0].with_fix())
    table = reading.table.copy(deep=False)
    table.attrs["ensemble_lab"] = Provenance(reading)
    return table


def read_options(options: dict[str, Any]) -> ReadOptions:
    try:
        return msgspec.convert(options, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"A reading option is wrong: {error}.") from error


def read(file: source.Source, options: ReadOptions = DEFAULTS) -> Reading:
    sheet = open_sheet(file, options)
    options = msgspec.structs.replace(options, kinds=sheet.kinds | options.kinds)
    typed = type_columns(sheet.columns(), options, decimal_hint=sheet.decimal_hint)
    return replace(Reading.of(typed, sheet, sheet.notes), options=options)


def sheet_names(data: bytes) -> list[str]:
    """A workbook's sheets, even if none of them can be read. Other files have none."""
    try:
        data = source.unpack(data, limited=True)
        return workbooks.sheet_names(data) if source.is_workbook(data) else []
    except InputError:
        return []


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
    if found := statistical.format_of(data):
        cells, meanings = statistical.read_statistical(data, *found, options.encoding, limited)
        return replace(_named(cells, found[0]), meanings=meanings)
    if source.is_workbook(data):
        grid, name, names = workbooks.read_workbook(data, options, limited)
        layout = find_table(grid, options, keep_gaps=keep_gaps, can_slip=False)
        return Sheet(
            layout.cells,
            "OpenDocument" if source.is_open_document(data) else "Excel",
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
    grid, separator, is_ragged = split_cells(without_frame(data), options.separator)
    empty_row = rb'\n(?:%s+|"")\r?\n' % re.escape(separator.encode())
    keep_gaps = keep_gaps and bool(re.search(empty_row, data))
    layout = find_table(grid, options, is_ragged=is_ragged, keep_gaps=keep_gaps)
    sheet = Sheet(layout.cells, "Text", layout.notes, encoding, separator, layout.header_row)
    if not options.encoding and not encoding.lower().startswith(("utf", "ascii")):
        word = re.search(rb"[\w\x80-\xff]{0,12}[\x80-\xff][\w\x80-\xff]{0,30}", data)
        sheet.sample_word = word[0].decode(errors="ignore") if word else ""
        summary = f"Read the file as {encoding}. If its words look wrong, choose another encoding"
        sheet.notes.append(Note(summary, sheet.sample_word))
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
