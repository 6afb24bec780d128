"""Search on the Train page. It runs beside the page, so it outlasts a reload."""

import threading
from contextlib import suppress

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.blends.averaging import Optimised
from ensemble_core.ensemble.searching import Search
from ensemble_core.figures import models as draw
from ensemble_core.metrics.metric import Metric
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.training import Training
from ensemble_core.ui.widgets import controls

DURATIONS = {15: "15 seconds", 60: "1 minute", 300: "5 minutes"}
ABOUT = "Try more models, and keep at most eight that earn a weight. Searching again continues."


def is_running() -> bool:
    thread = state.visitor().searching
    return bool(thread and thread.is_alive())


def latest(progress: Training) -> Search | None:
    search = state.visitor().searches.get(progress.project.id)
    return search if search and search.dataset.digest == progress.dataset.digest else None


def _start(progress: Training) -> None:
    if is_running():
        return
    visitor, lab, project = state.visitor(), state.lab(), progress.project
    folder = projects.folder_of(project)
    seconds = next(one for one, label in DURATIONS.items() if label == state.widget("search"))
    search = Search(progress.dataset, structs.replace(project.chosen, blend=Optimised()), seconds)

    def adopt(now: Project, found: Recipe) -> Project:
        before = (project.options, project.chosen.setup, project.chosen.models)
        if (now.options, now.chosen.setup, now.chosen.models) != before:
            return now  # The visitor has moved on to another question.
        choices = {
            name: getattr(found, name) for name in ("models", "model_ids", "also_tried", "blend")
        }
        return structs.replace(
            now.with_recipe("the search", **choices), other_blends=(), train=True
        )

    def run() -> None:
        with suppress(InputError):  # No model could be trained, and the list says why.
            found = search.run(
                lab.scheduler,
                lambda work: lab.submit(work, visitor.id),
                lambda key: lab.memory.get(key) or folder.member(key),
                visitor.id,
            )
            if visitor.searches.get(project.id) is search:
                for trained in found.models.trained.values():
                    lab.memory.put(trained.member.key, trained, visitor.id)
                    lab.disk.submit(folder.save_member, trained)
                visitor.change(project.id, lambda now: adopt(now, found.recipe))
            else:
                lab.memory.forget(visitor.id)

    visitor.searches = {project.id: search}
    visitor.searching = threading.Thread(target=run, daemon=True)
    visitor.searching.start()
    controls.CHOSEN.set("Search", "train view")


def button(progress: Training) -> None:
    if is_running():
        st.button(
            "Stop the search",
            on_click=_stop,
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


def _stop() -> None:
    for search in state.visitor().searches.values():
        search.stop.set()


def follow(search: Search | None, metric: Metric | None) -> None:
    """Draw the curve, if there is a metric to draw it in, and the page again at the end."""
    was_running = is_running()

    @st.fragment(run_every=1 if was_running else None)
    def live() -> None:
        if was_running and not is_running():
            st.rerun()
        if search is None or metric is None:
            return
        if was_running:
            st.progress(
                min(1.0, search.elapsed / search.seconds),
                f"Searching: {counted(len(search.pool), 'model')} so far",
            )
        if milestones := list(search.milestones):
            controls.chart(draw.search_curve(milestones, metric), "search", 400)

    live()
