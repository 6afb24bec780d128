"""What a search tries, in order. The order never depends on a score, so it cannot flatter one."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import structs

from ensemble_core.models.bagging import Bagging, Learner
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.families import Model
from ensemble_core.models.forest import ExtraTrees
from ensemble_core.models.net import NeuralNet

FIRST: dict[str, Learner] = {
    "Trees with derived columns": BoostedTrees(derived=8, row_share=0.8),
    "Deep net": NeuralNet((64, 64, 32), ramps=0, learning_rate=0.02, decay=0.3),
    "Random-cut trees": BoostedTrees(random_cuts=True, column_share=0.7, learning_rate=0.1),
    "Deep trees": BoostedTrees(
        leaves=48, leaf_rows=12, row_share=0.7, column_share=0.35, learning_rate=0.05
    ),
    "Net with derived columns": NeuralNet(ramps=4, derived=8),
    "Extra trees": ExtraTrees(trees=40, leaf_rows=2),
    "Stumps": BoostedTrees(leaves=3, learning_rate=0.1, row_share=0.7, column_share=0.4),
}
COPIED: dict[str, Learner] = {
    "Neural net": NeuralNet(),
    "Trees with derived columns": FIRST["Trees with derived columns"],
    "Deep net": FIRST["Deep net"],
    "Smooth net": NeuralNet(ramps=2),
    "Random-cut trees": FIRST["Random-cut trees"],
    "Net with derived columns": FIRST["Net with derived columns"],
    "Deep trees": FIRST["Deep trees"],
}
SLOW: dict[str, Learner] = {
    "Slow trees": BoostedTrees(learning_rate=0.025, row_share=0.8, leaf_rows=10),
    "Wide net": NeuralNet((128, 128), ramps=12, decay=0.3),
    "Large random-cut trees": BoostedTrees(
        random_cuts=True, leaves=40, column_share=0.6, learning_rate=0.04, derived=12
    ),
}
COPIES = 3  # More would gain little, and every prediction and explanation asks each one.
DRAWN = 20


def portfolio() -> Iterator[Model]:
    """Settings that complement the defaults, then several copies of each, then random ones."""
    yield from (structs.replace(model, name=name) for name, model in FIRST.items())
    copies = [
        Bagging(model, COPIES, resample=False, name=f"{name} ×{COPIES}")
        for name, model in COPIED.items()
    ]
    slow = [structs.replace(model, name=name) for name, model in SLOW.items()]
    yield from filter(None, itertools.chain(*itertools.zip_longest(copies, slow)))
    random = np.random.default_rng(0)

    def pick(*values: Any) -> Any:
        return values[random.integers(len(values))]

    for number in range(1, DRAWN // 2 + 1):
        trees = BoostedTrees(
            pick(4, 8, 16, 32, 96),
            pick(0.02, 0.04),
            None,
            pick(0.2, 0.5, 0.9),
            pick(False, False, True),
            leaf_rows=pick(2, 5, 20, 50),
            row_share=pick(0.6, 0.9),
            derived=pick(0, 4, 20),
        )
        yield structs.replace(trees, name=f"Trial trees {number}")
        net = NeuralNet(
            pick((32,), (96, 48), (64, 64, 64)),
            None,
            pick(0.005, 0.02),
            pick(0, 3, 8, 24),
            pick(0.03, 0.3, 1.0),
            pick(0, 0, 6),
        )
        yield Bagging(net, 2, resample=False, name=f"Trial nets {number}")


def copied_model(model: Model) -> Model:
    """The model that this one is several copies of, or else itself."""
    return model.model if isinstance(model, Bagging) and not model.resample else model


def replaces(new: Model, old: Model) -> bool:
    """Several copies of a model make one copy needless."""
    return old.fingerprint in (new.fingerprint, copied_model(new).fingerprint)
