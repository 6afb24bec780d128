"""Split delimited text into a grid of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensemble_core.base.errors import InputError
from ensemble_core.base.process import thread_pool
from ensemble_core.tables import spaces
from ensemble_core.tables.long_cells import long_cells_allowed
from ensemble_core.tables.source import check_width

# In order of preference: a comma is the likeliest to be part of a value.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "spaces"}
ONE_COLUMN = "\x1f"
SAMPLE_BYTES = 2**19
SAMPLE_ROWS = 300
BLOCK_BYTES = 2**23
LONG_CELL_LINES = 8
FAIRLY_CONSISTENT = 0.3


class Grid(NamedTuple):
    grid: pa.Table
    separator: str
    is_ragged: bool  # Whether rows differ in their number of cells.


@long_cells_allowed
def split_cells(data: bytes, separator: str | None) -> Grid:
    """Return every record of UTF-8 text as a row of cells."""
    sample = data[:SAMPLE_BYTES].decode(errors="ignore")
    if separator is None:
        separator = _guess_separator(sample)
    separator = {name: mark for mark, name in SEPARATORS.items()}.get(separator, separator)
    separator = "\t" if separator == "\\t" else separator
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one plain character, but got {separator!r}.")

    records = _records(sample, separator)
    check_width(max(map(len, records), default=1))
    width = _usual_width(records)[0]
    if separator == " ":
        data = spaces.uncommented(data, width)
        grid = _split(spaces.single(data), separator, records, width)
        return Grid(spaces.lined_up(grid, data, width), separator, False)
    if f'{separator} "' in sample:  # Spaces before a quote would hide it.
        padded = rb'("(?:[^"]|"")*")|(' + re.escape(separator.encode()) + rb') +(?=")'
        data = re.sub(padded, rb"\1\2", data)
    grid = _split(data, separator, records, width)
    whole = [at for at, record in enumerate(records) if len(record) >= width] or [0]
    is_ragged = any(1 < len(one) < grid.num_columns for one in records[whole[0] + 1 : whole[-1]])
    return Grid(grid, separator, is_ragged)


def _split(data: bytes, separator: str, records: list[list[str]], width: int) -> pa.Table:
    if _lacks_a_name_for_the_rows(records, width) and not data.startswith(b"#"):
        data = separator.encode() + data
    grid = _parse(data, separator, width, quoted=True)
    if b'"' in data and _may_have_swallowed_rows(data, separator, grid):
        grid = _parse_despite_stray_quotes(data, separator, width, grid)
    return grid


def _records(sample: str, separator: str) -> list[list[str]]:
    lines: Iterable[str] = io.StringIO(sample, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [record for record, _ in zip(reader, range(SAMPLE_ROWS), strict=False)]
    return [record for record in records if record and not record[0].startswith("# ")] or records


def _usual_width(records: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. Titles do not count."""
    widths = Counter(len(record) for record in records if len(record) > 1)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))


def _lacks_a_name_for_the_rows(records: list[list[str]], width: int) -> bool:
    """R starts each row with its name, and writes no header above those."""
    rows = records[1:-1]  # The sample may end in the middle of a row.
    if width < 3 or len(rows) < 2 or len(records[0]) != width - 1:
        return False
    names = {row[0] for row in rows if len(row) == width and row[-1]}
    return len(names) == len(rows) and any(re.search(r"^[-\d.]+$", cell) for cell in rows[0])


def _guess_separator(sample: str) -> str:
    def consistency(records: list[list[str]]) -> float:
        split = sum(len(record) > 1 for record in records)
        return (_usual_width(records)[1] + split) / max(1, 2 * len(records))

    readings = {mark: _records(sample, mark) for mark in SEPARATORS}
    spaced = readings.pop(" ")
    best = max(readings, key=lambda mark: consistency(readings[mark]))
    width, agreeing = _usual_width(spaced)
    tabbed = [len(record) for record in readings["\t"] if len(record) > 1]
    is_tabbed = len(set(tabbed[1:-1])) == 1 and len(tabbed) > len(readings["\t"]) / 2
    if re.search(r"(?m)^ *(?:[-\d.?]+ +){2,}[-\d.?]+ *\t", sample) and agreeing >= 0.9 * len(
        spaced
    ):
        return " "  # Numbers between spaces, and a tab before the last cell.
    if (
        consistency(spaced) > consistency(readings[best])
        and agreeing >= 0.6 * len(spaced)
        and not is_tabbed
    ):
        # Spaces are in most text, so they win only where no other mark splits the header.
        table = [record for record in spaced if len(record) == width]
        has_numbers = any(re.fullmatch(r"[-+]?[\d.,]+", cell) for row in table for cell in row)
        has_rival = best in "".join(table[0]) and consistency(readings[best]) > FAIRLY_CONSISTENT
        if (has_numbers or len(spaced[0]) == width) and not has_rival:
            return " "
    records = readings[best]
    if records and len(records[0]) == 1 and _usual_width(records)[1] < 0.6 * len(records):
        return ONE_COLUMN  # One name, above texts that have a comma here and there.
    if len(records) > 3 and re.fullmatch(r"[^,;|\t\n]+\n(?:-?\d+(?:,\d+)?[\r\n]+)+[-\d,]*", sample):
        return ONE_COLUMN  # One name, above decimal commas.
    return best if consistency(records) > FAIRLY_CONSISTENT else ","


def _parse(data: bytes, separator: str, width: int, *, quoted: bool) -> pa.Table:
    """Parse on every core. Rows of another width can be placed only by a reader on one thread."""
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"
    if not quoted or b'"' not in data:  # Every line is a row, so pieces can be read apart.
        read = partial(_read_any_width, separator=separator, width=width, quoted=False)
        with thread_pool(pa.cpu_count()) as pool:
            grids = list(pool.map(read, _whole_lines(data)))
        return pa.concat_tables(grids, promote_options="default")
    try:
        return _read(data, separator, width, quoted=True)
    except pa.ArrowInvalid:
        return _read_any_width(data, separator, width, quoted=True)


def _whole_lines(data: bytes) -> Iterator[memoryview]:
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + BLOCK_BYTES // 2) + 1 or len(data)
        yield memoryview(data)[start:stop]
        start = stop


def _read(
    data: bytes | memoryview,
    separator: str,
    width: int,
    *,
    quoted: bool,
    on_odd_row: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
) -> pa.Table:
    names = [str(index) for index in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=on_odd_row is None, block_size=BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=on_odd_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _read_any_width(
    data: bytes | memoryview, separator: str, width: int, *, quoted: bool
) -> pa.Table:
    """Read with Arrow, then put back the rows that it set aside for having another width."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    try:
        grid = _read(data, separator, width, quoted=quoted, on_odd_row=set_aside)
    except pa.ArrowInvalid as error:
        raise InputError(
            "A quote is opened and never closed, or one row is over 8 MB. Fix that row."
        ) from error
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    rows = [next(csv.reader([text], delimiter=separator, quoting=quoting)) for text in odd.values()]
    return _splice(grid, list(odd), grid_of(rows)) if odd else grid


def _splice(grid: pa.Table, places: list[int], extra: pa.Table) -> pa.Table:
    both = pa.concat_tables([grid, extra], promote_options="default")
    if len(places) > 1000:
        order = np.concatenate([np.delete(np.arange(len(both)), places), places])
        return both.take(np.argsort(order))
    pieces, start = [], 0  # Slices copy nothing.
    for count, place in enumerate(places):
        pieces += [both.slice(start, place - count - start), both.slice(len(grid) + count, 1)]
        start = place - count
    return pa.concat_tables([*pieces, both.slice(start, len(grid) - start)])


def grid_of(rows: list[list[str]]) -> pa.Table:
    """Make a grid from rows of any length. Empty cells are null."""
    width = max(map(len, rows), default=0)
    check_width(width)
    return pa.table(
        {
            str(at): pa.array([(row[at] or None) if at < len(row) else None for row in rows], "str")
            for at in range(width)
        }
    )


def _may_have_swallowed_rows(data: bytes, separator: str, grid: pa.Table) -> bool:
    """Whether a quoted cell runs past its closing quote, or holds lines that are whole rows."""
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    if len(data) > SAMPLE_BYTES and len(grid) >= lines > 1:
        return False
    # Commas are common in text, so a few lines of an address may have the right number by chance.
    if lines > len(grid) and (separator == "\t" or _most_breaks(grid) >= LONG_CELL_LINES):
        wanted, mark = grid.num_columns - 1, separator.encode()
        if wanted and all(line.count(mark) == wanted for line in data.splitlines() if line):
            return True
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    whole = pa.array([data], pa.large_binary())
    return not pc.match_substring_regex(whole, rf"\A{cell}(?:[{ends}]{cell})*\z")[0].as_py()


def _most_breaks(grid: pa.Table) -> int:
    return max(pc.max(pc.count_substring(cells, "\n")).as_py() or 0 for cells in grid.columns)


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, r'^"(?:[^"]|"")*"$'), inner, cells)


def _parse_despite_stray_quotes(
    data: bytes, separator: str, width: int, lenient: pa.Table
) -> pa.Table:
    literal = _parse(data, separator, width, quoted=False)
    if literal.num_columns == width:
        return pa.table([_unquoted(cells) for cells in literal.columns], literal.column_names)
    if len(literal) == len(lenient) and data.count(b'"') % 2 == 0:
        return lenient
    reader = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator, strict=True)
    line = 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} opens a quote that is not closed properly, so its rows run together. "
            'Close the quote, or write a quote inside a cell as "".'
        ) from error
    return lenient
