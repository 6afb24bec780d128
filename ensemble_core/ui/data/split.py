"""What new rows will be, and so how the rows are split."""

from typing import Any

import pandas as pd
import streamlit as st
from msgspec import structs

from ensemble_core.base.wording import listed, shortened
from ensemble_core.checks.choice import SplitOptions, split_options
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.splits import MOST_FOLDS, Split
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.projects import Project
from ensemble_core.ui.data import forecast
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

HOW = {
    "random": "Each fold gets a fair share of every class, or of high and low targets. "
    "Copies of a row stay together.",
    "time": "The latest rows are the test rows, and each fold is predicted from earlier rows only.",
    "group": "All rows of a group stay on one side, so scores are for groups that the models have "
    "never met.",
    "copies": "Rows whose features are equal stay on one side, even if their targets differ.",
    "custom": "A splitter in Python made the folds.",
}


BACKTESTS = (
    "Each fold is a backtest: a forecast from an earlier time, by models that know nothing later. "
    "The latest such stretch is the test rows."
)


def _options(project: Project, dataset: Dataset | None) -> SplitOptions:
    if dataset is None:
        return SplitOptions()
    key = key_of("split options", projects.reading_key(project), dataset.setup)
    return state.remember(key, lambda: split_options(dataset))


def _in_use(project: Project, dataset: Dataset | None) -> Split:
    return dataset.split if dataset else project.chosen.setup.split or Split()


def _answer(split: Split | None) -> str:
    if split is None:
        return "Whatever the table suggests"
    return {
        "random": "Like these",
        "time": "Later in time",
        "group": f"From another {shortened(split.column, 22)}",
        "copies": "No copies of these",
        "custom": "As the splitter says",
    }[split.by]


def new_rows_question(project: Project, dataset: Dataset | None) -> None:
    """The answer in use, with its reason."""
    now = _in_use(project, dataset)
    options = _options(project, dataset)
    is_guess = project.chosen.setup.split is None
    others = [
        Split(folds=now.folds),
        *(Split("time", name, now.folds) for name in options.likely_times[:1]),
        *(Split("group", name, now.folds) for name in options.things),
    ]
    answers = {_answer(split): split for split in (*others, now, *[None] * (not is_guess))}
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        controls.bound(
            st.selectbox,
            "new rows",
            "New rows will be",
            _answer(now),
            lambda answer: projects.change_split(answers[answer], now),
            options=answers,
            format_func=lambda answer: (
                answer + " (guessed)" * (is_guess and answers[answer] == now)
            ),
            width=260,
            disabled=not project.can.can_set_up,
            help="Scores are measured on rows that differ from the training rows in this way.",
        )
        if not forecast.question(project, dataset, now) and dataset:
            usual = "Nothing shows that they will differ. " * (is_guess and not dataset.doubts)
            is_asked = dataset.doubts and now.by == "group"  # The question gives the same scores.
            reason = "" if is_asked else dataset.split_reason
            reason = reason or f"{usual}The rows are split {now.describe()}."
            st.caption(plain(reason), width="stretch")


def split_controls(project: Project, table: pd.DataFrame, dataset: Dataset | None) -> None:
    setup = project.chosen.setup
    split = _in_use(project, dataset)
    asked = setup.split if setup.split and setup.split.ahead else split
    fixed: dict[str, Any] = {"disabled": not project.can.can_set_up, "width": 170}
    options = _options(project, dataset)
    firsts: dict[Any, Any] = {"random": [None], "time": options.times, "group": options.groups}
    kinds = {"random": "At random", "time": "By time", "group": "By group"}
    with st.container(horizontal=True):
        controls.bound(
            st.selectbox,
            "split kind",
            "Split",
            split.by,
            lambda by: projects.change_split(Split(by, firsts[by][0], split.folds)),
            options=dict.fromkeys([*(by for by in firsts if firsts[by]), split.by]),
            format_func=lambda by: kinds.get(by, _answer(split)),
            **fixed,
        )
        if split.by in ("time", "group"):
            columns = options.times if split.by == "time" else options.groups
            controls.bound(
                st.selectbox,
                "split column",
                "The time is in" if split.by == "time" else "The group is in",
                split.column,
                lambda name: projects.change_split(Split(split.by, name, split.folds)),
                options=dict.fromkeys(
                    [*(columns or table.columns.drop(setup.target)), split.column]
                ),
                longest=34,
                **fixed | {"width": 260},
            )
        controls.bound(
            st.number_input,
            "folds",
            "Folds",
            split.folds,
            lambda folds: projects.change_setup(
                "the split", split=structs.replace(asked, folds=folds)
            ),
            min_value=2,
            max_value=MOST_FOLDS,
            step=1,
            **fixed,
        )
        controls.bound(
            st.number_input,
            "test share",
            "Test share",
            setup.test_size,
            lambda share: projects.change_setup("the test share", test_size=round(share, 2)),
            min_value=0.0,
            max_value=0.5,
            step=0.05,
            **fixed,
        )
        controls.bound(
            st.number_input,
            "seed",
            "Seed",
            setup.seed,
            lambda seed: projects.change_setup("the seed", seed=seed),
            min_value=0,
            max_value=2**31 - 1,
            step=1,
            **fixed,
        )
    sentences = [BACKTESTS if split.ahead else HOW[split.by]]
    if split.series:
        sentences.append(f"The models follow each series in {listed(split.series)}.")
    if dataset:
        sentences.append(
            f"{len(dataset.scored):,} rows are scored in {dataset.folds} folds, and "
            f"{len(dataset.test):,} are locked away."
        )
    st.write(plain(" ".join(sentences)))
