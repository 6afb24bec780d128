"""Turn coded rows into a model's inputs. An encoder is fitted inside each fold."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ensemble_core.base.compiling import compiled
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.models.derived import Derived
from ensemble_core.models.text_column import TextColumn

# An input is one operation on one column. All but LOOKUP then shift, scale and clip.
NUMBER, LOG, EQUALS, BLANK, LOOKUP, RATIO, OFFSET = range(7)
BLOCK = 64
DATE_PARTS = ("month", "weekday", "hour", "day of month", "day of year")


class Input(NamedTuple):
    source: int
    operation: int = NUMBER
    argument: float = 0.0  # LOG: added first. EQUALS: the level. LOOKUP: the table's start.
    centre: float = 0.0  # LOOKUP: the table's length.
    scale: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    if_blank: float = np.nan
    other: int = 0  # RATIO divides by this column. OFFSET adds it, times the argument.


class Encoder(Struct, frozen=True):
    width: int  # The number of original columns.
    dates: tuple[int, ...]  # Their parts are appended as further columns.
    inputs: np.ndarray  # One Input a row.
    tables: np.ndarray  # Every LOOKUP's values, end to end: unseen, blank, then each level.
    derived: tuple[Derived, ...] = ()  # Appended after the dates' parts.
    # Each puts a score in its text column's place, and any more after the derived columns.
    readers: tuple[TextColumn, ...] = ()

    def __post_init__(self) -> None:
        require_array(self.inputs, np.float64, (None, len(Input._fields)))
        require_array(self.tables, np.float64, (None,))
        source, operation, start, length = self.inputs.T[:4]
        require(all(0 <= at < self.width for at in self.dates))
        more_scores = len(self._scored_texts())
        require(((source >= 0) & (source < self.first_score + more_scores)).all())
        require(all(0 <= at < self.first_derived for one in self.derived for at in one.sources))
        require(all(0 <= one.position < self.width for one in self.readers))
        require(np.isin(operation, range(7)).all())
        require(((self.inputs[:, -1] >= 0) & (self.inputs[:, -1] < self.width)).all())
        inside = (start >= 0) & (length >= 2) & (start + length <= len(self.tables))
        require(inside[operation == LOOKUP].all())

    def __len__(self) -> int:
        return len(self.inputs)

    def __call__(self, rows: Rows) -> np.ndarray:
        """Encode (rows, columns) as float32 (rows, inputs)."""
        require(rows.values.shape[1] == self.width)
        values = rows.values.copy() if self.readers else rows.values
        scores = [reader.scores(rows) for reader in self.readers]
        for reader, found in zip(self.readers, scores, strict=True):
            values[:, reader.position] = found[:, 0]
        wide = with_derived(with_date_parts(values, self.dates), self.derived)
        return self.of_widened(with_more_scores(wide, scores))

    def of_widened(self, values: np.ndarray) -> np.ndarray:
        encoded = np.empty((len(values), len(self)), np.float32)
        _encode(values, self.inputs, self.tables, encoded)
        return encoded

    @property
    def first_derived(self) -> int:
        return self.width + len(DATE_PARTS) * len(self.dates)

    @property
    def first_score(self) -> int:
        return self.first_derived + len(self.derived)

    def _scored_texts(self) -> list[tuple[int, int]]:
        """For each score after a text's first: the text's position, and the score's number."""
        return [
            (reader.position, number)
            for reader in self.readers
            for number in range(2, reader.weights.shape[1] + 1)
        ]

    def each(self) -> Iterator[Input]:
        for one in map(Input._make, self.inputs.tolist()):
            yield one._replace(source=int(one.source), other=int(one.other))

    def table(self, one: Input) -> np.ndarray:
        return self.tables[int(one.argument) : int(one.argument + one.centre)]

    def source_column(self, source: int, columns: Sequence[Column]) -> Column:
        """The original column, or the part of a date, that an input reads."""
        if source < self.width:
            column = columns[source]
            return (
                Column(f"{column.name} (its words' score)", "number")
                if column.kind == "text"
                else column
            )
        if source >= self.first_score:
            position, number = self._scored_texts()[source - self.first_score]
            return Column(f"{columns[position].name} (its words' score {number})", "number")
        if source >= self.first_derived:
            names = [self.source_column(at, columns).name for at in range(self.first_derived)]
            return Column(self.derived[source - self.first_derived].name(names), "number")
        date, part = divmod(source - self.width, len(DATE_PARTS))
        return Column(f"{columns[self.dates[date]].name} ({DATE_PARTS[part]})", "number")

    def names(self, columns: Sequence[Column]) -> list[str]:
        """Each input in the user's words."""
        names = []
        for one in self.each():
            column = self.source_column(one.source, columns)
            if one.operation == EQUALS:
                names.append(f"{column.name} = {column.show(one.argument)}")
            elif one.operation == RATIO:
                names.append(f"{column.name} ÷ {columns[one.other].name}")
            elif one.operation == OFFSET:
                names.append(f"{column.name} {one.argument:+.3g} × {columns[one.other].name}")
            elif one.operation == NUMBER and one.low == 0:
                names.append(f"{column.name} above {column.show(one.centre)}")
            else:
                form = {LOG: "log of {}", BLANK: "{} is blank", LOOKUP: "{} (by its mean target)"}
                names.append(form.get(one.operation, "{}").format(column.name))
        return names

    def directions(self, monotone: Mapping[int, int]) -> list[int]:
        """For each input, 1 or -1 if it carries a column that may only raise or lower, and else
        0."""
        return [monotone.get(one.source, 0) * (one.operation == NUMBER) for one in self.each()]


def with_date_parts(values: np.ndarray, dates: Sequence[int]) -> np.ndarray:
    if not dates:
        return np.ascontiguousarray(values)
    wide = np.empty((len(values), values.shape[1] + len(DATE_PARTS) * len(dates)))
    wide[:, : values.shape[1]] = values
    _add_date_parts(wide, np.array(dates), values.shape[1])
    return wide


@compiled
def _add_date_parts(wide: np.ndarray, dates: np.ndarray, width: int) -> None:
    for row in wide:
        for place, at in enumerate(dates):
            parts = row[width + 5 * place : width + 5 * place + 5]
            if not abs(row[at]) < 1e9:
                parts[:] = np.nan
                continue
            # Counted from 1 March of year 0, a leap day ends the year and 400 years repeat exactly.
            days = int(np.floor(row[at]))
            in_era = (days + 719_468) % 146_097
            year = (in_era - in_era // 1460 + in_era // 36_524 - in_era // 146_096) // 365
            day = in_era - (365 * year + year // 4 - year // 100)
            month = (5 * day + 2) // 153
            is_leap = year % 4 == 0 and (year % 100 != 0 or year == 0)
            parts[0], parts[1] = (month + 2) % 12 + 1, (days + 3) % 7 + 1
            parts[2], parts[3] = (
                np.floor((row[at] - days) * 24 + 1e-6),
                day - (153 * month + 2) // 5 + 1,
            )
            parts[4] = day + 60 + is_leap if month < 10 else day - 305


@compiled
def _encode(values: np.ndarray, inputs: np.ndarray, tables: np.ndarray, out: np.ndarray) -> None:
    # One input at a time over a few rows, so that each inner loop is simple and stays in cache.
    mixed = np.empty(BLOCK)
    for start in range(0, len(values), BLOCK):
        rows, encoded = values[start : start + BLOCK], out[start : start + BLOCK]
        for at in range(len(inputs)):
            one = inputs[at]
            source, operation, other = np.uint32(one[0]), one[1], np.uint32(one[8])
            argument, centre, scale, low, high, if_blank = (
                one[2],
                one[3],
                one[4],
                one[5],
                one[6],
                one[7],
            )
            if operation == EQUALS:
                for row in range(len(rows)):
                    encoded[row, at] = rows[row, source] == argument
            elif operation == BLANK:
                for row in range(len(rows)):
                    encoded[row, at] = np.isnan(rows[row, source])
            elif operation == LOOKUP:
                for row in range(len(rows)):
                    code = rows[row, source]
                    entry = 1 if np.isnan(code) else code + 2 if 0 <= code < centre - 2 else 0
                    encoded[row, at] = tables[int(argument) + int(entry)]
            else:
                for row in range(len(rows)):
                    mixed[row] = rows[row, source]
                for row in range(len(rows) * (operation != NUMBER)):
                    if operation == LOG:
                        mixed[row] = np.log(
                            1e-300 if mixed[row] + argument <= 0 else mixed[row] + argument
                        )
                    elif operation == RATIO:
                        mixed[row] = (
                            mixed[row] / rows[row, other] if rows[row, other] > 0 else np.nan
                        )
                    else:
                        mixed[row] += argument * rows[row, other]
                for row in range(len(rows)):
                    value = (mixed[row] - centre) * scale
                    value = low if value < low else value
                    value = high if value > high else value
                    mixed[row] = if_blank if np.isnan(value) else value
                for row in range(len(rows)):
                    encoded[row, at] = mixed[row]


def with_derived(values: np.ndarray, derived: Sequence[Derived]) -> np.ndarray:
    return (
        np.ascontiguousarray(np.column_stack([values, *(one(values) for one in derived)]))
        if derived
        else values
    )


def with_more_scores(values: np.ndarray, scores: Sequence[np.ndarray]) -> np.ndarray:
    more = [found[:, 1:] for found in scores if found.shape[1] > 1]
    return np.ascontiguousarray(np.hstack([values, *more])) if more else values
