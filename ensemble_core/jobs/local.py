"""Run work to its end, for Python and the command line."""

import functools
import importlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import loky
from threadpoolctl import ThreadpoolController

from ensemble_core.base.process import thread_pool, warning_filters_restored
from ensemble_core.jobs.backends import Cluster, Threads
from ensemble_core.jobs.scheduler import Scheduler
from ensemble_core.jobs.work import Result, Shared, Work

Item = TypeVar("Item")
Progress = Callable[[float], object]


@functools.cache
def _blas() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # Its BLAS must be loaded before it can be limited.
    return ThreadpoolController()


_limiting = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS on one thread is faster beside other steps, and rounds alike everywhere.

    The limit is the whole process's, and only the thread that set it can lift it. So enter this
    before starting threads: while one holds it, the others change nothing.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


def run_with_progress(work: Work[Result], progress: Progress) -> Result:
    with scheduling() as scheduler:
        job = scheduler.submit(work)
        while wait([job.outcome], timeout=0.1).not_done:
            progress(job.progress)
    return job.outcome.result()


def run(work: Work[Result]) -> Result:
    """Do one piece of work on this machine's threads."""

    def run_step(index: int) -> Any:
        step = work.steps[index]
        return step.function(
            *(one.value if isinstance(one, Shared) else one for one in step.arguments)
        )

    return work.finish(in_threads(run_step, range(len(work.steps))))


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    if len(items := list(items)) < 2:
        return list(map(function, items))
    with thread_pool(_cores()) as pool:
        return list(pool.map(function, items))


_cores = functools.cache(loky.cpu_count)


@contextmanager
def scheduling(cluster: str | None = None, n_jobs: int | None = None) -> Iterator[Scheduler]:
    """`n_jobs` counts as in scikit-learn, but None is every core."""
    slots = None if n_jobs is None else max(1, n_jobs if n_jobs > 0 else _cores() + 1 + n_jobs)
    with (
        warning_filters_restored,
        one_blas_thread(),
        closing(Scheduler(Cluster(cluster) if cluster else Threads(slots))) as scheduler,
    ):
        yield scheduler
        if not cluster:
            scheduler.wait_for_filters()
