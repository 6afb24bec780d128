"""Plain data: checks for fitted models, which are plain data and may come from a damaged file.

Compiled code trusts its indices, so each model checks its own arrays when it is built.
"""

from dataclasses import fields
from typing import Any, TypeVar

import msgspec
import numpy as np

from ensemble_core.base.errors import InputError

Settings = TypeVar("Settings", bound=msgspec.Struct)


class SendsFieldsOnly:
    """A dataclass whose cached properties stay behind when it goes to a worker.

    So does a field whose metadata says that it `stays`.
    """

    def __getstate__(self: Any) -> dict[str, Any]:
        sent = (one for one in fields(self) if not one.metadata.get("stays"))
        return {one.name: getattr(self, one.name) for one in sent}


def as_stored(settings: Settings) -> Settings:
    """Settings as a file would give them back. Python's constructors let any value through."""
    try:
        plain = msgspec.to_builtins(settings, enc_hook=lambda value: value.tolist())
        return msgspec.convert(plain, type(settings), strict=False)
    except (msgspec.ValidationError, AttributeError, TypeError) as error:
        reason = str(error).replace("`", "").replace(" - at $.", " for ")
        raise InputError(f"A setting of {type(settings).__name__} is wrong: {reason}.") from error


def require(condition: object) -> None:
    if not condition:
        raise InputError("The model's parts do not fit together.")


def require_array(array: np.ndarray, dtype: type, shape: tuple[int | None, ...]) -> None:
    """None in `shape` allows any length."""
    require(array.dtype == dtype and array.ndim == len(shape))
    require(all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)))
