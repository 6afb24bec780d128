"""Tables whose columns are lined up with spaces."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from ensemble_core.base.errors import InputError
from ensemble_core.tables.extra_rows import FOOTNOTE


def single(data: bytes) -> bytes:
    """The same text with one space between cells, and none around them."""
    text = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    outside = ~np.logical_xor.accumulate(text == ord('"'))
    space = (text == ord(" ")) & outside
    line_end = (text == ord("\n")) | (text == ord("\r"))
    keep = ~space
    keep[1:] |= ~(space | line_end)[:-1]
    return text[keep].tobytes().replace(b" \n", b"\n").replace(b" \r", b"\r")[1:]


def uncommented(data: bytes, width: int) -> bytes:
    """Make each opening comment one cell. The last is the header if it names every column."""
    opening = re.match(rb"(?:# [^\n]*\n)+", data)
    if not opening:
        return data
    rest, comments = data[opening.end() :], opening[0].splitlines()
    lines = [b'"' + line.replace(b'"', b'""') + b'"' for line in comments]
    words = comments[-1].split()
    if len(words) - width in (0, 1) and re.match(rb"\s*[-+.\d]", rest):
        lines[-1] = b" ".join(words[-width:])  # With no word to spare, # is itself a name.
    return b"\n".join([*lines, rest])


def lined_up(grid: pa.Table, data: bytes, width: int) -> pa.Table:
    """Mend what splitting at every space breaks: titles, blanks, and cells with a space inside."""
    counts = np.zeros(len(grid), int)
    for count, cells in enumerate(grid.columns, 1):
        counts[cells.is_valid().to_numpy()] = count
    if width < 2 or not len(whole := np.flatnonzero(counts == width)):
        return grid

    def words(row: int) -> list[str]:
        return [cell for cell in grid.slice(row, 1).to_pylist()[0].values() if cell]

    def is_data(row: int) -> bool:
        return counts[row] > 1 and any(re.fullmatch(r"[-+]?[\d.,]+", one) for one in words(row))

    start, stop = int(whole[0]), int(whole[-1]) + 1
    while start and is_data(start) and counts[start - 1] > 1:
        start -= 1
    while stop < len(grid) and is_data(stop) and not FOOTNOTE.match(" ".join(words(stop))):
        stop += 1
    body = grid[start:stop].select(range(width))
    if len(odd := np.flatnonzero(~np.isin(counts[start:stop], (0, width))) + start):
        body = _by_position(data.splitlines()[start:stop], {width, counts[start]})
    if body is None:
        raise InputError(
            f"Row {odd[0] + 1} has {counts[odd[0]]} cells where most have {width}, and the columns "
            "do not line up. Write ? in gaps and quote cells that hold spaces, or save it as CSV."
        )
    above, below = (
        pa.table({"0": pa.array([" ".join(words(row)) or None for row in rows], pa.string())})
        for rows in (range(start), range(stop, len(grid)))
    )
    return pa.concat_tables([above, body, below], promote_options="default")


def _by_position(lines: list[bytes], widths: set[int]) -> pa.Table | None:
    """The columns that run straight down, if each has a top cell and something beneath it."""
    cells = pd.read_fwf(
        io.BytesIO(b"\n".join(lines)),
        header=None,
        infer_nrows=len(lines),
        dtype="str",
        keep_default_na=False,
        na_values=[""],
    )
    filled = cells.notna()
    if cells.shape[1] not in widths or not (filled[:1].all() & filled[1:].any()).all():
        return None
    return pa.table({str(at): pa.array(cells[at], pa.string()) for at in cells})
