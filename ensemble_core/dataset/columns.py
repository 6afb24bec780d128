"""The columns that models read, and rows coded as one number for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number, listed, shortened
from ensemble_core.tables.kinds import Dots, as_series, kind_of, to_cells, type_columns
from ensemble_core.tables.labels import BLANK_LABELS, BLANK_WORDS, label_keys
from ensemble_core.tables.options import Kind, ReadOptions, Spelling

LARGEST = 1e38  # Models work in single precision, which ends just above this.
UNSEEN = -1.0
DAY = np.timedelta64(1, "D")
EPOCH = np.datetime64(0, "us")


class Column(Struct, frozen=True):
    """What training learnt about one original column."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    spelling: Spelling = Spelling()

    def value(self, code: float, texts: Sequence[str] | np.ndarray = ()) -> Any:
        """The user's value for a coded one, or None for a blank."""
        if np.isnan(code):
            return None
        if self.kind == "category":
            return "(new label)" if code == UNSEEN else self.levels[int(code)]
        if self.kind == "date":
            return pd.Timestamp(round(code * 86_400_000), unit="ms")
        return texts[int(code)] if self.kind == "text" else float(code)

    def show(self, code: float, texts: Sequence[str] | np.ndarray = ()) -> str:
        value = self.value(code, texts)
        if isinstance(value, float):
            return format_number(value)
        return "(blank)" if value is None else str(value).removesuffix(" 00:00:00")

    def sides(self, cut: float) -> tuple[str, str]:
        """Words for the values up to a cut, and for those above it."""
        name = shortened(self.name, 34)
        if self.kind != "category":
            return f"{name} ≤ {self.show(cut)}", f"{name} > {self.show(cut)}"
        below, above = self.levels[: int(cut) + 1], self.levels[int(cut) + 1 :]
        return f"{name}: {listed(below[::-1], 2)}", f"{name}: {listed(above, 2) or 'none'}"


@dataclass(frozen=True)
class Rows:
    """Rows as a (rows, columns) matrix, with NaN for a blank.

    A category is the position of its level, a date is days since 1970, and a text is its
    position in `texts`. So an explanation can swap any value without touching a DataFrame.
    """

    values: np.ndarray
    texts: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: np.ndarray | slice | list[int]) -> "Rows":
        return replace(self, values=self.values[index])

    def followed_by(self, other: "Rows", columns: Sequence[Column]) -> "Rows":
        """Both sets of rows, with only the texts that they use."""
        values, texts = np.vstack([self.values, other.values]), []
        for at in (at for at, column in enumerate(columns) if column.kind == "text"):
            for row in np.flatnonzero(~np.isnan(values[:, at])):
                texts.append((self if row < len(self) else other).texts[int(values[row, at])])
                values[row, at] = len(texts) - 1
        return Rows(values, np.array(texts, object))


def describe_column(name: str, values: pd.Series, kind: Kind | None, spelling: Spelling) -> Column:
    kind = kind or kind_of(values)
    if kind == "category":
        return Column(name, kind, tuple(sorted(set(_distinct_labels(values)[1]))))
    if kind == "text":
        return Column(name, kind)
    numbers = _as_numbers(values)
    numbers = numbers[~np.isnan(numbers)]
    low, high = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
    return Column(name, kind, (), float(low), float(high), spelling)


def code_rows(columns: Sequence[Column], table: pd.DataFrame | dict[str, pd.Series]) -> Rows:
    """Code a table whose columns already have the right kinds."""
    values = np.empty((len(table[columns[0].name]), len(columns)))
    texts: list[str] = []
    for at, column in enumerate(columns):
        cells = table[column.name]
        if column.kind == "category":
            values[:, at] = _level_positions(column, cells)
        elif column.kind == "text":
            codes, distinct = pd.factorize(cells)
            values[:, at] = np.where(codes < 0, np.nan, codes + len(texts))
            texts += distinct.tolist()
        else:
            values[:, at] = _as_numbers(cells)
    return Rows(values, np.array(texts, object))


def conform(
    columns: Sequence[Column], cells: dict[str, Any], dots: Dots = "usually decimal", **options: Any
) -> tuple[Rows, dict[str, np.ndarray]]:
    """Code new rows with the kinds and spellings learnt in training, whatever they look like alone.

    Also returns, by column, the rows whose cell could not be read as its kind.
    """
    if missing := [column.name for column in columns if column.name not in cells]:
        raise InputError(f"The rows lack the column {listed(missing, 12)}. Add it and try again.")
    # Labels need no reading: they are matched to the known levels as they are.
    kinds: dict[str, Kind] = {
        column.name: column.kind for column in columns if column.kind != "category"
    }
    typed = type_columns(
        {name: cells[name] for name in kinds},
        ReadOptions(kinds=kinds, **options),
        dots=dots,
        learnt={column.name: column.spelling for column in columns},
    )
    if question := next((one.question for one in typed.values() if one.question), None):
        raise InputError(question.with_fix())
    table = {
        name: typed[name].values if name in typed else as_series(cells[name])
        for name in (column.name for column in columns)
    }
    unreadable = {name: one.unreadable for name, one in typed.items() if one.unreadable is not None}
    return code_rows(columns, table), unreadable


def decode_rows(columns: Sequence[Column], rows: Rows) -> pd.DataFrame:
    """The user's values for a few coded rows."""
    return pd.DataFrame(
        {
            column.name: pd.Series(
                [column.value(code, rows.texts) for code in rows.values[:, at]],
                dtype={"number": float, "date": "datetime64[us]"}.get(column.kind, "str"),
            )
            for at, column in enumerate(columns)
        }
    )


def _as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M":
        return np.asarray((values.to_numpy() - EPOCH) / DAY)
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(numbers) > LARGEST, np.nan, numbers)


def _distinct_labels(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, distinct = pd.factorize(values.astype("str") if values.dtype == object else values)
    if distinct.dtype != "str":
        distinct = pd.Index(to_cells(pd.Series(np.asarray(distinct))).to_pandas(), dtype="str")
    return codes, distinct


def _loosely(labels: pd.Index) -> list[str]:
    """Labels as they might survive a spreadsheet: 007 is 7, 1.10 is 1.1, and true is 1."""
    number = r"^0*(\d+?)(?:\.0+|(\.\d*[1-9])0*)?$"
    keys = label_keys(labels).str.replace(number, r"\1\2", regex=True)
    return [{"true": "1", "false": "0"}.get(key, key) for key in keys.tolist()]


def _level_positions(column: Column, values: pd.Series) -> np.ndarray:
    codes, labels = _distinct_labels(values)
    exact = {level: at for at, level in enumerate(column.levels)}
    positions = np.array([exact.get(label, UNSEEN) for label in labels.tolist()], float)
    if (is_new := positions == UNSEEN).any():
        known, asked = (
            _loosely(side) for side in (pd.Index(column.levels, dtype="str"), labels[is_new])
        )
        blanks = BLANK_WORDS if set(column.levels) <= {"True", "False"} else BLANK_LABELS
        near = dict.fromkeys(["", *(word.lower() for word in blanks.to_pylist())], np.nan)
        near |= {key: at for at, key in reversed(list(enumerate(known)))}
        stripped = labels[is_new].str.strip().tolist()
        positions[is_new] = [
            exact.get(label, near.get(key, UNSEEN))
            for label, key in zip(stripped, asked, strict=True)
        ]
    return np.append(positions, np.nan)[codes]
