"""The one mechanism behind every explanation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_core.base.caching import cached_property
from ensemble_core.blends.method import Blend
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.member import Member

CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class ExplainSample:
    """The rows that explanations draw on."""

    key: str
    columns: tuple[Column, ...]
    outputs: int
    typical: Rows  # What contributions are measured against.
    rows: Rows  # Some scored rows in random order, or with none at hand, the typical rows again.
    fold: np.ndarray
    targets: Targets | None
    seed: int = 0

    def first(self, count: int) -> tuple[Rows, np.ndarray]:
        return self.rows[:count].compact(self.columns), self.fold[:count]


@dataclass(frozen=True)
class Perturbation:
    """A recipe for altered rows. They are rebuilt when needed, and only predictions are kept."""

    key: str
    columns: tuple[Column, ...]

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        """The rows in pieces, each row with the fold whose models may predict it."""
        raise NotImplementedError

    def folds(self) -> np.ndarray:
        """The fold of every altered row."""
        raise NotImplementedError

    def blended(self, blend: Blend, answers: "MemberPredictions") -> np.ndarray:
        """The blend's (rows, outputs) on the altered rows, without calling a member."""
        predictions = answers.predictions
        if not blend.reads_rows:
            return blend(predictions, Rows(np.empty((predictions.shape[1], 0))), self.folds())
        pieces, start = [], 0
        for rows, fold in self.altered():
            pieces.append(blend(predictions[:, start : start + len(rows)], rows, fold))
            start += len(rows)
        return np.concatenate(pieces)


@dataclass(frozen=True)
class MemberPredictions:
    """Every member's predictions on a perturbation's rows, shaped (members, rows, outputs)."""

    predictions: np.ndarray

    @cached_property
    def finished(self) -> dict[object, np.ndarray]:
        """Members' own results, which no change of blend alters."""
        return {}


def perturbation_key(members: Sequence[Member], perturbation: Perturbation) -> str:
    return key_of(perturbation.key, [member.key for member in members])


def perturbation_work(
    members: Sequence[Member], perturbation: Perturbation
) -> Work[MemberPredictions]:
    steps = [
        Step(ask, (Shared(member.key, member), Shared(perturbation.key, perturbation)))
        for member in members
    ]
    key = perturbation_key(members, perturbation)
    return Work(key, steps, lambda results: MemberPredictions(np.array(results)), is_quick=True)


def ask(member: Member, perturbation: Perturbation) -> np.ndarray:
    return np.concatenate([member.predict(rows, fold) for rows, fold in perturbation.altered()])


@dataclass(frozen=True)
class UnchangedRows(Perturbation):
    """Some rows as they are, so that any blend of the members can be applied to them."""

    rows: Rows
    fold: np.ndarray

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        yield self.rows, self.fold

    def folds(self) -> np.ndarray:
        return self.fold
