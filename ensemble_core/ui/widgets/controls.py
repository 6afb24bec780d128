"""Small pieces that several pages share."""

import html
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import shortened_apart
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.score_table import scores_html
from ensemble_core.export import spreadsheets
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.room.challenge import WITHDRAWN
from ensemble_core.room.hosting import SHARED_UPLOAD_MB, hosting
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components

CHOSEN = Kept[Any]("choice", None)
SHOWN = Kept[tuple[int, Any] | None]("shown", None)  # By widget: its renewals, and its value.
UPLOADS = Kept("uploads", 0)
PROMPTS = Kept[tuple[str, ...]]("prompts", ())  # By page and project, when a lesson has led there.
GROWTH = 0.9  # Of a window's height beyond 720 pixels, the share that a page's main picture takes.


@contextmanager
def header(name: str, project: Project | None = None, about: str = "") -> Iterator[None]:
    """The page's name, then whatever is put inside, then Undo."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(name, anchor=False, width="content")
        st.caption(plain(about or (project.title if project else "")), wrap=False)
        components.follow_other_tabs()
        if lines := PROMPTS.get(name + (project.id if project else "")):
            with st.popover("Lesson", icon=":material/school:", type="tertiary"):
                prompts(lines)
                st.page_link("pages/lessons.py", label="Back to the lesson")
        yield
        if project:
            st.button(
                "Undo",
                "undo",
                icon=":material/undo:",
                type="tertiary",
                disabled=not project.history,
                on_click=_undo,
            )


def _undo() -> None:
    def undone(project: Project) -> Project:
        if project.history:
            st.toast(plain(f"Undid {project.history[-1].change}."))
        return project.undone()

    state.change(state.of_shown_models(undone))


def prompts(lines: Sequence[str]) -> None:
    st.markdown(
        "**Try this**\n" + "".join(f"\n{number}. {line}" for number, line in enumerate(lines, 1))
    )


def chart(
    figure: go.Figure,
    key: str,
    height: int = 400,
    numbers: Callable[[], pd.DataFrame] | None = None,
    on_click: Callable[[int], object] | None = None,
    *,
    grows: float = GROWTH,
) -> None:
    """A figure, its sentence, and a download of its numbers if they are given."""
    with st.container(gap=None):
        components.plot(
            figure, theme.caption(figure), key, height, on_click, grows=grows, shows_caption=True
        )
        if numbers:
            numbers_button(key, numbers)


def numbers_button(key: str, numbers: Callable[[], pd.DataFrame]) -> None:
    with st.container(horizontal_alignment="right", key=f"numbers-{key}"):
        download_table("Numbers", numbers, f"{key}.csv", type="tertiary")


def download(
    label: str, write: Callable[[io.BytesIO], object], file_name: str, **settings: Any
) -> None:
    """The file is made on the click, not on every run."""
    is_allowed = state.tab().is_allowed

    def content() -> bytes:
        if not is_allowed():
            raise InputError(WITHDRAWN)
        write(buffer := io.BytesIO())
        return buffer.getvalue()

    usual: dict[str, Any] = {
        "icon": ":material/download:",
        "on_click": "ignore",
        "key": f"download-{file_name}",
    }
    st.download_button(label, content, file_name, **usual | settings)


def download_table(
    label: str, table: Callable[[], pd.DataFrame], file_name: str, **settings: Any
) -> None:
    download(
        label,
        lambda file: spreadsheets.write_csv(file, spreadsheets.to_arrow(table())),
        file_name,
        mime="text/csv",
        **settings,
    )


def scores_table(scores: pd.DataFrame, most: int | None = None) -> None:
    st.html(scores_html(scores.iloc[:, :most]))


def bound(
    widget: Callable[..., Any],
    id_: str,
    label: str,
    value: Any,
    save: Callable[[Any], object],
    /,
    **settings: Any,
) -> None:
    """A widget that shows a stored choice and saves a new one. The store is the only truth."""
    key = f"bound-{id_}"
    if "options" in settings:
        # Streamlit knows an option by its label, so no two may look alike.
        options = settings["options"] = list(settings["options"])
        describe = settings.get("format_func", str)
        labels = dict(
            zip(
                options,
                shortened_apart(map(describe, options), settings.pop("longest", 200)),
                strict=True,
            )
        )
        settings["format_func"] = lambda one: labels.get(one, str(one))
        key += key_of(repr(options), list(labels.values()))[:8]
    # If the store has changed behind it, it becomes a new widget. A browser that has not yet heard
    # would otherwise send the old value back, as if it had just been chosen.
    name = key
    renewals, shown = SHOWN.get(name) or (0, value)
    renewals += shown != value
    SHOWN.set((renewals, value), name)
    key = f"{name}-{renewals}"

    def chosen() -> None:
        SHOWN.set((renewals, state.widget(key)), name)
        save(state.widget(key))

    state.set_widget(key, value)
    widget(label, key=key, on_change=chosen, **settings)


def remembered(
    widget: Callable[..., Any],
    id_: str,
    label: str,
    options: Sequence[Any],
    default: Any = None,
    **settings: Any,
) -> Any:
    """A choice among options that survives a change of page."""
    value = CHOSEN.get(id_)
    value = value if value in options else default if default in options else options[0]
    bound(
        widget,
        id_,
        label,
        value,
        lambda chosen: CHOSEN.set(chosen, id_),
        options=options,
        **settings,
    )
    return value


def switch(id_: str, label: str, **settings: Any) -> bool:
    """A toggle that survives a change of page."""
    bound(st.toggle, id_, label, bool(CHOSEN.get(id_)), lambda on: CHOSEN.set(on, id_), **settings)
    return bool(CHOSEN.get(id_))


def views(id_: str, names: Sequence[str], **settings: Any) -> str:
    """Like tabs that compute only when opened, but they wrap on a narrow screen."""
    return str(
        remembered(
            st.pills,
            id_,
            "View",
            names,
            required=True,
            label_visibility="collapsed",
            wrap=True,
            **settings,
        )
    )


def pick_class(target: Target, *, likeliest: bool = False) -> int | None:
    """Which output to show. With two classes it is always the positive one."""
    if target.outputs <= 2:
        return target.positive
    options = [*[None] * likeliest, *range(target.outputs)]
    chosen = remembered(
        st.selectbox,
        f"class {likeliest}",
        "Class to explain",
        [-1 if one is None else one for one in options],
        width=200,
        label_visibility="collapsed",
        format_func=lambda one: (
            "The likeliest class" if one < 0 else f"Class: {target.classes[one]}"
        ),
    )
    return None if chosen < 0 else int(chosen)


def uploader(label: str, receive: Callable[[bytes, str], object], **settings: Any) -> None:
    """Hand over an upload once, then empty the box, so that the server does not hold it twice."""
    key = f"upload-{label}-{UPLOADS.get()}"

    def take() -> None:
        if (file := state.widget(key)) is not None:
            UPLOADS.set(UPLOADS.get() + 1)
            try:
                receive(file.getvalue(), file.name)
            except InputError as error:
                state.tab().problem = f"{file.name}: {error}"

    limit: dict[str, Any] = {"max_upload_size": SHARED_UPLOAD_MB} if hosting.is_public else {}
    st.file_uploader(label, key=key, on_change=take, **limit | settings)


def tinted_words(pieces: Sequence[tuple[str, float | None]], most: int = 1500) -> None:
    """A text whose words are coloured by their pull. A word with none is faded."""
    strongest = max((abs(pull or 0) for _, pull in pieces), default=0) or 1
    spans = []
    for piece, pull in pieces[:most]:
        style = "opacity:0.6" if pull is None else f"background:{theme.tint(pull / strongest)}"
        spans.append(f'<span style="{style}">{html.escape(piece)}</span>')
    st.html(
        f'<div class="tinted" tabindex="0">{" ".join(spans)}{" …" * (len(pieces) > most)}</div>'
    )
