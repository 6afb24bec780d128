"""Decide each column's kind, and convert its cells."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.process import thread_pool
from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import dates, labels, numbers, periods, units
from ensemble_core.tables.cells import Cells, Typed, as_mask, count, sample_of, to_cells, trimmed
from ensemble_core.tables.date_columns import read_dates, zone_doubt
from ensemble_core.tables.number_columns import DecimalHint, read_numbers
from ensemble_core.tables.options import (
    CLOCK,
    KINDS,
    Kind,
    Note,
    ReadOptions,
    Spelling,
)

DEFAULTS = ReadOptions()
# How many cells must prove a decimal mark, for each cell such as 1.013 that it makes a thousand.
WORD_LETTERS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{3}"  # In scripts without spaces.


def kind_of(values: pd.Series) -> Kind:
    """The kind of a converted column."""
    if values.dtype.kind == "M":
        return "date"
    if values.dtype.kind in "iuf":
        return "number"
    return "text" if values.dtype == "str" and is_prose(sample_of(to_cells(values))) else "category"


def is_prose(sample: pa.ChunkedArray) -> bool:
    """Whether cells are free text: several words, and rarely the same twice."""
    words = pc.mean(pc.count_substring_regex(sample, f" |{WORD_LETTERS}")).as_py() or 0
    return bool(words + 1 >= 3 and len(pc.unique(sample)) > max(12, 0.4 * len(sample)))


def type_columns(
    columns: dict[str, Cells],
    options: ReadOptions = DEFAULTS,
    *,
    decimal_hint: DecimalHint = "usually decimal",
) -> dict[str, Typed]:
    """Convert a table's columns. One column's spelling is a clue to the others'.

    `decimal_hint` says how far to trust the dot in 1.234.
    """
    if unknown := [name for name in options.kinds if name not in columns]:
        raise InputError(
            f"There is no column {listed(unknown)}. Choose from {listed(columns, 12)}."
        )
    if wrong := set(options.kinds.values()) - set(KINDS):
        raise InputError(f"{listed(wrong)} is not a kind. Choose from {listed(KINDS)}.")
    typed = _with_shared_clues(columns, options, decimal_hint, {})
    for name, kind in options.kinds.items():
        lost = typed[name].unreadable
        if lost is not None and len(lost) and typed[name].values.isna().all():
            raise InputError(
                f"'{name}' cannot be read as {kind}s: it holds {listed(lost.unique(), 3)}. "
                "Choose another kind."
            )
    return typed


def type_as_learnt(
    columns: dict[str, Cells],
    options: ReadOptions,
    learnt: dict[str, Spelling],
    decimal_hint: DecimalHint,
) -> dict[str, Typed]:
    """Convert new rows' columns to the kinds in `options`, spelt as they were in training."""
    return _with_shared_clues(columns, options, decimal_hint, learnt)


def _with_shared_clues(
    columns: dict[str, Cells],
    options: ReadOptions,
    decimal_hint: DecimalHint,
    learnt: dict[str, Spelling],
) -> dict[str, Typed]:
    def convert(name: str, hint: Spelling, decimal_hint: DecimalHint = decimal_hint) -> Typed:
        if name in learnt:
            known = structs.asdict(learnt[name]).items()
            hint = structs.replace(hint, **{key: clue for key, clue in known if clue is not None})
        return _type_column(
            name, columns[name], options, hint, decimal_hint, is_learnt=name in learnt
        )

    if sum(map(len, columns.values())) < 20_000:  # Threads would cost more than they save.
        typed = {name: convert(name, Spelling()) for name in columns}
    else:
        with thread_pool(pa.cpu_count()) as pool:  # Arrow works outside the GIL.
            converted = pool.map(lambda name: convert(name, Spelling()), columns)
            typed = dict(zip(columns, converted, strict=True))
    decimals = {column.spelling.decimal for column in typed.values()} - {None}
    orders = {column.spelling.day_first for column in typed.values()} - {None}
    shared = Spelling(
        decimals.pop() if len(decimals) == 1 else None, orders.pop() if len(orders) == 1 else None
    )
    for name, column in typed.items():
        guessed_dot = column.spelling.decimal is None and column.values.dtype.kind in "iuf"
        if column.question:
            # A text cell's comma says nothing of numbers that were stored as such.
            is_misleading = decimal_hint == "decimal" and shared.decimal == ","
            typed[name] = convert(
                name, Spelling(None, shared.day_first) if is_misleading else shared
            )
            if likely := typed[name].likely:
                typed[name] = convert(name, likely)
        elif guessed_dot and shared.decimal == ",":  # Beside 2,5, ask what 1.234 means.
            typed[name] = convert(name, Spelling(), "either")
    return typed


def _type_column(
    name: str,
    column: Cells,
    options: ReadOptions,
    hint: Spelling,
    decimal_hint: DecimalHint,
    *,
    is_learnt: bool,
) -> Typed:
    kind = options.kinds.get(name)
    if isinstance(column, pd.Series):
        if (settled := _already_typed(column, kind, hint)) is not None:
            return settled
        column = to_cells(column)
    sample = _telling(sample_of(column))
    sample = sample if len(sample) else sample_of(_telling(column))
    kind = kind or _guess_kind(sample, column)
    if kind == "category":
        return _as_category(name, column, options)
    if kind == "text":
        cells = trimmed(column)
        if count(pc.match_substring(sample, "\r")):
            cells = pc.replace_substring_regex(cells, r"\r\n?", "\n")
        return Typed(pd.Series(cells, dtype="str"))
    if kind == "number":
        typed = read_numbers(name, column, sample, options, hint, decimal_hint, is_learnt=is_learnt)
    else:
        typed = read_dates(name, column, options, hint, is_learnt=is_learnt)
    is_lost = typed.values.isna().to_numpy()
    if is_lost.sum() == column.null_count:
        return typed
    lost = trimmed(column.filter(is_lost))
    is_word = as_mask(pc.and_not(lost.is_valid(), labels.is_blank_word(lost)))
    if name not in options.kinds and is_word.sum() > max(1, len(column) / 2):  # The sample misled.
        return _as_category(name, column, options)
    typed.unreadable = lost.to_pandas().set_axis(np.flatnonzero(is_lost))[is_word]
    if len(lost := lost.drop_null()):
        summary = f"Read {counted(len(lost), 'cell')} of '{name}' as blank"
        typed.notes.append(Note(summary, listed(pc.unique(lost).to_pylist()), name, "kinds"))
    return typed


def _telling(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells that say something about the column's kind."""
    cells = trimmed(cells).drop_null()
    return cells.filter(pc.invert(labels.is_blank_word(cells)))


def _guess_kind(sample: pa.ChunkedArray, cells: pa.ChunkedArray) -> Kind:
    if not len(sample):  # Nothing but blanks. A column of "NA" alone may be a label, though.
        is_label = count(pc.match_substring_regex(cells, r"^\s*(?i:n/?a|none|unknown|missing)\s*$"))
        return "category" if is_label else "number"
    if numbers.are_plain(sample) or _mostly(numbers.fit_either(sample), sample):
        if not numbers.are_codes(cells, sample):
            return "number"
    elif count(pc.match_substring_regex(sample, r"\d")) > len(sample) / 2:
        if count(is_date := dates.fits(dates.in_english(periods.as_dates(sample)))) and _mostly(
            pc.or_(is_date, dates.are_serials(sample)), sample
        ):
            return "date"
        is_bounded = _mostly(numbers.fit_either(numbers.without_bounds(sample)), sample)
        if (is_bounded or units.unit_of(sample)) and not units.are_labels(sample):
            return "number"
    # Prose or ids stay as they are: merging their spellings would only do harm.
    is_free = is_prose(sample) or len(pc.unique(sample)) > max(100, 0.98 * len(sample))
    return "text" if is_free else "category"


def _as_category(name: str, cells: pa.ChunkedArray, options: ReadOptions) -> Typed:
    values, notes = labels.to_category(name, cells, name not in options.unmerged)
    return Typed(values, notes=notes)


def _already_typed(values: pd.Series, kind: Kind | None, hint: Spelling) -> Typed | None:
    """A DataFrame's column as it is, if its dtype settles its kind and that kind is wanted."""
    if not values.index.equals(pd.RangeIndex(len(values))):
        values = values.reset_index(drop=True)
    if values.dtype.kind == "b" and kind == "number":
        values = values.astype(float)
    if values.dtype.kind == "m" and kind in (None, "number"):
        return Typed(values.dt.total_seconds(), Spelling(unit=CLOCK))
    if values.dtype.kind in "iuf" and kind in (None, "number"):
        if isinstance(values.dtype, np.dtype):
            return Typed(values)
        if values.hasnans and values.dtype.kind != "f" and not kind and values.abs().max() >= 1e15:
            return None  # As floats, such ids would merge.
        return Typed(values.astype(float) if values.hasnans else pd.Series(values.to_numpy()))
    if values.dtype.kind == "M" and kind in (None, "date"):
        has_zone = (
            getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "tz", None) is not None
        )
        stamps = pd.to_datetime(values, utc=True).dt.tz_convert(None).astype("datetime64[us]")
        typed = Typed(stamps, Spelling(has_zone=has_zone))
        if hint.has_zone not in (None, has_zone):
            typed.doubts[zone_doubt(not has_zone)] = stamps.notna().to_numpy()
        return typed
    is_labels = values.dtype.kind == "b" or isinstance(values.dtype, pd.CategoricalDtype)
    return Typed(values) if is_labels and kind in (None, "category") else None


def _mostly(fitting: pa.ChunkedArray, sample: pa.ChunkedArray) -> bool:
    """Whether the cells that do not fit are strays, rather than a sign of labels."""
    strays = sample.filter(pc.invert(fitting))
    if len(strays) <= max(1, len(sample) // 50):
        return len(sample) > 4 * len(strays)
    few_words = len(pc.unique(strays)) <= 3 and len(pc.unique(sample)) > 25
    return few_words and len(strays) < len(sample) / 3
