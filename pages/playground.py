"""Watch real models and their blend draw a boundary, on points that you choose."""

from functools import partial

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import points
from ensemble_core.lessons.playground import Scene
from ensemble_core.ui.lessons import scene_link
from ensemble_core.ui.lessons.maps import Maps
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls

scene, project, own = scene_link.current(), projects.current(), None
has_table = bool(project and project.recipe and project.can.can_train)
table = key_of(projects.table_digest(project))[:8] if project and has_table else ""
is_for_another = scene.shape == "table" and (not table or scene.table != table)
if is_for_another:
    scene = structs.replace(scene, shape=Scene().shape, strokes=b"", table="another")
with (
    controls.header("Playground", about="Each map shows what a model would predict at every spot."),
    state.messages(),
):
    if project and scene.shape == "table":
        dataset = projects.dataset(project)
        names = [one.name for one in dataset.columns if one.kind in ("number", "date")]
        if len(names) < 2:
            raise InputError("The playground needs a table with two columns of numbers.")
        pair = [
            scene_link.pick_column(side, names, names[at])
            for at, side in enumerate(("across", "up"))
        ]
        own = partial(points.from_table, dataset, pair[0], pair[1])
    elif has_table:
        own = partial(points.made_up, "blank", noise=0, seed=0)
with st.container():
    if is_for_another:
        st.info(
            "These settings are for a table that you do not have open, so the points are made up."
        )
Maps(scene, scene_link.save, own=own, table=table).show(
    "playground", buttons=("resample", "best", "stack"), is_open=True
)
