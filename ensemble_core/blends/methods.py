"""The table of ways to blend. The menu, the ladder and links are derived from it."""

from typing import get_args

import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import as_stored
from ensemble_core.blends.averaging import Average, Greedy, Optimised, Weighted
from ensemble_core.blends.blend import Weights
from ensemble_core.blends.conditional import Conditional, Gated
from ensemble_core.blends.method import Method
from ensemble_core.blends.stacking import Layers, Stacking, StackNet

BlendMethod = Optimised | Weighted | Average | Greedy | Conditional | Stacking | StackNet
LearntBlend = Weights | Gated | Layers
METHODS: tuple[type[BlendMethod], ...] = get_args(BlendMethod)
LADDER: tuple[BlendMethod, ...] = tuple(one for method in METHODS for one in method.usual())


def as_method(blend: BlendMethod | dict[str, float]) -> BlendMethod:
    """A method from Python, checked as one from a file would be."""
    if isinstance(blend, dict | pd.Series):
        return Weighted({name: float(weight) for name, weight in blend.items()})
    if not isinstance(blend, Method):
        choices = ", ".join(f"ec.{method.__name__}" for method in METHODS)
        raise InputError(
            f"{blend!r} is not a blend. Pass weights by model name, or one of {choices}."
        )
    blend.check()
    return as_stored(blend)
