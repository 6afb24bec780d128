"""From input columns, which people read and edit, to features, which members see."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import Column, Rows


class FeatureMap(Struct, frozen=True):
    # Each feature is the position of an input column, or is worked out from some.
    sources: tuple[int | CalendarDate, ...]

    @classmethod
    def of_all(cls, inputs: Sequence[Column]) -> "FeatureMap":
        return cls(tuple(range(len(inputs))))

    def with_date(self, date: CalendarDate) -> "FeatureMap":
        """The date takes the place of its first column, which moves to the end."""
        sources = (date if source == date.source else source for source in self.sources)
        return FeatureMap((*sources, date.source))

    def __call__(self, rows: Rows) -> Rows:
        if self.sources == tuple(range(rows.values.shape[1])):
            return rows
        values = np.empty((len(rows), len(self.sources)))
        for position, source in enumerate(self.sources):
            values[:, position] = (
                rows.values[:, source] if isinstance(source, int) else source(rows)
            )
        return Rows(values, rows.texts)

    def columns(self, inputs: Sequence[Column]) -> tuple[Column, ...]:
        return tuple(
            inputs[source] if isinstance(source, int) else source.column(inputs)
            for source in self.sources
        )

    def inputs_of(self, features: Iterable[int]) -> set[int]:
        """The positions of the input columns that some features come from."""
        found: set[int] = set()
        for source in (self.sources[position] for position in features):
            found.update([source] if isinstance(source, int) else source.sources)
        return found
