"""Offer a new file the choices that were made for an earlier one with the same columns."""

from collections.abc import Collection
from contextlib import suppress

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.refitting import Carried, Earlier, carried, fitting_options
from ensemble_core.ensemble.saving import wholly_hidden
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.projects import EARLIER_CHOICES, HIDE, Preference, Project
from ensemble_core.tables.options import ReadOptions
from ensemble_core.ui.session import projects, state, training
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

SAME_SHARE = 0.7  # Of the columns of both tables together.
MOST_TRIED = 8
TAKEN = Kept("took the earlier choices", False)


def _options(earlier: Project) -> ReadOptions:
    if earlier.can.has_table:
        return earlier.options.for_another_file()
    return training.models_of(earlier).profile.read_options


def _facts(earlier: Project) -> Earlier:
    if not earlier.can.has_table:
        return training.ensemble_of(earlier).as_earlier
    dataset = projects.dataset(earlier)
    used = [column.name for column in dataset.inputs]
    return Earlier(earlier.chosen, _columns(earlier), used, dataset.target, dataset.split)


def _columns(project: Project) -> Collection[str]:
    if project.can.has_table:
        return list(projects.reading(project).table.columns)
    return _facts(project).columns


def _read_as(project: Project, earlier: Project) -> Project:
    """With the earlier one's options, if they find its target here."""
    options = fitting_options(
        _options(earlier),
        earlier.chosen.setup.target,
        lambda tried: _columns(structs.replace(project, options=tried)),
    )
    return structs.replace(project, options=options) if options else project


def with_offer(project: Project) -> Project:
    """For a file that is new here. If only the earlier options can read it, it takes them."""
    trained = [
        earlier.as_trained
        for earlier in reversed(state.visitor().workspace.projects)
        if earlier.recipe and earlier.can.is_upload and earlier.can.has_models
        if earlier.attempts or earlier.train or not earlier.can.has_table
    ]
    for earlier in trained[:MOST_TRIED]:
        with suppress(InputError):
            alike = _read_as(project, earlier)
            own = set(_columns(alike))
            if earlier.chosen.setup.target not in own:
                continue
            theirs = set(_columns(earlier))
            if len(own & theirs) >= SAME_SHARE * len(own | theirs):
                needs_them = True
                with suppress(InputError):
                    needs_them = set(_columns(project)) != own
                return structs.replace(alike if needs_them else project, earlier=earlier.id)
    return project


def _carried(project: Project, earlier: Project) -> tuple[ReadOptions, Carried]:
    alike = _read_as(project, earlier)
    key = key_of(
        "carried", projects.reading_key(alike), projects.reading_key(earlier), earlier.recipe
    )
    table = projects.reading(alike).table
    return alike.options, state.remember(key, lambda: carried(_facts(earlier), table))


def _take(earlier: Project) -> None:
    def taken(project: Project) -> Project:
        options, (recipe, _) = _carried(project, earlier)
        options = structs.replace(options, kinds=recipe.setup.kinds)
        after = project.changed(EARLIER_CHOICES, options=options, recipe=recipe, train=True)
        as_they_were = (earlier.options, earlier.chosen)
        return structs.replace(after, earlier_choices=as_they_were, preferences=_hiding(earlier))

    state.change(taken)
    TAKEN.set(not state.tab().problem)
    controls.CHOSEN.set("Attempts", "train view")


def _hiding(earlier: Project) -> dict[str, Preference]:
    """Labels that were hidden in the old model's file stay so in the new one's."""
    found = {name: choice for name, choice in earlier.preferences.items() if name.startswith(HIDE)}
    if earlier.can.has_table:
        return found
    return found | {HIDE + name: True for name in wholly_hidden(training.models_of(earlier))}


def offer(project: Project) -> None:
    if TAKEN.get():
        TAKEN.set(False)
        st.switch_page("pages/train.py")
    earlier = state.visitor().workspace.find(project.earlier)
    if earlier is None or project.earlier_choices:
        return
    earlier = earlier.as_trained
    try:
        _, (recipe, misfits) = _carried(project, earlier)
    except InputError:
        return
    alike = "much the same" if misfits else "the same"
    says = f"This has {alike} columns as {earlier.title}, which predicts {recipe.setup.target}."
    with st.container(horizontal=True, vertical_alignment="center"):
        lines = [plain(says), *(f"- {plain(misfit)}" for misfit in misfits)]
        st.info("\n".join(lines), icon=":material/history:")
        st.button("Retrain with the same choices", type="primary", on_click=_take, args=(earlier,))
        st.button("Start afresh", on_click=state.mark, kwargs={"earlier": ""})
