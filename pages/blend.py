"""Mix the models, and see whether the mix is really better."""

import streamlit as st

from ensemble_core.ui.blend import method_picker, panels
from ensemble_core.ui.room import entries
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls, notices
from ensemble_core.ui.widgets.board import Board

project = projects.current()
about = (
    f"{project.title}: predicting {project.recipe.setup.target}"
    if project and project.recipe
    else ""
)
with controls.header("Blend", project, about):
    if project and projects.test_is_locked(project):
        entries.submit_button(project)
    if project and project.recipe and project.can.can_train:
        panels.keep_button(project)
    if project and project.can.is_bundled:
        panels.share_link(project)
    panels.own_predictions()

project = projects.require()
board = Board.of(project)
with st.container(gap=None):
    notices.leak_warnings(project, board.models.leaks, retrain=True)
    notices.scope(project.chosen.setup, board.models.filtered_out, is_quiet=True)

if board.models.history:
    panels.with_forecast(project, board)
    st.stop()

left, right = st.columns([9, 5], gap="medium")
if not board.models.has_scored_rows:
    with left:
        board.show("blend")
    with right:
        panels.without_rows(board)
    st.stop()
with left:
    method_picker.method_picker(project, board)
    board.show("blend")
    if board.blend:
        panels.verdict(board)
        if board.models.target.is_binary:
            method_picker.threshold_rule(board)
with right, state.messages():
    if board.blend:
        panels.side_panel(board)
