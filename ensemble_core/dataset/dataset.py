"""A table made ready to learn from: target, features, folds and locked test rows."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import listed
from ensemble_core.dataset import splits
from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import (
    Column,
    Rows,
    code_rows,
    describe_column,
    position_of,
)
from ensemble_core.dataset.constants import Constant
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.dataset.folds import FoldAssignment
from ensemble_core.dataset.histograms import Histogram
from ensemble_core.dataset.history import History
from ensemble_core.dataset.profile import Doubt, Leak, Profile, mean_group_size, typical_rows
from ensemble_core.dataset.row_filter import RowFilter, SideFormulas
from ensemble_core.dataset.seasonality import Seasonality
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import Timeline, TrainingSet
from ensemble_core.tables.options import Note, ReadOptions, Spelling

FITTING_VERSION = 4  # Raise it when a family fits differently, so that stored members retrain.
HISTOGRAM_ROWS = 20_000


@dataclass(frozen=True)
class Dataset(SendsFieldsOnly):
    setup: Setup
    split: Split  # The one that was used, whether named in the setup or chosen by the probe.
    target: Target
    inputs: tuple[Column, ...]
    input_rows: Rows
    feature_map: FeatureMap
    y: np.ndarray
    fold: np.ndarray  # Each row's fold, or splits.TEST, or splits.UNSCORED.
    groups: np.ndarray
    ids: pd.Index  # How the user refers to each row: its id, or its index label.
    table_rows: np.ndarray  # Each row's position in the table, which may have more rows.
    shuffled: np.ndarray  # Positions among the scored rows, in the order that samples take them.
    weights: np.ndarray | None = None
    is_timed: bool = False
    times: np.ndarray | None = None  # Each row's place in time, under a time split.
    train_indices: tuple[np.ndarray, ...] = ()  # From a splitter: each fold's training rows.
    left_out: dict[str, str] = field(default_factory=dict)  # Column name to reason.
    notes: tuple[Note, ...] = ()
    leaks: tuple[Leak, ...] = ()
    split_reason: str = ""  # Why a stricter split was chosen.
    doubts: tuple[Doubt, ...] = ()
    constants: tuple[Constant, ...] = ()
    fold_notes: tuple[Note, ...] = ()
    row_filter: RowFilter | None = None
    role_formulas: SideFormulas | None = None
    quotes: dict[str, dict[str, bool]] = field(default_factory=dict)  # As the profile has them.
    read_options: ReadOptions = field(default_factory=ReadOptions)
    filtered_out: int = 0  # How many rows have a target, but fail the filter.
    blank_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # With no target.
    history: History | None = None  # For a forecast.
    plain: dict[str, np.ndarray] = field(default_factory=dict)  # Its plain guesses, by name.
    # Every column, formula and row, for views of those that the models do not read.
    table: pd.DataFrame | None = field(default=None, metadata={"stays": True})

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The features."""
        return self.feature_map.columns(self.inputs)

    @cached_property
    def rows(self) -> Rows:
        """Every row's features."""
        return self.feature_map(self.input_rows)

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that get an out-of-fold prediction."""
        return np.flatnonzero(self.fold >= 0)

    @cached_property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.fold == splits.TEST)

    @cached_property
    def scored_y(self) -> np.ndarray:
        return np.asarray(self.y[self.scored])

    @cached_property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def monotone(self) -> dict[int, int]:
        return directions(self.setup, self.target, self.feature_map, self.inputs)

    @cached_property
    def timeline(self) -> Timeline | None:
        """None unless the models may read the time, and move freely with it."""
        names = [column.name for column in self.columns]
        if self.split.by != "time" or self.split.column not in names:
            return None
        past = self.history.among(len(names)) if self.history else None
        directed = self.setup.monotone | self.feature_map.formulas.directions
        if self.split.column in directed and not past:
            return None
        series = (names.index(name) for name in self.split.series if name in names)
        labels = tuple(position for position in series if self.columns[position].kind == "category")
        written = names.index(self.split.column)
        for position, source in enumerate(self.feature_map.sources):
            if isinstance(source, CalendarDate):
                return Timeline(position, labels, written, past)
        return Timeline(written, labels, None, past)

    @cached_property
    def digest(self) -> str:
        """Equal for two datasets only if they train the same models."""
        shape = [self.inputs, self.feature_map, self.target.outputs, self.setup.seed]
        shape += [self.is_timed, self.monotone, self.timeline, self.rows_digest]
        return hashlib.sha256(msgspec.json.encode([FITTING_VERSION, *shape])).hexdigest()

    @cached_property
    def rows_digest(self) -> str:
        """Of the coded rows and their folds. A model file knows its own table by it."""
        digest = hashlib.sha256()
        for part in (
            self.input_rows.values,
            self.y,
            self.fold,
            self.groups,
            self.weights,
            *self.train_indices,
        ):
            digest.update(b"" if part is None else np.ascontiguousarray(part).data)
        digest.update(msgspec.json.encode(self.rows.texts.tolist()))
        return digest.hexdigest()

    @cached_property
    def profile(self) -> Profile:
        random = np.random.default_rng(self.setup.seed)
        training = random.permutation(np.flatnonzero(self.fold != splits.TEST))
        # Under a time split, the models for new rows learn from the test rows too.
        learnt = (random.permutation(len(self.y)) if self.is_timed else training)[:HISTOGRAM_ROWS]
        histograms = self._histograms(learnt)
        reason = (Note(self.split_reason.removesuffix(".")),) if self.split_reason else ()
        return Profile(
            self.split,
            len(training),
            len(self.test),
            self.left_out,
            (*self.notes, *reason),
            self.leaks,
            typical_rows(self.inputs, self.input_rows.values[training[:HISTOGRAM_ROWS]]),
            histograms,
            self.doubts,
            self._seasonality(learnt, histograms),
            self.constants,
            mean_group_size(pd.factorize(self.groups[training])[0])
            if self.split.by == "group"
            else 1.0,
            self.filtered_out,
            self.role_formulas,
            self.quotes,
            self.read_options,
        )

    def _histograms(self, rows: np.ndarray) -> tuple[Histogram, ...]:
        groups = pd.factorize(self.groups[rows])[0]
        has_groups = not self.is_timed and groups.max() + 1 < len(rows)
        found = []
        for column, codes in zip(self.inputs, self.input_rows.values[rows].T, strict=True):
            histogram = Histogram.of(column, codes)
            found.append(histogram.in_groups(column, codes, groups) if has_groups else histogram)
        return tuple(found)

    def _seasonality(self, rows: np.ndarray, histograms: Sequence[Histogram]) -> Seasonality | None:
        scales = (column.name * (column.kind != "category") for column in self.columns)
        feature = next((at for at, name in enumerate(scales) if name == self.time_column), None)
        times = self.times if feature is None else self.rows.values[:, feature]
        if times is None:
            return None
        values = self.input_rows.values[rows]
        return Seasonality.of(self.inputs, histograms, values, times[rows].astype(float), feature)

    def folds_at(self, table_rows: np.ndarray) -> FoldAssignment:
        """The folds of some of its rows."""
        is_kept = np.isin(self.table_rows, table_rows)
        positions = is_kept.cumsum() - 1
        return FoldAssignment(
            self.fold[is_kept],
            self.groups if is_kept.all() else pd.factorize(self.groups[is_kept])[0],
            self.is_timed,
            self.fold_notes if self.setup.old_folds is None else (),
            tuple(positions[train[is_kept[train]]] for train in self.train_indices),
            None if self.times is None else self.times[is_kept],
        )

    def training_set(self, fold: int = splits.TEST) -> TrainingSet:
        """The rows that may be learnt from, by a model that is to predict `fold`."""
        if fold >= 0 and self.train_indices:
            chosen = self.train_indices[fold]
        elif fold >= 0:
            others = self.fold < fold if self.is_timed else self.fold != fold
            chosen = np.flatnonzero(others & (self.fold != splits.TEST))
        else:
            chosen = np.flatnonzero(self.fold != fold)
        return TrainingSet(
            self.columns,
            self.rows,
            self.y,
            len(self.target.classes),
            self.groups,
            chosen,
            all_weights=self.weights,
            monotone=self.monotone,
            timeline=self.timeline,
            labels=self.target.classes,
        ).weighed()

    def training_y(self) -> pd.Series:
        """The coded target of all but the test rows, by position in the table."""
        training = self.fold != splits.TEST
        return pd.Series(self.y[training], self.table_rows[training])

    def scored_column(self, name: object) -> tuple[Column, np.ndarray]:
        """Any column of the table, left out or not, with its codes for the scored rows."""
        name, features = str(name), [column.name for column in self.columns]
        if name in features:
            at = features.index(name)
            return self.columns[at], self.rows.values[self.scored, at]
        if self.table is None or name not in self.table:
            names = features if self.table is None else self.table.columns
            raise InputError(f"There is no column '{name}'. Choose from {listed(names, 12)}.")
        values = self.table[name].iloc[self.table_rows[self.scored]]
        column = describe_column(name, values, None, Spelling())
        return column, code_rows([column], {name: values}).values[:, 0]

    @property
    def time_column(self) -> str | None:
        """The column that orders the rows in time, if there is one."""
        if self.timeline:
            return self.columns[self.timeline.time].name
        dates = (column.name for column in self.columns if column.kind == "date")
        is_known = self.table is not None or any(
            one.name == self.split.column for one in self.columns
        )
        return self.split.column if self.split.by == "time" and is_known else next(dates, None)

    def find(self, name: object) -> int:
        """A row's position among the scored rows, by its id."""
        matches = np.asarray(self.ids.astype("str") == str(name).strip())
        if self.ids.dtype.kind == "M":
            matches |= self.ids == pd.to_datetime(str(name), errors="coerce")
        if matches.sum() > 1:
            raise InputError(f"{matches.sum()} rows have the id '{name}'. Give each its own.")
        if matches[self.scored].any():
            return int(matches[self.scored].argmax())
        if matches.any():
            raise InputError(
                f"Row '{name}' is a test row, or has no out-of-fold prediction. Choose another."
            )
        raise InputError(
            f"There is no row '{name}'. Rows have ids such as {listed(self.ids[self.scored[:3]])}."
        )

    def sample(self, count: int) -> np.ndarray:
        """Some positions among the scored rows: the same ones every time."""
        return np.sort(self.shuffled[:count])


def directions(
    setup: Setup, target: Target, feature_map: FeatureMap, inputs: Sequence[Column]
) -> dict[int, int]:
    """By feature: 1 if it may only raise the number or the second class, -1 if only lower."""
    flip = -1 if target.is_binary and target.positive == 0 else 1
    features = feature_map.columns(inputs)
    return {
        position_of(features, name): flip if way == "up" else -flip
        for name, way in (setup.monotone | feature_map.formulas.directions).items()
    }
