"""Mix the models, and see whether the mix is really better."""

import streamlit as st

from ensemble_core.ui.blend import method_picker, panels
from ensemble_core.ui.session import ensembles, projects, state
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

project = projects.current()
with st.container(horizontal=True, vertical_alignment="bottom"):
    controls.title("Blend", project.name if project else "")
    if project and project.origin == "room" and projects.test_is_locked(project):
        st.page_link("pages/room.py", label="Submit this blend", icon=":material/send:")
    method_picker.share_link(project)
    method_picker.own_predictions()

project = projects.require()
assert project.recipe is not None
if project.origin == "model":
    st.info("A saved model's blend is fixed. These are its scores.")
    controls.scores_table(ensembles.ensemble_of(project).leaderboard)
    panels.test_rows(project, ensembles.ensemble_of(project))
    st.stop()

with st.container(gap=None):
    team = ensembles.team_of(project)
    panels.cautions(project, team)
left, right = st.columns([9, 5], gap="medium")
with left:
    method_picker.method_picker(team, project.recipe.blend)
    with st.container(gap=None):
        slot = st.container()
    with st.container(gap=None):
        board = Board.of(team, project.recipe, state.change_recipe)
    with slot:
        board.show("blend")
    if board.ensemble:
        panels.verdict(board.ensemble)
        method_picker.threshold_rule(board.ensemble)
with right:
    if board.ensemble:
        panels.side_panel(project, board.ensemble)
