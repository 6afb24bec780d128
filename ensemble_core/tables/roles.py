"""Which columns a model should not read: ids, and those with nothing to say."""

import re

import numpy as np
import pandas as pd

from ensemble_core.tables.kinds import kind_of

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|uuid|pid|row|unnamed)([\W_]|$))|[a-z](ID|Id)$")


def is_id(name: str, values: pd.Series) -> bool:
    """Whether each row has its own label, or its own number in a count or under an id's name."""
    kind = kind_of(values)
    if (
        kind in ("date", "text")
        or len(values) < 10
        or values[:2000].nunique() < 0.9 * len(values[:2000])
    ):
        return False
    if kind == "category":
        return bool(values.nunique() > 0.98 * len(values))
    if values.dtype.kind == "f" and (values.dropna() % 1 != 0).any():
        return False
    if ID_NAME.search(name):
        return bool(values.nunique() > 0.98 * len(values))
    # A count in file order. A short one is as likely to be a measure, such as a week number.
    steps = np.diff(values.dropna().to_numpy())
    is_unnamed = re.fullmatch(r"column_\d+", name)
    return bool(
        (len(values) > 100 or is_unnamed) and (steps > 0).all() and (steps == 1).mean() > 0.9
    )


def unusable(name: str, values: pd.Series) -> str | None:
    """Why a column is left out by default, or None if it is used."""
    if values[:100].nunique(dropna=False) < 2 and values.nunique(dropna=False) < 2:
        return "empty" if values.isna().all() else "constant"
    return "id" if is_id(name, values) else None
