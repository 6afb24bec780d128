"""Search on the Train page. It runs beside the page, so it outlasts a reload."""

import threading
from contextlib import suppress
from dataclasses import replace

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.blends.averaging import Optimised
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.searching import Search
from ensemble_core.ensemble.training import Trainer
from ensemble_core.figures import models as draw
from ensemble_core.storage.projects import Project
from ensemble_core.storage.proposals import is_in_use, with_proposal, with_result
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.session.visitor import SearchRecord
from ensemble_core.ui.widgets import controls

DURATIONS = {15: "15 seconds", 60: "1 minute", 300: "5 minutes"}
ABOUT = "Try more models, and keep at most eight that earn a weight. Searching again continues."


def is_running() -> bool:
    thread = state.visitor().searching
    return bool(thread and thread.is_alive())


def latest(progress: ProjectTraining) -> SearchRecord | None:
    record = state.visitor().searches.get(progress.project.id)
    is_of_these_rows = record and record.digest == progress.dataset.digest
    return record if is_of_these_rows or (record and record.running) else None


def _start(progress: ProjectTraining) -> None:
    if is_running():
        return
    visitor, lab, project = state.visitor(), state.lab(), progress.project
    folder = projects.folder_of(project)
    seconds = next(one for one, label in DURATIONS.items() if label == state.widget("search"))
    search = Search(progress.dataset, structs.replace(project.chosen, blend=Optimised()), seconds)

    listed_now = {model.label for model in progress.models.values()}
    earlier = project.proposal.own if project.proposal else ()
    own = tuple(sorted({*search.kept, *listed_now.intersection(earlier)}))
    search = replace(search, named=own)
    record = SearchRecord(search.dataset.digest, search.metric, search.milestones, search)
    memory_key = f"search of {visitor.id}"
    trainer = Trainer(
        lab.scheduler,
        lambda key: lab.memory.get(key) or folder.member(key),
        lambda work: lab.submit(work, visitor.id),
        visitor.id,
    )
    counted_pool = None

    def count_memory(_share_done: float) -> None:
        nonlocal counted_pool
        if search.pool is not counted_pool:
            counted_pool = search.pool
            held = (search.dataset, counted_pool)
            search.is_full = not lab.memory.put(memory_key, held, visitor.id, pinned=True)

    def run() -> None:
        try:
            with suppress(InputError):  # No model could be trained, and the list says why.
                keep(search.run(trainer, count_memory))
        finally:
            record.running = None
            lab.memory.discard(memory_key)

    def keep(found: FittedEnsemble) -> None:
        if visitor.searches.get(project.id) is not record:
            return lab.memory.forget(visitor.id)
        for trained in found.models.trained.values():
            lab.memory.put(trained.member.key, trained, visitor.id)
            lab.disk.submit(folder.save_member, trained)
        return visitor.finish(
            project.id, lambda now: with_result(now, project, found.recipe, own, search.dataset)
        )

    visitor.searches[project.id] = record
    visitor.searching = threading.Thread(target=run, daemon=True)
    visitor.searching.start()
    controls.CHOSEN.set("Search", "train view")


def button(progress: ProjectTraining, was_running: bool) -> None:
    if was_running:
        st.button(
            "Stop the search",
            on_click=state.visitor().stop_searching,
            icon=":material/stop:",
            width="stretch",
            type="primary",
        )
    else:
        st.menu_button(
            "Search for better models",
            list(DURATIONS.values()),
            key="search",
            on_click=_start,
            args=(progress,),
            icon=":material/search:",
            width="stretch",
            help=ABOUT,
        )


def result(project: Project, record: SearchRecord | None) -> bool:
    """Say what became of the last search. Returns whether its curve is of the models in use."""
    if (proposal := project.proposal) is None or (record and record.running):
        return True
    found = counted(len(proposal.recipe.models or ()), "model")
    removed = f" It leaves out {listed(proposal.removed, 12)}." * bool(proposal.removed)
    if is_in_use(project):
        st.caption(plain(f"You are using the search's {found}.{removed}"))
        return True
    st.info(
        plain(
            f"The last search chose {found} for {proposal.recipe.setup.target}. They are not in "
            f"use, because you have chosen otherwise since it began.{removed}"
        )
    )
    st.button("Use the search's models", on_click=state.change, args=(with_proposal,))
    return False


def follow(record: SearchRecord | None, was_running: bool) -> None:
    """Draw a search's curve, if one is given, and the page again at the end."""

    def live() -> None:
        if was_running and not is_running():
            st.rerun()
        if record is None:
            return
        if search := record.running:
            st.progress(
                min(1.0, search.elapsed / search.seconds),
                f"Searching: {counted(len(search.pool), 'model')} so far",
            )
        if milestones := list(record.milestones):
            controls.chart(draw.search_curve(milestones, record.metric), "search", 400)

    state.fragment(live, 1 if was_running else None)()
