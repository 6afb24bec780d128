"""Where steps run. Each backend is an Executor, plus a way to hand it a large value."""

import functools
import os
import pickle
import pkgutil
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import cloudpickle
import loky

from ensemble_core.base.errors import InputError
from ensemble_core.base.process import wait_for_exit
from ensemble_core.jobs.work import Shared

# Steps run side by side, so each keeps to one core.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
MOST_PROCESSES = 8
CONNECT_SECONDS = 3


class Backend:
    executor: Executor
    slots: int
    spare_slots = 0  # For short work, while long steps hold the others.
    lost: tuple[type[BaseException], ...] = ()  # Errors that mean a worker died.

    def share(self, shared: Shared) -> Any:
        return shared.value

    def release(self, handle: Any) -> None:
        """Forget a shared value."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(function, *arguments)

    def stop(self, future: Future[Any]) -> None:
        """End a running step that nobody wants, if that can be done."""

    def recover(self) -> bool:
        """Get ready to retry after a worker was lost. Returns whether shared values were lost
        too."""
        return False

    def close(self) -> None:
        self.executor.shutdown(wait=False, cancel_futures=True)


class Threads(Backend):
    """For Python callers. The fitting code releases the GIL, and nothing has to start or copy."""

    def __init__(self, slots: int | None = None) -> None:
        self.slots = slots or loky.cpu_count()
        self.executor = ThreadPoolExecutor(self.slots)


@dataclass(frozen=True)
class OnDisk:
    path: Path


@functools.lru_cache(maxsize=12)
def _load(handle: OnDisk) -> Any:
    with handle.path.open("rb") as file:
        return pickle.load(file)  # Written by this server, in a folder that only it can read.


def run_step(function: Callable[..., Any], *arguments: Any) -> Any:
    handles = [one for one in arguments if isinstance(one, OnDisk)]
    try:
        return function(*(_load(one) if isinstance(one, OnDisk) else one for one in arguments))
    finally:
        if any(handle.path.stat().st_size > 2**24 for handle in handles if handle.path.exists()):
            _load.cache_clear()  # Reading a large table again costs less than holding it.


class Cluster(Backend):
    """Dask distributed. Its workers need this package installed."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError(
                'A cluster needs Dask. Install it with: pip install "distributed>=2026.1"'
            ) from error
        try:
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TimeoutError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{address}'. Start one, or check the address."
            ) from error
        try:
            self.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            self.client.close()
            raise InputError(f"The cluster at '{address}' has no workers. Start one.") from error
        # Its memory manager would drop the spare copies of each table.
        self.client.amm.stop()
        self.lost = (distributed.KilledWorker, distributed.CancelledError)
        self.executor = self.client.get_executor(pure=False)
        self.slots = sum(self.client.nthreads().values())

    def share(self, shared: Shared) -> Any:
        # A copy on every worker, so that losing one loses nothing.
        return self.client.scatter([shared.value], broadcast=True, hash=False)[0]

    def release(self, handle: Any) -> None:
        handle.release()

    def recover(self) -> bool:
        time.sleep(0.5)  # Let the scheduler notice which workers are left.
        return True

    def close(self) -> None:
        self.client.close()


class Processes(Backend):
    """For the app: low-priority processes, so that training never slows a slider.

    Each has a pool to itself, so that one can be ended without harming the others' work.
    """

    spare_slots = 1
    lost = (loky.BrokenProcessPool, loky.process_executor.ShutdownExecutorError)

    def __init__(self, warm_up: str = "") -> None:
        """`warm_up` names a function, as module:name, that each new worker runs first."""
        self.slots, self.warm_up = min(loky.cpu_count(), MOST_PROCESSES), warm_up
        self.folder = Path(tempfile.mkdtemp(prefix="ensemble-lab-"))
        self.pools: dict[loky.ProcessPoolExecutor, Future[Any]] = {}  # With each one's last step.

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        for pool in [pool for pool, last in self.pools.items() if last.done()]:
            try:
                self.pools[pool] = future = pool.submit(function, *arguments)
            except self.lost:
                del self.pools[pool]
            else:
                return cast(Future[Any], future)
        pool = loky.ProcessPoolExecutor(
            1,
            initializer=_become_worker,
            initargs=(os.getpid(), self.folder, self.warm_up),
            env=ONE_THREAD | {"MALLOC_ARENA_MAX": "1"},
        )
        self.pools[pool] = pool.submit(function, *arguments)
        return self.pools[pool]

    def stop(self, future: Future[Any]) -> None:
        for pool in [pool for pool, last in self.pools.items() if last is future]:
            del self.pools[pool]
            pool.shutdown(wait=False, kill_workers=True)

    def share(self, shared: Shared) -> OnDisk:
        handle = OnDisk(self.folder / shared.key)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            with handle.path.open("wb") as file:
                cloudpickle.dump(shared.value, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            self.release(handle)
            raise InputError(
                f"The table cannot be handed to the workers: {error.strerror}. "
                "Free some disk space and try again."
            ) from error
        return handle

    def release(self, handle: OnDisk) -> None:
        with suppress(OSError):  # Windows keeps a file that a worker has open. `close` gets it.
            handle.path.unlink()

    def close(self) -> None:
        for pool in self.pools:
            pool.shutdown(kill_workers=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def _become_worker(server: int, folder: Path, warm_up: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server decides when to stop.
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_follow_server, args=(server, folder), daemon=True).start()
    if warm_up:
        pkgutil.resolve_name(warm_up)()


def _follow_server(server: int, folder: Path) -> None:
    wait_for_exit(server)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
