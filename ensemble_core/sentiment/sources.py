"""Reviews that do not come as one table: a pair of files, and IMDB's archive."""

import hashlib
import http.client
import io
import re
import ssl
import tarfile
import urllib.request
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.tables import source

IMDB_URL = "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz"
IMDB_MD5 = "7c2ac02c03563afcf9b574c7e56c153a"
IMDB_REVIEW = re.compile(r"aclImdb/(train|test)/(pos|neg)/[^/]+\.txt")
MOST_BYTES = 100 * 2**20
TIMEOUT_SECONDS = 10


def read_pair(reviews: source.Source, labels: source.Source) -> pd.DataFrame:
    """Two files with one review, and one label, a line."""
    texts, names = _lines(reviews), _lines(labels)
    while names and not names[-1].strip():
        names.pop()
    while len(texts) > len(names) and not texts[-1].strip():
        texts.pop()
    if len(texts) != len(names) or not names:
        raise InputError(
            f"The reviews file has {len(texts):,} lines and the labels file has {len(names):,}. "
            "Give each review one line, and its label the same line of the other file."
        )
    return pd.DataFrame({"review": texts, "label": names})


def _lines(file: source.Source) -> list[str]:
    data, _ = source.to_utf8(source.unpack(*source.fetch(file)), None)
    return [line.decode() for line in data.splitlines()]


def imdb_path() -> Path:
    return home() / "imdb.parquet"


def download_imdb(
    progress: Callable[[float], object], url: str = IMDB_URL, md5: str = IMDB_MD5
) -> None:
    """Fetch and check the archive, and keep its 50,000 labelled reviews as one table."""
    data = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            size = int(response.headers.get("Content-Length") or MOST_BYTES)
            while len(data) <= MOST_BYTES and (chunk := response.read(2**18)):
                data += chunk
                progress(min(1.0, len(data) / size))
    except (OSError, http.client.HTTPException) as error:
        if isinstance(getattr(error, "reason", error), ssl.SSLCertVerificationError):
            raise InputError(
                f"The certificate of {url} cannot be checked. "
                "Python may lack its certificate bundle: "
                "on a Mac, run Install Certificates.command; elsewhere, install ca-certificates."
            ) from error
        raise InputError(
            f"The reviews cannot be reached at {url}. Check your connection, and try again."
        ) from error
    if hashlib.md5(data, usedforsecurity=False).hexdigest() != md5:
        raise InputError(
            "The download is damaged: its checksum is wrong. Nothing was kept. Try again."
        )

    reviews = []
    with tarfile.open(fileobj=io.BytesIO(data), mode="r|gz") as archive:
        for entry in archive:
            if (match := IMDB_REVIEW.fullmatch(entry.name)) and (
                file := archive.extractfile(entry)
            ):
                label = "positive" if match[2] == "pos" else "negative"
                reviews.append((file.read().decode(), label, match[1] == "test"))
    with atomic(imdb_path()) as table:
        pd.DataFrame(reviews, columns=["review", "label", "is_test"]).to_parquet(table)


def as_table(data: bytes, name: str) -> bytes:
    """A text file with no tabs has one text a line, whatever commas they hold."""
    if not name.lower().endswith(".txt") or any("\t" in line for line in _lines(data)):
        return data
    return bytes(pd.DataFrame({"text": _lines(data)}).to_parquet())
