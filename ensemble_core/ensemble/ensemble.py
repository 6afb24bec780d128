"""Trained members and their blend: the object that `fit` returns and every page reads."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd
from cachetools import LRUCache

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import listed
from ensemble_core.blends.averaging import Weighted, Weights
from ensemble_core.blends.method import NEW, FittedBlend, OutOfFold
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.columns import Rows, conform
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation import standings
from ensemble_core.explain.dependence import Dependence, DependenceStudy
from ensemble_core.explain.importance import ImportanceStudy
from ensemble_core.explain.shapley import Explanation, ShapleyStudy, Swarm
from ensemble_core.explain.study import Answers, Study, study_work
from ensemble_core.jobs import local
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics import threshold as thresholds
from ensemble_core.models.given import GivenModel
from ensemble_core.models.training import Member
from ensemble_core.pipeline.recipe import BlendMethod, Recipe
from ensemble_core.tables.frames import named_columns

if TYPE_CHECKING:
    from ensemble_core.evaluation.verdict import Verdict

STORE_BYTES = 256 * 2**20
CHUNK_ROWS = 8000
SAVED_ROWS = 2000


@dataclass(frozen=True)
class Library(SendsFieldsOnly):
    """The members, and what follows from them alone. Every blend of them shares one team."""

    dataset: Dataset
    members: tuple[Member, ...]

    @cached_property
    def answers(self) -> LRUCache[str, Answers]:
        return LRUCache(STORE_BYTES, lambda one: min(one.nbytes, STORE_BYTES))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @cached_property
    def key(self) -> str:
        """Covers all that a result could show, ids and notes included."""
        dataset, keys = self.dataset, [member.key for member in self.members]
        ids = int(pd.util.hash_pandas_object(dataset.names).sum())
        shown = (dataset.target, dataset.setup, dataset.left_out, dataset.notes, str(ids))
        return key_of(dataset.digest, shown, self.names, keys)

    @property
    def nbytes(self) -> int:
        """What the team adds to its members and dataset: its evidence."""
        return (
            sum(2 * one.out_of_fold.nbytes for one in self.members)
            + self.dataset.rows.values.nbytes
        )

    @property
    def is_outside(self) -> bool:
        """Whether the members are uploaded predictions, with no model to look inside."""
        return isinstance(self.members[0].latest, GivenModel)

    @cached_property
    def evidence(self) -> OutOfFold:
        dataset = self.dataset
        return OutOfFold(
            self.names,
            np.array([member.out_of_fold for member in self.members]),
            replace(dataset.examples(), chosen=dataset.scored),
            dataset.fold[dataset.scored],
            dataset.setup.seed,
            dataset.target.positive,
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        return standings.member_scores(
            self.dataset, {one.name: one.out_of_fold for one in self.members}
        )

    @cached_property
    def optimism(self) -> float:
        return standings.optimism(self.evidence)

    def answer(self, study: Study) -> Answers:
        """Every member's predictions on a study's rows, computed once."""
        if study.key not in self.answers:
            self.answers[study.key] = local.run(study_work(self.members, study))
        return self.answers[study.key]


@dataclass(frozen=True, repr=False)
class Ensemble(SendsFieldsOnly):
    team: Library
    recipe: Recipe
    learnt: FittedBlend
    failures: dict[str, str] = field(default_factory=dict)  # Models that did not train, and why.

    def __repr__(self) -> str:
        return f"Ensemble of {', '.join(self.team.names)}, predicting {self.target.name!r}"

    @property
    def dataset(self) -> Dataset:
        return self.team.dataset

    @property
    def target(self) -> Target:
        return self.dataset.target

    @cached_property
    def key(self) -> str:
        return key_of(self.team.key, self.recipe.blend, self.recipe.threshold)

    @property
    def row_counts(self) -> tuple[int, int]:
        """How many rows are for training, and how many are locked away."""
        return len(self.dataset.y) - len(self.dataset.test), len(self.dataset.test)

    @property
    def notes(self) -> list[str]:
        """What was done to the table before training."""
        left_out = self.dataset.left_out.items()
        return [
            *self.dataset.notes,
            *(f"Left out '{name}' ({why})." for name, why in left_out),
            *self.failure_notes(),
        ]

    def failure_notes(self) -> list[str]:
        return [
            f"'{name}' did not train, and was left out: {why}"
            for name, why in self.failures.items()
        ]

    @property
    def weights(self) -> pd.Series | None:
        """Each member's share, or None if the blend is not a plain average."""
        blend = self.learnt.blend
        return (
            pd.Series(blend.shares, self.team.names, name="share")
            if isinstance(blend, Weights)
            else None
        )

    @cached_property
    def shown(self) -> np.ndarray:
        """The blend's prediction for each scored row, from members that never saw the row."""
        evidence = self.team.evidence
        if isinstance(self.learnt.blend, Layers):  # A fitted stacker would recall its own rows.
            return self.learnt.cross_fitted
        return self.learnt.blend(evidence.predictions, evidence.rows)

    @cached_property
    def threshold(self) -> float:
        """The probability from which `predict` gives the positive class."""
        if not self.target.is_binary:
            return 0.5
        positive = self.target.positive
        is_positive = self.dataset.scored_y == positive
        return thresholds.choose(self.recipe.threshold, is_positive, self.shown[:, positive])

    def threshold_notice(self) -> str:
        """When a row is called positive, and why. Empty unless there are two classes."""
        if not self.target.is_binary:
            return ""
        rule, reason = self.recipe.threshold, ""
        if isinstance(rule, thresholds.Costs):
            reason = (
                f", the best when a false alarm costs {rule.false_positive:g} and a miss "
                f"{rule.false_negative:g}"
            )
        elif rule == "f1":
            reason = ", the best for F1"
        positive = self.target.classes[self.target.positive]
        return f"A row is called {positive} from a probability of {self.threshold:.3g}{reason}."

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Every member, the blend and a no-model baseline, scored on rows they never saw."""
        return standings.leaderboard(self)

    @cached_property
    def verdict(self) -> Verdict:
        return standings.verdict(self)

    def test_scores(self) -> pd.DataFrame:
        """The same scores on the locked test rows. Look once, when you have finished choosing."""
        return standings.test_scores(self)

    def ladder(self) -> pd.DataFrame:
        """Every way to blend, from the best single model to StackNet, on the same folds."""
        evidence = self.team.evidence
        with local.one_thread():
            learnt = local.in_threads(lambda one: (one, one.learn(evidence)), standings.LADDER)
        return standings.ladder(evidence, learnt)

    def with_blend(
        self, blend: BlendMethod | dict[str, float] | None = None, threshold: Any = None
    ) -> Ensemble:
        """The same members under another blend or threshold. Nothing is retrained."""
        method = self.recipe.blend if blend is None else as_method(blend)
        rule = self.recipe.threshold if threshold is None else thresholds.checked(threshold)
        recipe = msgspec.structs.replace(self.recipe, blend=method, threshold=rule)
        with local.one_thread():
            learnt = self.learnt if blend is None else method.learn(self.team.evidence)
        return replace(self, recipe=recipe, learnt=learnt)

    def code(self, rows: pd.DataFrame) -> Rows:
        coded, unreadable = conform(self.dataset.columns, named_columns(rows))
        if names := [name for name, places in unreadable.items() if len(places)]:
            warnings.warn(
                f"Some values of {listed(names)} were unreadable, so taken as blank.", stacklevel=3
            )
        return coded

    def blend_new(self, rows: Rows) -> np.ndarray:
        """The blend's (rows, outputs) for new rows."""
        blend, members = self.learnt.blend, self.team.members
        predictions = np.zeros((len(members), len(rows), self.target.outputs))
        for at in np.flatnonzero(blend.used(len(members))):
            predictions[at] = members[at].predict(rows)
        return blend(predictions, rows)

    def predict_coded(self, rows: Rows) -> np.ndarray:
        """`blend_new`, on every core."""
        chunks = np.array_split(np.arange(len(rows)), 2 * (len(rows) // CHUNK_ROWS) or 1)
        return np.concatenate(local.in_threads(lambda chunk: self.blend_new(rows[chunk]), chunks))

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Numbers, or the original labels, for (rows, outputs)."""
        if not self.target.classes:
            return predictions[:, 0]
        return self.target.labels(scoring.decide(predictions, self.target, self.threshold))

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Numbers, or the original labels."""
        return self.decide(self.predict_coded(self.code(rows)))

    def predict_proba(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One column for each original label."""
        if not self.target.classes:
            raise InputError(
                f"'{self.target.name}' is a number, so it has no probabilities. Use predict."
            )
        labels = pd.Index(self.target.classes)
        return pd.DataFrame(self.predict_coded(self.code(rows)), rows.index, labels)

    def out_of_fold(self) -> pd.DataFrame:
        """The target, and each member's and the blend's prediction, for every scored row."""
        return standings.out_of_fold(self)

    def explain(self, row: pd.DataFrame | pd.Series | Any, label: object = None) -> Explanation:
        """Why one row gets its prediction.

        Pass a one-row DataFrame to explain what `predict` says, or a training row's id to explain
        its out-of-fold prediction. `label` picks the class.
        """
        if not isinstance(row, pd.DataFrame | pd.Series):
            return self.explain_scored(self.dataset.find(row), label)
        frame = row.to_frame().T.infer_objects() if isinstance(row, pd.Series) else row
        if len(frame) != 1:
            raise InputError(f"Explain one row at a time, not {len(frame)}. Try rows.iloc[[0]].")
        return self._explain(self.code(frame), NEW, label)

    def explain_scored(self, place: int, label: object = None) -> Explanation:
        row = self.dataset.scored[place]
        return self._explain(self.dataset.rows[[row]], int(self.dataset.fold[row]), label)

    def _explain(self, subject: Rows, fold: int, label: object) -> Explanation:
        study = ShapleyStudy.of_row(self.dataset, subject, fold)
        output = None if label is None else self.target.position(label)
        return study.explanation(self, self.team.answer(study), output)

    def importance(self) -> pd.DataFrame:
        """How much the loss rises when each column is shuffled, on rows the models never saw."""
        study = ImportanceStudy.of(self.dataset)
        return study.table(self, self.team.answer(study))

    def swarm(self, label: object = None) -> Swarm:
        """Rough contributions for a few hundred rows, for a beeswarm."""
        study = ShapleyStudy.of_swarm(self.dataset)
        output = self.target.positive if label is None else self.target.position(label)
        return study.swarm(self, self.team.answer(study), output)

    def dependence(self, column: str, label: object = None) -> Dependence:
        """The prediction as one column takes each of its values."""
        study = DependenceStudy.of(self.dataset, column)
        output = self.target.positive if label is None else self.target.position(label)
        return study.curves(self, self.team.answer(study), output)

    def saved_rows_notice(self) -> str:
        kept, rows = min(SAVED_ROWS, len(self.dataset.scored)), self.row_counts[0]
        which = (
            f"all {rows:,} training rows"
            if kept == rows
            else f"a random {kept:,} of the {rows:,} training rows"
        )
        return (
            f"The file contains {which}, with their ids and targets, for explanations. It also "
            "holds "
            "every category label, and the words of any text column."
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .ensemble file that `load` opens."""
        pass

        from ensemble_core.ensemble import saving

        with atomic(path) as file:
            file.write(saving.to_bytes(self))


def as_method(blend: BlendMethod | dict[str, float]) -> BlendMethod:
    if isinstance(blend, dict):
        return Weighted({name: float(weight) for name, weight in blend.items()})
    if not isinstance(blend, BlendMethod):
        raise InputError(
            f"{blend!r} is not a blend. Pass weights by model name, or one of ec.Average(), "
            "ec.Optimised(), ec.Greedy(), ec.Conditional(), ec.Stacking() and ec.StackNet(...)."
        )
    return blend
