"""The first screen's blend board."""

from threading import Condition

import msgspec
import streamlit as st
from cachetools import cached

from ensemble_core.blends.averaging import Weighted
from ensemble_core.dataset.dataset import Setup, prepare
from ensemble_core.ensemble.ensemble import Library
from ensemble_core.jobs import local
from ensemble_core.models.families import Model
from ensemble_core.models.forest import DecisionTree, ExtraTrees, RandomForest
from ensemble_core.models.linear import Linear
from ensemble_core.models.training import member_key, training_work
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.examples import EXAMPLES, example
from ensemble_core.ui.session import ensembles, state
from ensemble_core.ui.widgets.board import Board

EXAMPLE = "concrete"
# Quick to train, and different enough that each slider changes the picture.
WEIGHTS: dict[Model, float] = {
    RandomForest(column_share=0.6): 0.2,
    ExtraTrees(leaf_rows=1, column_share=1.0): 0.2,
    DecisionTree(depth=9, leaf_rows=2): 0.2,
    Linear(): 0.8,
}
START = Recipe(
    Setup(EXAMPLES[EXAMPLE].target),
    tuple(WEIGHTS),
    Weighted({model.label: weight for model, weight in WEIGHTS.items()}),
)


@cached({}, condition=Condition())
def team() -> Library:
    """Trained once, as the server starts, on threads: the worker processes start too slowly."""
    dataset, folder = prepare(example(EXAMPLE), START.setup), state.folder(ensembles.EXAMPLES_OWNER)
    members = []
    for model in WEIGHTS:
        member = folder.member(member_key(dataset, model)) or local.run(
            training_work(dataset, model)
        )
        state.lab().disk.submit(folder.save_member, member)
        members.append(msgspec.structs.replace(member, name=model.label))
    return Library(dataset, tuple(members))


def board() -> Board:
    """A board of its own, so that playing here never touches the visitor's work."""
    recipe = state.scratch("home", START)
    with st.spinner("Training four small models…"):
        members = team()
    return Board.of(
        members,
        recipe,
        lambda **changes: state.set_scratch("home", msgspec.structs.replace(recipe, **changes)),
    )
