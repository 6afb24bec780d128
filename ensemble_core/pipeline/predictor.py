"""All that new rows need, and no training row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ensemble_core.base.caching import cached_property
from ensemble_core.blends.method import Blend
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.new_rows import NewRows, read_new_rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.dataset.target import Target
from ensemble_core.jobs import local
from ensemble_core.metrics.targets import Targets, scored_outputs
from ensemble_core.models.member import Member
from ensemble_core.pipeline.ranges import Ratios, Spread
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions

CHUNK_ROWS = 8000


@dataclass(frozen=True)
class Predictor:
    target: Target
    columns: tuple[Column, ...]
    members: tuple[Member, ...]
    blend: Blend
    threshold: float
    ranges: tuple[Spread, Ratios] | None = None

    @cached_property
    def used(self) -> np.ndarray:
        """The members that must be called."""
        return np.flatnonzero(self.blend.used(len(self.members)) | (self.ranges is not None))

    def read(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> NewRows:
        reads = [self.members[at].by_fold[0].reads for at in self.used]
        is_open = self.blend.reads_rows or None in reads
        needed = None if is_open else {at for positions in reads for at in positions or ()}
        return read_new_rows(self.columns, cells, decimal_hint, options, needed)

    def member_predictions(self, rows: Rows, fold: int | np.ndarray = NEW) -> np.ndarray:
        """Shaped (members, rows, outputs), with zeros for those that do not matter."""
        predictions = np.zeros((len(self.members), len(rows), self.target.outputs))
        for at in self.used:
            predictions[at] = self.members[at].predict(rows, fold)
        return predictions

    def blended(self, rows: Rows, fold: int | np.ndarray = NEW) -> np.ndarray:
        """The blend's (rows, outputs)."""
        return self.blend(self.member_predictions(rows, fold), rows, fold)

    def with_range(self, rows: Rows, coverage: float, fold: int | np.ndarray = NEW) -> np.ndarray:
        """Shaped (rows, 3): the prediction, and its range's low and high end."""
        assert self.ranges is not None
        (spread, ratios), predictions = self.ranges, self.member_predictions(rows, fold)
        predicted = self.blend(predictions, rows, fold)[:, 0]
        return np.column_stack(
            [predicted, ratios.around(self.target, predicted, spread(predictions, rows), coverage)]
        )

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Numbers, or the original labels, for (rows, outputs)."""
        if not self.target.classes:
            return predictions[:, 0]
        targets = Targets(self.target, np.zeros(0), threshold=self.threshold)
        return self.target.labels(targets.predicted_class(scored_outputs(self.target, predictions)))

    @property
    def slots(self) -> dict[str, int]:
        return {member.name: member.slot for member in self.members}


def on_every_core(function: Callable[[Rows], np.ndarray], rows: Rows) -> np.ndarray:
    if len(rows) < CHUNK_ROWS:
        return function(rows)
    chunks = np.array_split(np.arange(len(rows)), 2 * (len(rows) // CHUNK_ROWS))
    return np.concatenate(local.in_threads(lambda chunk: function(rows[chunk]), chunks))
