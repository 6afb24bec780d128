"""The Data page's second step: what to predict, how to judge it, and how to split the rows."""

from functools import partial

import pandas as pd
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.building import UnreadableTargetError
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.formula_columns import BrokenFormulaError
from ensemble_core.dataset.setup import Direction, Setup
from ensemble_core.dataset.target import MAX_CLASSES, guess_task, stray_labels
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import METRICS, metric_for
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.tables.kinds import kind_of
from ensemble_core.ui.data import formulas
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls, notices


def set_target(name: str) -> None:
    def changed(project: Project) -> Project:
        if project.recipe is None:
            return structs.replace(project, recipe=Recipe(Setup(name)))
        return project.with_setup("the target", project.recipe.setup.with_role(name, "target"))

    state.change(changed)


def target_picker(project: Project, table: pd.DataFrame) -> None:
    controls.bound(
        st.selectbox,
        "target",
        "Target",
        project.recipe and project.recipe.setup.target,
        set_target,
        options=table.columns,
        longest=34,
        width=260,
        disabled=not project.can.can_set_up,
        help="The column to predict.",
        placeholder="Choose the true values",
    )


def _set_metric(name: str) -> None:
    def changed(project: Project) -> Project:
        recipe = project.chosen
        # Members retrain only if the metric asks them to aim at something else.
        is_same_aim = METRICS[name].objective == METRICS[recipe.setup.metric or "rmse"].objective
        recipe = structs.replace(
            recipe, setup=structs.replace(recipe.setup, metric=name), metric=None
        )
        return project.changed("the metric", recipe=recipe, train=project.train and is_same_aim)

    state.change(changed)


def goal_row(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    setup, is_fixed = project.chosen.setup, not project.can.can_set_up
    key = key_of("task", projects.reading_key(project), setup.target)
    guess = (
        dataset.target.task
        if dataset and not setup.task
        else state.remember(key, lambda: guess_task(table, setup.target))
    )
    controls.bound(
        st.selectbox,
        "task",
        "Predict",
        setup.task or guess,
        lambda task: projects.change_setup(
            "the task",
            task=None if task == guess else task,
            positive=None,
            monotone={},
            idle_monotone={},
        ),
        options=["regression", "classification"],
        format_func=lambda task: (
            ("A number" if task == "regression" else "A class") + " (guessed)" * (task == guess)
        ),
        width=190,
        disabled=is_fixed,
        help="Predicting a number is regression. Predicting a class, such as Yes or No, is "
        "classification.",
    )
    if dataset is None:
        return
    target = dataset.target
    if target.is_binary:
        controls.bound(
            st.selectbox,
            "positive",
            "Positive class",
            target.classes[target.positive],
            lambda label: projects.change_setup("the positive class", positive=label, train=True),
            options=target.classes,
            width=140,
            disabled=is_fixed,
            help="The class that you are looking for. Probabilities and the threshold refer to it.",
        )
    metric = metric_for(project.chosen.metric or setup.metric, target, dataset.y)
    notices.metric_picker(
        "data metric", target, dataset.y, metric, _set_metric, width=270, disabled=is_fixed
    )


def rescue(project: Project, error: InputError) -> None:
    """Say why there is no dataset, and offer the way out where no control on the page is one."""
    with st.container(horizontal=True, vertical_alignment="center"):
        is_words = isinstance(error, UnreadableTargetError)
        st.error(
            plain(str(error).split(" Write them")[0] if is_words else error),
            icon=":material/error:",
        )
        if is_words:
            st.button(
                "Leave those rows out",
                on_click=projects.change_setup,
                args=("leaving rows out",),
                kwargs={"blanks": ()},
            )
        elif isinstance(error, BrokenFormulaError):
            st.button(
                "Change it",
                on_click=formulas.edit,
                args=(project, error.name),
                disabled=not project.can.can_set_up,
            )
        elif project.chosen.setup.metric and "cannot judge" in str(error):
            st.button(
                "Use the usual metric",
                on_click=projects.change_setup,
                args=("the metric",),
                kwargs={"metric": None},
            )


def more_choices(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    """What few people need."""
    setup = project.chosen.setup
    left_out = dataset.left_out if dataset else setup.drop
    numeric = [name for name in table if name != setup.target and table[name].dtype.kind in "iuf"]

    def set_way(way: Direction, names: list[str]) -> None:
        def edit(setup: Setup) -> Setup:
            others = {name: one for name, one in setup.monotone.items() if one != way}
            return structs.replace(setup, monotone=others | dict.fromkeys(names, way))

        projects.change_setup("a direction", edit)

    def set_weight(name: str | None) -> None:
        projects.change_setup("the row weights", partial(Setup.with_weight, name=name))

    count = len(setup.monotone) + bool(setup.weight) + len(setup.blanks or ())
    with st.popover(
        f"More ({count})" if count else "More",
        key="more-choices",
        disabled=not project.can.can_set_up,
    ):
        if project.can.can_train and (dataset is None or dataset.target.outputs <= 2):
            ways: dict[Direction, str] = {
                "up": "Only raises the prediction",
                "down": "Only lowers the prediction",
            }
            for way, label in ways.items():
                controls.bound(
                    st.multiselect,
                    f"direction {way}",
                    label,
                    [name for name, one in setup.monotone.items() if one == way],
                    partial(set_way, way),
                    options=[
                        name for name in numeric if name not in left_out or name in setup.monotone
                    ],
                    placeholder="No columns",
                    width=380,
                    help="With all else equal, more of this column never moves the prediction "
                    "the other way.",
                )
        controls.bound(
            st.selectbox,
            "weight",
            "Row weights",
            setup.weight,
            set_weight,
            options=list(dict.fromkeys([*numeric, *filter(None, [setup.weight])])),
            index=None,
            placeholder="Every row counts the same",
            width=380,
        )
        if (
            kind_of(table[setup.target]) == "category"
            and table[setup.target].nunique() <= MAX_CLASSES
        ):
            controls.bound(
                st.multiselect,
                "blanks",
                "Labels of the target that mean “not known”",
                list(stray_labels(table[setup.target]) if setup.blanks is None else setup.blanks),
                lambda labels: projects.change_setup(
                    "the blank labels", blanks=tuple(labels), positive=None
                ),
                options=sorted(
                    {*table[setup.target].dropna().astype("str"), *(setup.blanks or ())}
                ),
                placeholder="None",
                width=380,
            )
