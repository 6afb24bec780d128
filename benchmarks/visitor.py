"""A visitor with no browser, who speaks Streamlit's websocket protocol."""

import asyncio
import json
import random
import secrets
import time

import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ensemble_core.ui.session.assets import PASS_COOKIE, VISITOR_COOKIE


class Visitor:
    def __init__(self, url, door_pass):
        self.url = url.replace("http", "ws") + "/_stcore/stream"
        self.cookies = f"{PASS_COOKIE}={door_pass}; {VISITOR_COOKIE}={secrets.token_hex(32)}"
        self.page = self.wire = self.fragment = self.reply = ""
        self.ticket = self.answered = 0
        self.errors, self.cached, self.page_waits = [], set(), []
        self.heard, self.released, self.reminder = asyncio.Event(), None, None

    async def open(self, query):
        """Open the Blend page, and wait until its board has a score."""
        self.socket = await websockets.connect(
            self.url,
            additional_headers={"Cookie": self.cookies},
            max_size=None,
            ping_interval=None,
            compression=None,
            open_timeout=60,
        )
        self.listener = asyncio.create_task(self._listen())
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = "blend", query
        await self.socket.send(message.SerializeToString())
        await self._until(lambda: self.reply, 900)
        return self

    async def close(self):
        self.listener.cancel()
        self._forget_reminder()
        await self.socket.close()

    async def move(self, *, final):
        """Send new weights as the board does. Returns the seconds until their score is back."""
        started = time.perf_counter()
        weights = [round(random.uniform(0.05, 1), 2) for _ in range(5)]
        self.value = {
            "sides": [weights],
            "touched": ["weights"],
            "last": "weights",
            "wantsCharts": final,
        }
        self._forget_reminder()
        self.released = self.released or (started if final else None)
        await self._ask(final)
        ticket = self.ticket
        await self._until(lambda: self.answered >= ticket, 120)
        return time.perf_counter() - started

    async def _ask_again(self, seconds):
        await asyncio.sleep(seconds)
        await self._ask(final=True, again=True)

    async def _ask(self, final, again=False):
        self.ticket += 1
        message = BackMsg()
        rerun = message.rerun_script
        rerun.page_script_hash, rerun.fragment_id = self.page, self.fragment
        rerun.cached_message_hashes.extend(self.cached)
        state = rerun.widget_states.widgets.add(id=self.wire)
        state.json_value = json.dumps(
            {
                "request": {
                    "value": self.value,
                    "final": final,
                    "again": again,
                    "ticket": self.ticket,
                }
            }
        )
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
                self._hear(json.loads(element.bidi_component.json))

    def _forget_reminder(self):
        if self.reminder:
            self.reminder.cancel()

    def _hear(self, data):
        self.answered, self.reply = data["ticket"], data["reply"]
        self.heard.set()
        if "askAgainMs" in self.reply and self.answered == self.ticket:
            self.reminder = asyncio.create_task(self._ask_again(self.reply["askAgainMs"] / 1000))
        is_drawn = "settled" in self.reply and (
            "followers" in self.reply or "askAgainMs" not in self.reply
        )
        if is_drawn and self.released and self.answered == self.ticket:
            self.page_waits.append(time.perf_counter() - self.released)
            self.released = None
