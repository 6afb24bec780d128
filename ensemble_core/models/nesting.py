"""Out-of-fold predictions that know nothing of one more fold.

A fold's predictions come from models that saw the other folds' targets. A flexible stacker can work
those targets out again, above all if it sees the columns, and then scores well on pure noise.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.target import clip_to_sign
from ensemble_core.dataset.training_set import Objective
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.models.family import Family
from ensemble_core.models.training import fit_model, member_key, objective_of


def nested_work(dataset: Dataset, models: Sequence[Family]) -> Work[np.ndarray]:
    """Shaped (folds, models, scored rows, outputs). A fold's own rows are left at zero."""
    if dataset.folds < 3:
        raise InputError("Restacking needs at least three folds to be scored. Use more folds.")
    shared = Shared(dataset.digest, dataset)
    pairs = list(itertools.combinations(range(dataset.folds), 2))
    steps = [
        Step(_without_both, (shared, model, pair, objective_of(dataset)))
        for model in models
        for pair in pairs
    ]
    key = key_of("nested", [member_key(dataset, model) for model in models])
    return Work(key, steps, partial(_joined, dataset, pairs))


def _without_both(
    dataset: Dataset, model: Family, pair: tuple[int, int], objective: Objective
) -> np.ndarray:
    first, second = (dataset.training_set(fold) for fold in pair)
    both = np.intersect1d(first.chosen, second.chosen)
    seed = (dataset.setup.seed * 100 + pair[0]) % 2**31
    fitted = fit_model(model, replace(first, chosen=both, objective=objective), seed)
    predictions = fitted.predict(dataset.rows[np.isin(dataset.fold, pair)])
    return clip_to_sign(dataset.target.sign, predictions)


def _joined(
    dataset: Dataset, pairs: list[tuple[int, int]], results: list[np.ndarray]
) -> np.ndarray:
    fold = dataset.fold[dataset.scored]
    models = len(results) // len(pairs)
    nested = np.zeros((dataset.folds, models, len(fold), dataset.target.outputs))
    for (model, pair), found in zip(itertools.product(range(models), pairs), results, strict=True):
        rows = np.flatnonzero(np.isin(fold, pair))
        for own, unseen in (pair, pair[::-1]):
            is_own = fold[rows] == own
            nested[unseen, model, rows[is_own]] = found[is_own]
    return nested
