"""The Predict page's forecast: its picture, what is known ahead, and its download."""

import io

import pandas as pd
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.forecasting import Future
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.export import spreadsheets
from ensemble_core.storage.projects import Project, Upload
from ensemble_core.ui.predict.views import file_stem
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls, forecast
from ensemble_core.ui.widgets.board import Board

IS_PLANNING = Kept("planning", False)
TYPED = "what you typed"
MOST_TYPED_ROWS = 5000


def show(project: Project, board: Board, top: st.delta_generator.DeltaGenerator) -> None:
    ensemble = board.require_blend()
    future = forecast.future_of(project, board.models)
    with top:
        series = forecast.pick_series(future)
    try:
        st.markdown(f"**{plain(ensemble.usefulness)}**")
    except InputError as error:
        st.caption(plain(error))
    forecast.picture(board, future, series, 330)
    table = state.remember(
        f"forecast {ensemble.key} {future.key}", lambda: future.forecast(ensemble)
    )
    stem = f"{file_stem(project.name)}_forecast"
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.download_table("Download CSV", lambda: table, f"{stem}.csv", type="primary")
        controls.download(
            "Excel",
            lambda file: spreadsheets.write_excel(file, spreadsheets.to_arrow(table)),
            f"{stem}.xlsx",
        )
        if future.history.varying:
            st.button("What is known ahead", on_click=IS_PLANNING.set, args=(True,))
        history = future.history
        each = f" for each of {len(history.keys):,} series" * (len(history.keys) > 1)
        says = f"The next {history.calendar.in_words(history.ahead)}{each}, with ranges."
        st.caption(plain(" ".join([says, future.guess_notice, *future.cautions])), width="stretch")
    if IS_PLANNING.get():
        _plan_dialog(project.id, board.models)


def _to_fill_in(future: Future, usual: Future) -> pd.DataFrame:
    """One line a step, where every series has the same values."""
    history, inputs = usual.history, usual.models.inputs
    series, times, open_ = (
        [inputs[position].name for position in positions]
        for positions in (history.series, history.time_positions, history.varying)
    )
    table = future.table()
    for_all = table[[*times, *open_]].drop_duplicates()
    is_shared = len(for_all) == history.ahead and not controls.CHOSEN.get("plan by series")
    return (for_all if is_shared else table[[*series, *times, *open_]]).reset_index(drop=True)


def _use(models: TrainedModels, data: bytes, name: str) -> None:
    plan = Upload(state.visitor().hold(data), name)
    forecast.future_with(models, plan)
    state.mark(plan=plan)
    IS_PLANNING.set(False)


def _use_typed(models: TrainedModels, table: pd.DataFrame, key: str) -> None:
    table = table.astype(dict.fromkeys(table.select_dtypes("int64"), float))
    for row, edits in state.widget(key)["edited_rows"].items():
        for name, value in edits.items():
            table.loc[int(row), name] = value
    table.to_parquet(file := io.BytesIO())
    try:
        _use(models, file.getvalue(), TYPED)
    except InputError as error:
        state.tab().problem = str(error)


def _guess_again() -> None:
    state.mark(plan=None)
    IS_PLANNING.set(False)


@st.dialog("What is known ahead", width="medium", on_dismiss=lambda: IS_PLANNING.set(False))
def _plan_dialog(project_id: str, models: TrainedModels) -> None:
    project = state.visitor().workspace.find(project_id)
    if not (project and IS_PLANNING.get() and state.tab().is_allowed()) or state.tab().problem:
        IS_PLANNING.set(False)
        st.rerun()
    usual, future = forecast.future_with(models, None), forecast.future_of(project, models)
    open_ = {
        models.inputs[position].name: models.inputs[position] for position in usual.history.varying
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        source = f"from {project.plan.name}" if project.plan and future is not usual else "a guess"
        st.caption(
            plain(f"These are {source}. Double-click a value to change it."), width="stretch"
        )
        if usual.history.series:
            controls.switch("plan by series", "For each series")
    table = _to_fill_in(future, usual)
    if len(table) <= MOST_TYPED_ROWS:
        key = f"plan-{future.key}-{len(table)}"
        config = {
            name: st.column_config.SelectboxColumn(options=column.levels)
            if column.kind == "category"
            else st.column_config.NumberColumn(step=1e-9, format="plain")
            for name, column in open_.items()
            if column.kind != "date"
        }
        if usual.history.calendar.size >= 1:
            config |= dict.fromkeys(table.select_dtypes("datetime"), st.column_config.DateColumn())
        st.data_editor(
            table.astype(dict.fromkeys(table[list(open_)].select_dtypes("int64"), float)),
            key=key,
            hide_index=True,
            height=min(300, 40 + 28 * len(table)),
            row_height=28,
            disabled=[name for name in table if name not in open_],
            column_config=config,
        )
    with st.container(horizontal=True):
        if len(table) <= MOST_TYPED_ROWS:
            st.button("Use these", type="primary", on_click=_use_typed, args=(models, table, key))
        controls.download_table("To fill in elsewhere", lambda: table, "known_ahead.csv")
        if project.plan:
            st.button("Guess again", type="tertiary", on_click=_guess_again)
    controls.uploader("Or upload them", lambda data, name: _use(models, data, name))
