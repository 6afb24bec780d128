"""Ask the workers for results, and show progress until they arrive."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from functools import partial
from typing import Any

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.trained_models import Run
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Result, Work
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain

CANCELLED = "Cancelled."
QUIET_SECONDS = 0.3  # A bar that comes and goes at once only makes the page jump.


class NeedsPageError(Exception):
    """A result must be waited for, and only a page can show that."""


def poll(
    key: str, make: Callable[[], Work[Result]], keep: Callable[[Result], object] | None = None
) -> Result | None:
    """The result if it is ready. If not, see that it is being worked on, unless it was stopped."""
    mine, lab = state.visitor(), state.lab()
    if (job := mine.jobs.get(key)) and job.outcome.done():
        mine.jobs.pop(key, None)
        if (error := job.outcome.exception()) is None:
            return job.outcome.result()
        mine.stopped[key] = (
            CANCELLED if isinstance(error, CancelledError) else str(error) or type(error).__name__
        )
    if (result := lab.memory.get(key)) is not None:
        mine.jobs.pop(key, None)
        return result
    if key not in mine.jobs and key not in mine.stopped:
        # A finished job that no page collected would hold its result for ever.
        mine.jobs = {
            name: job
            for name, job in list(mine.jobs.items())
            if not job.outcome.done() or job.outcome.exception()
        }
        mine.jobs[key] = lab.submit(make(), mine.id, keep)
    return None


def cancel(keys: Collection[str], *, remember: bool = True) -> None:
    mine = state.visitor()
    for key in keys:
        if job := mine.jobs.pop(key, None):
            state.lab().scheduler.cancel(job, mine.id)
            if remember:
                mine.stopped[key] = CANCELLED


def retry(keys: Collection[str]) -> None:
    for key in keys:
        state.visitor().stopped.pop(key, None)


def watch(
    keys: Collection[str],
    label: str,
    until: Callable[[], Any],
    *,
    quiet: bool = True,
    on_cancel: Callable[[], None] | None = None,
) -> None:
    """Show progress and a Cancel button until `until()` is true or no job is left.

    Any click interrupts the wait at its next look at the session.
    """
    mine, scheduler = state.visitor(), state.lab().scheduler

    def pause(seconds: float) -> bool:
        outcomes = [job.outcome for job in map(mine.jobs.get, keys) if job]
        wait([one for one in outcomes if not one.done()], seconds, FIRST_COMPLETED)
        return bool(until() or not any(key in mine.jobs for key in keys))

    if until() or pause(QUIET_SECONDS if quiet else 0):
        return
    slot = st.empty()
    with slot.container(horizontal=True, vertical_alignment="center"):
        bar = st.progress(0.0, plain(label))
        st.button(
            "Cancel", f"cancel-{label}-{min(keys)}", on_click=on_cancel or partial(cancel, keys)
        )
    shown = None
    while not pause(0.5 if scheduler.place(mine.id) else 0.25):
        done = sum(job.progress if job else 1 for job in map(mine.jobs.get, keys)) / len(keys)
        place = scheduler.place(mine.id)
        text = f"{label}: you are number {place} in the queue" if place else f"{label}…"
        state.tab()  # A look at the session, which lets a click interrupt.
        if shown != (done, text):
            bar.progress(done, plain(text))
        shown = (done, text)
    slot.empty()


def result(key: str, make: Callable[[], Work[Result]], label: str) -> Result:
    """Wait for a result. One that fails or is cancelled raises, after offering another try."""
    found: list[Result] = []

    def is_in() -> bool:
        if not found and (value := poll(key, make)) is not None:
            found.append(value)
        return bool(found)

    if state.is_outside_a_page() and not is_in():
        raise NeedsPageError
    watch([key], label, is_in)
    if not found:
        st.button(
            "Try again",
            f"retry-{label}-{key}",
            on_click=retry,
            args=([key],),
            icon=":material/refresh:",
        )
        raise InputError(state.visitor().stopped.get(key, f"{label}: {CANCELLED}"))
    return found[0]


def run(work: Work[Result], label: str = "Asking the models") -> Result:
    return result(work.key, lambda: work, label)


def run_here(work: Work[Result]) -> Result:
    """For work that takes less time than a trip to a worker."""
    return state.remember(work.key, lambda: local.run(work))


def outside_the_page() -> Run:
    """A download is made on another thread, so what it needs of the session is taken now."""
    lab, owner = state.lab(), state.visitor().id

    def run_quietly(work: Work[Any]) -> Any:
        found = lab.memory.get(work.key)
        return lab.submit(work, owner).outcome.result() if found is None else found

    return run_quietly


def computed(key: str, label: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call one function in a worker."""
    return result(key, lambda: Work.single(key, function, *arguments), label)
