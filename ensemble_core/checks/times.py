"""Find the columns that could be a table's time, and the series that run through it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.checks.leaks import gives_away
from ensemble_core.checks.survey import (
    FINE_BLOCKS,
    Survey,
    drift,
    has_fixed_outcome,
    is_in_order,
    lag_correlation,
    moves_by,
    sorting_labels,
    within_share,
)
from ensemble_core.dataset.calendar_parts import UNITS, Part, form_of, times_of
from ensemble_core.tables.roles import is_named_like_id, is_named_like_time

NOT_WHEN_IT_HAPPENED = re.compile(r"(?i)birth|born|\bdob\b")
FEWEST_TIMES, FEWEST_UNNAMED_STEPS = 4, 12
MOST_CANDIDATES = 8
JUMPY = 0.2  # The share of the outcome that a number must explain, for its jumps to count.


@dataclass(frozen=True)
class Time:
    columns: tuple[str, ...]  # The largest unit first.
    values: np.ndarray  # For the surveyed rows.
    is_calendar: bool  # Its values are dates, and not only a count.
    stands_alone: bool  # It could be the time even if no series runs through it.


def find_times(survey: Survey) -> list[Time]:
    """The likeliest first."""
    dates = [name for name, dtype in survey.table.dtypes.items() if dtype.kind == "M"]
    found = [Time((name,), times_of(survey.table, [name]), True, True) for name in dates]
    for name, values in survey.numbers.items():
        found.extend(_numeric_times(survey, name, values))

    parts = {name for time in found if time.stands_alone for name in time.columns[1:]}

    def is_usable(time: Time) -> bool:
        name = time.columns[0]
        return (
            not (name in parts and is_named_like_time(name))
            and not NOT_WHEN_IT_HAPPENED.search(name)
            and np.isnan(time.values).mean() < 0.2
            and len(pd.unique(time.values)) >= FEWEST_TIMES
            and not (survey.is_dropped(name) and gives_away(survey.dataset, survey.column(name)))
        )

    def doubt(time: Time) -> tuple[bool, ...]:
        is_named = is_named_like_time(time.columns[0])
        return not time.is_calendar, not is_named, not is_in_order(time.values)

    return list(itertools.islice(filter(is_usable, sorted(found, key=doubt)), MOST_CANDIDATES))


def _numeric_times(survey: Survey, name: str, values: np.ndarray) -> Iterator[Time]:
    is_named = is_named_like_time(name)
    if name not in survey.whole:
        if is_named and (is_in_order(values) or _is_regular(values)):
            yield Time((name,), values, False, is_in_order(values) or _is_one_each(values))
        return
    form = form_of(values)
    if form in ("year", "yyyymm"):
        for parts in finer_parts(survey, name):
            times = times_of(survey.table, [name, *parts])
            is_spread = _is_one_each(times) or (
                all(map(is_named_like_time, parts)) and _is_even(times)
            )
            yield Time((name, *parts), times, True, is_spread)
            if is_spread and all(map(is_named_like_time, parts)):
                return  # The year alone would only make series of the months.
    if form not in (None, "year"):
        # Ids and phone numbers have ten digits too.
        is_sure = is_named or form not in ("seconds", "milliseconds") or _is_regular(values)
        if is_sure:
            yield Time((name,), times_of(survey.table, [name]), True, True)
    elif not is_named_like_id(name) or is_named:
        is_count = _is_regular(values)
        is_alone = (is_named and is_in_order(values)) or (is_count and _is_one_each(values))
        if is_count or is_alone:
            is_row_number = not is_named and _counts_rows(values)
            if is_alone and is_row_number:
                is_alone = bool(drift(survey, values, FINE_BLOCKS)) and not sorting_labels(survey)
            yield Time((name,), values, False, is_alone)


def finer_parts(survey: Survey, name: str) -> list[tuple[str, ...]]:
    """The columns that could say when in a year, or in a month, a row is. The likeliest first."""

    def parts(in_month: bool) -> dict[str, Part]:
        place = survey.table.columns.get_loc
        found = {
            other: part
            for other, part in survey.calendar_parts.items()
            if (part.unit == "day") == in_month and _could_be_within(survey, other, name)
        }
        order = sorted(
            found, key=lambda at: (not is_named_like_time(at), abs(place(at) - place(name)))
        )
        return {other: found[other] for other in order}

    days = [day for day in parts(True) if is_named_like_time(day)][:1]
    if form_of(survey.numbers[name]) == "yyyymm":
        return [(day,) for day in days]
    within_year = list(parts(False).items())[:3]
    is_named = [is_named_like_time(other) for other, _ in within_year]
    # Of a quarter and a month that are both named so, the finer one says more.
    finest = sorted(
        zip(within_year, is_named, strict=True),
        key=lambda pair: (
            not pair[1],
            pair[1] and -list(UNITS).index(pair[0][1].unit),
        ),
    )
    return [(other, *days) if part.unit == "month" else (other,) for (other, part), _ in finest]


def _could_be_within(survey: Survey, name: str, year: str) -> bool:
    """Shops numbered 1 to 12 are no months: the outcome jumps from each to the next."""
    if is_named_like_time(name) or name not in survey.numbers:
        return True
    numbers = np.nan_to_num(survey.numbers[name][survey.may_look], nan=-1)
    outcomes = survey.outcomes[survey.may_look]
    years = np.nan_to_num(survey.numbers[year][survey.may_look])
    outcomes = outcomes - pd.DataFrame(outcomes).groupby(years).transform("mean").to_numpy()
    explained = 1 - within_share(outcomes, numbers).mean()
    is_jumpy = explained > JUMPY and moves_by(outcomes, numbers) < 0.35
    return not (is_jumpy or is_named_like_id(name))


def _is_regular(values: np.ndarray) -> bool:
    """Whether the different values are mostly one step apart."""
    gaps = np.diff(np.unique(values[~np.isnan(values)]))
    return len(gaps) >= FEWEST_TIMES and bool(np.isclose(gaps, gaps.min(), 0.05).mean() > 0.8)


def _is_one_each(values: np.ndarray) -> bool:
    return len(pd.unique(values)) > 0.98 * len(values)


def _is_even(times: np.ndarray) -> bool:
    """Whether the rows spread over the whole time, as events do, and years of building do not."""
    counts = np.histogram(times[~np.isnan(times)], 6)[0]
    return bool(counts.min() > 0.25 * counts.max())


def _counts_rows(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).all())


def find_series(survey: Survey, time: Time) -> tuple[str, ...]:
    """The column, or pair, that with the time names each row, and whose values last."""
    steps = pd.factorize(time.values, use_na_sentinel=False)[0]
    if np.median(np.bincount(steps)) < 2:
        return ()
    usable = {
        name: codes + 1
        for name, codes in survey.labels.items()
        if name not in time.columns and 1 <= codes.max() <= len(survey) / 3
    }
    # One busy step rules out nearly every column, at little cost.
    busy = np.flatnonzero(steps == np.bincount(steps).argmax())[:300]
    singles = ((name,) for name in usable)
    for names in itertools.chain(singles, itertools.combinations(list(usable)[:12], 2)):
        first, last = usable[names[0]], usable[names[-1]]
        if len(set((first[busy] * len(survey) + last[busy]).tolist())) < 0.8 * len(busy):
            continue
        keys = pd.factorize(first * len(survey) + last)[0]
        if (
            _names_each_row(keys, steps)
            and lasts(keys, time.values)
            and _is_panel(survey, time, keys, names)
        ):
            return names
    return ()


def _names_each_row(keys: np.ndarray, steps: np.ndarray) -> bool:
    """Whether no two rows share both, although by chance many would."""
    rows = len(keys)
    repeats = rows - len(pd.unique(keys * (steps.max() + 1) + steps))
    pairs = [np.sum(sizes * (sizes - 1.0)) for sizes in map(np.bincount, (keys, steps))]
    by_chance = min(pairs[0] * pairs[1] / rows**2 / 2, rows / 2)
    return bool(by_chance > 15 and repeats < 0.05 * by_chance)


def lasts(keys: np.ndarray, times: np.ndarray) -> bool:
    """Whether the latest rows are of things that were there well before."""
    middle, late = np.nanquantile(times, [0.6, 0.85], method="lower")
    return bool(np.isin(keys[times >= late], keys[times <= middle]).mean() > 0.6)


def _is_panel(survey: Survey, time: Time, keys: np.ndarray, names: tuple[str, ...]) -> bool:
    """A grid of settings, such as doses by temperatures, names each row too."""
    rows = survey.may_look & (time.values <= np.nanquantile(time.values, 0.8))
    if has_fixed_outcome(survey, keys, rows):
        return False
    if time.is_calendar or is_named_like_time(time.columns[0]):
        return True
    if len(pd.unique(time.values)) < FEWEST_UNNAMED_STEPS or any(map(is_named_like_time, names)):
        return False
    # The outcome moves smoothly along a time, and jumps from series to series.
    outcomes = survey.outcomes[rows]
    steps = time.values[rows]
    if within_share(outcomes, steps).mean() < 1 - JUMPY and moves_by(outcomes, steps) < 0.35:
        return False
    if len(names) > 1 or names[0] not in survey.whole:
        return True
    numbers = survey.numbers[names[0]][rows]
    along_time = lag_correlation(outcomes[np.lexsort((time.values[rows], numbers))])
    across_series = lag_correlation(outcomes[np.lexsort((numbers, time.values[rows]))])
    return along_time > across_series and moves_by(outcomes, numbers) < 0.6
