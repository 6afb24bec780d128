"""What a user must know about a table before trusting its scores."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import streamlit as st

from ensemble_core.base.wording import listed
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.profile import Leak
from ensemble_core.dataset.row_filter import scope_of
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import suited_metrics
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

LISTED_LEAKS = 3


def leak_warnings(project: Project, leaks: Sequence[Leak], *, retrain: bool) -> None:
    def drop(leak: Leak) -> None:
        def without(setup: Setup) -> Setup:
            return functools.reduce(
                lambda one, name: one.with_role(name, "left out"), leak.columns, setup
            )

        projects.change_setup(f"leaving out {listed(leak.columns)}", without, train=retrain)
        st.toast(plain(f"Left out {listed(leak.columns)}."))

    for leak in leaks[:LISTED_LEAKS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(leak.text), icon=":material/water_drop:")
            if project.can.can_set_up:
                st.button(
                    "Drop it" if len(leak.columns) == 1 else "Drop them",
                    f"leak-{leak.columns}",
                    on_click=drop,
                    args=(leak,),
                )
    if others := [name for leak in leaks[LISTED_LEAKS:] for name in leak.columns]:
        st.caption(plain(f"These may give the answer away too: {listed(others, 10)}."))


def scope(setup: Setup, filtered_out: int, *, is_quiet: bool = False) -> None:
    """Which rows the scores cover. A quiet page says so only if the target decides that."""
    if setup.filters_target:
        st.warning(plain(scope_of(setup, filtered_out)), icon=":material/filter_alt:")
    elif setup.where and not is_quiet:
        st.caption(plain(scope_of(setup, filtered_out)))


def split_doubts(project: Project, dataset: Dataset, *, retrain: bool) -> None:
    """Ask what the table cannot settle."""
    for doubt in dataset.doubts:
        answers = {"They will be like these": Split()}
        if doubt.column:
            same = dataset.split if dataset.is_timed else Split()
            answers = {"The same ones": same, "Other ones": Split("group", doubt.column)}
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(doubt.text), icon=":material/call_split:")
            for label, split in answers.items() if project.can.can_set_up else ():
                st.button(
                    label,
                    on_click=projects.change_split,
                    args=(split, dataset.split),
                    kwargs={"train": retrain},
                )


def metric_picker(
    id_: str,
    target: Target,
    y: np.ndarray,
    chosen: Metric,
    save: Callable[[str], object],
    **settings: Any,
) -> None:
    metrics = {
        metric.key: metric
        for metric in (*suited_metrics(target, y), chosen)
        if metric.name != "r2" or metric is chosen
    }
    controls.bound(
        st.selectbox,
        id_,
        "Judge by",
        chosen.key,
        save,
        options=metrics,
        format_func=lambda name: f"{metrics[name].title}: {metrics[name].gist}",
        help="\n\n".join(f"**{plain(one.title)}.** {one.about}" for one in metrics.values()),
        **settings,
    )
