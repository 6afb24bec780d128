"""`fit`: from a table to an ensemble, in one call."""

import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import as_stored
from ensemble_core.blends.averaging import Optimised
from ensemble_core.blends.methods import BlendMethod, as_method
from ensemble_core.checks.preparing import NO_FORECAST, prepare
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.folds import SPLITTER
from ensemble_core.dataset.profile import Doubt
from ensemble_core.dataset.python_tables import read_python_table
from ensemble_core.dataset.setup import Direction, Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Task
from ensemble_core.ensemble.blending import blend as blend_models
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ensemble.outside import outside_models
from ensemble_core.ensemble.running import Runner
from ensemble_core.jobs import local
from ensemble_core.metrics.foreign import positive_of
from ensemble_core.metrics.scores import as_metric, built_in
from ensemble_core.metrics.threshold import Threshold, checked_threshold
from ensemble_core.models.estimator import Estimator
from ensemble_core.models.families import MOST_TRIED, checked_models
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.frames import (
    Table,
    as_frame,
    column_names,
)
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import Kind


def fit(
    table: Table,
    target: Any,
    *,
    formulas: Mapping[str, str] | None = None,
    where: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    ids: Sequence[str] = (),
    kinds: dict[str, Kind] | None = None,
    task: Task | None = None,
    positive: Any = None,
    blanks: Sequence[str] | None = None,
    metric: Any = None,
    weight: str | None = None,
    monotone: dict[str, Direction] | None = None,
    test_size: float = 0.2,
    seed: int = 0,
    split: Any = None,
    groups: str | None = None,
    models: Any = None,
    blend: BlendMethod | dict[str, float] | None = None,
    threshold: Threshold | None = None,
    seconds: float | None = None,
    also_tried: Sequence[Any] = (),
    old_folds: dict[str, tuple[str, ...]] | None = None,
    cluster: str | None = None,
    n_jobs: int | None = None,
    progress: local.Progress | None = None,
) -> Ensemble:
    """Train models on shared folds and blend them.

    Parameters
    ----------
    table : DataFrame or array
        From pandas, Polars, Arrow or NumPy.
    target : str or array
        The column to predict, or its values.
    formulas : dict, optional
        Columns to add, by name, such as {"Age": "[Yr Sold] - [Year Built]"}.
    where : str, optional
        The rows to keep, in the same language, such as "[Sale Condition] = 'Normal'".
    drop, keep, ids : list of str, optional
        Columns to leave out, to train on although they look like ids, and to treat as ids.
    kinds : dict, optional
        By column: "number", "category", "date" or "text".
    task : {"regression", "classification"}, optional
    positive : optional
        The class of interest.
    blanks : list of str, optional
        Labels of the target that mean "not known". Their rows are left out.
    metric : str, Metric, scorer or function, optional
        What to train for and judge by. By default, "rmse" or "log_loss".
    weight : str, optional
        A column of row weights. It is never a feature.
    monotone : dict, optional
        By numeric column: "up" if it may only raise the prediction, "down" if only lower it.
    test_size : float, default 0.2
        The share of rows that are locked away. With 0, every row trains.
    seed : int, default 0
    split : Split or scikit-learn splitter, optional
        By default, at random, unless the table shows that new rows will be later or other ones.
    groups : str, optional
        The column of groups for a scikit-learn splitter.
    models : list, optional
        Ours, or scikit-learn estimators, each alone or as (name, model). By default, a forest,
        boosted trees, two nets and a linear model.
    blend : blend or dict of str to float, default Optimised()
    threshold : float, "f1", "balanced_accuracy" or Costs, optional
        For two classes. By default 0.5, or the best one for a metric that needs one.
    seconds : float, optional
        Search this long for better members, starting from `models`, which all stay.
    also_tried : list, optional
        The models that `models` were chosen from, so that the blend's score allows for the choice.
    old_folds : dict, optional
        Written by the app's script, for work that keeps the folds of release 0.2.
    cluster : str, optional
        A Dask scheduler's address.
    n_jobs : int, optional
        How many cores train. By default, all.
    progress : callable, optional
        Is given the share done, from 0 to 1.

    Returns
    -------
    Ensemble

    Warns
    -----
    UserWarning
        If a column gives the target away, the split is in doubt, the splitter or the metric
        cannot be taken as it is, or some model fails.
    """
    started = time.monotonic()
    table, name = _with_target(table, target)
    ours = None if metric is None else built_in(metric)
    if positive is None:
        positive = positive_of(metric)
    chosen_split, splitter = _as_split(split, groups)
    setup = Setup(
        target=name,
        task=task,
        positive=positive.item() if isinstance(positive, np.generic) else positive,
        drop=column_names(drop),
        keep=column_names(keep),
        ids=column_names(ids),
        kinds={str(name): kind for name, kind in (kinds or {}).items()},
        split=chosen_split,
        test_size=float(test_size),
        seed=int(seed or 0),
        weight=None if weight is None else str(weight),
        monotone={str(name): way for name, way in (monotone or {}).items()},
        metric=ours.name if ours else None,
        blanks=None if blanks is None else column_names(blanks),
        old_folds=old_folds,
        formulas=_as_formulas(formulas),
        where=_as_formulas({"where": "" if where is None else where})["where"] or None,
    )
    is_one = not isinstance(models, list | tuple) or (
        len(models) == 2 and isinstance(models[0], str)
    )
    lineup = (
        None
        if models is None
        else checked_models([Estimator.of(one) for one in ([models] if is_one else models)])
    )
    recipe = Recipe(
        setup,
        lineup,
        as_method(Optimised() if blend is None else blend),
        checked_threshold(threshold),
        also_tried=checked_models([Estimator.of(one) for one in also_tried], MOST_TRIED)
        if also_tried
        else (),
    )
    cautions: list[str] = []

    def prepared() -> tuple[Dataset, Recipe]:
        dataset = prepare(read_python_table(table, setup), setup, splitter)
        as_stored(setup)
        cautions.extend(
            note.text for note in dataset.notes if note.summary.startswith((SPLITTER, NO_FORECAST))
        )
        if metric is None or ours is not None:
            return dataset, recipe
        judge = as_metric(metric, dataset.target, dataset.y)
        cautions.extend(filter(None, [judge.doubt]))
        return dataset, structs.replace(recipe, metric=judge)

    named = [model.label for model in lineup or ()]
    parts = Runner(cluster, n_jobs, progress, seconds, named, started)(prepared)
    dataset = parts.models.rows
    ensemble = Ensemble(parts)
    advice = {doubt.text: _how_to_answer(doubt, dataset) for doubt in dataset.doubts}
    for message in (*cautions, *ensemble.warnings):
        warnings.warn(message + advice.get(message, ""), stacklevel=2)
    return ensemble


def _as_formulas(formulas: Mapping[str, str] | None) -> dict[str, str]:
    formulas = {} if formulas is None else formulas
    if not (isinstance(formulas, Mapping) and all(isinstance(t, str) for t in formulas.values())):
        raise InputError(
            'Formulas and the filter are text, as in formulas={"Age": "sold - built"} and '
            'where="Age < 50".'
        )
    return {str(name): text.strip() for name, text in formulas.items()}


def _how_to_answer(doubt: Doubt, dataset: Dataset) -> str:
    same = (
        f"ec.Split('time', {dataset.split.column!r})" if dataset.is_timed else "ec.Split('random')"
    )
    if doubt.column is None:
        return f" If new rows will be like these, pass split={same}."
    return (
        f" Pass split={same} for the same ones, or ec.Split('group', {doubt.column!r}) for others."
    )


def _with_target(table: Table, target: Any) -> tuple[pd.DataFrame, str]:
    frame = as_frame(table)
    if isinstance(target, tuple) or not pd.api.types.is_list_like(target):
        return frame, str(target)
    values = target if isinstance(target, pd.Series) else pd.Series(np.ravel(target))
    if len(values) != len(frame):
        raise InputError(f"Got {len(values):,} targets for {len(frame):,} rows. Give one each.")
    taken = [str(name) for name in frame.columns]
    name = unique_names([*taken, str(values.name or "y")], [])[-1]
    return frame.assign(**{name: values.array}), name


def _as_split(split: Any, groups: str | None) -> tuple[Split | None, Any]:
    if isinstance(split, Split | None):
        return (Split("group", groups) if split is None and groups is not None else split), None
    if isinstance(split, str) or not (hasattr(split, "split") or isinstance(split, Iterable)):
        raise InputError(
            'A split is ec.Split("random"), ec.Split("time", column), ec.Split("group", column) '
            "or a "
            "scikit-learn splitter."
        )
    return Split("custom", groups), split


def blend_predictions(
    table: pd.DataFrame,
    target: str,
    *,
    drop: Sequence[str] = (),
    task: Task | None = None,
    positive: Any = None,
    metric: Any = None,
    weight: str | None = None,
    seed: int = 0,
) -> Ensemble:
    """Blend a table of out-of-fold predictions: the target, and a column for each model.

    With two classes a column is the positive class's probability. With more, each model has a
    column for each class, named `model: label` or `model_label`. `predict` then takes a table
    with the same model columns.

    Parameters
    ----------
    table : DataFrame
    target : str
    drop : list of str, optional
        Numeric columns that are no model's predictions.
    task, positive, metric, weight, seed : optional
        As for `fit`.
    """
    setup = Setup(str(target), task, positive, column_names(drop), seed=seed, weight=weight)
    models = outside_models(read_python_table(table, setup), setup)
    ensemble = Ensemble(blend_models(models, Recipe(models.rows.setup)))
    return ensemble if metric is None else ensemble.with_blend(metric=metric)
