"""A visitor's work on disk, so that a refresh or a restart loses nothing."""

import contextlib
import hashlib
import math
import os
import shutil
import threading
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.evaluation.comparison import Predicted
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
UPLOAD_SHARE = 0.9  # The rest is for cached models.
GUEST, GUEST_SECONDS = (
    "guest",
    30 * 86_400,
)  # A marker, and how long unchanged work is sure to stay.
Cached = TypeVar("Cached", Trained, Predicted)
Stored = TypeVar("Stored", Workspace, Choice)
# By data folder, what was last counted plus what has been written since. It is never too low.
_total_bytes: dict[Path, float] = {}
_counting = threading.Lock()


class Folder:
    """One owner's files. Members can be trained again, so only they go by themselves."""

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
        return self._cached(key, Trained)

    def predictions(self, key: str) -> Predicted | None:
        """An attempt's."""
        return self._cached(key, Predicted)

    def _cached(self, key: str, into: type[Cached]) -> Cached | None:
        path = self.path / "members" / key
        try:
            os.utime(path)
            return read_archive(path.read_bytes(), into)
        except (OSError, InputError):
            return None

    def save_member(self, trained: Trained) -> None:
        self.cache(trained.member.key, trained)

    def cache(self, key: str, value: Trained | Predicted) -> None:
        """Only into a folder that exists, so that a late result cannot bring a forgotten one
        back."""
        if not self.path.exists() or (self.path / "members" / key).exists():
            return
        with contextlib.suppress(InputError):
            with self._write("members", key) as file:
                archive.write(file, value)
                size = file.tell()
            self.trim(size)

    def uncache(self, keys: Iterable[str]) -> None:
        for key in keys:
            with contextlib.suppress(OSError):
                (self.path / "members" / key).unlink()

    def uncache_all_but(self, keys: Collection[str]) -> None:
        self.uncache([path.name for path in self.path.glob("members/*") if path.name not in keys])

    def forget(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def trim(self, added_bytes: int = 0) -> None:
        """Clear cached models, to keep this folder and all of them together within their limits."""
        _trim(self.path, VISITOR_BYTES)
        everyone = self.path.parent
        with _counting:
            total = _total_bytes.get(everyone, math.inf) + added_bytes
            if total > TOTAL_BYTES:  # With room to spare, so that the next save need not look.
                total = _trim(everyone, TOTAL_BYTES, int(0.9 * TOTAL_BYTES))
            _total_bytes[everyone] = total

    def upload_bytes(self) -> dict[str, int]:
        """By digest."""
        return {path.name: about.st_size for path, about in _stats(self.path, "files/*").items()}

    def require_room(self, size: int) -> None:
        """For an upload. Only its owner may choose what goes to make room."""
        if (used := sum(self.upload_bytes().values())) + size > UPLOAD_SHARE * VISITOR_BYTES:
            raise NoRoomError(
                f"There is no room for it, since your files take {megabytes(used)} of "
                f"{megabytes(UPLOAD_SHARE * VISITOR_BYTES)}. Delete some under Your work, on Data."
            )
        everyone = self.path.parent

        def is_full() -> bool:
            used = sum(about.st_size for about in _stats(everyone, "*/files/*").values())
            return used + size > UPLOAD_SHARE * TOTAL_BYTES

        if _total_bytes.get(everyone, math.inf) + size > UPLOAD_SHARE * TOTAL_BYTES and is_full():
            for marker, about in _stats(everyone, f"*/{GUEST}").items():
                if time.time() > about.st_mtime + GUEST_SECONDS and marker.parent != self.path:
                    shutil.rmtree(marker.parent, ignore_errors=True)
            if is_full():
                raise NoRoomError(
                    "There is no room for it in the data folder. Delete some files under Your "
                    "work, on Data, or ask the host."
                )

    def mark_as_guest(self, is_guest: bool) -> None:
        """Before each write. Work that began outside a shared room never expires."""
        if not is_guest:
            with contextlib.suppress(OSError):
                (self.path / GUEST).unlink()
        elif (self.path / GUEST).exists() or not (self.path / "workspace.json").exists():
            with self._write(GUEST):
                pass

    def expiry(self) -> float | None:
        """From when a guest's work may be deleted, if the server needs the room."""
        about = next(iter(_stats(self.path, GUEST).values()), None)
        return about and about.st_mtime + GUEST_SECONDS


class NoRoomError(InputError):
    """The disk limit is near."""


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MB" if size >= 10 * 2**20 else f"{max(size / 2**20, 0.1):.1f} MB"


def _stats(root: Path, pattern: str) -> dict[Path, os.stat_result]:
    found = {}
    for path in root.glob(pattern):
        with contextlib.suppress(OSError):
            found[path] = path.stat()
    return found


def _trim(root: Path, limit: int, down_to: int | None = None) -> int:
    """Remove the oldest cached models, if over the limit. Returns the bytes left."""
    cached = _stats(root, "**/members/*")
    total = sum(about.st_size for about in (cached | _stats(root, "**/files/*")).values())
    goal = down_to if down_to and total > limit else limit
    for path in sorted(cached, key=lambda path: cached[path].st_mtime):
        if total > goal:
            with contextlib.suppress(OSError):
                path.unlink()
                total -= cached[path].st_size
    return total


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def stored_file(project: Mapping[str, Any], owner: str) -> bytes:
    """The table of a project that is still plain JSON."""
    can = ABILITIES[project["origin"]]
    if can.is_bundled:
        return example_path(project["source"]).read_bytes()
    return Folder(can.shared_folder or owner).file(project["source"])
