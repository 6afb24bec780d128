"""The columns that models read, and rows coded as one number for each of them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.digests import digest
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.base.wording import format_number, listed, shortened
from ensemble_core.formulas.values import DAY, EPOCH, LARGEST, days_of
from ensemble_core.tables.cells import to_cells
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.labels import BLANK_LABELS, BLANK_WORDS, PANDAS_BLANKS, TRUTHS, loose_keys
from ensemble_core.tables.options import CLOCK, Kind, Spelling
from ensemble_core.tables.units import as_clock

UNSEEN = -1.0
FEWEST_LABEL_ROWS = 3
HIDDEN = "(hidden label {})"


class Column(Struct, frozen=True):
    """What training learnt about one original column."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    spelling: Spelling = Spelling()
    # Labels in too few rows to learn from or to share. They are coded -2, -3 and so on, for
    # display.
    rare: tuple[str, ...] = ()
    # Where some levels are stand-ins: each level's digest as it was written, and loosely.
    digests: tuple[tuple[str, str], ...] = ()
    salt: str = ""
    # The level that stands for a blank and all of PANDAS_BLANKS, or "" if they stay blank. None
    # keeps them apart, as models did up to release 0.2.
    blank_as: str | None = None
    # For formulas to read, a label that is no level is coded -2 less its position among the texts.
    keeps_words: bool = False

    @property
    def hidden_positions(self) -> list[int]:
        return [at for at, level in enumerate(self.levels) if level == HIDDEN.format(at + 1)]

    def value(self, code: float, texts: Sequence[str] | np.ndarray = ()) -> Any:
        """The user's value for a coded one, or None for a blank."""
        if np.isnan(code):
            return None
        if self.kind == "category":
            if code >= 0:
                return self.levels[int(code)]
            others = texts if self.keeps_words else self.rare
            is_known = -len(others) - 2 < code < UNSEEN
            return others[-2 - int(code)] if is_known else "(another label)"
        if self.kind == "date":
            return pd.Timestamp(round(code * 86_400_000), unit="ms")
        return texts[int(code)] if self.kind == "text" else float(code)

    def show(self, code: float, texts: Sequence[str] | np.ndarray = ()) -> str:
        value = self.value(code, texts)
        if isinstance(value, float):
            unit = self.spelling.unit
            if unit == "%" and not self.spelling.is_version_1:
                return f"{format_number(100 * value)}%"
            return as_clock(value) if unit == CLOCK else format_number(value)
        return "(blank)" if value is None else str(value).removesuffix(" 00:00:00")

    def sides(self, cut: float) -> tuple[str, str]:
        """Words for the values up to a cut, and for those above it."""
        name = shortened(self.name, 34)
        if self.kind != "category":
            return f"{name} ≤ {self.show(cut)}", f"{name} > {self.show(cut)}"
        below, above = self.levels[: int(cut) + 1], self.levels[int(cut) + 1 :]
        if len(self.levels) > 8:
            return (
                f"{name}: the {len(below)} labels with the lowest outcomes",
                f"{name}: the other {len(above)}",
            )
        return f"{name}: {', '.join(below)}", f"{name}: {', '.join(above) or 'none'}"

    def code(self, value: Any) -> float:
        """The number for one of the user's values, of any kind but text."""
        if self.kind == "category":
            return float(level_positions(self, pd.Series([value if value != "" else None]))[0])
        if value is None or value == "":
            return np.nan
        if self.kind == "date":
            return float((np.datetime64(value) - EPOCH) / DAY)
        return float(np.clip(value, -LARGEST, LARGEST))

    def is_far(self, codes: np.ndarray) -> np.ndarray:
        """Whether values lie over half the training range beyond either end of it."""
        margin = (self.high - self.low) / 2
        is_outside = (codes < self.low - margin) | (codes > self.high + margin)
        return is_outside & (self.kind in ("number", "date"))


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

    def compact(self, columns: Sequence[Column]) -> "Rows":
        """The same rows, holding only the texts that they use."""
        return self.followed_by(self[:0], columns)

    def with_values(self, columns: Sequence[Column], values: Mapping[int, Any]) -> "Rows":
        """The same rows with some of the user's values in place, by column position."""
        changed, texts = self.values.copy(), list(self.texts)
        for at, value in values.items():
            if columns[at].kind == "text" and value:
                changed[:, at] = len(texts)
                texts.append(value)
            elif (code := columns[at].code(value)) == UNSEEN and columns[at].keeps_words:
                changed[:, at] = -2 - len(texts)
                texts.append(str(value))
            else:
                changed[:, at] = code
        return Rows(changed, np.array(texts, object))

    def followed_by(self, other: "Rows", columns: Sequence[Column]) -> "Rows":
        """Both sets of rows, with only the texts that they use."""
        values = np.vstack([self.values, other.values])
        texts: list[str] = []
        for at, column in enumerate(columns):
            if column.kind == "text" or column.keeps_words:
                positions = -2 - values[:, at] if column.keeps_words else values[:, at].copy()
                for row in np.flatnonzero(positions >= 0):
                    values[row, at] = -2 - len(texts) if column.keeps_words else len(texts)
                    own = self if row < len(self) else other
                    texts.append(own.texts[int(positions[row])])
        return Rows(values, np.array(texts, object))


def describe_column(name: str, values: pd.Series, kind: Kind | None, spelling: Spelling) -> Column:
    kind = kind or kind_of(values)
    if kind == "category":
        return Column(name, kind, tuple(sorted(set(distinct_labels(values)[1]))))
    if kind == "text":
        return Column(name, kind)
    numbers = as_numbers(values)
    numbers = numbers[~np.isnan(numbers)]
    low, high = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
    return Column(name, kind, (), float(low), float(high), spelling)


def with_one_blank(column: Column) -> Column:
    if column.kind != "category":
        return column
    blank_as = next((label for label in PANDAS_BLANKS if label in column.levels), "")
    levels = tuple(
        level for level in column.levels if level == blank_as or level not in PANDAS_BLANKS
    )
    return structs.replace(column, levels=levels, blank_as=blank_as)


def code_rows(columns: Sequence[Column], table: pd.DataFrame | dict[str, pd.Series]) -> Rows:
    """Code a table whose columns already have the right kinds."""
    values = np.empty((len(table[columns[0].name]), len(columns)))
    texts: list[str] = []
    for at, column in enumerate(columns):
        cells = table[column.name]
        if column.kind == "category":
            values[:, at] = level_positions(column, cells)
            if column.keeps_words and (is_new := values[:, at] == UNSEEN).any():
                codes, labels = distinct_labels(cells[is_new])
                values[is_new, at] = -2 - len(texts) - codes
                texts += labels.tolist()
        elif column.kind == "text":
            codes, distinct = pd.factorize(cells)
            values[:, at] = np.where(codes < 0, np.nan, codes + len(texts))
            texts += distinct.tolist()
        else:
            values[:, at] = as_numbers(cells)
    return Rows(values, np.array(texts, object))


def decode_rows(columns: Sequence[Column], rows: Rows) -> pd.DataFrame:
    """The user's values for coded rows."""

    def decoded(column: Column, codes: np.ndarray) -> Any:
        if column.kind == "number":
            return codes
        distinct, inverse = np.unique(codes, return_inverse=True)
        values = [column.value(code, rows.texts) for code in distinct]
        return pd.array(values, "datetime64[us]" if column.kind == "date" else "str").take(inverse)

    return pd.DataFrame(
        {column.name: decoded(column, rows.values[:, at]) for at, column in enumerate(columns)}
    )


def distinct_labels(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, distinct = pd.factorize(values.astype("str") if values.dtype == object else values)
    if distinct.dtype != "str":
        distinct = pd.Index(to_cells(pd.Series(np.asarray(distinct))).to_pandas(), dtype="str")
    return codes, distinct


def require_codes(columns: Sequence[Column], values: np.ndarray, texts: int) -> None:
    """Refuse coded rows from a file unless they fit these columns."""
    require_array(values, np.float64, (None, len(columns)))
    for column, codes in zip(columns, values.T, strict=True):
        size = {"category": len(column.levels), "text": texts}.get(column.kind)
        lowest = 0 if column.kind == "text" else UNSEEN - len(column.rare)
        lowest -= texts * column.keeps_words
        require(
            not np.isinf(codes).any()
            and (size is None or not ((codes < lowest) | (codes >= size)).any())
        )
        require(len(set(column.levels)) == len(column.levels))
        require(len(column.digests) == len(column.levels) * bool(column.salt))


def as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M":
        return days_of(values.to_numpy())
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(numbers) > LARGEST, np.nan, numbers)


def learnt_from(
    column: Column, codes: np.ndarray, is_used: np.ndarray
) -> tuple[Column, np.ndarray]:
    """A column as the rows that models may see show it, and every row's code in its terms."""
    known = codes[is_used & ~np.isnan(codes)]
    if column.kind == "text" or (column.kind != "category" and not len(known)):
        return column, codes
    if column.kind != "category":
        return structs.replace(column, low=float(known.min()), high=float(known.max())), codes
    is_common = np.bincount(known.astype(int), minlength=len(column.levels)) >= FEWEST_LABEL_ROWS
    if is_common.all():
        return column, codes
    labels = np.array(column.levels, object)
    new = np.where(is_common, is_common.cumsum() - 1, -1 - (~is_common).cumsum())
    column = structs.replace(
        column, levels=tuple(labels[is_common]), rare=tuple(labels[~is_common])
    )
    return column, np.append(new, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]


def keeping_words(column: Column, rows: Rows, position: int) -> tuple[Column, Rows]:
    """Move a column's rare labels to the rows' texts. The codes change in place."""
    codes = rows.values[:, position]
    codes[codes < UNSEEN] -= len(rows.texts)
    texts = np.append(rows.texts, np.array(column.rare, object))
    return structs.replace(column, rare=()), Rows(rows.values, texts)


def position_of(columns: Sequence[Column], name: object) -> int:
    names = [one.name for one in columns]
    if str(name) not in names:
        raise InputError(f"The models read no column '{name}'. Choose from {listed(names, 12)}.")
    return names.index(str(name))


def level_positions(column: Column, values: pd.Series) -> np.ndarray:
    codes, labels = distinct_labels(values)
    positions = np.append(_label_positions(column, labels), np.nan)
    if column.blank_as is not None:
        is_blank = np.isnan(positions) | np.append(labels.str.strip().isin(PANDAS_BLANKS), True)
        positions[is_blank] = np.nan
        if column.blank_as:  # Unless it was too rare to learn.
            (blank,) = _label_positions(column, pd.Index([column.blank_as], dtype="str"))
            positions[is_blank] = blank if blank >= 0 else np.nan
    return np.asarray(positions[codes])


def _label_positions(column: Column, labels: pd.Index) -> np.ndarray:
    exact = _exact_positions(column.levels)
    positions = np.array([exact.get(label, UNSEEN) for label in labels.tolist()], float)
    if (is_new := positions == UNSEEN).any():
        stored = partial(digest, column.salt) if column.salt else str
        written, loose = _spellings(column)
        exact, near = _exact_positions(written), _near_positions(loose, stored)
        asked = labels[is_new]
        positions[is_new] = [
            exact.get(
                stored(label), exact.get(stored(label.strip()), near.get(stored(key), UNSEEN))
            )
            for label, key in zip(asked, loose_keys(asked), strict=True)
        ]
    return positions


def _spellings(column: Column) -> tuple[tuple[str, ...], list[str]]:
    """The levels as they were written, and loosely. Both are digests if any level is hidden."""
    if column.salt:
        return tuple(pair[0] for pair in column.digests), [pair[1] for pair in column.digests]
    return column.levels, list(loose_keys(pd.Index(column.levels, dtype="str")))


def with_hidden_labels(column: Column, positions: Collection[int], salt: str) -> Column:
    """It codes every label as before, but these levels can no longer be read."""
    if not column.salt:
        pairs = zip(*_spellings(column), strict=True)
        digests = tuple((digest(salt, written), digest(salt, loose)) for written, loose in pairs)
        column = structs.replace(column, digests=digests, salt=salt)
    levels = list(column.levels)
    for position in positions:
        levels[position] = HIDDEN.format(position + 1)
    return structs.replace(column, levels=tuple(levels))


@lru_cache(256)
def _exact_positions(levels: tuple[str, ...]) -> dict[str, int]:
    return {level: at for at, level in enumerate(levels)}


def _near_positions(keys: list[str], stored: Callable[[str], str]) -> dict[str, float]:
    """What each loose spelling stands for. One that fits two levels stands for neither."""
    digits = {stored(word): digit for word, digit in TRUTHS.items()}
    truths = {digits[key]: at for at, key in enumerate(keys) if key in digits}
    is_flag = len(truths) == 2 == sum(key in digits for key in keys)
    blanks = BLANK_WORDS if is_flag and len(keys) == 2 else BLANK_LABELS
    near: dict[str, float] = {stored(word.lower()): np.nan for word in ["", *blanks.to_pylist()]}
    if is_flag or (truths and len(keys) == 1):
        near |= {word: truths[digit] for word, digit in digits.items() if digit in truths}
    uses = Counter(keys)
    return near | {key: at if uses[key] == 1 else UNSEEN for at, key in enumerate(keys)}


def text_positions(columns: Sequence[Column]) -> frozenset[int]:
    return frozenset(at for at, one in enumerate(columns) if one.kind == "text")
