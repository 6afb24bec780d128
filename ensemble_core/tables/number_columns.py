"""Convert a column of cells to numbers."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import labels, numbers, units
from ensemble_core.tables.cells import Typed, count, trimmed
from ensemble_core.tables.options import CLOCK, Decimal, Note, Question, ReadOptions, Spelling

DecimalHint = Literal["decimal", "usually decimal", "either"]
# How many cells must prove a decimal mark, for each cell such as 1.013 that it makes a thousand.
SUPPORT: dict[DecimalHint, dict[Decimal, float]] = {
    "decimal": {".": 0, ",": np.inf},
    "usually decimal": {".": 0, ",": 1},
    "either": {".": 1, ",": 0.05},
}


def read_numbers(
    name: str,
    cells: pa.ChunkedArray,
    sample: pa.ChunkedArray,
    options: ReadOptions,
    hint: Spelling,
    decimal_hint: DecimalHint,
    *,
    is_learnt: bool,
) -> Typed:
    """A `hint` that `is_learnt` in training decides. Any other settles only what is left open."""
    is_plain, written = numbers.are_plain(sample), sample
    unit = hint.unit if is_learnt else None if is_plain else units.unit_of(sample)
    if unit == CLOCK and not is_plain:
        note = Note(f"Read the times in '{name}' as seconds", column=name, undo="kinds")
        return Typed(units.seconds(trimmed(cells)), Spelling(unit=CLOCK), [note])
    if unit and unit != "%":
        cells, sample = (units.without_unit(trimmed(one), unit) for one in (cells, sample))
    clue, example = _decimal_mark(cells, sample, decimal_hint)
    if is_learnt and not hint.is_version_1 and (given := options.decimal or hint.decimal):
        clue = clue if clue and clue != given and _is_throughout(cells, clue) else given
    settled = clue or options.decimal or hint.decimal
    typed = Typed(pd.Series())
    if example and not settled:
        text = f"In '{name}', {example} could have a decimal mark or a thousands separator."
        typed.question = Question(text, name, "decimal")
        # Decimals that may lose all three digits would more often lose only one or two.
        whole = count(pc.match_substring_regex(sample, r"^-?\d+$"))
        if (
            decimal_hint != "either"
            and whole > 1
            and not count(pc.match_substring_regex(sample, r"\.|,\d\d?$"))
        ):
            typed.likely = Spelling(".")
    decimal = settled or "."
    values = numbers.read_plain(cells, sample, decimal)
    if values is None:
        values = numbers.to_numbers(_digits(name, trimmed(cells), decimal, hint, typed.notes))
    typed.values = values.to_pandas()
    has_percent = not is_plain and count(pc.ends_with(sample, "%")) > len(sample) / 2
    typed.spelling = Spelling(settled, unit="%" if has_percent else unit)
    marks = r"[,$€£¥₹%(]" + (r"|\.\d{3}$" if decimal == "," else "") + (r"|\d" if unit else "")
    marked = pc.match_substring_regex(sample, marks)
    if not typed.question and count(marked):
        meant = numbers.to_numbers(numbers.parse(sample.filter(marked)[:1], decimal))[0].as_py()
        if meant is not None:
            quoted = f"{written.filter(marked)[0]} is {meant}"
            typed.notes.append(Note(f"Read '{name}' as numbers", quoted, name, "kinds"))
    return typed


def _decimal_mark(
    cells: pa.ChunkedArray, sample: pa.ChunkedArray, decimal_hint: DecimalHint
) -> tuple[Decimal | None, str | None]:
    """The mark that a column's own cells settle, or else a cell that they leave open."""
    clue, seen = numbers.decimal_clue(sample), sample
    if (
        not clue
        and decimal_hint == "decimal"
        and numbers.are_plain(sample)
        and numbers.have_marks(sample)
    ):
        return ".", None
    if (clue is None and numbers.have_marks(cells)) or (clue == "," and decimal_hint == "decimal"):
        clue = numbers.decimal_clue(seen := trimmed(cells))
    marks = ",." if decimal_hint == "either" else ","
    if clue:
        if not numbers.is_contested(seen, clue, SUPPORT[decimal_hint][clue]):
            return clue, None
        marks = ",."
    return None, next(iter(numbers.two_way(seen, marks)[:1].to_pylist()), None)


def _is_throughout(cells: pa.ChunkedArray, decimal: Decimal) -> bool:
    """Whether the whole file was saved with this mark, rather than a cell or two mistyped."""
    ours, theirs = (numbers.fits(cells, mark) for mark in (decimal, "," if decimal == "." else "."))
    needed = max(2, len(numbers.two_way(cells, ",.")))
    return count(pc.and_not(ours, theirs)) >= needed and not count(pc.and_not(theirs, ours))


def _digits(
    name: str, cells: pa.ChunkedArray, decimal: Decimal, hint: Spelling, notes: list[Note]
) -> pa.ChunkedArray:
    parse = partial(numbers.parse, percent_points=hint.is_version_1)
    digits = parse(cells, decimal)
    odd = pc.and_not(pc.and_(digits.is_null(), cells.is_valid()), labels.is_blank_word(cells))
    if not count(odd):
        return digits
    # A cell such as 2,5 among 2.5s has only one reading. So do full-width digits.
    rest = pc.utf8_normalize(pc.if_else(odd, cells, None), "NFKC")
    bare = rest if hint.is_version_1 else numbers.without_bounds(rest)
    others = parse(bare, decimal), parse(bare, "," if decimal == "." else ".")
    bounds = rest.filter(pc.and_(pc.not_equal(rest, bare), pc.coalesce(*others).is_valid()))
    if len(bounds):
        summary = f"Read {counted(len(bounds), 'bound')} in '{name}' as the nearest known number"
        notes.append(Note(summary, listed(pc.unique(bounds).to_pylist()), name, "kinds"))
    digits = pc.coalesce(digits, *others)
    # Yes and no stand for 1 and 0 only in a column that has no other numbers.
    is_flags = pc.all(pc.is_in(digits.drop_null(), pa.array(["0", "1"])), min_count=0).as_py()
    if is_flags and not hint.is_version_1:
        return pc.coalesce(digits, labels.truth_digits(rest))
    return digits
