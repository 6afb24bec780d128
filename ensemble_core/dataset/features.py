"""From input columns, which people read and edit, to features, which members see."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct, field, structs

from ensemble_core.base.validation import require
from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.formulas import NO_FORMULAS, Formulas


class FeatureMap(Struct, frozen=True, omit_defaults=True):
    # Each feature is the position of an input column, a formula's name, or a date from numbers.
    sources: tuple[int | str | CalendarDate, ...]
    formulas: Formulas = field(default_factory=lambda: NO_FORMULAS)

    def __post_init__(self) -> None:
        names = {source for source in self.sources if isinstance(source, str)}
        require(names == self.formulas.columns.keys())

    def with_date(self, date: CalendarDate) -> "FeatureMap":
        """The date takes the place of its first column, which moves to the end."""
        sources = (date if source == date.source else source for source in self.sources)
        return structs.replace(self, sources=(*sources, date.source))

    def __call__(self, rows: Rows) -> Rows:
        if self.sources == tuple(range(rows.values.shape[1])):
            return rows
        values = np.empty((len(rows), len(self.sources)))
        passed = {at: source for at, source in enumerate(self.sources) if isinstance(source, int)}
        values[:, list(passed)] = rows.values[:, list(passed.values())]
        calculated = self.formulas.features(rows)
        for position, source in enumerate(self.sources):
            if not isinstance(source, int):
                values[:, position] = (
                    calculated[source] if isinstance(source, str) else source(rows)
                )
        return Rows(values, rows.texts)

    def columns(self, inputs: Sequence[Column]) -> tuple[Column, ...]:
        def column(source: int | str | CalendarDate) -> Column:
            if isinstance(source, CalendarDate):
                return source.column(inputs)
            return inputs[source] if isinstance(source, int) else self.formulas.columns[source]

        return tuple(map(column, self.sources))

    def inputs_of(self, features: Iterable[int]) -> set[int]:
        """The positions of the input columns that some features come from."""
        found: set[int] = set()
        for source in (self.sources[position] for position in features):
            if isinstance(source, str):
                found.update(self.formulas.positions(source))
            else:
                found.update([source] if isinstance(source, int) else source.sources)
        return found
