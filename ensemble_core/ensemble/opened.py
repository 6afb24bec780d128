"""Models from a file. Where training would work something out, these look it up."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.blends.method import FittedBlend
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset, directions
from ensemble_core.dataset.profile import Doubt, Leak, Profile
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.evaluation.evaluation import TestPredictions
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.importance import Anchors, importance_table
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS, usual_metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.ranges import Spreads
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.model_file import ModelFile


@dataclass(frozen=True)
class OpenedModels(TrainedModels):
    file: ModelFile = field(kw_only=True)

    @property
    def profile(self) -> Profile:
        return self.file.summary.profile

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return self.profile.leaks

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self.profile.doubts

    @property
    def row_ids(self) -> pd.Index:
        return pd.RangeIndex(len(self.out_of_fold))

    @property
    def can_train(self) -> bool:
        return False

    @cached_property
    def key(self) -> str:
        return key_of([member.key for member in self.members])  # They cover the whole file.

    @cached_property
    def order(self) -> np.ndarray:
        return np.arange(len(self.out_of_fold))

    def spreads(self, run: Run) -> Spreads:
        ranges = self.file.predictor.ranges
        if ranges is None or self.file.rows.spreads is None:  # Format version 1 had no ranges.
            return super().spreads(run)
        return Spreads(ranges.spread, self.file.rows.spreads)

    def _test_predictions(self, run: Run) -> TestPredictions:
        if (test := self.file.rows.test) is None:
            raise InputError("This model file has test scores only for the blend that was saved.")
        targets = Targets(self.target, test.y, test.weights)
        return TestPredictions(test.predictions, targets, test.typical)

    def without(self, names: Collection[str]) -> TrainedModels:
        raise InputError("A model file's members stay together. Give them no weight instead.")


@dataclass(frozen=True)
class OpenedEnsemble(FittedEnsemble):
    """A file's members under any blend."""

    models: OpenedModels

    def importance(self) -> pd.DataFrame:
        if self.models.dataset or (anchors := self._anchors()) is None:
            return super().importance()
        # Without rows, it stays in the metric that it was measured in.
        metric = METRICS.get(anchors.metric) or Metric(float, name=anchors.metric)
        return importance_table(anchors.rises, self.predictor, metric)

    def _anchors(self) -> Anchors | None:
        if self.models.dataset:
            return super()._anchors()
        anchors = self.models.file.summary.importance
        shares = self.predictor.blend.average_shares
        if anchors is None or self.predictor.blend is self.models.file.predictor.blend:
            return anchors
        return structs.replace(anchors, rises=anchors.for_shares(shares)) if shares else None

    def _test_blended(self) -> np.ndarray:
        file = self.models.file
        if file.rows.test and self.predictor.blend is file.predictor.blend:
            return file.rows.test.blended
        return super()._test_blended()


@dataclass(frozen=True)
class SavedEnsemble(OpenedEnsemble):
    """A file's members under the blend that it was saved with."""

    @property
    def predictor(self) -> Predictor:
        return self.models.file.predictor

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.models.file.summary.leaderboard.table()

    @property
    def _has_saved_metric(self) -> bool:
        """A user's own metric stays behind, and only its scores are in the file."""
        return self.models.file.summary.leaderboard.metrics[0] == self.evaluation.metric.name

    @property
    def verdict(self) -> Verdict:
        return self.models.file.summary.verdict if self._has_saved_metric else super().verdict

    def test_scores(self) -> pd.DataFrame:
        scores = self.models.file.summary.test_scores
        return scores.table() if scores else super().test_scores()

    def weak_spots(self) -> pd.DataFrame:
        spots = self.models.file.summary.weak_spots
        if spots is None or not self._has_saved_metric:
            return super().weak_spots()
        evaluation = self.evaluation
        table = pd.DataFrame(spots, columns=["columns", "slice", "rows", evaluation.metric.name])
        return evaluation.described(table, overall=evaluation.score)


def opened_ensemble(
    models: OpenedModels, recipe: Recipe, run: Run | None, learnt: FittedBlend | None
) -> FittedEnsemble:
    file = models.file
    asked, saved = (
        models.learning_work(models.judged(choice), choice.blend).key
        for choice in (recipe, file.recipe)
    )
    if learnt is None and asked == saved:
        scored = file.rows.scored
        learnt = FittedBlend(file.predictor.blend, scored.cross_fitted, scored.blended)
    evaluation = models.evaluate(recipe, run, learnt)
    if structs.replace(recipe, setup=file.recipe.setup) != file.recipe:
        return OpenedEnsemble(models, recipe, evaluation, run)
    evaluation = replace(evaluation, known_threshold=file.predictor.threshold)
    return SavedEnsemble(models, recipe, evaluation, run)


def opened_models(file: ModelFile) -> OpenedModels:
    predictor = file.predictor
    scored = file.rows.scored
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
        directions(setup, predictor.target, features),
        predictor.slots,
        dataset.training_set() if dataset and has_every_row else None,
    )
    can_retrain = dataset and predictor.members[0].by_fold[0].reads is None
    lineup = file.recipe.lineup(dataset).values() if dataset and can_retrain else ()
    return OpenedModels(
        predictor.members,
        predictor.inputs,
        predictor.feature_map,
        out_of_fold,
        dataset,
        file.summary.absent,
        specs={model.label: model for model in lineup},
        file=file,
    )


def _sample_as_dataset(file: ModelFile) -> Dataset | None:
    if (sample := file.rows.sample) is None:
        return None
    predictor = file.predictor
    profile = file.summary.profile
    first = np.arange(len(sample.ids))
    weights = file.rows.scored.weights
    return Dataset(
        file.recipe.setup,
        profile.split,
        predictor.target,
        predictor.inputs,
        Rows(sample.values, np.array(sample.texts, object)),
        predictor.feature_map,
        y=file.rows.scored.y[first],
        fold=file.rows.scored.fold[first],
        groups=first,
        ids=pd.Index(sample.ids),
        table_rows=first,
        shuffled=first,
        weights=None if weights is None else weights[first],
        left_out=profile.left_out,
    )
