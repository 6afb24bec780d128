"""From input columns, which people read and edit, to features, which members see."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ensemble_core.dataset.columns import Column, Rows


class FeatureMap(Struct, frozen=True):
    sources: tuple[int, ...]  # For each feature, the position of its input column.

    @classmethod
    def of_all(cls, inputs: Sequence[Column]) -> "FeatureMap":
        return cls(tuple(range(len(inputs))))

    def __call__(self, rows: Rows) -> Rows:
        if self.sources == tuple(range(rows.values.shape[1])):
            return rows
        return Rows(rows.values[:, self.sources], rows.texts)

    def columns(self, inputs: Sequence[Column]) -> tuple[Column, ...]:
        return tuple(inputs[position] for position in self.sources)

    def inputs_of(self, features: Iterable[int]) -> set[int]:
        """The positions of the input columns that some features come from."""
        return {self.sources[position] for position in features}
