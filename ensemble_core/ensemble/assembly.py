"""From a dataset and a recipe to members and their blend: the one way, for every interface."""

from collections.abc import Mapping
from typing import cast

from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.method import FittedBlend, Method
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble.trained_models import Run, TrainedModels
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Shared, Work, key_of
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import metric_for
from ensemble_core.models.families import Model
from ensemble_core.models.member import Trained
from ensemble_core.pipeline.recipe import Recipe

SET_ASIDE, FAILED = "was set aside: ", "did not train, and was left out: "


def to_train(dataset: Dataset, recipe: Recipe) -> dict[int, Model]:
    """The recipe's models by id, but for those that cannot do what the setup asks.

    Those that a search also tried have ids below zero.
    """
    lineup, training = recipe.lineup(dataset.columns), dataset.training_set()
    usable = {id_: model for id_, model in lineup.items() if not model.unsupported_reason(training)}
    if not usable:
        model = next(iter(lineup.values()))
        raise InputError(
            f"'{model.label}' cannot be used: {model.unsupported_reason(training)}. "
            "Add another model."
        )
    others = {
        -number: model
        for number, model in enumerate(recipe.also_tried, 1)
        if not model.unsupported_reason(training)
    }
    return usable | others


def gather(
    dataset: Dataset, recipe: Recipe, outcomes: Mapping[int, Trained | str]
) -> TrainedModels:
    """`outcomes` has each finished model by id, or why it failed."""
    trained, absent, training = [], {}, dataset.training_set()
    for id_, model in recipe.lineup(dataset.columns).items():
        if unsupported_reason := model.unsupported_reason(training):
            absent[model.label] = f"{SET_ASIDE}{unsupported_reason}."
        elif isinstance(outcome := outcomes.get(id_), str):
            absent[model.label] = f"{FAILED}{outcome}"
        elif outcome is not None:
            member = structs.replace(outcome.member, name=model.label, slot=id_)
            trained.append(Trained(member, outcome.out_of_fold))
    others = [
        one
        for id_, one in sorted(outcomes.items(), reverse=True)
        if id_ < 0 and isinstance(one, Trained)
    ]
    return TrainedModels.of(dataset, trained, absent, others)


def judged(models: TrainedModels, recipe: Recipe, metric: Metric | None = None) -> OutOfFold:
    """The out-of-fold predictions under the recipe's metric, or one from Python, and its
    threshold."""
    metric = metric_for(
        metric or recipe.metric or models.own_metric or recipe.setup.metric,
        models.target,
        models.out_of_fold.y,
    )
    return models.judged_by(
        metric, metric.threshold if recipe.threshold is None else recipe.threshold
    )


def learning_work(
    models: TrainedModels, out_of_fold: OutOfFold, method: Method
) -> Work[FittedBlend]:
    rule = None if out_of_fold.metric.has_row_losses else out_of_fold.targets.threshold
    key = key_of("judged", models.key, out_of_fold.metric.key, rule)
    return Work.single(key_of(key, method), _learn, method, Shared(key, out_of_fold))


def _learn(method: Method, out_of_fold: OutOfFold) -> FittedBlend:
    with local.one_blas_thread:
        return method.learn(out_of_fold)


def evaluate(models: TrainedModels, recipe: Recipe, metric: Metric | None, run: Run) -> Evaluation:
    out_of_fold, method = judged(models, recipe, metric), recipe.blend
    if absent := models.absent:  # A model that failed has no say.
        named = {*getattr(method, "weights", ()), *models.names} - set(absent)
        method = cast(BlendMethod, method.with_names({name: name for name in named}))
    if method.cost == "none":
        return Evaluation(out_of_fold, method, method.learn(out_of_fold))
    return Evaluation(out_of_fold, method, run(learning_work(models, out_of_fold, method)))
