"""Watch real models and their blend draw a boundary, on points that you choose."""

from functools import partial

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.lessons import points
from ensemble_core.lessons.playground import Scene
from ensemble_core.ui.lessons import scene_link
from ensemble_core.ui.lessons.maps import Maps
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls

scene, project, own = scene_link.current(), projects.current(), None
with (
    controls.header("Playground", about="Each map shows what a model would predict at every spot."),
    state.messages(),
):
    if project and project.recipe and project.can.can_train:
        if scene.shape == "table":
            dataset = projects.dataset(project)
            names = [one.name for one in dataset.columns if one.kind in ("number", "date")]
            if len(names) < 2:
                raise InputError("The playground needs a table with two columns of numbers.")
            pair = [
                scene_link.pick_column(side, names, names[at])
                for at, side in enumerate(("across", "up"))
            ]
            own = partial(points.from_table, dataset, pair[0], pair[1])
        else:
            own = partial(points.made_up, "blank", noise=0, seed=0)
if scene.shape == "table" and own is None:
    st.toast("This link is for a table that you do not have open, so here are made-up points.")
    scene = structs.replace(scene, shape=Scene().shape)
Maps(scene, scene_link.save, own=own).show(
    "playground", buttons=("resample", "best", "stack"), is_open=True
)
