"""Train one model on every fold, and keep it as a member of the ensemble."""

import time
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from ensemble_core.base.errors import InputError
from ensemble_core.blends.method import NEW
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset, Setup, prepare
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.models.families import FittedModel, Model, default_models

CHUNK_ROWS = 20_000


class Member(Struct, frozen=True):
    """A model's out-of-fold predictions and its fitted folds."""

    name: str
    out_of_fold: np.ndarray  # (scored rows, outputs)
    key: str
    by_fold: tuple[FittedModel, ...]
    # A time split's early folds saw little, so one more model learns from all training rows.
    latest: FittedModel | None = None
    seconds: float = 0.0

    def predict(self, rows: Rows, fold: int | np.ndarray = NEW) -> np.ndarray:
        """A training row goes to the model that never saw it, and a new row to the folds' mean."""
        folds = np.broadcast_to(fold, len(rows))
        predictions = np.empty((len(rows), self.out_of_fold.shape[1]))
        for one in np.unique(folds):
            models = (
                [self.by_fold[one]]
                if one != NEW
                else [self.latest]
                if self.latest
                else self.by_fold
            )
            places = np.flatnonzero(folds == one)
            for start in range(0, len(places), CHUNK_ROWS):
                part = rows[chunk := places[start : start + CHUNK_ROWS]]
                predictions[chunk] = sum(model.predict(part) for model in models) / len(models)
        return predictions


def shared(dataset: Dataset) -> Shared:
    return Shared(dataset.digest, dataset)


def member_key(dataset: Dataset, model: Model) -> str:
    """A name is no part of the key, so renaming a model never retrains it."""
    return key_of("member", dataset.digest, replace(model, name=""))


def training_work(dataset: Dataset, model: Model) -> Work[Member]:
    folds = [*range(dataset.folds), *([None] if dataset.is_timed else [])]
    steps = [Step(train_fold, (shared(dataset), model, fold)) for fold in folds]
    key = member_key(dataset, model)
    return Work(key, steps, partial(_join_folds, dataset, model.label, key))


def train_fold(
    dataset: Dataset, model: Model, fold: int | None
) -> tuple[FittedModel, np.ndarray, float]:
    started = time.perf_counter()
    seed = (dataset.setup.seed * 100 + (99 if fold is None else fold)) % 2**31
    fitted = model.fit(dataset.examples(fold), seed)
    predictions = fitted.predict(dataset.rows[np.flatnonzero(dataset.fold == fold)])
    return fitted, predictions, time.perf_counter() - started


def _join_folds(
    dataset: Dataset, name: str, key: str, results: list[tuple[FittedModel, np.ndarray, float]]
) -> Member:
    models, predictions, seconds = zip(*results, strict=True)
    out_of_fold = np.empty((len(dataset.scored), dataset.target.outputs))
    for fold in range(dataset.folds):
        out_of_fold[dataset.fold[dataset.scored] == fold] = predictions[fold]
    if not np.isfinite(out_of_fold).all():
        raise InputError(f"'{name}' predicts NaN for some rows. Change its settings, or remove it.")
    latest = models[-1] if dataset.is_timed else None
    return Member(name, out_of_fold, key, models[: dataset.folds], latest, sum(seconds))


def rehearse() -> None:
    """Train on a few rows, so that a new worker has its libraries and compiled code loaded."""
    x = np.linspace(0, 1, 60)
    dataset = prepare(pd.DataFrame({"x": x, "y": x**2}), Setup("y"))
    for model in default_models(dataset.columns):
        with suppress(InputError):  # Such as a missing OpenMP, which real training will report.
            train_fold(dataset, model, 0)
