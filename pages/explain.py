"""Show why the blend predicts what it does: for one row, and overall."""

import streamlit as st

from ensemble_core.ui.explain import charts, row_picker
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

project = projects.current()
with controls.header("Explain", project):
    pass
project = projects.require()
board = Board.of(project)
if not board.models.can_explain:
    st.info(
        "Uploaded predictions come with no model to question. Train on a table to see explanations."
    )
    st.page_link("pages/data.py", label="Choose a table", icon=":material/table:")
    st.stop()

left, right = st.columns([1, 2], gap="medium")
with left:
    board.show("explain", picture=False)
with right, state.messages():
    board.require_blend()
    view = controls.views("explain view", [*charts.FOR_ONE_ROW, *charts.OVERALL])
    if view in charts.FOR_ONE_ROW:
        with left:
            subject = row_picker.pick(board)
        charts.FOR_ONE_ROW[view](board, subject)
    else:
        charts.OVERALL[view](board)
