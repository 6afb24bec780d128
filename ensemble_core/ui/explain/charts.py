"""The Explain page's charts. Each asks the members once, then follows the weights by arithmetic."""

import numpy as np
import pandas as pd
import streamlit as st

from ensemble_core import figures
from ensemble_core.explain.alternatives import MOST_COLUMNS
from ensemble_core.explain.dependence import Dependence
from ensemble_core.explain.shapley import Explanation, Swarm
from ensemble_core.explain.words import MOST_WORDS
from ensemble_core.ui.explain import row_picker
from ensemble_core.ui.explain.row_picker import Subject
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import OUT_OF_FOLD, plain
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

HEIGHT = 440
CHANGEABLE = Kept[tuple[str, ...] | None]("changeable", None)


def _heading(board: Board, subject: Subject, output: int | None = None) -> None:
    more = OUT_OF_FOLD if subject.fold >= 0 else ""
    board.followers.sentence(
        "heading",
        lambda one: row_picker.heading(one, subject, output),
        style="strong",
        more=lambda _: more,
    )


def waterfall(board: Board, subject: Subject) -> None:
    ensemble = board.require_blend()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading = st.container()
        output = controls.pick_class(ensemble.target, likeliest=True)
        by_model = bool(ensemble.evaluation.blend.average_shares) and controls.switch(
            "by model", "By model", wrap=False
        )
    if output is None:  # It stays on one class while the weights move.
        output = int(ensemble.predictor.blended(subject.row, subject.fold).argmax())
        board.redraws_page = True  # Another may be the likeliest on release.
    with heading:
        _heading(board, subject, output)
    draw = figures.waterfall_by_model if by_model else figures.waterfall
    has_words = _words(board, subject, output)
    with st.container(key="explain-picture"):
        board.followers.chart(
            "waterfall",
            lambda one: one.explain(subject.row, subject.fold, output),
            lambda found, like: draw(found, like=like),
            HEIGHT - 100 - 90 * has_words,
            is_weighted_sum=True,
            table=Explanation.table,
        )
    row_picker.what_if(ensemble, subject)


def alternatives(board: Board, subject: Subject) -> None:
    ensemble = board.require_blend()
    _heading(board, subject)
    names = [one.name for one in ensemble.predictor.inputs if one.kind != "text"]
    if (chosen := CHANGEABLE.get(subject.scope)) is None:
        bars = ensemble.explain(subject.row, subject.fold).contributions
        chosen = tuple(bars[names].abs().nlargest(3).index)
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        controls.bound(
            st.multiselect,
            "changeable",
            "Columns that you could change",
            list(chosen),
            lambda names: CHANGEABLE.set(tuple(names), subject.scope),
            options=names,
            longest=36,
            max_selections=MOST_COLUMNS,
        )
        goal = None
        if not ensemble.target.classes:
            goal = controls.remembered(
                st.segmented_control,
                "goal",
                "Goal",
                ["up", "down"],
                format_func={"up": "Raise it", "down": "Lower it"}.get,
                required=True,
                label_visibility="collapsed",
            )
    if chosen:
        board.followers.chart(
            "alternatives",
            lambda one: one.alternatives(subject.row, subject.fold, chosen, goal=goal),
            lambda table, _: figures.alternatives(table),
            HEIGHT - 100,
            table=lambda found: found[["words", "prediction"]],
        )


def importance(board: Board) -> None:
    members = controls.switch("importance of members", "Show each model too")
    board.followers.chart(
        "importance",
        lambda one: one.importance(),
        lambda table, like: figures.importance(table, members=members, like=like),
        HEIGHT,
    )


def beeswarm(board: Board) -> None:
    output = controls.pick_class(board.models.target)

    def numbers(swarm: Swarm) -> pd.DataFrame:
        parts = {
            "value": swarm.values,
            "contribution": swarm.contributions,
            "standard error": swarm.errors,
        }
        return pd.DataFrame({name: part.stack() for name, part in parts.items()}).rename_axis(
            ["sample row", "column"]
        )

    board.followers.chart(
        "beeswarm",
        lambda one: one.swarm(output),
        lambda swarm, like: figures.beeswarm(swarm, like=like),
        HEIGHT,
        table=numbers,
    )


def dependence(board: Board) -> None:
    with st.container(horizontal=True):
        name = controls.remembered(
            st.selectbox,
            "dependence column",
            "Column",
            [column.name for column in board.models.inputs],
            longest=40,
            width=320,
            label_visibility="collapsed",
        )
        output = controls.pick_class(board.models.target)
    board.followers.chart(
        "dependence",
        lambda one: one.dependence(name, output),
        lambda curves, _: figures.dependence(curves),
        HEIGHT - 20,
        is_weighted_sum=True,
        table=Dependence.table,
    )


FOR_ONE_ROW = {"Waterfall": waterfall, "What would change it": alternatives}
OVERALL = {"Importance": importance, "Dependence": dependence, "Beeswarm": beeswarm}


def _words(board: Board, subject: Subject, output: int) -> bool:
    """Tint the words of the text that matters most, if the row has one."""
    ensemble = board.require_blend()
    codes = zip(ensemble.predictor.inputs, subject.row.values[0], strict=True)
    with st.container(gap=None):
        if not (
            names := [one.name for one, code in codes if one.kind == "text" and not np.isnan(code)]
        ):
            return False
        name = (
            ensemble.explain(subject.row, subject.fold, output).contributions[names].abs().idxmax()
        )
        contributions = ensemble.words(subject.row, subject.fold, name, output)
        untried = f" Only its first {MOST_WORDS} different words are tried." * contributions.hasnans
        st.caption(
            plain(f"{name}: orange words raise the prediction, and blue ones lower it.{untried}")
        )
        controls.tinted_words(
            [(word, pull if abs(pull) > 0 else None) for word, pull in contributions.items()]
        )
    board.redraws_page = True
    return True
