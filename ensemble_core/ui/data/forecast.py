"""What a forecast asks on the Data page: how far ahead, for each what, and what is known ahead."""

from typing import Any, NamedTuple

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.backtests import AS_HISTORY
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.panel import NotSeriesError, Panel, added_up
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import MOST_AHEAD, Split
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.series.calendar import Calendar
from ensemble_core.storage.projects import Project
from ensemble_core.tables.kinds import kind_of
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

PERIODS = {"day": "D", "week": "W", "month": "M", "hour": "h"}


class Offer(NamedTuple):
    calendar: Calendar | None = None
    series: tuple[str, ...] = ()
    ahead: int = 0
    can_add_up: bool = False


def _offer(dataset: Dataset) -> Offer:
    try:
        panel = Panel.of(dataset)
    except NotSeriesError as error:
        return Offer(can_add_up=error.can_add_up)
    return Offer(panel.calendar, panel.names, panel.calendar.usual_ahead(panel.length))


def _change(split: Split, **changes: Any) -> None:
    try:
        projects.change_split(structs.replace(split, **changes))
    except InputError as error:
        state.tab().problem = str(error)


def _labels(project: Project, split: Split) -> list[str]:
    """The columns that could name a series."""
    table, setup = projects.reading(project).table, project.chosen.setup
    return [
        name
        for name, values in table.items()
        if name not in (setup.target, setup.weight, *split.time_columns)
        if kind_of(values) == "category" or values.dtype.kind in "iu" or name in split.series
    ]


def question(project: Project, dataset: Dataset | None, now: Split) -> bool:
    """Beside the answer "Later in time". Returns whether the forecast's controls are on show."""
    asked = project.chosen.setup.split
    if asked and asked.ahead:
        _controls(project, dataset, asked, now)
        return True
    if not (dataset and now.by == "time" and not dataset.target.classes and project.can.can_set_up):
        return False
    key = key_of("forecast offer", projects.reading_key(project), dataset.setup)
    offer = state.remember(key, lambda: _offer(dataset))
    if offer.calendar:
        st.button(
            f"Forecast the next {offer.calendar.in_words(offer.ahead)}",
            icon=":material/trending_up:",
            on_click=_change,
            args=(now,),
            kwargs={"ahead": offer.ahead, "series": offer.series},
        )
    elif offer.can_add_up:
        _add_up(project, dataset)
    return False


def _controls(project: Project, dataset: Dataset | None, asked: Split, now: Split) -> None:
    history = dataset.history if dataset else None
    fixed = {"disabled": not project.can.can_set_up}
    controls.bound(
        st.number_input,
        "ahead",
        f"How far ahead, in {history.calendar.noun if history else 'step'}s",
        asked.ahead,
        lambda ahead: _change(asked, ahead=ahead, known=ahead and asked.known),
        value=None,
        min_value=1,
        max_value=MOST_AHEAD,
        step=1,
        width=200,
        help="Clear it to learn ordinary rows, with no forecast.",
        **fixed,
    )
    controls.bound(
        st.multiselect,
        "series",
        "For each",
        list(now.series if history else asked.series),
        lambda names: _change(asked, series=tuple(names)),
        options=dict.fromkeys([*_labels(project, now), *now.series, *asked.series]),
        max_selections=2,
        placeholder="One series",
        width=230,
        **fixed,
    )
    if dataset and history is None:
        st.caption(
            "These rows are no series, so they are learnt as ordinary rows.", width="stretch"
        )
        _add_up(project, dataset)
    elif dataset:
        later = [name for name, why in dataset.left_out.items() if why == AS_HISTORY]
        later = [name for name in later if name not in dataset.setup.formulas]
        if options := [*(now.known or ()), *later]:
            controls.bound(
                st.multiselect,
                "known",
                "Known ahead" + " (guessed)" * (asked.known is None),
                list(now.known or ()),
                lambda names: _change(asked, known=tuple(names)),
                options=sorted(options),
                placeholder="No other column",
                help="Columns whose coming values you will know, such as a promotion. Of the "
                "others, only the past is used.",
                **fixed,
            )


def _add_up(project: Project, dataset: Dataset) -> None:
    split, target = dataset.split, dataset.target.name
    table = dataset.table
    if table is None or split.within or not project.can.can_set_up:
        return
    time = str(split.column)

    def add(series: tuple[str, ...], period: str) -> None:
        totals = added_up(
            table.iloc[dataset.table_rows], time, series, target, PERIODS.get(period, "")
        )
        name = f"{project.name.rsplit('.', 1)[0]} by {period}.csv"
        try:
            new = projects.adopt(totals.to_csv(index=False).encode(), name, "table")
            by_time = Split("time", time, series=series)
            setup = Setup(target, "regression", split=by_time)
            ahead = _offer(projects.dataset(structs.replace(new, recipe=Recipe(setup)))).ahead
            setup = structs.replace(setup, split=structs.replace(by_time, ahead=ahead or None))
            state.choose(structs.replace(new, recipe=new.recipe or Recipe(setup)))
        except InputError as error:
            state.tab().problem = str(error)

    with st.popover("Add up and forecast", icon=":material/functions:", key=f"add-up-{project.id}"):
        st.write(plain(f"This makes a new table, with the total of {target} for each whole step."))
        period = "step"
        if table[time].dtype.kind == "M":
            period = st.segmented_control("Each", list(PERIODS), default="day", required=True)
        labels = _labels(project, split)
        series = st.multiselect("And for each", labels, list(split.series), max_selections=2)
        st.button("Add them up", type="primary", on_click=add, args=(tuple(series), period))
