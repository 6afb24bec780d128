"""Mount the browser components, and answer them while the user drags."""

import base64
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from plotly.io.json import to_json_plotly

from ensemble_core.jobs.work import key_of
from ensemble_core.ui.session import state
from ensemble_core.ui.session.assets import FOLDER, LIVE_PATH, PLOTLY_FILE
from ensemble_core.ui.session.state import Kept

Message = dict[str, Any]
UNSTYLED = ("wire", "chart", "tabs")  # Plotly cannot lay itself out in a shadow root.
SCRUBBED = Kept[Any]("scrubber", None)


@cache
def _definition(name: str) -> dict[str, Any]:
    js = "\n".join((FOLDER / f"{part}.js").read_text("utf-8") for part in ("live", name))
    sheets = [] if name in UNSTYLED else [FOLDER / "live.css", *FOLDER.glob(f"{name}.css")]
    css = "\n".join(sheet.read_text("utf-8") for sheet in sheets) or None
    return {
        "html": '<div class="root"></div>',
        "css": css,
        "js": js,
        "isolate_styles": name not in UNSTYLED,
    }


@lru_cache(32)
def _registered(name: str, _runtime: int) -> Callable[..., Any]:
    return st.components.v2.component(f"ensemble_lab_{name}", **_definition(name))


def component(name: str) -> Callable[..., Any]:
    return _registered(name, id(st.runtime.get_instance()))


def as_json(value: Any) -> str:
    """Arrays become lists, and NaN null."""
    return str(to_json_plotly(value))


def plot(
    figure: go.Figure | Message,
    says: str,
    key: str,
    height: int,
    on_click: Callable[[int], object] | None = None,
    *,
    grows: float = 0.0,
    parts: Any = None,
    shows_caption: bool = False,
    follows: bool = False,
) -> None:
    """Draw a figure. A click on a point passes its `customdata` to `on_click`.

    It `grows` by that share of a taller window. `parts` lets the browser mix it by the weights.
    """
    data = {
        "key": key,
        "figure": as_json(figure if isinstance(figure, dict) else figure.to_dict()),
        "says": says,
        "showsCaption": shows_caption,
        "height": height,
        "grows": grows,
        "parts": parts,
        "follows": follows,
        "library": PLOTLY_FILE,
        "isClickable": on_click is not None,
        "after": state.tab().drawn_after,  # The same figure again must still undo a drag's changes.
    }

    def clicked() -> None:
        if on_click and (point := state.widget(f"chart-{key}")["clicked"]) is not None:
            on_click(int(point))

    component("chart")(key=f"chart-{key}", data=data, on_clicked_change=clicked)


def load_plotly() -> None:
    """Plotly takes the browser a second to load, best spent while the user looks for a file."""
    component("chart")(key="load-plotly", data={"library": PLOTLY_FILE}, width=1, height=0)


def follow_other_tabs() -> None:
    """Redraw this tab when another one changes the visitor's work."""
    component("tabs")(
        key="tabs",
        data={"revision": state.visitor().revision},
        width=1,
        height=0,
        on_stale_change=lambda: None,
    )


def floats(values: np.ndarray) -> str:
    return base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()


def with_identity(data: Message) -> Message:
    """A component rebuilds itself only when this changes."""
    return data | {"identity": key_of(data)}


class Live(Protocol):
    def settled(self, is_fresh: bool) -> Message:
        """The reply at rest. With `is_fresh`, the page's other charts need no update now."""

    def preview(self, moved: Message) -> Message:
        """The reply during a drag."""

    def commit(self, moved: Message) -> bool:
        """Keep what was chosen. Returns whether the whole page must be drawn again."""


def live(name: str, data: Message, subject: Live, *, has_socket: bool = False) -> None:
    """Mount a component that talks to Python as it is dragged.

    Each move, and usually the release, reruns only a fragment that holds nothing else. One that
    `has_socket` does without even that, through `server/live.py`, while the socket is open.
    """
    key, is_fresh, tab = f"wire-{data['id']}", True, state.tab()
    socket = (
        {"path": LIVE_PATH, "token": tab.token, "after": tab.drawn_after} if has_socket else None
    )
    if has_socket:
        tab.board = subject

    def on_request() -> None:
        request = state.widget(key)["request"]
        if (
            request
            and request["final"]
            and (
                request["value"] is None
                or must_redraw(subject, request["value"], request["ticket"])
            )
        ):
            st.rerun()

    @state.fragment
    def wire() -> None:
        nonlocal is_fresh
        request = (state.widget(key) or {}).get("request") or {"ticket": 0, "final": True}
        is_at_rest = is_fresh or request["final"]  # The release may have gone by the socket.
        message = {
            "id": data["id"],
            "ticket": request["ticket"],
            "reply": subject.settled(is_fresh) if is_at_rest else subject.preview(request["value"]),
            "revision": state.visitor().revision,
            "socket": socket,
            "isWithPage": is_fresh,
        }
        is_fresh = False
        component("wire")(key=key, data=message, height=0, on_request_change=on_request)

    with st.container(gap=None):
        component(name)(key=f"{name}-{data['id']}", data=data)
        wire()


def must_redraw(subject: Live, released: Message, ticket: int) -> bool:
    """Keep a release, and say whether the whole page must follow."""
    state.tab().released = ticket
    return subject.commit(released) or bool(state.tab().problem) or state.has_unreported_problem()


def self_wired(name: str, data: Message, reply: Any, save: Callable[[Any], object]) -> None:
    """Mount a component that shows `reply`. Each move calls `save` and reruns its fragment."""
    key = f"{name}-{data['id']}"
    request = (state.widget(key) or {}).get("request") or {"ticket": 0}
    component(name)(
        key=key,
        data=with_identity(data) | {"ticket": request["ticket"], "reply": reply},
        on_request_change=lambda: save(state.widget(key)["request"]["value"]),
    )


def slider(
    id_: str,
    title: str,
    stops: Sequence[Any],
    value: Any,
    save: Callable[[Any], object],
    *,
    form: str = "{}",
    play_stride: int = 0,
) -> None:
    """A slider that answers during the drag, which Streamlit's own does not."""
    data = {
        "id": id_,
        "title": title,
        "stops": list(stops),
        "labels": [form.format(stop) for stop in stops],
        "stride": play_stride,
    }
    self_wired("scrubber", data, value, save)


def scrubber(id_: str, title: str, stops: Sequence[Any], start: Any, **settings: Any) -> Any:
    """A `slider` whose value lasts as long as the tab."""
    value = SCRUBBED.get(id_)
    value = stops[stops.index(value)] if value in stops else start
    slider(id_, title, stops, value, lambda moved: SCRUBBED.set(moved, id_), **settings)
    return value
