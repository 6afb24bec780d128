import io
import threading
import time
import zipfile
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import ensemble_core as ec
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.jobs import scheduler as scheduling
from ensemble_core.jobs.backends import Backend
from ensemble_core.jobs.footprint import size_of
from ensemble_core.jobs.memory import Memory
from ensemble_core.jobs.work import Step, Work


class OneSlot(Backend):
    slots = 1

    def __init__(self):
        self.executor = ThreadPoolExecutor(1)


@pytest.fixture
def held():
    """A scheduler whose only slot is taken until the event is set."""
    started, release = threading.Event(), threading.Event()
    with closing(scheduling.Scheduler(OneSlot())) as scheduler:
        scheduler.submit(Work.single("hold", lambda: (started.set(), release.wait(30))), "holder")
        started.wait(30)
        yield scheduler, release
        release.set()


def logging_work(name, log, steps=1):
    return Work(name, [Step(log.append, (name,))] * steps, len)


def test_identical_work_is_done_once_and_survives_one_cancel(held):
    (scheduler, release), log = held, []
    first, second = (scheduler.submit(logging_work("same", log, 2), owner) for owner in "ab")
    alone = scheduler.submit(logging_work("alone", log), "c")
    scheduler.cancel(first, "a")
    scheduler.cancel(alone, "c")
    release.set()
    assert second.outcome.result(30) == 2
    assert isinstance(alone.outcome.exception(), CancelledError)
    assert log == ["same", "same"]


def test_a_huge_request_cannot_starve_a_small_one(held, monkeypatch):
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 1e-9)
    (scheduler, release), log = held, []
    huge = scheduler.submit(logging_work("huge", log, 50), "a")
    scheduler.submit(logging_work("small", log), "b")
    while not scheduler.place("b"):
        time.sleep(0.01)
    assert [scheduler.place(owner) for owner in ("holder", "a", "b")] == [0, 1, 2]
    release.set()
    huge.outcome.result(30)
    assert log.index("small") == 1


def test_one_failure_leaves_the_others(held):
    scheduler, release = held
    bad, good = (
        scheduler.submit(Work.single("bad", int, "x")),
        scheduler.submit(Work.single("good", int, "7")),
    )
    release.set()
    assert good.outcome.result(30) == 7
    assert isinstance(bad.outcome.exception(), ValueError)


def test_memory_is_bounded_for_each_owner_and_in_all():
    memory = Memory(total_bytes=450_000, owner_bytes=250_000)

    def kept():
        return [key for key in ("b1", "a1", "a2", "a3", "c1", "c2") if memory.get(key) is not None]

    for key in ("b1", "a1", "a2", "a3"):
        memory.put(key, np.zeros(100_000, np.uint8), key[0])
    assert kept() == ["b1", "a2", "a3"]
    for key in ("c1", "c2"):
        memory.put(key, np.zeros(100_000, np.uint8), "c")
    assert kept() == ["a2", "a3", "c1", "c2"]
    assert memory.remember("b1", lambda: "again", "b") == "again"


def test_memory_lets_go_of_what_nobody_asks_for(monkeypatch):
    memory, now = Memory(10**6, 10**6, idle_seconds=60), 0
    monkeypatch.setattr("ensemble_core.jobs.memory.time", SimpleNamespace(monotonic=lambda: now))
    memory.put("left", 1, "a")
    memory.put("used", 2, "b")
    now = 50
    memory.get("used")
    now = 100
    memory.put("new", 3, "c")
    assert [memory.get(key) for key in ("left", "used", "new")] == [None, 2, 3]


def test_what_entries_share_counts_once_and_until_the_last_one_goes():
    memory = Memory(10**7, 10**7)
    block = np.zeros(10**6, np.uint8)
    memory.put("member", block, "a")
    memory.put("models", [block[:10], np.zeros(10**6, np.uint8)], "a")
    assert memory.used_bytes == pytest.approx(2e6, rel=0.01)
    memory.discard("member")
    assert memory.used_bytes == pytest.approx(2e6, rel=0.01)
    memory.forget("a")
    assert memory.used_bytes == 0


def test_what_is_pinned_stays_and_pushes_the_rest_out():
    memory = Memory(10**7, 250_000)
    assert memory.put("search", np.zeros(200_000, np.uint8), "a", pinned=True)
    memory.put("old", np.zeros(40_000, np.uint8), "a")
    assert not memory.put("new", np.zeros(100_000, np.uint8), "a")
    assert [memory.get(key) is not None for key in ("search", "old")] == [True, False]


@pytest.mark.parametrize("rows", [False, True])
def test_an_opened_model_counts_as_what_it_holds(fitted, rows):
    data = to_bytes(fitted["regression"].parts, rows)
    arrays = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
    assert size_of(ec.load(data).parts.models) == pytest.approx(arrays, rel=0.25)
