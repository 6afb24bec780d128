"""From a column of labels or ratings to two sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.target import AFFIRMATIVE
from ensemble_core.tables.frames import as_given
from ensemble_core.tables.kinds import type_columns
from ensemble_core.tables.labels import label_keys

NEITHER = -1
FAVOURABLE = AFFIRMATIVE | {"good", "fresh", "like", "liked", "happy", "recommended", "up", "+"}


@dataclass(frozen=True)
class Sides:
    side: np.ndarray  # For each text: 1 positive, 0 negative, or NEITHER.
    labels: tuple[Any, Any]  # What `predict` returns for negative and for positive.


def clean_labels(labels: Any) -> pd.Series:
    """Labels with their spellings merged, and whole numbers as such."""
    values = type_columns({"label": pd.Series(labels)})["label"].values
    return values.convert_dtypes() if values.dtype.kind == "f" else values


def choose_sides(
    labels: Any, positive: Any = None, negative: Any = None, cut: float | None = None
) -> Sides:
    given = pd.Series(labels)
    values = clean_labels(given) if cut is not None else as_given(clean_labels(given), given)
    found = values.dropna().drop_duplicates().sort_values().tolist()
    if cut is not None:
        if values.dtype.kind not in "iuf":
            raise InputError(
                f"A cut needs ratings, but the labels are {listed(found)}. Name the positive ones."
            )
        positives, negatives = (
            [one for one in found if one >= cut],
            [one for one in found if one < cut],
        )
    elif positive is not None:
        positives = _known(positive, found)
        negatives = (
            [one for one in found if one not in positives]
            if negative is None
            else _known(negative, found)
        )
    elif len(found) > 2:
        raise InputError(
            f"There are {len(found):,} labels: {listed(found)}. Say which are positive and which "
            "negative, or give a cut for ratings."
        )
    else:
        is_favourable = label_keys(pd.Index(found, dtype=object)).isin(FAVOURABLE)
        ordered = found[::-1] if is_favourable.tolist() == [True, False] else found
        negatives, positives = ordered[:1], ordered[1:]
    if not positives or not negatives or set(positives) & set(negatives):
        raise InputError(
            f"Each side needs a label of its own. The labels are {listed(found) or 'all blank'}."
        )
    side = np.select([values.isin(positives), values.isin(negatives)], [1, 0], NEITHER)
    is_pair = len(positives) == len(negatives) == 1
    return Sides(side, (negatives[0], positives[0]) if is_pair else ("negative", "positive"))


def _known(chosen: Any, found: list[Any]) -> list[Any]:
    names = [
        str(one)
        for one in (
            chosen if isinstance(chosen, Sequence) and not isinstance(chosen, str) else [chosen]
        )
    ]
    if unknown := set(names) - set(map(str, found)):
        raise InputError(
            f"There is no label {listed(sorted(unknown))}. Choose from {listed(found, 12)}."
        )
    return [one for one in found if str(one) in names]
