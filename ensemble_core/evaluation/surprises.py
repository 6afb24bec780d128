"""Groups of new rows, and stretches of time, whose outcomes the model clearly did not expect.

Each kind of surprise is an event with a known chance, such as falling below a range. Counts of
events are not swayed by heavy tails.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemble_core.base.wording import percent
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.segments import segment
from ensemble_core.evaluation.binned import Bins
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.ranges import USUAL_COVERAGE

FALSE_ALARM_RATE = 0.01
FEWEST_ROWS = 5
# No model is exactly calibrated in every group. An event's odds may be this many times too low.
TOLERATED_ODDS, TOLERATED_IN_A_TAIL = 2.0, 4.0
TOLERATED_POINTS = (0.03, 0.1)
UNLIKELY = 0.15
LATEST_SHARES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)
EVERY_ROW = ""
HEADINGS = ["where", "what", "rows", "count", "expected"]


@dataclass(frozen=True)
class Event:
    words: str  # What such rows do.
    happened: np.ndarray
    chances: np.ndarray
    tolerated_odds: float = TOLERATED_ODDS

    @property
    def tolerated(self) -> np.ndarray:
        odds = self.tolerated_odds * self.chances
        # A sure thing that happens still more often is no trouble.
        added = np.clip(self.chances, *TOLERATED_POINTS)
        return np.clip(np.maximum(odds / (odds + 1 - self.chances), self.chances + added), 0, 1)


class Finding(NamedTuple):
    p_value: float
    where: str
    rows: np.ndarray
    event: Event


def range_events(y: np.ndarray, ends: np.ndarray) -> list[Event]:
    """Falling outside comes first."""
    tail = np.full(len(y), (1 - USUAL_COVERAGE) / 2)
    below, above = y < ends[:, 0], y > ends[:, 1]
    ranges = f"their {percent(USUAL_COVERAGE)} ranges"
    return [
        Event(f"fall outside {ranges}", below | above, 2 * tail),
        Event(f"fall below {ranges}", below, tail, TOLERATED_IN_A_TAIL),
        Event(f"fall above {ranges}", above, tail, TOLERATED_IN_A_TAIL),
    ]


def class_events(targets: Targets, predictions: np.ndarray, bins: Sequence[Bins]) -> list[Event]:
    """`bins` tell how each predicted chance turned out."""
    target = targets.target
    chances = np.clip(predictions, 0.005, 0.995)
    for output, known in enumerate(bins):
        rates = (known.actual * known.rows + 0.5) / (known.rows + 1)
        chances[:, output] = np.interp(predictions[:, output], known.predicted, rates)
    called = targets.predicted_class(
        predictions[:, target.positive] if target.is_binary else predictions
    )
    events = [
        Event(
            "are called wrongly", called != targets.y, 1 - chances[np.arange(len(called)), called]
        )
    ]
    is_unlikely = predictions < UNLIKELY / max(1, target.outputs / 2)
    happened = is_unlikely[np.arange(len(called)), targets.y]
    usual = np.minimum(np.sum(chances * is_unlikely, axis=1), 1)
    events.append(Event("have a class that was thought unlikely", happened, usual))
    for output, label in enumerate(target.classes):
        is_it = targets.y == output
        events.append(Event(f"have {target.name} = {label}", is_it, chances[:, output]))
    return events


def widespread(events: Sequence[Event], design_effect: float) -> list[Finding]:
    """The events that are too common among all rows."""
    found = []
    for event in events:
        count = len(event.happened)
        p_value = float(
            _p_values(event.happened.sum(), count, event.tolerated.mean(), design_effect)
        )
        if p_value < FALSE_ALARM_RATE / len(events):
            found.append(Finding(p_value, EVERY_ROW, np.arange(count), event))
    return found


def surprises(
    events: Sequence[Event],
    columns: Sequence[Column],
    features: Rows,
    time: int | None,
    design_effect: float,
) -> pd.DataFrame:
    """The clearest first, and none that only repeats a clearer one's rows."""
    count = len(features)
    windows = list(_windows(columns, features, time))
    partitions = list(_partitions(columns, features))
    tests = (
        len(windows)
        * len(events)
        * sum(np.count_nonzero(np.bincount(groups) >= FEWEST_ROWS) for groups, _ in partitions)
    )
    overall = widespread(events, design_effect)
    local = []
    for event in events:
        tolerated = event.tolerated
        if any(finding.event is event for finding in overall):
            tolerated = np.maximum(tolerated, event.happened.mean())  # A group must stand out.
        for (when, window), (groups, names) in product(windows, partitions):
            inside = groups[window]
            sizes = np.bincount(inside)
            counts = np.bincount(inside, event.happened[window])
            chances = np.bincount(inside, tolerated[window]) / np.maximum(sizes, 1)
            p_values = _p_values(counts, sizes, chances, design_effect)
            is_clear = (
                (sizes >= FEWEST_ROWS) & (sizes < count) & (p_values * tests < FALSE_ALARM_RATE)
            )
            for group in np.flatnonzero(is_clear):
                where = " and ".join(filter(None, (names[group], when)))
                local.append(Finding(p_values[group], where, window[inside == group], event))
    by_clearness = attrgetter("p_value")
    found = [
        *_distinct(sorted(local, key=by_clearness), count),
        *sorted(overall, key=by_clearness)[:1],
    ]
    lines = [
        (where, event.words, len(rows), event.happened[rows].sum(), event.chances[rows].sum())
        for _, where, rows, event in sorted(found, key=by_clearness)
    ]
    return pd.DataFrame(lines, columns=HEADINGS)


def _p_values(counts: Any, sizes: Any, chances: Any, design_effect: float) -> np.ndarray:
    """The binomial's upper tail, which bounds that of unequal chances (Hoeffding 1956)."""
    from scipy.special import betainc  # Late: it is slow to import.

    tail = betainc(counts / design_effect, (sizes - counts) / design_effect + 1, chances)
    return np.asarray(np.where(counts > 0, tail, 1))


def _distinct(findings: Sequence[Finding], count: int) -> Iterator[Finding]:
    """Those whose surprises are mostly not in an earlier one."""
    is_told = np.zeros(count, bool)
    for finding in findings:
        if is_told[finding.rows[finding.event.happened[finding.rows]]].mean() < 0.5:
            is_told[finding.rows] = True
            yield finding


def _windows(
    columns: Sequence[Column], features: Rows, time: int | None
) -> Iterator[tuple[str, np.ndarray]]:
    """All rows, and ever fewer of the latest."""
    yield EVERY_ROW, np.arange(len(features))
    if time is None or np.isnan(times := features.values[:, time]).all():
        return
    starts = np.nanquantile(times, 1 - np.array(LATEST_SHARES), method="higher")
    for start in np.unique(starts[starts > np.nanmin(times)]):
        words = f"{columns[time].name} is {columns[time].show(start)} or later"
        yield words, np.flatnonzero(times >= start)


def _partitions(
    columns: Sequence[Column], features: Rows
) -> Iterator[tuple[np.ndarray, list[str]]]:
    """All rows as one group, and then by each column."""
    yield np.zeros(len(features), int), [EVERY_ROW]
    for column, codes in zip(columns, features.values.T, strict=True):
        ways = [segment(column, codes, len(codes))]
        distinct, groups = np.unique(codes, return_inverse=True)
        is_code = column.kind == "number" and not (np.nan_to_num(distinct) % 1).any()
        if is_code and len(ways[0][1]) < len(distinct) <= len(codes) / FEWEST_ROWS:
            ways.append((groups, list(map(column.show, distinct))))  # They may name shops.
        for groups, names in ways:
            if groups.min() < groups.max():
                yield groups, [f"{column.name} is {name}" for name in names]
