"""What a conditional average switches on."""

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.validation import require
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Column, Rows


class Gate(Struct, frozen=True):
    """A number for each row: a column's value, or a member's prediction.

    With many classes, that is the probability of its likeliest one. A category's number is
    its level's place in `order`. Blanks fall below every cut.
    """

    position: int
    is_member: bool = False
    output: int = 0
    order: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require(all(0 <= level < 2**26 for level in self.order))

    def __call__(self, predictions: np.ndarray, rows: Rows) -> np.ndarray:
        if self.is_member:
            own = predictions[self.position]
            return own.max(axis=1) if own.shape[1] > 2 else own[:, self.output]
        values = rows.values[:, self.position]
        if not self.order:
            return values
        places = np.full(max(*self.order, np.nanmax(values, initial=0).astype(int)) + 2, np.nan)
        places[list(self.order)] = np.arange(len(self.order))
        return places[np.maximum(np.nan_to_num(values, nan=-1), -1).astype(int)]

    def values(self, out_of_fold: OutOfFold) -> np.ndarray:
        return self(out_of_fold.predictions, out_of_fold.rows_if(not self.is_member))

    def column(self, out_of_fold: OutOfFold) -> Column:
        """Its numbers as a column, whose levels are in the gate's order."""
        if self.is_member:
            measure = "confidence" if out_of_fold.target.outputs > 2 else "prediction"
            return Column(f"{measure} of {out_of_fold.names[self.position]}", "number")
        column = out_of_fold.columns[self.position]
        return structs.replace(column, levels=tuple(column.levels[at] for at in self.order))


def member_gate(out_of_fold: OutOfFold, position: int) -> Gate:
    return Gate(position, is_member=True, output=out_of_fold.target.positive)


def column_gate(out_of_fold: OutOfFold, position: int) -> Gate:
    if out_of_fold.columns[position].kind != "category":
        return Gate(position)
    codes, targets = out_of_fold.rows.values[:, position], out_of_fold.targets
    known = codes >= 0
    y = targets.is_positive if targets.target.classes else targets.y
    counts = np.bincount(codes[known].astype(int))
    means = np.bincount(codes[known].astype(int), y[known])[counts > 0] / counts[counts > 0]
    return Gate(
        position, order=tuple(np.flatnonzero(counts)[np.argsort(means, kind="stable")].tolist())
    )
