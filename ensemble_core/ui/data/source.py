"""The Data page's first step: where the table comes from."""

from contextlib import suppress
from functools import partial

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.dataset.building import check_shape
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.target import guess_target
from ensemble_core.ensemble.blending import open_model
from ensemble_core.ensemble.outside import guess_truth
from ensemble_core.figures.cards import example_picture
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.challenge import Offer
from ensemble_core.storage import archive
from ensemble_core.storage.projects import Origin, Project
from ensemble_core.tables.examples import EXAMPLES
from ensemble_core.ui.data import reading_options, same_choices
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

FORMATS = (
    "CSV or other text (also .gz or .zip), Excel, OpenDocument, Parquet, JSON, ARFF, SPSS, "
    "Stata or SAS."
)
UNREAD = Kept[Project | None]("unread", None)  # An upload that may yet be read another way.


def receive(origin: Origin, data: bytes, name: str) -> None:
    """Take an upload. One that cannot be read leaves the current work as it is."""
    UNREAD.set(None)
    if not archive.is_archive(data):
        project = projects.adopt(data, name, origin)
        is_new = project.recipe is None and project.can.can_train
        return _open(same_choices.with_offer(project) if is_new else project)
    project = projects.adopt(data, name, "model")
    return state.choose(structs.replace(project, recipe=project.recipe or open_model(data).recipe))


def _open(project: Project) -> None:
    UNREAD.set(project)
    table = projects.reading(project).table
    check_shape(table)
    UNREAD.set(None)
    if project.recipe is None and (
        target := guess_target(table) if project.can.can_train else guess_truth(table)
    ):
        project = structs.replace(project, recipe=Recipe(Setup(target)))
    state.choose(project)


def _try_again(project: Project) -> None:
    try:
        _open(project)
    except InputError as error:
        state.tab().problem = f"{project.name}: {error}"


def _choices() -> dict[str, Project]:
    found = {
        one.id: one for one in reversed(state.visitor().workspace.projects) if one.can.is_upload
    }
    if offer := projects.current_offer():
        found[offer.project.id] = projects.offered_project(offer)
    return dict(sorted(found.items())) | {
        one.id: one for one in map(projects.example_project, EXAMPLES)
    }


def _label(project: Project, choices: dict[str, Project]) -> str:
    """Two files of one name are told apart by their size."""
    label = f"{project.can.label}: {project.label or project.name}"
    if sum(one.title == project.title for one in choices.values()) > 1 and project.can.has_table:
        with suppress(InputError):
            return f"{label}, {counted(len(projects.reading(project).table), 'row')}"
    return label


def pick_source(current: Project | None) -> None:
    choices = _choices()
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        controls.uploader(
            "Upload a table",
            partial(receive, "table"),
            help=FORMATS,
            label_visibility="collapsed" if current else "visible",
        )
    if current or len(choices) > len(EXAMPLES):
        with right:
            controls.bound(
                st.selectbox,
                "source",
                "Or pick an example or an earlier file",
                current.id if current and current.id in choices else None,
                _pick,
                options=choices,
                format_func=lambda id_: _label(choices[id_], choices),
                placeholder="Choose a table",
            )
    if unread := UNREAD.get():
        with st.container(border=True):
            st.write(plain(f"{unread.name} could not be used. Read it another way:"))
            with state.messages():
                reading_options.overrides(
                    unread,
                    None,
                    lambda options: _try_again(structs.replace(unread, options=options)),
                    "unread",
                    with_sheets=True,
                )


def example_cards() -> None:
    st.subheader("Or start from an example", anchor=False)
    for column, (name, about) in zip(
        st.columns(len(EXAMPLES), border=True), EXAMPLES.items(), strict=True
    ):
        with column:
            st.image(
                example_picture(name),
                width="stretch",
                alt=f"{about.picture[1]} against {about.picture[0]}",
            )
            st.write(plain(about.question))
            st.button(
                about.title,
                width="stretch",
                help=about.credit,
                on_click=lambda name=name: state.choose(projects.example_project(name)),
            )


def _own_offer() -> Offer | None:
    offer = projects.current_offer()
    return offer if offer and (offer.host == state.visitor().id or state.is_host()) else None


def _forget() -> None:
    if _own_offer():
        challenge.withdraw()
    uploads = controls.UPLOADS.get()
    state.forget()
    controls.UPLOADS.set(uploads + 1)


def forget_button() -> None:
    with st.popover(
        "Forget my data",
        icon=":material/delete:",
        type="tertiary",
        key=f"forget-{controls.UPLOADS.get()}",
    ):
        st.write(
            "Your uploads, models and choices are kept on this computer, so that a refresh "
            "loses nothing."
        )
        if offer := _own_offer():
            ending = ", ends the challenge and deletes its entries" * offer.is_challenge
            st.warning(
                plain(f"This also takes {offer.project.name} back from every guest{ending}.")
            )
        st.button("Delete them all", type="primary", on_click=_forget)


def _pick(id_: str | None) -> None:
    if id_ and (project := _choices().get(id_)):
        UNREAD.set(None)
        state.choose(project)
