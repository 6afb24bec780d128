"""Rows under the header that are not data.

At either edge, a run of rows that has nothing in keeping with the columns, and something that
breaks them, is not data. Inside the table, only gaps, repeated headers and remarks go.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.wording import counted, listed
from ensemble_core.tables import numbers
from ensemble_core.tables.cell_sample import HEAD_ROWS, CellSample
from ensemble_core.tables.cells import as_mask, trimmed
from ensemble_core.tables.options import Note
from ensemble_core.tables.units import KNOWN_UNIT

SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|totale|average|mean)\b")
BARE_SUMMARY = re.compile(rf"{SUMMARY.pattern}:?$")
CREDIT = re.compile(r"(?i)sources? ?\d*:|(generated|exported) (on|by|at)\b|©")
NOTE = re.compile(rf"{CREDIT.pattern}|notes? ?\d*:|[^:]*:$")
FOOTNOTE = re.compile(r"(?i)(copyright|end of)\b|[*#†]|\(?\d+ rows")
UNIT = re.compile(rf"[(\[].*[)\]]|(?i:units?:?|text|string|str|varchar)|-+|{KNOWN_UNIT}")
RULE = re.compile(r":?[-–—=]*:?")
CODE = re.compile(r"\S*\d\S*")  # Such as the id A17, under the id 16.


def drop_extra_rows(
    body: pa.Table, header: list[str], notes: list[Note], keep_gaps: bool, *, has_end: bool
) -> pa.Table:
    """`has_end` says that the user chose the last row."""
    if len(body) > 2 and not has_end:
        body = body[: len(body) - Edge(body, is_top=False).extra_rows(notes)]
    body = _drop_inside(body, header, notes, keep_gaps)
    if len(body) > 2 and any(header):
        body = body[Edge(body, is_top=True).extra_rows(notes) :]
    return body


class Edge:
    """The rows near one end of a table, from the outermost in. Arrays are by row, or by cell."""

    def __init__(self, body: pa.Table, *, is_top: bool) -> None:
        self.body, self.is_top = body, is_top
        near = body[:HEAD_ROWS] if is_top else body[max(0, len(body) - HEAD_ROWS) :]
        self.cells = cells = CellSample.of(near).rows(slice(None, None, 1 if is_top else -1))
        self.counts = cells.filled.sum(axis=1)
        self.width = np.median(self.counts[self.counts > 0]) if self.counts.any() else 0
        self.leads = [next(filter(None, row), "") for row in cells.text]
        repeats = np.column_stack([_repeats(column) for column in cells.text.T])
        is_usual = cells.is_word & (repeats > 2)
        holds_values = cells.holds_values()
        holds_labels = is_usual.sum(axis=0) >= np.maximum(0.75 * cells.is_word.sum(axis=0), 10)
        holds_labels &= repeats.max(axis=0) < is_usual.sum(axis=0)  # One label sets no pattern.
        is_odd_date = cells.is_date & (2 * cells.is_date.sum(axis=0) < cells.is_value.sum(axis=0))
        self.breaks = holds_values & ((cells.is_word & ~is_usual) | is_odd_date)
        self.strangers = holds_labels & ~holds_values & cells.is_word & ~is_usual
        self.has_label = is_usual.any(axis=1)
        self.keeps = self.has_label | (holds_values & cells.is_value & ~self.breaks).any(axis=1)
        if not (holds_values | holds_labels).any():  # Only a row's width says anything.
            self.keeps = self.counts >= self.width

    def _begin(self, pattern: re.Pattern[str]) -> np.ndarray:
        """The rows that begin so, unless that is usual."""
        found = np.array([bool(pattern.match(lead)) for lead in self.leads])
        return np.asarray(found & (found.sum() <= max(3, len(found) / 5)))

    def extra_rows(self, notes: list[Note]) -> int:
        is_short = self.counts < self.width
        is_rule = np.array([all(map(RULE.fullmatch, row)) for row in self.cells.text]) & (
            self.counts > 0
        )
        is_note = self._begin(NOTE) & ~self.has_label & is_short
        is_note |= self._begin(CREDIT) & (not self.is_top and self.width < 3)
        is_summary = self._begin(SUMMARY)
        is_open = ~self.keeps | is_rule | is_note | is_summary | self._begin(NOTE)
        run = int(np.argmin([*is_open[:-2], False]))
        broken = self._names_columns(run) if self.is_top else self._is_scattered()
        signs = is_rule | is_note | broken | (self._sets_apart(run) & (not self.is_top))
        is_bare = self._begin(BARE_SUMMARY)
        signs |= is_bare & (is_short | self.breaks.any(axis=1))
        totals = [
            self._is_total(row, bool(is_bare[row])) for row in range(min(run + 1, len(signs) - 2))
        ]
        end = max(_after_last(signs[:run]), _after_last(np.array(totals)))
        if (
            end and broken[end - 1] and broken[:end].sum() > self.is_top
        ):  # A block of loose words goes whole.
            end = max(end, _after_last(~self.keeps[:run]))
        if lines := [", ".join(filter(None, row)) for row in self.cells.text[:end] if any(row)]:
            where = (
                "units or titles under the header" if self.is_top else "totals or notes at the end"
            )
            quoted = listed(lines if self.is_top else lines[::-1])
            notes.append(
                Note(f"Dropped {counted(len(lines), 'row')} of {where}", quoted, undo="keep_rows")
            )
        return end

    def _names_columns(self, run: int) -> np.ndarray:
        """One stray word beside a name is a row of data. Two different ones are not."""
        found = np.zeros(len(self.leads), bool)
        for row, text in enumerate(self.cells.text[:run]):
            words = set(self.cells.text[: row + 1][self.breaks[: row + 1]])
            others = text[self.cells.is_word[row] & ~self.breaks[row] & ~self.strangers[row]]
            needed = 1 if all(map(UNIT.fullmatch, others)) else 2
            found[row] = self.breaks[row].any() and len(words) >= needed
            found[row] |= self.strangers[row].sum() > needed + 1 - len(words)
        return found

    def _is_scattered(self) -> np.ndarray:
        """Words where values belong, alone or with nothing in the column that names the rows."""
        words = (
            text[is_break] for text, is_break in zip(self.cells.text, self.breaks, strict=True)
        )
        has_words = np.array([not all(map(CODE.fullmatch, row)) for row in words])
        first = self.cells.filled[:, np.argmax(self.cells.filled.mean(axis=0) > 0.5)]
        return np.asarray(has_words & ~self.keeps & ((self.counts == 1) | ~first))

    def _sets_apart(self, run: int) -> np.ndarray:
        is_double_spaced = (self.counts[run:] == 0).mean() > 0.3
        is_gap = (self.counts == 0) & (self.counts.cumsum() > 0) & (not is_double_spaced)
        return np.asarray(is_gap | (self._begin(FOOTNOTE) & ~self.keeps))

    def _is_total(self, row: int, is_named: bool) -> bool:
        """Whether it adds up the rows further in. Without such a name, that takes more proof."""
        cells = self.cells
        figures = np.flatnonzero(cells.holds_values() & cells.is_value[row] & ~cells.is_date[row])[
            :12
        ]
        sums = 0
        for at in figures.tolist() if is_named or not self.has_label[row] else ():
            near = abs(_values(pa.chunked_array([list(cells.text[row:, at])])))
            if len(set(near)) > 2 and (is_named or near[0] > np.nanmax(near[1:], initial=0)):
                own, others = np.split(
                    _values(self.body.column(at))[:: 1 if self.is_top else -1][row:], [1]
                )
                others = others[np.isfinite(others)]
                wanted = [
                    others.sum(),
                    *[others.mean()] * (is_named and not self.is_top and len(others) > 0),
                ]
                is_enough = is_named or np.count_nonzero(others) >= (10 if len(figures) == 1 else 5)
                sums += bool(
                    is_enough and np.isclose(wanted, own, 5e-3 if is_named else 1e-5).any()
                )
        return sums >= (1 if is_named or (len(figures) == 1 and cells.is_word[row].any()) else 2)


def _repeats(cells: np.ndarray) -> np.ndarray:
    codes = pd.factorize(cells)[0]
    return np.asarray(np.bincount(codes)[codes])


def _after_last(mask: np.ndarray) -> int:
    return int(np.max(np.flatnonzero(mask) + 1, initial=0))


def _values(cells: pa.ChunkedArray) -> np.ndarray:
    cells = trimmed(cells)
    decimal = numbers.decimal_clue(cells[:HEAD_ROWS]) or "."
    return np.asarray(pc.cast(numbers.parse(cells, decimal), pa.float64()).to_numpy())


def _drop_inside(body: pa.Table, header: list[str], notes: list[Note], keep_gaps: bool) -> pa.Table:
    # Such a row lacks a value in one of the two fullest columns, repeats a name, or is a comment.
    key = min(range(body.num_columns), key=lambda at: body.column(at).null_count)
    second = min(range(1, body.num_columns), key=lambda at: body.column(at).null_count, default=0)
    keys = pc.utf8_trim_whitespace(body.column(key)).fill_null("")
    is_suspect = pc.or_(pc.is_in(keys, pa.array(["", header[key]])), body.column(second).is_null())
    at = np.flatnonzero(as_mask(pc.or_kleene(is_suspect, pc.starts_with(body.column(0), "# "))))
    if not len(at):
        return body
    rows = pa.concat_tables([body.slice(row, 1) for row in at]) if len(at) < 200 else body.take(at)
    text = [pc.utf8_trim_whitespace(cells).fill_null("") for cells in rows.columns]
    blank = np.array([as_mask(pc.equal(cells, "")) for cells in text])
    empty = np.asarray(blank.all(axis=0))
    named = (as_mask(pc.equal(cells, name)) for cells, name in zip(text, header, strict=True))
    repeated = np.asarray(np.all(list(named), axis=0) & ~empty)
    # A lone phrase is a remark where numbers belong, or above another block's header.
    is_phrase = CellSample.of(rows.select([0])).is_word[:, 0]
    is_phrase &= ~as_mask(pc.match_substring_regex(text[0], f"^{CODE.pattern}$"))
    is_phrase &= CellSample.of(body[:HEAD_ROWS].select([0])).holds_values()[0] and not keep_gaps
    is_title = np.isin(at + 1, at[repeated]) | (
        np.isin(at + 1, at[empty]) & np.isin(at + 2, at[repeated])
    )
    remarks = ~blank[0] & blank[1:].all(axis=0) & (len(header) > 1) & (is_title | is_phrase)
    is_comment = as_mask(pc.match_substring_regex(text[0], r"^(?:#|//) "))
    remarks |= is_comment & ~repeated & (is_comment.sum() < len(body) / 3)
    if keep_gaps:  # Only a run of empty rows that reaches the end is dropped.
        empty &= len(body) - at == np.cumsum(empty[::-1])[::-1]
    for what, found in {
        "empty row": empty,
        "repeated header row": repeated,
        "remark": remarks,
    }.items():
        if found.any():
            quoted = listed(text[0].filter(found)[:20].to_pylist()) if found is remarks else ""
            notes.append(Note(f"Dropped {counted(found.sum(), what)}", quoted, undo="keep_rows"))
    extra = at[empty | repeated | remarks]
    if len(extra) > 200:
        return body.filter(np.isin(np.arange(len(body)), extra, invert=True))
    ends = zip([0, *(extra + 1)], [*extra, len(body)], strict=True)
    return pa.concat_tables([body[start:stop] for start, stop in ends])
