"""The probability at which a row is called positive."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError


class Costs(Struct, frozen=True):
    """What each kind of mistake costs. The threshold with the lowest total is learnt.

    Parameters
    ----------
    false_positive, false_negative : float, default 1
        The cost of a false alarm, and of a missed case.
    """

    false_positive: float = 1.0
    false_negative: float = 1.0

    def __post_init__(self) -> None:
        costs = (self.false_positive, self.false_negative)
        if not (min(costs) >= 0 and 0 < sum(costs) < np.inf):
            raise InputError(f"Costs must be zero or more, and not both zero, but got {costs}.")
        for name, cost in zip(self.__struct_fields__, costs, strict=True):
            structs.force_setattr(self, name, float(cost))


Threshold = float | Literal["f1", "balanced_accuracy"] | Costs


def checked_threshold(rule: Any) -> Threshold | None:
    if isinstance(rule, Real) and 0 <= float(rule) <= 1:
        return float(rule)
    if not (isinstance(rule, Costs) or rule in (None, "f1", "balanced_accuracy")):
        raise InputError(
            "The threshold must be from 0 to 1, 'f1', 'balanced_accuracy' or Costs(...), not "
            f"{rule!r}."
        )
    return rule


def sweep(
    is_positive: np.ndarray, chances: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every distinct threshold from high to low, with the true and false positives it gives."""
    order = np.argsort(-chances)
    ranked = chances[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    if weights is None:
        true = np.cumsum(is_positive[order])[ends]
        return ranked[ends], true, ends + 1 - true
    true, false = (np.cumsum((weights * side)[order])[ends] for side in (is_positive, ~is_positive))
    return ranked[ends], true, false


def best_threshold(
    rule: Threshold, is_positive: np.ndarray, chances: np.ndarray, weights: np.ndarray | None = None
) -> float:
    if isinstance(rule, float):
        return rule
    if not len(chances):  # With nothing to learn from, trust the chances as they are.
        return (
            rule.false_positive / (rule.false_positive + rule.false_negative)
            if isinstance(rule, Costs)
            else 0.5
        )
    cuts, true, false = sweep(is_positive, chances, weights)
    # Cut halfway between neighbouring rows. The first choice calls no row positive.
    cuts = (np.append(1, cuts) + np.append(cuts, 0)) / 2
    true, false = np.append(0, true), np.append(0, false)
    if isinstance(rule, Costs):
        badness = rule.false_positive * false + rule.false_negative * (true[-1] - true)
    elif rule == "f1":
        badness = -2 * true / np.maximum(true + false + true[-1], 1e-300)
    else:
        badness = false * true[-1] - true * false[-1]
    return float(cuts[badness.argmin()])
