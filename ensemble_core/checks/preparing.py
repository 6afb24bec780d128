"""From a typed table to a checked dataset: the one way in, for the app, Python and commands."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ensemble_core.checks.choice import SplitChoice, choose_split, completed
from ensemble_core.checks.leaks import find_leaks
from ensemble_core.checks.old_folds import old_dataset
from ensemble_core.checks.repeats import numbered_labels
from ensemble_core.checks.survey import Survey
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import MOST_FOLDS
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import metric_for
from ensemble_core.tables.reading import Reading

KEPT_REASON = "This work was stored by an earlier release, and keeps the test rows that it had."


def prepare(reading: Reading, setup: Setup, splitter: Any = None) -> Dataset:
    """Unless the setup names a split, the table's structure decides it."""
    with local.one_blas_thread():
        if setup.old_folds is None:
            dataset = _with_split(reading, setup, splitter)
        else:
            old = old_dataset(reading, setup)
            dataset = build_dataset(reading, setup, old.split, folds_of=old)
            dataset = replace(dataset, split_reason="" if setup.split else KEPT_REASON)
    metric_for(setup.metric, dataset.target, dataset.y)
    return replace(dataset, leaks=find_leaks(dataset))


def _with_split(reading: Reading, setup: Setup, splitter: Any) -> Dataset:
    if isinstance(splitter, Iterator):  # The dataset may be built twice.
        splitter = list(itertools.islice(splitter, 5 * MOST_FOLDS))
    dataset = build_dataset(reading, setup, splitter=splitter)
    survey = Survey.of(dataset)
    choice = SplitChoice(completed(setup.split, survey)) if setup.split else choose_split(survey)
    labels = [name for name in numbered_labels(survey) if name not in choice.split.columns]
    if labels or choice.split != dataset.split:
        dataset = build_dataset(reading, setup, choice.split, splitter, labels=labels)
    return replace(dataset, split_reason=choice.reason, doubts=choice.doubts)
