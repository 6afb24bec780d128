"""Fetch a file's bytes and unpack them, within the limits."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO

import chardet
import pyarrow as pa

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed

Source = str | PathLike[str] | bytes | IO[bytes]

MAX_UPLOAD_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_COLUMNS = 5_000
BLOCK_BYTES = 2**16
UTF8 = ["utf-8", "utf-8-sig"]
# What Excel writes in each country. With every encoding allowed, rare ones win on Western files.
LEGACY = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
LEGACY += ["gb18030", "cp932", "cp949"]
WESTERN = ["ascii", *UTF8, "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
POUNDS = re.compile(
    rb"(?<![A-Za-z\x80-\xff])\xa3(?: ?\d|[mk]?\))"
)  # Elsewhere, a letter such as Ł.


def fetch(source: Source) -> tuple[bytes, bool]:
    """Return the bytes, and whether the upload limits apply. Local paths have none."""
    if isinstance(source, str | PathLike):
        try:
            return Path(source).expanduser().read_bytes(), False
        except OSError as error:
            raise InputError(f"Cannot open '{source}': {error.strerror}.") from error
    if not isinstance(source, bytes) and not hasattr(source, "read"):
        raise InputError(f"Expected a path, bytes or an open file, not a {type(source).__name__}.")
    data = source if isinstance(source, bytes) else source.read()
    if len(data) > MAX_UPLOAD_BYTES:
        raise InputError(
            "The file is over the 200 MB upload limit. Compress it, or give its path to the "
            "command line or Python."
        )
    return data.encode() if isinstance(data, str) else data, True


def check_unpacked_size(size: int, limited: bool) -> None:
    if limited and size > MAX_UNPACKED_BYTES:
        raise InputError(
            "The file is over the limit of 1 GB once unpacked. Upload fewer rows, or give its "
            "path to the command line or Python."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Remove some, or check the separator."
        )


def is_open_document(data: bytes) -> bool:
    if not data.startswith(b"PK\x03\x04"):
        return False
    return {"mimetype", "content.xml"} <= set(zipfile.ZipFile(io.BytesIO(data)).namelist())


def is_workbook(data: bytes) -> bool:
    if is_open_document(data):
        return True
    if data.startswith(b"PK\x03\x04"):
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
        return any(name.lower().endswith(("workbook.xml", "workbook.bin")) for name in names)
    return data.startswith(b"\xd0\xcf\x11\xe0")


def unpack(data: bytes, limited: bool) -> bytes:
    """Open a .gz, or a .zip of one table. Anything else is returned as it is."""
    try:
        if data.startswith(b"\x1f\x8b"):
            if limited:
                _measure_gzip(data)
            data = gzip.decompress(data)
        if data.startswith(b"PK") and data[2:4] in (b"\x03\x04", b"\x05\x06"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            check_unpacked_size(sum(entry.file_size for entry in archive.infolist()), limited)
            if not is_workbook(data):
                return unpack(archive.read(_only_table(archive)), limited)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(
            "The archive is damaged, cut short or locked with a password. "
            "Unpack it yourself, or save it again."
        ) from error
    return data


def _measure_gzip(data: bytes) -> None:
    # A gzip file's stated size wraps at 4 GB, so count without keeping anything.
    with gzip.open(io.BytesIO(data)) as stream:
        while stream.read(2**22):
            check_unpacked_size(stream.tell(), limited=True)


def _only_table(archive: zipfile.ZipFile) -> str:
    names = [
        entry.filename
        for entry in archive.infolist()
        if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
    ]
    tables = [name for name in names if not PurePosixPath(name).stem.lower().startswith("readme")]
    if len(tables) != 1:
        raise InputError(
            f"The .zip should hold one table, but it holds {listed(names) or 'nothing'}. "
            "Unpack it and choose one file."
        )
    return tables[0]


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8 without a byte-order mark, and the encoding that it had."""
    data = data[:-1] if data.endswith(b"\n\x1a") else data  # DOS marks a file's end.
    # Encodings differ only beyond ASCII, so the guess is made where that begins.
    starts = range(0, len(data), BLOCK_BYTES)
    first = next((at for at in starts if not data[at : at + BLOCK_BYTES].isascii()), None)
    start = data.rfind(b"\n", 0, first) + 1 if first else 0
    window = data[start : (first or 0) + 3 * BLOCK_BYTES]
    candidates = WESTERN if POUNDS.search(window) else WESTERN + LEGACY
    encoding = encoding or chardet.detect(window, include_encodings=candidates)["encoding"]
    if encoding is None:
        raise InputError(
            "This is not a table: the file holds binary data. "
            "Save it as CSV, Excel, Parquet, JSON or ARFF."
        )
    if (encoding == "ascii" and first is None) or (encoding in UTF8 and _is_utf8(data)):
        return data.removeprefix(codecs.BOM_UTF8), encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"The file cannot be read as '{encoding}'. Choose its encoding, or save it as UTF-8."
        ) from error


def _is_utf8(data: bytes) -> bool:
    """Checked in place: decoding a large file and encoding it again would double its reading."""
    ends = pa.array([0, len(data)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
