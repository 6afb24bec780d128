"""The board's own socket. A rerun of even one fragment costs several times what a score does.

A score is answered as it arrives. Charts wait until no score does, and whole pages until no chart
does. Nothing is counted, so this holds on any machine.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from starlette.websockets import WebSocket, WebSocketDisconnect

from ensemble_core.ui.session import state

QUIET_SECONDS = 0.0002  # A turn of the event loop that is this quick had nothing else to do.
PATIENCE_SECONDS = 0.03  # So that charts go on, if slowly, while scores never pause.
SLOW_SECONDS = 0.02  # Work that took longer last time is done on a thread.
DELIVERY_SECONDS = 0.15  # Until a finished page has surely reached the browser.
PAGE_SECONDS = 1.0  # The longest that one page holds up the next.
POLL_SECONDS = 0.01
Message = dict[str, Any]


class Request(Struct):
    token: str
    ticket: int
    final: bool
    value: Message


class Line:
    """One browser tab's socket."""

    def __init__(self, socket: WebSocket) -> None:
        self.socket = socket
        self.token = ""
        self.ticket = 0
        self.costs = {"score": 0.0, "charts": 0.0}

    async def send(self, **message: Any) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # The tab has just been closed.
            await self.socket.send_text(msgspec.json.encode(message, enc_hook=float).decode())

    async def work(self, kind: str, tab: state.Tab, call: Callable[[], Any]) -> Any:
        """None if only the page can do it."""
        from ensemble_core.ui.session.waiting import NeedsPageError

        def timed() -> Any:
            started = time.thread_time()
            try:
                with state.serving(tab):
                    return call()
            except NeedsPageError:
                return None
            except Exception:  # The page will meet it too, and apologise.
                logging.getLogger(__name__).exception("The board failed.")
                return None
            finally:
                self.costs[kind] = time.thread_time() - started

        return await asyncio.to_thread(timed) if self.costs[kind] > SLOW_SECONDS else timed()


class Waiting:
    """Lines in turn. One that asks again keeps its place, and gets only its latest."""

    def __init__(self) -> None:
        self.lines: dict[Line, None] = {}
        self._has_any = asyncio.Event()

    def add(self, line: Line) -> None:
        self.lines[line] = None
        self._has_any.set()

    async def next(self, is_wanted: Callable[[], bool] = lambda: True) -> Line:
        while not (self.lines and is_wanted()):
            self._has_any.clear()
            await (asyncio.sleep(POLL_SECONDS) if self.lines else self._has_any.wait())
        line = next(iter(self.lines))
        del self.lines[line]
        return line


class Live:
    def __init__(self) -> None:
        self.charts = Waiting()
        self.pages = Waiting()

    async def serve(self, socket: WebSocket) -> None:
        await socket.accept()
        line = Line(socket)
        with suppress(msgspec.DecodeError):
            async for text in socket.iter_text():
                await self._answer(line, msgspec.json.decode(text, type=Request))

    async def _answer(self, line: Line, request: Request) -> None:
        from ensemble_core.ui.widgets.components import must_redraw

        line.token = request.token
        tab = state.tabs.get(request.token)
        if tab is None or (board := tab.board) is None or not tab.is_allowed():
            return await line.send(ticket=request.ticket, isRefused=True)

        def score() -> tuple[Message, bool]:
            if not request.final:
                return board.preview(request.value | {"wantsCharts": False}), False
            # A page that is still on its way knows nothing of this release.
            is_overtaken = time.monotonic() < tab.drawn_at + DELIVERY_SECONDS
            needs_page = must_redraw(board, request.value, request.ticket) or is_overtaken
            return board.settled(True), needs_page

        if (answer := await line.work("score", tab, score)) is None:
            return await line.send(ticket=request.ticket, isRefused=True)
        reply, needs_page = answer
        line.ticket = request.ticket
        if request.final and request.value.get("last") == "best":  # Its score comes with the page.
            return await line.send(ticket=request.ticket, redraw=True)
        await line.send(ticket=request.ticket, reply=reply, revision=tab.visitor.revision)
        self.charts.add(line)
        if needs_page:
            self.pages.add(line)
        return None

    async def draw_charts(self) -> None:
        while True:
            line = await self.charts.next()
            await _until_quiet()
            self.charts.lines.pop(line, None)
            try:
                if (tab := state.tabs.get(line.token)) and tab.board and tab.is_allowed():
                    await self._draw(line, tab)
            except Exception:  # Everyone's charts depend on this one task.
                logging.getLogger(__name__).exception("A chart could not be sent.")

    async def _draw(self, line: Line, tab: state.Tab) -> None:
        ticket = line.ticket
        if (followers := await line.work("charts", tab, tab.board.charts)) is None:
            self.pages.add(line)
        else:
            await line.send(chartsFor=ticket, followers=followers)

    async def draw_pages(self) -> None:
        """One at a time, since each takes the interpreter from the scores."""
        while True:
            line = await self.pages.next(lambda: not self.charts.lines)
            asked = time.monotonic()
            await line.send(redraw=True)
            while time.monotonic() < asked + PAGE_SECONDS and not _is_drawn(line, asked):
                await asyncio.sleep(POLL_SECONDS)
            if self.pages.lines:
                await asyncio.sleep(time.monotonic() - asked)


def _is_drawn(line: Line, since: float) -> bool:
    tab = state.tabs.get(line.token)
    return tab is None or since < tab.drawn_at <= time.monotonic()


async def _until_quiet() -> None:
    """A request takes a few turns of the loop to reach its handler."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    quiet_turns = 0
    while quiet_turns < 3 and (before := time.perf_counter()) < deadline:
        await asyncio.sleep(0)
        quiet_turns = quiet_turns + 1 if time.perf_counter() - before < QUIET_SECONDS else 0
