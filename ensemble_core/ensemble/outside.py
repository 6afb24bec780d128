"""Blend predictions that were made elsewhere."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.blends.averaging import Optimised
from ensemble_core.dataset.dataset import Setup, prepare
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target, Task
from ensemble_core.ensemble.ensemble import Ensemble, Library
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BASELINE, BLEND, MOST_MODELS
from ensemble_core.models.given import GivenModel
from ensemble_core.models.training import Member
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables import roles
from ensemble_core.tables.frames import column_names, type_frame
from ensemble_core.tables.kinds import kind_of

FOLD_NAMES = ("fold", "kfold")


def blend_predictions(
    table: pd.DataFrame,
    target: str,
    *,
    drop: Sequence[str] = (),
    task: Task | None = None,
    positive: Any = None,
    seed: int = 0,
) -> Ensemble:
    """Blend a table of out-of-fold predictions: the target, and a column for each model.

    With two classes a column is the positive class's probability. With more, each model has a
    column for each class, named `model: label` or `model_label`. `predict` then takes a table
    with the same model columns.
    """
    setup = Setup(str(target), task, positive, column_names(drop), seed=seed)
    team = outside_team(type_frame(table, setup)[0], setup)
    return Ensemble(team, Recipe(team.dataset.setup), Optimised().learn(team.evidence))


def outside_team(table: pd.DataFrame, setup: Setup, gates: Sequence[str] = ()) -> Library:
    """Every numeric column is a model, but for ids, a fold column and any named as `gates`."""
    fold = next((name for name in table.columns if name.lower() in FOLD_NAMES), None)
    others = [name for name in table.columns if name not in (setup.target, fold, *setup.drop)]
    ids = [name for name in others if roles.is_id(name, table[name]) or name == "row"]
    used = [name for name in others if name not in ids and kind_of(table[name]) == "number"]
    setup = replace(
        setup,
        keep=tuple(used),
        ids=tuple(ids),
        drop=(*setup.drop, *(name for name in others if name not in (*used, *ids))),
        test_size=0.0,
        split=Split("group", fold) if fold and table[fold].nunique() > 1 else Split(),
    )
    dataset = prepare(table, setup)
    models = _by_model([name for name in used if name not in gates], dataset.target)
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"A blend needs from 2 to {MOST_MODELS} models, but found {len(models)}: "
            f"{listed(models) or 'none'}. Give each model a numeric column, and drop the others."
        )
    if dataset.target.is_binary and setup.positive is None:
        # The positive class is whichever the probabilities are for.
        given = dataset.rows.values[:, [dataset.position(names[-1]) for names in models.values()]]
        likelier = int(np.argmax([np.nanmean(given[dataset.y == side]) for side in (0, 1)]))
        dataset = prepare(table, replace(setup, positive=dataset.target.classes[likelier]))
    members = []
    for name, columns in models.items():
        name = f"{name} (uploaded)" if name in (BLEND, BASELINE) else name
        positions = tuple(map(dataset.position, columns))
        model = GivenModel(name, positions, len(dataset.target.classes), dataset.target.positive)
        key = key_of(dataset.digest, model)
        members.append(
            Member(name, model.predict(dataset.rows), key, (model,) * dataset.folds, model)
        )
    return Library(dataset, tuple(members))


def _by_model(columns: list[str], target: Target) -> dict[str, list[str]]:
    """Each model's columns, in the order of the classes."""
    found: dict[str, dict[object, str]] = {}
    for column in columns:
        for label in sorted(target.classes, key=lambda one: -len(str(one))):
            if match := re.fullmatch(rf"(.+?)[:_ .-]+{re.escape(str(label))}", column):
                found.setdefault(match[1], {})[label] = column
                break
    complete = {
        name: [parts[label] for label in target.classes]
        for name, parts in found.items()
        if len(parts) == target.outputs
    }
    alone = [name for name in columns if not any(name in parts for parts in complete.values())]
    if target.outputs <= 2:
        # Columns such as model_0 and model_1 are two models, unless there are two such pairs.
        return complete if len(complete) > 1 and not alone else {name: [name] for name in columns}
    if alone:
        raise InputError(
            f"With {target.outputs} classes, each model needs a column for every class, named like "
            f"'model: {target.classes[0]}'. These do not fit: {listed(alone)}. Rename or drop "
            "them, "
            "or choose regression."
        )
    return complete
