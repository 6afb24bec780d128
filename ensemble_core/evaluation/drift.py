"""How the columns of new rows differ from those of the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_core.base.wording import counted, listed, rough
from ensemble_core.dataset.columns import Column, Rows, position_of
from ensemble_core.dataset.histograms import Histogram, chance_variation, total_variation
from ensemble_core.dataset.profile import Profile
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.significance import critical_z
from ensemble_core.pipeline.predictor import Predictor

SMALLEST_SHIFT = 0.1  # The share of rows that would have to move to match training.
FALSE_ALARM_RATE = 0.005
SMALLEST_ODD_SHARE = 0.02  # Of rows with a value that is like nothing in training.
SWING_Z = 2.0
GONE_ON = 0.25
EFFECT_ROWS = 15_000  # For all shifted columns together.
SIDES = ["training", "new rows"]


@dataclass(frozen=True)
class Drift:
    table: pd.DataFrame
    distributions: dict[str, pd.DataFrame]
    sentences: tuple[str, ...]  # None, if nothing has shifted.


def drift_of(
    profile: Profile, predictor: Predictor, rows: Rows, constants: Mapping[str, float]
) -> Drift:
    """`constants` has, for each column that had one value, the share of rows with another."""
    passage = _passage_of_time(profile, predictor, rows)
    rate = FALSE_ALARM_RATE / len(predictor.inputs)
    lines = {}
    distributions = {}
    for at, column in enumerate(predictor.own_inputs):
        histogram, codes = profile.histograms[at], rows.values[:, at]
        counts = np.array([histogram.counts, histogram.count(column, codes)], float)
        shares = counts / counts.sum(axis=1, keepdims=True)
        reach = np.inf if column.kind == "date" else passage.reach if passage.clocks[at] else None
        odd = _whatever_the_time(column, codes, counts, reach)
        has_shifted = _differ(odd, histogram, rate, SMALLEST_ODD_SHARE, is_ordered=False)
        if not passage.clocks[at] and not (column.kind == "date" and shares[1, -2] > 0.5):
            smallest = SMALLEST_SHIFT
            if swing := passage.swings[at]:
                smallest = max(smallest, swing + chance_variation(shares[0], len(rows), SWING_Z))
            has_shifted |= _differ(counts, histogram, rate, smallest, column.kind != "category")
        lines[column.name] = (has_shifted, float(total_variation(*shares)), np.nan)
        table = pd.DataFrame(shares.T, histogram.names(column), SIDES)
        distributions[column.name] = table[counts.any(axis=0)].rename_axis(column.name)
    shifted = [name for name, line in lines.items() if line[0]]
    effects = _effects(profile, predictor, rows, shifted)
    changed = {name: share for name, share in constants.items() if share > SMALLEST_ODD_SHARE}
    for name, share in changed.items():
        lines[name] = (True, share, np.nan)
        values = pd.Index(["its one value", "another value"], name=name)
        distributions[name] = pd.DataFrame([[1, 1 - share], [0, share]], values, SIDES)
    table = pd.DataFrame.from_dict(lines, "index", columns=["drifted", "shift", "effect"])
    table["effect"] = effects
    order = np.lexsort((-table["shift"], -table["effect"].abs().fillna(0), ~table["drifted"]))
    sentences = [_shift_sentence(effects, predictor.target)] if shifted else []
    if changed:
        has = "has" if len(changed) == 1 else "have"
        sentences.append(
            f"{listed(changed)} had one value in training and now {has} another, which the "
            "model cannot allow for."
        )
    return Drift(table.iloc[order].rename_axis("column"), distributions, tuple(sentences))


class Passage(NamedTuple):
    """What time alone can have done to each input."""

    swings: np.ndarray
    clocks: np.ndarray  # Whether it only tells the time, and has gone on from where it was.
    reach: float  # How many training ranges beyond its end such a column can have gone.


def _passage_of_time(profile: Profile, predictor: Predictor, rows: Rows) -> Passage:
    is_timed = profile.split.by == "time"
    names = [column.name for column in predictor.inputs]
    clocks = np.isin(names, profile.split.time_columns if is_timed else [])
    still = Passage(np.zeros(len(names)), clocks, np.inf)
    if (seasonality := profile.seasonality) is None:
        return still
    times = seasonality.times(predictor.feature_map(rows))
    times = times[~np.isnan(times)]
    span = seasonality.end - seasonality.start or 1
    length = ahead = len(rows) / (profile.training_rows + profile.test_rows)
    if len(times):
        length = np.ptp(times) / span
        ahead = max(0, times.max() - seasonality.end) / span
    # A date that is not the time of the row, such as a birthday, does not move on.
    if not (is_timed or (len(times) and np.quantile(times, 0.1) > seasonality.end - span / 5)):
        return still
    for at, latest in enumerate(seasonality.clocks):
        if latest is not None:
            histogram = profile.histograms[at]
            bins = histogram.bins(predictor.inputs[at], rows.values[:, at])
            clocks[at] |= np.isin(bins, [latest, len(histogram.edges)]).mean() > GONE_ON
    return Passage(seasonality.usual_swings(length), clocks, 1 + 3 * ahead)


def _whatever_the_time(
    column: Column, codes: np.ndarray, counts: np.ndarray, reach: float | None
) -> np.ndarray:
    """Counts in bins that no season moves rows between: ordinary, unheard of, and blank.

    `reach` is given for a column that tells the time.
    """
    is_far = column.is_far(codes)
    if reach is not None:
        is_far &= (codes < column.low) | (codes > column.high + reach * (column.high - column.low))
    strange = int(is_far.sum())
    gains_labels = reach is not None and len(column.levels) > 2  # As the months do in a first year.
    if column.kind == "category" and not (gains_labels or counts[0, -2]):
        strange = int(counts[1, -2])
    blanks = counts[:, -1] * (reach is not None or not counts[0, -1])
    odd = np.column_stack([[0, strange], blanks])
    return np.column_stack([counts.sum(axis=1) - odd.sum(axis=1), odd])


def _differ(
    counts: np.ndarray, histogram: Histogram, rate: float, smallest: float, is_ordered: bool
) -> bool:
    """Whether two lines of counts are far enough apart to matter, and beyond chance."""
    counts = counts / histogram.design_effect
    sizes = counts.sum(axis=1, keepdims=True)
    rows = float(1 / (1 / sizes).sum())
    pooled = counts.sum(axis=0) / sizes.sum()
    shift = total_variation(*(counts / sizes))
    if shift <= smallest:
        return False
    # Many small gaps show in the total, and one large one in its own bin or cut.
    parts = np.hstack([counts, counts.cumsum(axis=1)[:, 1:-2]]) if is_ordered else counts
    angles = 2 * np.arcsin(np.sqrt((parts + 3 / 8) / (sizes + 3 / 4)))  # Anscombe's transform.
    largest = abs(angles[0] - angles[1])[parts.any(axis=0)] * np.sqrt(rows)
    is_clear = largest.max() > critical_z(rate / 2, len(largest))
    return bool(is_clear or shift > chance_variation(pooled, rows, critical_z(rate, 1) + 1))


def _effects(profile: Profile, predictor: Predictor, rows: Rows, names: list[str]) -> pd.Series:
    """How far the mean prediction is from what it would be, were each column as in training."""
    if not names:
        return pd.Series(dtype=float)
    count = np.clip(EFFECT_ROWS // len(names), 50, 500)
    some = rows[np.arange(0, len(rows), len(rows) // count + 1)]
    now = predictor.blended(some)
    found = {}
    for name in names:
        position = position_of(predictor.inputs, name)
        usual = np.sort(profile.typical[:, position])
        ranks = some.values[:, position].argsort(kind="stable").argsort()
        restored = some.values.copy()
        restored[:, position] = usual[ranks * len(usual) // len(some)]
        gaps = (now - predictor.blended(Rows(restored, some.texts))).mean(axis=0)
        found[name] = gaps[predictor.target.positive if len(gaps) <= 2 else abs(gaps).argmax()]
    return pd.Series(found)


def amount(size: float, target: Target) -> str:
    """A change in a prediction."""
    return f"{100 * abs(size):.1f} points" if target.classes else rough(abs(size), 2)


def _shift_sentence(effects: pd.Series, target: Target) -> str:
    name = effects.abs().idxmax()
    verb = "moves" if target.outputs > 2 else "raises" if effects[name] > 0 else "lowers"
    what = "a class's mean chance" if target.outputs > 2 else "the mean prediction"
    effect = f"{verb} {what} by about {amount(effects[name], target)}"
    if len(effects) == 1:
        return f"{name} has shifted since training, which {effect}."
    return (
        f"{counted(len(effects), 'column')} have shifted since training. {name} matters most: it "
        f"{effect}."
    )
