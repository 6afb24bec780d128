"""What to do now: a ranked list, what it gains, and how new rows differ."""

import streamlit as st

from ensemble_core.ui.predict import downloads, rows, views
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

project = projects.current()
with controls.header("Predict", project):
    downloads.open_saved()
project = projects.require()
board = Board.of(project, redraws_page=True)
board.require_blend()

main, aside = st.columns([4, 1], gap="medium")
with aside:
    rows.upload_box(board.models)
    st.markdown("**Take it home**")
    downloads.refit_choice(project, board.models)
    offers = st.container()
with main:
    ensemble = board.require_blend()
    top = st.container(horizontal=True, vertical_alignment="center")
    with top:
        tabs = st.container(width="content")
    with state.messages():
        if (chosen := rows.choose_rows(project, ensemble, top)) is None:
            st.info(
                "Upload rows to score. Every row and column comes back, with the predictions "
                "added.",
                icon=":material/upload:",
            )
        else:
            has_gains = bool(ensemble.target.classes) or ensemble.target.sign > 0
            with tabs:
                view = controls.views(
                    "predict view",
                    ["List", *["Gains"] * has_gains, *["How new rows differ"] * bool(chosen.sheet)],
                )
            if view == "List":
                views.the_list(project, ensemble, chosen)
            elif view == "Gains":
                views.gains(project, board, chosen)
            else:
                views.differences(project, ensemble, chosen)
with offers, state.messages():
    downloads.downloads(project, board)
