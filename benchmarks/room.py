"""A room of visitors on one shared server, all on loopback."""

import asyncio
import random
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.measure import family_gigabytes
from benchmarks.visitor import Visitor
from ensemble_core.dataset.setup import Setup
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room.hosting import room_keys
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session.projects import link_query
from tests.browser.driver import Server

PAUSE = 2.0


def link(name, target, seed):
    return link_query(Project("example", name, "", recipe=Recipe(Setup(target, seed=seed))))


class Room:
    def __init__(self, server):
        self.server, self.everyone, self.peak = server, [], 0

    async def join(self, query="example=census"):
        self.everyone.append(visitor := Visitor(self.server.url, room_keys().pass_for("guest")))
        return await visitor.open(query)

    def memory(self):
        self.peak = max(self.peak, now := family_gigabytes(self.server.process.pid))
        return now

    def worker_seconds(self):
        return sum(
            sum(child.cpu_times()[:2])
            for child in psutil.Process(self.server.process.pid).children()
        )

    async def train(self, seeds):
        started, used = time.perf_counter(), self.worker_seconds()
        for visitor in await asyncio.gather(
            *(self.join(link("census", "income", seed)) for seed in seeds)
        ):
            await visitor.close()
        self.memory()
        return time.perf_counter() - started, self.worker_seconds() - used


async def nudge(visitor, seconds):
    """Move a weight and let go, every two seconds."""
    await asyncio.sleep(random.uniform(0, PAUSE))
    waits, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        waits.append(await visitor.move(final=True))
        await asyncio.sleep(max(0, PAUSE - waits[-1]))
    return waits


async def drag(visitor, seconds):
    count, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        await visitor.move(final=False)
        count += 1
    # The release waits for the request in flight, and then for its own answer.
    return count / seconds, await visitor.move(final=False) + await visitor.move(final=True)


async def report(name, visitors, moving):
    for visitor in visitors:
        visitor.chart_waits.clear()
    waits = np.hstack(await asyncio.gather(*moving))
    async with asyncio.timeout(120):  # Charts that are still to come count too.
        while any(visitor.releases for visitor in visitors):
            await asyncio.sleep(0.05)
    charts = [wait for visitor in visitors for wait in visitor.chart_waits]
    print(
        f"{name}: score p95 {1000 * np.percentile(waits, 95):.0f} ms over {len(waits):,} "
        f"changes; every chart's p95 {np.percentile(charts, 95):.2f} s",
        flush=True,
    )


async def nudging(name, visitors, seconds):
    await report(name, visitors, (nudge(visitor, seconds) for visitor in visitors))


async def first_moves(visitors):
    """All at once. Each changes the method, so each page's controls must be drawn again."""
    moving = (visitor.move(final=True) for visitor in visitors)
    await report(f"{len(visitors)} first moves at once", visitors, moving)
    await nudging("  and while their pages are drawn again", visitors, 10)
    while not all(visitor.page_waits for visitor in visitors):
        await asyncio.sleep(0.1)
    print(f"  The last page took {max(visitor.page_waits[0] for visitor in visitors):.0f} s")


@contextmanager
def held_to_half_a_core(pid):
    """Stop the server for half of every 20 ms, from a process of its own."""
    code = (
        "import os, signal, time\n"
        "while True:\n"
        "    for way in (signal.SIGSTOP, signal.SIGCONT):\n"
        f"        os.kill({pid}, way)\n"
        "        time.sleep(0.01)"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as brake:
        try:
            yield
        finally:
            brake.kill()
    psutil.Process(pid).resume()


async def soak(room, minutes):
    end, samples = time.perf_counter() + 60 * minutes, []

    async def seat():
        while time.perf_counter() < end:
            await asyncio.sleep(random.uniform(0, 30))
            is_new = random.random() < 0.05
            visitor = await room.join(
                link("abalone", "rings", random.randrange(10**6)) if is_new else "example=census"
            )
            await nudge(visitor, min(random.uniform(30, 120), end - time.perf_counter()))
            await visitor.close()

    seats = asyncio.gather(*(seat() for _ in range(100)))
    while not seats.done():
        samples.append(room.memory())
        await asyncio.wait([seats], timeout=10)
    await seats
    quarters = ", ".join(f"{part.mean():.2f}" for part in np.array_split(np.array(samples), 4))
    print(f"{minutes:g} minutes of coming and going: {quarters} GB by quarter")


async def scenes(room, minutes):
    await room.train([0])
    (one, _), (same, _) = await room.train([1]), await room.train([2] * 30)
    print(f"One training {one:.1f} s; 30 identical {same:.1f} s ({same / one:.2f}×)", flush=True)

    async def arrive():
        await asyncio.sleep(random.uniform(0, 20))
        started = time.perf_counter()
        return await room.join(), time.perf_counter() - started

    visitors, waits = zip(*await asyncio.gather(*(arrive() for _ in range(100))), strict=True)
    print(f"100 arrive within 20 s: the slowest board takes {max(waits):.2f} s", flush=True)
    await first_moves(visitors)
    await nudging("30 visitors", visitors[:30], 15)
    server = psutil.Process(room.server.process.pid)
    used = sum(server.cpu_times()[:2])
    await nudging("100 visitors", visitors, 20)
    each = (sum(server.cpu_times()[:2]) - used) / (len(visitors) * 20 / PAUSE)
    print(f"  A release costs the server {1000 * each:.1f} ms")
    with held_to_half_a_core(server.pid):
        await nudging("100 visitors on half a core", visitors, 20)
    rates, lasts = zip(*await asyncio.gather(*(drag(one, 8) for one in visitors[:30])), strict=True)
    print(
        f"30 dragging: {np.mean(rates):.1f} scores a second each; the last within "
        f"{max(lasts):.2f} s of release",
        flush=True,
    )

    training = asyncio.create_task(room.train(range(100, 130)))
    await nudging("100 visitors while 30 train", visitors, 30)
    seconds, used = await training
    print(
        f"30 different trainings: {seconds:.0f} s, {seconds / (used / psutil.cpu_count()):.2f}× "
        "their CPU time over the cores",
        flush=True,
    )
    visitors += tuple([await room.join() for _ in range(200)])
    await first_moves(visitors[100:])
    await nudging("300 visitors", visitors, 15)
    for visitor in visitors:
        await visitor.close()
    if minutes:
        await soak(room, minutes)
    errors = [error for visitor in room.everyone for error in visitor.errors]
    print(
        f"Peak memory {room.peak:.2f} GB; {len(errors)} errors among {len(room.everyone):,} "
        f"visits {set(errors) or ''}"
    )


def run(options, scratch):
    with Server(scratch, "--share", "--address", "127.0.0.1") as server:
        asyncio.run(scenes(Room(server), options.soak_minutes))
