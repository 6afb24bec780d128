"""Add a column by a formula, and see what it gives while typing."""

import pandas as pd
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed, percent, shortened
from ensemble_core.dataset import summary
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.formula_columns import MOST_NAME_CHARACTERS, Calculator, check_name
from ensemble_core.dataset.setup import Setup
from ensemble_core.figures.data import relation
from ensemble_core.formulas.evaluation import MOST_FORMULAS
from ensemble_core.formulas.functions import NAMED
from ensemble_core.formulas.quotes import EQUALITIES
from ensemble_core.formulas.syntax import parse, rewritten
from ensemble_core.models.suggestions import suggestions_work
from ensemble_core.tables.layout import unique_names
from ensemble_core.ui.data import formula_box
from ensemble_core.ui.data.formula_box import Draft
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

FIRST_ROWS, FIRST_COLUMNS = 4, 3
LANGUAGE = (
    "Write it as in a spreadsheet. Names with spaces go in [brackets], and labels in 'quotes'. "
    "There are + - * / ^, = != < <= > >=, and, or, not, x in ('a', 'b'), blank, and "
    f"{', '.join(NAMED.values())}."
)


def _name_for(draft: Draft, calculator: Calculator) -> str:
    """Left blank, it is the formula itself, less any label, which could be somebody's name."""
    if name := " ".join(draft.name.split()):
        return name
    labels = {node: "…" for node in parse(draft.text).walk() if node.kind in ("text", "number")}
    has_ids = any(node.is_call(*EQUALITIES) for node in parse(draft.text).walk())
    labels = {node: gap for node, gap in labels.items() if node.kind == "text" or has_ids}
    written = rewritten(draft.text, labels).replace("[", "").replace("]", "")
    written = shortened(written.lstrip("= "), 60)
    taken = [name for name in calculator.names if name != draft.replaces]
    return unique_names([*taken, written], [])[-1]


def _with_draft(calculator: Calculator, draft: Draft) -> Setup:
    setup, name = calculator.setup, _name_for(draft, calculator)
    calculator.evaluate(draft.text)
    check_name(name, (other for other in calculator.names if other != draft.replaces))
    if len(setup.formulas) >= MOST_FORMULAS and draft.replaces is None:
        raise InputError(f"There can be at most {MOST_FORMULAS} formulas. Remove one.")
    replaces = draft.replaces if draft.replaces in setup.formulas else None
    after = setup.with_formula(name, draft.text.strip(), replaces)
    checked = Calculator(calculator.table, after)
    is_number = checked.column(name).dtype.kind == "f"
    return after if is_number else after.with_usable_directions([name])


def _save(**choices: str) -> None:
    if choices:
        formula_box.revise(**choices)
    if draft := formula_box.current():
        what = "changing a formula" if draft.replaces else "adding a column"
        formula_box.save(what, lambda calculator: _with_draft(calculator, draft))


def _remove(name: str) -> None:
    formula_box.save(
        f"removing '{name}'", lambda calculator: calculator.setup.without_formula(name)
    )


def dialog(draft: Draft, dataset: Dataset | None) -> None:
    title = "Change a column" if draft.replaces else "Add a column"
    st.dialog(title, width="large", on_dismiss=formula_box.close)(_form)(dataset)


def _form(dataset: Dataset | None) -> None:
    draft, _, calculator = formula_box.opened()

    def work_out(text: str) -> tuple[Calculator, str]:
        return Calculator(calculator.table, _with_draft(calculator, draft)), _name_for(
            draft, calculator
        )

    left, right = st.columns(2, gap="medium")
    with left:
        found = formula_box.formula_box(
            draft, calculator, "Formula", "Start to type a column's name", work_out
        )
        controls.bound(
            st.text_input,
            "formula name",
            "Name",
            draft.name,
            lambda name: formula_box.revise(name=name),
            placeholder="The formula itself",
            max_chars=MOST_NAME_CHARACTERS,
        )
        reads_target = bool(found and found[0].setup.reads_target(found[1]))
        if reads_target:
            st.warning(
                plain(
                    f"This reads the target, {listed([calculator.setup.target])}, so the models "
                    "may not learn from it. It can still filter, group or weigh the rows."
                )
            )
        with st.container(horizontal=True):
            label = "Save" if draft.replaces else "Add it, left out" if reads_target else "Add it"
            st.button(label, "save-formula", type="primary", on_click=_save)
            if draft.replaces:
                st.button("Remove the column", on_click=_remove, args=(draft.replaces,))
        st.caption(plain(LANGUAGE))
    with right, st.container(key="formula-preview"):
        if found:
            _preview(*found, dataset)
        elif dataset and not (draft.replaces or draft.text.strip()):
            _suggestions(dataset)
        else:
            st.caption("Its values appear here once the formula is complete.")


def _preview(calculator: Calculator, name: str, dataset: Dataset | None) -> None:
    """Only training rows are shown, since a formula can read the target."""
    column = calculator.column(name)
    blanks = f"It is blank in {counted(int(column.isna().sum()), 'row')}" * column.hasnans
    if count := calculator.result(name).zero_divisions:
        blanks += f", of which {count:,} divide by zero"
    blanks = f"{blanks or 'It has no blanks'}."
    if dataset is None:
        st.write(blanks)
        return
    y = dataset.training_y()
    y = y.iloc[:: len(y) // summary.SAMPLE_ROWS + 1]
    rows = column.iloc[y.index].to_frame()
    (line,) = summary.summarise(rows, {}, dataset.target, y).itertuples()
    explains = f" Alone, it explains {percent(line.relation)} of {dataset.target.name}."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(_distribution(line.distribution), width="content")
        says = f"It holds {line.values}. {blanks}{explains * pd.notna(line.relation)}"
        st.markdown(plain(says), width="stretch")
    first = y.index[:FIRST_ROWS]
    read = parse(calculator.setup.formulas[name]).columns[:FIRST_COLUMNS]
    shown = pd.concat([calculator.column(one).iloc[first] for one in (name, *read)], axis=1)
    st.dataframe(shown, hide_index=True, placeholder="", row_height=26)
    if rows[name].notna().any():
        bands = summary.by_target(rows, name, dataset.target, y)
        controls.chart(relation(bands, dataset.target), "formula", 210, grows=0.3)


def _distribution(counts: list[int]) -> str:
    bars = (f'<i style="height:{count / max(counts):.0%}"></i>' for count in counts)
    return f'<div class="spark" role="img" aria-label="Its distribution">{"".join(bars)}</div>'


def _suggestions(dataset: Dataset) -> None:
    st.markdown(
        "**Worth a try**",
        help="Each fold searched its own training rows, and every fold found these. So the "
        "scores stay honest.",
    )
    with state.messages():
        found = waiting.run(suggestions_work(dataset), label="Looking for sums and ratios")
        for suggestion in found:
            name = shortened(suggestion.name, MOST_NAME_CHARACTERS)
            st.button(
                plain(suggestion.name),
                icon=":material/add:",
                on_click=_save,
                kwargs={"text": suggestion.formula, "name": name},
            )
        if not found:
            st.caption("No sum or ratio of these columns clearly helps in every fold.")
