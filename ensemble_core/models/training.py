"""Train one model on every fold."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.dataset.target import clip_to_sign
from ensemble_core.dataset.training_set import Objective, TrainingSet
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.metrics.scores import metric_for
from ensemble_core.models.bagging import Bagging, Learner
from ensemble_core.models.families import default_models
from ensemble_core.models.family import Family, Fitted
from ensemble_core.models.forecasters import fit_to_misses, past_of
from ensemble_core.models.levelled import fit_with_level
from ensemble_core.models.member import Member, Trained
from ensemble_core.tables.frames import read_frame


def objective_of(dataset: Dataset) -> Objective:
    return metric_for(dataset.setup.metric, dataset.target, dataset.y).objective


def member_key(dataset: Dataset, model: Family) -> str:
    return key_of("member", dataset.digest, objective_of(dataset), model.fingerprint)


def training_work(dataset: Dataset, model: Family) -> Work[Trained]:
    folds = list(range(dataset.folds))
    if dataset.is_timed:
        folds += [TEST, NEW] if len(dataset.test) else [TEST]
    elif model.is_steady and not dataset.train_indices:
        folds += [TEST]
    shared, key = Shared(dataset.digest, dataset), member_key(dataset, model)
    steps = [
        Step(train_fold, (shared, model, fold, objective_of(dataset)), model.uses_scikit_learn)
        for fold in folds
    ]
    return Work(key, steps, partial(_join_folds, dataset, model.label, key))


def train_fold(
    dataset: Dataset, model: Family, fold: int, objective: Objective = "squared"
) -> tuple[Any, np.ndarray, float]:
    started = time.perf_counter()
    seed = (dataset.setup.seed * 100 + (99 if fold < 0 else fold)) % 2**31
    fitted = fit_model(model, replace(dataset.training_set(fold), objective=objective), seed)
    own = np.flatnonzero(dataset.fold == fold) if fold >= 0 else np.zeros(0, int)
    predictions = fitted.predict(dataset.rows[own]) if len(own) else np.zeros(0)
    return fitted, predictions, time.perf_counter() - started


def fit_model(model: Family, training: TrainingSet, seed: int) -> Fitted:
    training = replace(training, may_memorise=False)
    if (past := past_of(training)) and isinstance(model, Learner | Bagging):
        return fit_to_misses(model, training, past, seed)
    return (
        fit_with_level(model, training, seed) if model.follows_level else model.fit(training, seed)
    )


def _join_folds(
    dataset: Dataset, name: str, key: str, results: list[tuple[Any, np.ndarray, float]]
) -> Trained:
    models, predictions, seconds = zip(*results, strict=True)
    target, folds = dataset.target, dataset.folds
    out_of_fold = np.empty((len(dataset.scored), target.outputs))
    for fold in range(folds):
        out_of_fold[dataset.fold[dataset.scored] == fold] = predictions[fold]
    if not np.isfinite(out_of_fold).all():
        raise InputError(f"'{name}' predicts NaN for some rows. Change its settings, or remove it.")
    refit_on_train, refit_on_all = (*models[folds:], None, None)[:2]
    member = Member(
        name,
        key,
        target.outputs,
        models[:folds],
        refit_on_train,
        refit_on_all,
        target.sign,
        sum(seconds),
    )
    return Trained(member, clip_to_sign(target.sign, out_of_fold))


def warm_up_worker() -> None:
    """Train on a few rows, so that a new worker has its libraries and compiled code loaded."""
    x = np.linspace(0, 1, 60)
    dataset = build_dataset(read_frame(pd.DataFrame({"x": x, "y": x**2}), {}), Setup("y"))
    for model in default_models(dataset):
        with suppress(InputError):  # Such as a missing OpenMP, which real training will report.
            train_fold(dataset, model, 0)
