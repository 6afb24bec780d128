"""`fit`: from a table to an ensemble, in one call."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from threading import Thread
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ensemble_core.base import late_imports
from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Optimised
from ensemble_core.checks.leaks import find_leaks
from ensemble_core.dataset.dataset import Dataset, Setup, prepare
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Task
from ensemble_core.ensemble.ensemble import Ensemble, Library, as_method
from ensemble_core.jobs import local
from ensemble_core.metrics.threshold import Threshold, checked
from ensemble_core.models import families
from ensemble_core.models.training import training_work
from ensemble_core.pipeline.recipe import BlendMethod, Recipe
from ensemble_core.tables.frames import column_names, type_frame
from ensemble_core.tables.options import Kind


def fit(
    table: pd.DataFrame,
    target: str,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    ids: Sequence[str] = (),
    kinds: dict[str, Kind] | None = None,
    task: Task | None = None,
    positive: Any = None,
    test_size: float = 0.2,
    seed: int = 0,
    split: Split | None = None,
    models: Sequence[families.Model] | families.Model | None = None,
    blend: BlendMethod | dict[str, float] | None = None,
    threshold: Threshold = 0.5,
    cluster: str | None = None,
    progress: local.Progress | None = None,
) -> Ensemble:
    """Train models on shared folds and blend them.

    `drop` leaves columns out, `keep` trains on ones that look like ids, and `ids` marks ones
    that do not. `test_size` of the rows are locked away; 0 trains on every row. A column that
    gives the target away, or a model that fails while others train, raises a warning.
    """
    if not isinstance(split, Split | None):
        raise InputError(
            'A split is ec.Split(), ec.Split("time", column) or ec.Split("group", column).'
        )
    setup = Setup(
        target=str(target),
        task=task,
        positive=positive.item() if isinstance(positive, np.generic) else positive,
        drop=column_names(drop),
        keep=column_names(keep),
        ids=column_names(ids),
        kinds={str(name): kind for name, kind in (kinds or {}).items()},
        split=split or Split(),
        test_size=float(test_size),
        seed=int(seed or 0),
    )
    chosen = (
        None
        if models is None
        else families.checked([models] if isinstance(models, families.Model) else models)
    )
    recipe = Recipe(
        setup, chosen, as_method(Optimised() if blend is None else blend), checked(threshold)
    )

    # The nets need no library, so they can train while the others' is still loading.
    Thread(target=late_imports.scikit_learn, args=("ensemble",)).start()
    typed, notes, spellings = type_frame(table, setup)
    dataset = prepare(typed, setup, spellings)
    leaks = [leak.text for leak in find_leaks(dataset)]
    dataset = replace(dataset, notes=(*notes, *dataset.notes, *leaks))
    ensemble = train(dataset, recipe, cluster, progress)
    for message in [*leaks, *ensemble.failure_notes()]:
        warnings.warn(message, stacklevel=2)
    return ensemble


def train(
    dataset: Dataset,
    recipe: Recipe,
    cluster: str | None = None,
    progress: local.Progress | None = None,
) -> Ensemble:
    models = recipe.models or families.default_models(dataset.columns)
    slow_first = sorted(models, key=lambda model: -model.cost)
    outcomes = local.run_all(
        [training_work(dataset, model) for model in slow_first], cluster, progress
    )
    members, failures = [], {}
    for model in models:
        outcome = outcomes[slow_first.index(model)]
        if error := outcome.exception():
            failures[model.label] = str(error)
        else:
            members.append(msgspec.structs.replace(outcome.result(), name=model.label))
    if not members:
        outcomes[0].result()
    team = Library(dataset, tuple(members))
    with local.one_thread():
        learnt = recipe.blend.learn(team.evidence)
    return Ensemble(team, msgspec.structs.replace(recipe, models=models), learnt, failures)
