"""Blend predictions that were made elsewhere."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.columns import position_of
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import MAX_CLASSES, TARGET_NAMES, Target, could_be_codes
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BASELINE, BLEND, MOST_MODELS
from ensemble_core.models.given import GivenModel
from ensemble_core.models.member import Member, Trained
from ensemble_core.tables import roles
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.reading import Reading

FOLD_NAMES = ("fold", "kfold")


def guess_truth(table: pd.DataFrame) -> str | None:
    """Which column the others predict, by its values. None if they leave that open."""
    names = [
        name
        for name in table
        if name.lower() not in (*FOLD_NAMES, "row") and not roles.is_id(name, table[name])
    ]
    numbers = table[[name for name in names if kind_of(table[name]) == "number"]][:5000].dropna()
    labels = [
        name
        for name in names
        if kind_of(table[name]) == "category" and table[name].nunique() <= MAX_CLASSES
    ]
    named = [name for name in names if name.lower() in (*TARGET_NAMES, "y", "truth", "y_true")]
    has_chances = (
        numbers.apply(lambda values: values.between(0, 1).all() and (values % 1).any()).sum() > 1
    )
    labels = labels * bool(has_chances)
    # Predictions are seldom whole numbers, and agree with each other more than with the truth.
    whole = [name for name in numbers if (numbers[name] % 1 == 0).all()]
    classes = [name for name in whole if has_chances and numbers[name].nunique() <= MAX_CLASSES]
    numbers = numbers[[name for name in numbers if _has_likenesses(numbers, name)]]
    for found in (named, list({*labels, *classes, *(name for name in whole if name in numbers)})):
        if len(found) == 1:
            return str(found[0])
    if numbers.shape[1] > 2 and not labels:
        apart = (1 - numbers.corr()).where(~np.eye(numbers.shape[1], dtype=bool)).min().nlargest(2)
        is_widest = numbers.std().idxmax() == apart.index[0]
        return str(apart.index[0]) if is_widest and apart.iloc[0] > 2 * apart.iloc[1] else None
    return None


def _has_likenesses(numbers: pd.DataFrame, name: str) -> bool:
    """Whether two other columns are on its scale, as a truth and its predictions are."""
    gaps = numbers.drop(columns=name).sub(numbers[name], axis=0).pow(2).mean()
    return bool(
        (gaps < 2 * np.maximum(numbers[name].var(), numbers.drop(columns=name).var())).sum() > 1
    )


def outside_models(reading: Reading, setup: Setup, gates: Sequence[str] = ()) -> TrainedModels:
    """Every numeric column is a model, but for ids, a fold column and any named as `gates`."""
    table = reading.table
    setup = replace(setup.keeping_formulas(()), where=None)
    fold = next((name for name in table.columns if name.lower() in FOLD_NAMES), None)
    others = [
        name
        for name in table.columns
        if name not in (setup.target, fold, setup.weight, *setup.drop)
    ]
    ids = [
        name
        for name in others
        if name in setup.ids
        or (name not in setup.keep and (roles.is_id(name, table[name]) or name == "row"))
    ]
    used = [name for name in others if name not in ids and kind_of(table[name]) == "number"]
    setup = replace(
        setup,
        keep=tuple(used),
        ids=tuple(ids),
        drop=(*setup.drop, *(name for name in others if name not in (*used, *ids))),
        test_size=0.0,
        split=Split("group", fold) if fold and table[fold].nunique() > 1 else Split(),
    )
    if (
        setup.task is None
        and kind_of(table.get(setup.target, pd.Series())) == "number"
        and table[setup.target].nunique() > 2
    ):
        are_chances = table[used].stack().between(0, 1).all() and could_be_codes(
            table[setup.target]
        )
        setup = replace(setup, task="classification" if are_chances else "regression")
    dataset = build_dataset(reading, setup)
    models = _by_model([name for name in used if name not in gates], dataset.target)
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"A blend needs from 2 to {MOST_MODELS} models, but found {len(models)}: "
            f"{listed(models) or 'none'}. Give each model a numeric column, and drop the others."
        )
    if dataset.target.is_binary and setup.positive is None:
        # The positive class is whichever the probabilities are for.
        given = dataset.rows.values[
            :, [position_of(dataset.columns, names[-1]) for names in models.values()]
        ]
        likelier = int(np.argmax([np.nanmean(given[dataset.y == side]) for side in (0, 1)]))
        dataset = build_dataset(reading, replace(setup, positive=dataset.target.classes[likelier]))
    # Predictions made elsewhere are blended as they came, on either side of zero.
    dataset = dataclasses.replace(dataset, target=replace(dataset.target, sign=0))
    members = []
    for slot, (name, columns) in enumerate(models.items()):
        name = f"{name} (uploaded)" if name in (BLEND, BASELINE) else name
        positions = tuple(position_of(dataset.columns, one) for one in columns)
        model = GivenModel(name, positions, len(dataset.target.classes), dataset.target.positive)
        key = key_of(dataset.digest, model)
        member = Member(
            name, key, dataset.target.outputs, (model,) * dataset.folds, model, slot=slot
        )
        members.append(Trained(member, model.predict(dataset.rows)))
    return TrainedModels.of(dataset, members)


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
