"""A fair queue in front of an executor. Identical work is done once."""

import threading
import time
from collections import Counter
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from typing import Any, Generic

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.backends import Backend, run_step
from ensemble_core.jobs.work import Result, Shared, Work

TRIES = 3
TURN_SECONDS = 8.0  # After this much work, an owner lets those who have had less go first.
LONG_STEP_SECONDS = 2.0
IDLE_HANDLES = 24
GRACE_SECONDS = 0.7  # A cancelled step may finish in this time. Starting a new worker takes longer.


class Job(Generic[Result]):
    """Work that is queued or running. `outcome` holds its result or its error."""

    def __init__(self, work: Work[Result]) -> None:
        self.key, self.is_quick, self.size = work.key, work.is_quick, len(work.steps)
        self.work: Work[Result] | None = work  # Dropped at the end, with all that it holds.
        self.outcome: Future[Result] = Future()
        self.owners: set[str] = set()
        self.waiting = list(range(self.size))
        self.results: dict[int, Any] = {}
        self.losses: Counter[int] = Counter()

    @property
    def progress(self) -> float:
        return 1.0 if self.outcome.done() else len(self.results) / self.size


@dataclass
class Running:
    job: Job[Any]
    step: int
    owner: str
    generation: int
    started: float = field(default_factory=time.monotonic)
    unwanted_since: float | None = None
    swaps_filters: bool = False


class Scheduler:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._jobs: dict[str, Job[Any]] = {}
        self._running: dict[Future[Any], Running] = {}
        self._served: dict[str, float] = {}  # Seconds of work, by owner, in order of arrival.
        self._handles: dict[str, Any] = {}
        self._places: dict[str, int] = {}
        self._generation, self._spare_handles = 0, IDLE_HANDLES
        self._is_open = True
        self._thread = threading.Thread(target=self._dispatch, daemon=True, name="scheduler")
        self._thread.start()

    def submit(self, work: Work[Result], owner: str = "") -> Job[Result]:
        with self._lock:
            job = self._jobs.get(work.key) or self._jobs.setdefault(work.key, Job(work))
            job.owners.add(owner)
            self._served.setdefault(owner, 0.0)
        self._wake.set()
        return job

    def cancel(self, job: Job[Any], owner: str = "") -> None:
        """Withdraw one owner. The job stops only when nobody else wants it."""
        with self._lock:
            job.owners.discard(owner)
            if not job.owners:
                self._end(job, error=CancelledError())

    def place(self, owner: str) -> int:
        """This owner's number in the queue. Zero while its work is running."""
        return self._places.get(owner, 0)

    @property
    def queue_length(self) -> int:
        return max(self._places.values(), default=0)

    def release_idle(self) -> None:
        """Take back from the workers every table and model that no job is using."""
        self._spare_handles = 0
        self._wake.set()

    def wait_for_filters(self) -> None:
        """Wait for cancelled steps that could still change the warning filters."""
        with self._lock:
            futures = [future for future, step in self._running.items() if step.swaps_filters]
        wait(futures)

    def close(self) -> None:
        self._is_open = False
        self._wake.set()
        self._thread.join()
        self.backend.close()

    def _queue(self) -> list[tuple[str, Job[Any]]]:
        """Waiting jobs in turn, each with the owner whose turn it uses."""
        turn = {
            owner: (seconds // TURN_SECONDS, arrival)
            for arrival, (owner, seconds) in enumerate(self._served.items())
        }
        waiting = [
            (min(job.owners, key=turn.__getitem__), job)
            for job in self._jobs.values()
            if job.waiting and job.work
        ]
        return sorted(waiting, key=lambda one: (turn[one[0]][0], not one[1].is_quick, turn[one[0]]))

    def _number_the_queue(self) -> dict[str, int]:
        with self._lock:
            places = {owner: 0 for one in self._running.values() for owner in one.job.owners}
            turns: dict[str, int] = {}
            for first, job in self._queue():
                for owner in job.owners - places.keys():
                    places[owner] = turns.setdefault(first, len(turns) + 1)
        return places

    def _dispatch(self) -> None:
        while self._is_open:
            self._wake.wait(0.25 if self._running else None)
            self._wake.clear()
            for future in [future for future in list(self._running) if future.done()]:
                self._collect(future)
            self._stop_unwanted()
            while self._is_open and (running := self._next()):
                self._start(running)
            self._tidy()
            self._places = self._number_the_queue()

    def _stop_unwanted(self) -> None:
        now = time.monotonic()
        for future, running in list(self._running.items()):
            if running.job.work is None:
                running.unwanted_since = running.unwanted_since or now
                if now - running.unwanted_since > GRACE_SECONDS:
                    self.backend.stop(future)

    def _next(self) -> Running | None:
        with self._lock:
            free = self.backend.slots - len(self._running)
            if free + self.backend.spare_slots <= 0:
                return None
            busy = {one.owner for one in self._running.values()}
            stuck = all(
                time.monotonic() - one.started > LONG_STEP_SECONDS for one in self._running.values()
            )
            for owner, job in self._queue():
                if free > 0 or job.is_quick or (stuck and owner not in busy):
                    return Running(job, job.waiting.pop(0), owner, self._generation)
        return None

    def _start(self, running: Running) -> None:
        if (work := running.job.work) is None:
            return
        step = work.steps[running.step]
        running.swaps_filters = step.swaps_filters
        try:
            arguments = [
                self._handle(one) if isinstance(one, Shared) else one for one in step.arguments
            ]
            future = self.backend.submit(run_step, step.function, *arguments)
        except Exception as error:
            future = Future()
            future.set_exception(error)
        with self._lock:
            self._running[future] = running
        future.add_done_callback(lambda _: self._wake.set())

    def _handle(self, shared: Shared) -> Any:
        handle = (
            self._handles.pop(shared.key)
            if shared.key in self._handles
            else self.backend.share(shared)
        )
        self._handles[shared.key] = handle  # Last in order, so the last to be released.
        return handle

    def _collect(self, future: Future[Any]) -> None:
        with self._lock:
            running = self._running.pop(future)
            if running.owner in self._served:
                self._served[running.owner] += time.monotonic() - running.started
        job, work = running.job, running.job.work
        try:
            result = future.result()
            if work is not None:
                job.results[running.step] = result
                if len(job.results) == job.size:
                    self._end(job, work.finish([job.results[step] for step in range(job.size)]))
        except self.backend.lost:
            self._retry(running)
        except (Exception, CancelledError) as error:
            self._end(job, error=error)

    def _retry(self, running: Running) -> None:
        if running.job.work is None:
            return
        if running.generation == self._generation and self.backend.recover():
            self._generation += 1
            while self._handles:
                self.backend.release(self._handles.popitem()[1])
        running.job.losses[running.step] += 1
        if running.job.losses[running.step] < TRIES:
            running.job.waiting.insert(0, running.step)
        else:
            message = "A worker stopped three times on this job, probably for lack of memory. "
            self._end(running.job, error=InputError(message + "Try fewer rows or a smaller model."))

    def _end(self, job: Job[Any], result: Any = None, error: BaseException | None = None) -> None:
        with self._lock:
            if job.work is None:
                return
            job.work, job.results, job.waiting = None, {}, []
        # Callbacks store the result before the job is forgotten, so nobody starts it again.
        if error is None:
            job.outcome.set_result(result)
        else:
            job.outcome.set_exception(error)
        with self._lock:
            del self._jobs[job.key]

    def _tidy(self) -> None:
        with self._lock:
            present = {owner for job in self._jobs.values() for owner in job.owners}
            self._served = {
                owner: seconds for owner, seconds in self._served.items() if owner in present
            }
            spare, self._spare_handles = self._spare_handles, IDLE_HANDLES
            if len(self._handles) <= spare:
                return
            steps = [step for job in self._jobs.values() if job.work for step in job.work.steps]
        needed = {one.key for step in steps for one in step.arguments if isinstance(one, Shared)}
        idle = [key for key in self._handles if key not in needed]
        for key in idle[: max(0, len(idle) - spare)]:
            self.backend.release(self._handles.pop(key))
