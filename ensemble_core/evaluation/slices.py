"""The conditions on one column that a slice of rows can be made of."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import cut_points

FEWEST_ROWS = 15
LARGEST_SHARE = 0.8
FEW_VALUES = 30


@dataclass(frozen=True)
class Conditions:
    """A column's rows in atoms, which are its values or narrow bands. A condition is some atoms."""

    column: Column
    atoms: np.ndarray  # Each row's. Blanks have the last.
    spans: np.ndarray  # (conditions, 2): the first atom of each, and the one after its last.
    words: tuple[str, ...]
    count: int  # Of atoms.

    @classmethod
    def of(cls, column: Column, codes: np.ndarray, *, bands: bool = False) -> "Conditions":
        name, show = column.name, column.show
        is_blank = np.isnan(codes)
        ends = np.unique(codes[~is_blank]) if column.kind != "text" else np.zeros(0)
        is_label = column.kind == "category"
        has_few = is_label or len(ends) <= FEW_VALUES
        if not has_few:
            ends = np.unique(np.append(cut_points(codes, 10), cut_points(codes, 20)[[0, -1]]))
        count = len(ends) + 2
        atoms = np.where(is_blank, count - 1, np.searchsorted(ends, codes))
        running = np.append(0, np.bincount(atoms, None, count).cumsum())
        found = {(count - 1, count): f"{name} is (blank)"}
        common = np.flatnonzero(np.diff(running)[: len(ends)] >= FEWEST_ROWS).tolist()
        for at in common if has_few else ():
            if ends[at] >= 0 or not is_label:
                found[at, at + 1] = f"{name} is {show(ends[at])}"
        for at, end in enumerate(() if is_label else ends):
            found[0, at + 1] = found.get((0, at + 1), f"{name} ≤ {show(end)}")
            found[at + 1, count - 1] = f"{name} > {show(end)}"
        for low, high in pairwise(range(1, len(ends), 2)) if bands else ():
            found[low + 1, high + 1] = f"{name} from {show(ends[low])} to {show(ends[high])}"
        spans = np.array(list(found))
        sizes = running[spans[:, 1]] - running[spans[:, 0]]
        is_kept = (sizes >= FEWEST_ROWS) & (sizes <= LARGEST_SHARE * len(codes))
        words = tuple(np.array(list(found.values()), object)[is_kept])
        return cls(column, atoms.astype(np.min_scalar_type(count)), spans[is_kept], words, count)

    def sums(self, lines: np.ndarray) -> np.ndarray:
        """From (lines, rows), each line's sum under each condition: (lines, conditions)."""
        atoms = self.atoms.astype(np.intp)
        totals = np.array([np.bincount(atoms + 1, line, self.count + 1) for line in lines])
        running = totals.cumsum(axis=1)
        return np.asarray(running[:, self.spans[:, 1]] - running[:, self.spans[:, 0]])

    def mask(self, condition: int) -> np.ndarray:
        first, after = self.spans[condition]
        return np.asarray((self.atoms >= first) & (self.atoms < after))
