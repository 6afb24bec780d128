"""Start the app's server."""

import contextlib
import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from functools import partial

from ensemble_core.base.errors import InputError
from ensemble_core.room.hosting import PUBLIC_URL, SHARED_UPLOAD_MB, hosting
from ensemble_core.tables.examples import APP_FOLDER

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
FIRST_PORT = 8501


def launch(
    *,
    port: int | None,
    no_browser: bool,
    share: bool,
    address: str | None,
    new_code: bool,
    cluster: str | None,
    public_url: str | None,
    is_open: bool,
) -> None:
    public_url = public_url or os.environ.get(PUBLIC_URL)
    if (address or new_code or is_open) and not (share or public_url):
        raise InputError("--address, --new-code and --open go with --share or --public-url.")
    listen = address or (EVERYWHERE if share else LOOPBACK)
    port = _free_port(listen, port)
    if cluster:
        from ensemble_core.jobs.backends import Cluster

        hosting.cluster = Cluster(cluster)

    link = f"http://{LOOPBACK if listen == EVERYWHERE else listen}:{port}"
    if share or public_url:
        hosting.open_to_others(public_url, listen, port, is_open=is_open, renew=new_code)
        link = hosting.host_link(link)
        print(hosting.invitation(link))
    else:
        print(f"Ensemble Lab is at {link}")
    print("Press Ctrl-C to stop.", flush=True)
    serve(listen, port, None if no_browser else partial(webbrowser.open, link))


def serve(listen: str, port: int, when_ready: Callable[[], object] | None) -> None:
    import click
    from streamlit.web import cli

    if when_ready:
        own = LOOPBACK if listen == EVERYWHERE else listen
        threading.Thread(target=_call_when_ready, args=(own, port, when_ready), daemon=True).start()
    settings = {
        "server.address": listen,
        "server.port": port,
        "server.headless": "true",
        "logger.hideWelcomeMessage": "true",
    }
    settings |= {"server.maxUploadSize": SHARED_UPLOAD_MB} if hosting.is_public else {}
    sys.argv = [
        "streamlit",
        "run",
        str(APP_FOLDER / "app.py"),
        *(f"--{name}={value}" for name, value in settings.items()),
    ]
    with contextlib.suppress(click.Abort):  # Ctrl-C is how a server is meant to stop.
        cli.main(standalone_mode=False)


def _call_when_ready(address: str, port: int, call: Callable[[], object]) -> None:
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                break
        time.sleep(0.1)
    call()


def _free_port(address: str, wanted: int | None) -> int:
    for port in [wanted] if wanted else range(FIRST_PORT, FIRST_PORT + 100):
        try:
            socket.create_server((address, port)).close()
        except (OSError, OverflowError) as error:
            reason = (
                os.strerror(error.errno)
                if isinstance(error, OSError) and error.errno
                else str(error)
            )
        else:
            return port
    raise InputError(f"Cannot listen on {address}, port {port}: {reason}. Choose another --port.")
