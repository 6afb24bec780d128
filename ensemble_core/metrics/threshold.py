"""The probability at which a row is called positive."""

from numbers import Real
from typing import Literal

import numpy as np
from msgspec import Struct

from ensemble_core import scoring
from ensemble_core.base.errors import InputError


class Costs(Struct, frozen=True):
    """What each kind of mistake costs. The threshold with the lowest total is learnt."""

    false_positive: float = 1.0
    false_negative: float = 1.0

    def __post_init__(self) -> None:
        costs = (self.false_positive, self.false_negative)
        if not (min(costs) >= 0 and 0 < sum(costs) < np.inf):
            raise InputError(f"Costs must be zero or more, and not both zero, but got {costs}.")


Threshold = float | Literal["f1"] | Costs


def checked(rule: object) -> Threshold:
    if isinstance(rule, Real) and 0 <= float(rule) <= 1:
        return float(rule)
    if isinstance(rule, Costs):
        return rule
    if rule != "f1":
        raise InputError(f"The threshold must be from 0 to 1, 'f1' or Costs(...), not {rule!r}.")
    return "f1"


def choose(rule: Threshold, is_positive: np.ndarray, chances: np.ndarray) -> float:
    if isinstance(rule := checked(rule), float):
        return rule
    cuts, true, false = scoring.sweep(is_positive, chances)
    # Cut halfway between neighbouring rows. The first choice calls no row positive.
    cuts = (np.append(1, cuts) + np.append(cuts, 0)) / 2
    true, false = np.append(0, true), np.append(0, false)
    if isinstance(rule, Costs):
        badness = rule.false_positive * false + rule.false_negative * (true[-1] - true)
    else:
        badness = -2 * true / np.maximum(true + false + true[-1], 1)
    return float(cuts[badness.argmin()])


def cross_fit(
    rule: Threshold, is_positive: np.ndarray, chances: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each row's threshold, chosen without its fold."""
    others = (fold != one for one in range(fold.max() + 1))
    return np.array([choose(rule, is_positive[rows], chances[rows]) for rows in others])[fold]
