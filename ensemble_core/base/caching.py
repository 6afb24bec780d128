"""Caches that visitors' threads can share."""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """As in Python 3.12. In 3.11, one slow instance makes every other instance wait."""

        def __init__(self, compute):
            self.compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.compute.__name__, self.compute(instance))


class Cache(Generic[Value]):
    """The most recently used values. Nobody waits while another thread computes one."""

    def __init__(self, limit: int, size_of: Callable[[Any], int] = lambda _: 1) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(
            limit, lambda value: min(size_of(value), limit)
        )
        self._lock = threading.Lock()

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                return self._values[key]
        value = make()
        with self._lock:
            return self._values.setdefault(key, value)
