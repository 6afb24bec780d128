"""Ensembles from a file. Where training would work something out, these look it up."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import NoRowsError
from ensemble_core.blends.method import FittedBlend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened_models import OpenedModels
from ensemble_core.ensemble.trained_models import Run
from ensemble_core.evaluation.binned import Binned, BinnedTables
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.expected import Expected
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.importance import Anchors, importance_table
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.recipe import Recipe


@dataclass(frozen=True)
class OpenedEnsemble(FittedEnsemble):
    """A file's members under any blend."""

    models: OpenedModels

    @property
    def _has_saved_blend(self) -> bool:
        return self.predictor.blend is self.models.file.predictor.blend

    @cached_property
    def ranged_predictor(self) -> Predictor:
        saved = self.models.file.predictor
        if self.models.has_scored_rows or self.predictor.ranges or not saved.ranges:
            return super().ranged_predictor
        ranges = structs.replace(
            saved.ranges, measured_for=saved.ranges.measured_for or saved.blend
        )
        return structs.replace(self.predictor, ranges=ranges)

    @property
    def known_scores(self) -> pd.DataFrame:
        try:
            return self.leaderboard
        except NoRowsError:
            return self.models.file.summary.leaderboard.table().drop(BLEND, errors="ignore")

    @property
    def plain_name(self) -> str:
        return super().plain_name or self.models.file.summary.plain_name

    def expected(self) -> Expected | None:
        return super().expected() if self.models.has_scored_rows else None

    def importance(self) -> pd.DataFrame:
        if self.models.dataset or (anchors := self.anchors()) is None:
            return super().importance()
        # Without rows, it stays in the metric that it was measured in.
        metric = METRICS.get(anchors.metric) or Metric(float, name=anchors.metric)
        return importance_table(anchors.rises, self.predictor, metric)

    def anchors(self) -> Anchors | None:
        if self.models.dataset:
            return super().anchors()
        anchors = self.models.file.summary.importance
        shares = self.predictor.blend.average_shares
        if anchors is None or self._has_saved_blend:
            return anchors
        return structs.replace(anchors, rises=anchors.for_shares(shares)) if shares else None

    def test_blended(self) -> np.ndarray:
        rows = self.models.file.rows
        if rows and rows.test and self._has_saved_blend:
            return rows.test.blended
        return super().test_blended()


@dataclass(frozen=True)
class SavedEnsemble(OpenedEnsemble):
    """A file's members under the blend that it was saved with."""

    @property
    def predictor(self) -> Predictor:
        return self.models.file.predictor

    @property
    def leaderboard(self) -> pd.DataFrame:
        table = self.models.file.summary.leaderboard.table()
        return table if BLEND in table.index else super().leaderboard

    @property
    def _is_judged_as_saved(self) -> bool:
        """A user's own metric stays behind. Earlier releases stored its verdict and weak spots."""
        summary = self.models.file.summary
        return bool(summary.binned) or summary.leaderboard.metrics[0] == self.evaluation.metric.name

    @property
    def verdict(self) -> Verdict:
        verdict = self.models.file.summary.verdict
        return verdict if verdict and self._is_judged_as_saved else super().verdict

    def test_scores(self) -> pd.DataFrame:
        scores = self.models.file.summary.test_scores
        return scores.table() if scores else super().test_scores()

    def weak_spots(self) -> pd.DataFrame:
        spots = self.models.file.summary.weak_spots
        if spots is None or not self._is_judged_as_saved:
            return super().weak_spots()
        evaluation = self.evaluation
        table = pd.DataFrame(spots, columns=["columns", "slice", "rows", evaluation.metric.name])
        overall = self.bins.binned.expected.scores[0] if self.bins else evaluation.score
        rows = self.bins.rows if self.bins else len(evaluation.out_of_fold)
        return evaluation.described(table, overall=float(overall), rows=rows)

    @property
    def bins(self) -> BinnedTables | None:
        found = None if self.models.has_scored_rows else self.binned()
        return BinnedTables(found, self.evaluation) if found else None

    def binned(self) -> Binned | None:
        found = self.models.file.summary.binned
        return super().binned() if not found and self.models.has_scored_rows else found

    def expected(self) -> Expected | None:
        return self.bins.binned.expected if self.bins else super().expected()

    @property
    def usefulness(self) -> str:
        return self.bins.binned.usefulness if self.bins else super().usefulness

    @property
    def fair_score(self) -> float:
        return self.bins.binned.fair_score if self.bins else super().fair_score


def opened_ensemble(
    models: OpenedModels, recipe: Recipe, run: Run | None, learnt: FittedBlend | None
) -> FittedEnsemble:
    file = models.file
    if models.has_scored_rows:
        evaluation = models.evaluate(recipe, run, learnt or _stored_blend(models, recipe))
    else:
        evaluation = _without_rows(models, recipe)
    if structs.replace(recipe, setup=file.recipe.setup) != file.recipe:
        return OpenedEnsemble(models, recipe, evaluation, run)
    evaluation = replace(evaluation, known_threshold=file.predictor.threshold)
    return SavedEnsemble(models, recipe, evaluation, run)


def _is_saved_blend(models: OpenedModels, recipe: Recipe) -> bool:
    asked, saved = (
        models.learning_work(models.judged(choice), choice.blend).key
        for choice in (recipe, models.file.recipe)
    )
    return asked == saved


def _stored_blend(models: OpenedModels, recipe: Recipe) -> FittedBlend | None:
    if not (models.file.rows and _is_saved_blend(models, recipe)):
        return None
    scored = models.file.rows.scored
    return FittedBlend(models.file.predictor.blend, scored.cross_fitted, scored.blended)


def _without_rows(models: OpenedModels, recipe: Recipe) -> Evaluation:
    """Nothing can be learnt, so a blend or a threshold is the saved one, or is given outright."""
    file = models.file
    method = recipe.blend
    out_of_fold = models.judged(recipe)
    nothing = out_of_fold.predictions[0]
    if _is_saved_blend(models, structs.replace(recipe, threshold=file.recipe.threshold)):
        fitted = FittedBlend(file.predictor.blend, nothing, nothing)
    elif method.is_by_hand or method.cost == "none":
        fitted = models.evaluate(recipe, models.run, None).fitted
    else:
        raise NoRowsError
    rule = out_of_fold.targets.threshold
    if not (isinstance(rule, float) or rule == models.judged(file.recipe).targets.threshold):
        raise NoRowsError
    threshold = rule if isinstance(rule, float) else file.predictor.threshold
    return Evaluation(out_of_fold, method, fitted, threshold)
