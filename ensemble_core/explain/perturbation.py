"""The one mechanism behind every explanation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ensemble_core.base.caching import cached_property
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.member import Member
from ensemble_core.pipeline.predictor import Predictor

CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class ExplainSample:
    """The rows that explanations draw on, as input columns."""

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

    def blended(self, predictor: Predictor, answers: "MemberPredictions") -> np.ndarray:
        """The blend's (rows, outputs) on the altered rows, without calling a member."""
        blend = predictor.blend
        predictions = answers.predictions
        if not blend.reads_rows:
            return blend(predictions, Rows(np.empty((predictions.shape[1], 0))), self.folds())
        pieces = []
        start = 0
        for rows, fold in self.altered():
            own = predictions[:, start : start + len(rows)]
            pieces.append(blend(own, predictor.feature_map(rows), fold))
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


def perturbation_work(predictor: Predictor, perturbation: Perturbation) -> Work[MemberPredictions]:
    """It depends on the members alone, so every blend of them shares the result."""
    shared = Shared(perturbation.key, perturbation)
    steps = [
        Step(_predict_altered, (Shared(member.key, member), predictor.feature_map, shared))
        for member in predictor.members
    ]
    key = key_of(perturbation.key, [member.key for member in predictor.members])
    return Work(key, steps, lambda results: MemberPredictions(np.array(results)), is_quick=True)


def _predict_altered(
    member: Member, feature_map: FeatureMap, perturbation: Perturbation
) -> np.ndarray:
    pieces = perturbation.altered()
    return np.concatenate([member.predict(feature_map(rows), fold) for rows, fold in pieces])


@dataclass(frozen=True)
class UnchangedRows(Perturbation):
    """Some rows as they are, so that any blend of the members can be applied to them."""

    rows: Rows
    fold: np.ndarray

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        yield self.rows, self.fold

    def folds(self) -> np.ndarray:
        return self.fold
