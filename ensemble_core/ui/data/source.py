"""The Data page's first step: where the table comes from, and how it is read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Setup, check_shape
from ensemble_core.dataset.target import guess_target
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.workspace import Origin, Project
from ensemble_core.tables.delimited import SEPARATORS
from ensemble_core.tables.examples import EXAMPLES
from ensemble_core.tables.reading import Reading, Sheet
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

AUTOMATIC = "Automatic"
ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "shift_jis", "gb18030", "euc_kr"]
FORMATS = "CSV or other delimited text (also .gz or .zip), Excel, Parquet, JSON or ARFF."


def receive(origin: Origin, data: bytes, name: str) -> None:
    """Take an upload. One that cannot be read leaves the current work as it is."""
    project = projects.adopt(data, name, origin)
    try:
        table = projects.reading(project).table
        check_shape(table)
    except InputError:
        state.set_scratch("unread", project)
        raise
    state.set_scratch("unread", None)
    state.choose(
        project
        if project.recipe
        else msgspec.structs.replace(project, recipe=Recipe(Setup(guess_target(table))))
    )


def pick_source() -> None:
    current, offer = state.project(), challenge.current() if hosting.room else None
    choices = {one.key: one for one in reversed(state.workspace().projects) if one.is_upload}
    if offer:
        choices[offer.project.key] = projects.offered_project(offer)
    choices |= {one.key: one for one in map(projects.example_project, EXAMPLES)}
    kinds = {
        "example": "Example",
        "room": "From your host",
        "predictions": "Your predictions",
        "model": "Your saved model",
    }
    left, right = st.columns([3, 2], vertical_alignment="top")
    with left:
        controls.uploader("Upload a table", partial(receive, "table"), help=FORMATS)
    with right:
        controls.bound(
            st.selectbox,
            "Or pick an example"
            if len(choices) == len(EXAMPLES)
            else "Or pick an example or an earlier file",
            current.key if current and current.key in choices else None,
            lambda key: state.choose(choices[key]) if key else None,
            options=sorted(choices, key=lambda key: key.startswith("example")),
            format_func=lambda key: (
                f"{kinds.get(choices[key].origin, 'Your file')}: {choices[key].name}"
            ),
            placeholder="Choose an example",
        )
        if current and current.origin == "example":
            st.caption(
                plain(f"{EXAMPLES[current.source].about} {EXAMPLES[current.source].credit}.")
            )
    if unread := state.scratch("unread"):
        with st.expander(plain(f"Read {unread.name} another way")), state.messages():
            overrides(
                unread, None, lambda project: state.set_scratch("unread", project), " for this file"
            )
            if st.button("Read it again"):
                table = projects.reading(unread).table
                check_shape(table)
                state.choose(
                    msgspec.structs.replace(unread, recipe=Recipe(Setup(guess_target(table))))
                )
                state.set_scratch("unread", None)
                state.set_scratch("uploads", state.scratch("uploads", 0) + 1)
                st.rerun()


def reread(project: Project) -> None:
    """Use other reading options. Choices about columns that no longer exist are let go."""
    assert project.recipe is not None
    setup = project.recipe.setup
    try:
        table = projects.reading(project).table
    except InputError:
        return state.choose(project)  # The page shows the error, beside the options that caused it.
    named = [
        setup.target,
        *setup.drop,
        *setup.keep,
        *setup.ids,
        *filter(None, [setup.split.column]),
    ]
    if not set(named) <= set(table.columns):
        setup = Setup(setup.target if setup.target in table else guess_target(table))
    setup = msgspec.structs.replace(setup, kinds=project.options.kinds)
    return state.choose(
        msgspec.structs.replace(project, recipe=Recipe(setup, project.recipe.models), train=False)
    )


def change_options(**choices: Any) -> None:
    if project := state.project():
        reread(_with_options(project, **choices))


def _with_options(project: Project, **choices: Any) -> Project:
    if choices.keys() & {"sheet", "separator", "header_row", "encoding"}:
        choices |= {"kinds": {}, "unmerged": ()}  # The columns may now have other names.
    return msgspec.structs.replace(
        project, options=msgspec.structs.replace(project.options, **choices)
    )


def ask_questions(found: Reading, dropped: tuple[str, ...]) -> bool:
    """Let the user settle what the file leaves open. Returns whether anything is."""
    answers: dict[str, dict[str, Any]] = {
        "decimal": {"The dot is the decimal mark": ".", "The comma is the decimal mark": ","},
        "day_first": {"Day first": True, "Month first": False},
    }
    questions = {one.option: one for one in reversed(found.questions) if one.column not in dropped}
    for option, question in questions.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(f"{question.text} Which is it?"), icon=":material/help:")
            for label, value in answers[option].items():
                st.button(label, on_click=change_options, kwargs={option: value})
    return bool(questions)


def overrides(
    project: Project, sheet: Sheet | None, save: Callable[[Project], None], suffix: str = ""
) -> None:
    options, is_text = project.options, sheet is None or sheet.separator is not None

    def choice(label: str, option: str, names: dict[Any, str], **settings: Any) -> None:
        names = {AUTOMATIC: AUTOMATIC} | names
        value = getattr(options, option)
        controls.bound(
            st.selectbox,
            label + suffix,
            AUTOMATIC if value is None else value,
            lambda chosen: save(
                _with_options(project, **{option: None if chosen == AUTOMATIC else chosen})
            ),
            options=list(names),
            format_func=lambda one: names.get(one, one),
            width=170,
            **settings,
        )

    with st.container(horizontal=True):
        if sheet and len(sheet.names) > 1:
            choice("Sheet", "sheet", {name: name for name in sheet.names})
        if is_text:
            choice("Separator", "separator", SEPARATORS, accept_new_options=True)
            choice(
                "Encoding", "encoding", {name: name for name in ENCODINGS}, accept_new_options=True
            )
        if is_text or (sheet and sheet.header_row is not None):
            choice(
                "Header row",
                "header_row",
                {0: "No header"} | {row: f"Row {row}" for row in range(1, 51)},
            )
        choice("Decimal mark", "decimal", {".": "Dot: 1,234.5", ",": "Comma: 1.234,5"})
        choice("Dates", "day_first", {True: "Day first", False: "Month first"})


def reading_options(project: Project, found: Reading | None) -> None:
    if found:
        st.caption(plain(f"Read as: {found.sheet.describe()}."))
    if project.origin != "room":
        overrides(project, found.sheet if found else None, reread)


def notes(project: Project, found: Reading, others: tuple[str, ...]) -> None:
    """Everything that was done automatically, each with a way back."""
    options = project.options
    lines: list[tuple[str, str, dict[str, Any]]] = []
    for note in found.notes[:40]:
        undo = {
            "keep_rows": {"keep_rows": True},
            "unmerged": {"unmerged": (*options.unmerged, note.column)},
            "kinds": {"kinds": options.kinds | {note.column: "category"}},
            "header_row": {"header_row": 1},
        }
        lines.append((note.text, "Undo", undo.get(note.undo or "", {})))  # type: ignore[arg-type]
    if len(found.notes) > 40:
        lines.append(
            (f"And {len(found.notes) - 40:,} more, which `ensemble-lab inspect` lists.", "", {})
        )
    if options.keep_rows:
        lines.append(
            ("Keeping totals, footnotes and empty rows.", "Drop them", {"keep_rows": False})
        )
    for name in options.unmerged:
        rest = tuple(one for one in options.unmerged if one != name)
        lines.append((f"Keeping the spellings in '{name}' apart.", "Merge", {"unmerged": rest}))
    lines += [(text, "", {}) for text in others]
    for at, (text, action, choices) in enumerate(lines):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(text, width="stretch")
            if choices and project.origin != "room":
                st.button(action, f"undo-{at}", on_click=change_options, kwargs=choices)
    if not lines:
        st.caption("Nothing had to be changed.")


def forget_button() -> None:
    with st.popover("Forget my data", icon=":material/delete:", type="tertiary"):
        st.write(
            "Your uploads, models and choices are kept on this computer, so that a refresh "
            "loses nothing."
        )
        st.button("Delete them all", type="primary", on_click=state.forget)
