"""The Check page's views. Each follows the weights."""

from collections.abc import Callable

import numpy as np
import streamlit as st
from msgspec import structs

from ensemble_core import figures
from ensemble_core.base.wording import counted, showing
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.evaluation.slices import FEWEST_ROWS
from ensemble_core.evaluation.sweeps import worst_errors
from ensemble_core.evaluation.weak_spots import (
    ENOUGH_ROWS,
    nothing_found,
    slices_table,
    weak_slices,
)
from ensemble_core.figures.decisions import measures_of
from ensemble_core.figures.diagnostics import diagnostics_for
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BLEND
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.train.attempts import tuning_notice
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

HEIGHT = 400
SLICE = Kept[str | None]("slice", None)
LISTED_ROWS = 500


def fit(project: Project, board: Board) -> None:
    board.followers.sentence("usefulness", lambda one: one.usefulness, style="lead")
    ensemble = board.require_blend()
    charts, is_timed = diagnostics_for(ensemble, "fit"), ensemble.evaluation.out_of_fold.is_timed
    with st.container(horizontal=True):
        name = next(iter(charts))
        if len(charts) > 1:
            name = controls.remembered(
                st.segmented_control,
                "fit picture",
                "Picture",
                list(charts),
                "Over time" if is_timed and not board.models.history else None,
                required=True,
                label_visibility="collapsed",
            )
        options = [controls.pick_class(ensemble.target)] if charts[name].per_class else []
    board.followers.diagnostic("fit", charts[name], HEIGHT - 50 * (len(charts) > 1), *options)


def groups(project: Project, board: Board) -> None:
    ensemble = board.require_blend()
    dataset = ensemble.models.rows
    names = [one.name for one in dataset.columns] + [
        name
        for name, why in dataset.left_out.items()
        if why not in ("id", "empty", "constant") and dataset.table is not None
    ]
    with st.container(horizontal=True):
        name = controls.remembered(
            st.selectbox,
            "group column",
            "Group by",
            names,
            longest=40,
            width=300,
            label_visibility="collapsed",
        )
        measures = measures_of(ensemble.groups(name))
        measure = controls.remembered(
            st.segmented_control,
            "group measure",
            "Measure",
            list(measures),
            format_func=measures.get,
            required=True,
            label_visibility="collapsed",
        )
    board.followers.chart(
        "groups",
        lambda one: one.groups(name),
        lambda table, _: figures.groups(table, measure),
        HEIGHT + 20,
    )


def weak_spots(project: Project, board: Board) -> None:
    ensemble = board.require_blend()
    if ensemble.models.dataset is None:
        board.followers.chart(
            "weak-spots",
            lambda one: one.weak_spots(),
            lambda table, _: figures.weak_spots(table),
            HEIGHT,
        )
        return
    board.redraws_page = True  # Other weights may have other weak spots.
    slices = state.remember(key_of("slices", ensemble.key), lambda: weak_slices(ensemble.with_rows))
    if not slices:
        rows = len(ensemble.with_rows.targets)
        if rows < ENOUGH_ROWS:
            st.info(nothing_found(rows), icon=":material/help:")
        else:
            st.success(nothing_found(rows), icon=":material/check:")
        st.caption(f"It tried slices of one or two columns, with {FEWEST_ROWS} rows or more.")
        return
    chosen = next((one for one in slices if one.words == SLICE.get(project.id)), None)
    board.followers.chart(
        "weak-spots",
        lambda one: slices_table(one.with_rows, slices),
        lambda table, _: figures.weak_spots(table),
        min(240 if chosen else HEIGHT, 70 + 44 * len(slices)),
        on_click=lambda at: SLICE.set(slices[at].words, project.id),
        grows=0.3,
    )
    if chosen is None:
        st.caption("Click a bar to see its rows. Each slice is worse than chance could explain.")
        return
    worst = worst_errors(ensemble.with_rows[np.flatnonzero(chosen.rows)], len(chosen.rows))
    positions = np.flatnonzero(chosen.rows)[worst]
    cut = showing(LISTED_ROWS, len(positions), "row")
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(plain(f"Where {chosen.words}, worst first.{cut}"), width="stretch")
        controls.download_table(
            "All its rows",
            lambda: ensemble.listed_rows(positions, chosen.columns),
            "weak_spot.csv",
            type="tertiary",
        )
    listed = ensemble.listed_rows(positions[:LISTED_ROWS], chosen.columns)
    st.dataframe(listed, height=180, placeholder="")


def probabilities(project: Project, board: Board) -> None:
    (chart,) = diagnostics_for(board.require_blend(), "probabilities", "ranges").values()
    options = [controls.pick_class(board.models.target)] if chart.per_class else []
    board.followers.diagnostic(chart.title.lower(), chart, HEIGHT, *options)


def reveal(ensemble: FittedEnsemble) -> None:
    state.change(
        lambda one: (
            one
            if one.revealed == ensemble.key
            else structs.replace(one, reveals=one.reveals + 1, revealed=ensemble.key)
        )
    )


def _deal(setup: Setup) -> object:
    return setup.seed, setup.test_size, setup.split


def test_rows(project: Project, board: Board) -> None:
    ensemble, board.redraws_page = board.require_blend(), True
    rows, looks = ensemble.models.profile.test_rows, counted(project.reveals, "time")
    if (notice := tuning_notice(project)) and not projects.test_is_locked(project):
        splits = {_deal(attempt.recipe.setup) for attempt in project.attempts}
        moved = " Some had other test rows, and were scored on these." * (len(splits) > 1)
        st.caption(notice + moved)
    if projects.test_is_locked(project):
        st.info(
            "The host has locked the test rows until the challenge ends.", icon=":material/lock:"
        )
    elif project.revealed == ensemble.key:
        scores, metric = ensemble.test_scores(), ensemble.evaluation.metric
        if metric.name in scores:
            st.subheader(
                plain(
                    f"On the test rows, {metric.title} is "
                    f"{metric.show(scores.loc[BLEND, metric.name])}, against "
                    f"{metric.show(ensemble.fair_score)} expected."
                ),
                anchor=False,
            )
        controls.scores_table(scores)
        st.caption(
            f"Scores on {rows:,} test rows. You have looked at them {looks}. "
            "Each look that changes your choices makes them less of a test."
        )
    else:
        used = "You have not looked at them. Reveal their scores when you have finished choosing."
        if project.reveals:
            used = (
                f"You have looked at them {looks}, so any choice that you made since may suit "
                "them. The more looks, the more their scores can flatter."
            )
        st.write(
            f"{rows:,} rows are locked away, and no other score on this page uses them. {used}"
        )
        st.button(
            "Reveal the test scores", on_click=reveal, args=(ensemble,), icon=":material/lock_open:"
        )


def views_for(models: TrainedModels) -> dict[str, Callable[[Project, Board], None]]:
    found = {"Fit": fit}
    if models.can_explain:
        found |= {"Groups": groups} if models.dataset else {}
        found["Weak spots"] = weak_spots
    found["Calibration" if models.target.classes else "Ranges"] = probabilities
    return found | ({"Test rows": test_rows} if models.profile.test_rows else {})
