"""The one owner of session state and of the server's shared results.

A session holds only small things. Tables and models live in the lab's bounded memory, under
digests of their content. Heavy modules load on first use, so the first paint waits for none.
"""

from __future__ import annotations

import functools
import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.backends import Processes
from ensemble_core.jobs.lab import Lab
from ensemble_core.room.hosting import hosting
from ensemble_core.ui.session.assets import PASS_COOKIE, VISITOR_COOKIE
from ensemble_core.ui.session.text import plain

if TYPE_CHECKING:
    from ensemble_core.jobs.scheduler import Job
    from ensemble_core.sentiment.choice import Choice
    from ensemble_core.storage.workspace import Folder, Project, Workspace

Value = TypeVar("Value")
MOST_SCRATCH = 200


@dataclass
class Session:
    visitor: str
    workspace: Workspace | None = None
    reviews: Choice | None = None
    jobs: dict[str, Job[Any]] = field(default_factory=dict)
    stopped: dict[str, str] = field(default_factory=dict)  # Work that failed or was cancelled.
    scratch: dict[str, Any] = field(default_factory=dict)
    unsaved: str = ""  # Why the last write to disk failed.


@functools.cache
def lab() -> Lab:
    return Lab(hosting.cluster or Processes(), is_shared=hosting.room is not None)


def session() -> Session:
    if "session" not in st.session_state:
        # Work is tied to a cookie, never to the address, so a copied link carries no upload.
        token = st.context.cookies.get(VISITOR_COOKIE)
        token = token if isinstance(token, str) else secrets.token_hex()
        st.session_state["session"] = Session(hashlib.sha256(token.encode()).hexdigest()[:32])
    return st.session_state["session"]


def is_host() -> bool:
    return (
        hosting.room is not None
        and hosting.room.role_of(st.context.cookies.get(PASS_COOKIE)) == "host"
    )


def remember(key: str, make: Callable[[], Value]) -> Value:
    return lab().memory.remember(key, make, session().visitor)


def widget(key: str, default: Any = None) -> Any:
    return st.session_state.get(key, default)


def set_widget(key: str, value: Any) -> None:
    st.session_state[key] = value


def scratch(key: str, default: Any = None) -> Any:
    """A small choice that lasts for the session, across pages."""
    return session().scratch.get(key, default)


def set_scratch(key: str, value: Any) -> None:
    kept = session().scratch
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > MOST_SCRATCH:
        del kept[next(iter(kept))]


def folder(owner: str | None = None) -> Folder:
    from ensemble_core.storage.workspace import Folder

    return Folder(owner or session().visitor)


def workspace() -> Workspace:
    mine = session()
    if mine.workspace is None:
        mine.workspace = lab().disk.submit(folder().workspace).result()
    return mine.workspace


def project() -> Project | None:
    return next(reversed(workspace().projects), None)


def choose(chosen: Project) -> None:
    """Make a project the current one, and write the change to disk."""
    before = project()
    session().workspace = workspace().with_project(chosen)
    if chosen != before:
        write(lambda own: own.save_project(chosen))


def write(save: Callable[[Folder], None]) -> None:
    """Write to the visitor's folder in the background. A failure shows on the next run."""
    mine, own = session(), folder()

    def attempt() -> None:
        try:
            save(own)
            mine.unsaved = ""
        except InputError as error:
            mine.unsaved = str(error)

    lab().disk.submit(attempt)


def change(**choices: Any) -> None:
    if current := project():
        choose(msgspec.structs.replace(current, **choices))


def change_recipe(**choices: Any) -> None:
    if (current := project()) and current.recipe:
        change(recipe=msgspec.structs.replace(current.recipe, **choices))


def forget() -> None:
    """Remove this visitor's files, models and choices, from memory and from disk."""
    mine = session()
    for job in mine.jobs.values():
        lab().scheduler.cancel(job, mine.visitor)
    lab().memory.forget(mine.visitor)
    lab().scheduler.release_idle()
    lab().disk.submit(folder().forget).result()
    uploads = scratch("uploads", 0)
    st.session_state.clear()
    st.session_state["session"] = Session(mine.visitor, scratch={"uploads": uploads + 1})
    st.query_params.clear()


@contextmanager
def messages() -> Iterator[None]:
    """Show what a user can put right as a sentence, and carry on below it."""
    try:
        yield
    except InputError as error:
        st.error(plain(error), icon=":material/error:")


def report_unsaved() -> None:
    if reason := session().unsaved:
        st.warning(
            plain(
                f"{reason} Your work is still here, but a refresh would lose it. Free some disk "
                "space."
            )
        )
