"""Which columns a model should not read: ids, and those with nothing to say."""

import re

import numpy as np
import pandas as pd

from ensemble_core.tables.kinds import kind_of

ID_NAME = re.compile(
    r"(?i)(^|[\W_])(id|unnamed)([\W_]|$)|(?<!pa)(?<!b)(?<!ac)(?<!br)(?<!al)id$|^(index|key|row)$"
)
TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|date|time|timestamp|day|week|month|period)([\W_]|$)")


def is_id(name: str, values: pd.Series) -> bool:
    """Whether each row has its own label, or its own number in a count or under an id's name."""
    kind, head = kind_of(values), values[:2000].dropna()
    if kind in ("date", "text") or len(head) < 10 or head.nunique() < 0.9 * len(head):
        return False
    filled = values.dropna()
    if len(filled) < len(values) / 2 or filled.nunique() <= 0.98 * len(filled):
        return False
    if kind == "category":
        return True
    if (filled % 1 != 0).any() or TIME_NAME.search(name):
        return False
    if is_named_like_id(name):
        return True
    # A count in file order. A short one is as likely to be a measure.
    steps = np.diff(filled.to_numpy())
    is_long = len(values) > 100 or re.fullmatch(r"column_\d+", name)
    return bool(is_long and (steps > 0).all() and (steps == 1).mean() > 0.9)


def is_named_like_id(name: str) -> bool:
    return bool(ID_NAME.search(name))


def unusable(name: str, values: pd.Series) -> str | None:
    """Why a column is left out by default, or None if it is used."""
    if values[:100].nunique(dropna=False) < 2 and values.nunique(dropna=False) < 2:
        return "empty" if values.isna().all() else "constant"
    return "id" if is_id(name, values) else None
