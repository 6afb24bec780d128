"""How work that ends later meets the choices that were made meanwhile. It never replaces one."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.models.families import Model
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.attempts import Attempt
from ensemble_core.storage.projects import SEARCH, Project


def with_result(now: Project, began: Project, result: Attempt, dataset: Dataset) -> Project:
    """Keep a search's result, and use it if only names or the threshold have changed since."""
    asked, found = began.chosen, result.recipe
    is_wanted = False
    if now.recipe and (now.options, now.recipe.setup) == (began.options, asked.setup):
        names = _renamed(asked.lineup(dataset), now.recipe.lineup(dataset))
        with suppress(InputError):  # The search has a model of that name.
            found = _with_names(found, names, dataset)
            asked = _with_names(asked, names, dataset)
            result = _with_recipe(result, found, names)
            is_wanted = _choices(now.recipe, dataset) == _choices(asked, dataset)
    now = now.with_attempt(result)
    if not is_wanted:
        return now
    after = now.with_recipe(
        SEARCH,
        blend=found.blend,
        models=found.models,
        model_ids=found.model_ids,
        also_tried=found.also_tried,
    )
    names = {model.label: model.label for model in found.models or ()}
    whole = (method for method in after.other_blends if method.with_names(names) == method)
    return structs.replace(after, other_blends=tuple(whole), train=True)


def _with_recipe(attempt: Attempt, recipe: Recipe, names: Mapping[str, str]) -> Attempt:
    """The same attempt, with some models renamed."""
    searched = attempt.searched and structs.replace(
        attempt.searched, own=tuple(names.get(name, name) for name in attempt.searched.own)
    )
    models = {names.get(name, name): digest for name, digest in attempt.models.items()}
    return structs.replace(attempt, recipe=recipe, models=models, searched=searched)


def as_seen(project: Project, seen: Recipe | None) -> Project:
    """For a change that is made on a page which shows `seen`. A result that has come in behind
    that page stays only as an attempt."""
    is_unseen = project.last_change == SEARCH and project.history[-1].recipe == seen
    return project.undone() if is_unseen else project


def _renamed(before: Mapping[int, Model], after: Mapping[int, Model]) -> dict[str, str]:
    return {
        model.label: after[id_].label
        for id_, model in before.items()
        if id_ in after and after[id_].fingerprint == model.fingerprint
    }


def _with_names(recipe: Recipe, names: Mapping[str, str], dataset: Dataset) -> Recipe:
    before = recipe.lineup(dataset)
    after = dict(before)
    for id_, model in before.items():
        if (name := names.get(model.label, model.label)) != model.label:
            after[id_] = structs.replace(model, name=name)
    return recipe.with_lineup(before, after)


def _choices(recipe: Recipe, dataset: Dataset) -> object:
    """All that using a result would replace."""
    models = {
        id_: (model.label, model.fingerprint) for id_, model in recipe.lineup(dataset).items()
    }
    return models, recipe.blend, recipe.metric
