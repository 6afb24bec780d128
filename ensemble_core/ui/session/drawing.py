"""Drawing a page changes nothing that is stored. Callbacks run before it, and may."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_is_drawing = ContextVar("is_drawing", default=False)


@contextmanager
def drawing(is_on: bool = True) -> Iterator[None]:
    token = _is_drawing.set(is_on)
    try:
        yield
    finally:
        _is_drawing.reset(token)


def acting() -> AbstractContextManager[None]:
    """For an action that has no callback, such as following a link."""
    return drawing(False)


def is_drawing() -> bool:
    return _is_drawing.get()


def require_an_action() -> None:
    if is_drawing():
        raise RuntimeError("A page changed stored work as it was drawn. Use a callback.")
