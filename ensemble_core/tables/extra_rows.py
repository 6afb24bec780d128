"""Rows under the header that are not data: units, gaps, totals and footnotes."""

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import dates, labels, numbers
from ensemble_core.tables.cell_sample import HEAD_ROWS, CellSample
from ensemble_core.tables.cells import as_mask
from ensemble_core.tables.options import Note
from ensemble_core.tables.units import KNOWN_UNIT

SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|totale|average|mean)\b(:?$)?")
FOOTNOTE = re.compile(
    r"(?i)(sources?|notes?) ?\d*:|(generated|exported|copyright|end of)\b|[*©#†]|\(?\d+ rows"
)
CREDIT = re.compile(r"(?i)(sources?|notes?):|(generated|exported) (on|by|at)\b|©")
UNIT = re.compile(rf"[(\[].*[)\]]|(?i:units?:?|text|string|str|varchar)|-+|{KNOWN_UNIT}")
COMMENT = r"^\s*(?:#|//) "
MOST_HEADER_ROWS = 3
MOST_NOTE_ROWS = 15


def drop_extra_rows(
    body: pa.Table, header: list[str], notes: list[Note], keep_gaps: bool
) -> pa.Table:
    """Remove empty rows, comments, repeats of the header, and totals or notes at the end."""
    body = _drop_notes_below(body, notes)
    key = min(range(body.num_columns), key=lambda at: body.column(at).null_count)
    # A row that is no data lacks a value in the fullest column after the first, or repeats a name.
    second = min(range(1, body.num_columns), key=lambda at: body.column(at).null_count, default=0)
    keys = pc.utf8_trim_whitespace(body.column(key)).fill_null("")
    is_suspect = pc.or_(pc.is_in(keys, pa.array(["", header[key]])), body.column(second).is_null())
    is_suspect = pc.or_kleene(is_suspect, pc.starts_with(body.column(0), "# "))
    if len(suspects := np.flatnonzero(as_mask(is_suspect))):
        body = _without(body, suspects[_are_extra(body, suspects, header, notes, keep_gaps)])
    tail = CellSample.of(body[-HEAD_ROWS:]) if len(body) > 2 else None
    for back in range(1, min(len(body) - 1, 10)):
        if tail is None or not (closing := _closing_row(body, tail, len(tail.text) - back)):
            break
        cells = listed(filter(None, tail.text[-back]))
        notes.append(Note(f"Dropped {closing} at the end", cells, undo="keep_rows"))
        body = body[:-1]
    return body


def _are_extra(
    body: pa.Table, suspects: np.ndarray, header: list[str], notes: list[Note], keep_gaps: bool
) -> np.ndarray:
    few = len(suspects) < 200
    rows = pa.concat_tables([body.slice(at, 1) for at in suspects]) if few else body.take(suspects)
    text = [pc.utf8_trim_whitespace(cells).fill_null("") for cells in rows.columns]
    blank, named = (
        np.array([pc.equal(cells, one).to_numpy() for cells, one in zip(text, line, strict=True)])
        for line in ([""] * len(header), header)
    )
    empty = np.asarray(blank.all(axis=0))
    repeated = np.asarray(named.all(axis=0) & ~empty)
    # A lone phrase is a remark where numbers belong, or above another block's header.
    is_lone = ~blank[0] & blank[1:].all(axis=0) & (len(header) > 1)
    is_phrase = as_mask(pc.match_substring_regex(text[0], r"^\D|\p{L}.* "))
    is_phrase &= ~as_mask(pc.or_(labels.is_blank_word(text[0]), dates.fits(text[0])))
    is_phrase &= ~as_mask(pc.match_substring_regex(text[0], r"^\S*\d\S*$"))
    head = CellSample.of(body[:HEAD_ROWS].select([0]))
    among_values = head.holds_values()[0] and not keep_gaps
    above_header = np.isin(suspects + 1, suspects[repeated])
    above_header |= np.isin(suspects + 1, suspects[empty]) & np.isin(
        suspects + 2, suspects[repeated]
    )
    remarks = is_lone & (above_header | (is_phrase & among_values))
    is_comment = as_mask(pc.match_substring_regex(text[0], COMMENT))
    remarks |= is_comment & ~repeated & (is_comment.sum() < len(body) / 3)
    if keep_gaps:  # Only a run of empty rows that reaches the end is dropped.
        empty &= len(body) - suspects == np.cumsum(empty[::-1])[::-1]
    kinds = {"empty row": empty, "repeated header row": repeated, "title or comment": remarks}
    for what, found in kinds.items():
        if found.any():
            quoted = listed(text[0].filter(found)[:20].to_pylist()) if found is remarks else ""
            summary = f"Dropped {counted(found.sum(), what)}".replace(
                "e or comments", "es or comments"
            )
            notes.append(Note(summary, quoted, undo="keep_rows"))
    return np.asarray(empty | repeated | remarks)


def _drop_notes_below(body: pa.Table, notes: list[Note]) -> pa.Table:
    """Remove the last few lines if a gap sets them apart and they are only words, or a label's
    value."""
    tail = CellSample.of(body[-HEAD_ROWS:])
    counts = tail.filled.sum(axis=1)
    gaps = np.flatnonzero(counts == 0)
    for gap in gaps[(gaps >= len(counts) - MOST_NOTE_ROWS) & (gaps > 1)]:
        usual = np.median(counts[:gap][counts[:gap] > 0]) if counts[:gap].any() else 0
        below = gap + np.flatnonzero(counts[gap:])
        values = tail.is_value[below][:, tail.holds_values(slice(gap))].any(axis=1)
        is_labelled = np.array([row[0].endswith(":") for row in tail.text[below]], bool)
        is_sparse = (counts[below] <= usual / 2) | ((counts[below] < usual) & ~values)
        is_note = tail.is_word[below].any(axis=1) & ((is_sparse & ~values) | is_labelled)
        # In a double-spaced file, a gap sets nothing apart.
        if len(below) and is_note.all() and (counts[:gap] == 0).mean() < 0.3:
            lines = listed(" ".join(filter(None, row)) for row in tail.text[below])
            summary = f"Dropped {counted(len(below), 'line')} of notes under the table"
            notes.append(Note(summary, lines, undo="keep_rows"))
            return body[: len(body) - len(counts) + gap]
    return body


def drop_extra_headers(body: pa.Table, notes: list[Note]) -> pa.Table:
    """Rows under the header that describe the columns: a rule, units, or a survey's questions."""
    head = CellSample.of(body[:HEAD_ROWS])
    described = range(min(MOST_HEADER_ROWS, len(body) - 2))
    found = list(itertools.takewhile(lambda row: _describes(head, row), described))
    for row in found:
        words = listed(head.text[row, head.is_word[row]])
        what = "a row of units or descriptions" if words else "the rule under the header"
        notes.append(Note(f"Dropped {what}", words, undo="keep_rows"))
    return body[len(found) :]


def _describes(head: CellSample, row: int) -> bool:
    """Whether a row is out of place in every column that has a pattern."""
    if all(re.fullmatch(":?-+:?", cell) for cell in head.text[row]):
        return True
    words, cells = np.flatnonzero(head.is_word[row]), head.text[row]
    below = head.text[row + 1 :]
    if head.is_value[row].any() or any(cells[at] in below[:, at] for at in words):
        return False
    data = slice(min(row + MOST_HEADER_ROWS, len(head.text) - 2), None)
    holds_values = np.asarray(head.is_value[data].any(axis=0) & ~head.is_word[data].any(axis=0))
    among_values = [cells[at] for at in words if holds_values[at]]
    others = [at for at in words if not holds_values[at] and not UNIT.fullmatch(cells[at])]
    repetitive = [at for at in others if len(set(below[:, at])) <= len(below) / 4]
    if not among_values:
        return (
            len(repetitive) >= 3 and len(repetitive) >= len(others) - 1 and not holds_values.any()
        )
    return not others or len(set(among_values)) + len(repetitive) > 1


def _without(body: pa.Table, rows: np.ndarray) -> pa.Table:
    if len(rows) > 200:
        return body.filter(np.isin(np.arange(len(body)), rows, invert=True))
    starts, stops = [0, *(rows + 1)], [*rows, len(body)]
    return pa.concat_tables([body[start:stop] for start, stop in zip(starts, stops, strict=True)])


def _closing_row(body: pa.Table, tail: CellSample, row: int) -> str | None:
    """Say whether the body's last row is a totals row or a footnote."""
    if not tail.filled[row].any():
        return "an empty row"
    holds_values = tail.holds_values(slice(row))
    words = np.flatnonzero(tail.is_word[row])
    if any(tail.text[row, at] in tail.text[:row, at] for at in words):
        return None
    is_sparse = tail.filled[row].sum() < np.median(tail.filled[:row].sum(axis=1))
    if is_sparse and tail.filled[row].sum() == len(words) == 1:
        text = tail.text[row, words[0]]
        is_code = re.fullmatch(r"\S*\d\S*", text)  # Such as the id A17 under the id 16.
        follows_total = any(SUMMARY.fullmatch(cell) for cell in tail.text[row - 1])
        if (holds_values[words[0]] and not is_code) or FOOTNOTE.match(text) or follows_total:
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


def _stands_out(tail: CellSample, row: int, figures: np.ndarray) -> bool:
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
