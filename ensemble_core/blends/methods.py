"""The table of ways to blend. The menu, the ladder and links are derived from it."""

from typing import get_args

import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Average, Greedy, Optimised, Weighted
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.method import Method
from ensemble_core.blends.stacking import Stacking, StackNet
from ensemble_core.models.families import LEARNERS

BlendMethod = Optimised | Weighted | Average | Greedy | Conditional | Stacking | StackNet
METHODS: tuple[type[BlendMethod], ...] = get_args(BlendMethod)
LADDER: tuple[BlendMethod, ...] = tuple(one for method in METHODS for one in method.usual())


def as_method(blend: BlendMethod | dict[str, float]) -> BlendMethod:
    if isinstance(blend, dict | pd.Series):
        return Weighted({name: float(weight) for name, weight in blend.items()})
    if not isinstance(blend, Method):
        choices = ", ".join(f"ec.{method.__name__}" for method in METHODS)
        raise InputError(
            f"{blend!r} is not a blend. Pass weights by model name, or one of {choices}."
        )
    stackers = (
        [getattr(blend, "model", None)]
        if isinstance(blend, Stacking)
        else [one for layer in getattr(blend, "layers", ()) for one in layer]
    )
    if strangers := [one for one in stackers if not isinstance(one, LEARNERS)]:
        raise InputError(f"{strangers[0]!r} cannot stack. Use one of ours, such as ec.Linear().")
    return blend
