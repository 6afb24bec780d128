"""Start the app's server."""

import contextlib
import os
import socket
import sys
import threading
import time
import webbrowser

from ensemble_core.base.errors import InputError
from ensemble_core.room.hosting import hosting, room_keys
from ensemble_core.tables.examples import APP_FOLDER

LOOPBACK = "127.0.0.1"
FIRST_PORT = 8501
SHARED_UPLOAD_MB = 25


def launch(
    port: int | None,
    no_browser: bool,
    share: bool,
    address: str | None,
    new_code: bool,
    cluster: str | None,
) -> None:
    if (address or new_code) and not share:
        raise InputError("--address and --new-code go with --share.")
    listen = address or ("0.0.0.0" if share else LOOPBACK)
    own = LOOPBACK if listen == "0.0.0.0" else listen
    port = _free_port(listen, port)
    if cluster:
        from ensemble_core.jobs.backends import Cluster

        hosting.cluster = Cluster(cluster)

    link = f"http://{own}:{port}"
    settings = {
        "server.address": listen,
        "server.port": port,
        "server.headless": "true",
        "logger.hideWelcomeMessage": "true",
    }
    if share:
        hosting.room = keys = room_keys(renew=new_code)
        hosting.address = f"http://{_network_address() if listen == '0.0.0.0' else listen}:{port}"
        link += f"/room?code={keys.host_key}"
        # The join code guards the door, so guests may come by any name for this machine.
        settings |= {"server.allowedHosts": "*", "server.maxUploadSize": SHARED_UPLOAD_MB}
        print(f"Guests join at {hosting.address}/?code={keys.join_code}")
        print(f"Your own link, with the QR code for the projector. Keep it private:\n{link}")
    else:
        print(f"Ensemble Lab is at {link}")
    print("Press Ctrl-C to stop.", flush=True)
    if not no_browser:
        threading.Thread(target=_open_when_ready, args=(own, port, link), daemon=True).start()

    import click
    from streamlit.web import cli

    sys.argv = [
        "streamlit",
        "run",
        str(APP_FOLDER / "app.py"),
        *(f"--{name}={value}" for name, value in settings.items()),
    ]
    with contextlib.suppress(click.Abort):  # Ctrl-C is how a server is meant to stop.
        cli.main(standalone_mode=False)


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


def _network_address() -> str:
    """This machine's address on the local network, read without sending anything."""
    import psutil

    up = {name for name, about in psutil.net_if_stats().items() if about.isup}
    found = [
        (name.startswith(("docker", "br-", "veth", "vmnet", "vbox", "utun", "tun")), one.address)
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if name in up
        and one.family == socket.AF_INET
        and not one.address.startswith(("127.", "169.254."))
    ]
    return min(found, key=lambda one: one[0], default=(False, LOOPBACK))[1]


def _open_when_ready(address: str, port: int, link: str) -> None:
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                webbrowser.open(link)
                return
        time.sleep(0.1)
