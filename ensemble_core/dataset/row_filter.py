"""The filter, and formulas with a role such as the weight, on new rows that have their columns."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.base.wording import counted
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.formula_columns import Calculator, as_column
from ensemble_core.dataset.formulas import Formulas
from ensemble_core.dataset.new_rows import matching_name, read_new_rows
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas.evaluation import sources
from ensemble_core.formulas.functions import Context
from ensemble_core.formulas.syntax import clauses, parse
from ensemble_core.formulas.words import without_digests
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import Kind, ReadOptions, Spelling


class SideFormulas(Struct, frozen=True):
    """Formulas that are no features. New rows may lack the columns that they read."""

    inputs: tuple[Column, ...]  # They hold no label, so there is none to hide.
    formulas: Formulas

    def __post_init__(self) -> None:
        require(all(one.position < len(self.inputs) for one in self.formulas.operands.values()))

    @classmethod
    def of(
        cls, calculator: Calculator, names: Iterable[str], spellings: Mapping[str, Spelling]
    ) -> "SideFormulas":
        names = list(names)
        kinds: dict[str, Kind] = {"words": "category", "number": "number", "date": "date"}
        inputs = []
        for name in sources(calculator.setup.formulas, names):
            kind = kinds[calculator.result(name).values.type]
            spelling = spellings.get(name, Spelling())
            inputs.append(Column(name, kind, spelling=spelling, keeps_words=kind == "category"))
        return cls(tuple(inputs), Formulas.of(calculator, names, inputs))

    def read(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> tuple[Rows, set[str]]:
        """The rows, and the columns that they have."""
        present = {column.name for column in self.inputs if matching_name(column.name, cells)}
        return read_new_rows(self.inputs, cells, decimal_hint, options, needed=()).rows, present

    def columns(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> dict[str, pd.Series]:
        """Each formula whose columns the rows have."""
        rows, present = self.read(cells, decimal_hint, options)
        texts = self.formulas.texts
        names = [name for name in texts if present.issuperset(sources(texts, [name]))]
        values = self.formulas.values(rows, names)
        return {name: as_column(values[name]) for name in names}


class RowFilter(Struct, frozen=True):
    where: str
    side: SideFormulas
    target: str

    def __post_init__(self) -> None:
        formulas = self.side.formulas
        require(set(sources(formulas.texts, parse(self.where).columns)) <= formulas.operands.keys())

    def failures(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> dict[str, np.ndarray]:
        """For each of its conditions, the rows that are known to fail it."""
        found: dict[str, np.ndarray] = {}
        formulas = self.side.formulas
        if not self.side.inputs:
            return found
        with suppress(InputError):  # A column that no model needs must not stop the scoring.
            rows, present = self.side.read(cells, decimal_hint, options)
            for clause in clauses(self.where):
                read = sources(formulas.texts, parse(clause).columns)
                if not present.issuperset(read):
                    continue
                fails = ~Context().conditions(formulas.evaluate(clause, rows))
                if self.target in read:  # An outcome that is not yet known fails nothing.
                    fails &= ~np.isnan(rows.values[:, formulas.operands[self.target].position])
                if fails.any():
                    found[without_digests(clause)] = fails
        return found


def scope_of(setup: Setup, filtered_out: int) -> str:
    """What the filter means for every score. Nothing if there is none."""
    if not setup.where:
        return ""
    where = " ".join(without_digests(setup.where).split())
    says = f"Scores cover only rows where {where}, which leaves out {counted(filtered_out, 'row')}."
    if setup.filters_target:
        says += (
            f" That depends on '{setup.target}', which a new row does not yet have, so the scores "
            "will not hold for new rows as a whole."
        )
    return says
