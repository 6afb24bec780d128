"""What every blend has: a method that learns from out-of-fold predictions, and what it learns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from msgspec import Struct

from ensemble_core.blends.blend import Blend, Sliders, Weights
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.shortlist import shortlist


@dataclass(frozen=True)
class FittedBlend:
    blend: Blend
    cross_fitted: np.ndarray  # Each row blended by what was learnt without its fold.
    blended: np.ndarray  # Each row blended by `blend` itself: what is drawn and explained.


class Method(Struct, frozen=True, tag_field="method", omit_defaults=True, repr_omit_defaults=True):
    """The user's choice of how to blend."""

    menu: ClassVar[str]  # Its short name.
    about: ClassVar[str]
    cost: ClassVar[Literal["none", "light", "heavy"]] = "heavy"

    @classmethod
    def usual(cls) -> "tuple[Self, ...]":
        """Its rungs on the ladder. The last is where the menu starts it."""
        return (cls(),)

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def is_by_hand(self) -> bool:
        """Whether a person set numbers while watching the score, which cannot be cross-fitted."""
        return False

    @property
    def model_names(self) -> set[str]:
        """The members that it names."""
        return set()

    def check(self) -> None:
        """Refuse settings that cannot work, where their types would not say why."""

    def keeping_columns(self, is_kept: Callable[[str], bool]) -> "Method":
        """The same choice once some columns are gone."""
        return self

    def sliders(self, out_of_fold: OutOfFold, blend: Blend | None) -> Sliders | None:
        """Where the sliders stand: as a person left them, or else as `blend` has learnt."""
        return blend.sliders if blend else None

    def with_names(self, names: Mapping[str, str]) -> "Method":
        """The same choice once members are renamed. One that `names` lacks is gone."""
        return self

    def fit(self, out_of_fold: OutOfFold) -> Blend:
        raise NotImplementedError

    @property
    def needs_nesting(self) -> bool:
        """Whether it could recover a fold's targets from the other folds' predictions."""
        return False

    def learn(self, out_of_fold: OutOfFold) -> FittedBlend:
        if len(out_of_fold.names) == 1:
            return self._alone(out_of_fold)
        learnt = self.learn_as_listed(out_of_fold)
        if out_of_fold.others is None or self.is_by_hand:
            return learnt
        # A search chose these members on every row, so that choice is made again without each
        # fold. That can take flattery out of the score. It must not lend other models' merit.
        chosen_again = self._cross_fit(out_of_fold.with_others(), chooses=True)
        targets, metric = out_of_fold.targets, out_of_fold.metric
        worse = max(
            (learnt.cross_fitted, chosen_again),
            key=lambda predictions: metric.loss(targets, metric.reduce(targets, predictions)),
        )
        return replace(learnt, cross_fitted=worse)

    def _alone(self, out_of_fold: OutOfFold) -> FittedBlend:
        """A blend of one model is that model."""
        for name in self.model_names:
            out_of_fold.member(name)
        only = out_of_fold.predictions[0]
        return FittedBlend(Weights((1.0,)), only, only)

    def learn_as_listed(self, out_of_fold: OutOfFold) -> FittedBlend:
        blend = self.fit(out_of_fold)
        blended = blend(out_of_fold.predictions, out_of_fold.rows_if(blend.reads_rows))
        if self.cost == "none" or self.is_by_hand:  # One fit serves every fold.
            return FittedBlend(blend, blended, blended)
        return FittedBlend(blend, self._cross_fit(out_of_fold, chooses=False), blended)

    def _cross_fit(self, pool: OutOfFold, *, chooses: bool) -> np.ndarray:
        cross_fitted = np.empty(pool.predictions.shape[1:])
        for own, others in pool.by_fold():
            held = pool[own]
            if not len(others):
                cross_fitted[own] = fallback_prediction(held.predictions)
                continue
            train = pool[others]
            if chooses:
                chosen = sorted({*shortlist(train), *map(pool.member, self.model_names)})
                held, train = held.of_members(chosen), train.of_members(chosen)
            learnt = self.fit(train)
            cross_fitted[own] = learnt(held.predictions, held.rows_if(learnt.reads_rows))
        return cross_fitted


def fallback_prediction(predictions: np.ndarray) -> np.ndarray:
    """The blend of the first rows in time, which have no earlier ones to learn from.

    Members that have seen so little can be wild, so for a number it is their median.
    """
    middle = np.mean if predictions.shape[-1] > 1 else np.median
    return np.asarray(middle(predictions, axis=0))


def in_member_order(weights: Mapping[str, float], out_of_fold: OutOfFold) -> tuple[float, ...]:
    return tuple(weights.get(name, 0.0) for name in out_of_fold.names)


def renamed(weights: dict[str, float], names: Mapping[str, str]) -> dict[str, float]:
    return {names[name]: weight for name, weight in weights.items() if name in names}
