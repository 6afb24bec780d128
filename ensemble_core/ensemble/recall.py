"""Recognise training rows from a model file, which holds none of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.models.member import Member


def recalled_folds(members: Sequence[Member], out_of_fold: OutOfFold, rows: Rows) -> np.ndarray:
    """A row was in a fold if that fold's models give it exactly one row's stored predictions."""
    stored, folds = out_of_fold.predictions[..., -1].astype(np.float32), np.full(len(rows), NEW)
    if len(np.unique(stored, axis=1).T) < len(out_of_fold) / 4:  # A match would be only chance.
        return folds
    order = sorted(range(len(members)), key=lambda at: -len(np.unique(stored[at])))
    for fold in np.unique(out_of_fold.fold).tolist():
        own, asked = stored[:, out_of_fold.fold == fold], np.flatnonzero(folds == NEW)
        given: list[np.ndarray] = []
        for at in order:  # After the first member, few rows are left to ask about.
            found = members[at].predict(rows[asked], fold)[:, -1].astype(np.float32)
            fits = np.isin(found, own[at])
            asked, given = asked[fits], [one[fits] for one in (*given, found)]
        folds[
            asked[pd.MultiIndex.from_arrays(given).isin(pd.MultiIndex.from_arrays(own[order]))]
        ] = fold
    return folds
