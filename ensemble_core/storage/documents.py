"""Small JSON files in the data folder: written in the latest format, and read in any."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.storage.migrations.chain import VERSION, Kind, migrated
from ensemble_core.storage.migrations.context import FileOf

Document = TypeVar("Document")


def encode_document(value: Struct) -> bytes:
    """Every field is stored as it is. It is read back, so that it never replaces one that opens."""
    try:
        data = msgspec.json.encode({"version": VERSION} | msgspec.to_builtins(value))
        msgspec.json.decode(data, type=type(value))
    except (TypeError, ValueError) as error:
        raise InputError(f"A choice cannot be stored: {error}.") from error
    return data


def decode_document(kind: Kind, data: bytes, into: type[Document], file_of: FileOf) -> Document:
    """A missing field takes its default. Raises ValueError if the data is not understood."""
    content = msgspec.json.decode(data, type=dict[str, Any])
    if (version := content.get("version", 1)) not in range(1, VERSION + 1):
        raise ValueError(f"Unknown format version {version!r}.")
    return msgspec.convert(migrated(kind, content, int(version), file_of), into)
