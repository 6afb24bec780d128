"""From trained models and a recipe to their blend: the one way, for every interface."""

from ensemble_core.blends.method import FittedBlend
from ensemble_core.dataset.python_tables import read_python_table
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened import opened_ensemble
from ensemble_core.ensemble.opened_models import OpenedModels, opened_models, with_its_table
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.model_file import read_model
from ensemble_core.tables.frames import Table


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


def open_model(data: bytes, limited: bool = True, table: Table | None = None) -> FittedEnsemble:
    models = opened_models(read_model(data, limited))
    if table is not None:
        models = with_its_table(models, read_python_table(table, models.file.recipe.setup))
    return blend(models, models.file.recipe)
