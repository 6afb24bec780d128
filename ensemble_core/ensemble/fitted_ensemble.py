"""An ensemble's parts, put together for the app, the report and `Ensemble` alike."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import listed
from ensemble_core.blends.methods import BlendMethod, LearntBlend
from ensemble_core.dataset.columns import Rows, decode_rows, position_of
from ensemble_core.dataset.new_rows import matching_name
from ensemble_core.dataset.row_filter import scope_of
from ensemble_core.dataset.setup import Direction
from ensemble_core.dataset.splits import TEST
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.refitting import Earlier
from ensemble_core.ensemble.trained_models import SET_ASIDE, Run, TrainedModels
from ensemble_core.evaluation import curves, weak_spots
from ensemble_core.evaluation.binned import Binned, BinnedTables, binned
from ensemble_core.evaluation.check import Check, check_rows
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.expected import Expected
from ensemble_core.evaluation.fit import (
    cross_fitted_ranges,
    miss_ratios,
    range_coverage,
    usefulness,
)
from ensemble_core.evaluation.groups import groups_table
from ensemble_core.evaluation.ladder import ladder_methods, ladder_table
from ensemble_core.evaluation.outcomes import Yardstick
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.alternatives import AlternativesPerturbation
from ensemble_core.explain.dependence import Dependence, DependencePerturbation
from ensemble_core.explain.importance import Anchors, ImportancePerturbation
from ensemble_core.explain.perturbation import (
    MemberPredictions,
    Perturbation,
    UnchangedRows,
    perturbation_work,
)
from ensemble_core.explain.shapley import Explanation, ShapleyPerturbation, Swarm
from ensemble_core.explain.words import WordsPerturbation
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Work, key_of
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.ranges import USUAL_COVERAGE, Ranges
from ensemble_core.pipeline.recipe import Recipe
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
    runner: Run | None = field(default=None, metadata={"stays": True})

    def run(self, work: Work[Any]) -> Any:
        return (self.runner or self.models.run)(work)

    def _answers(self, perturbation: Perturbation) -> MemberPredictions:
        """Every member's predictions on a perturbation's rows."""
        return cast(MemberPredictions, self.run(perturbation_work(self.predictor, perturbation)))

    @cached_property
    def key(self) -> str:
        evaluation = self.evaluation
        return key_of(self.models.key, evaluation.method, evaluation.rule, evaluation.metric.key)

    @property
    def target(self) -> Target:
        return self.models.target

    @cached_property
    def predictor(self) -> Predictor:
        """Ranges take a while to learn, so it may lack them."""
        models = self.models
        blend = cast(LearntBlend, self.evaluation.blend)
        threshold = self.evaluation.threshold
        return Predictor(
            self.target,
            models.inputs,
            models.feature_map,
            models.members,
            blend,
            threshold,
            row_filter=models.row_filter,
            history=models.history,
        )

    @cached_property
    def ranged_predictor(self) -> Predictor:
        """With ranges, if it predicts a number."""
        if self.target.classes or self.predictor.ranges:
            return self.predictor
        spreads = self.models.spreads(self.run)
        every_row = np.arange(len(spreads.out_of_fold))
        ratios = miss_ratios(self.evaluation, spreads.out_of_fold, every_row)
        return structs.replace(self.predictor, ranges=Ranges(spreads.spread, ratios.rounded()))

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
        return self.evaluation.leaderboard

    @property
    def verdict(self) -> Verdict:
        return self.evaluation.verdict

    @property
    def as_earlier(self) -> Earlier:
        """For training its recipe on a new table."""
        setup, profile = self.recipe.setup, self.models.profile
        used = [column.name for column in self.predictor.own_inputs]
        names = [*used, *profile.left_out, setup.target]
        columns = [name for name in dict.fromkeys(names) if name not in setup.formulas]
        return Earlier(self.recipe, columns, used, self.target, profile.split)

    @property
    def plain_name(self) -> str:
        """For a forecast: what its scores are compared with."""
        return self.evaluation.out_of_fold.plain_name

    @property
    def scope(self) -> str:
        return scope_of(self.recipe.setup, self.models.filtered_out)

    def notes(self) -> list[str]:
        profile = self.models.profile
        read = {column.name for column in self.models.inputs}
        return [
            *filter(None, [self.scope]),
            *(note.text for note in profile.notes),
            *(leak.text for leak in profile.leaks),
            *(doubt.text for doubt in profile.doubts),
            *(
                f"Left out '{name}' ({why}){', but formulas read it' * (name in read)}."
                for name, why in profile.left_out.items()
            ),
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
        return [
            *[self.scope] * self.recipe.setup.filters_target,
            *(leak.text for leak in models.leaks),
            *(doubt.text for doubt in models.doubts),
            *failures,
        ]

    def test_blended(self) -> np.ndarray:
        test = self.models.test_predictions(self.run)
        blend = self.evaluation.blend
        if blend.reads_rows and test.rows is None:
            raise NoRowsError
        return blend(test.predictions, test.rows or Rows(np.empty((len(test.targets), 0))), TEST)

    def test_scores(self) -> pd.DataFrame:
        return self.evaluation.test_scores(
            self.models.test_predictions(self.run), self.test_blended()
        )

    def ladder(self, methods: Sequence[BlendMethod] = ()) -> pd.DataFrame:
        out_of_fold = self.evaluation.out_of_fold
        methods = methods or ladder_methods(out_of_fold)
        models = self.models
        works = [
            models.learning_work(models.nested_for(method, out_of_fold, self.run), method)
            for method in methods
        ]
        with local.one_blas_thread():
            learnt = self.run(Work.together(works))
        return ladder_table(
            [Evaluation(out_of_fold, *pair) for pair in zip(methods, learnt, strict=True)]
        )

    def output(self, label: object) -> int | None:
        return None if label is None else self.target.position(label)

    def scored_row(self, position: int) -> tuple[Rows, int]:
        """A scored row, and the fold whose models never saw it."""
        dataset = self.models.rows
        row = dataset.scored[position]
        return dataset.input_rows[[row]].compact(dataset.inputs), int(dataset.fold[row])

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
        if str(column) in self.recipe.setup.formulas:
            raise InputError(
                f"'{column}' is a formula, so it changes only when its columns do. "
                f"Choose from {listed(self.recipe.setup.sources([str(column)]), 12)}."
            )
        perturbation = DependencePerturbation.of(self.models.explain_sample, column)
        return perturbation.curves(
            self.predictor, self._answers(perturbation), self._or_positive(output)
        )

    def _or_positive(self, output: int | None) -> int:
        return self.target.positive if output is None else output

    def _importance_perturbation(self) -> ImportancePerturbation:
        self.models.rows  # noqa: B018 - It says what is missing.
        return ImportancePerturbation.of(self.models.explain_sample)

    def importance(self) -> pd.DataFrame:
        perturbation = self._importance_perturbation()
        answers = self._answers(perturbation)
        return perturbation.table(self.predictor, self.evaluation.metric, answers)

    def anchors(self) -> Anchors | None:
        if not self.models.can_explain:
            return None
        perturbation = self._importance_perturbation()
        answers = self._answers(perturbation)
        return perturbation.anchors(self.predictor, self.evaluation.metric, answers)

    def groups(self, column: object) -> pd.DataFrame:
        return groups_table(self.with_rows, *self.models.rows.scored_column(column))

    def weak_spots(self) -> pd.DataFrame:
        return weak_spots.weak_spots(self.with_rows)

    def scored_ranges(self, coverage: float = USUAL_COVERAGE) -> np.ndarray:
        return cross_fitted_ranges(
            self.evaluation, self.models.spreads(self.run).out_of_fold, coverage
        )

    def coverage(self, coverage: float = USUAL_COVERAGE) -> pd.DataFrame:
        if self.bins and not self.target.classes:
            return self.bins.coverage(coverage)
        return range_coverage(self.evaluation, self.scored_ranges(coverage), coverage)

    def check(
        self,
        cells: Mapping[str, Cells],
        decimal_hint: DecimalHint,
        options: ReadOptions,
        fold: np.ndarray | None = None,
    ) -> Check:
        """`fold` sends rows that are known to be training rows to models that never saw them."""
        yardstick = self._yardstick(bool(matching_name(self.target.name, cells)))
        return check_rows(yardstick, self.recipe.setup, cells, decimal_hint, options, fold)

    def _yardstick(self, with_outcomes: bool) -> Yardstick:
        profile, metric = self.models.profile, self.evaluation.metric
        if not with_outcomes:
            return Yardstick(self.predictor, profile, metric, None, ())
        bins = None
        with suppress(NoRowsError):
            bins = self.binned() if self.target.classes else None
        by_output = bins.by_output if bins else ()
        return Yardstick(self.ranged_predictor, profile, metric, self.expected(), by_output)

    def expected(self) -> Expected | None:
        return Expected.of(self.evaluation)

    def binned(self) -> Binned | None:
        coverage = timed = None
        with suppress(InputError):
            coverage = self.coverage()
        if (dataset := self.models.dataset) and dataset.time_column and self.target.outputs <= 2:
            timed = (self.with_rows, *dataset.scored_column(dataset.time_column))
        return binned(self.evaluation, coverage, timed)

    @property
    def bins(self) -> BinnedTables | None:
        """What charts are drawn from, if not from rows."""
        return None

    @property
    def usefulness(self) -> str:
        return usefulness(self.evaluation)

    @property
    def fair_score(self) -> float:
        return self.evaluation.fair_score

    def gains(self, output: int | None = None) -> pd.DataFrame:
        return self.bins.gains(output) if self.bins else curves.gains(self.evaluation, output)

    @property
    def known_scores(self) -> pd.DataFrame:
        """The leaderboard, without the blend if that cannot be scored."""
        return self.leaderboard

    def listed_rows(self, positions: np.ndarray, first: Sequence[str] = ()) -> pd.DataFrame:
        """Some scored rows with their outcomes and predictions, and the named columns in front."""
        dataset, target = self.models.rows, self.target
        rows, y = dataset.scored[positions], dataset.scored_y[positions]
        table = decode_rows(dataset.inputs, dataset.input_rows[rows])
        table = table[sorted(table.columns, key=lambda name: name not in first)]
        predicted = self.predictor.decide(self.evaluation.predictions[positions])
        outcomes = pd.DataFrame(
            {target.name: target.labels(y) if target.classes else y, "predicted": predicted}
        )
        table = pd.concat([outcomes, table], axis=1).set_axis(dataset.ids[rows])
        return table.set_axis(unique_names(list(table.columns), []), axis=1)

    def on_rows(self, perturbation: UnchangedRows) -> np.ndarray:
        return perturbation.blended(self.predictor, self._answers(perturbation))

    def words(self, row: Rows, fold: int, column: object, output: int | None = None) -> pd.Series:
        columns = self.predictor.inputs
        if columns[position := position_of(columns, column)].kind != "text":
            raise InputError(f"'{column}' is not a column of free text.")
        perturbation = WordsPerturbation.of(columns, row, fold, position)
        blended = self.on_rows(perturbation)
        likeliest = int(blended[0].argmax()) if self.target.outputs > 2 else self.target.positive
        return perturbation.contributions(blended[:, likeliest if output is None else output])
