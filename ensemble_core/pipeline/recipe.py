"""Everything that the user chose, as one small value that can be stored, linked and compared."""

from msgspec import Struct

from ensemble_core.blends.averaging import Average, Greedy, Optimised, Weighted
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.method import FittedBlend, OutOfFold
from ensemble_core.blends.stacking import Stacking, StackNet
from ensemble_core.dataset.dataset import Setup
from ensemble_core.metrics.threshold import Threshold
from ensemble_core.models.families import Model

BlendMethod = Average | Weighted | Optimised | Greedy | Conditional | Stacking | StackNet


class Recipe(Struct, frozen=True, omit_defaults=True):
    setup: Setup
    models: tuple[Model, ...] | None = None  # None means the defaults for the table.
    blend: BlendMethod = Optimised()
    threshold: Threshold = 0.5


def learn_blend(method: BlendMethod, evidence: OutOfFold) -> FittedBlend:
    return method.learn(evidence)
