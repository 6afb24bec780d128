"""Find the table inside a grid of cells: its header, its rows, and what surrounds them."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import dates
from ensemble_core.tables.cell_sample import HEAD_ROWS, CellSample
from ensemble_core.tables.cells import count
from ensemble_core.tables.extra_rows import UNIT, drop_extra_rows
from ensemble_core.tables.options import Note, ReadOptions


@dataclass
class Layout:
    cells: pa.Table  # Named columns, with each cell as it was written.
    header_row: int  # Counted from 1; 0 if there is no header.
    notes: list[Note]


def find_table(
    grid: pa.Table,
    options: ReadOptions,
    *,
    is_ragged: bool = False,
    keep_gaps: bool = False,
    can_slip: bool = True,
) -> Layout:
    """`is_ragged` says that the rows were written with different numbers of cells.

    `keep_gaps` keeps the empty rows that lie between filled ones. Cells `can_slip` to the right
    in delimited text, but not in a workbook.
    """
    if (
        not grid.num_columns
        or not len(grid)
        or not (head := CellSample.of(grid[:HEAD_ROWS])).filled.any()
    ):
        raise InputError("The file is empty. Choose a file with a header and some rows.")
    if options.header_row is None:
        top, has_header = _find_header(head)
    elif not 0 <= options.header_row <= len(grid):
        raise InputError(f"The header row must be from 0 (none) to {len(grid):,}.")
    else:
        has_header = options.header_row > 0
        top = options.header_row - 1 if has_header else _first_wide_row(head)

    notes = []
    if options.last_row is not None:
        if options.last_row <= top + has_header:
            raise InputError(
                f"The last row must be below the header, from row {top + has_header + 1}."
            )
        if below := len(grid[options.last_row :]):
            notes.append(Note(f"Left out the {counted(below, 'row')} after row {options.last_row}"))
        grid = grid[: options.last_row]
    if titles := [" ".join(filter(None, row)) for row in head.text[:top] if any(row)]:
        summary = f"Skipped {counted(len(titles), 'row')} above the table"
        notes.append(Note(summary, listed(titles), undo="header_row"))
    header = (
        list(CellSample.of(grid.slice(top, 1)).text[0]) if has_header else [""] * grid.num_columns
    )
    if not has_header:
        notes.append(Note("Found no header, so the columns are numbered", undo="header_row"))
    body = grid.slice(top + has_header)
    if not options.keep_rows and len(body):
        body = drop_extra_rows(body, header, notes, keep_gaps, has_end=bool(options.last_row))
    if not len(body):
        raise InputError("The file has a header but no rows. Choose a file with some rows.")

    used = [at for at, name in enumerate(header) if name or _has_content(body.column(at))]
    if len(used) < len(header):
        notes.append(Note(f"Left out {counted(len(header) - len(used), 'empty column')}"))
    if has_header:
        remarks = _remarks_beside(header, body, used, can_slip)
        if cells := [one for at in remarks for one in body.column(at).drop_null().to_pylist()]:
            notes.append(Note("Left out the notes beside the table", listed(cells)))
        used = [at for at in used if at not in remarks]
        if can_slip:
            _refuse_long_rows(header, body, used, top + 2, 0 if is_ragged else 0.9)
    names = unique_names([header[at] for at in used], notes if has_header else [])
    return Layout(body.select(used).rename_columns(names), top + 1 if has_header else 0, notes)


def unique_names(header: list[str], notes: list[Note]) -> list[str]:
    """Name the empty headers by position, and number the repeats."""
    names: list[str] = []
    taken = set(header)
    repeats: Counter[str] = Counter()
    for position, written in enumerate(header, 1):
        name = stem = written or f"column_{position}"
        repeats[stem] += 1
        if not written or repeats[stem] > 1:
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name)
        names.append(name)
    if changed := [new for old, new in zip(header, names, strict=True) if old != new]:
        notes.append(Note(f"Named the empty or repeated headers {listed(changed)}"))
    return names


def _has_content(cells: pa.ChunkedArray) -> bool:
    if cells.null_count == len(cells):
        return False
    return any(count(pc.match_substring_regex(part, r"\S")) for part in (cells[:99], cells))


def _refuse_long_rows(
    header: list[str], body: pa.Table, used: list[int], first_line: int, most_blank: float
) -> None:
    """Cells to the right of the last name mean that their rows have slipped."""
    beyond = [at for at in used if not any(header[at:])]
    if not beyond or len(beyond) == len(used):
        return
    sparse = [at for at in beyond if body.column(at).null_count > most_blank * len(body)]
    if sparse:
        row = pc.index(body.column(sparse[0]).is_valid(), True).as_py()
        cells = [cell for cell in body.slice(row, 1).to_pylist()[0].values() if cell]
        raise InputError(
            f"Row {first_line + row} has more cells than the header has names: "
            f"{listed(cells, 8)}. Put quotes around any value that holds the separator, or name "
            "the extra column."
        )


def _first_wide_row(head: CellSample) -> int:
    counts = head.filled.sum(axis=1)
    usual = np.percentile(counts[counts > 0], 75, method="higher")
    wide = counts > usual / 2
    if usual == 2:  # Beside an index column, the header has one name.
        wide |= (counts == 1) & ~head.filled[:, head.filled.any(axis=0).argmax()]
    is_comment = np.array([row[0].startswith("# ") for row in head.text])
    # NumPy writes its header as a comment, straight above the numbers.
    is_names = (counts[:-1] == counts[1:]) & (counts[1:] > 1) & ~head.is_value[:-1].any(axis=1)
    is_comment[:-1] &= ~is_names | head.is_word[1:].any(axis=1)
    return int(np.argmax(wide & ~is_comment))


def _find_header(head: CellSample) -> tuple[int, bool]:
    """The table's first row, and whether that row is a header."""
    top = _first_wide_row(head)
    holds_values = head.holds_values(slice(top + 1, None))
    counts = head.filled.sum(axis=1)
    # A subtitle such as "Exported, 2024-01-01" can look wide. The header is the fullest row
    # that has words where the rows below have values.
    names = head.is_word[:, holds_values].sum(axis=1) > head.is_value[:, holds_values].sum(axis=1)
    is_clear = names & ~head.is_value.any(axis=1)
    for row in range(top + 1, min(top + 8, len(counts) - 1)):
        is_set_apart = counts[row - 1] == 0 or head.text[row - 1, 0].endswith(":")
        is_likelier = len(set(head.text[row])) >= counts[row] and (
            head.is_value[top].any()
            or (row == top + 1 and _is_title(head.text[top], head.text[row]))
        )
        is_fullest = counts[row] >= counts[row:].max()
        if is_clear[row] and (
            counts[row] > counts[top] or (is_fullest and (is_set_apart or is_likelier))
        ):
            top = row
        elif is_fullest and not head.text[row, 0].endswith(":"):
            break
    # A box of a row or two, such as a summary, may stand above the table with names of its own.
    is_data = head.is_value[:, holds_values].any(axis=1) & ~names
    for row in np.flatnonzero(is_clear[1:] & (counts[:-1] == 0)).tolist():
        is_wide = 2 * head.is_word[row + 1, holds_values].sum() > max(2, holds_values.sum())
        if row >= top and is_wide and 0 < is_data[top:row].sum() <= is_data[row:].sum() / 20:
            top = row + 1
    return top, _is_header(head, top, holds_values)


def _has_a_name(head: CellSample, top: int, holds_values: np.ndarray) -> bool:
    """Whether a cell is unlike all beneath it: a date above numbers, or one word above phrases."""
    for at, cell in enumerate(head.text[top]):
        below = [one for one in head.text[top + 1 :, at] if one]
        if holds_values[at]:
            is_date = dates.fits(pa.chunked_array([[cell, *below]])).to_numpy()
            if is_date[0] and not is_date[1:].any():
                return True
        elif (
            len(below) >= 5
            and re.fullmatch(r"[^\W\d]+", cell)
            and all(re.search(r"[ \d]", one) for one in below)
        ):
            return True
    return False


def _is_header(head: CellSample, top: int, holds_values: np.ndarray) -> bool:
    row, below = head.text[top], head.text[top + 1 :]
    if not len(below):
        return True
    repetitive = [
        at
        for at in np.flatnonzero(~holds_values & head.is_word[top])
        if 1 < len(set(below[:, at])) <= len(below) / 4
    ]
    recurring = sum(row[at].lower() in {cell.lower() for cell in below[:, at]} for at in repetitive)
    words = head.is_word[top, holds_values].sum()
    values = row[holds_values & head.is_value[top]]
    if words:
        return bool(words > recurring and (words > 1 or len(set(values)) == len(values)))
    if _has_a_name(head, top, holds_values) and len(set(values)) == len(values):
        return True
    if not len(values):
        return bool(recurring <= len(repetitive) / 2)
    if recurring:
        return False
    # Numbers as names: years, dates or 0, 1, 2, in order.
    if len(values) > 1 and all(cell.isdecimal() for cell in values):
        series = np.array([float(cell) for cell in values])
        steps = np.diff(series)
        are_years = series.min() >= 1800 and series.max() <= 2100 and (abs(steps) <= 10).all()
        are_years = are_years and ((steps > 0).all() or (steps < 0).all())
        is_count = series[0] <= 1 and (steps == 1).all()
        is_novel = not all(cell in below[:, at] for at, cell in enumerate(row))
        return bool(((are_years or is_count) and is_novel) or (repetitive and (steps > 0).all()))
    return bool(len(repetitive) > 1 or (repetitive and all(cell.isdecimal() for cell in values)))


def _is_title(upper: np.ndarray, lower: np.ndarray) -> bool:
    """Of two rows of words, the header is the terser, unless that one gives units."""
    above, below = ([cell for cell in row if cell] for row in (upper, lower))
    if any(UNIT.fullmatch(cell) for cell in below) or len(below) < len(above):
        return False
    words = [np.mean([len(cell.split()) for cell in row]) for row in (above, below)]
    return bool(words[0] > words[1] and words[1] <= 2)


def _remarks_beside(
    header: list[str], body: pa.Table, used: list[int], can_slip: bool
) -> list[int]:
    """Nearly empty columns with no name, to the right of the table."""
    last = max((at for at, name in enumerate(header) if name), default=len(header))
    if can_slip and last + 1 in used:  # With no gap, these may be cells of rows that slipped.
        return []
    return [at for at in used if at > last and body.column(at).null_count > 0.8 * len(body)]
