"""A model trained elsewhere, whose predictions arrive as columns of the table."""

from collections.abc import Collection

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.columns import Rows
from ensemble_core.models.family import Fitted


class GivenModel(Fitted, frozen=True, tag="given"):
    name: str
    positions: tuple[int, ...]  # One column for each output, or one for the positive class.
    classes: int
    positive: int

    def predict(self, rows: Rows) -> np.ndarray:
        given = rows.values[:, list(self.positions)]
        if (blank := np.isnan(given).any(axis=1)).any():
            raise InputError(
                f"'{self.name}' has a blank or NaN prediction in {blank.sum():,} of the rows. "
                "Fill them, or leave that model out."
            )
        if not self.classes:
            return given
        if len(given) and (given.min() < 0 or given.max() > 1):
            raise InputError(
                f"'{self.name}' should hold probabilities from 0 to 1, but runs from "
                f"{given.min():.3g} to {given.max():.3g}. Convert it, or choose regression."
            )
        if given.shape[1] == 1:
            return np.hstack([1 - given, given] if self.positive else [given, 1 - given])
        totals = given.sum(axis=1, keepdims=True)
        if (abs(totals - 1) > 0.05).any():
            raise InputError(f"The probabilities of '{self.name}' do not add up to 1 in every row.")
        return np.asarray(given / totals)

    @property
    def reads(self) -> Collection[int]:
        return self.positions
