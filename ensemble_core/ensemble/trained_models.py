"""The trained members, and all that follows from them alone. Every blend of them shares it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import Cache, cached_property
from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.blends.method import FittedBlend, Method
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.stacking import StackNet
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.dataset.history import History
from ensemble_core.dataset.personal_labels import personal_labels
from ensemble_core.dataset.profile import Doubt, Leak, Profile
from ensemble_core.dataset.row_filter import RowFilter
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.evaluation import Evaluation, TestPredictions
from ensemble_core.explain.perturbation import ExplainSample
from ensemble_core.jobs import local
from ensemble_core.jobs.footprint import size_of
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import Model
from ensemble_core.models.member import Member, Trained
from ensemble_core.models.nesting import nested_work
from ensemble_core.pipeline.ranges import Spreads, learn_spreads
from ensemble_core.pipeline.recipe import Recipe

RESULT_BYTES = 256 * 2**20
SAMPLE_ROWS = 2000
SET_ASIDE = "was set aside: "
FAILED = "did not train, and was left out: "
Run = Callable[[Work[Any]], Any]


@dataclass(frozen=True)
class TrainedModels(SendsFieldsOnly):
    members: tuple[Member, ...]
    inputs: tuple[Column, ...]
    feature_map: FeatureMap
    out_of_fold: OutOfFold
    dataset: Dataset | None  # Its scored rows are the first of `out_of_fold`, or all of them.
    absent: dict[str, str] = field(default_factory=dict)  # Models that are no members, and why.
    other_keys: tuple[str, ...] = ()  # Of the models that a search also tried.
    others: tuple[Trained, ...] | None = field(default=None, metadata={"stays": True})
    specs: dict[str, Model] = field(default_factory=dict)  # By name, what each member is a fit of.

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        trained: Sequence[Trained],
        absent: dict[str, str] | None = None,
        others: Sequence[Trained] = (),
        specs: dict[str, Model] | None = None,
    ) -> "TrainedModels":
        members = tuple(model.member for model in trained)
        predictions = {model.member.name: model.out_of_fold for model in trained}
        out_of_fold = OutOfFold.of(dataset, predictions, [member.slot for member in members])
        if others:
            other_predictions = np.array([model.out_of_fold for model in others])
            out_of_fold = replace(out_of_fold, others=other_predictions)
        return cls(
            members,
            dataset.inputs,
            dataset.feature_map,
            out_of_fold,
            dataset,
            absent or {},
            tuple(model.member.key for model in others),
            tuple(others),
            specs or {},
        )

    @property
    def trained(self) -> dict[str, Trained]:
        """Every model that is at hand, by its key."""
        members = map(Trained, self.members, self.out_of_fold.predictions)
        return {model.member.key: model for model in (*members, *(self.others or ()))}

    @property
    def profile(self) -> Profile:
        return self.rows.profile

    @property
    def filtered_out(self) -> int:
        return self.rows.filtered_out

    @property
    def history(self) -> History | None:
        return self.rows.history

    @property
    def series_are_people(self) -> bool:
        return bool(self.history and self.history.are_people)

    @property
    def row_filter(self) -> RowFilter | None:
        return self.rows.row_filter

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return self.rows.leaks

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self.rows.doubts

    @property
    def rows(self) -> Dataset:
        if self.dataset is None:
            raise NoRowsError
        return self.dataset

    @property
    def row_ids(self) -> pd.Index:
        """Of the scored rows."""
        return self.rows.ids[self.rows.scored]

    @property
    def has_scored_rows(self) -> bool:
        """Whether any blend can be scored. A model file may hold its saved blend's scores only."""
        return bool(len(self.out_of_fold))

    def solo_scores(self, judged: OutOfFold) -> np.ndarray:
        return judged.solo_scores

    @property
    def rows_digest(self) -> str:
        return self.rows.rows_digest

    @cached_property
    def personal_labels(self) -> dict[str, list[int]]:
        """By column, the positions of the levels that could point at a person."""
        rows = self.profile.training_rows
        found = {}
        for position, column in enumerate(self.inputs):
            # A forecast is of no use unless its shops can be told apart.
            is_series = self.history and position in self.history.series
            if column.levels and not (is_series and not self.series_are_people):
                is_personal = personal_labels(column, self._level_counts(position), rows)
                found[column.name] = np.flatnonzero(is_personal).tolist()
        return found

    def _level_counts(self, position: int) -> np.ndarray:
        codes = self.rows.input_rows.values[self.rows.fold != TEST, position]
        return np.bincount(codes[codes >= 0].astype(int), None, len(self.inputs[position].levels))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @property
    def target(self) -> Target:
        return self.out_of_fold.target

    @property
    def can_explain(self) -> bool:
        """False for predictions that were made elsewhere, which have no model to question."""
        return self.members[0].by_fold[0].reads is None

    @property
    def can_train(self) -> bool:
        """Whether the whole table is at hand, with models that learn from it."""
        return self.can_explain

    @cached_property
    def key(self) -> str:
        """Covers all that a result could show, ids and notes included."""
        dataset = self.rows
        ids = str(pd.util.hash_pandas_object(dataset.ids).sum())
        shown = (
            dataset.target,
            dataset.setup,
            dataset.left_out,
            dataset.notes,
            dataset.doubts,
            ids,
            dataset.history and dataset.history.digest,
        )
        members = [(member.name, member.key, member.slot) for member in self.members]
        return key_of(dataset.digest, shown, members, self.absent, self.other_keys)

    @property
    def cache_bytes(self) -> int:
        """What blending and judging will work out and keep."""
        out_of_fold = self.out_of_fold
        return out_of_fold.predictions.nbytes + 8 * len(out_of_fold) * len(out_of_fold.columns)

    @cached_property
    def _judged(self) -> Cache[OutOfFold]:
        return Cache(3)

    def judged(self, recipe: Recipe) -> OutOfFold:
        """The out-of-fold predictions under a recipe's metric and threshold."""
        metric = recipe.judge(self.target, self.out_of_fold.y)
        threshold = metric.threshold if recipe.threshold is None else recipe.threshold
        return self._judged.remember(
            (metric.key, threshold), lambda: self.out_of_fold.judged_by(metric, threshold)
        )

    def learning_work(self, out_of_fold: OutOfFold, method: Method) -> Work[FittedBlend]:
        """Equal keys learn equal blends."""
        metric = out_of_fold.metric
        rule = out_of_fold.targets.threshold if metric.uses_threshold else None
        key = key_of("judged", self.key, metric.key, rule, out_of_fold.nested is None)
        return Work.single(key_of(key, method), _learn, method, Shared(key, out_of_fold))

    def evaluate(self, recipe: Recipe, run: Run | None, learnt: FittedBlend | None) -> Evaluation:
        out_of_fold = self.judged(recipe)
        method: Method = recipe.blend
        if self.absent:  # A model that failed has no say.
            named = {*method.model_names, *self.names} - self.absent.keys()
            method = method.with_names({name: name for name in named})
        if learnt is None and method.cost == "none":
            learnt = method.learn(out_of_fold)
        elif learnt is None:
            run = run or self.run
            learnt = run(self.learning_work(self.nested_for(method, out_of_fold, run), method))
        return Evaluation(out_of_fold, method, learnt)

    def nested_for(self, method: Method, out_of_fold: OutOfFold, run: Run) -> OutOfFold:
        """Under a time split no model has seen a later fold, so there is nothing to nest."""
        can_nest = self.specs and out_of_fold.features and not out_of_fold.is_timed
        if len(out_of_fold.typical) < 3:  # Too few to nest. Only restacking is refused for that.
            can_nest = can_nest and isinstance(method, StackNet) and method.restack
        if not (method.needs_nesting and can_nest and len(self.names) > 1):
            return out_of_fold
        models = [self.specs[name] for name in self.names]
        with local.one_blas_thread():
            return replace(out_of_fold, nested=run(nested_work(self.rows, models)))

    @cached_property
    def order(self) -> np.ndarray:
        """Positions among the scored rows, in the order that samples take them."""
        return self.rows.shuffled

    @cached_property
    def explain_sample(self) -> ExplainSample:
        typical = Rows(self.profile.typical)
        shared = (self.inputs, self.target.outputs, typical)
        if (dataset := self.dataset) is None:
            return ExplainSample(self.key, *shared, typical, np.full(len(typical), NEW), None)
        out_of_fold = self.out_of_fold
        some = self.order[: min(SAMPLE_ROWS, len(dataset.scored))]
        rows = dataset.input_rows[dataset.scored[some]].compact(self.inputs)
        fold = out_of_fold.fold[some]
        targets = out_of_fold.targets[some]
        return ExplainSample(dataset.digest, *shared, rows, fold, targets, out_of_fold.seed)

    def spreads(self, run: Run) -> Spreads:
        if self.target.classes:
            raise InputError(
                f"'{self.target.name}' has classes, so it has probabilities, not ranges."
            )
        key = key_of("spreads", self.explain_sample.key, [member.key for member in self.members])
        work = Work.single(key, learn_spreads, Shared(self.key, self.out_of_fold))
        return cast(Spreads, run(work))

    def test_predictions(self, run: Run) -> TestPredictions:
        if not self.profile.test_rows:
            raise InputError(
                "No rows were locked away for testing. Train with a test share above zero."
            )
        return self._test_predictions(run)

    def _test_predictions(self, run: Run) -> TestPredictions:
        dataset = self.rows
        rows = dataset.rows[dataset.test].compact(dataset.columns)
        key = key_of("test rows", dataset.digest)
        steps = [
            Step(Member.predict, (Shared(member.key, member), Shared(key, rows), TEST))
            for member in self.members
        ]
        keys = [member.key for member in self.members]
        predictions = run(Work(key_of(key, keys), steps, np.array, is_quick=True))
        targets = Targets(self.target, dataset.y, dataset.weights)[dataset.test]
        plain = {name: guess[dataset.test] for name, guess in dataset.plain.items()}
        return TestPredictions(predictions, targets, dataset.training_set().typical(), rows, plain)

    def without_refit_on_all(self) -> "TrainedModels":
        """Without the models that have learnt from the test rows, for a challenge's guests."""
        if not any(member.refit_on_all for member in self.members):
            return self
        members = (
            structs.replace(member, refit_on_all=None, key=key_of(member.key, "tested"))
            for member in self.members
        )
        dataset = self.rows
        if history := dataset.history:
            values = history.values.copy()
            values[:, -history.ahead :] = np.nan
            dataset = replace(dataset, history=structs.replace(history, values=values))
        return replace(self, members=tuple(members), dataset=dataset)

    @cached_property
    def _results(self) -> Cache[Any]:
        return Cache(RESULT_BYTES, size_of)

    def run(self, work: Work[Any]) -> Any:
        """Do work on this machine's threads, once."""
        return self._results.remember(work.key, lambda: local.run(work))

    def require_plain(self) -> None:
        for member in self.members:
            member.by_fold[0].require_plain(member.name)

    def without(self, names: Collection[str]) -> "TrainedModels":
        gone = {self.out_of_fold.member(name) for name in names}
        kept = [position for position in range(len(self.members)) if position not in gone]
        return replace(
            self,
            members=tuple(self.members[position] for position in kept),
            out_of_fold=self.out_of_fold.of_members(kept),
            other_keys=(),
            others=(),
        )


def _learn(method: Method, out_of_fold: OutOfFold) -> FittedBlend:
    with local.one_blas_thread():
        return method.learn(out_of_fold)
