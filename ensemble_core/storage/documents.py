"""Small JSON files in the data folder: written in the latest format, and read in any."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ensemble_core.storage.migrations import FROM_1, VERSION, Json, in_schema

Document = TypeVar("Document")


def encode_document(kind: str, value: Struct) -> bytes:
    return msgspec.json.encode(in_schema(kind, msgspec.to_builtins(value)))


def decode_document(
    kind: str, data: bytes, into: type[Document], file_of: Callable[[Json], bytes]
) -> Document:
    """`file_of` fetches a stored project's table. Raises ValueError if the data is not
    understood."""
    content = msgspec.json.decode(data, type=dict[str, Any])
    if (version := content.get("version", 1)) not in range(1, VERSION + 1):
        raise ValueError(f"Unknown format version {version!r}.")
    content = in_schema(kind, content, version)
    if version == 1:
        content = in_schema(kind, FROM_1[kind](content, file_of))
    return msgspec.convert(content, into)
