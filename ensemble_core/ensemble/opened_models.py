"""The members of a model file, with whatever rows are at hand: none, its own, or its table."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.checks.preparing import prepare
from ensemble_core.dataset.columns import UNSEEN, Rows
from ensemble_core.dataset.dataset import Dataset, directions
from ensemble_core.dataset.history import History
from ensemble_core.dataset.profile import Doubt, Leak, Profile
from ensemble_core.dataset.row_filter import RowFilter
from ensemble_core.ensemble.outside import outside_models
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.evaluation.evaluation import TestPredictions
from ensemble_core.jobs import local
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import usual_metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import Model
from ensemble_core.pipeline.ranges import Spreads
from ensemble_core.storage.model_file import ModelFile, ScoredOutcomes
from ensemble_core.tables.reading import Reading


@dataclass(frozen=True)
class OpenedModels(TrainedModels):
    file: ModelFile = field(kw_only=True)

    @property
    def profile(self) -> Profile:
        return self.file.summary.profile

    @property
    def filtered_out(self) -> int:
        return self.profile.filtered_out

    @property
    def history(self) -> History | None:
        return self.file.predictor.history

    @property
    def row_filter(self) -> RowFilter | None:
        return self.file.predictor.row_filter

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return self.profile.leaks

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self.profile.doubts

    @property
    def can_train(self) -> bool:
        return False

    @property
    def rows_digest(self) -> str:
        return self.file.summary.rows_digest

    @cached_property
    def key(self) -> str:
        # The members' keys cover the whole file.
        return key_of([member.key for member in self.members], len(self.out_of_fold))

    def solo_scores(self, judged: OutOfFold) -> np.ndarray:
        if self.has_scored_rows:
            return judged.solo_scores
        scores = self.file.summary.leaderboard.table().reindex(
            self.names, columns=[judged.metric.name]
        )
        return np.asarray(scores.iloc[:, 0])

    @cached_property
    def personal_labels(self) -> dict[str, list[int]]:
        # A file without rows has had them hidden.
        return super().personal_labels if self.file.rows else {}

    def _level_counts(self, position: int) -> np.ndarray:
        histogram = self.profile.histograms[position]
        # It counts a sample of a large table, which errs towards hiding.
        return histogram.level_counts(self.inputs[position])

    def without(self, names: Collection[str]) -> TrainedModels:
        raise InputError("A model file's members stay together. Give them no weight instead.")


@dataclass(frozen=True)
class ModelsWithStoredRows(OpenedModels):
    @property
    def row_ids(self) -> pd.Index:
        return pd.RangeIndex(len(self.out_of_fold))

    @cached_property
    def order(self) -> np.ndarray:
        return np.arange(len(self.out_of_fold))

    def spreads(self, run: Run) -> Spreads:
        ranges, rows = self.file.predictor.ranges, self.file.rows
        if not (ranges and rows) or rows.spreads is None:  # Format version 1 had no ranges.
            return super().spreads(run)
        return Spreads(ranges.spread, rows.spreads)

    def _test_predictions(self, run: Run) -> TestPredictions:
        if not ((rows := self.file.rows) and (test := rows.test)):
            raise InputError("This model file has test scores only for the blend that was saved.")
        targets = Targets(self.target, test.y, test.weights)
        return TestPredictions(test.predictions, targets, test.typical, None, rows.test_plain)


def opened_models(file: ModelFile) -> OpenedModels:
    predictor = file.predictor
    scored = file.rows.scored if file.rows else _no_outcomes(file)
    setup = file.recipe.setup
    features = predictor.feature_map.columns(predictor.inputs)
    dataset = _sample_as_dataset(file)
    has_every_row = dataset is not None and len(dataset.y) == len(scored.y)
    out_of_fold = OutOfFold(
        tuple(predictor.slots),
        scored.predictions,
        Targets(predictor.target, scored.y, scored.weights),
        scored.fold,
        usual_metric(predictor.target),
        scored.blocks,
        scored.typical,
        features,
        scored.is_timed,
        setup.seed,
        directions(setup, predictor.target, predictor.feature_map, predictor.inputs),
        predictor.slots,
        dataset.training_set() if dataset and has_every_row else None,
        plain=file.rows.plain if file.rows else {},
        past=predictor.history.among(len(features)) if predictor.history else None,
    )
    return (ModelsWithStoredRows if file.rows else OpenedModels)(
        predictor.members,
        predictor.inputs,
        predictor.feature_map,
        out_of_fold,
        dataset,
        file.summary.absent,
        specs=_specs(file, dataset),
        file=file,
    )


def _own_dataset(models: OpenedModels, reading: Reading) -> Dataset | None:
    profile, setup = models.profile, models.file.recipe.setup
    if len(reading.table) < profile.training_rows + profile.test_rows:
        return None
    dataset = prepare(reading, setup) if models.can_explain else outside_models(reading, setup).rows
    return dataset if dataset.rows_digest == models.rows_digest else None


def is_its_table(models: OpenedModels, reading: Reading) -> bool:
    with suppress(InputError):
        return _own_dataset(models, reading) is not None
    return False


def with_its_table(models: OpenedModels, reading: Reading) -> OpenedModels:
    """The members predict the table's rows again, each without its fold. Nothing is trained."""
    file = models.file
    if models.has_scored_rows:
        return models
    if not file.summary.rows_digest:
        raise InputError("This model is from an earlier release, and cannot recognise its table.")
    if (dataset := _own_dataset(models, reading)) is None:
        raise InputError(
            "This is not the table that the model was trained on. "
            "Its rows and columns must be the same, and in the same order."
        )
    # The labels stay as the file has them, so that what was hidden is not shared after all.
    values = dataset.input_rows.values.copy()
    is_label = np.array([one.kind == "category" and not one.keeps_words for one in models.inputs])
    values[is_label & (values < UNSEEN)] = UNSEEN
    rows = replace(dataset.input_rows, values=values)
    dataset = replace(
        dataset, inputs=models.inputs, input_rows=rows, feature_map=models.feature_map
    )
    scored, fold = dataset.rows[dataset.scored], dataset.fold[dataset.scored]
    predictions = local.in_threads(lambda member: member.predict(scored, fold), models.members)
    by_name = dict(zip(models.names, predictions, strict=True))
    out_of_fold = OutOfFold.of(dataset, by_name, list(file.predictor.slots.values()))
    return replace(models, out_of_fold=out_of_fold, dataset=dataset, specs=_specs(file, dataset))


def _specs(file: ModelFile, dataset: Dataset | None) -> dict[str, Model]:
    if dataset is None or file.predictor.members[0].by_fold[0].reads is not None:
        return {}
    return {model.label: model for model in file.recipe.lineup(dataset).values()}


def _no_outcomes(file: ModelFile) -> ScoredOutcomes:
    predictor = file.predictor
    nothing = np.zeros((0, predictor.target.outputs))
    return ScoredOutcomes(
        np.zeros((len(predictor.members), *nothing.shape)),
        np.zeros(0, int if predictor.target.classes else float),
        None,
        typical=nothing,
        blended=nothing,
        fold=np.zeros(0, np.int8),
        blocks=np.zeros(0, np.int32),
        cross_fitted=nothing,
        is_timed=file.summary.profile.split.by == "time",
    )


def _sample_as_dataset(file: ModelFile) -> Dataset | None:
    if file.rows is None or (sample := file.rows.sample) is None:
        return None
    predictor = file.predictor
    profile = file.summary.profile
    scored = file.rows.scored
    first = np.arange(len(sample.ids))
    return Dataset(
        file.recipe.setup,
        profile.split,
        predictor.target,
        predictor.inputs,
        Rows(sample.values, np.array(sample.texts, object)),
        predictor.feature_map,
        y=scored.y[first],
        fold=scored.fold[first],
        groups=first,
        ids=pd.Index(sample.ids),
        table_rows=first,
        shuffled=first,
        weights=None if scored.weights is None else scored.weights[first],
        left_out=profile.left_out,
        history=predictor.history,
    )
