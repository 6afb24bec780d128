"""The visitor's earlier work: find it, rename it, or delete it."""

import streamlit as st
from msgspec import structs

from ensemble_core.base.wording import counted, shortened
from ensemble_core.metrics.scores import METRICS
from ensemble_core.storage.attempts import Attempt
from ensemble_core.storage.projects import Project
from ensemble_core.storage.workspace import UPLOAD_SHARE, VISITOR_BYTES, megabytes
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain, when
from ensemble_core.ui.widgets import controls

IS_OPEN = Kept("your work", False)
ASKED = Kept[tuple[str, str] | None]("asked of earlier work", None)  # An action, and a project.
NEAR = 0.8  # Of the limit.


def best_score(project: Project) -> str:
    """Among the attempts that can be set beside the latest: on as many rows, by one metric."""
    scored = [attempt for attempt in project.attempts if attempt.score is not None]
    if not scored:
        return ""

    def question(attempt: Attempt) -> object:
        setup = attempt.recipe.setup
        return setup.target, setup.where, attempt.metric

    metric = METRICS[scored[-1].metric]
    alike = [attempt for attempt in scored if question(attempt) == question(scored[-1])]
    best = min(alike, key=lambda attempt: metric.sign * (attempt.score or 0))
    return f"best {metric.title} {metric.show(best.score or 0)} of {counted(len(alike), 'attempt')}"


def button() -> None:
    visitor = state.visitor()
    if visitor.workspace.projects:
        st.button(
            "Your work",
            icon=":material/folder:",
            type="tertiary",
            on_click=IS_OPEN.set,
            args=(True,),
        )
    if IS_OPEN.get():
        _dialog()


def ask_for_room() -> None:
    used, limit = sum(state.visitor().folder.upload_bytes().values()), UPLOAD_SHARE * VISITOR_BYTES
    if used > NEAR * limit:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"Your files take {megabytes(used)} of {megabytes(limit)}. Delete some?")
            st.button("Choose which", on_click=IS_OPEN.set, args=(True,))


def _close() -> None:
    IS_OPEN.set(False)
    ASKED.set(None)


def _open(id_: str) -> None:
    if project := state.visitor().workspace.find(id_):
        state.choose(project)
    _close()


def _rename(id_: str, name: str) -> None:
    if name := " ".join(name.split()):
        state.visitor().finish(id_, lambda project: structs.replace(project, label=name))
    ASKED.set(None)


def _delete(id_: str) -> None:
    state.visitor().delete(id_)
    ASKED.set(None)


@st.dialog("Your work", width="large", on_dismiss=_close)
def _dialog() -> None:
    visitor = state.visitor()
    current = visitor.workspace.current
    if not IS_OPEN.get() or (current.id if current else "") != state.tab().project:
        IS_OPEN.set(IS_OPEN.get() and current is not None)
        st.rerun()
    visitor.wait_for_writes(1)
    sizes = visitor.folder.upload_bytes()
    for project in reversed(visitor.workspace.projects):
        _line(project, sizes.get(project.source), project is current)
    says = "Nothing here is deleted unless you ask."
    if expiry := visitor.folder.expiry():
        says = (
            f"This server is shared. If you change nothing before {when(expiry)}, your work may be "
            "deleted to make room. Save your model to keep it."
        )
    st.caption(says)


def _line(project: Project, size: int | None, is_current: bool) -> None:
    id_ = project.id
    time = max([project.added, *(attempt.time for attempt in project.attempts)])
    recipe = project.attempts[-1].recipe if project.attempts else project.recipe
    facts = [
        project.can.label,
        recipe and f"predicting {shortened(recipe.setup.target)}",
        best_score(project),
        time and when(time),
        size and megabytes(size),
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None, width="stretch"):
            st.markdown(
                f"**{plain(shortened(project.title, 80))}**" + " :violet-badge[open]" * is_current
            )
            st.caption(plain(" · ".join(str(fact) for fact in facts if fact)))
        if ASKED.get() == ("Delete", id_):
            st.markdown("Delete it, with its choices and attempts?")
            st.button("Delete for good", type="primary", on_click=_delete, args=(id_,))
            st.button("Keep it", on_click=ASKED.set, args=(None,))
        elif ASKED.get() == ("Rename", id_):
            controls.bound(
                st.text_input,
                f"work name {id_}",
                "New name",
                project.label or project.name,
                lambda name: _rename(id_, name),
                max_chars=80,
                width=320,
            )
            st.button("Done", on_click=ASKED.set, args=(None,))
        else:
            st.button("Open", f"open-{id_}", on_click=_open, args=(id_,))
            for action in ("Rename", "Delete"):
                key = f"{action}-{id_}"
                st.button(action, key, type="tertiary", on_click=ASKED.set, args=((action, id_),))
