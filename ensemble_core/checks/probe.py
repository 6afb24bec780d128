"""Find out whether a random split flatters, by scoring one quick model both ways.

The same rows are scored twice, by models that learnt from equally many. One may have seen those
rows' neighbours in time, or in their group, as a random split allows. The other has not.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import percent, rough
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.folds import assign_folds
from ensemble_core.dataset.splits import TEST, Split
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import METRICS
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.forest import ExtraTrees

PROBE_ROWS, PROBE_CELLS = 2400, 60_000
MARGIN = 1.2  # In squared error: about a tenth more RMSE.
SHARE_OF_BASELINE = 0.02
STANDARD_ERRORS, RANK_Z = 3.0, 2.5
SHARED_OUTCOME = 0.3  # Copies' targets differ less than this share of a model's squared error.
MODEL = ExtraTrees(trees=12, leaf_rows=1)


@dataclass(frozen=True)
class Candidate:
    split: Split
    key: np.ndarray  # Each row's time, or its group.
    unseen: str  # What the stricter split is scored on.
    has_column: bool = True  # Whether the split could really be made.


@dataclass(frozen=True)
class Comparison:
    """A quick model's score at random, and under a stricter split."""

    split: Split
    unseen: str
    metric: str
    lax: str
    strict: str
    flattery: float  # The stricter split's loss over the random one's.

    @property
    def scores(self) -> str:
        return (
            f"a quick model scores {self.metric} {self.lax} on rows like these, but {self.strict} "
            f"on {self.unseen}"
        )

    @property
    def reason(self) -> str:
        return (
            f"The rows are split {self.split.describe()}, because a random split flatters: "
            f"{self.scores}."
        )


def compare(dataset: Dataset, candidate: Candidate) -> Comparison | None:
    """`dataset` is split at random. None unless that clearly flatters."""
    try:
        apart, near, scored = _sides(dataset, candidate)
    except InputError:  # It would leave too few folds.
        return None
    if min(len(apart), len(scored)) < 10:
        return None
    mixed = np.append(near, apart)[: len(apart)]
    hides = candidate.split.by == "group" and candidate.has_column
    hidden = {
        position
        for position, column in enumerate(dataset.columns)
        if hides and column.name == candidate.split.column
    }
    whole = replace(dataset.training_set(), monotone={})
    sets = replace(whole, chosen=mixed), replace(whole, chosen=apart, hidden=frozenset(hidden))
    lax, strict = local.in_threads(
        lambda one: MODEL.fit(one, 0).predict(dataset.rows[scored]), sets
    )
    targets = replace(whole, chosen=scored).targets()
    flattered, honest = (((one - targets) ** 2).sum(axis=1) for one in (lax, strict))
    clusters = (
        np.arange(len(scored))
        if candidate.split.by == "time"
        else pd.factorize(candidate.key[scored])[0]
    )
    gap = float((honest - flattered).mean())
    error = np.linalg.norm(np.bincount(clusters, honest - flattered - gap)) / len(scored)
    is_new_group = candidate.split.by == "group" and dataset.setup.old_folds is None
    # One outlying group swells the error, although nearly every group is worse off.
    by_group = np.bincount(clusters, honest - flattered)
    is_consistent = is_new_group and _signed_rank_z(by_group) > RANK_Z
    needed = max(
        0 if is_consistent else STANDARD_ERRORS * error,
        (MARGIN - 1) * flattered.mean(),
        SHARE_OF_BASELINE * targets.var(axis=0).sum(),
    )
    if not gap > needed:
        return None
    if candidate.split.by == "copies":
        # Rows that differ in one column that matters are different cases, as in a price list.
        both = np.append(near, scored)
        within = (
            pd.DataFrame(replace(whole, chosen=both).targets()).groupby(candidate.key[both]).var()
        )
        if within.mean().sum() > SHARED_OUTCOME * honest.mean():
            return None
    target = dataset.target
    metric = METRICS["auc" if target.is_binary else "accuracy" if target.classes else "rmse"]
    first, second = (metric.score(Targets(target, dataset.y[scored]), one) for one in (lax, strict))
    show = percent if metric.is_share else partial(rough, digits=2 if target.classes else 3)
    if is_new_group and (show(first) == show(second) or metric.sign * (second - first) < 0):
        return None
    flattery = float(honest.mean() / max(flattered.mean(), 1e-300))
    return Comparison(
        candidate.split, candidate.unseen, metric.title, show(first), show(second), flattery
    )


def _signed_rank_z(gaps: np.ndarray) -> float:
    ranks = abs(gaps).argsort().argsort() + 1.0
    return float(np.sign(gaps) @ ranks / np.linalg.norm(ranks))


def _sides(dataset: Dataset, candidate: Candidate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows that are apart from the scored ones, rows that are near them, and the scored ones.

    None is a test row under either split.
    """
    key = candidate.key
    random = np.random.default_rng(0)
    is_usable = dataset.fold != TEST
    if candidate.has_column:
        is_usable &= _strict_folds(dataset, candidate.split) != TEST
    if dataset.setup.old_folds is None:
        is_usable &= ~pd.Series(dataset.groups).duplicated().to_numpy()  # Copies are no evidence.
        is_usable &= dataset.weights is None or dataset.weights > 0
    rows = random.permutation(np.flatnonzero(is_usable))
    most = int(np.clip(PROBE_CELLS // len(dataset.columns), 600, PROBE_ROWS))
    if candidate.split.by == "time":
        rows = rows[:most]
        is_held = key[rows] >= np.quantile(key[rows], 0.6, method="higher")
    else:
        turn = random.permutation(key.max() + 1)[key]
        rows = rows[np.argsort(turn[rows], kind="stable")][:most]
        is_held = turn[rows] % 5 < 3
    held = rows[is_held]
    return rows[~is_held], held[::2], held[1::2]


def _strict_folds(dataset: Dataset, split: Split) -> np.ndarray:
    assert dataset.table is not None
    names = [column.name for column in dataset.columns]
    features = pd.DataFrame(dataset.rows.values, columns=names, copy=False)
    table = dataset.table.filter(items={*split.columns, *dataset.setup.drop})
    table = table.iloc[dataset.table_rows]
    is_classes = bool(dataset.target.classes)
    return assign_folds(
        split, dataset.setup, table, dataset.table_rows, features, dataset.y, is_classes
    ).fold
