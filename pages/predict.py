"""What to do now: a ranked list, what it gains, and how new rows differ."""

import streamlit as st

from ensemble_core.ui.predict import downloads, forecast, rows, views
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
        is_forecast = board.models.history is not None
        if is_forecast and (
            project.new_rows is None or controls.CHOSEN.get(rows.VIEW) == "Forecast"
        ):
            with tabs:
                if project.new_rows:
                    controls.views(rows.VIEW, ["Forecast", "List", "How new rows differ"])
            forecast.show(project, board, top)
        elif (chosen := rows.choose_rows(project, ensemble, top)) is None:
            st.info(
                "Upload rows to score. Every row and column comes back, with the predictions "
                "added.",
                icon=":material/upload:",
            )
        else:
            has_gains = not is_forecast and (
                bool(ensemble.target.classes) or ensemble.target.sign > 0
            )
            names = ["List", *["Gains"] * has_gains, *["How new rows differ"] * bool(chosen.sheet)]
            with tabs:
                view = controls.views(
                    rows.VIEW, [*["Forecast"] * is_forecast, *names], default="List"
                )
            if view == "List":
                views.the_list(project, ensemble, chosen)
            elif view == "Gains":
                views.gains(project, board, chosen)
            else:
                views.differences(project, ensemble, chosen)
with offers, state.messages():
    downloads.downloads(project, board)
