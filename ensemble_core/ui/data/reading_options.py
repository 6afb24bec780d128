"""How a file is read, and the way back from everything that was done to it."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import streamlit as st

from ensemble_core.jobs.work import key_of
from ensemble_core.storage.projects import Project, Upload
from ensemble_core.tables.delimited import SEPARATORS
from ensemble_core.tables.examples import EXAMPLES
from ensemble_core.tables.options import Kind, Note, ReadOptions
from ensemble_core.tables.reading import Reading, Sheet, sheet_names
from ensemble_core.ui.data.layouts import reread
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

AUTOMATIC = "Automatic"
LISTED_NOTES = 40
ANSWERS: dict[str, dict[str, Any]] = {
    "decimal": {"The dot is the decimal mark": ".", "The comma is the decimal mark": ","},
    "day_first": {"Day first": True, "Month first": False},
    "year_first": {"Year first": True, "Year last": False},
}


def use(options: ReadOptions) -> None:
    state.change(lambda project: reread(project, options))


def change_options(**choices: Any) -> None:
    state.change(lambda project: reread(project, project.options.with_choices(**choices)))


def change_kind(name: str, kind: Kind) -> None:
    """A kind that the column cannot have is refused, and the column stays as it is."""
    state.change(
        lambda project: reread(
            project,
            project.options.with_choices(kinds=project.options.kinds | {name: kind}),
            must_work=True,
        )
    )


def ask_questions(found: Reading, dropped: Collection[str]) -> bool:
    """Let the user settle what the file leaves open. Returns whether anything is."""
    questions = {one.option: one for one in reversed(found.questions) if one.column not in dropped}
    for option, question in questions.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(f"{question.text} Which is it?"), icon=":material/help:")
            for label, value in ANSWERS[option].items():
                st.button(label, on_click=change_options, kwargs={option: value})
    return bool(questions)


def _option(
    options: ReadOptions,
    save: Callable[[ReadOptions], object],
    id_: str,
    label: str,
    option: str,
    names: dict[Any, str],
    **settings: Any,
) -> None:
    names, value = (
        {AUTOMATIC: settings.pop("automatic", AUTOMATIC)} | names,
        getattr(options, option),
    )
    controls.bound(
        st.selectbox,
        f"{id_} {option}",
        label,
        AUTOMATIC if value is None else value,
        lambda chosen: save(
            options.with_choices(**{option: None if chosen == AUTOMATIC else chosen})
        ),
        options=names | ({} if value is None or value in names else {value: str(value)}),
        format_func=lambda one: names.get(one, str(one)),
        **{"width": 170} | settings,
    )


def _sheets(file: Project | Upload) -> list[str]:
    data = (
        partial(projects.file_of, file)
        if isinstance(file, Project)
        else partial(state.visitor().file, file.source)
    )
    return state.remember(key_of("sheets", file.source), lambda: sheet_names(data()))


def beside_the_name(project: Project, sheet: Sheet | None) -> None:
    """What most often needs correcting: the sheet of a workbook, or a guessed encoding."""
    option = partial(
        _option, project.options, use, "header", label_visibility="collapsed", width=230
    )
    if len(names := _sheets(project)) > 1:
        automatic = (
            f"Sheet: {sheet.name} (automatic)"
            if sheet and project.options.sheet is None
            else "Sheet: automatic"
        )
        option("Sheet", "sheet", {name: f"Sheet: {name}" for name in names}, automatic=automatic)
    if sheet and sheet.sample_word:
        option(
            "Encoding, with a sample word",
            "encoding",
            ENCODING_NAMES,
            automatic=f"{sheet.encoding}: {sheet.sample_word}",
        )


ENCODING_NAMES = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp932": "Japanese (cp932)",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean (cp949)",
}


def overrides(
    file: Project | Upload,
    sheet: Sheet | None,
    save: Callable[[ReadOptions], object],
    id_: str,
    *,
    with_sheets: bool = False,
) -> None:
    option, names = partial(_option, file.options, save, id_), _sheets(file)
    is_text = not names and (sheet is None or sheet.separator is not None)
    with st.container(horizontal=True):
        if with_sheets and len(names) > 1:
            option("Sheet", "sheet", {name: name for name in names})
        if is_text:
            option("Separator", "separator", SEPARATORS, accept_new_options=True)
            option("Encoding", "encoding", ENCODING_NAMES, accept_new_options=True)
        if is_text or names:
            option(
                "Header row",
                "header_row",
                {0: "No header"} | {row: f"Row {row}" for row in range(1, 51)},
            )
            controls.bound(
                st.number_input,
                f"{id_} last row",
                "Last row",
                file.options.last_row,
                lambda row: save(file.options.with_choices(last_row=row)),
                value=None,
                min_value=1,
                step=1,
                placeholder=AUTOMATIC,
                width=170,
            )
        option("Decimal mark", "decimal", {".": "Dot: 1,234.5", ",": "Comma: 1.234,5"})
        option("Dates", "day_first", {True: "Day first", False: "Month first"})


def what_was_done(project: Project, found: Reading, notes: Sequence[Note]) -> None:
    """Everything that was done automatically, each with a way back."""
    assert found.sheet is not None
    options, credit = (
        project.options,
        f" {EXAMPLES[project.source].credit}." if project.can.is_bundled else "",
    )
    st.caption(plain(f"Read as: {found.sheet.describe()}.{credit}"))
    if project.can.can_set_up:
        overrides(project, found.sheet, use, "reading")
    lines: list[tuple[str, str, dict[str, Any]]] = []
    for note in notes[:LISTED_NOTES]:
        ways: dict[str | None, dict[str, Any]] = {
            "keep_rows": {"keep_rows": True},
            "unmerged": {"unmerged": (*options.unmerged, note.column)},
            "kinds": {"kinds": options.kinds | {note.column: "category"}},
            "header_row": {"header_row": 1},
        }
        lines.append((note.text, "Don't", ways.get(note.undo, {})))
    if len(notes) > LISTED_NOTES:
        lines.append(
            (f"And {len(notes) - LISTED_NOTES:,} more, which `ensemble-lab inspect` lists.", "", {})
        )
    if options.keep_rows:
        lines.append(
            ("Keeping totals, footnotes and empty rows.", "Drop them", {"keep_rows": False})
        )
    for name in options.unmerged:
        rest = tuple(one for one in options.unmerged if one != name)
        lines.append((f"Keeping the spellings in '{name}' apart.", "Merge", {"unmerged": rest}))
    for text, action, choices in {line[0]: line for line in lines}.values():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(text, width="stretch")
            if choices and project.can.can_set_up:
                st.button(action, f"note-{key_of(text)}", on_click=change_options, kwargs=choices)
    if not lines:
        st.caption("Nothing had to be changed.")
