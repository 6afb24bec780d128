"""One server's workers and results, shared by all its visitors."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from ensemble_core.jobs.backends import Backend
from ensemble_core.jobs.memory import Memory
from ensemble_core.jobs.scheduler import Job, Scheduler
from ensemble_core.jobs.work import Result, Work

ALONE_BYTES = 4 * 2**30
ROOM_BYTES, GUEST_BYTES = 600 * 2**20, 300 * 2**20
IDLE_SECONDS = 180  # Guests leave without a word, so what nobody has asked for is let go.


class Lab:
    def __init__(self, backend: Backend, is_shared: bool) -> None:
        self.scheduler = Scheduler(backend)
        self.memory = (
            Memory(ROOM_BYTES, GUEST_BYTES, IDLE_SECONDS)
            if is_shared
            else Memory(ALONE_BYTES, ALONE_BYTES)
        )
        self.is_shared = is_shared
        self.disk = ThreadPoolExecutor(1)  # One writer, so that writes keep their order.
        self.keeper = ThreadPoolExecutor(1)  # Scores attempts in turn, however many finish at once.
        self._preparing = threading.Lock()

    def submit(
        self, work: Work[Result], owner: str, keep: Callable[[Result], object] | None = None
    ) -> Job[Result]:
        """Queue work. Its result goes to memory, and to `keep`, even if the owner has left."""

        def store(outcome: Future[Any]) -> None:
            if outcome.exception() is None:
                if self.memory.get(key) is None:
                    self.memory.put(key, outcome.result(), owner)
                if keep:
                    self.disk.submit(keep, outcome.result())

        key = work.key
        job = self.scheduler.submit(work, owner)
        job.outcome.add_done_callback(store)
        return job

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Prepare one table at a time: thirty at once would crowd the sliders off the GIL."""
        with self._preparing:
            started = time.monotonic()
            yield
            if self.scheduler.queue_length > 1:  # Its training must wait anyway, so rest a moment.
                time.sleep(min(0.5, time.monotonic() - started))

    def close(self) -> None:
        self.scheduler.close()
        self.keeper.shutdown(wait=False, cancel_futures=True)
        self.disk.shutdown()
