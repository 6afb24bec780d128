"""The current project, and its table and dataset."""

import base64
import binascii
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import msgspec
import pandas as pd
import streamlit as st
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.checks.preparing import prepare
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.ensemble.window import SHOWN
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import MOST_TRIED, checked_models
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.challenge import Offer
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.projects import Origin, Project, Workspace
from ensemble_core.storage.workspace import Folder, digest_of
from ensemble_core.tables.examples import EXAMPLES, example_path
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Reading, read
from ensemble_core.ui.session import state
from ensemble_core.ui.session.drawing import acting


def current() -> Project | None:
    """The visitor's project, after following any link that names an example."""
    visitor = state.visitor()
    with acting():
        if (name := st.query_params.get("example")) is not None:
            linked = st.query_params.get("recipe")
            st.query_params.pop("example")
            st.query_params.pop("recipe", None)
            with state.messages():
                state.choose(linked_project(name, linked))
        if hosting.shown and not visitor.workspace.find(SHOWN.id):
            visitor.choose(structs.replace(SHOWN, recipe=hosting.shown.recipe.without_estimators()))
        forget_withdrawn()
    state.show(project := visitor.workspace.current)
    return project


def current_offer() -> Offer | None:
    return challenge.current() if hosting.room else None


def forget_withdrawn() -> None:
    """A table that the host has taken back is gone for everyone."""
    offer, visitor = current_offer(), state.visitor()
    gone = {
        project.id: project.name
        for project in visitor.workspace.projects
        if project.can.shared_folder == challenge.OWNER
        and not (offer and offer.project.id == project.id)
    }
    if gone:
        visitor.withdrawn = listed(gone.values())
        visitor.update(
            lambda latest: Workspace(tuple(kept for kept in latest.projects if kept.id not in gone))
        )


def example_project(name: str) -> Project:
    if name not in EXAMPLES:
        raise InputError(f"There is no example '{name[:40]}'. Choose from {', '.join(EXAMPLES)}.")
    about = EXAMPLES[name]
    split = Split("time", about.picture[0], ahead=about.ahead) if about.ahead else None
    fresh = Project("example", name, about.title, recipe=Recipe(Setup(about.target, split=split)))
    return state.visitor().workspace.find(fresh.id) or fresh


def offered_project(offer: Offer) -> Project:
    """The host's table as the visitor left it. At first it has the models and blend of any copy
    of their own."""
    workspace = state.visitor().workspace
    given = offer.project
    if own := workspace.find(given.id):
        return with_hosts_setup(own, own, offer)
    copies = (project for project in reversed(workspace.projects) if is_copy(project, offer))
    return with_hosts_setup(given, next(copies, given), offer)


def is_copy(project: Project, offer: Offer) -> bool:
    given = offer.project
    has_target = project.recipe and project.recipe.setup.target == given.chosen.setup.target
    return bool(has_target and table_digest(project) == given.source)


def with_hosts_setup(project: Project, source: Project, offer: Offer) -> Project:
    """`project`, with the models and blend of `source`."""
    given = offer.project
    if not is_copy(source, offer):
        return given
    metric = given.chosen.metric if offer.is_locked else source.chosen.metric
    recipe = structs.replace(source.chosen, setup=given.chosen.setup, metric=metric)
    return structs.replace(project, options=given.options, recipe=recipe, train=source.train)


@cache
def _example_digest(name: str) -> str:
    return digest_of(example_path(name).read_bytes())


def table_digest(project: Project) -> str:
    return _example_digest(project.source) if project.can.is_bundled else project.source


def test_is_locked(project: Project) -> bool:
    """Whether a class challenge keeps this table's test rows from everyone."""
    offer = current_offer()
    return bool(offer and offer.is_locked and offer.project.source == table_digest(project))


class Link(Struct, omit_defaults=True):
    recipe: Recipe
    options: ReadOptions = ReadOptions()


def linked_project(name: str, linked: str | None) -> Project:
    project = example_project(name)
    if linked is None:
        return structs.replace(project, train=True)
    try:
        link = msgspec.json.decode(base64.urlsafe_b64decode(linked + "=="), type=Link)
    except (msgspec.DecodeError, binascii.Error, ValueError) as error:
        raise InputError("This link is damaged or cut short. Ask for it again.") from error
    if link.recipe.models is not None:
        link.recipe = structs.replace(link.recipe, models=checked_models(link.recipe.models))
    if link.recipe.also_tried:
        checked_models(link.recipe.also_tried, MOST_TRIED)
    return project.changed("opening a link", recipe=link.recipe, options=link.options, train=True)


def link_query(project: Project) -> str:
    """The part of an address that reproduces an example, its models, seed and weights."""
    encoded = base64.urlsafe_b64encode(msgspec.json.encode(Link(project.chosen, project.options)))
    return f"example={project.source}&recipe={encoded.decode().rstrip('=')}"


def folder_of(project: Project) -> Folder:
    return Folder(project.can.shared_folder or state.visitor().id)


def file_of(project: Project) -> bytes:
    if project.can.is_bundled:
        return example_path(project.source).read_bytes()
    return (
        state.visitor().file(project.source)
        if project.can.is_upload
        else folder_of(project).file(project.source)
    )


def reading_key(project: Project) -> str:
    return key_of("reading", project.source, project.options)


def require_allowed(project: Project) -> None:
    """Whatever serves a table's rows comes through here, and later clicks ask again."""
    if project.can.shared_folder == challenge.OWNER:
        if not challenge.is_offered(project.id):
            raise InputError(challenge.WITHDRAWN)
        state.tab().is_allowed = partial(challenge.is_offered, project.id)


def reading(project: Project) -> Reading:
    require_allowed(project)

    def make() -> Reading:
        with st.spinner("Reading the file…"):
            found = read(file_of(project), project.options)
        assert found.sheet is not None
        # Only scoring hands the raw cells back, so they need not be held.
        return replace(
            found, sheet=replace(found.sheet, cells=found.sheet.cells.schema.empty_table())
        )

    return state.remember(reading_key(project), make)


def table_with_formulas(project: Project) -> pd.DataFrame:
    """Without any formula that has a mistake."""
    table, setup = reading(project).table, project.chosen.setup
    if not setup.formulas:
        return table
    key = key_of("with formulas", reading_key(project), setup.formulas, setup.kinds)
    return state.remember(key, Calculator(table, setup).working)


def adopt(data: bytes, name: str, origin: Origin) -> Project:
    """Take in an upload. A file that was here before comes back with its choices."""
    fresh = Project(origin, state.visitor().hold(data), name, added=time.time())
    return structs.replace(state.visitor().workspace.find(fresh.id) or fresh, name=name)


def dataset(project: Project) -> Dataset:
    require_allowed(project)
    setup = project.chosen.setup

    def make() -> Dataset:
        found = reading(project)
        if unsettled := [one for one in found.questions if one.column not in setup.unread]:
            raise InputError(f"{unsettled[0].text} Choose on the Data page.")
        with st.spinner("Making folds…"), state.lab().preparing():
            return prepare(found, setup)

    return state.remember(key_of("dataset", reading_key(project), setup), make)


def change_setup(
    what: str, edit: Callable[[Setup], Setup] | None = None, *, train: bool = False, **choices: Any
) -> None:
    """Change what is learnt, by a function of the setup or by naming its fields."""

    def changed(project: Project) -> Project:
        setup = structs.replace(project.chosen.setup, **choices)
        return project.with_setup(
            what, edit(setup) if edit else setup, train=train and project.train
        )

    state.change(changed)


def change_split(split: Split | None, in_use: Split | None = None, *, train: bool = False) -> None:
    """A new answer to what new rows will be. Folds from an earlier release are let go."""

    def changed(project: Project) -> Project:
        before = project.chosen
        setup = structs.replace(before.setup, split=split, old_folds=None)
        after = project.with_setup("the split", setup, train=train and project.train)
        is_confirmed = split == in_use and before.setup.old_folds is None
        if split and is_confirmed:  # The folds stay, and so does what a search tried on them.
            recipe = structs.replace(after.chosen, also_tried=before.also_tried)
            return structs.replace(after, recipe=recipe, train=project.train)
        return after

    state.change(changed)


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
