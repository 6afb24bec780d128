"""A visitor's work on disk, so that a refresh or a restart loses nothing."""

import contextlib
import hashlib
import math
import os
import shutil
import threading
import uuid
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.models.member import Trained
from ensemble_core.sentiment.choice import Choice
from ensemble_core.storage import archive
from ensemble_core.storage.archive import read_archive
from ensemble_core.storage.documents import decode_document, encode_document
from ensemble_core.storage.migrations.chain import Kind
from ensemble_core.storage.projects import ABILITIES, Workspace
from ensemble_core.tables.examples import example_path

VISITOR_BYTES = 2**30
TOTAL_BYTES = 5 * 2**30
Stored = TypeVar("Stored", Workspace, Choice)
# By data folder, what was last counted plus what has been written since. It is never too low.
_total_bytes: dict[Path, float] = {}
_counting = threading.Lock()


class Folder:
    """One owner's files. Members can be trained again, so they are the first to go."""

    def __init__(self, owner: str, data_folder: Path | None = None) -> None:
        self.path = (data_folder or home()) / "workspaces" / owner
        self.was_unreadable = False

    @contextlib.contextmanager
    def _write(self, *parts: str) -> Iterator[IO[bytes]]:
        """Its errors reach visitors, so they name no path."""
        path = self.path.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                yield file
        except (OSError, InputError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            reason = cause.strerror if isinstance(cause, OSError) else "something is in the way"
            raise InputError(f"Cannot write to the data folder: {reason}.") from error

    def workspace(self) -> Workspace:
        return self._read("workspace", Workspace)

    def _read(self, kind: Kind, into: type[Stored]) -> Stored:
        path = self.path / f"{kind}.json"
        file_of = partial(stored_file, owner=self.path.name)
        try:
            return decode_document(kind, path.read_bytes(), into, file_of)
        except (FileNotFoundError, NotADirectoryError):
            return into()
        except OSError as error:
            raise InputError(f"Your stored work cannot be read: {error.strerror}.") from error
        except ValueError:
            self._set_aside(path)
            return into()

    def _set_aside(self, path: Path) -> None:
        """Keep a document that a newer release may have written, with the uploads that it uses."""
        aside = self.path / "unreadable" / uuid.uuid4().hex
        with contextlib.suppress(OSError):
            aside.mkdir(parents=True)
            path.replace(aside / path.name)
            shutil.copytree(self.path / "files", aside / "uploads")
        self.was_unreadable = True

    def save(self, kind: Kind, value: Workspace | Choice) -> None:
        data = encode_document(value)
        with self._write(f"{kind}.json") as file:
            file.write(data)

    def keep_only(self, digests: Collection[str]) -> None:
        """Remove every file that nothing refers to."""
        for path in self.path.glob("files/*"):
            if path.name not in digests:
                path.unlink(missing_ok=True)

    def reviews(self) -> Choice:
        return self._read("reviews", Choice)

    def save_file(self, data: bytes) -> str:
        digest = digest_of(data)
        with self._write("files", digest) as file:
            file.write(data)
        self.trim(len(data))
        return digest

    def file(self, digest: str) -> bytes:
        try:
            return (self.path / "files" / digest).read_bytes()
        except OSError as error:
            raise InputError("That file is no longer stored here. Upload it again.") from error

    def member(self, key: str) -> Trained | None:
        path = self.path / "members" / key
        try:
            os.utime(path)
            return read_archive(path.read_bytes(), Trained)
        except (OSError, InputError):
            return None

    def save_member(self, trained: Trained) -> None:
        """Only into a folder that exists, so that a late result cannot bring a forgotten one
        back."""
        key = trained.member.key
        if not self.path.exists() or (self.path / "members" / key).exists():
            return
        with contextlib.suppress(InputError):
            with self._write("members", key) as file:
                archive.write(file, trained)
                size = file.tell()
            self.trim(size)

    def forget(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def trim(self, added_bytes: int = 0) -> None:
        """Keep this folder, and all of them together, within their limits."""
        _trim(self.path, VISITOR_BYTES)
        everyone = self.path.parent
        with _counting:
            total = _total_bytes.get(everyone, math.inf) + added_bytes
            if total > TOTAL_BYTES:  # With room to spare, so that the next save need not look.
                total = _trim(everyone, TOTAL_BYTES, int(0.9 * TOTAL_BYTES))
            _total_bytes[everyone] = total


def _trim(root: Path, limit: int, down_to: int | None = None) -> int:
    """Remove the oldest members, and then uploads, if over the limit. Returns the bytes left."""
    found = {}
    for path in root.rglob("*"):
        if path.parent.name in ("members", "files"):
            with contextlib.suppress(OSError):
                found[path] = path.stat()
    total = sum(about.st_size for about in found.values())
    goals = {"members": down_to if down_to and total > limit else limit, "files": limit}
    for path in sorted(found, key=lambda path: (path.parent.name == "files", found[path].st_mtime)):
        if total > goals[path.parent.name]:
            with contextlib.suppress(OSError):
                path.unlink()
                total -= found[path].st_size
    return total


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def stored_file(project: Mapping[str, Any], owner: str) -> bytes:
    """The table of a project that is still plain JSON."""
    can = ABILITIES[project["origin"]]
    if can.is_bundled:
        return example_path(project["source"]).read_bytes()
    return Folder(can.shared_folder or owner).file(project["source"])
