"""What a migration is given beside the content, which is plain JSON values."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

Json = dict[str, Any]
FileOf = Callable[[Json], bytes]  # For a document: fetches a stored project's table.


class Arrays(Protocol):
    """For a model file: its arrays, which the content refers to."""

    def get(self, reference: Json) -> np.ndarray: ...
    def put(self, array: np.ndarray) -> Json: ...
