"""Each column at a glance, with its kind and its role."""

from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from ensemble_core.base.wording import showing
from ensemble_core.dataset import summary
from ensemble_core.dataset.backtests import AS_HISTORY
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Role, Setup
from ensemble_core.figures.data import relation
from ensemble_core.formulas.words import without_digests
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.projects import Project
from ensemble_core.tables.options import KINDS
from ensemble_core.ui.data import choices, formulas, reading_options
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import controls

PREVIEW_ROWS, PREVIEW_COLUMNS = 200, 300
ROLES = {None: "feature", AS_HISTORY: "feature", "id": "id", "weight": "weight"}
EDITS = Kept("column edits", 0)


def columns_editor(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    setup, config = project.chosen.setup, st.column_config
    key = key_of("summary", projects.reading_key(project), setup)
    known = (dataset.target, dataset.training_y()) if dataset else (None, None)
    with st.spinner("Summarising…"):
        found = state.remember(key, lambda: summary.summarise(table, setup.kinds, *known))
    added = [name for name in setup.formulas if name in found.index]
    found = found.loc[[*added, *found.index.drop(added)]]
    for name in added:
        found.loc[name, "values"] += f"  =  {without_digests(setup.formulas[name])}"
    reasons = (
        dataset.left_out
        if dataset
        else dict.fromkeys(setup.drop, "dropped")
        | dict.fromkeys(setup.ids, "id")
        | {setup.weight or "": "weight"}
    )
    roles = [
        "target" if name == setup.target else ROLES.get(reasons.get(name), "left out")
        for name in found.index
    ]
    # A new key after each edit, so that the grid never shows a change that was refused or undone.
    editor = f"{key}-{EDITS.get()}"
    with st.container(horizontal=True, vertical_alignment="center"):
        if project.can.can_train:
            formulas.buttons(project, dataset)
        st.caption("Double-click a kind or a role to change it.", width="content")
    with st.container(key="tall-grid"):
        st.data_editor(
            found.reset_index().assign(role=roles),
            key=editor,
            on_change=_apply_edits,
            args=(editor, list(found.index), added),
            hide_index=True,
            height="stretch",
            column_order=["column", "kind", "role", "blanks", "distribution", "relation", "values"],
            disabled=not project.can.can_set_up or ["column", "blanks", "values"],
            column_config={
                "column": config.TextColumn(
                    "Column", width=int(min(560, 130 + 6 * found.index.str.len().max()))
                ),
                "kind": config.SelectboxColumn(
                    "Kind", options=KINDS, required=True, width=100, help="Double-click to change."
                ),
                "role": config.SelectboxColumn(
                    "Role",
                    options=get_args(Role),
                    required=True,
                    width=90,
                    help="Ids are not learnt from, but name the rows. "
                    "A weight says how much each row counts.",
                ),
                "blanks": config.NumberColumn("Blanks", format="localized", width=70),
                "values": config.TextColumn("Values", width=380),
                "distribution": config.BarChartColumn(
                    "Distribution",
                    y_min=0,
                    color="gray",
                    width=120,
                    help=f"Of up to {summary.SAMPLE_ROWS:,} rows, and {summary.BARS} labels.",
                ),
                "relation": config.ProgressColumn(
                    "Relation to target",
                    min_value=0,
                    max_value=1,
                    format="percent",
                    step=0.01,
                    width=170,
                    help="The share of the target's variation that this column explains alone, "
                    f"in up to {summary.SAMPLE_ROWS:,} rows.",
                ),
            },
        )


def _apply_edits(key: str, names: list[str], added: list[str]) -> None:
    EDITS.set(EDITS.get() + 1)
    for row, edits in state.widget(key)["edited_rows"].items():
        name = names[int(row)]
        if "kind" in edits and name in added:
            state.tab().problem = f"The kind of '{name}' follows from its formula. Change that."
        elif "kind" in edits:
            reading_options.change_kind(name, edits["kind"])
        if edits.get("role") == "target":
            choices.set_target(name)
        elif "role" in edits:
            projects.change_setup(
                f"the role of '{name}'", partial(Setup.with_role, name=name, role=edits["role"])
            )


def preview(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    rows: Any = slice(PREVIEW_ROWS)
    if projects.test_is_locked(project):
        rows = dataset.training_y().index[:PREVIEW_ROWS] if dataset else slice(0)
    elif dataset and dataset.filtered_out:
        rows = dataset.table_rows[:PREVIEW_ROWS]
    shown = table.iloc[rows, :PREVIEW_COLUMNS]
    cut = showing(len(shown), len(table), "row")
    cut += " All of them pass the filter." * bool(dataset and dataset.filtered_out)
    st.caption(cut + showing(shown.shape[1], table.shape[1], "column", "first") or "All rows.")
    with st.container(key="tall-grid"):
        st.dataframe(shown, height="stretch", hide_index=True, placeholder="")


def relation_chart(table: pd.DataFrame, dataset: Dataset) -> None:
    name = controls.remembered(
        st.selectbox,
        "related column",
        "Column",
        [one.name for one in dataset.columns if one.name in table],
        longest=70,
        width=560,
        label_visibility="collapsed",
    )
    found = summary.by_target(table, name, dataset.target, dataset.training_y())
    controls.chart(relation(found, dataset.target), "relation", 280, lambda: found)
