"""The families on offer, and the models that one click trains."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.models.bagging import Bagging, BagModel, Learner
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.family import Family
from ensemble_core.models.forecasters import CorrectedModel, LastSeason, Smoothing, SumModel, Theta
from ensemble_core.models.forest import RandomForest
from ensemble_core.models.given import GivenModel
from ensemble_core.models.levelled import LevelledModel, RecentLevel
from ensemble_core.models.linear import Linear
from ensemble_core.models.net import NeuralNet
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.text import TextModel, Words
from ensemble_core.models.tree_model import TreeModel

# The table of families. Menus, checks and links are derived from it.
Model = Learner | Bagging | Words | RecentLevel | LastSeason | Smoothing | Theta
FittedModel = (
    TreeModel
    | NetModel
    | BagModel
    | TextModel
    | GivenModel
    | LevelledModel
    | SumModel
    | CorrectedModel
)
FAMILIES: tuple[type[Model], ...] = get_args(Model)
LEARNERS: tuple[type[Learner], ...] = get_args(Learner)
MOST_MODELS, MOST_TRIED = 12, 60
BLEND, BASELINE = "Blend", "No model"


def default_models(dataset: Dataset) -> tuple[Model, ...]:
    """Models that make different mistakes, which is what a blend gains from."""
    if dataset.history:
        # Rows share their origins, so a few held-out ones cannot say when to stop.
        trees = BoostedTrees(10, 0.04, 100, 0.6, random_cuts=True, leaf_rows=30)
        return (LastSeason(), Smoothing(), Theta(), trees, NeuralNet(), Linear())
    kinds = {column.kind for column in dataset.columns}
    readers: tuple[Model, ...] = (Words(),) if "text" in kinds else ()
    if kinds == {"text"}:
        return readers
    smooth = NeuralNet(name="Smooth net", ramps=2)
    level = (RecentLevel(),) if dataset.timeline else ()
    return (RandomForest(), BoostedTrees(), NeuralNet(), smooth, Linear(), *readers, *level)


def checked_models(models: Sequence[Model], most: int = MOST_MODELS) -> tuple[Model, ...]:
    """Valid models with distinct names. Repeats of an unnamed family are numbered."""
    if not 1 <= len(models) <= most:
        raise InputError(f"Choose from 1 to {most} models, not {len(models)}.")
    named: list[Model] = []
    for model in models:
        if not isinstance(model, Family):
            examples = listed((f"ec.{family.__name__}()" for family in FAMILIES), 12)
            raise InputError(
                f"{model!r} is not a model. Give a scikit-learn estimator, or one of {examples}."
            )
        model.check()
        taken = {BLEND, BASELINE, *(one.label for one in named)}
        if model.name in taken:
            raise InputError(f"The name '{model.name}' is taken. Choose another.")
        number = 1
        while model.label in taken:
            number += 1
            model = replace(model, name=f"{model.usual_name} {number}")
        named.append(model)
    return tuple(named)
