"""Formulas worth trying: sums and ratios that help small boosted trees.

Choosing a formula by the scored rows would flatter its score. So each fold searches its own
training rows, and a formula is offered only if every fold would have chosen it.
"""

from typing import NamedTuple

import numpy as np

from ensemble_core.dataset.dataset import Dataset
from ensemble_core.formulas.syntax import name_in_formula
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.models.derived import Derived, useful_derived

MOST_SUGGESTIONS = 3


class Suggestion(NamedTuple):
    name: str  # The formula in words.
    formula: str


def suggestions_work(dataset: Dataset) -> Work[list[Suggestion]]:
    shared = Shared(dataset.digest, dataset)
    steps = [Step(_useful_in, (shared, fold)) for fold in range(dataset.folds)]
    names = [column.name for column in dataset.columns]

    def agreed(by_fold: list[dict[Derived, float]]) -> list[Suggestion]:
        shared_by_all = [one for one in by_fold[0] if all(one in found for found in by_fold)]
        chosen: list[Derived] = []
        for one in sorted(shared_by_all, key=lambda one: -min(found[one] for found in by_fold)):
            if all(len({*one.sources} & {*other.sources}) < 2 for other in chosen):
                chosen.append(one)
        return [_suggestion(one, names) for one in chosen[:MOST_SUGGESTIONS]]

    return Work(key_of("suggestions", dataset.digest), steps, agreed)


def _useful_in(dataset: Dataset, fold: int) -> dict[Derived, float]:
    training = dataset.training_set(fold).at_most(4000, 0)
    sources = dataset.feature_map.sources
    kinds = {
        position: column.kind
        for position, column in enumerate(training.columns)
        if column.kind in ("number", "category") and position not in training.monotone
        if isinstance(sources[position], int | str)
    }
    if list(kinds.values()).count("number") < 2:
        return {}
    targets = training.targets()
    targets = targets[:, 1:] if training.classes == 2 else targets[:, :4]
    spread = targets.std(axis=0)
    targets = (targets - targets.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return useful_derived(training.rows.values, kinds, targets, dataset.setup.seed)


def _suggestion(derived: Derived, names: list[str]) -> Suggestion:
    signs = {"ratio": ["/"], "product": ["*"]}.get(derived.kind)
    signs = signs or ["+" if factor > 0 else "-" for factor in derived.factors[1:]]
    words = {"+": "plus", "-": "minus", "*": "times", "/": "per"}
    first, *others = (names[source] for source in derived.sources)
    name, formula = first, name_in_formula(first)
    for sign, other in zip(signs, others, strict=True):
        name += f" {words[sign]} {other}"
        formula += f" {sign} {name_in_formula(other)}"
    return Suggestion(name, formula)
