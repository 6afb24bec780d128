"""Any scikit-learn estimator as a member. It comes only from Python, never from a file or a
link."""

import copy
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from msgspec import structs
from threadpoolctl import ThreadpoolController

from ensemble_core.base import late_imports
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import shortened
from ensemble_core.dataset.columns import Column, Rows, decode_rows
from ensemble_core.dataset.target import Target
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Family, Fitted

NEEDS_CODES = "Invalid classes inferred"  # XGBoost takes no labels but 0, 1, 2 and so on.


class EstimatorModel(Fitted, frozen=True, tag="estimator"):
    estimator: Any
    encoder: Encoder | None  # None gives it the original columns, by name.
    columns: dict[int, Column]  # The original ones, by their positions among the features.
    classes: int
    learnt_classes: np.ndarray  # Each output's class. A rare one may be missing from a fold.
    config: dict[str, Any]

    def predict(self, rows: Rows) -> np.ndarray:
        given = self.encoder(rows) if self.encoder else _by_name(self.columns, rows)
        with _as_the_user_would(self.config):
            if not self.classes:
                return np.asarray(self.estimator.predict(given), float).reshape(len(rows), 1)
            chances = np.zeros((len(rows), self.classes))
            chances[:, self.learnt_classes] = self.estimator.predict_proba(given)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def require_plain(self, name: str) -> None:
        raise InputError(
            f"'{name}' is your own estimator, and a model file holds only plain arrays. Leave it "
            f"out, with model.without({name!r}), or keep the whole model with pickle or joblib."
        )


class Estimator(Family, frozen=True, tag="estimator"):
    title = "Estimator"
    uses_scikit_learn = True
    cost = 3.0
    estimator: Any
    config: dict[str, Any] = {}  # scikit-learn's, which each thread has its own of.

    @classmethod
    def of(cls, given: Any) -> Any:
        """One of `fit`'s models: ours, an estimator, or either of them after a name."""
        name, model = given if isinstance(given, tuple) and len(given) == 2 else ("", given)
        if isinstance(model, Family):
            return structs.replace(model, name=str(name)) if name else model
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            return model  # `checked_models` refuses it.
        return cls(model, late_imports.scikit_learn().get_config(), name=str(name))

    @property
    def usual_name(self) -> str:
        return type(getattr(self.estimator, "steps", [(0, self.estimator)])[-1][1]).__name__

    @property
    def fingerprint(self) -> object:
        with _own_failure():
            return hashlib.sha256(cloudpickle.dumps((self._fresh(0), self.config))).hexdigest()

    def check(self) -> None:
        """Its own library checks its settings."""

    def _fresh(self, seed: int) -> Any:
        try:
            fresh = late_imports.scikit_learn("base").clone(self.estimator)
        except RuntimeError:  # CatBoost copies its lists, which scikit-learn takes for a fault.
            fresh = copy.deepcopy(self.estimator)
        unseeded = [
            name
            for name, value in fresh.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return fresh.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else fresh

    def fit(self, training: TrainingSet, seed: int) -> EstimatorModel:
        fresh = self._fresh(seed)
        if training.classes and not hasattr(fresh, "predict_proba"):
            raise InputError(
                "it gives no probabilities. Use a classifier with predict_proba, or wrap it in "
                "CalibratedClassifierCV."
            )
        if not training.classes and hasattr(fresh, "predict_proba"):
            raise InputError("it is a classifier, and the target is a number. Use a regressor.")
        weighting = {}
        if training.weights is not None:
            is_routed = self.config.get("enable_metadata_routing") and hasattr(fresh, "steps")
            weighting["sample_weight" if is_routed else _weights_argument(fresh)] = training.weights
        parts = (fresh, *fresh.get_params().values())
        reads_names = any(hasattr(one, "steps") and hasattr(one, "fit") for one in parts)
        columns = _original_columns(training)
        encoder, given = (
            (None, _by_name(columns, training.rows))
            if reads_names
            else inputs.for_nets(training, seed, logs=False)
        )
        learn = partial(fresh.fit, given, **weighting)
        present = np.zeros(0, int)
        with _as_the_user_would(self.config):
            if training.classes:
                present = _fit_classes(fresh, learn, training)
            else:
                learn(training.y)
        return EstimatorModel(fresh, encoder, columns, training.classes, present, self.config)


def _fit_classes(
    estimator: Any, learn: Callable[[np.ndarray], object], training: TrainingSet
) -> np.ndarray:
    """Fit on the user's labels, which its settings may name. Returns each output's class."""
    target = Target("", training.labels or tuple(range(training.classes)))
    labels = target.labels(training.y)
    learnt, codes = np.unique(labels, return_inverse=True)
    try:
        learn(labels)
        learnt = getattr(estimator, "classes_", learnt)
    except ValueError as error:
        if NEEDS_CODES not in str(error):
            raise
        learn(codes)
    return np.array([target.position(label) for label in learnt])


def _original_columns(training: TrainingSet) -> dict[int, Column]:
    positions = list(range(len(training.columns)))
    if training.timeline and training.timeline.as_written is not None:
        positions[training.timeline.time] = positions.pop(training.timeline.as_written)
    return {position: training.columns[position] for position in positions}


def _by_name(columns: dict[int, Column], rows: Rows) -> pd.DataFrame:
    return decode_rows(list(columns.values()), Rows(rows.values[:, list(columns)], rows.texts))


def _weights_argument(estimator: Any) -> str:
    if steps := getattr(estimator, "steps", None):
        return f"{steps[-1][0]}__{_weights_argument(steps[-1][1])}"
    # A search or a voter passes any argument on, and fails clearly if its parts take no weights.
    arguments = inspect.signature(estimator.fit).parameters.values()
    if not any(one.name == "sample_weight" or one.kind is one.VAR_KEYWORD for one in arguments):
        raise InputError("it takes no row weights, and would ignore yours. Use another estimator.")
    return "sample_weight"


@contextmanager
def _own_failure() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{type(error).__name__}: {shortened(error, 300)}") from error


@contextmanager
def _as_the_user_would(config: dict[str, Any]) -> Iterator[None]:
    with _own_failure(), _one_core(), late_imports.scikit_learn().config_context(**config):
        yield


def _one_core() -> Any:
    """Folds run side by side, so an estimator's own threads would only fight for the cores."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api="openmp")


@lru_cache(1)
def _libraries(_modules: int) -> ThreadpoolController:
    return ThreadpoolController()
