"""Write a file whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
        raise InputError(
            f"Cannot create the data folder '{path}': {error.strerror}. "
            "Set ENSEMBLE_LAB_HOME to another."
        ) from error
    return path


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the path's place, and its permissions, only once it is complete."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected a file name, not a {type(path).__name__}.")
    final = resolved(path)
    draft = final.with_name(f".{uuid.uuid4().hex}.part")
    if final.exists() and not final.is_file():
        raise InputError(f"Cannot write '{path}': it is not an ordinary file. Give a file name.")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def resolved(path: str | PathLike[str]) -> Path:
    """The file that a name leads to, however it is spelt."""
    return Path(path).expanduser().resolve()
