"""The Data page's second step: the target, each column's kind and role, and the split."""

from typing import Any

import pandas as pd
import streamlit as st

from ensemble_core.base.wording import shortened
from ensemble_core.checks import leaks
from ensemble_core.dataset import summary
from ensemble_core.dataset.dataset import Dataset, Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target, guess_task
from ensemble_core.figures.data import relation
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.workspace import Project
from ensemble_core.tables.options import KINDS
from ensemble_core.ui.data import source
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

ROLES = ["feature", "id", "left out", "target"]
SPLITS = {"random": "At random", "time": "By time", "group": "By group"}


def target_row(project: Project, table: pd.DataFrame, target: Target | None) -> None:
    assert project.recipe is not None
    setup, is_fixed = project.recipe.setup, project.origin == "room"
    controls.bound(
        st.selectbox,
        "Target",
        setup.target,
        _set_target,
        options=list(table.columns),
        format_func=shortened,
        width=300,
        disabled=is_fixed,
        help="The column to predict.",
    )
    guess = guess_task(table[setup.target])
    controls.bound(
        st.selectbox,
        "Task",
        setup.task or guess,
        lambda task: projects.change_setup(task=None if task == guess else task, positive=None),
        options=["regression", "classification"],
        format_func=lambda task: task.capitalize() + " (guessed)" * (task == guess),
        width=220,
        disabled=is_fixed,
        help="Regression predicts a number. Classification predicts a label.",
    )
    if target and target.is_binary:
        controls.bound(
            st.selectbox,
            "Positive class",
            target.classes[target.positive],
            lambda label: projects.change_setup(positive=label, train=project.train),
            options=target.classes,
            width=180,
            disabled=is_fixed,
            help="The class that you are looking for. Probabilities and the threshold refer to it.",
        )


def _set_target(name: str) -> None:
    if (project := state.project()) and project.recipe:
        setup = project.recipe.setup
        rest = {
            role: tuple(one for one in getattr(setup, role) if one != name)
            for role in ("drop", "keep", "ids")
        }
        split = Split(folds=setup.split.folds) if setup.split.column == name else setup.split
        projects.change_setup(target=name, task=None, positive=None, split=split, **rest)  # type: ignore[arg-type]


def suggest_time_split(project: Project, table: pd.DataFrame, setup: Setup) -> None:
    column = state.remember(
        key_of("time", projects.reading_key(project)), lambda: leaks.time_order(table) or ""
    )
    if (
        column
        and column != setup.target
        and setup.split.by == "random"
        and project.origin != "room"
    ):
        with st.container(horizontal=True, vertical_alignment="center"):
            text = (
                f"The rows are in time order by '{column}'. If you will predict later rows, a "
                "random split flatters the scores."
            )
            st.info(plain(text), icon=":material/schedule:")
            split = Split("time", column, setup.split.folds)
            st.button(
                "Split by time",
                on_click=projects.change_setup,
                kwargs={"split": split, "says": "The rows are now split by time."},
            )


def columns_editor(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    assert project.recipe is not None
    setup = project.recipe.setup
    key = key_of("summary", projects.reading_key(project), setup)
    known = (dataset.target, dataset.training_y()) if dataset else (None, None)
    with st.spinner("Summarising…"):
        found = state.remember(key, lambda: summary.summarise(table, setup.kinds, *known))
    reasons = dataset.left_out if dataset else dict.fromkeys(setup.drop, "dropped")
    roles = [
        (
            "target"
            if name == setup.target
            else {None: "feature", "id": "id"}.get(reasons.get(name), "left out")
        )
        for name in found.index
    ]
    shown = found.reset_index().assign(role=roles)
    config = st.column_config
    st.data_editor(
        shown,
        key=key,
        on_change=_apply_edits,
        args=(key, list(found.index), setup),
        hide_index=True,
        height=min(385, 36 + 35 * len(shown)),
        column_order=["column", "kind", "role", "blanks", "distribution", "relation", "values"],
        disabled=project.origin == "room" or ["column", "blanks", "values"],
        column_config={
            "column": config.TextColumn(
                "Column", width=int(min(560, 130 + 6 * found.index.str.len().max()))
            ),
            "kind": config.SelectboxColumn(
                "Kind", options=KINDS, required=True, width=100, help="Double-click to change."
            ),
            "role": config.SelectboxColumn(
                "Role",
                options=ROLES,
                required=True,
                width=90,
                help="Ids are not learnt from, but name the rows.",
            ),
            "blanks": config.NumberColumn("Blanks", format="localized", width=70),
            "values": config.TextColumn("Values", width=380),
            "distribution": config.BarChartColumn("Distribution", y_min=0, color="gray", width=120),
            "relation": config.ProgressColumn(
                "Relation to target",
                min_value=0,
                max_value=1,
                format="percent",
                step=0.01,
                width=170,
                help="The share of the target's variation that this column explains alone.",
            ),
        },
    )
    st.caption("Double-click a kind or a role to change it.")


def _apply_edits(key: str, names: list[str], setup: Setup) -> None:
    for row, edits in state.widget(key)["edited_rows"].items():
        name, project = names[int(row)], state.project()
        if "kind" in edits and project:
            source.change_options(kinds=project.options.kinds | {name: edits["kind"]})
        if edits.get("role") == "target":
            _set_target(name)
        elif "role" in edits and name != setup.target:
            chosen = {"feature": "keep", "id": "ids", "left out": "drop"}[edits["role"]]
            lists: dict[str, Any] = {
                role: (
                    *(one for one in getattr(setup, role) if one != name),
                    *([name] if role == chosen else []),
                )
                for role in ("keep", "ids", "drop")
            }
            projects.change_setup(**lists)


def relation_chart(table: pd.DataFrame, dataset: Dataset) -> None:
    name = controls.remembered(
        st.selectbox,
        "Column",
        [one.name for one in dataset.columns],
        format_func=lambda one: shortened(one, 70),
        width=560,
        label_visibility="collapsed",
    )
    found = summary.by_target(table, name, dataset.target, dataset.training_y())
    controls.chart(relation(found, dataset.target), "relation", 320, lambda: found)


def split_controls(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    assert project.recipe is not None
    setup = project.recipe.setup
    split, fixed = setup.split, {"disabled": project.origin == "room", "width": 170}
    others = [name for name in table.columns if name != setup.target]
    times = [name for name in others if table[name].dtype.kind == "M"] + [
        name for name in others if table[name].dtype.kind in "iuf"
    ]
    candidates = {"random": [None], "time": times, "group": others}

    def set_split(by: Any, column: str | None, folds: int) -> None:
        projects.change_setup(
            split=Split(by, column if column in candidates[by] else candidates[by][0], folds)
        )

    with st.container(horizontal=True):
        ways = [by for by in SPLITS if candidates[by]]
        controls.bound(
            st.selectbox,
            "Split the rows",
            split.by,
            lambda by: set_split(by, split.column, split.folds),
            options=ways,
            format_func=SPLITS.get,
            **fixed,
        )
        if split.column:
            controls.bound(
                st.selectbox,
                "Split column",
                split.column,
                lambda name: set_split(split.by, name, split.folds),
                options=candidates[split.by],
                **fixed | {"width": 260},
            )
        controls.bound(
            st.number_input,
            "Folds",
            split.folds,
            lambda folds: set_split(split.by, split.column, folds),
            min_value=2,
            max_value=20,
            **fixed,
        )
        controls.bound(
            st.number_input,
            "Test share",
            setup.test_size,
            lambda share: projects.change_setup(test_size=round(share, 2)),
            min_value=0.0,
            max_value=0.5,
            step=0.05,
            **fixed,
        )
        controls.bound(
            st.number_input,
            "Seed",
            setup.seed,
            lambda seed: projects.change_setup(seed=seed),
            min_value=0,
            max_value=2**31 - 1,
            **fixed,
        )
    how = {
        "random": "Each fold gets a fair share of every class, or of high and low targets. "
        "Copies of a row stay together.",
        "time": "The latest rows are the test rows, and each fold is predicted from earlier rows "
        "only.",
        "group": "All rows of a group stay on one side, so scores are for groups that the models "
        "have never met.",
    }[split.by]
    counts = (
        f" {len(dataset.scored):,} rows are scored in {dataset.folds} folds, and "
        f"{len(dataset.test):,} are locked away."
        if dataset
        else ""
    )
    st.write(how + counts)
