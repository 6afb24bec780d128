"""Which names this server answers to, from its own settings and Streamlit's."""

import os
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.types import Scope

from ensemble_core.room.hosting import PUBLIC_URL, hosting, is_loopback

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def follow_settings() -> None:
    """Under `streamlit run`, a server that others can reach becomes a room, as with --share."""
    if hosting.is_public:
        return
    given, listen = os.environ.get(PUBLIC_URL), st.get_option("server.address") or "0.0.0.0"
    if given or not all(
        map(is_loopback, [listen, *_named_by_streamlit(), *st.get_option("server.allowedHosts")])
    ):
        base = st.get_option("server.baseUrlPath").strip("/")
        hosting.open_to_others(given, listen, st.get_option("server.port"), base_path=base)
        print(hosting.invitation(), flush=True)


def _hostname(address: str) -> str:
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def _is_allowed_by_streamlit(name: str) -> bool:
    """By its `server.allowedHosts`, where none means any."""
    patterns = st.get_option("server.allowedHosts") or ["*"]
    return any(
        fnmatchcase(name.rstrip("."), pattern.strip().lower().rstrip(".")) for pattern in patterns
    )


def _named_by_streamlit() -> list[str]:
    return [
        _hostname(one)
        for one in (
            st.get_option("browser.serverAddress"),
            *st.get_option("server.corsAllowedOrigins"),
        )
    ]


def refusal(request: HTTPConnection) -> str:
    """Why this request may not come in, and what the owner can do about it."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name, ours = _hostname(host), {_hostname(hosting.address), *_named_by_streamlit()} - {""}
    is_proxied = any(header in request.headers for header in PROXY_HEADERS)
    # A join code guards the door, so guests may come by any name for this machine.
    is_known = (
        hosting.room is not None
        or name in ours
        or is_loopback(name)
        or (hosting.is_public and _is_allowed_by_streamlit(name))
    )
    if not is_known or (is_proxied and not hosting.is_public):
        asked = request.headers.get("x-forwarded-host", host)
        return (
            f"This server is not set up to be reached as {asked}. If it is yours, start it with "
            f"--public-url, or with {PUBLIC_URL} set, giving the address in your browser's bar."
        )
    if origin is None or request.scope["type"] != "websocket" or urlsplit(origin).netloc == host:
        return ""
    # A proxy may drop the port from Host, or put its own name in either header.
    source = _hostname(origin)
    is_ours = hosting.is_public and (
        (source in ours and not is_loopback(source))
        or origin == "{}://{}".format(*urlsplit(hosting.address))
        or (source == name and not urlsplit(f"//{host}").port)
        or (is_loopback(source) and urlsplit(origin).port == st.get_option("server.port"))
    )
    return "" if is_ours else f"A page at {origin} may not use this server."


def as_streamlit_expects(scope: Scope) -> Scope:
    """The request as if no proxy stood in front. Streamlit would otherwise judge its names again,
    and ask an outside service for our address."""
    inner, base = dict(scope), hosting.base_path
    if base and not st.get_option("server.baseUrlPath") and scope["path"].startswith(f"{base}/"):
        inner["path"] = scope["path"].removeprefix(base)
        inner["raw_path"] = inner["path"].encode()
    if scope["type"] == "websocket":
        allowed = next(iter(st.get_option("server.allowedHosts")), "localhost").replace("*", "any")
        kept = [pair for pair in scope["headers"] if pair[0] not in (b"host", b"origin")]
        inner["headers"] = [*kept, (b"host", allowed.encode())]
    return inner
