"""From trained models and a recipe to their blend: the one way, for every interface."""

from ensemble_core.blends.method import FittedBlend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened import OpenedModels, opened_ensemble, opened_models
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.model_file import read_model


def blend(
    models: TrainedModels,
    recipe: Recipe,
    run: Run | None = None,
    learnt: FittedBlend | None = None,
) -> FittedEnsemble:
    """`learnt` holds a blend still, as while its threshold is dragged."""
    if isinstance(models, OpenedModels):
        return opened_ensemble(models, recipe, run, learnt)
    return FittedEnsemble(models, recipe, models.evaluate(recipe, run, learnt), run)


def open_model(data: bytes, limited: bool = True) -> FittedEnsemble:
    file = read_model(data, limited)
    return blend(opened_models(file), file.recipe)
