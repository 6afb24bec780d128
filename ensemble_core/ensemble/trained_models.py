"""The trained members, and all that follows from them alone. Every blend of them shares it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import Cache, cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.profile import Leak, Profile
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.recall import recalled_folds
from ensemble_core.evaluation.evaluation import TestPredictions
from ensemble_core.explain.perturbation import ExplainSample
from ensemble_core.jobs import local
from ensemble_core.jobs.footprint import size_of
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.metrics.threshold import Threshold
from ensemble_core.models.member import Member, Trained
from ensemble_core.pipeline.ranges import Spreads, learn_spreads
from ensemble_core.storage.model_file import ModelFile

RESULT_BYTES = 256 * 2**20
SAMPLE_ROWS = 2000
Run = Callable[[Work[Any]], Any]


@dataclass(frozen=True)
class TrainedModels(SendsFieldsOnly):
    """From training it has the dataset. From a model file it has the file, and perhaps a sample."""

    members: tuple[Member, ...]
    out_of_fold: OutOfFold
    dataset: Dataset | None  # Its scored rows are the first of `out_of_fold`, or all of them.
    absent: dict[str, str] = field(default_factory=dict)  # Models that are no members, and why.
    file: ModelFile | None = None
    own_metric: Metric | None = None  # From Python, for the app to judge by.
    other_keys: tuple[str, ...] = ()  # Of the models that a search also tried.
    others: tuple[Trained, ...] | None = field(default=None, metadata={"stays": True})

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        trained: Sequence[Trained],
        absent: dict[str, str] | None = None,
        others: Sequence[Trained] = (),
    ) -> "TrainedModels":
        members = tuple(one.member for one in trained)
        predictions = {one.member.name: one.out_of_fold for one in trained}
        out_of_fold = OutOfFold.of(dataset, predictions, [one.slot for one in members])
        if others:
            out_of_fold = replace(out_of_fold, others=np.array([one.out_of_fold for one in others]))
        return cls(
            members,
            out_of_fold,
            dataset,
            absent or {},
            other_keys=tuple(one.member.key for one in others),
            others=tuple(others),
        )

    @property
    def trained(self) -> dict[str, Trained]:
        """Every model that is at hand, by its key."""
        members = map(Trained, self.members, self.out_of_fold.predictions)
        return {one.member.key: one for one in (*members, *(self.others or ()))}

    @property
    def profile(self) -> Profile:
        return self.file.profile if self.file else self.rows.profile

    @property
    def rows(self) -> Dataset:
        if self.dataset is None:
            raise InputError(
                "This needs training rows, and the model file holds none. "
                "Train on the table again, "
                "or save the model with a sample of rows (rows=True)."
            )
        return self.dataset

    @property
    def names(self) -> tuple[str, ...]:
        return self.out_of_fold.names

    @property
    def target(self) -> Target:
        return self.out_of_fold.target

    @property
    def is_outside(self) -> bool:
        """Whether the members are uploaded predictions, with no model to look inside."""
        return self.members[0].by_fold[0].view == "given"

    @cached_property
    def key(self) -> str:
        """Covers all that a result could show, ids and notes included."""
        members = [(one.name, one.key, one.slot, one.refit_on_all is None) for one in self.members]
        if self.file or (dataset := self.dataset) is None:
            return key_of(members)
        ids = str(pd.util.hash_pandas_object(dataset.ids).sum())
        shown = (dataset.target, dataset.setup, dataset.left_out, dataset.notes, ids)
        return key_of(dataset.digest, shown, members, self.absent, self.other_keys)

    @property
    def cache_bytes(self) -> int:
        """What blending and judging will work out and keep."""
        out_of_fold = self.out_of_fold
        return out_of_fold.predictions.nbytes + 8 * len(out_of_fold) * len(out_of_fold.columns)

    @cached_property
    def _judged(self) -> Cache[OutOfFold]:
        return Cache(3)

    def judged_by(self, metric: Metric, threshold: Threshold) -> OutOfFold:
        return self._judged.remember(
            (metric.key, threshold), lambda: self.out_of_fold.judged_by(metric, threshold)
        )

    @cached_property
    def order(self) -> np.ndarray:
        """Positions among the scored rows, in the order that samples take them."""
        return np.arange(len(self.out_of_fold)) if self.file else self.rows.shuffled

    @cached_property
    def explain_sample(self) -> ExplainSample:
        out_of_fold, typical = self.out_of_fold, Rows(self.profile.typical)
        shared = (out_of_fold.columns, self.target.outputs, typical)
        if (dataset := self.dataset) is None:
            return ExplainSample(self.key, *shared, typical, np.full(len(typical), NEW), None)
        some = self.order[: min(SAMPLE_ROWS, len(dataset.scored))]
        rows = dataset.rows[dataset.scored[some]].compact(dataset.columns)
        return ExplainSample(
            dataset.digest,
            *shared,
            rows,
            out_of_fold.fold[some],
            out_of_fold.targets[some],
            out_of_fold.seed,
        )

    def spreads(self, run: Run) -> Spreads:
        if self.target.classes:
            raise InputError(
                f"'{self.target.name}' has classes, so it has probabilities, not ranges."
            )
        if self.file and self.file.spreads:
            return self.file.spreads

        key = key_of("spreads", self.explain_sample.key, [one.key for one in self.members])
        work = Work.single(key, learn_spreads, Shared(self.key, self.out_of_fold))
        return cast(Spreads, run(work))

    def test_predictions(self, run: Run) -> TestPredictions:
        if not self.profile.test_rows:
            raise InputError(
                "No rows were locked away for testing. Train with a test share above zero."
            )
        if self.file:
            if (test := self.file.test) is None:
                raise InputError(
                    "This model file has test scores only for the blend that was saved."
                )
            return TestPredictions(
                test.predictions, Targets(self.target, test.y, test.weights), test.typical
            )
        dataset = self.rows
        rows = dataset.rows[dataset.test].compact(dataset.columns)
        key = key_of("test rows", dataset.digest)
        steps = [
            Step(Member.predict, (Shared(one.key, one), Shared(key, rows), TEST))
            for one in self.members
        ]
        work = Work(key_of(key, [one.key for one in self.members]), steps, np.array, is_quick=True)
        targets = Targets(self.target, dataset.y, dataset.weights)[dataset.test]
        return TestPredictions(
            run(work),
            targets,
            dataset.training_set().typical(),
            rows,
        )

    def without_refit_on_all(self) -> "TrainedModels":
        """Without the models that have learnt from the test rows, for a challenge's guests."""
        if not any(one.refit_on_all for one in self.members):
            return self
        members = (
            structs.replace(one, refit_on_all=None, key=key_of(one.key, "tested"))
            for one in self.members
        )
        return replace(self, members=tuple(members))

    @cached_property
    def _results(self) -> Cache[Any]:
        return Cache(RESULT_BYTES, size_of)

    def run(self, work: Work[Any]) -> Any:
        """Do work on this machine's threads, once."""
        return self._results.remember(work.key, lambda: local.run(work))

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return self.file.profile.leaks if self.file else self.rows.leaks

    def require_plain(self) -> None:
        for member in self.members:
            member.by_fold[0].require_plain(member.name)

    def without(self, names: Collection[str]) -> "TrainedModels":
        gone = {self.out_of_fold.member(name) for name in names}
        if self.file:
            raise InputError("A model file's members stay together. Give them no weight instead.")
        kept = [at for at in range(len(self.members)) if at not in gone]
        return replace(
            self,
            members=tuple(self.members[at] for at in kept),
            out_of_fold=self.out_of_fold.of_members(kept),
        )

    def folds_of(self, rows: Rows) -> np.ndarray:
        """For each row that was in training, the fold whose models never saw it. Otherwise NEW."""
        if self.is_outside:
            return np.full(len(rows), NEW)
        return (
            recalled_folds(self.members, self.out_of_fold, rows)
            if self.file
            else self.rows.folds_of(rows)
        )
