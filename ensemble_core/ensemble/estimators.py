"""The ensemble as a scikit-learn classifier and regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    validate_data,
)

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble import fitting
from ensemble_core.sentiment.sides import clean_labels
from ensemble_core.tables.frames import as_frame
from ensemble_core.tables.layout import unique_names


class _EnsembleEstimator(BaseEstimator):
    def __init__(
        self,
        models: Any = None,
        *,
        blend: Any = None,
        seconds: float | None = None,
        metric: Any = None,
        threshold: Any = None,
        positive: Any = None,
        split: Any = None,
        groups: str | None = None,
        drop: Any = (),
        keep: Any = (),
        ids: Any = (),
        kinds: Any = None,
        monotone: Any = None,
        formulas: Any = None,
        cluster: str | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.models, self.blend, self.seconds, self.metric = models, blend, seconds, metric
        self.threshold, self.positive, self.split, self.groups = threshold, positive, split, groups
        self.drop, self.keep, self.ids, self.kinds, self.monotone = drop, keep, ids, kinds, monotone
        self.formulas = formulas
        self.cluster, self.n_jobs, self.random_state = cluster, n_jobs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, *, is_training: bool) -> pd.DataFrame:
        if not hasattr(X, "columns"):
            X = check_array(
                X,
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if is_training else 1,
                estimator=self,
            )
        validate_data(self, X, reset=is_training, skip_check_array=True)
        table = as_frame(X)
        if is_training:
            self._names = list(table.columns)
        return table if list(table.columns) == self._names else table.set_axis(self._names, axis=1)

    def _targets(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return np.asarray(
            check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        )

    def _fit(self, X: Any, y: np.ndarray, sample_weight: Any, **decided: Any) -> Self:
        table, options = self._table(X, is_training=True), self.get_params(deep=False)
        check_consistent_length(table, y)
        if not hasattr(X, "columns"):  # In an array, every column is a feature.
            options["keep"] = [name for name in table if name not in (*self.drop, *self.ids)]
        if sample_weight is not None:
            options["weight"] = unique_names([*map(str, table.columns), "sample_weight"], [])[-1]
            table = table.assign(**{options["weight"]: _check_sample_weight(sample_weight, y)})
        state = options.pop("random_state")
        seed = state if isinstance(state, int) else check_random_state(state).randint(2**20)
        self.ensemble_ = fitting.fit(table, y, test_size=0, seed=seed, **options | decided)
        return self

    def _new_rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "ensemble_")
        return self._table(X, is_training=False)


class EnsembleRegressor(RegressorMixin, _EnsembleEstimator):
    """`fit` as a scikit-learn regressor. It trains on every row.

    Parameters
    ----------
    models, blend, seconds, metric, split, groups, drop, keep, ids, kinds, monotone, formulas
        As for `ec.fit`.
    cluster, n_jobs
        As for `ec.fit`.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    ensemble_ : Ensemble
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, self._targets(y).astype(float), sample_weight, task="regression")

    def predict(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self.ensemble_.predict(rows)


class EnsembleClassifier(ClassifierMixin, _EnsembleEstimator):
    """`fit` as a scikit-learn classifier. It trains on every row.

    Parameters
    ----------
    models, blend, seconds, metric, threshold, positive, split, groups, drop, keep, ids, kinds
    monotone, formulas
        As for `ec.fit`.
    cluster, n_jobs
        As for `ec.fit`. The positive class is the second of `classes_`, unless it is given.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    ensemble_ : Ensemble
    classes_ : array
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_classification_targets(y := self._targets(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        is_counted = _check_sample_weight(sample_weight, y) > 0
        if len(np.unique(codes[is_counted])) < 2:
            raise InputError("The target has only one class.")
        positive = (
            self.classes_[1] if self.positive is None and len(self.classes_) == 2 else self.positive
        )
        if clean_labels(self.classes_).nunique() < len(self.classes_):
            # As cells of a file, some would be blank or alike. To scikit-learn, each is a class.
            names = np.array([f"class {at}" for at in range(len(self.classes_))])
            y, positive = names[codes], next(iter(names[self.classes_ == positive]), None)
        decided = {"task": "classification", "positive": positive, "blanks": ()}
        self._fit(X, y, sample_weight, **decided)
        # The ensemble may spell a label in its own way, so the two lists are matched by their rows.
        dataset = self.ensemble_.parts.models.rows
        self._shares = (
            pd.crosstab(dataset.y, codes[dataset.table_rows], normalize="index")
            .reindex(columns=range(len(self.classes_)), fill_value=0)
            .to_numpy()
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return np.asarray(self.ensemble_.predict_proba(rows).to_numpy() @ self._shares)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        places = pd.Index(self.ensemble_.target.classes, object).get_indexer(
            self.ensemble_.predict(rows).astype(object)
        )
        return np.asarray(self.classes_[self._shares.argmax(axis=1)[places]])
