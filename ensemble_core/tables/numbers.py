"""Read numbers however they are written: 1.234,5 or $1,234.50 or (12) or 42%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables.cells import count
from ensemble_core.tables.options import Decimal

_MONEY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF|kr\.?|zł)"
_GAP = r"[ \x{a0}\x{202f}]"
_GROUP_MARKS = " \u00a0\u202f'’"
_DASH_ZERO = rf"{_MONEY}{_GAP}*-|-{_GAP}*{_MONEY}"  # How Excel's accounting format writes 0.
_DECORATION = "$€£¥₹₩₽%+() \u00a0\u202f"
_BOUND = r"^(?:[<>]=?|[≤≥]) ?(.*\d.*)$|^(.*\d) ?(?:\+|or (?:more|less|over|under))$"


def _pattern(decimal: Decimal) -> str:
    group = f"[{_GROUP_MARKS}{',' if decimal == '.' else '.'}]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    amount = rf"(?:{_MONEY}{_GAP}*)?[-+−]?{digits}(?:{_GAP}*(?:%|{_MONEY}))?"
    negative = rf"[-+−]{_MONEY}{_GAP}*{digits}|(?:{_MONEY}{_GAP}*)?\({amount}\)|{digits}-"
    return rf"^(?:{amount}|{negative}|{_DASH_ZERO}|[-+]?(?i:inf|infinity))$"


def fits(cells: pa.ChunkedArray, decimal: Decimal) -> pa.ChunkedArray:
    """Which cells are numbers when `decimal` is the decimal mark."""
    return pc.match_substring_regex(cells, _pattern(decimal))


def decimal_clue(cells: pa.ChunkedArray) -> Decimal | None:
    """The decimal mark that these cells prove, or None when they fit both equally."""
    dot, comma = count(fits(cells, ".")), count(fits(cells, ","))
    if dot != comma:
        return "." if dot > comma else ","
    return "." if count(pc.match_substring_regex(cells, r"^-?[$£¥₹] ?\d+[.,]\d")) else None


def two_way(cells: pa.ChunkedArray, marks: str) -> pa.ChunkedArray:
    """The cells such as 1,234, whose value depends on the decimal mark."""
    marked = cells.filter(pc.match_substring_regex(cells, rf"\d[{marks}]\d"))
    return marked.filter(pc.and_(fits(marked, "."), fits(marked, ",")))


def is_contested(cells: pa.ChunkedArray, decimal: Decimal, support: float) -> bool:
    """Whether a slip such as 2,5 might be all that turns 1.013 into a thousand and thirteen.

    Each two-way cell needs `support` cells that prove `decimal`, and none may prove the other.
    """
    other: Decimal = "," if decimal == "." else "."
    if not (open_cells := len(two_way(cells, other))):
        return False
    ours, theirs = fits(cells, decimal), fits(cells, other)
    proofs = cells.filter(pc.and_not(ours, theirs))
    if not len(proofs) or count(pc.match_substring(proofs, other)):  # As in $1,234 and 1.234,5.
        return False
    return count(pc.and_not(theirs, ours)) > 0 or len(proofs) < support * open_cells


def fit_either(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(fits(cells, "."), fits(cells, ","))


def without_bounds(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Read >100 as 100 and 4+ as 4: the nearest value that is known."""
    return pc.replace_substring_regex(cells, _BOUND, r"\1\2")


def parse(
    cells: pa.ChunkedArray, decimal: Decimal, *, percent_points: bool = False
) -> pa.ChunkedArray:
    """Numbers as plain digits that Arrow can cast. Any other cell becomes null."""
    cells = pc.if_else(fits(cells, decimal), cells, None)
    present = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    is_decorated = bool(present.translate(None, b"0123456789.,-"))
    is_share = b"%" in present and not percent_points and pc.match_substring(cells, "%")
    if is_decorated and b"-" in present:
        cells = pc.replace_substring_regex(cells, f"^(?:{_DASH_ZERO})$", "0")
    if b"(" in present or (b"-" in present and count(pc.ends_with(cells, "-"))):
        cells = pc.replace_substring_regex(cells, r"^[^(]*\(-?(.*)\)$|^(.*)-$", r"-\1\2")
    # Each pass over a column costs time, so only the marks that occur are removed.
    for mark in _GROUP_MARKS + ("," if decimal == "." else "."):
        if mark.encode() in present:
            cells = pc.replace_substring(cells, mark, "")
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    if is_decorated:
        cells = pc.utf8_trim(cells, _DECORATION)
        try:
            pc.cast(cells, pa.float64())
        except pa.ArrowInvalid:
            cells = pc.replace_substring(pc.replace_substring_regex(cells, _MONEY, ""), "−", "-")
    if is_share is not False:  # As an exponent, so that 7% is exactly what 0.07 would be.
        hundredths = pc.replace_substring_regex(cells, r"^([^eE]*)$", r"\1e-2")
        cells = pc.if_else(is_share, hundredths, cells)
    return cells


def to_numbers(digits: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast plain digits: to whole numbers where all of them are, else to floats."""
    floats = pc.cast(digits, pa.float64())
    parts = (floats[:500], floats)
    if digits.null_count or not all(pc.all(pc.equal(pc.floor(one), one)).as_py() for one in parts):
        return floats
    if pc.max(pc.abs(floats)).as_py() < 2**53:
        return pc.cast(floats, pa.int64(), safe=False)
    try:
        return pc.cast(digits, pa.int64())  # From the text: a float has lost the last digits.
    except pa.ArrowInvalid:
        return floats


def are_plain(cells: pa.ChunkedArray) -> bool:
    """Whether cells are numbers in a computer's own spelling."""
    try:
        pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _bytes(chunk: pa.Array) -> np.ndarray:
    """All of a chunk's text. A slice of a chunk also shows its neighbours'."""
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def have_marks(cells: pa.ChunkedArray) -> bool:
    """Whether a dot or a comma may occur. The two differ in one bit."""
    return any(((_bytes(chunk) | 2) == ord(".")).any() for chunk in cells.chunks)


def read_plain(
    cells: pa.ChunkedArray, sample: pa.ChunkedArray, decimal: Decimal
) -> pa.ChunkedArray | None:
    """The fast way, for cells with no decoration. None if any cell needs `parse`."""
    if decimal == ",":
        cells, sample = _swap_marks(cells), _swap_marks(sample)
    try:
        pc.cast(cells[:1000], pa.float64())  # A failing cast is slow, so try a few first.
        return to_numbers(cells) if are_plain(sample) else None
    except pa.ArrowInvalid:
        return None


def _swap_marks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = []
    for chunk in cells.chunks:
        text = _bytes(chunk)
        swapped = text ^ (((text | 2) == ord(".")).view(np.uint8) << 1)
        buffers = [*chunk.buffers()[:2], pa.py_buffer(swapped)]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, cells.type)


def are_codes(cells: pa.ChunkedArray, sample: pa.ChunkedArray) -> bool:
    """Whether digits would be lost as numbers: leading zeros, or too many of them."""
    if count(pc.match_substring_regex(sample, r"\d[.,]\d")):
        return False
    lengths = pc.binary_length(cells)
    padded = pc.and_(
        pc.or_(pc.starts_with(cells, "0"), pc.starts_with(cells, " ")), pc.greater(lengths, 1)
    )
    most = 15 if cells.null_count else 18  # With blanks, whole numbers become floats.
    suspects = cells.filter(pc.or_(padded, pc.greater(lengths, most)))
    return bool(count(pc.match_substring_regex(suspects, rf"^\s*(?:0\d+|\d{{{most + 1},}})\s*$")))
