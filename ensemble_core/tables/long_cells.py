"""Let Python's CSV reader take a cell of any length, only while a table is being read."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager

from ensemble_core.base.process import SharedContext


@contextmanager
def _without_limit() -> Iterator[None]:
    before = csv.field_size_limit(2**30)
    try:
        yield
    finally:
        csv.field_size_limit(before)


long_cells_allowed = SharedContext(_without_limit)
