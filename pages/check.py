"""Can the blend be trusted? Its fit, whom it fails, and the locked test rows."""

import streamlit as st

from ensemble_core.ui.check import views
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls, notices
from ensemble_core.ui.widgets.board import Board

project = projects.current()
with controls.header("Check", project):
    pass
project = projects.require()
board = Board.of(project)
with st.container(gap=None):
    notices.scope(project.chosen.setup, board.models.filtered_out, is_quiet=True)

left, right = st.columns([2, 7], gap="medium")
with left:
    board.show("check", picture=False)
with right, state.messages():
    board.require_blend()
    available = views.views_for(board.models)
    available[controls.views("check view", list(available))](project, board)
