"""Keep only some rows, by clicking or by a formula."""

import datetime
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, format_number, showing
from ensemble_core.dataset.building import FEWEST_ROWS
from ensemble_core.dataset.columns import as_numbers
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas.conditions import Pick, fences, picked
from ensemble_core.formulas.syntax import all_of, parse
from ensemble_core.formulas.words import blank_labels
from ensemble_core.tables.kinds import kind_of
from ensemble_core.ui.data import formula_box
from ensemble_core.ui.data.formula_box import Draft
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

LISTED_LABELS = 1000
DAYS = {"min_value": datetime.date(1000, 1, 1), "max_value": datetime.date(9999, 12, 31)}


def _save(**choices: str) -> None:
    if choices:
        formula_box.revise(**choices)
    if (draft := formula_box.current()) is None:
        return
    where = draft.text.strip() or None

    def edit(calculator: Calculator) -> Setup:
        if where and (left := int(calculator.holds(where).sum())) < FEWEST_ROWS:
            raise InputError(
                f"This keeps {counted(left, 'row')}. At least {FEWEST_ROWS} are needed."
            )
        return structs.replace(calculator.setup, where=where)

    formula_box.save("the filter", edit)


def _pick(name: str, **changes: Any) -> None:
    """Put a column's new conditions in place of those that were clicked for it before."""
    if (draft := formula_box.current()) is None:
        return
    try:
        others = picked(draft.text, name)[1]
        after = _shown(draft, name)._replace(**changes)
        text = all_of([*others, *after.conditions(name)])
    except InputError as error:
        formula_box.revise(problem=f"Put the formula right first. {error}")
    else:
        formula_box.revise(text=text, inverted=name if after.is_inverted else None)


def _shown(draft: Draft, name: str) -> Pick:
    with suppress(InputError):
        pick = picked(draft.text, name)[0]
        return pick if pick.labels else pick._replace(is_inverted=draft.inverted == name)
    return Pick()


@st.dialog("Keep rows where", width="medium", on_dismiss=formula_box.close)
def dialog() -> None:
    draft, _, calculator = formula_box.opened()
    setup, table = calculator.setup, calculator.working()
    name = controls.remembered(
        st.selectbox, "filter column", "Column", list(table.columns), longest=60
    )
    _pickers(draft, calculator, table[name])
    is_kept = formula_box.formula_box(
        draft, calculator, "As a formula", "Choose above, or type a condition", calculator.holds
    )
    if is_kept is not None and setup.target in setup.sources(parse(draft.text).columns):
        st.warning(plain(f"This reads '{setup.target}', so the scores will cover only these rows."))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Keep these rows", type="primary", on_click=_save)
        if setup.where:
            st.button("Keep all rows", on_click=_save, kwargs={"text": ""})
        if is_kept is not None or not draft.text.strip():
            left = len(table) if is_kept is None else is_kept.sum()
            st.markdown(f"**{left:,}** of {counted(len(table), 'row')} left")


def _pickers(draft: Draft, calculator: Calculator, column: pd.Series) -> None:
    name = str(column.name)
    pick = _shown(draft, name)
    kind = calculator.setup.kinds.get(name) or kind_of(column)

    def control(widget: Any, field: str, label: str, **settings: Any) -> None:
        def save(value: Any) -> None:
            _pick(name, **{field: tuple(value) if isinstance(value, list) else value})

        value = getattr(pick, field)
        if isinstance(value, tuple):
            value = list(value)
        elif field in ("low", "high") and isinstance(value, float) != (kind == "number"):
            value = None
        controls.bound(widget, f"pick {field} {kind} {name}", label, value, save, **settings)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if kind == "category":
            values = calculator.result(name).values
            counts = np.bincount(values.data[values.data >= 0], minlength=len(values.labels))
            counts[blank_labels(values.labels)] = 0
            common = np.argsort(-counts, kind="stable")[
                : min(LISTED_LABELS, np.count_nonzero(counts))
            ]
            sizes = dict(zip(values.labels[common], counts[common], strict=True))
            control(
                st.multiselect,
                "labels",
                "is not" if pick.is_inverted else "is",
                options=dict.fromkeys([*sizes, *pick.labels]),
                format_func=lambda label: (
                    f"{label} ({sizes[label]:,})" if label in sizes else label
                ),
                placeholder="Any label",
                help=showing(len(sizes), int(np.count_nonzero(counts)), "label", "commonest")
                or None,
                width=330,
            )
            control(st.checkbox, "is_inverted", "All but these")
        elif kind == "text":
            control(st.text_input, "word", "contains", width=330)
        elif kind == "date":
            for field, label in (("low", "is on or after"), ("high", "is before")):
                control(st.date_input, field, label, value=None, width=170, **DAYS)
        else:
            numbers = as_numbers(column)
            ends = [column.min(), column.max()]
            for field, label, end in zip(
                ("low", "high"), ("is at least", "is under"), ends, strict=True
            ):
                hint = f"{'Lowest' if field == 'low' else 'Highest'}: {format_number(end)}"
                hint = hint if pd.notna(end) else ""
                control(
                    st.number_input,
                    field,
                    label,
                    value=None,
                    format="%g",
                    placeholder=hint,
                    width=190,
                )
            low, high = fences(numbers)
            if (low, high) != (None, None):
                st.button("No outliers", on_click=partial(_pick, name, low=low, high=high))
        if not calculator.holds(*Pick(is_filled=True).conditions(name)).all():
            control(st.checkbox, "is_filled", "Not blank")
