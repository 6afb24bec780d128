"""The join code, the host's key, and the limit on guesses."""

import hmac
import secrets
import time
from typing import Literal

from cachetools import TTLCache
from msgspec import Struct

Role = Literal["guest", "host"]
ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Nothing that is misread from a projector.
# A whole school may share one address. At this rate a code still takes 4,000 years to guess.
GUESSES_A_MINUTE = 200


class Keys(Struct, frozen=True):
    join_code: str
    host_key: str
    secret: str

    @classmethod
    def fresh(cls) -> "Keys":
        code = "".join(secrets.choice(ALPHABET) for _ in range(8))
        return cls(code, secrets.token_urlsafe(18), secrets.token_hex(32))

    def role_for(self, guess: str) -> Role | None:
        if hmac.compare_digest(guess.strip().encode(), self.host_key.encode()):
            return "host"
        typed = "".join(filter(str.isalnum, guess.upper()))
        return "guest" if hmac.compare_digest(typed.encode(), self.join_code.encode()) else None

    def pass_for(self, role: Role) -> str:
        """What a browser keeps after entering. A guest's pass says nothing about the host's."""
        return hmac.new(self.secret.encode(), role.encode(), "sha256").hexdigest()

    def role_of(self, shown: str | None) -> Role | None:
        roles: tuple[Role, ...] = ("guest", "host")
        return next(
            (
                role
                for role in roles
                if hmac.compare_digest((shown or "").encode(), self.pass_for(role).encode())
            ),
            None,
        )


class Guesses:
    """Recent wrong codes, by address."""

    def __init__(self) -> None:
        self._wrong: TTLCache[str, list[float]] = TTLCache(100_000, ttl=60)

    def _recent(self, address: str) -> list[float]:
        return [when for when in self._wrong.get(address, []) if time.monotonic() - when < 60]

    def are_spent(self, address: str) -> bool:
        return len(self._recent(address)) >= GUESSES_A_MINUTE

    def record(self, address: str) -> None:
        self._wrong[address] = [*self._recent(address), time.monotonic()]
