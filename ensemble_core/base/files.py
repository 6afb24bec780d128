"""Write a file whole, or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

import platformdirs

from ensemble_core.base.errors import InputError


def home() -> Path:
    """The user's own data folder, which nobody else on the machine can read."""
    path = Path(os.environ.get("ENSEMBLE_LAB_HOME") or platformdirs.user_data_dir("ensemble-lab"))
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the data folder '{path}': {error.strerror}.") from error
    return path


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only once it is complete."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected a file name, not a {type(path).__name__}.")
    final = Path(path).expanduser().resolve()
    draft = final.with_name(f".{uuid.uuid4().hex}.part")
    if final.exists() and not final.is_file():
        raise InputError(f"Cannot write '{path}': it is not an ordinary file. Give a file name.")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
