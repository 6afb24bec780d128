"""Choose the row to explain, and edit it to ask what if."""

import datetime
from typing import Any

import numpy as np
import streamlit as st

from ensemble_core import figures, scoring
from ensemble_core.base.wording import format_number, shortened
from ensemble_core.dataset import segments
from ensemble_core.dataset.columns import DAY, EPOCH, LARGEST, Column, Rows
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components, controls

POINTS = 400
LISTED_ROWS = 25
LISTED_LEVELS = 2000


def _key(ensemble: Ensemble) -> str:
    return f"row {ensemble.dataset.digest}"


def pick(ensemble: Ensemble) -> int:
    """The chosen row's place among the scored rows."""
    dataset, key = ensemble.dataset, _key(ensemble)
    way = controls.views("Row from", ["Click a point", "Id", "Worst", "Disputed"])
    place: int = state.scratch(key, int(dataset.shuffled[0]))

    def choose(chosen: int | None) -> None:
        if chosen is not None:
            state.set_scratch(key, int(chosen))

    if way == "Click a point":
        figure = figures.predicted_vs_actual(ensemble, place, POINTS)
        components.plot(figure, figures.caption(figure), "points", 250, choose)
    elif way == "Id":
        name = str(dataset.names.name or "Row number, counted from 0")
        if typed := st.text_input(
            plain(name), placeholder=str(dataset.names[dataset.scored[place]])
        ):
            with state.messages():
                choose(place := dataset.find(typed))
    else:
        evidence = ensemble.team.evidence
        is_worst = way == "Worst"
        places = (
            segments.worst_errors(evidence, ensemble.shown, LISTED_ROWS)
            if is_worst
            else segments.most_disputed(evidence, LISTED_ROWS)
        )
        controls.bound(
            st.selectbox,
            "The largest errors" if is_worst else "Where the models disagree most",
            place if place in places else None,
            choose,
            options=places.tolist(),
            format_func=lambda one: describe(ensemble, one),
            placeholder="Choose a row",
        )
    return place


def describe(ensemble: Ensemble, place: int) -> str:
    dataset, target = ensemble.dataset, ensemble.target
    y, prediction = dataset.scored_y[place], ensemble.shown[place]
    name = f"Row {dataset.names[dataset.scored[place]]}"
    if not target.classes:
        return f"{name}: actual {format_number(y)}, predicted {format_number(prediction[0])}"
    called = scoring.decide(prediction[None], target, ensemble.threshold)[0]
    return (
        f"{name}: actual {shortened(target.classes[y], 24)}, predicted "
        f"{shortened(target.classes[called], 24)} "
        f"({prediction[called]:.0%})"
    )


def edits(ensemble: Ensemble, place: int) -> dict[int, Any]:
    """The row's edited values, by column position. Choosing another row starts afresh."""
    row, found = state.scratch("what if", (None, {}))
    return dict(found) if row == (_key(ensemble), place) else {}


def edited_row(ensemble: Ensemble, place: int) -> Rows:
    dataset = ensemble.dataset
    row = dataset.rows[[dataset.scored[place]]].followed_by(dataset.rows[:0], dataset.columns)
    texts = list(row.texts)
    for at, value in edits(ensemble, place).items():
        column = dataset.columns[at]
        if value is None or value == "":
            value = np.nan
        elif column.kind == "category":
            value = column.levels.index(value)
        elif column.kind == "date":
            value = (np.datetime64(value) - EPOCH) / DAY
        elif column.kind == "text":
            texts, value = [*texts, value], len(texts)
        row.values[0, at] = np.clip(value, -LARGEST, LARGEST)
    return Rows(row.values, np.array(texts, object))


def what_if(ensemble: Ensemble, place: int, row: Rows) -> None:
    columns, changed = ensemble.dataset.columns, edits(ensemble, place)

    def save(values: dict[int, Any]) -> None:
        state.set_scratch("what if", ((_key(ensemble), place), values))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        at = ensemble.dataset.position(
            controls.remembered(
                st.selectbox,
                "What if",
                [one.name for one in columns],
                format_func=shortened,
                width=300,
            )
        )
        _value_box(
            columns[at],
            columns[at].value(row.values[0, at], row.texts),
            lambda value: save(changed | {at: value}),
        )
        st.button(
            f"Undo {len(changed)} edit{'s' * (len(changed) > 1)}" if changed else "Undo",
            on_click=save,
            args=({},),
            disabled=not changed,
        )


def _value_box(column: Column, value: Any, save: Any) -> None:
    shared: dict[str, Any] = {"width": 250}
    if column.kind == "category":
        options = list(dict.fromkeys([*column.levels[:LISTED_LEVELS], *filter(None, [value])]))
        controls.bound(
            st.selectbox,
            "were the label",
            value,
            save,
            options=options,
            index=None,
            placeholder="Blank",
            **shared,
        )
    elif column.kind == "date":
        ends = {
            "min_value": datetime.datetime(1000, 1, 1),
            "max_value": datetime.datetime(3000, 1, 1),
        }
        controls.bound(
            st.datetime_input,
            "were the date",
            value and value.to_pydatetime(),
            save,
            value=None,
            **ends,
            **shared,
        )
    elif column.kind == "text":
        controls.bound(st.text_input, "were the text", value or "", save, placeholder="Blank")
    else:
        step = 10.0 ** np.floor(np.log10((column.high - column.low) / 10 or 1))
        controls.bound(
            st.number_input,
            "were the number",
            value,
            save,
            value=None,
            step=step,
            format="%g",
            placeholder="Blank",
            **shared,
        )
