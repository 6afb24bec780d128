"""One model, fitted on every fold."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct, field

from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.dataset.target import clip_to_sign
from ensemble_core.models.families import FittedModel

CHUNK_ROWS = 20_000


class Member(Struct, frozen=True):
    name: str
    key: str
    outputs: int
    by_fold: tuple[FittedModel, ...]
    # A time split's early folds saw little. So one more model learns from all training rows and is
    # tested, and another also learns from the test rows, which are the latest, and predicts new
    # ones.
    # A steady family has the first of these under any split.
    refit_on_train: FittedModel | None = field(default=None, name="tested")
    refit_on_all: FittedModel | None = field(default=None, name="latest")
    sign: Literal[-1, 0, 1] = 0  # The side of zero that predictions stay on.
    seconds: float = 0.0
    slot: int = 0  # Its place in the palette, which it keeps whatever becomes of the others.

    def models_for(self, fold: int) -> Sequence[FittedModel]:
        """A training row goes to the model that never saw it, and any other to the folds' mean."""
        if fold >= 0:
            return [self.by_fold[fold]]
        whole = self.refit_on_train if fold == TEST else self.refit_on_all or self.refit_on_train
        return [whole] if whole else self.by_fold

    def predict(self, rows: Rows, fold: int | np.ndarray = NEW) -> np.ndarray:
        """Shaped (rows, outputs). `fold` is each row's own, or TEST, or NEW."""
        predictions = np.empty((len(rows), self.outputs))
        for one, positions in rows_by_fold(fold, len(rows)):
            models = self.models_for(one)
            for start in range(0, len(positions), CHUNK_ROWS):
                chunk = positions[start : start + CHUNK_ROWS]
                part = rows if len(chunk) == len(rows) else rows[chunk]
                predictions[chunk] = sum(model.predict(part) for model in models) / len(models)
        return clip_to_sign(self.sign, predictions)


class Trained(Struct, frozen=True):
    member: Member
    out_of_fold: np.ndarray  # (scored rows, outputs)


def rows_by_fold(fold: int | np.ndarray, count: int) -> list[tuple[int, np.ndarray]]:
    if not isinstance(fold, np.ndarray):
        return [(int(fold), np.arange(count))]
    return [(int(one), np.flatnonzero(fold == one)) for one in np.unique(fold)]
