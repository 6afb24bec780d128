"""Compile a loop with Numba, and keep the result on disk where that is allowed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    if function is None:
        return partial(compiled, **options)
    loop = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # Nowhere can be written to, as in some containers.
        loop.enable_caching()
    return loop
