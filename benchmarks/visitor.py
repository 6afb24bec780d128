"""A visitor with no browser, who speaks Streamlit's websocket protocol and the board's."""

import asyncio
import json
import random
import secrets
import time

import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ensemble_core.ui.session.assets import LIVE_PATH, PASS_COOKIE, VISITOR_COOKIE


class Visitor:
    def __init__(self, url, door_pass):
        self.url = url.replace("http", "ws")
        self.cookies = f"{PASS_COOKIE}={door_pass}; {VISITOR_COOKIE}={secrets.token_hex(32)}"
        self.page = self.wire = self.fragment = self.token = ""
        self.ticket = self.answered = 0
        self.errors, self.cached, self.chart_waits, self.page_waits = [], set(), [], []
        self.heard = asyncio.Event()
        self.releases = {}  # By ticket, when those were made that no chart shows yet.
        self.first_release = None

    async def _connect(self, path):
        return await websockets.connect(
            f"{self.url}/{path}",
            additional_headers={"Cookie": self.cookies},
            max_size=None,
            ping_interval=None,
            compression=None,
            open_timeout=60,
        )

    async def open(self, query):
        """Open the Blend page, and wait until its board has a score."""
        self.socket, self.live = (
            await self._connect("_stcore/stream"),
            await self._connect(LIVE_PATH),
        )
        self.listeners = [asyncio.create_task(job()) for job in (self._listen, self._listen_live)]
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = "blend", query
        await self.socket.send(message.SerializeToString())
        await self._until(lambda: self.token, 900)
        return self

    async def close(self):
        for listener in self.listeners:
            listener.cancel()
        await self.socket.close()
        await self.live.close()

    async def move(self, *, final):
        """Send new weights as the board does. Returns the seconds until their score is back."""
        started = time.perf_counter()
        weights = [round(random.uniform(0.05, 1), 2) for _ in range(5)]
        value = {"sides": [weights], "touched": ["weights"], "last": "weights"}
        self.ticket = ticket = self.ticket + 1
        if final:
            self.releases[ticket] = started
            self.first_release = self.first_release or started
        request = {"token": self.token, "ticket": ticket, "final": final, "value": value}
        await self.live.send(json.dumps(request))
        await self._until(lambda: self.answered >= ticket, 120)
        return time.perf_counter() - started

    async def _redraw(self):
        message = BackMsg()
        rerun = message.rerun_script
        rerun.page_script_hash, rerun.fragment_id = self.page, self.fragment
        rerun.cached_message_hashes.extend(self.cached)
        request = {"value": None, "final": True, "ticket": time.time_ns() // 1000}
        rerun.widget_states.widgets.add(id=self.wire).json_value = json.dumps({"request": request})
        await self.socket.send(message.SerializeToString())

    async def _until(self, condition, seconds):
        async with asyncio.timeout(seconds):
            while not condition():
                self.heard.clear()
                await self.heard.wait()

    async def _listen(self):
        async for data in self.socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            if message.metadata.cacheable:
                self.cached.add(message.hash)
            if message.HasField("navigation"):
                self.page = message.navigation.page_script_hash
            elif element.HasField("exception") or element.alert.format == element.alert.ERROR:
                self.errors.append(element.alert.body or element.exception.message)
            elif element.bidi_component.component_name == "ensemble_lab_wire":
                self.wire, self.fragment = element.bidi_component.id, message.delta.fragment_id
                socket = json.loads(element.bidi_component.json)["socket"]
                self.token = socket["token"]
                if socket["after"] and not self.page_waits:
                    self.page_waits.append(time.perf_counter() - self.first_release)
                self.heard.set()

    async def _listen_live(self):
        async for text in self.live:
            message = json.loads(text)
            if message.get("isRefused"):
                self.errors.append("The board's socket refused a request.")
            if "ticket" in message:
                self.answered = message["ticket"]
                self.heard.set()
            if message.get("followers"):
                for ticket in [
                    ticket for ticket in self.releases if ticket <= message["chartsFor"]
                ]:
                    self.chart_waits.append(time.perf_counter() - self.releases.pop(ticket))
            if message.get("redraw"):
                await self._redraw()
