"""The members' predictions for rows that they never saw: all that blending and judging need."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import listed
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import Past, TrainingSet
from ensemble_core.metrics.for_numbers import ForNumbers
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import smooth, usual_metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.metrics.threshold import Threshold

MOST_BLOCKS = 500
TIME_BLOCKS = 16


@dataclass(frozen=True)
class OutOfFold(SendsFieldsOnly):
    names: tuple[str, ...]
    predictions: np.ndarray  # (members, rows, outputs)
    targets: Targets
    fold: np.ndarray
    metric: Metric
    # Each row's random block with groups kept whole, or its stretch of time. Resampling blocks
    # spreads a mean as resampling rows does, at a cost that does not grow.
    blocks: np.ndarray
    typical: np.ndarray  # (folds, outputs): each fold's training mean or class shares.
    columns: tuple[Column, ...]
    is_timed: bool = False
    seed: int = 0
    monotone: dict[int, int] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)  # Each member's place in the palette.
    features: TrainingSet | None = None  # The rows themselves, which a model file leaves out.
    others: np.ndarray | None = None  # Predictions of the models that these were chosen from.
    # (folds, members, rows, outputs): for each fold, predictions that know nothing of its targets.
    nested: np.ndarray | None = None
    plain: dict[str, np.ndarray] = field(default_factory=dict)  # A forecast's plain guesses.
    past: Past | None = None

    def __post_init__(self) -> None:
        if not self.names:
            raise InputError("There is no model to blend. Train at least one.")

    @classmethod
    def of(
        cls, dataset: Dataset, predictions: Mapping[str, np.ndarray], slots: Sequence[int] = ()
    ) -> "OutOfFold":
        scored = replace(dataset.training_set(), chosen=dataset.scored)
        weights = None if dataset.weights is None else dataset.weights[dataset.scored]
        return cls(
            tuple(predictions),
            np.array(list(predictions.values())),
            Targets(dataset.target, dataset.scored_y, weights),
            dataset.fold[dataset.scored],
            usual_metric(dataset.target),
            _blocks(dataset).astype(np.int32),
            np.array([dataset.training_set(fold).typical() for fold in range(dataset.folds)]),
            dataset.columns,
            dataset.is_timed,
            dataset.setup.seed,
            dataset.monotone,
            dict(zip(predictions, slots or itertools.count(), strict=False)),
            scored,
            plain={name: guess[dataset.scored] for name, guess in dataset.plain.items()},
            past=dataset.timeline.past if dataset.timeline else None,
        )

    def __len__(self) -> int:
        return len(self.fold)

    def __getitem__(self, index: np.ndarray) -> "OutOfFold":
        return replace(
            self,
            predictions=np.take(self.predictions, index, axis=1),
            targets=self.targets[index],
            fold=self.fold[index],
            blocks=self.blocks[index],
            features=None if self.features is None else self.features[index],
            others=None if self.others is None else np.take(self.others, index, axis=1),
            nested=None,
            plain={name: guess[index] for name, guess in self.plain.items()},
        )

    def judged_by(self, metric: Metric, threshold: Threshold) -> "OutOfFold":
        if metric is self.metric and threshold == self.targets.threshold:
            return self
        return replace(self, metric=metric, targets=replace(self.targets, threshold=threshold))

    @property
    def target(self) -> Target:
        return self.targets.target

    @property
    def y(self) -> np.ndarray:
        return self.targets.y

    def require_rows(self) -> None:
        """A model file that holds no rows still has its members' names, and its metric."""
        if not len(self):
            raise NoRowsError

    @property
    def training_set(self) -> TrainingSet:
        if self.features is None:
            raise NoRowsError
        return self.features

    @cached_property
    def rows(self) -> Rows:
        return self.training_set.rows

    def rows_if(self, are_needed: bool) -> Rows:
        return self.rows if are_needed else Rows(np.empty((len(self), 0)))

    @cached_property
    def reduced(self) -> np.ndarray:
        """Each member's line of `Metric.reduce`: all that an average's score depends on."""
        self.require_rows()
        return np.ascontiguousarray(self.metric.reduce(self.targets, self.predictions))

    @cached_property
    def solo_scores(self) -> np.ndarray:
        return np.array([self.metric.measure(self.targets, line) for line in self.reduced])

    @cached_property
    def smoothed(self) -> "OutOfFold":
        """Judged by a metric with a loss for each row."""
        self.require_rows()
        return self.judged_by(
            smooth(self.metric, self.target), cast(Threshold, self.targets.threshold)
        )

    def loss(self, values: np.ndarray) -> float:
        return self.metric.loss(self.targets, values)

    def average(self, shares: np.ndarray) -> np.ndarray:
        """The line of `reduced` for an average."""
        return np.tensordot(shares, self.reduced, 1)

    def train_indices(self, fold: int) -> np.ndarray:
        """The rows that may teach whatever is applied to a fold. Time runs one way."""
        return np.flatnonzero(self.fold < fold if self.is_timed else self.fold != fold)

    def without_fold(self, fold: int) -> "OutOfFold":
        """What may teach whatever is applied to a fold, nested if that is at hand."""
        whole = self if self.nested is None else replace(self, predictions=self.nested[fold])
        return whole[self.train_indices(fold)]

    def by_fold(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's rows, with the rows that may teach it. The first in time has none."""
        for fold in range(len(self.typical)):
            yield np.flatnonzero(self.fold == fold), self.train_indices(fold)

    @cached_property
    def plain_name(self) -> str:
        """For a forecast, the better of the last value and last season's."""

        def loss(name: str) -> float:
            return self.loss(self.metric.reduce(self.targets, self.plain[name][:, None]))

        return min(self.plain, key=loss, default="")

    def baseline(self) -> np.ndarray:
        """What each row gets with no model: the best plain guess, made without its fold."""
        if self.plain:
            return self.plain[self.plain_name][:, None]
        guesses = self.typical.copy()
        if self.metric.objective in ("absolute", "log", "relative"):
            for fold, (_, others) in enumerate(self.by_fold()):
                if len(others):
                    guesses[fold] = self.plain_guess(self.targets[others])
        return np.asarray(guesses[self.fold])

    def plain_guess(self, targets: Targets) -> float:
        return cast(ForNumbers, self.metric).plain_guess(targets.y, targets.weights)

    def member(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"There is no model '{name}'. Choose from {listed(self.names, 12)}.")
        return self.names.index(name)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Results that follow from these predictions alone, whatever the blend."""
        return {}

    def of_members(self, chosen: list[int]) -> "OutOfFold":
        return replace(
            self,
            names=tuple(self.names[at] for at in chosen),
            predictions=self.predictions[chosen],
            others=None,
            nested=None,
        )

    def with_others(self) -> "OutOfFold":
        """Every model that was tried, as members."""
        assert self.others is not None
        names = (*self.names, *(f"also tried {at}" for at in range(len(self.others))))
        return replace(
            self,
            names=names,
            predictions=np.concatenate([self.predictions, self.others]),
            others=None,
            nested=None,
        )


def _blocks(dataset: Dataset) -> np.ndarray:
    if dataset.times is not None:  # Neighbours in time err together.
        times = dataset.times[dataset.scored]
        blocks = np.searchsorted(np.sort(times), times) * TIME_BLOCKS // len(times)
        if len(np.unique(blocks)) > TIME_BLOCKS / 2:
            return np.unique(blocks, return_inverse=True)[1]
    groups = pd.factorize(dataset.groups[dataset.scored])[0]
    order = np.random.default_rng(int(dataset.rows_digest, 16)).permutation(groups.max() + 1)
    return np.asarray(order[groups] % MOST_BLOCKS)
