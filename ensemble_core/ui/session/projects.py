"""The current project, and its table and dataset."""

import base64
import binascii
import hashlib
from dataclasses import replace

import msgspec
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.checks import leaks
from ensemble_core.dataset.dataset import Dataset, Setup, prepare
from ensemble_core.jobs.work import key_of
from ensemble_core.models import families
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.workspace import Origin, Project
from ensemble_core.tables.examples import EXAMPLES, example_path
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Reading, read
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain


def current() -> Project | None:
    """The visitor's project, after following any link that names an example."""
    name, linked = st.query_params.get("example"), st.query_params.get("recipe")
    if name is None:
        return state.project()
    st.query_params.pop("example")
    st.query_params.pop("recipe", None)
    with state.messages():
        state.choose(linked_project(name, linked))
    return state.project()


def example_project(name: str) -> Project:
    if name not in EXAMPLES:
        raise InputError(f"There is no example '{name[:40]}'. Choose from {', '.join(EXAMPLES)}.")
    fresh = Project(
        "example", name, EXAMPLES[name].title, recipe=Recipe(Setup(EXAMPLES[name].target))
    )
    return state.workspace().find(fresh.key) or fresh


def offered_project(offer: challenge.Offer) -> Project:
    """The host's table, with the visitor's own models and blend if they are for the same setup."""
    own, given = state.workspace().find(offer.project.key), offer.project
    is_same = (
        own
        and own.recipe
        and given.recipe
        and (own.options, own.recipe.setup) == (given.options, given.recipe.setup)
    )
    return own if own and is_same else given


def test_is_locked(project: Project) -> bool:
    """Whether a class challenge keeps this table's test rows from everyone."""
    offer = challenge.current() if hosting.room else None
    if not offer or not offer.is_locked:
        return False
    is_example = project.origin == "example"
    return offer.project.source == (
        hashlib.sha256(file_of(project)).hexdigest() if is_example else project.source
    )


class Link(msgspec.Struct, omit_defaults=True):
    recipe: Recipe
    options: ReadOptions = ReadOptions()


def linked_project(name: str, linked: str | None) -> Project:
    project = example_project(name)
    if linked is None:
        return msgspec.structs.replace(project, train=True)
    try:
        link = msgspec.json.decode(base64.urlsafe_b64decode(linked + "=="), type=Link)
    except (msgspec.DecodeError, binascii.Error, ValueError) as error:
        raise InputError("This link is damaged or cut short. Ask for it again.") from error
    if link.recipe.models is not None:
        link.recipe = msgspec.structs.replace(
            link.recipe, models=families.checked(link.recipe.models)
        )
    return msgspec.structs.replace(project, recipe=link.recipe, options=link.options, train=True)


def link_query(project: Project) -> str:
    """The part of an address that reproduces an example, its models, seed and weights."""
    assert project.recipe is not None
    encoded = base64.urlsafe_b64encode(msgspec.json.encode(Link(project.recipe, project.options)))
    return f"example={project.source}&recipe={encoded.decode().rstrip('=')}"


def file_of(project: Project) -> bytes:
    if project.origin == "example":
        return example_path(project.source).read_bytes()
    return state.folder(challenge.OWNER if project.origin == "room" else None).file(project.source)


def reading_key(project: Project) -> str:
    return key_of("reading", project.source, project.options)


def reading(project: Project) -> Reading:
    def make() -> Reading:
        with st.spinner("Reading the file…"):
            found = read(file_of(project), project.options)
        # Only scoring hands the raw cells back, so they need not be held.
        return replace(
            found, sheet=replace(found.sheet, cells=found.sheet.cells.schema.empty_table())
        )

    return state.remember(reading_key(project), make)


def adopt(data: bytes, name: str, origin: Origin) -> Project:
    """Store an upload. A file that was here before comes back with its choices."""
    fresh = Project(origin, state.folder().save_file(data), name)
    return state.workspace().find(fresh.key) or fresh


def dataset(project: Project) -> Dataset:
    assert project.recipe is not None
    setup = project.recipe.setup

    def make() -> Dataset:
        found = reading(project)
        if unsettled := [one for one in found.questions if one.column not in setup.drop]:
            raise InputError(f"{unsettled[0].text} Choose on the Data page.")
        with st.spinner("Making folds…"), state.lab().preparing():
            prepared = prepare(found.table, setup, found.spellings)
            prepared = replace(
                prepared, notes=(*(note.text for note in found.notes), *prepared.notes)
            )
            find_leaks_once(prepared)
            return prepared

    return state.remember(key_of("dataset", reading_key(project), setup), make)


def find_leaks_once(prepared: Dataset) -> list[leaks.Leak]:
    return state.remember(
        key_of("leaks", prepared.digest, prepared.target), lambda: leaks.find_leaks(prepared)
    )


def warn_of_leaks(project: Project, prepared: Dataset, *, retrain: bool) -> None:
    for leak in find_leaks_once(prepared)[:3]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(leak.text), icon=":material/water_drop:")
            drop = (*prepared.setup.drop, *leak.columns)
            st.button(
                "Drop it" if len(leak.columns) == 1 else "Drop them",
                f"leak-{leak.columns}",
                on_click=change_setup,
                kwargs={
                    "drop": drop,
                    "train": retrain,
                    "says": f"Left out {listed(leak.columns)}.",
                },
                disabled=project.origin == "room",
            )


def change_setup(*, train: bool = False, says: str = "", **choices: object) -> None:
    """Change what is learnt. The blend starts afresh, since its weights were for other models."""
    if (project := state.project()) and (recipe := project.recipe):
        setup = msgspec.structs.replace(recipe.setup, **choices)
        if setup != recipe.setup:
            state.change(recipe=Recipe(setup, recipe.models), train=train)
    if says:
        st.toast(plain(says))


def require() -> Project:
    """The current project. Without one, the page stops and offers a way to get one."""
    project = current()
    if project is None or project.recipe is None:
        st.info("This page needs a table and a target first.", icon=":material/table:")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Use the concrete example",
                type="primary",
                on_click=lambda: state.choose(linked_project("concrete", None)),
            )
            st.page_link("pages/data.py", label="Use your own file", icon=":material/upload:")
        st.stop()
    return project
