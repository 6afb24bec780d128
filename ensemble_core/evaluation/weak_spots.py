"""The slices of rows on which the blend does worst, beyond what trying so many would give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column
from ensemble_core.evaluation import significance
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.slices import FEWEST_ROWS, LARGEST_SHARE, Conditions
from ensemble_core.metrics.scores import smooth
from ensemble_core.tables.options import Spelling

PAIRED, LISTED = 16, 8
WORSE_BY = 1.25  # A slice's mean loss over that of the other rows.
PAIR_GAIN = 1.1  # A second column must add this much evidence.
FALSE_ALARM_RATE = 0.015  # For single columns, and again for pairs.
OVERLAP = 0.4
# With fewer, three times the error in a fifth of the rows is missed more than once in ten.
ENOUGH_ROWS = 300
PREDICTION = "prediction"


@dataclass(frozen=True)
class Slice:
    columns: tuple[str, ...]
    words: str
    rows: np.ndarray  # A mask over the scored rows.


@dataclass(frozen=True)
class Candidate:
    parts: tuple[tuple[Conditions, int], ...]
    z: float
    needed: float

    def slice(self) -> Slice:
        return Slice(
            tuple(conditions.column.name for conditions, _ in self.parts),
            " and ".join(conditions.words[at] for conditions, at in self.parts),
            np.all([conditions.mask(at) for conditions, at in self.parts], axis=0),
        )


def nothing_found(rows: int) -> str:
    if rows < ENOUGH_ROWS:
        return (
            f"No weak spot was found, but {rows:,} rows are too few to rule one out: that takes "
            f"about {ENOUGH_ROWS}."
        )
    return "No slice of rows does clearly worse than the rest."


def weak_spots(evaluation: Evaluation) -> pd.DataFrame:
    """Worst first."""
    return slices_table(evaluation, weak_slices(evaluation))


def slices_table(evaluation: Evaluation, slices: Sequence[Slice]) -> pd.DataFrame:
    lines = [
        (found.columns, found.words, int(found.rows.sum()), _score(evaluation, found))
        for found in slices
    ]
    table = pd.DataFrame(lines, columns=["columns", "slice", "rows", evaluation.metric.name])
    return evaluation.described(table, overall=evaluation.score, rows=len(evaluation.targets))


def weak_slices(evaluation: Evaluation) -> list[Slice]:
    targets = evaluation.targets
    metric = smooth(evaluation.metric, evaluation.target)
    losses = metric.row_losses(targets, metric.reduce(targets, evaluation.predictions))
    is_counted = targets.shares > 0
    scores = np.zeros(len(losses))
    scores[is_counted] = significance.standardised(losses[is_counted])
    moments = np.array([is_counted, scores, targets.shares, targets.shares * losses])
    columns = _conditions(evaluation)
    # Where two are much the same rows, a column tells more than the prediction does.
    candidates = sorted(
        _candidates(columns, moments),
        key=lambda found: (found.parts[0][0] is columns[-1], -found.z),
    )
    blocks = evaluation.out_of_fold.blocks[is_counted]
    weak = []
    bits: list[np.ndarray] = []
    for candidate in candidates:
        found = candidate.slice()
        own = np.packbits(found.rows)
        if any(_overlap(own, other) > OVERLAP for other in bits):
            continue
        inside = found.rows[is_counted].astype(int)
        effect = significance.design_effects(scores[is_counted], inside, blocks)[1]
        gap = evaluation.metric.sign * (_score(evaluation, found) - evaluation.score)
        if candidate.z / np.sqrt(effect) > candidate.needed and gap > 0:
            weak.append((gap, inside.sum(), candidate))
            bits.append(own)
    # The worst stays. The other places go by size too, or a few wild rows would fill them all.
    weak.sort(key=lambda line: -line[0])
    others = sorted(weak[1:], key=lambda line: -line[0] * line[1] ** 0.5)[: LISTED - 1]
    kept = weak[:1] + sorted(others, key=lambda line: -line[0])
    return [candidate.slice() for _, _, candidate in kept]


def _conditions(evaluation: Evaluation) -> list[Conditions]:
    """Each feature's, and last the prediction's own."""
    out_of_fold, target = evaluation.out_of_fold, evaluation.target
    if "conditions" not in out_of_fold.memo:
        columns = map(Conditions.of, out_of_fold.columns, out_of_fold.rows.values.T)
        out_of_fold.memo["conditions"] = list(columns)
    predictions = evaluation.predictions
    predicted = predictions.max(axis=1) if target.outputs > 2 else predictions[:, target.positive]
    own = Column(PREDICTION, "number", spelling=Spelling(unit="%" if target.classes else None))
    return [*out_of_fold.memo["conditions"], Conditions.of(own, predicted, bands=True)]


def _candidates(columns: list[Conditions], moments: np.ndarray) -> Iterator[Candidate]:
    """The slices that would be clearly worse, if the rows were independent."""
    totals = moments.sum(axis=1)
    skew = float(np.sum(moments[1] ** 3) / totals[0])
    tests = sum(len(conditions.words) for conditions in columns)
    needed = significance.critical_z(FALSE_ALARM_RATE, tests)
    singles = []
    for conditions in columns:
        evidence = _evidence(conditions.sums(moments), totals, skew)
        for at in _distinct(conditions, evidence):
            singles.append(Candidate(((conditions, at),), evidence[at], needed))
    yield from (single for single in singles if single.z > needed)

    features = (single for single in singles if single.parts[0][0] is not columns[-1])
    leaders = sorted(features, key=lambda single: -single.z)[:PAIRED]
    masks = [leader.slice().rows for leader in leaders]
    needed = significance.critical_z(FALSE_ALARM_RATE, tests * (tests - 1) // 2)
    for first, second in combinations(range(len(leaders)), 2):
        sums = moments[:, np.flatnonzero(masks[first] & masks[second])].sum(axis=1)
        z = float(_evidence(sums, totals, skew))
        if z > max(needed, PAIR_GAIN * leaders[first].z):
            yield Candidate(leaders[first].parts + leaders[second].parts, z, needed)


def _distinct(conditions: Conditions, evidence: np.ndarray) -> Iterator[int]:
    """The strongest conditions on a column that have no row in common."""
    is_taken = np.zeros(conditions.count, bool)
    for at in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 1)]:
        atoms = slice(*conditions.spans[at])
        if not is_taken[atoms].any():
            is_taken[atoms] = True
            yield int(at)


def _evidence(sums: np.ndarray, totals: np.ndarray, skew: float) -> np.ndarray:
    """By how many standard errors each slice is worse than the other rows. Zero if it hardly is."""
    count, score, share, loss = sums
    rows, _, _, all_loss = totals
    with np.errstate(invalid="ignore", divide="ignore"):
        is_worse = loss / share > WORSE_BY * (all_loss - loss) / (1 - share)
    z = significance.upper_z(score, count, rows, skew)
    is_sizeable = (count >= FEWEST_ROWS) & (count <= LARGEST_SHARE * rows)
    return np.asarray(np.where(is_worse & is_sizeable, z, 0))


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Jaccard's, of packed masks."""
    return float(np.bitwise_count(first & second).sum() / np.bitwise_count(first | second).sum())


def _score(evaluation: Evaluation, found: Slice) -> float:
    rows = np.flatnonzero(found.rows)
    return evaluation.metric.score(evaluation.targets[rows], evaluation.predictions[rows])
