"""From a typed table to a checked dataset: the one way in, for the app, Python and commands."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.checks.choice import SplitChoice, choose_split, completed
from ensemble_core.checks.leaks import find_leaks
from ensemble_core.checks.old_folds import old_dataset
from ensemble_core.checks.repeats import numbered_labels
from ensemble_core.checks.survey import Survey
from ensemble_core.dataset.backtests import backtest_dataset
from ensemble_core.dataset.building import build_dataset, checked_table
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.panel import NotSeriesError, Panel
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import MOST_FOLDS, TEST, Split
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import metric_for
from ensemble_core.tables.options import Note
from ensemble_core.tables.reading import Reading

NO_FORECAST = "These are learnt as ordinary rows, with no forecast."
DEALT_AGAIN = "The filter left the folds uneven, so the rows that it keeps were split afresh"
KEPT_REASON = "This work was stored by an earlier release, and keeps the test rows that it had."


def prepare(reading: Reading, setup: Setup, splitter: Any = None) -> Dataset:
    """Unless the setup names a split, the table's structure decides it."""
    if isinstance(splitter, Iterator):  # The dataset may be built several times.
        splitter = list(itertools.islice(splitter, 5 * MOST_FOLDS))
    with local.one_blas_thread():
        if setup.split and setup.split.ahead:
            dataset = _for_a_forecast(reading, setup, setup.split)
        else:
            dataset = _ordinary(reading, setup, splitter)
    metric_for(setup.metric, dataset.target, dataset.y)
    return replace(dataset, leaks=find_leaks(dataset))


def _ordinary(reading: Reading, setup: Setup, splitter: Any = None) -> Dataset:
    if setup.texts:
        return _with_formulas(reading, setup, splitter)
    return _with_split(reading, setup, splitter)[0]


def _for_a_forecast(reading: Reading, setup: Setup, asked: Split) -> Dataset:
    """Rows that are no series stay ordinary rows."""
    checked_table(reading, Calculator(reading.table, setup))
    if setup.task == "classification" or reading.table[setup.target].dtype.kind not in "iuf":
        raise InputError(
            f"Only a number can be forecast, and '{setup.target}' is a class. Choose another "
            "target, or no steps ahead."
        )
    by_time = structs.replace(asked, ahead=None, known=None)
    plain = structs.replace(setup, split=by_time, task="regression", old_folds=None)
    ordinary = _ordinary(reading, plain)
    try:
        dataset = backtest_dataset(reading, ordinary, asked, Panel.of(ordinary, asked.series))
    except NotSeriesError as error:
        advice = " Add them up for each step to forecast the totals." * error.can_add_up
        note = Note(f"{NO_FORECAST} {error}{advice}")
        return replace(ordinary, setup=setup, notes=(*ordinary.notes, note))
    return replace(dataset, setup=structs.replace(dataset.setup, task=setup.task))


def _with_formulas(reading: Reading, setup: Setup, splitter: Any) -> Dataset:
    """The split suits the rows and features in use. Under it, rows keep the folds that they have
    with no formula and no filter, so that attempts can be compared row by row."""
    calculator = Calculator(reading.table, setup)
    checked_table(reading, calculator)
    is_guessed = splitter is None and setup.old_folds is None
    alone, labels = _with_split(reading, setup, None) if is_guessed else (None, [])
    base = None
    with suppress(InputError):  # The filter or a formula may be what makes the table usable.
        if alone:
            base = build_dataset(reading, setup.for_folds(), alone.split)
        else:
            base, labels = _with_split(reading, setup.for_folds(), splitter)
    if base and _has_fair_folds(base, calculator.kept()[base.table_rows]):
        dataset = build_dataset(reading, setup, base.split, folds_of=base, labels=labels)
        chosen = alone or base
        return replace(dataset, split_reason=chosen.split_reason, doubts=chosen.doubts)
    alone = alone or _with_split(reading, setup, splitter)[0]
    return replace(alone, notes=(*alone.notes, *[Note(DEALT_AGAIN)] * bool(setup.where)))


def _has_fair_folds(base: Dataset, is_kept: np.ndarray) -> bool:
    """Whether each fold keeps half its share of the rows, and each class some to learn from."""
    folds = np.unique(base.fold, return_inverse=True)[1]
    kept = np.bincount(folds, is_kept) / np.bincount(folds)
    is_learnt = is_kept & (base.fold != TEST)
    lacks_a_class = base.target.classes and set(base.y[is_kept]) != set(base.y[is_learnt])
    return bool(kept.min() > is_kept.mean() / 2 and not lacks_a_class)


def _with_split(reading: Reading, setup: Setup, splitter: Any) -> tuple[Dataset, list[str]]:
    """Also the columns of numbers that it takes as labels."""
    if setup.old_folds is not None:
        old = old_dataset(reading, setup)
        dataset = build_dataset(reading, setup, old.split, folds_of=old)
        return replace(dataset, split_reason="" if setup.split else KEPT_REASON), []
    dataset = build_dataset(reading, setup, splitter=splitter)
    survey = Survey.of(dataset)
    choice = SplitChoice(completed(setup.split, survey)) if setup.split else choose_split(survey)
    labels = [name for name in numbered_labels(survey) if name not in choice.split.columns]
    if labels or choice.split != dataset.split:
        dataset = build_dataset(reading, setup, choice.split, splitter, labels=labels)
    return replace(dataset, split_reason=choice.reason, doubts=choice.doubts), labels
