"""Results kept in memory, within a limit for each owner and one for all."""

import math
import threading
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ensemble_core.jobs.footprint import footprint

Value = TypeVar("Value")
SMALL_BYTES = 1000  # Objects under this size are not worth tracking one by one.


@dataclass
class Entry:
    value: Any
    owner: str
    used: float
    is_pinned: bool
    own_bytes: int
    large_objects: dict[int, int]  # Bytes by id. Other entries may hold them too.


class Usage:
    """The bytes that some entries hold between them."""

    def __init__(self) -> None:
        self.bytes = 0
        self._holders: Counter[int] = Counter()
        self._sizes: dict[int, int] = {}

    def add(self, entry: Entry) -> None:
        self.bytes += entry.own_bytes
        for id_, size in entry.large_objects.items():
            self._holders[id_] += 1
            if id_ not in self._sizes:
                self._sizes[id_] = size
                self.bytes += size

    def remove(self, entry: Entry) -> None:
        self.bytes -= entry.own_bytes
        for id_ in entry.large_objects:
            self._holders[id_] -= 1
            if not self._holders[id_]:
                del self._holders[id_]
                self.bytes -= self._sizes.pop(id_)


class Memory:
    """Keys are digests of content, so a result only ever reaches someone who has its inputs."""

    def __init__(self, total_bytes: int, owner_bytes: int, idle_seconds: float = math.inf) -> None:
        self.total_bytes = total_bytes
        self.owner_bytes = owner_bytes
        self.idle_seconds = idle_seconds
        self._entries: dict[str, Entry] = {}  # Least recently used first.
        self._total = Usage()
        self._by_owner: defaultdict[str, Usage] = defaultdict(Usage)
        self._lock = threading.RLock()
        self._makers: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    @property
    def used_bytes(self) -> int:
        return self._total.bytes

    def get(self, key: str) -> Any:
        with self._lock:
            if key not in self._entries:
                return None
            entry = self._entries[key] = self._entries.pop(key)
            entry.used = time.monotonic()
            return entry.value

    def put(self, key: str, value: Any, owner: str, *, pinned: bool = False) -> bool:
        """Store a value, dropping the oldest to make room. Returns whether there was enough.

        A pinned value is in use, so it counts until it is discarded.
        """
        sizes = footprint(value)
        large = {id_: size for id_, size in sizes.items() if size >= SMALL_BYTES}
        own_bytes = SMALL_BYTES + sum(sizes.values()) - sum(large.values())
        entry = Entry(value, owner, time.monotonic(), pinned, own_bytes, large)
        with self._lock:
            self.discard(key)
            own = self._by_owner[owner]
            own.add(entry)
            self._total.add(entry)
            self._drop_while(lambda old: old.used <= entry.used - self.idle_seconds)
            self._drop_while(lambda _: own.bytes > self.owner_bytes, owner)
            self._drop_while(lambda _: self._total.bytes > self.total_bytes)
            self._entries[key] = entry
            return own.bytes <= self.owner_bytes and self._total.bytes <= self.total_bytes

    def _drop_while(self, must_go: Callable[[Entry], bool], owner: str | None = None) -> None:
        for key, entry in list(self._entries.items()):
            if not must_go(entry):
                return
            if owner in (None, entry.owner) and not entry.is_pinned:
                self.discard(key)

    def discard(self, key: str) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                self._total.remove(entry)
                self._by_owner[entry.owner].remove(entry)
                if not self._by_owner[entry.owner].bytes:
                    del self._by_owner[entry.owner]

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
            for key in [key for key, entry in self._entries.items() if entry.owner == owner]:
                self.discard(key)
