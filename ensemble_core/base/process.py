"""Settings that belong to the whole process, and threads that leave them as they were.

Libraries save and restore the warning filters around their own work. Two threads that do so at
once restore each other's, so whoever starts threads must put the caller's back afterwards.
"""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractContextManager,
    ContextDecorator,
    ExitStack,
    contextmanager,
    nullcontext,
    suppress,
)
from typing import Any


class SharedContext(ContextDecorator):
    """A context that overlapping users share: the first in enters it, and the last out exits."""

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


# Where Python keeps filters for each thread, there is nothing to protect.
_ARE_THREAD_SAFE = getattr(sys.flags, "context_aware_warnings", False)
warning_filters_restored = SharedContext(
    nullcontext if _ARE_THREAD_SAFE else warnings.catch_warnings
)


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    with warning_filters_restored, ThreadPoolExecutor(workers) as pool:
        yield pool


def wait_for_exit(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):  # It may have died already.
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
