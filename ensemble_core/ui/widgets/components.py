"""Mount the browser components, and answer them while the user drags."""

import base64
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from ensemble_core.jobs.work import key_of
from ensemble_core.ui.session import state
from ensemble_core.ui.session.assets import FOLDER, PLOTLY_FILE

Message = dict[str, Any]


@cache
def _component(name: str) -> Callable[..., Any]:
    js = "\n".join((FOLDER / f"{part}.js").read_text("utf-8") for part in ("live", name))
    is_styled = name not in ("wire", "chart")  # Plotly cannot lay itself out in a shadow root.
    css = (FOLDER / "live.css").read_text("utf-8") if is_styled else None
    return st.components.v2.component(
        f"ensemble_lab_{name}",
        html='<div class="root"></div>',
        css=css,
        js=js,
        isolate_styles=is_styled,
    )


def plot(
    figure: go.Figure,
    says: str,
    key: str,
    height: int,
    on_click: Callable[[int], object] | None = None,
) -> None:
    """Draw a figure. A click on a point passes its `customdata` to `on_click`."""
    key = f"chart-{key}"
    data = {
        "figure": figure.to_json(validate=False),
        "says": says,
        "height": height,
        "library": PLOTLY_FILE,
        "isClickable": on_click is not None,
    }

    def clicked() -> None:
        if on_click and (point := state.widget(key)["clicked"]) is not None:
            on_click(int(point))

    _component("chart")(key=key, data=data, on_clicked_change=clicked)


def load_plotly() -> None:
    """Plotly takes the browser a second to load, best spent while the user looks for a file."""
    _component("chart")(key="load-plotly", data={"library": PLOTLY_FILE}, width=1, height=0)


def floats(values: np.ndarray) -> str:
    return base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()


def with_identity(data: Message) -> Message:
    """A component rebuilds itself only when this changes."""
    return data | {"identity": key_of(data)}


def live(
    name: str,
    data: Message,
    settled: Callable[[], Message],
    preview: Callable[[Message], Message],
    commit: Callable[[Message], None],
) -> None:
    """Mount a component that talks to Python as it is dragged.

    Each move reruns only `preview`, in a fragment that holds nothing else. The release calls
    `commit` and reruns the page, which replies with `settled`. On a busy server that rerun waits
    its turn: the reply is a preview that says when to ask again.
    """
    key, turn = f"wire-{data['id']}", 0.0

    def on_request() -> None:
        nonlocal turn
        if (request := state.widget(key)["request"]) and request["final"]:
            if not request.get("again"):
                commit(request["value"])
            turn = turn or state.lab().page_turn()
            if turn <= time.monotonic() or request["value"].get("cannotWait"):
                st.rerun()

    @st.fragment
    def wire() -> None:
        request = (state.widget(key) or {}).get("request") or {"ticket": 0, "final": True}
        reply = settled() if request["final"] and not turn else preview(request["value"])
        if request["final"] and turn:
            reply["askAgainMs"] = 1000 * max(0.01, turn - time.monotonic())
        message = {"id": data["id"], "ticket": request["ticket"], "reply": reply}
        _component("wire")(key=key, data=message, height=0, on_request_change=on_request)

    with st.container(gap=None):
        _component(name)(key=f"{name}-{data['id']}", data=data)
        wire()


def self_wired(name: str, data: Message, reply: Any, save: Callable[[Any], object]) -> None:
    """Mount a component that shows `reply`. Each move calls `save` and reruns its fragment."""
    key = f"{name}-{data['id']}"
    request = (state.widget(key) or {}).get("request") or {"ticket": 0}
    _component(name)(
        key=key,
        data=with_identity(data) | {"ticket": request["ticket"], "reply": reply},
        on_request_change=lambda: save(state.widget(key)["request"]["value"]),
    )


def scrubber(
    title: str, stops: Sequence[Any], start: Any, *, form: str = "{}", play_stride: int = 0
) -> Any:
    """A slider that answers during the drag, which Streamlit's own does not."""
    value = state.scratch(title, start)
    value = stops[stops.index(value)] if value in stops else start
    data = {
        "id": key_of(title)[:12],
        "title": title,
        "stops": list(stops),
        "labels": [form.format(stop) for stop in stops],
        "stride": play_stride,
    }
    self_wired("scrubber", data, value, lambda moved: state.set_scratch(title, moved))
    return value
