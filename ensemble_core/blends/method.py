"""What every blend has: a method that learns from evidence, and the blend that it learns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import Struct

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import listed
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet

MOST_BLOCKS = 500
NEW = -1  # In place of a fold: a row that no model was trained on.


@dataclass(frozen=True)
class OutOfFold(SendsFieldsOnly):
    """The members' out-of-fold predictions, with the rows that they are for."""

    names: tuple[str, ...]
    predictions: np.ndarray
    examples: TrainingSet
    fold: np.ndarray
    seed: int
    focus: int  # The output that a gate reads: the positive class.

    def __post_init__(self) -> None:
        if not self.names:
            raise InputError("There is no model to blend. Train at least one.")

    def __getitem__(self, index: np.ndarray) -> "OutOfFold":
        return replace(
            self,
            predictions=self.predictions[:, index],
            examples=self.examples[index],
            fold=self.fold[index],
        )

    @cached_property
    def y(self) -> np.ndarray:
        return self.examples.y

    @cached_property
    def rows(self) -> Rows:
        return self.examples.rows

    @cached_property
    def actual(self) -> np.ndarray:
        """(members, rows): all that an average's loss depends on."""
        return np.ascontiguousarray(scoring.of_actual(self.y, self.predictions))

    @cached_property
    def solo_losses(self) -> np.ndarray:
        return self.loss(self.actual)

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each row's random block, with groups kept whole.

        Resampling blocks spreads a mean as resampling rows does, at a cost that does not grow.
        """
        groups = np.unique(self.examples.all_groups[self.examples.chosen], return_inverse=True)[1]
        return np.asarray(
            np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups] % MOST_BLOCKS
        )

    @property
    def is_regression(self) -> bool:
        return not self.examples.classes

    def row_losses(self, actual: np.ndarray) -> np.ndarray:
        return scoring.row_losses(self.y, actual, self.is_regression)

    def loss(self, actual: np.ndarray) -> np.ndarray:
        """The headline score of each (..., rows) line of `actual`."""
        return scoring.from_mean(self.row_losses(actual).mean(axis=-1), self.is_regression)

    def member(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"There is no model '{name}'. Choose from {listed(self.names, 12)}.")
        return self.names.index(name)


class Blend(Struct, frozen=True, tag_field="blend"):
    """A learnt way to combine the members."""

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        """Blend (members, rows, outputs) into (rows, outputs). `fold` is that of training rows."""
        raise NotImplementedError

    def used(self, members: int) -> np.ndarray:
        """Which members matter. The others need not be called."""
        return np.ones(members, bool)

    @property
    def reads_rows(self) -> bool:
        """Whether it looks at the columns as well as the predictions."""
        return False


@dataclass(frozen=True)
class FittedBlend:
    blend: Blend
    cross_fitted: np.ndarray  # Each row blended by what was learnt without its fold.


class Method(Struct, frozen=True, tag_field="method", omit_defaults=True, repr_omit_defaults=True):
    """The user's choice of how to blend."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def is_by_hand(self) -> bool:
        """Whether a person set numbers while watching the score, which cannot be cross-fitted."""
        return False

    def fit(self, evidence: OutOfFold) -> Blend:
        raise NotImplementedError

    def learn(self, evidence: OutOfFold) -> FittedBlend:
        blend = self.fit(evidence)
        cross_fitted = np.empty(evidence.predictions.shape[1:])
        for fold in np.unique(evidence.fold):
            held = evidence[np.flatnonzero(evidence.fold == fold)]
            others = self.fit(evidence[np.flatnonzero(evidence.fold != fold)])
            cross_fitted[evidence.fold == fold] = others(held.predictions, held.rows)
        return FittedBlend(blend, cross_fitted)


class FixedMethod(Method, frozen=True):
    """A method that learns nothing from the rows, so one fit serves every fold."""

    def learn(self, evidence: OutOfFold) -> FittedBlend:
        blend = self.fit(evidence)
        return FittedBlend(blend, blend(evidence.predictions, evidence.rows))
