"""The fitted form of a tree, a forest or boosted trees."""

import numpy as np

from ensemble_core.base.validation import require
from ensemble_core.dataset.columns import Rows
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Fitted, Link
from ensemble_core.models.trees import Trees


class TreeModel(Fitted, frozen=True, tag="trees"):
    encoder: Encoder
    trees: Trees
    link: Link
    curves: dict[str, np.ndarray] = {}  # Losses recorded while training.

    def __post_init__(self) -> None:
        require(
            self.trees.inputs <= len(self.encoder) and self.trees.outputs == len(self.link.shift)
        )

    @property
    def is_boosted(self) -> bool:
        """Whether the trees are added up, rather than averaged."""
        return not self.curves and (len(self.trees) > 1 or self.link.kind in ("logit", "softmax"))

    def predict(self, rows: Rows) -> np.ndarray:
        return self.link(self.trees.total(self.encoder(rows.values)))
