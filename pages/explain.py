"""Show why the blend predicts what it does: for one row, and overall."""

import streamlit as st

from ensemble_core.ui.explain import charts, row_picker
from ensemble_core.ui.session import ensembles, projects, state
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

project = projects.current()
controls.title("Explain", project.name if project else "")
project = projects.require()
assert project.recipe is not None
if project.origin == "predictions":
    st.info(
        "Uploaded predictions come with no model to question. Train on a table to see explanations."
    )
    st.page_link("pages/data.py", label="Choose a table", icon=":material/table:")
    st.stop()

with st.container(gap=None):
    team = ensembles.team_of(project)
left, right = st.columns([1, 2], gap="medium")
with left:
    if project.origin == "model":
        ensemble = ensembles.ensemble_of(project)
    else:
        slot = st.container()
        board = Board.of(team, project.recipe, state.change_recipe)
        with slot:
            board.show("explain", picture=False)
        ensemble = board.require_ensemble()

with right:
    view = controls.views("Explain view", list(charts.FOR_ONE_ROW | charts.OVERALL))
if view in charts.FOR_ONE_ROW:
    with left:
        place = row_picker.pick(ensemble)
    with right, state.messages():
        charts.one_row(ensemble, place, view)
else:
    with right, state.messages():
        charts.OVERALL[view](ensemble)
