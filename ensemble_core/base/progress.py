"""A progress bar for a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], object]]:
    """Yields a function that takes the share done. Nothing is written to a file or a pipe."""
    look: dict[str, Any] = (
        {"file": sys.stdout, "disable": False} if in_notebook() else {"disable": None}
    )
    with tqdm(
        total=100, desc=label, leave=False, bar_format="{l_bar}{bar}| {elapsed}", **look
    ) as bar:
        yield lambda share: bar.update(round(100 * share) - bar.n)
