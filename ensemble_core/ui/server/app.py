"""The server's start, its end, and its last resort."""

import asyncio
import gzip
import importlib
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import resources

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute

from ensemble_core.ui.server.addresses import follow_settings
from ensemble_core.ui.server.gate import Gate
from ensemble_core.ui.server.live import Live
from ensemble_core.ui.session import state
from ensemble_core.ui.session.assets import LIVE_PATH, PLOTLY_FILE


@cache
def _plotly_script() -> bytes:
    return gzip.compress(
        (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes(), 6
    )


def _serve_plotly(_: Request) -> Response:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "private, max-age=31536000, immutable"}
    return Response(_plotly_script(), headers=headers, media_type="text/javascript")


MIDDLEWARE = [Middleware(Gate)]
_live = Live()
ROUTES = [
    Route(f"/{{base:path}}{PLOTLY_FILE}", _serve_plotly),
    WebSocketRoute(f"/{{base:path}}{LIVE_PATH}", _live.serve),
]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    follow_settings()
    lab = state.lab()
    threading.Thread(target=_warm_up, daemon=True).start()
    tasks = [asyncio.create_task(job()) for job in (_live.draw_charts, _live.draw_pages)]
    yield
    for task in tasks:
        task.cancel()
    lab.close()


def _warm_up() -> None:
    importlib.import_module("ensemble_core.ui.server.warm_up").warm_up()
    _plotly_script()


def apologise(_: Exception) -> bool:
    """Shown in place of a traceback, which goes to the terminal."""
    st.error(
        "Something went wrong on this page. Your work is safe: reload, or change the last choice."
    )
    return True
