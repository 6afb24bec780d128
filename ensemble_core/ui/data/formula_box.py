"""The draft of a formula or a filter, and the box in which it is typed."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas.completion import Offer, offers
from ensemble_core.formulas.syntax import MOST_CHARACTERS, FormulaError
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components

Found = TypeVar("Found")
OFFERED_LABELS = 5000


@dataclass(frozen=True)
class Draft:
    project: str
    kind: Literal["column", "filter"]
    text: str = ""
    name: str = ""
    replaces: str | None = None  # The formula that is being edited.
    caret: int | None = None  # None until something is typed.
    box: str = field(default_factory=lambda: uuid.uuid4().hex)  # A new one takes `text` afresh.
    inverted: str | None = None  # A column for which "All but these" is ticked.
    problem: str = ""  # Why it could not be saved.


DRAFT = Kept[Draft | None]("draft", None)


def current() -> Draft | None:
    """With the last key press, which may have come in together with a click."""
    if (draft := DRAFT.get()) is None:
        return None
    request = (state.widget(f"formula-{draft.box}") or {}).get("request")
    if not request:
        return draft
    typed = request["value"]
    text = str(typed["text"])[: MOST_CHARACTERS + 1]
    problem = draft.problem if text == draft.text else ""
    return replace(draft, text=text, caret=int(typed["caret"]), problem=problem)


def revise(**changes: Any) -> None:
    if draft := current():
        if "text" in changes:
            changes |= {"box": uuid.uuid4().hex, "caret": None}
        changes.setdefault("problem", "")
        DRAFT.set(replace(draft, **changes))


def close() -> None:
    DRAFT.set(None)


def opened() -> tuple[Draft, Project, Calculator]:
    """For a dialog, which is drawn again by itself. Once it is closed, the page is."""
    draft = current()
    project = draft and state.visitor().workspace.find(draft.project)
    if not (draft and project and project.recipe):
        close()
        st.rerun()
    return draft, project, Calculator(projects.reading(project).table, project.chosen.setup)


def save(what: str, edit: Callable[[Calculator], Setup]) -> None:
    """Close the draft, unless `edit` refuses it."""

    def changed(project: Project) -> Project:
        calculator = Calculator(projects.reading(project).table, project.chosen.setup)
        return project.with_setup(what, edit(calculator))

    try:
        state.change_or_raise(changed)
    except InputError as error:
        revise(problem=str(error))
    else:
        close()


def formula_box(
    draft: Draft,
    calculator: Calculator,
    label: str,
    placeholder: str,
    work_out: Callable[[str], Found],
) -> Found | None:
    """What `work_out` makes of the text. None if there is none, or it has a mistake."""
    found = mistake = None
    try:
        found = work_out(draft.text) if draft.text.strip() else None
    except InputError as error:
        mistake = error
    completions = _completions(draft, calculator)
    place = (mistake.start, mistake.end) if isinstance(mistake, FormulaError) else None
    if completions:  # A name that is half typed is no mistake yet.
        mistake = place = None
    elif place and isinstance(mistake, FormulaError) and mistake.fix:
        completions = [Offer(mistake.fix, mistake.fix, *place)]
    data = {
        "id": draft.box,
        "label": label,
        "placeholder": placeholder,
        "hasFocus": draft.kind == "column",
    }
    reply = {
        "text": draft.text,
        "offers": [offer._asdict() for offer in completions],
        "mistake": place,
    }
    components.self_wired("formula", data, reply, lambda _typed: None)
    slips = list(calculator.absent_labels(draft.text)) if found is not None else []
    says = ":gray[Tab or Enter takes the first.]" if completions else "&nbsp;"
    if problem := draft.problem or mistake:
        says = f":red[:material/error:] {plain(problem)}"
    elif slips:
        says = f":orange[:material/warning:] {plain(' '.join(slips[:2]))}"
    st.container(key="formula-message").markdown(says)
    return found


def _completions(draft: Draft, calculator: Calculator) -> list[Offer]:
    def labels_of(name: str) -> list[str]:
        try:
            return list(calculator.result(name).values.labels[:OFFERED_LABELS])
        except InputError:
            return []

    if draft.caret is None:
        return []
    names = [name for name in calculator.names if name != draft.replaces]
    return offers(draft.text, draft.caret, names, labels_of)
