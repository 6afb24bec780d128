"""Search on the Train page. It runs beside the page, so it outlasts a reload."""

import math
import threading
from contextlib import suppress
from dataclasses import replace

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.blends.averaging import Optimised
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.searching import Search
from ensemble_core.ensemble.training import Trainer
from ensemble_core.figures import models as draw
from ensemble_core.storage.attempts import Searched
from ensemble_core.storage.projects import Project
from ensemble_core.storage.proposals import with_result
from ensemble_core.ui.session import keeping, projects, state
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.widgets import controls

DURATIONS = {15: "15 seconds", 60: "1 minute", 300: "5 minutes"}
ABOUT = "Try more models, and keep at most eight that earn a weight. Searching again continues."


def is_running() -> bool:
    thread = state.visitor().searching
    return bool(thread and thread.is_alive())


def _start(progress: ProjectTraining) -> None:
    if is_running():
        return
    visitor, lab, project = state.visitor(), state.lab(), progress.project
    folder = projects.folder_of(project)
    seconds = next(one for one, label in DURATIONS.items() if label == state.widget("search"))
    search = Search(progress.dataset, structs.replace(project.chosen, blend=Optimised()), seconds)

    listed_now = {model.label for model in progress.models.values()}
    searches = [attempt.searched for attempt in project.attempts if attempt.searched]
    earlier = searches[-1].own if searches else ()
    own = tuple(sorted({*search.kept, *listed_now.intersection(earlier)}))
    search = replace(search, named=own)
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
            visitor.search = None
            lab.memory.discard(memory_key)

    def keep(found: FittedEnsemble) -> None:
        if visitor.search is None:  # They have asked to be forgotten.
            return lab.memory.forget(visitor.id)
        if visitor.workspace.find(project.id) is None:
            return None
        for trained in found.models.trained.values():
            lab.memory.put(trained.member.key, trained, visitor.id)
            lab.disk.submit(folder.save_member, trained)
        curve = tuple(
            (step.seconds, step.score, step.added)
            for step in search.milestones
            if math.isfinite(step.score)
        )
        attempt = keeping.new_attempt(visitor, project, found, "search")
        attempt = structs.replace(attempt, searched=Searched(own, curve))
        return visitor.finish(
            project.id, lambda now: with_result(now, project, attempt, search.dataset)
        )

    visitor.search = project.id, search
    visitor.searching = threading.Thread(target=run, daemon=True)
    visitor.searching.start()
    controls.CHOSEN.set("Attempts", "train view")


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


def follow(project: Project, is_shown: bool, was_running: bool) -> None:
    """Draw the curve of a search that is running, and the page again at its end."""

    def live() -> None:
        if was_running and not is_running():
            st.rerun()
        id_, search = state.visitor().search or ("", None)
        if not (is_shown and search and id_ == project.id):
            return
        st.progress(
            min(1.0, search.elapsed / search.seconds),
            f"Searching: {counted(len(search.pool), 'model')} so far",
        )
        if milestones := list(search.milestones):
            controls.chart(draw.search_curve(milestones, search.metric), "search", 200, grows=0.4)

    state.fragment(live, 1 if was_running else None)()
