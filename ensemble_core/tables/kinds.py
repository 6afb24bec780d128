"""Decide each column's kind, and convert its cells."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import dates, labels, numbers
from ensemble_core.tables.numbers import count
from ensemble_core.tables.options import KINDS, Decimal, Kind, Note, Question, ReadOptions, Spelling

SAMPLE_CELLS = 1000
DEFAULTS = ReadOptions()
Dots = Literal["decimal", "usually decimal", "either"]
# How many cells must prove a decimal mark, for each cell such as 1.013 that it makes a thousand.
SUPPORT: dict[Dots, dict[Decimal, float]] = {
    "decimal": {".": 0, ",": np.inf},
    "usually decimal": {".": 0, ",": 1},
    "either": {".": 1, ",": 0.05},
}


@dataclass
class Typed:
    """One converted column."""

    values: pd.Series
    spelling: Spelling = field(default_factory=Spelling)
    notes: list[Note] = field(default_factory=list)
    question: Question | None = None
    unreadable: np.ndarray | None = None  # The rows that held a word that was read as blank.


def kind_of(values: pd.Series) -> Kind:
    """The kind of a converted column."""
    if values.dtype.kind == "M":
        return "date"
    if values.dtype.kind in "iuf":
        return "number"
    return "text" if values.dtype == "str" and is_prose(_sample(to_cells(values))) else "category"


def is_prose(sample: pa.ChunkedArray) -> bool:
    """Whether cells are free text: several words, and rarely the same twice."""
    words = pc.mean(pc.count_substring(sample, " ")).as_py() or 0
    return bool(words + 1 >= 3 and len(pc.unique(sample)) > max(12, 0.4 * len(sample)))


def to_cells(values: pd.Series) -> pa.ChunkedArray:
    """Any column as text. Whole numbers have no decimal point, whatever their dtype."""
    if values.dtype.kind == "f":
        whole = (values % 1 == 0) & (values.abs() < 1e15)
        values = values.astype("str").mask(whole, values.where(whole).astype("Int64").astype("str"))
    try:
        cells = pa.array(values.astype("str"), pa.large_string(), from_pandas=True)
    except UnicodeError as error:
        raise InputError(f"'{values.name}' is not UTF-8 text. Decode it, or drop it.") from error
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def as_series(column: pa.ChunkedArray | pd.Series) -> pd.Series:
    return column if isinstance(column, pd.Series) else pd.Series(column, dtype="str")


def type_columns(
    columns: dict[str, pa.ChunkedArray | pd.Series],
    options: ReadOptions = DEFAULTS,
    *,
    learnt: dict[str, Spelling] | None = None,
    dots: Dots = "usually decimal",
) -> dict[str, Typed]:
    """Convert a table's columns. One column's spelling is a clue to the others'.

    `learnt` settles what the cells leave open. `dots` says how far to trust the dot in 1.234.
    """
    if unknown := [name for name in options.kinds if name not in columns]:
        raise InputError(
            f"There is no column {listed(unknown)}. Choose from {listed(columns, 12)}."
        )
    if wrong := set(options.kinds.values()) - set(KINDS):
        raise InputError(f"{listed(wrong)} is not a kind. Choose from {listed(KINDS)}.")

    def convert(name: str, hint: Spelling, dots: Dots = dots) -> Typed:
        hint = (learnt or {}).get(name, hint)
        return _type_column(name, columns[name], options, hint, dots)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow works outside the GIL.
        converted = pool.map(lambda name: convert(name, Spelling()), columns)
        typed = dict(zip(columns, converted, strict=True))
    decimals = {column.spelling.decimal for column in typed.values()} - {None}
    orders = {column.spelling.day_first for column in typed.values()} - {None}
    shared = Spelling(
        decimals.pop() if len(decimals) == 1 else None, orders.pop() if len(orders) == 1 else None
    )
    for name, column in typed.items():
        guessed_dot = column.spelling.decimal is None and kind_of(column.values) == "number"
        if column.question:
            # A text cell's comma says nothing of numbers that were stored as such.
            is_misleading = dots == "decimal" and shared.decimal == ","
            typed[name] = convert(
                name, Spelling(None, shared.day_first) if is_misleading else shared
            )
        elif guessed_dot and shared.decimal == ",":  # Beside 2,5, ask what 1.234 means.
            typed[name] = convert(name, Spelling(), "either")
    return typed


def _sample(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Filled cells from the start, the middle and the end."""
    if len(cells) <= SAMPLE_CELLS:
        return cells.drop_null()
    if cells.null_count > len(cells) / 2:
        return _sample(cells.drop_null())
    starts = np.linspace(0, len(cells) - SAMPLE_CELLS // 10, 10).astype(int)
    pieces = [chunk for at in starts for chunk in cells.slice(at, SAMPLE_CELLS // 10).chunks]
    return pa.chunked_array([pa.concat_arrays(pieces)]).drop_null()


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, None, cells) if count(empty) else cells


def _type_column(
    name: str,
    column: pa.ChunkedArray | pd.Series,
    options: ReadOptions,
    hint: Spelling,
    dots: Dots,
) -> Typed:
    kind = options.kinds.get(name)
    if isinstance(column, pd.Series):
        if (settled := _already_typed(column, kind)) is not None:
            return Typed(settled)
        column = to_cells(column)

    sample = _telling(_sample(column))
    sample = sample if len(sample) else _sample(_telling(column))
    kind = kind or _guess_kind(sample, column)
    if kind == "category":
        return _as_category(name, column, options)
    if kind == "text":
        cells = _trimmed(column)
        if count(pc.match_substring(sample, "\r")):
            cells = pc.replace_substring_regex(cells, r"\r\n?", "\n")
        return Typed(pd.Series(cells, dtype="str"))
    if kind == "number":
        typed = _read_numbers(name, column, sample, options, hint, dots)
    else:
        typed = _read_dates(name, column, options, hint)

    is_lost = typed.values.isna().to_numpy()
    if is_lost.sum() == column.null_count:
        return typed
    lost = _trimmed(column.filter(is_lost))
    is_word = pc.and_(lost.is_valid(), pc.invert(labels.is_blank_word(lost))).to_numpy()
    if name not in options.kinds and is_word.sum() > max(1, len(column) / 2):  # The sample misled.
        return _as_category(name, column, options)
    typed.unreadable = np.flatnonzero(is_lost)[is_word]
    if len(lost := lost.drop_null()):
        found = listed(pc.unique(lost).to_pylist())
        text = f"Read {counted(len(lost), 'cell')} of '{name}' as blank: {found}."
        typed.notes.append(Note(text, name, "kinds"))
    return typed


def _telling(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells that say something about the column's kind."""
    cells = _trimmed(cells).drop_null()
    return cells.filter(pc.invert(labels.is_blank_word(cells)))


def _guess_kind(sample: pa.ChunkedArray, cells: pa.ChunkedArray) -> Kind:
    if not len(sample):  # Nothing but blanks. A column of "NA" alone may be a label, though.
        is_label = count(pc.match_substring_regex(cells, r"^\s*(?i:n/?a|none|unknown|missing)\s*$"))
        return "category" if is_label else "number"
    is_numeric = numbers.are_plain(sample) or _mostly(
        pc.or_(numbers.fits(sample, "."), numbers.fits(sample, ",")), sample
    )
    if is_numeric and not numbers.are_codes(cells, sample):
        return "number"
    if _mostly(dates.fits(sample), sample):
        return "date"
    # Prose or ids stay as they are: merging their spellings would only do harm.
    is_free = is_prose(sample) or len(pc.unique(sample)) > max(100, 0.98 * len(sample))
    return "text" if is_free else "category"


def _as_category(name: str, cells: pa.ChunkedArray, options: ReadOptions) -> Typed:
    values, notes = labels.to_category(name, cells, name not in options.unmerged)
    return Typed(values, notes=notes)


def _already_typed(values: pd.Series, kind: Kind | None) -> pd.Series | None:
    """A DataFrame's column as it is, if its dtype settles its kind and that kind is wanted."""
    values = values.reset_index(drop=True)
    if values.dtype.kind == "b" and kind == "number":
        values = values.astype(float)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if values.dtype.kind in "iuf" and kind in (None, "number"):
        return values.astype(float) if values.hasnans else pd.Series(values.to_numpy())
    if values.dtype.kind == "M" and kind in (None, "date"):
        return pd.to_datetime(values, utc=True).dt.tz_convert(None).astype("datetime64[us]")
    is_labels = values.dtype.kind == "b" or isinstance(values.dtype, pd.CategoricalDtype)
    return values if is_labels and kind in (None, "category") else None


def _mostly(fitting: pa.ChunkedArray, sample: pa.ChunkedArray) -> bool:
    """Whether the cells that do not fit are strays, rather than a sign of labels."""
    strays = sample.filter(pc.invert(fitting))
    if len(strays) <= max(1, len(sample) // 50):
        return len(sample) > 4 * len(strays)
    few_words = len(pc.unique(strays)) <= 3 and len(pc.unique(sample)) > 25
    return few_words and len(strays) < len(sample) / 3


def _decimal_mark(
    cells: pa.ChunkedArray, sample: pa.ChunkedArray, dots: Dots
) -> tuple[Decimal | None, str | None]:
    """The mark that a column's own cells settle, or else a cell that they leave open."""
    clue, seen = numbers.decimal_clue(sample), sample
    if not clue and dots == "decimal" and numbers.are_plain(sample) and numbers.have_marks(sample):
        return ".", None
    if (clue is None and numbers.have_marks(cells)) or (clue == "," and dots == "decimal"):
        clue = numbers.decimal_clue(seen := _trimmed(cells))
    marks = ",." if dots == "either" else ","
    if clue:
        if not numbers.is_contested(seen, clue, SUPPORT[dots][clue]):
            return clue, None
        marks = ",."
    return None, next(iter(numbers.two_way(seen, marks)[:1].to_pylist()), None)


def _read_numbers(
    name: str,
    cells: pa.ChunkedArray,
    sample: pa.ChunkedArray,
    options: ReadOptions,
    hint: Spelling,
    dots: Dots,
) -> Typed:
    clue, example = _decimal_mark(cells, sample, dots)
    question = None
    if example and not (options.decimal or hint.decimal):
        text = f"In '{name}', {example} could have a decimal mark or a thousands separator."
        question = Question(text, name, "decimal")
    decimal = clue or options.decimal or hint.decimal or "."
    values = numbers.read_plain(cells, sample, decimal)
    if values is None:
        digits = numbers.parse(cells := _trimmed(cells), decimal)
        odd = pc.and_(
            pc.and_(digits.is_null(), cells.is_valid()), pc.invert(labels.is_blank_word(cells))
        )
        if count(odd):
            # A cell such as 2,5 among 2.5s has only one reading. So do full-width digits.
            rest = pc.utf8_normalize(pc.if_else(odd, cells, None), "NFKC")
            digits = pc.coalesce(
                digits,
                numbers.parse(rest, decimal),
                numbers.parse(rest, "," if decimal == "." else "."),
            )
        values = numbers.to_numbers(digits)
    notes, marks = [], r"[,$€£¥₹%(]" + (r"|\.\d{3}$" if decimal == "," else "")
    if marked := sample.filter(pc.match_substring_regex(sample, marks))[:1].to_pylist():
        meant = numbers.parse(pa.chunked_array([marked]), decimal)[0].as_py()
        if meant and not question:
            notes.append(Note(f"Read '{name}' as numbers: {marked[0]} is {meant}.", name, "kinds"))
    return Typed(
        values.to_pandas(), Spelling(clue or options.decimal or hint.decimal), notes, question
    )


def _read_dates(name: str, cells: pa.ChunkedArray, options: ReadOptions, hint: Spelling) -> Typed:
    encoded = pc.dictionary_encode(cells).combine_chunks()  # Dates repeat, so each is read once.
    cells = _trimmed(pa.chunked_array([encoded.dictionary]))
    choices = (dates.day_first_clue(cells), options.day_first, hint.day_first)
    day_first = next((choice for choice in choices if choice is not None), None)
    typed = Typed(
        pa.array(dates.parse(cells, bool(day_first))).take(encoded.indices).to_pandas(),
        Spelling(day_first=day_first),
    )
    if day_first is None and (example := dates.two_way_example(cells)):
        text = f"In '{name}', {example} could be day-first or month-first."
        typed.question = Question(text, name, "day_first")
    elif day_first is not None and len(written := cells.filter(dates.are_two_way(cells))[:1]):
        meant = dates.parse(written, day_first)[0]
        order = "day" if day_first else "month"
        text = f"Read the dates in '{name}' {order}-first: {written[0]} is {str(meant)[:10]}."
        typed.notes.append(Note(text, name))
    return typed
