"""All that new rows need: the only code that turns cells into predictions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.validation import require
from ensemble_core.blends.methods import LearntBlend
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.dataset.history import History
from ensemble_core.dataset.new_rows import NewRows, read_new_rows
from ensemble_core.dataset.row_filter import RowFilter
from ensemble_core.dataset.splits import NEW
from ensemble_core.dataset.target import Target
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Shared, Step, Work
from ensemble_core.metrics.targets import Targets, scored_outputs
from ensemble_core.models.member import Member
from ensemble_core.pipeline.ranges import USUAL_COVERAGE, Ranges
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions

CHUNK_ROWS = 8000
WARNING = "warning"
Folds = int | np.ndarray  # For each row or for all: a training row's fold, or TEST, or NEW.


class Predictor(Struct, frozen=True):
    """Its methods take rows of input columns. A model file stores it as it is."""

    target: Target
    inputs: tuple[Column, ...]
    feature_map: FeatureMap
    members: tuple[Member, ...]
    blend: LearntBlend
    threshold: float
    ranges: Ranges | None = None
    row_filter: RowFilter | None = None
    history: History | None = None  # For a forecast. It works out the last input columns.

    def __post_init__(self) -> None:
        require(self.members and 0 <= self.threshold <= 1)
        read = self.feature_map.inputs_of(range(len(self.feature_map.sources)))
        require(read <= set(range(len(self.inputs))))
        require(not self.history or self.history.own + self.history.width == len(self.inputs))

    @property
    def own_inputs(self) -> tuple[Column, ...]:
        """Those that new rows must have."""
        return self.inputs[: self.history.own] if self.history else self.inputs

    def read(
        self,
        cells: Mapping[str, Cells],
        decimal_hint: DecimalHint,
        options: ReadOptions,
        *,
        for_ranges: bool = False,
    ) -> NewRows:
        """A column may be missing if only members that will not be called read it."""
        called = self._called(for_ranges and not self.target.classes)
        reads = [self.members[position].by_fold[0].reads for position in called]
        needed = None
        if not self.blend.reads_rows and None not in reads:
            needed = self.feature_map.inputs_of(at for features in reads for at in features or ())
        new = read_new_rows(self.own_inputs, cells, decimal_hint, options, needed)
        if self.history:
            rows, flags = self.history.completed(new.rows, self.inputs)
            new = NewRows(rows, new.flags | flags)
        if self.row_filter is None:
            return new
        return new.failing(self.row_filter.failures(cells, decimal_hint, options))

    def _called(self, for_ranges: bool) -> np.ndarray:
        """A range depends on how far the members disagree, so it needs them all."""
        return np.flatnonzero(self.blend.used(len(self.members)) | for_ranges)

    def _member_predictions(self, features: Rows, fold: Folds, for_ranges: bool) -> np.ndarray:
        """Shaped (members, rows, outputs), with zeros for those that do not matter."""
        predictions = np.zeros((len(self.members), len(features), self.target.outputs))
        for position in self._called(for_ranges):
            predictions[position] = self.members[position].predict(features, fold)
        return predictions

    def blended(self, rows: Rows, fold: Folds = NEW) -> np.ndarray:
        """The blend's (rows, outputs)."""
        features = self.feature_map(rows)
        return self.blend(self._member_predictions(features, fold, False), features, fold)

    def with_range(self, rows: Rows, coverage: float, fold: Folds = NEW) -> np.ndarray:
        """Shaped (rows, 3): the prediction, and its range's low and high end."""
        features = self.feature_map(rows)
        return self.ranged(self._member_predictions(features, fold, True), features, coverage, fold)

    def ranged(
        self, predictions: np.ndarray, features: Rows, coverage: float, fold: Folds = NEW
    ) -> np.ndarray:
        """`with_range`, from every member's predictions."""
        assert self.ranges is not None
        self.ranges.ratios.require_coverage(coverage)
        predicted = self.blend(predictions, features, fold)[:, 0]
        spreads = self.ranges.spread(predictions, features)
        measured_for = self.ranges.measured_for
        centres = measured_for(predictions, features, fold)[:, 0] if measured_for else predicted
        low, high = self.ranges.ratios.around(self.target, centres, spreads, coverage).T
        return np.column_stack([predicted, np.minimum(low, predicted), np.maximum(high, predicted)])

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Numbers, or the original labels, for (rows, outputs)."""
        if not self.target.classes:
            return predictions[:, 0]
        targets = Targets(self.target, np.zeros(0), threshold=self.threshold)
        return self.target.labels(targets.predicted_class(scored_outputs(self.target, predictions)))

    def predict_table(self, new: NewRows, fold: Folds = NEW) -> pd.DataFrame:
        """The prediction, its range or each class's probability, and any warning."""
        if self.target.classes:
            chances = self.blended(new.rows, fold)
            columns = {"prediction": self.decide(chances)}
            for label, chance in zip(self.target.classes, chances.T, strict=True):
                columns[f"probability_{label}"] = chance
        else:
            names = ("prediction", "prediction_low", "prediction_high")
            numbers = self.with_range(new.rows, USUAL_COVERAGE, fold)
            columns = dict(zip(names, numbers.T, strict=True))
        return pd.DataFrame(columns | {WARNING: new.warnings()})

    @property
    def slots(self) -> dict[str, int]:
        return {member.name: member.slot for member in self.members}


def in_chunks(
    predictor: Predictor, new: NewRows, fold: Folds, size: int
) -> list[tuple[NewRows, Folds]]:
    """Pieces that are small enough to send to a worker. There is always at least one."""
    chunks = []
    for start in range(0, max(1, len(new)), size):
        part = slice(start, start + size)
        chunk = new[part]
        chunk = replace(chunk, rows=chunk.rows.compact(predictor.inputs))
        chunks.append((chunk, fold[part] if isinstance(fold, np.ndarray) else fold))
    return chunks


def prediction_work(
    predictor: Predictor, key: str, new: NewRows, fold: Folds
) -> Work[pd.DataFrame]:
    """`Predictor.predict_table` for many rows. `key` covers the predictor and the rows."""
    shared = Shared(key, predictor)
    chunks = in_chunks(predictor, new, fold, CHUNK_ROWS)
    steps = [Step(Predictor.predict_table, (shared, *chunk)) for chunk in chunks]
    return Work(key, steps, partial(pd.concat, ignore_index=True))


def on_every_core(function: Callable[[Rows], np.ndarray], rows: Rows) -> np.ndarray:
    if len(rows) < CHUNK_ROWS:
        return function(rows)
    chunks = np.array_split(np.arange(len(rows)), 2 * (len(rows) // CHUNK_ROWS))
    return np.concatenate(local.in_threads(lambda chunk: function(rows[chunk]), chunks))
