"""Turn coded rows into a model's inputs. An encoder is fitted inside each fold."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ensemble_core.base.compiling import compiled
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import DAY, EPOCH, Column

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

    def __post_init__(self) -> None:
        require_array(self.inputs, np.float64, (None, len(Input._fields)))
        require_array(self.tables, np.float64, (None,))
        source, operation, start, length = self.inputs.T[:4]
        require(all(0 <= at < self.width for at in self.dates))
        require(((source >= 0) & (source < self.width + len(DATE_PARTS) * len(self.dates))).all())
        require(np.isin(operation, range(7)).all())
        require(((self.inputs[:, -1] >= 0) & (self.inputs[:, -1] < self.width)).all())
        inside = (start >= 0) & (length >= 2) & (start + length <= len(self.tables))
        require(inside[operation == LOOKUP].all())

    def __len__(self) -> int:
        return len(self.inputs)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Encode (rows, columns) as float32 (rows, inputs)."""
        require(values.shape[1] == self.width)
        encoded = np.empty((len(values), len(self)), np.float32)
        _encode(with_date_parts(values, self.dates), self.inputs, self.tables, encoded)
        return encoded

    def each(self) -> Iterator[Input]:
        for one in map(Input._make, self.inputs.tolist()):
            yield one._replace(source=int(one.source), other=int(one.other))

    def table(self, one: Input) -> np.ndarray:
        return self.tables[int(one.argument) : int(one.argument + one.centre)]

    def source_column(self, source: int, columns: Sequence[Column]) -> Column:
        """The original column, or the part of a date, that an input reads."""
        if source < self.width:
            return columns[source]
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
    parts = []
    for at in dates:
        days = np.floor(values[:, at])
        day = EPOCH + np.nan_to_num(days).astype(int) * DAY
        month, year = day.astype("datetime64[M]"), day.astype("datetime64[Y]")
        hour = np.floor((values[:, at] - days) * 24 + 1e-6)
        found = [(month - year).astype(int) + 1, (days + 3) % 7 + 1, hour]
        found += [(day - month) / DAY + 1, (day - year) / DAY + 1]
        parts += [np.where(np.isnan(days), np.nan, part) for part in found]
    return np.column_stack([values, *parts]) if parts else np.ascontiguousarray(values)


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
