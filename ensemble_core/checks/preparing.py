"""From a typed table to a checked dataset: the one way in, for the app, Python and commands."""

from dataclasses import replace
from typing import Any

from ensemble_core.checks.leaks import find_leaks
from ensemble_core.checks.probe import stricter_split
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import metric_for
from ensemble_core.tables.reading import Reading


def prepare(reading: Reading, setup: Setup, splitter: Any = None) -> Dataset:
    """Unless the setup names a split, use a stricter one where a random one clearly flatters."""
    dataset = build_dataset(reading, setup, splitter=splitter)
    metric_for(setup.metric, dataset.target, dataset.y)
    if setup.split is None:
        with local.one_blas_thread():
            finding = stricter_split(dataset)
        if finding:
            dataset = replace(
                build_dataset(reading, setup, finding.split), split_reason=finding.reason
            )
    return replace(dataset, leaks=find_leaks(dataset))
