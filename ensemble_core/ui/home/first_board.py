"""The first screen's blend board."""

from contextlib import suppress
from threading import Condition

import streamlit as st
from cachetools import cached
from msgspec import structs

from ensemble_core.blends.averaging import Weighted
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.ensemble.training import Trainer, train
from ensemble_core.jobs import local
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.families import Model
from ensemble_core.models.forest import DecisionTree, ExtraTrees
from ensemble_core.models.linear import Linear
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import ABILITIES
from ensemble_core.storage.workspace import Folder
from ensemble_core.tables.examples import EXAMPLES, example_path
from ensemble_core.tables.reading import read
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets.board import Board

EXAMPLE = "concrete"
# Quick to train, and different enough that each slider changes the picture.
WEIGHTS: dict[Model, float] = {
    BoostedTrees(leaves=3, learning_rate=0.3, rounds=120): 0.2,
    ExtraTrees(leaf_rows=1, column_share=1.0): 0.2,
    DecisionTree(depth=9, leaf_rows=2): 0.2,
    Linear(): 0.8,
}
START = Recipe(
    Setup(EXAMPLES[EXAMPLE].target),
    tuple(WEIGHTS),
    Weighted({model.label: weight for model, weight in WEIGHTS.items()}),
)
RECIPE = Kept("first board", START)


def board() -> Board:
    """A board of its own, so that playing here never touches the visitor's work."""
    with st.spinner("Training four small models…"):
        members = models()
    return Board(
        members,
        RECIPE.get(),
        lambda _, **changes: RECIPE.set(structs.replace(RECIPE.get(), **changes)),
        marks_goal=True,
    )


@cached({}, condition=Condition())
def models() -> TrainedModels:
    """Trained once, as the server starts, on threads: the worker processes start too slowly."""
    dataset = build_dataset(read(example_path(EXAMPLE)), START.setup)
    folder = Folder(ABILITIES["example"].shared_folder or "")
    with suppress(OSError):
        folder.path.mkdir(parents=True, exist_ok=True)
    with local.scheduling() as scheduler:
        found = train(dataset, START, Trainer(scheduler, folder.member))
    for trained in found.trained.values():
        state.lab().disk.submit(folder.save_member, trained)
    return found
