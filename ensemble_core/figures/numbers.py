"""What differs between two drawings of one figure, so that only its numbers need be sent."""

import functools
import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np

Place = tuple[str | int, ...]


def _holds_dicts(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and isinstance(node[0], dict)


def _are_equal(before: Any, after: Any) -> bool:
    if hasattr(before, "__array__") or hasattr(after, "__array__"):
        return bool(np.array_equal(before, after))
    return bool(before == after)


def changes(before: Any, after: Any, path: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each place in a figure's dict that has another value now, with that value."""
    if before is after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() | after.keys():
            yield from changes(before.get(key), after.get(key), (*path, key))
    elif _holds_dicts(before) and _holds_dicts(after) and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(*pair, (*path, at))
    elif not _are_equal(before, after):
        yield path, after


def _numbers(value: Any) -> np.ndarray | None:
    with suppress(ValueError):
        return found if (found := np.asarray(value)).dtype.kind in "iuf" else None
    return None


def weighted_parts(figures: Sequence[dict[str, Any]]) -> Iterator[tuple[Place, np.ndarray]]:
    """From one figure for each member: the numbers that differ, shaped (members, ...)."""
    for path in sorted(
        {path for one in figures[1:] for path, _ in changes(figures[0], one)}, key=str
    ):
        with suppress(KeyError):
            found = [_numbers(functools.reduce(operator.getitem, path, one)) for one in figures]  # type: ignore[arg-type]
            if (
                all(one is not None for one in found)
                and len({np.shape(cast(Any, one)) for one in found}) == 1
            ):
                yield path, np.array(found, float)
