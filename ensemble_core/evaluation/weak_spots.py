"""The slices of rows on which the blend does worst: found on some rows, confirmed on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column, position_of
from ensemble_core.dataset.segments import cut_points
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.scores import smooth
from ensemble_core.tables.options import Spelling

MOST_ROWS = 40_000
FEWEST_ROWS = 20
LARGEST_SHARE = 0.4
BANDS = 10
PAIRED, TRIED, LISTED = 24, 12, 8
WORSE_BY = 1.25  # A slice's mean loss over that of the other rows.
FALSE_ALARM_RATE = 0.005
OVERLAP = 0.5
PREDICTION = "prediction"


@dataclass(frozen=True)
class Slice:
    columns: tuple[str, ...]
    words: str
    rows: np.ndarray  # A mask over the scored rows.


def weak_spots(evaluation: Evaluation) -> pd.DataFrame:
    """Worst first. A slice's figures are from all its rows."""
    return slices_table(evaluation, weak_slices(evaluation))


def slices_table(evaluation: Evaluation, slices: Sequence[Slice]) -> pd.DataFrame:
    lines = [
        (one.columns, one.words, int(one.rows.sum()), _score(evaluation, one)) for one in slices
    ]
    table = pd.DataFrame(lines, columns=["columns", "slice", "rows", evaluation.metric.name])
    return evaluation.described(table, overall=evaluation.score)


def weak_slices(evaluation: Evaluation) -> list[Slice]:
    out_of_fold, targets, metric = evaluation.out_of_fold, evaluation.targets, evaluation.metric
    rowwise = smooth(metric, evaluation.target)
    losses = rowwise.row_losses(targets, rowwise.reduce(targets, evaluation.predictions))
    some = np.arange(0, len(targets), len(targets) // MOST_ROWS + 1)
    finding, confirming = (some[out_of_fold.blocks[some] % 2 == half] for half in (0, 1))
    if "slices" not in out_of_fold.memo:
        columns = zip(out_of_fold.columns, out_of_fold.rows.values.T, strict=True)
        out_of_fold.memo["slices"] = [
            one for column, codes in columns for one in _conditions(column, codes[finding])
        ]
    predicted = (
        evaluation.predictions.max(axis=1)
        if targets.target.outputs > 2
        else evaluation.predictions[:, targets.target.positive]
    )
    own = Column(
        PREDICTION, "number", spelling=Spelling(unit="%" if targets.target.classes else None)
    )
    conditions = [*out_of_fold.memo["slices"], *_conditions(own, predicted[finding], bands=True)]

    def on_all_rows(parts: tuple[Condition, ...]) -> Slice:
        codes = (
            predicted
            if one.column is own
            else out_of_fold.rows.values[:, position_of(out_of_fold.columns, one.column.name)]
            for one in parts
        )
        masks = [one.holds(values) for one, values in zip(parts, codes, strict=True)]
        return Slice(
            tuple(one.column.name for one in parts),
            " and ".join(one.words for one in parts),
            np.all(masks, axis=0),
        )

    tried = [
        on_all_rows(parts)
        for parts in _promising(conditions, losses[finding], targets.shares[finding])
    ]
    needed = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / TRIED)
    masks = np.array([one.rows[confirming] for one in tried]).reshape(len(tried), len(confirming))
    evidence = _evidence(masks, losses[confirming], targets.shares[confirming])
    kept = [one for one, z in zip(tried, evidence, strict=True) if z > needed]
    worse = {metric.sign * (_score(evaluation, one) - evaluation.score): one for one in kept}
    return [worse[gap] for gap in sorted((gap for gap in worse if gap > 0), reverse=True)[:LISTED]]


@dataclass(frozen=True)
class Condition:
    column: Column
    low: float  # Exclusive, unless it equals `high`. NaN for the blanks.
    high: float
    found: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))  # Among the finding rows.

    def holds(self, codes: np.ndarray) -> np.ndarray:
        if np.isnan(self.low):
            return np.isnan(codes)
        return (
            codes == self.high
            if self.low == self.high
            else (codes > self.low) & (codes <= self.high)
        )

    @property
    def words(self) -> str:
        name, show = self.column.name, self.column.show
        if np.isnan(self.low) or self.low == self.high:
            return f"{name} is {show(self.high)}"
        if np.isinf(self.low) or np.isinf(self.high):
            return (
                f"{name} ≤ {show(self.high)}"
                if np.isinf(self.low)
                else f"{name} > {show(self.low)}"
            )
        return f"{name} from {show(self.low)} to {show(self.high)}"


def _conditions(column: Column, codes: np.ndarray, *, bands: bool = False) -> Iterator[Condition]:
    ends = [(np.nan, np.nan)]
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    if column.kind == "category" or (column.kind != "text" and len(distinct) <= 4):
        ends += [
            (one, one)
            for one in distinct[counts >= FEWEST_ROWS / 2]
            if one >= 0 or column.kind != "category"
        ]
    elif column.kind != "text":
        cuts = cut_points(codes, BANDS)
        ends += [one for cut in cuts for one in ((-np.inf, cut), (cut, np.inf))]
        ends += list(pairwise(cuts[::2])) if bands else []
    for low, high in ends:
        condition = Condition(column, low, high)
        if (found := condition.holds(codes)).sum() >= FEWEST_ROWS / 2:
            yield replace(condition, found=found)


def _evidence(masks: np.ndarray, losses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By how many standard errors each slice is worse than the other rows. Zero if it hardly is."""
    weights = shares / (shares.sum() or 1)
    moments = np.array(
        [np.ones(len(losses)), weights, weights * losses, weights * losses**2, weights**2],
        np.float32,
    )
    counts, size, total, squares, spread = moments @ masks.T.astype(np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        inside, outside = total / size, (weights @ losses - total) / (1 - size)
        variance = np.maximum(
            squares / size - inside**2, weights @ losses**2 - (weights @ losses) ** 2
        )
        z = (inside - outside) / np.sqrt(variance * spread / size**2 / (1 - size))
    is_weak = (counts >= FEWEST_ROWS / 2) & (size <= LARGEST_SHARE) & (inside > WORSE_BY * outside)
    return np.asarray(np.where(is_weak, np.nan_to_num(z), 0))


def _promising(
    conditions: list[Condition], losses: np.ndarray, shares: np.ndarray
) -> list[tuple[Condition, ...]]:
    if not conditions or not losses.any():
        return []
    losses = losses / losses.mean()
    masks = np.array([one.found for one in conditions])
    excess = masks @ (losses - 1).astype(np.float32) / np.sqrt(masks.sum(axis=1))
    best_of_each = pd.Series(excess).groupby([one.column.name for one in conditions]).nlargest(2)
    leaders = [
        at
        for _, at in best_of_each.nlargest(PAIRED).index
        if conditions[at].column.name != PREDICTION
    ]
    pairs = [
        (a, b) for a, b in combinations(leaders, 2) if conditions[a].column != conditions[b].column
    ]
    parts = [*((at,) for at in range(len(conditions))), *pairs]
    masks = np.vstack([masks, *(masks[a] & masks[b] for a, b in pairs)])
    evidence = _evidence(masks, losses, shares)
    # A second column must earn its place.
    evidence[len(conditions) :] *= [
        evidence[len(conditions) + at] > 1.1 * evidence[list(pair)].max()
        for at, pair in enumerate(pairs)
    ]
    chosen: list[int] = []
    for at in np.argsort(-evidence)[: min(200, np.count_nonzero(evidence > 2))]:
        if len(chosen) < TRIED and all(
            (masks[at] & masks[one]).sum() < OVERLAP * (masks[at] | masks[one]).sum()
            for one in chosen
        ):
            chosen.append(at)
    return [tuple(conditions[one] for one in parts[at]) for at in chosen]


def _score(evaluation: Evaluation, found: Slice) -> float:
    return evaluation.metric.score(
        evaluation.targets[found.rows], evaluation.predictions[found.rows]
    )
