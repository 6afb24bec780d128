"""What every blend has: a method that learns from out-of-fold predictions, and what it learns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct

from ensemble_core.blends.gate import Gate
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.shortlist import shortlist
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW


class Sliders(NamedTuple):
    """A blend as weights that a person could set: one side, or two around a gate."""

    sides: tuple[tuple[float, ...], ...]
    sharpness: float = 1.0
    gate: Gate | None = None
    cut: float = 0.0


class Blend(Struct, frozen=True, tag_field="blend"):
    """A learnt way to combine the members."""

    is_cross_fitted: ClassVar[bool] = False  # Whether it never scores a row that it learnt from.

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

    @property
    def sliders(self) -> Sliders | None:
        """None if weights cannot express it."""
        return None

    @property
    def average_shares(self) -> tuple[float, ...] | None:
        """Each member's share, if it is an average."""
        return None

    @property
    def is_weighted_sum(self) -> bool:
        """Whether it is linear in the members' predictions."""
        return False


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

    def learn(self, out_of_fold: OutOfFold) -> FittedBlend:
        blend = self.fit(out_of_fold)
        blended = blend(out_of_fold.predictions, out_of_fold.rows_if(blend.reads_rows))
        # If a search chose the members, that choice is made again without each fold.
        is_learnt_average = blend.average_shares is not None and not self.is_by_hand
        chooses = out_of_fold.others is not None and is_learnt_average
        if self.cost == "none" and not chooses:  # It learns nothing, so one fit serves every fold.
            return FittedBlend(blend, blended, blended)
        cross_fitted = np.empty_like(blended)
        pool = out_of_fold.with_others() if chooses else out_of_fold
        for own, others in pool.by_fold():
            held, train = pool[own], pool[others]
            if not len(others):
                cross_fitted[own] = self.fallback_prediction(held)
                continue
            if chooses:
                chosen = shortlist(train)
                held, train = held.of_members(chosen), train.of_members(chosen)
            learnt = self.fit(train)
            cross_fitted[own] = learnt(held.predictions, held.rows_if(learnt.reads_rows))
        return FittedBlend(blend, cross_fitted, blended)

    def fallback_prediction(self, held: OutOfFold) -> np.ndarray:
        """The blend of the first rows in time, which have no earlier ones to learn from."""
        return np.asarray(held.predictions.mean(axis=0))


def in_member_order(weights: Mapping[str, float], out_of_fold: OutOfFold) -> tuple[float, ...]:
    return tuple(weights.get(name, 0.0) for name in out_of_fold.names)


def renamed(weights: dict[str, float], names: Mapping[str, str]) -> dict[str, float]:
    return {names[name]: weight for name, weight in weights.items() if name in names}
