"""What a formula or a part of one gives for each row, and how one type serves as another."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ensemble_core.tables.labels import TRUTHS

Type = Literal["number", "condition", "date", "words", "blank"]
LARGEST = 1e38  # Models work in single precision, which ends just above this.
DAY = np.timedelta64(1, "D")
EPOCH = np.datetime64(0, "us")
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # The years 1 to 9999.
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")
NO_LABELS = pd.Index([], dtype="str")
IN_WORDS: dict[Type, str] = {
    "number": "a number",
    "condition": "true or false",
    "date": "a date",
    "words": "text",
    "blank": "blank",
}


@dataclass(frozen=True, eq=False)
class Values:
    """`data` has one entry a row, or a single one for all.

    A number is a float, and so is a date, in days since 1970. Their blank is NaN. A condition is
    a boolean. Words are positions in `labels`, and their blank is -1.
    """

    type: Type
    data: np.ndarray
    labels: pd.Index = field(default_factory=lambda: NO_LABELS)
    is_flag: bool = False  # Its labels are yes and no, or the like.
    is_cased: bool = False  # Some of its labels differ only in case, spaces or leading zeros.
    literal: str | None = None  # As written, if it stands in the formula itself.

    @classmethod
    def of_label(cls, label: str) -> "Values":
        labels = pd.Index([label], dtype="str")
        is_flag = label.strip().lower() in TRUTHS
        return cls("words", np.zeros(1, int), labels, is_flag, literal=label)

    @classmethod
    def of_number(cls, written: str) -> "Values":
        return cls("number", np.array([float(written)]), literal=written)


class MismatchError(Exception):
    """These values cannot be used so. The evaluator knows where they stand in the formula."""

    def __init__(self, values: Values, wanted: Type) -> None:
        self.values = values
        self.wanted = wanted


def days_of(dates: np.ndarray) -> np.ndarray:
    return np.asarray((dates - EPOCH) / DAY)


def dates_of(days: np.ndarray) -> np.ndarray:
    """To the millisecond, which days as floats can hold."""
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def within(numbers: np.ndarray, low: float, high: float) -> np.ndarray:
    """With blanks for those outside. It is the same array if there are none."""
    if not len(numbers) or (np.fmin.reduce(numbers) >= low and np.fmax.reduce(numbers) <= high):
        return numbers
    return np.where((numbers >= low) & (numbers <= high), numbers, np.nan)


def as_dates(values: Values) -> np.ndarray:
    if values.type in ("date", "blank"):
        return values.data
    if values.type == "words" and ISO_DATE.fullmatch(values.literal or ""):
        with suppress(ValueError):
            return days_of(np.array([values.literal], "datetime64[us]"))
    raise MismatchError(values, "date")


def as_words(values: Values) -> Values:
    if values.type == "blank":
        return Values("words", np.full(1, -1), literal="")
    if values.type == "number" and values.literal is not None:
        return Values.of_label(values.literal)
    if values.type != "words":
        raise MismatchError(values, "words")
    return values


def common_type(parts: Iterable[Values]) -> Type:
    """The type in which they can be compared, or stand in for each other."""
    filled = [part for part in parts if part.type != "blank" and part.literal != ""]
    types = {part.type for part in filled}
    if len(types) < 2:
        return types.pop() if types else "number"
    if "date" in types:
        return "date"
    has_labels = any(
        part.type == "words" and part.literal is None and not part.is_flag for part in filled
    )
    return "words" if has_labels else "number"
