"""Read one sheet of a workbook as a grid of text cells."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import python_calamine as calamine

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.tables.cells import cell_text
from ensemble_core.tables.delimited import grid_of
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.source import check_unpacked_size, check_width, is_open_document

HEADER_ROWS = 20
MAIN_SHARE = 0.2  # A sheet with less of the largest one's cells is a cover page or a summary.
Span = tuple[tuple[int, int], tuple[int, int]]


@contextmanager
def _opened(data: bytes) -> Iterator[calamine.CalamineWorkbook]:
    try:
        yield calamine.load_workbook(io.BytesIO(data))
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            "The workbook cannot be opened: it is damaged, locked with a password, or written in "
            "an unusual way. Open it in a spreadsheet, and save it again as .xlsx or CSV."
        ) from error


def sheet_names(data: bytes) -> list[str]:
    with _opened(data) as workbook:
        return list(workbook.sheet_names)


def read_workbook(
    data: bytes, options: ReadOptions, limited: bool
) -> tuple[pa.Table, str, list[str]]:
    """Return one sheet's grid, its name, and the names of all sheets."""
    sheet, has_spans = options.sheet, not is_open_document(data)
    with _opened(data) as workbook:
        if data.startswith(b"PK"):
            _check_sheet_sizes(data, limited)
        names = workbook.sheet_names
        if isinstance(sheet, int) and 0 <= sheet < len(names):
            sheet = names[sheet]
        if sheet is not None and sheet not in names:
            raise InputError(f"There is no sheet {sheet!r}. Choose from {listed(names, 12)}.")
        name = _main_sheet(workbook) if sheet is None else str(sheet)
        found = workbook.get_sheet_by_name(name, load_merged_cells=has_spans)
        check_width(found.width)
        rows = [
            [one.value if isinstance(one, calamine.CellError) else cell_text(one) for one in row]
            for row in found.to_python(skip_empty_area=False, preserve_errors=True)
        ]
        if rows and has_spans:
            _spread_merged_cells(rows, found.merged_cell_ranges, options.header_row)
    return grid_of(rows), name, names


def _main_sheet(workbook: calamine.CalamineWorkbook) -> str:
    """The first visible sheet that is not far smaller than the largest."""
    visible = [
        one.name
        for one in workbook.sheets_metadata
        if one.visible == calamine.SheetVisibleEnum.Visible
        and one.typ == calamine.SheetTypeEnum.WorkSheet
    ] or workbook.sheet_names
    if len(visible) == 1:
        return visible[0]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    sizes = {one.name: one.width * max(0, one.height - 1) for one in sheets}
    return next(name for name in visible if sizes[name] >= MAIN_SHARE * max(sizes.values()))


def _spread_merged_cells(rows: list[list[str]], spans: list[Span], header_row: int | None) -> None:
    """Give a merged cell to all its rows and columns, unless it is a title or a note. A row of
    them above the names joins each of those."""
    height, width = len(rows), len(rows[0])
    spans = sorted(span for span in spans if span[0][0] < height and span[0][1] < width)
    first_data = next((at for at, row in enumerate(rows[:HEADER_ROWS]) if _is_data(row)), 0)
    names = header_row - 1 if header_row else first_data - 1
    tall = {top for (top, _), (bottom, _) in spans if bottom > top}
    wide = Counter(top for (top, left), (_, right) in spans if right > left)
    first_column = min(
        (at for row in rows[:HEADER_ROWS] for at, cell in enumerate(row) if cell), default=0
    )
    kept = []
    groups = set()
    for span in spans:
        (top, left), (bottom, right) = span
        is_title = left == first_column and sum(map(bool, rows[top])) == 1
        if right > left and top < min(names, height - 1) and not is_title:
            below = list(filter(None, rows[top + 1]))
            is_above_names = len(set(rows[top + 1][left : right + 1])) > 1
            is_needed = len(set(below)) < len(below) or top in tall
            is_needed |= any(
                upper and not lower for upper, lower in zip(*rows[top : top + 2], strict=True)
            )
            is_title = not (is_above_names and (is_needed or (wide[top] > 1 and not header_row)))
            groups |= set() if is_title else {top}
        kept += [span] * (right == left or not is_title)
    for (top, left), (bottom, right) in kept:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    for top in sorted(groups):
        pairs = zip(rows[top], rows[top + 1], strict=True)
        rows[top + 1] = [" ".join(dict.fromkeys(filter(None, pair))) for pair in pairs]
        rows[top] = [""] * width


def _is_data(row: list[str]) -> bool:
    """Whether a row has a number that is not a year."""
    return any(re.fullmatch(r"(?!(?:19|20)\d\d$)-?[\d.]+(?:e-?\d+)?", cell) for cell in row)


def _check_sheet_sizes(data: bytes, limited: bool) -> None:
    # A sheet is held as a full rectangle, so one far-off cell can cost gigabytes.
    archive = zipfile.ZipFile(io.BytesIO(data))
    for name in archive.namelist():
        start = archive.open(name).read(4096) if name.endswith(".xml") else b""
        if corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', start):
            width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
            check_unpacked_size(width * int(corner[2]) * 32, limited)
