"""Formulas on coded rows. An explanation that changes an input column so changes them too."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import UNSEEN, Column, Rows
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Direction
from ensemble_core.formulas import words
from ensemble_core.formulas.evaluation import MOST_FORMULAS, evaluate, in_order, sources
from ensemble_core.formulas.syntax import parse
from ensemble_core.formulas.values import Values
from ensemble_core.tables.options import Kind


class Operand(Struct, frozen=True):
    """An input column, as formulas read it."""

    position: int
    kind: Kind
    labels: tuple[str, ...] = ()  # Its levels, with stand-ins for the hidden ones.
    is_flag: bool = False
    is_cased: bool = False

    def values(self, rows: Rows) -> Values:
        codes = rows.values[:, self.position]
        if self.kind == "number" or self.kind == "date":
            return Values(self.kind, codes)
        codes = np.nan_to_num(codes, nan=UNSEEN).astype(int)
        is_text = codes >= 0 if self.kind == "text" else codes < UNSEEN
        positions = codes[is_text] if self.kind == "text" else -2 - codes[is_text]
        used, codes[is_text] = np.unique(positions, return_inverse=True)
        codes[is_text] += len(self.labels)
        labels = pd.Index([*self.labels, *rows.texts[used]], dtype="str")
        return Values("words", codes, labels, self.is_flag, self.is_cased)


class Formulas(Struct, frozen=True, omit_defaults=True):
    texts: dict[str, str]
    operands: dict[str, Operand]
    columns: dict[str, Column] = {}  # For those that are features.
    directions: dict[str, Direction] = {}  # Those that follow from an input column's.
    answers: dict[str, dict[str, float]] = {}  # As `words.Answers`.

    def __post_init__(self) -> None:
        require(len(self.texts) <= MOST_FORMULAS and self.columns.keys() <= self.texts.keys())
        require(set(sources(self.texts, self.texts)) <= self.operands.keys())
        require(all(operand.position >= 0 for operand in self.operands.values()))

    @classmethod
    def of(
        cls, calculator: Calculator, names: Iterable[str], inputs: Sequence[Column]
    ) -> "Formulas":
        """All that it takes to have these columns, which may be formulas or the table's own."""
        names = list(names)
        texts = calculator.setup.formulas
        read = sources(texts, names)
        operands = {}
        for position, column in enumerate(inputs):
            if column.name in read:
                values = calculator.result(column.name).values
                operands[column.name] = Operand(
                    position, column.kind, column.levels, values.is_flag, values.is_cased
                )
        return cls({name: texts[name] for name in in_order(texts, names)}, operands)

    def positions(self, name: str) -> list[int]:
        """Of the input columns that it comes from."""
        return [self.operands[source].position for source in sources(self.texts, [name])]

    def values(self, rows: Rows, names: Iterable[str]) -> dict[str, Values]:
        names = list(names)
        found = {name: self.operands[name].values(rows) for name in sources(self.texts, names)}
        for name in in_order(self.texts, names):
            found[name] = evaluate(self.texts[name], found, len(rows), self.answers).values
        return found

    def evaluate(self, text: str, rows: Rows) -> Values:
        columns = self.values(rows, parse(text).columns)
        return evaluate(text, columns, len(rows), self.answers).values

    def features(self, rows: Rows) -> dict[str, np.ndarray]:
        found = self.values(rows, self.columns)
        return {name: _codes(column, found[name]) for name, column in self.columns.items()}

    def with_labels_of(self, inputs: Sequence[Column], questions: Iterable[str]) -> "Formulas":
        """It gives the same values, but keeps of each hidden label only its answers."""
        answers = {question: dict(self.answers.get(question, {})) for question in questions}
        operands = dict(self.operands)
        for name, operand in self.operands.items():
            labels = readable_or_sealed(inputs[operand.position])
            renamed = {
                old: new for old, new in zip(operand.labels, labels, strict=True) if old != new
            }
            for question, known in answers.items() if renamed else ():
                found = words.answers_to(question, pd.Index(list(renamed), dtype="str")).tolist()
                pairs = zip(renamed.values(), found, strict=True)
                known |= {label: answer for label, answer in pairs if not np.isnan(answer)}
            operands[name] = structs.replace(operand, labels=labels)
        return structs.replace(self, operands=operands, answers=answers)


NO_FORMULAS = Formulas({}, {})


def readable_or_sealed(column: Column) -> tuple[str, ...]:
    """Its levels as formulas know them."""
    labels = list(column.levels)
    for position in column.hidden_positions if column.salt else ():
        labels[position] = words.stand_in(column.salt, *column.digests[position])
    if column.salt and column.blank_as and (blank := column.code(column.blank_as)) >= 0:
        labels[int(blank)] = column.blank_as
    return tuple(labels)


def _codes(column: Column, values: Values) -> np.ndarray:
    if (values.type == "words") != (column.kind == "category"):
        raise InputError("The model's parts do not fit together.")
    if values.type != "words":
        return values.data.astype(float, copy=False)
    levels = pd.Index(readable_or_sealed(column), dtype="str")
    known, found = words.identities([levels, values.labels], values.is_cased)
    positions: Mapping[int, float] = {number: at for at, number in enumerate(known)} | {-1: np.nan}
    return np.array([positions.get(number, UNSEEN) for number in found], float)[values.data]
