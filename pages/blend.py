"""Mix the models, and see whether the mix is really better."""

import streamlit as st

from ensemble_core.ui import ensembles, projects, state, widgets
from ensemble_core.ui.board import Board
from ensemble_core.ui.views import blending, methods

project = projects.current()
with st.container(horizontal=True, vertical_alignment="bottom"):
    widgets.title("Blend", project.name if project else "")
    if project and project.origin == "room" and projects.test_is_locked(project):
        st.page_link("pages/room.py", label="Submit this blend", icon=":material/send:")
    methods.share_link(project)
    methods.own_predictions()

project = projects.require()
assert project.recipe is not None
if project.origin == "model":
    st.info("A saved model's blend is fixed. These are its scores.")
    widgets.scores_table(ensembles.ensemble_of(project).leaderboard)
    blending.test_rows(project, ensembles.ensemble_of(project))
    st.stop()

with st.container(gap=None):
    team = ensembles.team_of(project)
    blending.cautions(project, team)
left, right = st.columns([9, 5], gap="medium")
with left:
    methods.method_picker(team, project.recipe.blend)
    with st.container(gap=None):
        slot = st.container()
    with st.container(gap=None):
        board = Board.of(team, project.recipe, state.change_recipe)
    with slot:
        board.show("blend")
    if board.ensemble:
        blending.verdict(board.ensemble)
        methods.threshold_rule(board.ensemble)
with right:
    if board.ensemble:
        blending.side_panel(project, board.ensemble)
