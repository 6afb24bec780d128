"""A zip of one JSON manifest and raw numeric arrays."""

import io
import zipfile
import zlib
from contextlib import suppress
from typing import IO, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.storage.migrations.chain import VERSION, Kind, migrated
from ensemble_core.storage.migrations.context import Json
from ensemble_core.storage.schema.v1 import Array

MOST_BYTES = 2**30
MANIFEST = "manifest.json"
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    ArithmeticError,
    MemoryError,
    RuntimeError,
)
Content = TypeVar("Content")


class Manifest(Struct):
    format: Literal["ensemble-lab"]
    version: int
    content: Any


def is_archive(data: bytes) -> bool:
    with suppress(*DAMAGE):
        return data.startswith(b"PK") and MANIFEST in zipfile.ZipFile(io.BytesIO(data)).namelist()
    return False


def write(file: IO[bytes], content: Struct, *, packed: bool = False) -> None:
    method = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            entry = f"arrays/{len(archive.filelist)}"
            is_noise = value.dtype == np.float64 and value.size > 20_000  # It would hardly shrink.
            archive.writestr(entry, value.tobytes(), zipfile.ZIP_STORED if is_noise else method)
            return {"entry": entry, "dtype": value.dtype.str, "shape": value.shape}

        plain = msgspec.to_builtins(content, enc_hook=store)
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest("ensemble-lab", VERSION, plain)))


class StoredArrays:
    """An archive's arrays, and those that a migration adds."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.unread = archive, set(archive.namelist())
        self.added: dict[str, np.ndarray] = {}

    def get(self, reference: Json) -> np.ndarray:
        stored = msgspec.convert(reference, Array)
        if stored.entry in self.added:
            return self.added[stored.entry]
        self.unread.remove(stored.entry)  # Once each, so that the size limit holds.
        return (
            np.frombuffer(self.archive.read(stored.entry), stored.dtype)
            .reshape(stored.shape)
            .copy()
        )

    def put(self, array: np.ndarray) -> Json:
        self.added[entry := f"added/{len(self.added)}"] = array
        return {"entry": entry, "dtype": array.dtype.str, "shape": array.shape}


def read_archive(
    data: bytes, into: type[Content], *, kind: Kind | None = None, limited: bool = False
) -> Content:
    """Content with no `kind` is a cache, which only the release that wrote it reads."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        too_large = limited and sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES
        manifest = None if too_large else msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
        if manifest and manifest.version <= VERSION:
            require(manifest.version > 0)
            arrays = StoredArrays(archive)
            content = manifest.content
            if kind:
                content = migrated(kind, content, manifest.version, arrays)
            return msgspec.convert(content, into, dec_hook=lambda _, value: arrays.get(value))
    except DAMAGE as error:
        raise damaged() from error
    if manifest is None:
        raise InputError(
            "The model file is over the limit of 1 GB once unpacked. Open it from Python."
        )
    raise InputError(
        f"The model file has format version {manifest.version}, and this Ensemble Lab reads up to "
        f"{VERSION}. Upgrade Ensemble Lab."
    )


def damaged() -> InputError:
    return InputError(
        "This is not an Ensemble Lab model file, or it is damaged. Save the model again."
    )
