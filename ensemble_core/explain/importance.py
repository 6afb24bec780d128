"""Permutation importance: how much worse the score gets when a column is shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.dataset.columns import Rows
from ensemble_core.explain.perturbation import (
    CHUNK_CELLS,
    ExplainSample,
    MemberPredictions,
    Perturbation,
)
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.predictor import Predictor

MOST_ROWS = 2000
ALTERED_ROWS = 120_000
REPEATS = 3
MIXES = 60


@dataclass(frozen=True)
class ImportancePerturbation(Perturbation):
    """The rows as they are, then with each column shuffled, several times."""

    rows: Rows
    fold: np.ndarray
    targets: Targets
    shuffles: np.ndarray  # (repeats, rows)

    @classmethod
    def of(cls, sample: ExplainSample) -> "ImportancePerturbation":
        assert sample.targets is not None
        affordable = ALTERED_ROWS / len(sample.columns) / max(1, sample.outputs / 8)
        rows, fold = sample.first(int(np.clip(affordable / REPEATS, 100, MOST_ROWS)))
        repeats = int(np.clip(affordable // len(rows), 1, max(REPEATS, 3000 // len(rows))))
        random = np.random.default_rng(sample.seed)
        shuffles = np.array([random.permutation(len(rows)) for _ in range(repeats)])
        key = key_of("importance", sample.key)
        return cls(key, sample.columns, rows, fold, sample.targets[: len(rows)], shuffles)

    def folds(self) -> np.ndarray:
        return np.tile(self.fold, 1 + len(self.columns) * len(self.shuffles))

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        yield self.rows, self.fold
        values, width = self.rows.values, len(self.columns)
        size = max(1, CHUNK_CELLS // (width * self.shuffles.size))
        for start in range(0, width, size):
            columns = range(start, min(width, start + size))
            block = np.tile(values, (len(columns), len(self.shuffles), 1, 1))
            for offset, column in enumerate(columns):
                block[offset, :, :, column] = values[self.shuffles, column]
            yield (
                Rows(block.reshape(-1, width), self.rows.texts),
                np.tile(self.fold, len(columns) * len(self.shuffles)),
            )

    def rises(self, predictions: np.ndarray, metric: Metric, threshold: float) -> np.ndarray:
        """How much worse each column makes the score, and the standard error of that."""
        targets = replace(self.targets, threshold=threshold)
        lines = metric.reduce(targets, predictions.reshape(-1, len(targets), predictions.shape[1]))
        if not metric.has_row_losses:
            scores = metric.sign * np.array([metric.measure(targets, line) for line in lines])
            each = np.nan_to_num(scores[1:] - scores[0]).reshape(len(self.columns), -1)
            return np.array(
                [each.mean(axis=1), each.std(axis=1) / np.sqrt(max(1, each.shape[1] - 1))]
            )
        losses = metric.row_losses(targets, lines)
        plain, shuffled = losses[0], losses[1:].reshape(len(self.columns), -1, len(targets))
        before, means = metric.from_mean(targets.mean(plain)), targets.mean(shuffled)
        rise, gaps = (metric.from_mean(means) - before).mean(axis=1), shuffled.mean(axis=1) - plain
        errors = np.linalg.norm((gaps - targets.mean(gaps)[:, None]) * targets.shares, axis=1)
        middle = (means.mean(axis=1) + targets.mean(plain)) / 2
        return np.array([rise, metric.from_mean(middle + errors) - metric.from_mean(middle)])

    def table(
        self, predictor: Predictor, metric: Metric, answers: MemberPredictions
    ) -> pd.DataFrame:
        rises = partial(self.rises, metric=metric, threshold=predictor.threshold)
        if (key := (metric.key, predictor.threshold)) not in answers.finished:
            answers.finished[key] = np.vstack([rises(one) for one in answers.predictions])
        blend = rises(self.blended(predictor, answers))
        table = importance_table(np.vstack([blend, answers.finished[key]]), predictor, metric)
        table.attrs["rows"] = len(self.rows)
        return table

    def anchors(
        self, predictor: Predictor, metric: Metric, answers: MemberPredictions
    ) -> "Anchors":
        each, rises = (
            answers.predictions,
            partial(self.rises, metric=metric, threshold=predictor.threshold),
        )
        # People often leave some members out, so many of these do too.
        between = np.random.default_rng(0).uniform(-0.6, 1, (MIXES, len(each))).clip(0)
        between = between[np.count_nonzero(between, axis=1) > 1]
        between /= between.sum(axis=1, keepdims=True)
        own = np.array([rises(one) for one in (self.blended(predictor, answers), *each)])
        mixes = [*own[1:], *(rises(np.tensordot(shares, each, 1)) for shares in between)]
        return Anchors(metric.name, own, np.vstack([np.eye(len(each)), between]), np.array(mixes))


class Anchors(Struct, frozen=True):
    """Importance for a model file, which has no rows to shuffle."""

    metric: str
    rises: np.ndarray  # (blend and members, 2, columns)
    shares: np.ndarray  # Some averages of the members…
    mixes: np.ndarray  # …and the same for each of them.

    def for_shares(self, shares: Sequence[float]) -> np.ndarray:
        """Interpolated between the stored averages."""
        points = np.sqrt(np.vstack([self.shares, shares]))
        kernel = np.linalg.norm(points[:, None] - points[None, :-1], axis=2) ** 3
        basis = np.hstack([kernel, points**2, np.ones((len(points), 1))])
        blend = np.tensordot(basis[-1] @ np.linalg.pinv(basis[:-1]), self.mixes, 1)
        return np.array([[blend[0], abs(blend[1])], *self.rises[1:]])


def importance_table(rises: np.ndarray, predictor: Predictor, metric: Metric) -> pd.DataFrame:
    """The blend's importance and its standard error, then the same for each member."""
    rises = rises.reshape(-1, len(predictor.inputs))
    headers = [header for name in predictor.slots for header in (name, f"{name} error")]
    order = np.argsort(-rises[0], kind="stable")
    names = pd.Index([predictor.inputs[at].name for at in order], name="column")
    table = pd.DataFrame(rises.T[order], names, ["importance", "error", *headers])
    table.attrs = metric.facts() | {"slots": predictor.slots}
    return table
