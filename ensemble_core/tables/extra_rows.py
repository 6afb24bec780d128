"""Rows under the header that are not data: units, gaps, totals and footnotes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import numbers
from ensemble_core.tables.options import Note
from ensemble_core.tables.patch import HEAD_ROWS, Patch

SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|totale|average|mean)\b(:?$)?")
FOOTNOTE = re.compile(
    r"(?i)(source|note|generated|exported|copyright|end of)|[*©#†(]|.*: |\d+ rows"
)
CREDIT = re.compile(r"(?i)(sources?|notes?):|(generated|exported) (on|by|at)\b|©")
UNIT = re.compile(r"(?i)[(\[].*[)\]]|units?:?|text|string|-+")


def drop_extra_rows(
    body: pa.Table, header: list[str], notes: list[Note], keep_gaps: bool
) -> pa.Table:
    """Remove empty rows, repeats of the header, and totals or footnotes at the end."""
    key = min(range(body.num_columns), key=lambda at: body.column(at).null_count)
    keys = pc.utf8_trim_whitespace(body.column(key)).fill_null("")
    suspects = np.flatnonzero(pc.is_in(keys, pa.array(["", header[key]])).to_numpy())
    if len(suspects):
        rows = (
            pa.concat_tables([body.slice(at, 1) for at in suspects])
            if len(suspects) < 200
            else body.take(suspects)
        )
        text = [pc.utf8_trim_whitespace(cells).fill_null("") for cells in rows.columns]
        empty, repeated = (
            np.all(
                [pc.equal(cells, one).to_numpy() for cells, one in zip(text, line, strict=True)],
                axis=0,
            )
            for line in ([""] * len(header), header)
        )
        repeated &= ~empty
        if keep_gaps:  # Only a run of empty rows that reaches the end is dropped.
            empty &= len(body) - suspects == np.cumsum(empty[::-1])[::-1]
        for found, what in ((empty, "empty row"), (repeated, "repeated header row")):
            if found.any():
                notes.append(Note(f"Dropped {counted(found.sum(), what)}.", undo="keep_rows"))
        body = _without(body, suspects[empty | repeated])

    tail = Patch.of(body[-HEAD_ROWS:]) if len(body) > 2 else None
    for back in range(1, min(len(body) - 1, 10)):
        if tail is None or not (closing := _closing_row(body, tail, len(tail.text) - back)):
            break
        cells = listed(filter(None, tail.text[-back]))
        notes.append(
            Note(f"Dropped {closing} at the end{cells and ': '}{cells}.", undo="keep_rows")
        )
        body = body[:-1]
    return body


def drop_units(body: pa.Table, notes: list[Note]) -> pa.Table:
    """A row under the header with words, such as kg, where all the others have values."""
    head = Patch.of(body[:HEAD_ROWS])
    if all(re.fullmatch("-+", cell) for cell in head.text[0]):
        notes.append(Note("Dropped the rule under the header.", undo="keep_rows"))
        return body[1:]
    holds_values = np.asarray(head.is_value[1:].any(axis=0) & ~head.is_word[1:].any(axis=0))
    words = np.flatnonzero(head.is_word[0])
    is_data = head.is_value[0].any() or any(
        not holds_values[at] and not UNIT.fullmatch(head.text[0, at]) for at in words
    )
    if is_data or not head.is_word[0, holds_values].any():
        return body
    notes.append(Note(f"Dropped a row of units: {listed(head.text[0, words])}.", undo="keep_rows"))
    return body[1:]


def _without(body: pa.Table, rows: np.ndarray) -> pa.Table:
    if len(rows) > 200:
        return body.filter(np.isin(np.arange(len(body)), rows, invert=True))
    starts, stops = [0, *(rows + 1)], [*rows, len(body)]
    return pa.concat_tables([body[start:stop] for start, stop in zip(starts, stops, strict=True)])


def _closing_row(body: pa.Table, tail: Patch, row: int) -> str | None:
    """Say whether the body's last row is a totals row or a footnote."""
    if not tail.filled[row].any():
        return "an empty row"
    holds_values = tail.is_value[:row].sum(axis=0) > tail.is_word[:row].sum(axis=0)
    words = np.flatnonzero(tail.is_word[row])
    if any(tail.text[row, at] in tail.text[:row, at] for at in words):
        return None
    is_sparse = tail.filled[row].sum() < np.median(tail.filled[:row].sum(axis=1))
    if is_sparse and tail.filled[row].sum() == len(words) == 1:
        text = tail.text[row, words[0]]
        is_code = re.fullmatch(r"\S*\d\S*", text)  # Such as the id A17 under the id 16.
        if (holds_values[words[0]] and not is_code) or FOOTNOTE.match(text):
            return "a footnote"
    first = tail.text[row, 0]  # Its commas may have split it.
    if CREDIT.match(first) and (is_sparse or first.lower().startswith("source")):
        return "a footnote"

    titles = [SUMMARY.match(tail.text[row, at]) for at in words]
    figures = np.flatnonzero(holds_values & tail.is_value[row])[:12]
    if not all(titles) or not len(figures):
        return None
    if not titles:  # With no label, only the arithmetic can tell, and a few rows add up by chance.
        is_sure = row >= 5 and (is_sparse or len(figures) > 1) and _stands_out(tail, row, figures)
        return (
            "a totals row"
            if is_sure and all(_sums_up(body.column(int(at))) for at in figures)
            else None
        )
    follows_one = any(SUMMARY.fullmatch(cell) for cell in tail.text[row - 1])
    is_bare = any(
        title and title[3] is not None for title in titles
    )  # Not a name such as Mean Girls.
    if is_bare and (is_sparse or follows_one or holds_values[words].any()):
        return "a totals row"
    return "a totals row" if any(_sums_up(body.column(int(at))) for at in figures) else None


def _values(cells: pa.ChunkedArray) -> np.ndarray:
    cells = pc.utf8_trim_whitespace(cells)
    decimal = numbers.decimal_clue(cells[-HEAD_ROWS:]) or "."
    return np.asarray(pc.cast(numbers.parse(cells, decimal), pa.float64()).to_numpy())


def _stands_out(tail: Patch, row: int, figures: np.ndarray) -> bool:
    """A cheap sign of a total: some figure is larger than all those just above it."""
    columns = (_values(pa.chunked_array([list(tail.text[: row + 1, at])])) for at in figures[:12])
    return any(abs(column[-1]) > np.nanmax(abs(column[:-1]), initial=0) for column in columns)


def _sums_up(cells: pa.ChunkedArray) -> bool:
    """Whether the last cell is the sum or the mean of the others."""
    values = _values(cells)
    total, filled = np.nansum(values[:-1]), max(1, np.isfinite(values[:-1]).sum())
    return bool(
        values[-1] != 0 and np.isclose([total, total / filled], values[-1], rtol=1e-3).any()
    )
