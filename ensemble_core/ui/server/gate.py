"""What every request passes first: a visitor's cookie and, when shared, the join code."""

import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ensemble_core.room.door import Guesses, Keys
from ensemble_core.room.hosting import hosting
from ensemble_core.ui.session.assets import PASS_COOKIE, VISITOR_COOKIE

VISITOR_TOKEN = re.compile(r"[0-9a-f]{64}")
YEAR = 365 * 86_400
JOIN_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Ensemble Lab</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<body style="font: 18px system-ui; max-width: 22rem; margin: 20vh auto; padding: 1rem">
<h1>Ensemble Lab</h1><form><p role="alert">{message}</p>
<p><input name="code" aria-label="Join code" autofocus autocomplete="off"
style="font: inherit; width: 12rem">
<button style="font: inherit">Join</button></p></form></body></html>"""


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self.guesses = app, Guesses()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, keys = HTTPConnection(scope), hosting.room
        is_inside = keys is None or keys.role_of(request.cookies.get(PASS_COOKIE)) is not None
        if scope["type"] == "websocket":
            # Streamlit would ask an outside service for our address before refusing another origin.
            origin = request.headers.get("origin")
            is_ours = origin is None or urlsplit(origin).netloc == request.headers.get("host")
            return await (self.app if is_inside and is_ours else WebSocketClose())(
                scope, receive, send
            )
        if keys and (not is_inside or "code" in request.query_params):
            return await self._knock(request, keys)(scope, receive, send)
        if VISITOR_TOKEN.fullmatch(request.cookies.get(VISITOR_COOKIE, "")):
            return await self.app(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    cookie = (
                        f"{VISITOR_COOKIE}={secrets.token_hex(32)}; Max-Age={YEAR}; Path=/; "
                        "HttpOnly; SameSite=Lax"
                    )
                    headers.append("set-cookie", cookie)
            await send(message)

        return await self.app(scope, receive, send_with_cookie)

    def _knock(self, request: HTTPConnection, keys: Keys) -> Response:
        code, address = (
            request.query_params.get("code"),
            request.client.host if request.client else "",
        )
        if code is None:
            return HTMLResponse(
                JOIN_PAGE.format(message="Enter the join code from your host."), 403
            )
        if self.guesses.are_spent(address):
            message = "Too many wrong codes. Wait a minute, then try again."
            return HTMLResponse(JOIN_PAGE.format(message=message), 429, {"Retry-After": "60"})
        if (role := keys.role_for(code)) is None:
            self.guesses.record(address)
            return HTMLResponse(JOIN_PAGE.format(message="That is not the code. Try again."), 403)
        # The code leaves the address bar, so that a copied or projected address gives nothing away.
        query = request.url.remove_query_params("code").query
        path = "/" + request.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        if keys.role_of(request.cookies.get(PASS_COOKIE)) != "host":
            response.set_cookie(PASS_COOKIE, keys.pass_for(role), max_age=YEAR, httponly=True)
        return response
