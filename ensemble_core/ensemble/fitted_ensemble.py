"""An ensemble's parts, put together for the app, the report and `Ensemble` alike."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.blends.method import FittedBlend
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.columns import Rows, decode_rows, position_of
from ensemble_core.dataset.new_rows import read_outcomes
from ensemble_core.dataset.setup import Direction
from ensemble_core.dataset.splits import TEST
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.assembly import SET_ASIDE, evaluate, judged, learning_work
from ensemble_core.ensemble.saving import file_content, opened_models
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.evaluation import weak_spots
from ensemble_core.evaluation.drift import Check, check_rows
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.fit import cross_fitted_ranges, range_coverage
from ensemble_core.evaluation.groups import groups_table
from ensemble_core.evaluation.ladder import ladder_methods, ladder_table
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.alternatives import AlternativesPerturbation
from ensemble_core.explain.dependence import Dependence, DependencePerturbation
from ensemble_core.explain.importance import Anchors, ImportancePerturbation, importance_table
from ensemble_core.explain.perturbation import (
    MemberPredictions,
    Perturbation,
    UnchangedRows,
    perturbation_work,
)
from ensemble_core.explain.shapley import Explanation, ShapleyPerturbation, Swarm
from ensemble_core.explain.words import WordsPerturbation
from ensemble_core.jobs.work import Work, key_of
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.ranges import USUAL_COVERAGE, Ratios
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.model_file import Record, Scores, model_bytes, read_model
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions


@dataclass(frozen=True)
class FittedEnsemble(SendsFieldsOnly):
    """Trained models under one blend. `runner` decides where any further work is done."""

    models: TrainedModels
    recipe: Recipe
    evaluation: Evaluation
    record: Record | None = None  # From a model file, while the blend is as it was saved.
    runner: Run | None = field(default=None, metadata={"stays": True})

    def run(self, work: Work[Any]) -> Any:
        return (self.runner or self.models.run)(work)

    def _answers(self, perturbation: Perturbation) -> MemberPredictions:
        """Every member's predictions on a perturbation's rows."""
        return cast(
            MemberPredictions, self.run(perturbation_work(self.models.members, perturbation))
        )

    @classmethod
    def of(
        cls,
        models: TrainedModels,
        recipe: Recipe,
        metric: Metric | None = None,
        run: Run | None = None,
    ) -> "FittedEnsemble":
        file = models.file
        if (
            file
            and metric is None
            and structs.replace(recipe, setup=file.recipe.setup) == file.recipe
        ):
            fitted = FittedBlend(file.blend, file.scored.cross_fitted, file.scored.blended)
            evaluation = Evaluation(
                judged(models, recipe), recipe.blend, fitted, file.record.threshold
            )
            return cls(models, recipe, evaluation, file.record, run)
        return cls(models, recipe, evaluate(models, recipe, metric, run or models.run), None, run)

    @cached_property
    def key(self) -> str:
        evaluation = self.evaluation
        return key_of(self.models.key, evaluation.method, evaluation.rule, evaluation.metric.key)

    @property
    def target(self) -> Target:
        return self.models.target

    @cached_property
    def predictor(self) -> Predictor:
        models, evaluation = self.models, self.evaluation
        return Predictor(
            self.target,
            models.out_of_fold.columns,
            models.members,
            evaluation.blend,
            evaluation.threshold,
        )

    @cached_property
    def ranged_predictor(self) -> Predictor:
        """With ranges, if it predicts a number."""
        if self.target.classes:
            return self.predictor
        spreads, evaluation = self.models.spreads(self.run), self.evaluation
        ratios = Ratios.of(evaluation.targets, evaluation.predictions[:, 0], spreads.out_of_fold)
        return replace(self.predictor, ranges=(spreads.spread, ratios))

    @cached_property
    def with_rows(self) -> Evaluation:
        """The evaluation of the scored rows whose columns are at hand."""
        if self.evaluation.out_of_fold.features is not None:
            return self.evaluation
        dataset = self.models.rows
        sample = self.evaluation[dataset.scored]
        return replace(
            sample, out_of_fold=replace(sample.out_of_fold, features=dataset.training_set())
        )

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.record.leaderboard.table() if self.record else self.evaluation.leaderboard

    @property
    def verdict(self) -> Verdict:
        is_same = self.record and self.record.leaderboard.metrics[0] == self.evaluation.metric.name
        return self.record.verdict if self.record and is_same else self.evaluation.verdict

    def notes(self, *, shareable: bool = False) -> list[str]:
        profile = self.models.profile.shareable() if shareable else self.models.profile
        return [
            *(note.text for note in profile.notes),
            *(leak.text for leak in profile.leaks),
            *(f"Left out '{name}' ({why})." for name, why in profile.left_out.items()),
            *(f"'{name}' {why}" for name, why in self.models.absent.items()),
        ]

    @property
    def warnings(self) -> list[str]:
        """What could make the scores mislead, or fall short."""
        models = self.models

        failures = (
            f"'{name}' {why}"
            for name, why in models.absent.items()
            if not why.startswith(SET_ASIDE)
        )
        return [*(leak.text for leak in models.leaks), *failures]

    def _test_blended(self) -> np.ndarray:
        test, blend = self.models.test_predictions(self.run), self.evaluation.blend
        if self.record and self.models.file and self.models.file.test:
            return self.models.file.test.blended
        if blend.reads_rows and test.rows is None:
            raise InputError(
                "This blend reads the test rows' columns, which a model file does not hold."
            )
        return blend(test.predictions, test.rows or Rows(np.empty((len(test.targets), 0))), TEST)

    def test_scores(self) -> pd.DataFrame:
        if self.record and self.record.test_scores:
            return self.record.test_scores.table()
        return self.evaluation.test_scores(
            self.models.test_predictions(self.run), self._test_blended()
        )

    def ladder(self, methods: Sequence[BlendMethod] = ()) -> pd.DataFrame:
        out_of_fold = self.evaluation.out_of_fold
        methods = methods or ladder_methods(out_of_fold)
        works = [learning_work(self.models, out_of_fold, one) for one in methods]
        learnt = self.run(Work.together(works))
        return ladder_table(
            [Evaluation(out_of_fold, *pair) for pair in zip(methods, learnt, strict=True)]
        )

    def output(self, label: object) -> int | None:
        return None if label is None else self.target.position(label)

    def scored_row(self, position: int) -> tuple[Rows, int]:
        """A scored row, and the fold whose models never saw it."""
        dataset = self.models.rows
        return dataset.rows[[dataset.scored[position]]].compact(dataset.columns), int(
            dataset.fold[dataset.scored[position]]
        )

    def explain(self, row: Rows, fold: int, output: int | None = None) -> Explanation:
        perturbation = ShapleyPerturbation.of_row(self.models.explain_sample, row, fold)
        return perturbation.explanation(self.predictor, self._answers(perturbation), output)

    def alternatives(
        self,
        row: Rows,
        fold: int,
        change: Sequence[str],
        output: int | None = None,
        goal: Direction | None = None,
    ) -> pd.DataFrame:
        perturbation = AlternativesPerturbation.of(self.models.explain_sample, row, fold, change)
        return perturbation.table(self.predictor, self._answers(perturbation), output, goal)

    def swarm(self, output: int | None = None) -> Swarm:
        perturbation = ShapleyPerturbation.of_swarm(self.models.explain_sample)
        return perturbation.swarm(
            self.predictor, self._answers(perturbation), self._or_positive(output)
        )

    def dependence(self, column: object, output: int | None = None) -> Dependence:
        perturbation = DependencePerturbation.of(self.models.explain_sample, column)
        return perturbation.curves(
            self.predictor, self._answers(perturbation), self._or_positive(output)
        )

    def _or_positive(self, output: int | None) -> int:
        return self.target.positive if output is None else output

    def importance(self) -> pd.DataFrame:
        models = self.models
        if models.dataset is None and (anchors := self._anchors()):
            # Without rows, it stays in the metric that it was measured in.
            metric = METRICS.get(anchors.metric) or Metric(float, name=anchors.metric)
            return importance_table(anchors.rises, self.predictor, metric)
        models.rows  # noqa: B018 - It says what is missing.
        perturbation = ImportancePerturbation.of(models.explain_sample)
        return perturbation.table(
            self.predictor, self.evaluation.metric, self._answers(perturbation)
        )

    def _anchors(self) -> Anchors | None:
        models, blend = self.models, self.evaluation.blend
        if models.is_outside:
            return None
        if models.dataset is not None:
            perturbation = ImportancePerturbation.of(models.explain_sample)
            return perturbation.anchors(
                self.predictor, self.evaluation.metric, self._answers(perturbation)
            )
        anchors = models.file and models.file.importance
        if not anchors or self.record:
            return anchors or None
        return (
            structs.replace(anchors, rises=anchors.for_shares(blend.sides[0]))
            if blend.kind == "average"
            else None
        )

    def groups(self, column: object) -> pd.DataFrame:
        return groups_table(self.with_rows, *self.models.rows.scored_column(column))

    def weak_spots(self) -> pd.DataFrame:
        if self.record and self.record.weak_spots is not None:
            table = pd.DataFrame(
                self.record.weak_spots,
                columns=["columns", "slice", "rows", self.record.leaderboard.metrics[0]],
            )
            if self.evaluation.metric.name in table:
                return self.evaluation.described(table, overall=self.evaluation.score)
        return weak_spots.weak_spots(self.with_rows)

    def scored_ranges(self, coverage: float = USUAL_COVERAGE) -> np.ndarray:
        return cross_fitted_ranges(
            self.evaluation, self.models.spreads(self.run).out_of_fold, coverage
        )

    def coverage(self, coverage: float = USUAL_COVERAGE) -> pd.DataFrame:
        return range_coverage(self.evaluation, self.scored_ranges(coverage), coverage)

    def check(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> Check:
        rows, profile = self.predictor.read(cells, decimal_hint, options).rows, self.models.profile
        actual = read_outcomes(self.target, self.recipe.setup.weight, cells, decimal_hint, options)
        if actual is None:
            return check_rows(profile, self.predictor, self.evaluation, rows, None, np.zeros(0))
        known = rows[actual[0]]
        # A row that was in training goes to the models that never saw it.
        predictions = self.predictor.blended(known, self.models.folds_of(known))
        return check_rows(
            profile,
            self.predictor,
            self.evaluation,
            rows,
            Targets(self.target, *actual[1:]),
            predictions,
        )

    def to_bytes(self, rows: bool = False) -> bytes:
        models, test_blended, test_scores, spots = self.models, None, None, None
        models.require_plain()
        with suppress(InputError):  # What an opened file cannot work out, it cannot pass on.
            test_scores = Scores.of(self.test_scores())
            test_blended = self._test_blended()
        with suppress(InputError):
            spots = (
                None
                if models.is_outside
                else tuple(self.weak_spots().itertuples(index=False, name=None))
            )
        record = Record(
            self.evaluation.threshold, Scores.of(self.leaderboard), self.verdict, test_scores, spots
        )
        recipe = structs.replace(self.recipe, blend=cast(BlendMethod, self.evaluation.method))
        recipe = recipe.without_estimators()  # Any that are left are no members.
        return model_bytes(
            file_content(
                models, recipe, self.evaluation, record, self._anchors(), test_blended, rows=rows
            )
        )

    def listed_rows(self, positions: np.ndarray, first: Sequence[str] = ()) -> pd.DataFrame:
        """Some scored rows with their outcomes and predictions, and the named columns in front."""
        dataset, target = self.models.rows, self.target
        rows, y = dataset.scored[positions], dataset.scored_y[positions]
        table = decode_rows(dataset.columns, dataset.rows[rows])
        table = table[sorted(table.columns, key=lambda name: name not in first)]
        predicted = self.predictor.decide(self.evaluation.predictions[positions])
        outcomes = pd.DataFrame(
            {target.name: target.labels(y) if target.classes else y, "predicted": predicted}
        )
        table = pd.concat([outcomes, table], axis=1).set_axis(dataset.ids[rows])
        return table.set_axis(unique_names(list(table.columns), []), axis=1)

    def on_rows(self, perturbation: UnchangedRows) -> np.ndarray:
        return perturbation.blended(self.evaluation.blend, self._answers(perturbation))

    def words(self, row: Rows, fold: int, column: object, output: int | None = None) -> pd.Series:
        columns = self.predictor.columns
        if columns[position := position_of(columns, column)].kind != "text":
            raise InputError(f"'{column}' is not a column of free text.")
        perturbation = WordsPerturbation.of(columns, row, fold, position)
        blended = self.on_rows(perturbation)
        likeliest = int(blended[0].argmax()) if self.target.outputs > 2 else self.target.positive
        return perturbation.contributions(blended[:, likeliest if output is None else output])


def open_model(data: bytes, limited: bool = True) -> FittedEnsemble:
    models = opened_models(file := read_model(data, limited))
    return FittedEnsemble.of(models, file.recipe)
