"""How this server was started. The launcher sets it, and the app reads it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from ensemble_core.base.files import atomic, home
from ensemble_core.room.door import Keys

if TYPE_CHECKING:
    from ensemble_core.jobs.backends import Backend


@dataclass
class Hosting:
    room: Keys | None = None  # Set when the app is shared.
    address: str = ""  # What guests type.
    cluster: "Backend | None" = None


hosting = Hosting()


def room_keys(*, renew: bool = False) -> Keys:
    """The same keys as last time, so that a restart locks nobody out."""
    path = home() / "keys.json"
    if renew or not path.exists():
        with atomic(path) as file:
            file.write(msgspec.json.encode(Keys.fresh()))
    return msgspec.json.decode(path.read_bytes(), type=Keys)
