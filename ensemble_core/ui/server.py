"""The server's start, its end, and its last resort."""

import importlib
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from ensemble_core.room.hosting import hosting
from ensemble_core.ui import state
from ensemble_core.ui.gate import Gate

__all__ = ["ICON", "MIDDLEWARE", "apologise", "hosting", "lifespan"]
ICON = str(Path(__file__).parent / "browser" / "icon.svg")  # A named icon would be fetched online.
MIDDLEWARE = [Middleware(Gate)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    lab = state.lab()
    threading.Thread(target=_warm_up, daemon=True).start()
    yield
    lab.close()


def _warm_up() -> None:
    importlib.import_module("ensemble_core.ui.warm_up").warm_up()


def apologise(_: Exception) -> bool:
    """Shown in place of a traceback, which goes to the terminal."""
    st.error(
        "Something went wrong on this page. Your work is safe: reload, or change the last choice."
    )
    return True
