"""Decide what new rows will be, from the table's structure, and so how to split it."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from msgspec import structs

from ensemble_core.checks import repeats, times
from ensemble_core.checks.cautions import cautions
from ensemble_core.checks.probe import Candidate, Comparison, compare
from ensemble_core.checks.repeats import Thing
from ensemble_core.checks.survey import Survey, drift
from ensemble_core.checks.times import Time
from ensemble_core.dataset.calendar_parts import times_of
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.profile import Doubt
from ensemble_core.dataset.splits import Split
from ensemble_core.tables.roles import is_named_like_time

FEWEST_ROWS = 40
MOST_PROBED = 2
Subject = TypeVar("Subject")


@dataclass(frozen=True)
class SplitChoice:
    split: Split = field(default_factory=Split)
    reason: str = ""  # Empty for a random split that nothing speaks against.
    doubts: tuple[Doubt, ...] = ()


def choose_split(survey: Survey) -> SplitChoice:
    dataset = survey.dataset
    if len(survey) < FEWEST_ROWS:
        return SplitChoice()
    clocks = times.find_times(survey)
    for time in clocks:
        if series := times.find_series(survey, time):
            return _panel(survey, time, series)
    alone = [time for time in clocks if time.stands_alone][:MOST_PROBED]
    things = repeats.find_things(survey)[:MOST_PROBED]
    moving = _first_flattered(dataset, [(time, _later(survey, time)) for time in alone])
    repeated = _first_flattered(dataset, [(thing, thing.candidate(survey)) for thing in things])
    copies = _first_flattered(dataset, [(None, copy) for copy in repeats.find_copies(dataset)])
    if repeated:
        thing, comparison = repeated
        clock = moving[0] if moving else next(iter(alone), None)
        may_recur = not (thing.has_fixed_outcome or copies)
        if clock and may_recur and times.lasts(thing.codes, clock.values):
            if moving or thing.is_described or drift(survey, clock.values):
                return _recurring(survey, clock, thing, comparison)
            return SplitChoice()  # The same ones come back, and when makes no difference.
        is_likely = thing.is_described or thing.has_fixed_outcome or survey.is_dropped(thing.name)
        is_clearer = not moving or comparison.flattery > moving[1].flattery
        if is_likely and is_clearer and not (copies and thing.name not in survey.labels):
            return _other_things(survey, thing, comparison)
    if stricter := copies or moving:
        comparison = stricter[1]
        return SplitChoice(completed(comparison.split, survey), comparison.reason)
    doubts = (_question(*repeated, "the same"),) if repeated else ()
    for time in alone:
        if drift(survey, time.values):
            reason = (
                f"'{dataset.target.name}' drifts with {_quoted(time.columns)}, so new rows are "
                "taken to be later ones."
            )
            return SplitChoice(completed(_time_split(time), survey), reason)
    return SplitChoice(doubts=doubts or tuple(map(Doubt, cautions(survey))))


def _first_flattered(
    dataset: Dataset, candidates: list[tuple[Subject, Candidate]]
) -> tuple[Subject, Comparison] | None:
    for subject, candidate in candidates:
        if comparison := compare(dataset, candidate):
            return subject, comparison
    return None


def _time_split(time: Time, series: tuple[str, ...] = ()) -> Split:
    return Split("time", time.columns[0], series=series, within=time.columns[1:])


def _later(survey: Survey, time: Time) -> Candidate:
    table = {name: survey.column(name) for name in time.columns}
    values = np.nan_to_num(times_of(table, time.columns), nan=-np.inf)
    return Candidate(_time_split(time), values, "later rows")


def _panel(survey: Survey, time: Time, series: tuple[str, ...]) -> SplitChoice:
    split = _time_split(time, series)
    reason = (
        f"Each {_quoted(series)} has one row for each {_quoted(time.columns)}, so new rows are "
        "taken to be later rows of the same ones."
    )
    if time.is_calendar:
        return SplitChoice(split, reason)
    # A count may start afresh for each one, as a patient's visits do.
    is_short = len(np.unique(time.values)) < times.FEWEST_UNNAMED_STEPS
    for thing in repeats.find_things(survey):
        is_open = (thing.name,) == series and (
            is_short or repeats.ENTITY_NAME.fullmatch(thing.name)
        )
        if is_open and (comparison := compare(survey.dataset, thing.candidate(survey))):
            return SplitChoice(split, reason, (_question(thing, comparison, "the same"),))
    if is_named_like_time(time.columns[0]):
        return SplitChoice(split, reason)
    doubt = (
        f"Is '{time.columns[0]}' a time? It counts the rows of each {_quoted(series)}, so for now "
        "the scores are for higher values of it than these."
    )
    return SplitChoice(split, reason, (Doubt(doubt),))


def _recurring(survey: Survey, time: Time, thing: Thing, comparison: Comparison) -> SplitChoice:
    is_label = thing.name in survey.labels
    reason = (
        f"The same '{thing.name}' comes back over '{time.columns[0]}', so new rows are taken to be "
        "later rows of the same ones."
    )
    doubts = (_question(thing, comparison, "the same"),) * thing.is_described
    return SplitChoice(_time_split(time, (thing.name,) * is_label), reason, doubts)


def _other_things(survey: Survey, thing: Thing, comparison: Comparison) -> SplitChoice:
    doubts = () if survey.is_dropped(thing.name) else (_question(thing, comparison, "other"),)
    return SplitChoice(comparison.split, comparison.reason, doubts)


def _question(thing: Thing, comparison: Comparison, assumed: str) -> Doubt:
    text = (
        f"Will new rows have the same values of '{thing.name}' as these, or others? A quick model "
        f"scores {comparison.metric} {comparison.lax} on the same ones, and {comparison.strict} on "
        f"others. For now the scores are for {assumed} ones."
    )
    return Doubt(text, thing.name)


def _quoted(names: tuple[str, ...]) -> str:
    return " and ".join(f"'{name}'" for name in names)


def completed(split: Split, survey: Survey) -> Split:
    """A time split with the finer parts of its time, and its series, where it names none."""
    if split.by != "time" or split.column not in survey.table:
        return split
    named = split.time_columns
    options = [time for time in times.find_times(survey) if time.columns[0] == split.column]
    options = [] if split.within else [time for time in options if len(time.columns) > 1]
    options.append(Time(named, times_of(survey.table, named), True, True))
    for time in options:
        if not split.series and (series := times.find_series(survey, time)):
            return structs.replace(split, within=time.columns[1:], series=series)
    time = next(time for time in options if time.stands_alone)
    lasting = (
        thing.name
        for thing in repeats.find_things(survey)
        if thing.name in survey.labels
        and thing.name not in time.columns
        and (thing.is_named or thing.is_described)
        and times.lasts(thing.codes, time.values)
    )
    series = split.series or tuple(lasting)[:1]
    return structs.replace(split, within=time.columns[1:], series=series)


@dataclass(frozen=True)
class SplitOptions:
    """The columns that another split could go by, the likeliest first."""

    times: tuple[str, ...] = ()
    things: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()  # The things, and any other column with enough values.
    likely_times: tuple[str, ...] = ()  # Any other column of numbers is among `times` too.


def split_options(dataset: Dataset) -> SplitOptions:
    survey = Survey.of(dataset)
    counts = {name: values.nunique() for name, values in survey.table.items()}
    enough = [name for name, count in counts.items() if count > dataset.split.folds + 1]
    likely = [time.columns[0] for time in times.find_times(survey)]
    ordered = [name for name in enough if survey.table[name].dtype.kind in "Miuf"]
    things = [thing.name for thing in repeats.find_things(survey) if thing.name in survey.labels]
    series = [name for name in dataset.split.series if name in enough]
    things = [
        name for name in dict.fromkeys([*series, *things]) if name not in dataset.split.time_columns
    ][:3]
    repeated = [name for name in enough if counts[name] < len(survey) and name not in likely]
    repeated.sort(key=lambda name: (name in survey.numbers, -counts[name]))
    formulas = [
        name
        for name in dataset.setup.formulas
        if not dataset.setup.reads_target(name) and name != dataset.setup.weight
        if survey.column(name).nunique() > dataset.split.folds + 1
    ]
    ordered += [name for name in formulas if survey.column(name).dtype.kind in "Mf"]
    return SplitOptions(
        tuple(dict.fromkeys([*likely, *ordered])),
        tuple(things),
        tuple(dict.fromkeys([*things, *repeated, *enough, *formulas])),
        tuple(likely),
    )
