"""A forecast's picture, which follows the weights."""

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.forecasting import Future
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.export.scoring import open_new_rows
from ensemble_core.figures.forecast import path
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.projects import Project, Upload
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

TOTAL = -1


def future_with(models: TrainedModels, plan: Upload | None) -> Future:
    usual = state.remember(key_of("usual future", models.key), lambda: Future.of(models))
    if plan is None:
        return usual

    def planned() -> Future:
        names = [column.name for column in models.inputs[: usual.history.own]]
        sheet = open_new_rows(state.visitor().file(plan.source), names, plan.options)
        return usual.planned(sheet.columns(), sheet.decimal_hint, plan.options)

    return state.remember(key_of("planned future", models.key, plan), planned)


def future_of(project: Project, models: TrainedModels) -> Future:
    """Under the project's plan, unless that is for other steps or columns than these."""
    try:
        return future_with(models, project.plan)
    except InputError:
        return future_with(models, None)


def pick_series(future: Future) -> int | None:
    names = future.names
    if len(names) < 2:
        return 0
    chosen = controls.remembered(
        st.selectbox,
        "series",
        "Series",
        [TOTAL, *range(len(names))],
        format_func=lambda place: (
            f"All {len(names):,} together" if place == TOTAL else names[place]
        ),
        longest=40,
        width=240,
        label_visibility="collapsed",
    )
    return None if chosen == TOTAL else int(chosen)


def picture(board: Board, future: Future, series: int | None, height: int) -> None:
    board.followers.chart("forecast", lambda ensemble: future.path(ensemble, series), path, height)
