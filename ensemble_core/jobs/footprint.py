"""How much memory a value holds."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct

OBJECT_BYTES = 64


def footprint(value: Any) -> dict[int, int]:
    """Bytes by object id, so that what two values share can be counted once."""
    sizes: dict[int, int] = {}
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray):
            part = part.base  # A view keeps the whole array alive.
        if id(part) not in sizes:
            sizes[id(part)], inner = _opened(part)
            waiting.extend(inner)
    return sizes


def size_of(value: Any) -> int:
    return sum(footprint(value).values())


def _opened(value: Any) -> tuple[int, Iterable[Any]]:
    """A value's own bytes, and the values inside it that may be large."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        parts = value.ravel().tolist()
    elif hasattr(value, "nbytes"):
        return int(value.nbytes), ()
    elif isinstance(value, Struct):
        parts = [getattr(value, name) for name in value.__struct_fields__]
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        return _leaf_bytes(value), ()
    texts = [part for part in parts if type(part) is str]
    inner = [part for part in parts if not isinstance(part, str | int | float | None)]
    own = OBJECT_BYTES * (1 + len(texts)) + 8 * len(parts) + sum(map(len, texts))
    # A value may say how much it will work out and keep later.
    return own + getattr(value, "cache_bytes", 0), inner


def _leaf_bytes(value: Any) -> int:
    if hasattr(value, "memory_usage"):
        return int(value.memory_usage().sum())
    return OBJECT_BYTES + (len(value) if isinstance(value, str | bytes) else 0)
