"""Work out formulas and a filter on a typed table."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed, shortened
from ensemble_core.dataset.columns import Column, distinct_labels
from ensemble_core.dataset.personal_labels import personal_labels
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas import words
from ensemble_core.formulas.evaluation import (
    MOST_FORMULAS,
    Result,
    evaluate,
    in_order,
    nearest,
    require_columns,
)
from ensemble_core.formulas.functions import Context
from ensemble_core.formulas.quotes import compared_labels
from ensemble_core.formulas.syntax import FormulaError, Node, parse, quoted
from ensemble_core.formulas.values import IN_WORDS, Values, dates_of, days_of
from ensemble_core.tables.options import Note

MOST_NAME_CHARACTERS = 100
ABSENT_LABEL = "A formula or the filter names a label that no row has"


def values_of(column: pd.Series, is_label: bool = False) -> Values:
    if column.dtype.kind == "M" and not is_label:
        return Values("date", days_of(column.to_numpy()))
    if column.dtype.kind in "iuf" and not is_label:
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype != np.float32
        data = column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan)
        return Values("number", data)
    return words.of_labels(*distinct_labels(column))


def as_column(values: Values, index: pd.Index | None = None) -> pd.Series:
    """A condition becomes 0 or 1."""
    if values.type == "date":
        return pd.Series(dates_of(values.data).astype("datetime64[us]"), index)
    if values.type != "words":
        return pd.Series(values.data.astype(float, copy=False), index, copy=False)
    # Labels that count as equal take the first one's spelling.
    (identities,) = words.identities([values.labels], values.is_cased)
    distinct, firsts, codes = np.unique(identities, return_index=True, return_inverse=True)
    labels = values.labels[firsts[distinct >= 0]].str.strip()
    column = pd.Categorical.from_codes(codes[values.data] - 1, labels).remove_unused_categories()
    return pd.Series(column, index)


class Calculator:
    """A table with a setup's formulas. Each column is worked out once, when first asked for."""

    def __init__(self, table: pd.DataFrame, setup: Setup) -> None:
        self.table = table
        self.setup = setup
        self.names = [*table.columns, *(name for name in setup.formulas if name not in table)]
        self._results: dict[str, Result] = {}
        self._personal: dict[str, np.ndarray] = {}  # By column, a mask over its labels.

    def result(self, name: str) -> Result:
        if name not in self._results:
            if name in self.table:
                is_label = self.setup.kinds.get(name) == "category"
                self._results[name] = Result(values_of(self.table[name], is_label), 0)
            else:
                for step in in_order(self.setup.formulas, [name]):
                    if step not in self._results:
                        with _blaming(step):
                            self._results[step] = self.evaluate(self.setup.formulas[step])
        return self._results[name]

    def evaluate(self, text: str) -> Result:
        require_columns(text, self.names)
        columns = {name: self.result(name).values for name in parse(text).columns}
        return evaluate(text, columns, len(self.table))

    def column(self, name: str) -> pd.Series:
        if name in self.table:
            return self.table[name]
        return as_column(self.result(name).values, self.table.index).rename(name)

    def holds(self, condition: str) -> np.ndarray:
        values = self.evaluate(condition).values
        if values.type != "condition" and not values.is_flag:
            raise FormulaError(
                f"This is {IN_WORDS[values.type]}, but a filter must be true or false. "
                "Compare it with something, as in x > 0.",
                end=len(condition),
            )
        return Context().conditions(values)

    def kept(self) -> np.ndarray:
        """The rows that the filter keeps."""
        if not self.setup.where:
            return np.ones(len(self.table), bool)
        with _blaming(None):
            return self.holds(self.setup.where)

    def with_columns(self, names: Iterable[str]) -> pd.DataFrame:
        added = [self.column(name) for name in names]
        return pd.concat([self.table, *added], axis=1) if added else self.table

    def whole(self) -> pd.DataFrame:
        """The table, and after it every formula."""
        self.check()
        return self.with_columns(self.setup.formulas)

    def working(self) -> pd.DataFrame:
        """The table, and after it those formulas that have no mistake."""
        names = []
        for name in list(self.setup.formulas)[:MOST_FORMULAS]:
            with suppress(InputError):
                check_name(name, self.table.columns)
                self.result(name)
                names.append(name)
        return self.with_columns(names)

    def check(self) -> None:
        formulas = self.setup.formulas
        if len(formulas) > MOST_FORMULAS:
            raise InputError(f"There can be at most {MOST_FORMULAS} formulas. Remove some.")
        for name, text in formulas.items():
            check_name(name, self.table.columns)
            with _blaming(name):
                parse(text)
        for name in formulas:
            self.result(name)

    def _quoted_labels(self, text: str) -> Iterator[tuple[Node, Values, Node]]:
        """Each part that gives labels, its values, and a label that it is compared with."""
        results: dict[Node, Values] = {}
        for other, quote in compared_labels(text):
            if other not in results:
                results[other] = self.evaluate(text[other.start : other.end]).values
            values = results[other]
            is_blank = words.is_blank(Values.of_label(quote.value))[0]
            is_label = not (is_blank or words.STAND_IN.fullmatch(quote.value))
            if values.type == "words" and not values.is_flag and is_label:
                yield other, values, quote

    def absent_labels(self, text: str) -> Iterator[str]:
        """A sentence for each quoted label that no row has, which is probably a slip."""
        for other, values, quote in self._quoted_labels(text):
            if not words.equals_any(values, [Values.of_label(quote.value)]).any():
                near = nearest(quote.value, values.labels[:2000])
                advice = f" Did you mean {quoted(shortened(near))}?" if near else ""
                where = shortened(text[other.start : other.end])
                yield f"No row has {quoted(shortened(quote.value))} in {where}.{advice}"

    def quotes(self) -> dict[str, dict[str, bool]]:
        """By column, the labels that formulas compare it with, and whether each is personal."""
        found: dict[str, dict[str, bool]] = {}
        for text in self.setup.texts:
            for other, compared, quote in self._quoted_labels(text):
                is_absent = not words.equals_any(compared, [Values.of_label(quote.value)]).any()
                for name in self.setup.sources(other.columns):
                    if (values := self.result(name).values).type != "words":
                        continue
                    is_match = words.equals_any(values, [Values.of_label(quote.value)])
                    if is_match.any():
                        is_personal = self._personal_labels(name)[values.data[is_match]].any()
                        found.setdefault(name, {})[quote.value] = bool(is_personal)
                    elif is_absent:  # It could be a name with a slip in it.
                        found.setdefault(name, {})[quote.value] = True
        return found

    def _personal_labels(self, name: str) -> np.ndarray:
        if name not in self._personal:
            values = self.result(name).values
            counts = np.bincount(values.data[values.data >= 0], minlength=len(values.labels))
            column = Column(name, "category", tuple(values.labels))
            self._personal[name] = personal_labels(column, counts, len(self.table))
        return self._personal[name]

    def notes(self) -> Iterator[Note]:
        for name in self.setup.formulas:
            if count := self.result(name).zero_divisions:
                yield Note(
                    f"'{name}' divides by zero in {counted(count, 'row')}, and is blank there"
                )
        for text in self.setup.texts:
            for sentence in self.absent_labels(text):
                yield Note(ABSENT_LABEL, sentence)


def check_name(name: str, taken: Iterable[str]) -> None:
    if not name.strip() or len(name) > MOST_NAME_CHARACTERS:
        raise InputError(f"Give the new column a name, of up to {MOST_NAME_CHARACTERS} characters.")
    if name in taken:
        raise InputError(f"There is already a column {listed([name])}. Choose another name.")


class BrokenFormulaError(InputError):
    """`name` is the formula with the mistake, or None for the filter."""

    def __init__(self, message: str, name: str | None = None) -> None:
        super().__init__(message)
        self.name = name


@contextmanager
def _blaming(name: str | None) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        what = "the filter" if name is None else f"the formula {listed([name])}"
        place = f"In {what}, at character {error.start + 1}"
        raise BrokenFormulaError(f"{place}: {error}", name) from error
