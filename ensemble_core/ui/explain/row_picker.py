"""Choose the row to explain, and edit it to ask what if."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, format_number, percent, rough, shortened, showing
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.evaluation import fit, sweeps
from ensemble_core.figures.fit import draw_predicted_vs_actual
from ensemble_core.pipeline.ranges import USUAL_COVERAGE
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

POINTS = 400
LISTED_ROWS = 25
LISTED_LEVELS = 2000
ROW = Kept[int | None]("row", None)  # By the rows' key.
EDITS = Kept[tuple[int, dict[int, Any]] | None]("what if", None)  # A row, and its edits by column.


@dataclass(frozen=True)
class Subject:
    """The row that is being explained."""

    scope: str
    position: int
    name: str
    row: Rows  # With any edits.
    fold: int
    actual: str
    edits: dict[int, Any]


def _name(ensemble: FittedEnsemble, position: int) -> tuple[str, str]:
    dataset, target = ensemble.models.dataset, ensemble.target
    if dataset is None:
        return f"Typical row {position + 1}", ""
    y = dataset.scored_y[position]
    return f"Row {dataset.ids[dataset.scored[position]]}", shortened(
        target.classes[y], 24
    ) if target.classes else format_number(y)


def pick(board: Board) -> Subject:
    ensemble = board.require_blend()
    models, scope = ensemble.models, ensemble.models.explain_sample.key
    if models.dataset is None:
        typical = models.explain_sample.typical
        position = controls.remembered(
            st.selectbox,
            "typical row",
            "Row",
            range(len(typical)),
            format_func=lambda at: _name(ensemble, at)[0],
            help="The model file holds no real rows. Each of these is made up from several.",
        )
        row, fold = typical[[position]], NEW
    else:
        position = _pick_scored(board, scope)
        row, fold = ensemble.scored_row(position)
    edited, edits = EDITS.get(scope) or (None, {})
    edits = edits if edited == position else {}  # Choosing another row starts afresh.
    name, actual = _name(ensemble, position)
    return Subject(
        scope,
        position,
        name,
        row.with_values(ensemble.predictor.inputs, edits),
        fold,
        actual,
        edits,
    )


def _pick_scored(board: Board, scope: str) -> int:
    ensemble = board.require_blend()
    dataset, evaluation = ensemble.models.rows, ensemble.with_rows
    lists = {
        "Worst": lambda: sweeps.worst_errors(evaluation, LISTED_ROWS),
        "Disputed": lambda: sweeps.most_disputed(evaluation.out_of_fold, LISTED_ROWS),
    }

    def choose(chosen: int | None) -> None:
        if chosen is not None:
            ROW.set(int(chosen), scope)

    def open_way(way: str) -> None:
        controls.CHOSEN.set(way, "row from")
        choose(lists[way]()[0] if way in lists else None)

    def find(typed: str) -> None:
        try:
            choose(dataset.find(typed))
        except InputError as error:
            state.tab().problem = str(error)

    way = controls.CHOSEN.get("row from") or "Click a point"
    controls.bound(
        st.pills,
        "row from",
        "Row from",
        way,
        open_way,
        options=["Click a point", "Id", *lists],
        required=True,
        label_visibility="collapsed",
        wrap=True,
        size="small",
    )
    if (position := ROW.get(scope)) is None:
        position = int(dataset.shuffled[0])
    if way == "Click a point":
        shown = np.append(dataset.shuffled[:POINTS], position)
        board.followers.chart(
            "points",
            lambda one: fit.predicted_vs_actual(one.with_rows, shown),
            lambda table, _: draw_predicted_vs_actual(table, position),
            205,
            table=None,
            on_click=choose,
            grows=0.6,
            shows_caption=False,
            at_rest_only=True,
        )
    elif way == "Id":
        label = plain(dataset.ids.name or "Row number, counted from 0")
        controls.bound(
            st.text_input, "row id", label, str(dataset.ids[dataset.scored[position]]), find
        )
    else:
        options = lists[way]().tolist()
        controls.bound(
            st.selectbox,
            "listed row",
            f"The {len(options)} " + ("largest errors" if way == "Worst" else "most disputed rows"),
            position if position in options else None,
            choose,
            options=options,
            format_func=lambda one: "{}: actual {}".format(*_name(ensemble, one)),
            placeholder="Choose a row",
        )
    return position


def heading(ensemble: FittedEnsemble, subject: Subject, output: int | None) -> str:
    """The row's prediction as it now is: a number with its range, or the chance that the chart
    shows."""
    predictor, target = ensemble.ranged_predictor, ensemble.target
    name = f"{subject.name}, as edited" if subject.edits else subject.name
    actual = f" Actual: {subject.actual}." if subject.actual and not subject.edits else ""
    if not target.classes:
        value, low, high = predictor.with_range(subject.row, USUAL_COVERAGE, subject.fold)[0]
        return (
            f"{name}: {format_number(value)}, likely between {rough(low)} and {rough(high)} "
            f"(90%).{actual}"
        )
    chances = predictor.blended(subject.row, subject.fold)
    if output is None:
        output = target.positive if target.is_binary else int(chances.argmax())
    called = shortened(predictor.decide(chances)[0], 24)
    decision = f"so called {called}"
    if not target.is_binary and output != chances.argmax():
        decision = f"but called {called} at {percent(chances.max())}"
    return (
        f"{name}: {percent(chances[0, output])} likely to be "
        f"{shortened(target.classes[output], 24)}, {decision}.{actual}"
    )


def what_if(ensemble: FittedEnsemble, subject: Subject) -> None:
    columns, row = ensemble.predictor.inputs, subject.row

    def save(edits: dict[int, Any]) -> None:
        EDITS.set((subject.position, edits), subject.scope)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        at = controls.remembered(
            st.selectbox,
            "what if column",
            "Try changing",
            range(len(columns)),
            format_func=lambda at: columns[at].name,
            longest=36,
            width=280,
        )
        _value_box(
            columns[at],
            columns[at].value(row.values[0, at], row.texts),
            lambda value: save(subject.edits | {at: value}),
        )
        if subject.edits:
            st.button(f"Reset {counted(len(subject.edits), 'edit')}", on_click=save, args=({},))
    formulas = ensemble.predictor.feature_map.formulas
    if moved := [name for name in formulas.columns if at in formulas.positions(name)]:
        codes = formulas.features(row)
        now = (f"{name} is {formulas.columns[name].show(codes[name][0])}" for name in moved)
        st.caption(plain(f"So {', and '.join(now)}."))
    for at in subject.edits:
        column, code = columns[at], row.values[0, at]
        if (
            column.kind in ("number", "date")
            and not np.isnan(code)
            and not column.low <= code <= column.high
        ):
            st.warning(
                plain(
                    f"{column.name} runs from {column.show(column.low)} to "
                    f"{column.show(column.high)} in training, so the model has never seen "
                    f"{column.show(code)}."
                )
            )


def _value_box(column: Column, value: Any, save: Callable[[Any], None]) -> None:
    box = partial(controls.bound, width=230)
    id_ = f"what if {column.name}"
    if column.kind == "category":
        options = dict.fromkeys([*column.levels[:LISTED_LEVELS], *filter(None, [value])])
        cut = showing(LISTED_LEVELS, len(column.levels), "label", "first")
        box(
            st.selectbox,
            id_,
            "to",
            value,
            save,
            options=options,
            index=None,
            placeholder="Blank",
            accept_new_options=bool(cut) or column.keeps_words,
            help=cut and f"{cut} Type any other.",
        )
    elif column.kind == "date":
        ends = {
            "min_value": datetime.datetime(1000, 1, 1),
            "max_value": datetime.datetime(9999, 12, 31),
        }
        box(st.datetime_input, id_, "to", value and value.to_pydatetime(), save, value=None, **ends)
    elif column.kind == "text":
        controls.bound(st.text_input, id_, "to", value or "", save, placeholder="Blank")
    else:
        step = 10.0 ** np.floor(np.log10((column.high - column.low) / 10 or 1))
        box(
            st.number_input,
            id_,
            "to",
            value,
            save,
            value=None,
            step=step,
            format="%g",
            placeholder="Blank",
        )
