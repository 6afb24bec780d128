"""What stands around the blend board: the verdict, the charts, the ladder and the ways in and
out."""

from dataclasses import replace
from functools import partial
from typing import cast

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ensemble_core import figures
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened_models import OpenedModels
from ensemble_core.evaluation.ladder import ladder_methods, ladder_table
from ensemble_core.figures.diagnostics import diagnostics_for
from ensemble_core.jobs.work import key_of
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.projects import Project
from ensemble_core.ui.blend import method_picker
from ensemble_core.ui.data import source
from ensemble_core.ui.session import keeping, projects, state, training, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls, forecast
from ensemble_core.ui.widgets.board import Board

HEIGHT = 440
KEEPING_SECONDS = 3
BROUGHT = Kept("brought predictions", False)


def verdict(board: Board) -> None:
    if len(board.models.names) < 2:
        st.info(
            "There is only one model, so there is nothing to mix. Add another on the Train page."
        )
        return
    board.followers.sentence(
        "verdict",
        _verdict_with_advice,
        style="strong",
        more=lambda one: one.verdict.detail(one.evaluation.metric),
    )


def without_rows(board: Board) -> None:
    """For a model file, which predicts under any weights but can score only its own."""
    assert isinstance(board.models, OpenedModels)
    saved = board.models.file.recipe
    st.info(
        "This model file holds no rows. Weights that you set are used to predict and explain, but "
        "have no score. To score them, open the table that it was trained on, on the Data page, "
        "and then choose this model again. Or save the model with rows."
    )
    st.button(
        "Back to the saved blend",
        on_click=state.change_recipe,
        args=("going back",),
        kwargs={"blend": saved.blend, "threshold": saved.threshold, "metric": saved.metric},
        disabled=board.recipe == saved,
    )


def with_forecast(project: Project, board: Board) -> None:
    """The whole page, with the forecast as its picture."""
    has_rows = board.models.has_scored_rows
    if has_rows:
        method_picker.method_picker(project, board)
    left, right = st.columns([2, 5], gap="medium")
    with left:
        board.show("blend", picture=False)
        if not has_rows:
            without_rows(board)
        elif board.blend:
            verdict(board)
    with right, state.messages():
        charts = diagnostics_for(board.require_blend(), "blend") if has_rows else {}
        future = forecast.future_of(project, board.models)
        with st.container(horizontal=True, vertical_alignment="center"):
            view = controls.views("forecast view", ["Forecast", *charts, *["Ladder"] * has_rows])
            series = forecast.pick_series(future) if view == "Forecast" else None
        if view == "Forecast":
            if has_rows:
                board.followers.sentence("usefulness", lambda one: one.usefulness)
            forecast.picture(board, future, series, HEIGHT - 90)
        elif view in charts:
            board.followers.diagnostic("side", charts[view], HEIGHT - 90)
        else:
            _ladder(board)


def side_panel(board: Board) -> None:
    charts = diagnostics_for(board.require_blend(), "blend")
    view = controls.views("blend view", [*charts, "Ladder"])
    if view in charts:
        board.followers.diagnostic("side", charts[view], HEIGHT)
    else:
        _ladder(board)


def _ladder(board: Board) -> None:
    ensemble = board.require_blend()
    chosen = cast(BlendMethod, ensemble.evaluation.method)
    # The chosen method stands in for the usual one of its kind.
    methods = [
        chosen if one.title == chosen.title and not chosen.is_by_hand else one
        for one in ladder_methods(board.out_of_fold)
    ]
    with st.container():
        key = key_of(
            "ladder",
            ensemble.models.key,
            ensemble.evaluation.metric.key,
            ensemble.evaluation.rule,
            methods,
        )
        usual = state.lab().memory.get(key)
        if usual is None:
            usual = replace(
                ensemble, runner=partial(waiting.run, label="Trying every method")
            ).ladder(methods)
            state.lab().memory.put(key, usual, state.visitor().id)

    def with_the_chosen(latest: FittedEnsemble) -> pd.DataFrame:
        if latest.evaluation.method in methods:
            return usual
        return latest.evaluation.described(pd.concat([usual, ladder_table([latest.evaluation])]))

    def draw(table: pd.DataFrame, _: object) -> go.Figure:
        return figures.ladder(table, table.index[-1] if len(table) > len(usual) else chosen.title)

    board.followers.chart("ladder", with_the_chosen, draw, HEIGHT - 70)
    best = methods[int(usual["loss"].argmin())]
    st.button(
        f"Use {best.title.lower().replace('stacknet', 'StackNet')}",
        on_click=state.change_recipe,
        args=("the method",),
        kwargs={"blend": best},
        disabled=best == chosen,
    )


def keep_button(project: Project) -> None:
    def keep() -> None:
        visitor = state.visitor()
        latest = visitor.workspace.find(project.id) or project  # A drag may not have redrawn this.
        progress = training.ProjectTraining(latest)
        if progress.refresh() < len(progress.keys):
            st.toast("Train the models first.")
            return
        keeping.wait_until_kept(visitor, KEEPING_SECONDS)
        keeping.keep_when_finished(visitor, latest, progress, "blend")
        is_in = keeping.wait_until_kept(visitor, KEEPING_SECONDS)
        kept = keeping.in_use(visitor.workspace.find(project.id) or latest, progress)
        name = f"as {kept.title}" if kept and is_in else "among the attempts"
        st.toast(plain(f"It is kept {name}, on Train."))

    st.button("Keep this blend", icon=":material/bookmark:", type="tertiary", on_click=keep)


def own_predictions() -> None:
    if BROUGHT.get():
        BROUGHT.set(False)
        st.switch_page("pages/data.py")

    def receive(data: bytes, name: str) -> None:
        source.receive("predictions", data, name)
        BROUGHT.set(True)

    with st.popover("Bring your own predictions", icon=":material/upload:", type="tertiary"):
        st.write(
            "Upload a table with the target and one column of out-of-fold predictions for each "
            "model. "
            "For two classes, give the positive class's probability; for more, name columns "
            "like `model: label`."
        )
        controls.uploader("Out-of-fold predictions", receive)


def share_link(project: Project) -> None:
    # It is drawn when opened, so that it has the latest weights.
    popover = st.popover(
        "Link", icon=":material/link:", type="tertiary", key="link", on_change="rerun"
    )
    if popover.open:
        with popover:
            st.write("This link opens the same example, models, seed and weights.")
            address = hosting.address or (st.context.url or "").rsplit("/", 1)[0]
            st.code(
                f"{address}/blend?{projects.link_query(project)}", None, wrap_lines=True, width=460
            )


def _verdict_with_advice(ensemble: FittedEnsemble) -> str:
    evaluation, verdict = ensemble.evaluation, ensemble.verdict
    looks_better = evaluation.metric.sign * (evaluation.tuning_score - verdict.rival_score) < 0
    if verdict.word != "worse" or not looks_better:
        return verdict.sentence()
    fair = evaluation.metric.show(evaluation.fair_score)
    return (
        f"{verdict.sentence()} Away from the rows that tuned it, it scores {fair}. "
        f"Try Solo on {verdict.rival}."
    )
