"""Which columns a model should not read: ids, and those with nothing to say."""

import re

import numpy as np
import pandas as pd

from ensemble_core.tables.kinds import kind_of

ID_NAME = re.compile(
    r"(?i)(^|[\W_])(id|unnamed)([\W_]|$)|(?<!pa)(?<!b)(?<!ac)(?<!br)(?<!al)id$|^(index|key|row)$"
)
TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|date|time|timestamp|day|week|month|period)([\W_]|$)")
SHORT_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(yr|mo|mon|mnth|wk|qtr|quarter|step|epoch|cycle)([\W_]|$)|^(t|ts|ds|dt|when)$"
)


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


def is_named_like_time(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(TIME_NAME.search(words) or SHORT_TIME_NAME.search(words))


def could_name_things(name: str, values: pd.Series) -> bool:
    """Labels can, and so can whole numbers that count things off. A measure never does."""
    if values.dtype.kind not in "iuf":
        return kind_of(values) == "category"
    distinct, sizes = np.unique(values.dropna().to_numpy(float), return_counts=True)
    if not len(distinct) or (distinct % 1).any():
        return False
    # Ages and counts fill their range too, but thin out towards an end of it.
    fifths = [part.mean() for part in np.array_split(sizes, min(5, len(sizes)))]
    step = np.diff(distinct).min(initial=np.inf)
    is_count = len(distinct) > 0.8 * np.ptp(distinct) / step and min(fifths) > 0.5 * max(fifths)
    return is_named_like_id(name) or bool(is_count)


def unusable(name: str, values: pd.Series) -> str | None:
    """Why a column is left out by default, or None if it is used."""
    if values[:100].nunique(dropna=False) < 2 and values.nunique(dropna=False) < 2:
        return "empty" if values.isna().all() else "constant"
    return "id" if is_id(name, values) else None
