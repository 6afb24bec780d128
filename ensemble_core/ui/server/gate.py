"""What every request passes first: the name that it came by, the join code, and a visitor's
cookie."""

import html
import re
import secrets
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ensemble_core.room.door import Guesses, Keys
from ensemble_core.room.hosting import hosting
from ensemble_core.ui.server import addresses
from ensemble_core.ui.session.assets import PASS_COOKIE, VISITOR_COOKIE

VISITOR_TOKEN = re.compile(r"[0-9a-f]{64}")
YEAR = 365 * 86_400
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Ensemble Lab</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<body style="font: 18px system-ui; max-width: 28rem; margin: 20vh auto; padding: 1rem">
<h1>Ensemble Lab</h1><p role="alert">{message}</p>{form}</body></html>"""
FORM = """<form>{kept}<input name="code" aria-label="Join code" autofocus autocomplete="off"
style="font: inherit; width: 12rem"> <button style="font: inherit">Join</button></form>"""


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self.guesses = app, Guesses()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, keys = HTTPConnection(scope), hosting.room
        is_inside = keys is None or keys.role_of(request.cookies.get(PASS_COOKIE)) is not None
        refusal, inner = addresses.refusal(request), addresses.as_streamlit_expects(scope)
        if scope["type"] == "websocket":
            return await (self.app if is_inside and not refusal else WebSocketClose())(
                inner, receive, send
            )
        if inner["path"].endswith("/_stcore/health"):  # Containers ask this, by any name.
            return await self.app(inner, receive, send)
        if refusal:
            return await HTMLResponse(PAGE.format(message=html.escape(refusal), form=""), 403)(
                scope, receive, send
            )
        if scope["path"] == hosting.base_path:
            return await RedirectResponse(f"{scope['path']}/?{request.url.query}".rstrip("?"))(
                scope, receive, send
            )
        if keys and (not is_inside or "code" in request.query_params):
            return await self._knock(request, keys, is_inside)(scope, receive, send)
        if VISITOR_TOKEN.fullmatch(request.cookies.get(VISITOR_COOKIE, "")):
            return await self.app(inner, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # A page that the browser has kept is answered with no content type.
                if "text/html" in headers.get("content-type", request.headers.get("accept", "")):
                    headers.append("set-cookie", _cookie(VISITOR_COOKIE, secrets.token_hex(32)))
            await send(message)

        return await self.app(inner, receive, send_with_cookie)

    def _knock(self, request: HTTPConnection, keys: Keys, is_inside: bool) -> Response:
        code, address = (
            request.query_params.get("code"),
            request.client.host if request.client else "",
        )
        others = [pair for pair in request.query_params.multi_items() if pair[0] != "code"]

        def ask(message: str, status: int = 403) -> Response:
            kept = "".join(
                f'<input type="hidden" name="{html.escape(name)}" value="{html.escape(value)}">'
                for name, value in others
            )
            return HTMLResponse(
                PAGE.format(message=message, form=FORM.format(kept=kept)),
                status,
                {"Retry-After": "60"} if status == 429 else None,
            )

        if code is None:
            return ask("Enter the join code from your host.")
        role = keys.role_for(code)
        if not is_inside and role != "host":  # The host's key is too long to guess.
            if self.guesses.are_spent(address):
                return ask("Too many wrong codes. Wait a minute, then try again.", 429)
            if role is None:
                self.guesses.record(address)
                return ask("That is not the code. Try again.")
        # The code leaves the address bar, so that a copied or projected address gives nothing away.
        page = quote(request.url.path.rpartition("/")[2])
        response = RedirectResponse(f"./{page}?{urlencode(others)}".rstrip("?"), 303)
        if role == "host" or (role and not is_inside):
            response.headers.append("set-cookie", _cookie(PASS_COOKIE, keys.pass_for(role)))
        return response


def _cookie(name: str, value: str) -> str:
    secure = "; Secure" * hosting.address.startswith("https:")
    return f"{name}={value}; Max-Age={YEAR}; Path=/; HttpOnly; SameSite=Lax{secure}"
