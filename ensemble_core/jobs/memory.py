"""Results kept in memory, within a limit for each owner and one for all."""

import dataclasses
import math
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

Value = TypeVar("Value")


class Entry(NamedTuple):
    value: Any
    size: int
    owner: str
    used: float


def size_of(value: Any) -> int:
    """Roughly the bytes that a result holds."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if hasattr(value, "memory_usage"):
        return int(value.memory_usage().sum())
    if isinstance(value, str | bytes):
        return 50 + len(value)
    if isinstance(value, Struct):
        return sum(size_of(getattr(value, name)) for name in value.__struct_fields__)
    if dataclasses.is_dataclass(value):
        return sum(size_of(getattr(value, one.name)) for one in dataclasses.fields(value))
    if isinstance(value, dict | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return 64


class Memory:
    """Keys are digests of content, so a result only ever reaches someone who has its inputs."""

    def __init__(self, total_bytes: int, owner_bytes: int, idle_seconds: float = math.inf) -> None:
        self.total_bytes, self.owner_bytes = total_bytes, owner_bytes
        self.idle_seconds = idle_seconds
        self._entries: dict[str, Entry] = {}  # Least recently used first.
        self._lock = threading.RLock()
        self._makers: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    def get(self, key: str) -> Any:
        with self._lock:
            if key not in self._entries:
                return None
            entry = self._entries[key] = self._entries.pop(key)._replace(used=time.monotonic())
            return entry.value

    def put(self, key: str, value: Any, owner: str) -> None:
        entry = Entry(value, size_of(value) + 1000, owner, time.monotonic())
        with self._lock:
            oldest = entry.used - self.idle_seconds
            self._entries = {
                name: one
                for name, one in self._entries.items()
                if one.used > oldest and name != key
            }
            own = {name: one for name, one in self._entries.items() if one.owner == owner}
            for entries, limit in ((own, self.owner_bytes), (self._entries, self.total_bytes)):
                excess = entry.size + sum(one.size for one in entries.values()) - limit
                for name in list(entries) if excess > 0 else ():
                    if excess > 0:
                        excess -= self._entries.pop(name).size
            self._entries[key] = entry

    def remember(self, key: str, make: Callable[[], Value], owner: str) -> Value:
        """The stored value, or a new one. Callers who ask together wait for one of them."""
        with self._lock:
            maker = self._makers.setdefault(key, threading.RLock())
        with maker:
            if (value := self.get(key)) is None:
                self.put(key, value := make(), owner)
        return value

    def forget(self, owner: str) -> None:
        with self._lock:
            self._entries = {key: one for key, one in self._entries.items() if one.owner != owner}
