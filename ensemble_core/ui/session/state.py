"""The one owner of session state, and the way to what the server shares.

A tab holds only small things. Tables and models live in the lab's bounded memory, under digests of
their content. Heavy modules load on first use, so the first paint waits for none.
"""

from __future__ import annotations

import functools
import hashlib
import math
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.backends import Processes
from ensemble_core.jobs.lab import Lab
from ensemble_core.room.hosting import hosting
from ensemble_core.ui.session.assets import PASS_COOKIE, VISITOR_COOKIE
from ensemble_core.ui.session.drawing import drawing, is_drawing
from ensemble_core.ui.session.text import plain

if TYPE_CHECKING:
    from ensemble_core.pipeline.recipe import Recipe
    from ensemble_core.storage.projects import Project
    from ensemble_core.ui.session.visitor import Visitor

WRITE_SECONDS = 0.05  # How long a page waits to learn whether a change was stored.
Value = TypeVar("Value")
_visitors: weakref.WeakValueDictionary[str, Visitor] = weakref.WeakValueDictionary()
_arriving = threading.Lock()
tabs: weakref.WeakValueDictionary[str, Tab] = weakref.WeakValueDictionary()
_served: ContextVar[Tab | None] = ContextVar("served", default=None)


@dataclass
class Tab:
    visitor: Visitor
    project: str = ""  # The id of the project that is on screen.
    recipe: Recipe | None = None  # Its recipe, as this tab last drew or changed it.
    kept: dict[tuple[str, str], Any] = field(default_factory=dict)
    problem: str = ""  # Why the last change was refused.
    unsaved: str = ""  # The failed write that it shows.
    # Whether what is on screen may still be served. A host can withdraw their table at any time.
    is_allowed: Callable[[], bool] = lambda: True
    token: str = field(default_factory=secrets.token_hex)  # By which its own socket finds it.
    board: Any = None  # The one on screen, which that socket talks to.
    released: int = 0  # The ticket of the last release…
    drawn_after: int = 0  # …and of the last one before the page began to be drawn.
    drawn_at: float = math.inf  # When the page was finished.


@dataclass(frozen=True)
class Kept(Generic[Value]):
    """A small choice that lasts as long as the tab, across pages. `scope` is an id to keep it apart
    by."""

    id: str
    default: Value

    def get(self, scope: str = "") -> Value:
        return cast(Value, tab().kept.get((self.id, scope), self.default))

    def set(self, value: Value, scope: str = "") -> None:
        tab().kept[self.id, scope] = value


@functools.cache
def lab() -> Lab:
    backend = hosting.cluster or Processes("ensemble_core.models.training:warm_up_worker")
    return Lab(backend, is_shared=hosting.is_public)


def tab() -> Tab:
    if (served := _served.get()) is not None:
        return served
    if "tab" not in st.session_state:
        from ensemble_core.ui.session.visitor import Visitor

        # Work is tied to a cookie, never to the address, so a copied link carries no upload.
        token = st.context.cookies.get(VISITOR_COOKIE)
        token = token if isinstance(token, str) else secrets.token_hex()
        id_ = hashlib.sha256(token.encode()).hexdigest()[:32]
        with _arriving:
            found = _visitors.get(id_) or _visitors.setdefault(id_, Visitor(id_, lab()))
        found.is_guest = hosting.is_public and not is_host()
        st.session_state["tab"] = new = Tab(found)
        tabs[new.token] = new
    return cast(Tab, st.session_state["tab"])


@contextmanager
def serving(served: Tab) -> Iterator[None]:
    """Act for a tab outside any run of its page."""
    token = _served.set(served)
    try:
        yield
    finally:
        _served.reset(token)


def is_outside_a_page() -> bool:
    return _served.get() is not None


@contextmanager
def page_run() -> Iterator[None]:
    """Around the drawing of a page, or of a fragment by itself."""
    if is_drawing():
        yield
        return
    if mine := st.session_state.get("tab"):
        mine.drawn_after, mine.drawn_at = mine.released, math.inf
    try:
        with drawing():
            yield
    finally:
        if mine := mine or st.session_state.get("tab"):
            mine.drawn_at = time.monotonic()


def visitor() -> Visitor:
    return tab().visitor


def is_host() -> bool:
    return (
        hosting.room is not None
        and hosting.room.role_of(st.context.cookies.get(PASS_COOKIE)) == "host"
    )


def remember(key: str, make: Callable[[], Value]) -> Value:
    return lab().memory.remember(key, make, visitor().id)


def widget(key: str, default: Any = None) -> Any:
    return st.session_state.get(key, default)


def set_widget(key: str, value: Any) -> None:
    st.session_state[key] = value


def choose(project: Project) -> None:
    visitor().choose(project)
    show(project)


def show(project: Project | None) -> None:
    """Note what this tab has on screen."""
    tab().project = project.id if project else ""
    tab().recipe = project.recipe if project else None


def change(edit: Callable[[Project], Project]) -> None:
    """Change the project that is on screen. If the change is refused, the next run says why."""
    try:
        change_or_raise(edit)
    except InputError as error:
        tab().problem = str(error)


def change_or_raise(edit: Callable[[Project], Project]) -> None:
    def changed(project: Project) -> Project:
        show(after := edit(project))
        return after

    visitor().change(tab().project, changed)


def of_shown_models(edit: Callable[[Project], Project]) -> Callable[[Project], Project]:
    """For an edit that is about the models on screen, which a search may have just replaced."""
    from ensemble_core.storage.proposals import as_seen

    return lambda project: edit(as_seen(project, tab().recipe))


def change_recipe(what: str, **choices: Any) -> None:
    def edit(project: Project) -> Project:
        return project.with_recipe(what, **choices)

    change(of_shown_models(edit) if "blend" in choices else edit)


def mark(**facts: Any) -> None:
    """Note something about the project that is no choice to undo."""
    change(lambda project: structs.replace(project, **facts))


def forget() -> None:
    mine = tab()
    mine.visitor.forget()
    mine.kept.clear()
    st.query_params.clear()


@contextmanager
def messages() -> Iterator[None]:
    """Show what a user can put right as a sentence, and carry on below it."""
    try:
        yield
    except InputError as error:
        st.error(plain(error), icon=":material/error:")


def fragment(draw: Callable[..., None], every: float | None = None) -> Callable[..., None]:
    """A fragment keeps what the page had, so each run asks whether that is still allowed."""

    @functools.wraps(draw)
    def checked(*arguments: Any) -> None:
        if not tab().is_allowed():
            st.rerun()
        with page_run():
            draw(*arguments)

    return st.fragment(checked, run_every=every)


def has_unreported_problem() -> bool:
    if tab().unsaved:  # Waiting would slow every release, so only a warning that is up waits.
        visitor().wait_for_writes(WRITE_SECONDS)
    return tab().unsaved != visitor().unsaved


def report_problems() -> None:
    if "tab" not in st.session_state:
        return
    mine = tab()
    mine.visitor.wait_for_writes(WRITE_SECONDS)
    mine.unsaved = mine.visitor.unsaved
    if mine.unsaved:
        advice = "Your latest work is still here, but a restart would lose it."
        st.warning(plain(f"{mine.unsaved} {advice}"), icon=":material/save:")
    if mine.visitor.was_unreadable:
        mine.visitor.was_unreadable = False
        st.warning(
            "Your earlier work could not be read, perhaps because a newer Ensemble Lab stored it. "
            "It is kept in the data folder, under “unreadable”."
        )
    if mine.problem:
        st.error(plain(mine.problem), icon=":material/error:")
        mine.problem = ""
