"""Ask the workers for results, and show progress until they arrive."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from typing import Any

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.work import Result, Work
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain

CANCELLED = "Cancelled."
QUIET_SECONDS = 0.3  # A bar that comes and goes at once only makes the page jump.


def poll(
    key: str, make: Callable[[], Work[Result]], keep: Callable[[Result], object] | None = None
) -> Result | None:
    """The result if it is ready. If not, see that it is being worked on, unless it was stopped."""
    mine, lab = state.session(), state.lab()
    if (job := mine.jobs.get(key)) and job.outcome.done():
        del mine.jobs[key]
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
            for name, job in mine.jobs.items()
            if not job.outcome.done() or job.outcome.exception()
        }
        mine.jobs[key] = lab.submit(make(), mine.visitor, keep)
    return None


def cancel(keys: Collection[str], *, remember: bool = True) -> None:
    mine = state.session()
    for key in keys:
        if job := mine.jobs.pop(key, None):
            state.lab().scheduler.cancel(job, mine.visitor)
            if remember:
                mine.stopped[key] = CANCELLED


def retry(keys: Collection[str]) -> None:
    for key in keys:
        state.session().stopped.pop(key, None)


def watch(
    keys: Collection[str], label: str, until: Callable[[], Any], *, quiet: bool = True
) -> None:
    """Show progress and a Cancel button until `until()` is true or no job is left.

    Any click interrupts the wait at its next look at the session.
    """
    mine, scheduler = state.session(), state.lab().scheduler

    def pause(seconds: float) -> bool:
        outcomes = [mine.jobs[key].outcome for key in keys if key in mine.jobs]
        wait([one for one in outcomes if not one.done()], seconds, FIRST_COMPLETED)
        return bool(until() or not any(key in mine.jobs for key in keys))

    if until() or pause(QUIET_SECONDS if quiet else 0):
        return
    slot = st.empty()
    with slot.container(horizontal=True, vertical_alignment="center"):
        bar = st.progress(0.0, plain(label))
        st.button("Cancel", f"cancel-{label}-{min(keys)}", on_click=cancel, args=(keys,))
    shown = None
    while not pause(0.5 if scheduler.place(mine.visitor) else 0.25):
        done = sum(mine.jobs[key].progress if key in mine.jobs else 1 for key in keys) / len(keys)
        place = scheduler.place(mine.visitor)
        text = f"{label}: you are number {place} in the queue" if place else f"{label}…"
        if shown != (done, text):
            bar.progress(done, plain(text))
        shown = (done, text)
    slot.empty()


def results(works: Mapping[str, Callable[[], Work[Any]]], label: str) -> list[Any]:
    """Wait for every result. One that fails or is cancelled raises, after offering another try."""
    found: dict[str, Any] = {}

    def are_in() -> bool:
        for key in works.keys() - found.keys():
            if (value := poll(key, works[key])) is not None:
                found[key] = value
        return len(found) == len(works)

    watch(list(works), label, are_in)
    if missing := [key for key in works if key not in found]:
        st.button(
            "Try again",
            f"retry-{label}-{missing[0]}",
            on_click=retry,
            args=(missing,),
            icon=":material/refresh:",
        )
        raise InputError(f"{label}: {state.session().stopped.get(missing[0], CANCELLED)}")
    return [found[key] for key in works]


def result(key: str, make: Callable[[], Work[Result]], label: str) -> Result:
    return results({key: make}, label)[0]


def computed(key: str, label: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call one function in a worker."""
    return result(key, lambda: Work.single(key, function, *arguments), label)
