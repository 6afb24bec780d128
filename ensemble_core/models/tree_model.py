"""The fitted form of a tree, a forest or boosted trees."""

from typing import Literal

import numpy as np
from msgspec import structs

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Fitted, Link, bias_corrected_link
from ensemble_core.models.trees import Trees

BIAS_ROWS = 3000


class TreeModel(Fitted, frozen=True, tag="trees"):
    kind: Literal["tree", "forest", "boosted"]
    encoder: Encoder
    trees: Trees
    link: Link
    curves: dict[str, np.ndarray] = {}  # Losses recorded while training.

    def __post_init__(self) -> None:
        require(
            self.trees.inputs <= len(self.encoder) and self.trees.outputs == len(self.link.shift)
        )

    @property
    def view(self) -> str:
        return self.kind

    def predict(self, rows: Rows) -> np.ndarray:
        return self.link(self.trees.total(self.encoder(rows)))

    def bias_corrected(self, training: TrainingSet) -> "TreeModel":
        if self.link.kind != "exp":
            return self
        sample = training.at_most(BIAS_ROWS, 0)
        return structs.replace(
            self, link=bias_corrected_link(self.link, sample, self.predict(sample.rows)[:, 0])
        )
