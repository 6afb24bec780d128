"""Columns that had one value in training. No model reads them, so none can follow a change."""

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.digests import digest
from ensemble_core.dataset.columns import Column, Rows, code_rows
from ensemble_core.dataset.new_rows import UNREADABLE, NewRows
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Spelling


class Constant(Struct, frozen=True):
    column: Column
    digest: str  # The value could be somebody's name or number.

    @classmethod
    def of(cls, values: pd.Series, spelling: Spelling) -> "Constant":
        name, kind = str(values.name), kind_of(values)
        first = values.dropna()[:1]
        if kind in ("category", "text"):
            column, first = Column(name, "text"), first.astype("str")
        else:
            column = Column(name, kind, spelling=spelling)
        rows = code_rows([column], {name: first})
        return cls(column, _digest(column, rows.values[0, 0], rows))

    def share_changed(self, new: NewRows) -> float:
        """Of rows that hold only this column. A blank is no change."""
        rows, codes = new.rows, new.rows.values[:, 0]
        unreadable = sum(mask.sum() for (_, why), mask in new.flags.items() if UNREADABLE in why)
        distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
        commonest = np.argsort(-counts)[:100]
        same = [at for at in commonest if _digest(self.column, distinct[at], rows) == self.digest]
        return float((unreadable + counts.sum() - counts[same].sum()) / len(rows))


def _digest(column: Column, code: float, rows: Rows) -> str:
    return digest(column.name, str(column.value(code, rows.texts)).strip().casefold())
