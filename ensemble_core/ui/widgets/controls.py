"""Small pieces that several pages share."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ensemble_core import figures
from ensemble_core.export import spreadsheets
from ensemble_core.figures.scores import scores_html
from ensemble_core.jobs.work import key_of
from ensemble_core.ui.lessons.frame import prompts
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components


def title(name: str, about: object = "") -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(name, anchor=False, width="content")
        if about:
            st.caption(plain(about), wrap=False)
        if lines := state.scratch("prompts", {}).get(name):  # A lesson led here.
            with st.popover("Lesson", icon=":material/school:", type="tertiary"):
                prompts(lines)
                st.page_link("pages/lessons.py", label="Back to the lesson")


def chart(
    figure: go.Figure,
    key: str,
    height: int = 400,
    numbers: Callable[[], pd.DataFrame] | None = None,
    on_click: Callable[[int], object] | None = None,
) -> None:
    """A figure, its sentence, and a download of its numbers if they are given."""
    says = figures.caption(figure)
    components.plot(figure, says, key, height, on_click)
    with st.container(horizontal=True, wrap=False):
        st.markdown(f":small[{plain(says)}]", width="stretch")
        if numbers:
            download_table("Numbers", numbers, f"{key}.csv", type="tertiary")


def download(
    label: str, write: Callable[[io.BytesIO], object], file_name: str, **settings: Any
) -> None:
    """The file is made on the click, not on every run."""

    def content() -> bytes:
        write(buffer := io.BytesIO())
        return buffer.getvalue()

    usual = {"icon": ":material/download:", "on_click": "ignore", "key": f"download-{file_name}"}
    settings = usual | settings
    st.download_button(label, content, file_name, **settings)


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
    label: str,
    value: Any,
    save: Callable[[Any], object],
    /,
    **settings: Any,
) -> None:
    """A widget that shows a stored choice and saves a new one. The store is the only truth."""
    key = f"bound-{label}-{key_of(str(settings.get('options', '')))[:8]}"
    state.set_widget(key, value)
    widget(label, key=key, on_change=lambda: save(state.widget(key)), **settings)


def remembered(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[Any],
    default: Any = None,
    **settings: Any,
) -> Any:
    """A choice among options that survives a change of page."""
    value = state.scratch(label, default)
    value = value if value in options else default if default in options else options[0]
    bound(
        widget,
        label,
        value,
        lambda chosen: state.set_scratch(label, chosen),
        options=options,
        **settings,
    )
    return value


def views(label: str, names: Sequence[str]) -> str:
    """Like tabs that compute only when opened, but they wrap on a narrow screen."""
    return str(
        remembered(st.pills, label, names, required=True, label_visibility="collapsed", wrap=True)
    )


def uploader(label: str, receive: Callable[[bytes, str], object], **settings: Any) -> None:
    """Hand over an upload once, then empty the box, so that the server does not hold it twice."""
    count = state.scratch("uploads", 0)
    if (file := st.file_uploader(label, key=f"upload-{label}-{count}", **settings)) is not None:
        with state.messages():
            receive(file.getvalue(), file.name)
            state.set_scratch("uploads", count + 1)
            st.rerun()
