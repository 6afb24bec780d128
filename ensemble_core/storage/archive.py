"""A zip of one JSON manifest and raw numeric arrays."""

import io
import zipfile
import zlib
from typing import IO, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from ensemble_core.base.errors import InputError

FORMAT_VERSION = 1
MOST_BYTES = 2**30
MANIFEST = "manifest.json"
Content = TypeVar("Content")


class Manifest(Struct):
    format: Literal["ensemble-lab"]
    version: int
    content: msgspec.Raw


class StoredArray(Struct):
    entry: str
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<u4", "|i1"]
    shape: tuple[int, ...]


def write(file: IO[bytes], content: Struct, *, compress: bool = True) -> None:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            entry = f"arrays/{len(archive.filelist)}"
            archive.writestr(entry, value.tobytes())
            return StoredArray(entry, value.dtype.str, value.shape)

        encoded = msgspec.Raw(msgspec.json.encode(content, enc_hook=store))
        archive.writestr(
            MANIFEST, msgspec.json.encode(Manifest("ensemble-lab", FORMAT_VERSION, encoded))
        )


def read(data: bytes, kind: type[Content], *, limited: bool = True) -> Content:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if limited and sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
            raise InputError(
                "The model file is over the limit of 1 GB once unpacked. Open it from Python."
            )
        manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
        if manifest.version > FORMAT_VERSION:
            raise InputError(
                f"The model file has format version {manifest.version}, and this Ensemble Lab "
                "reads "
                f"up to {FORMAT_VERSION}. Upgrade Ensemble Lab."
            )
        unread = set(archive.namelist())

        def fetch(_: type, value: Any) -> np.ndarray:
            stored = msgspec.convert(value, StoredArray)
            unread.remove(stored.entry)  # Once each, so that the size limit holds.
            return (
                np.frombuffer(archive.read(stored.entry), stored.dtype).reshape(stored.shape).copy()
            )

        return msgspec.json.decode(manifest.content, type=kind, dec_hook=fetch)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        LookupError,
        ValueError,
        RuntimeError,
    ) as error:
        raise damaged() from error


def damaged() -> InputError:
    return InputError(
        "This is not an Ensemble Lab model file, or it is damaged. Save the model again."
    )
