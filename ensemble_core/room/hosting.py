"""How this server was started. The launcher sets it, and the app reads it."""

import os
import re
import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.room.door import Keys

if TYPE_CHECKING:
    from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
    from ensemble_core.jobs.backends import Backend

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
PUBLIC_URL, OPEN_DEMO = "ENSEMBLE_LAB_PUBLIC_URL", "ENSEMBLE_LAB_OPEN"
SHARED_UPLOAD_MB = 25
VIRTUAL_ADAPTER = re.compile(
    r"(?i)^(docker|br-|bridge|veth|vir|vm|vbox|utun|tun|tap|wg|zt|lxc|cni|podman)|tailscale|virtual|vpn|wsl"
)


@dataclass
class Hosting:
    room: Keys | None = None  # Set when a join code is needed.
    is_public: bool = False  # Others can reach it, so a room's limits apply.
    address: str = ""  # What guests type.
    has_public_url: bool = False  # The address was given, not guessed.
    cluster: "Backend | None" = None
    shown: "FittedEnsemble | None" = None  # A model from Python, which every visitor starts on.

    @property
    def base_path(self) -> str:
        return urlsplit(self.address).path.rstrip("/") if self.has_public_url else ""

    def open_to_others(
        self,
        public_url: str | None,
        listen: str,
        port: int,
        *,
        base_path: str = "",
        is_open: bool = False,
        renew: bool = False,
    ) -> None:
        name = network_address() if listen in ("0.0.0.0", "::") else listen
        guessed = f"http://{name}:{port}/{base_path}"
        self.is_public, self.has_public_url = True, bool(public_url)
        self.address = checked_url(public_url or guessed)
        is_open = is_open or os.environ.get(OPEN_DEMO, "").lower() in ("1", "true", "yes")
        self.room = None if is_open else room_keys(renew=renew)

    def invitation(self, host_link: str = "") -> str:
        if self.room is None:
            return f"Anyone can use Ensemble Lab at {self.address}, with no join code."
        return (
            f"Guests join at {self.address}/?code={self.room.join_code}\n"
            f"Your own link, with the QR code for the projector. Keep it private:\n"
            f"{host_link or self.host_link()}"
        )

    def host_link(self, own_address: str = "") -> str:
        address = self.address if self.has_public_url or not own_address else own_address
        return f"{address}/room?code={self.room.host_key}" if self.room else address


hosting = Hosting()


def checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise InputError(
            f"The public URL must look like https://lab.example.org/path, not '{url}'."
        )
    return url.rstrip("/")


def room_keys(*, renew: bool = False) -> Keys:
    """The same keys as last time, so that a restart locks nobody out."""
    path = home() / "keys.json"
    if renew or not path.exists():
        with atomic(path) as file:
            file.write(msgspec.json.encode(Keys.fresh()))
    return msgspec.json.decode(path.read_bytes(), type=Keys)


def is_loopback(name: str) -> bool:
    return name.strip("[]") in LOOPBACK_NAMES


def network_address() -> str:
    """This machine's address on the local network, read without sending anything."""
    import psutil

    up = {name for name, about in psutil.net_if_stats().items() if about.isup}
    found = [
        (bool(VIRTUAL_ADAPTER.search(name)), one.address)
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if name in up
        and one.family == socket.AF_INET
        and not one.address.startswith(("127.", "169.254."))
    ]
    # Virtual adapters that their names do not give away usually take a network's first address.
    return min(
        found, key=lambda one: (one[0], one[1].endswith(".1")), default=(False, "127.0.0.1")
    )[1]
