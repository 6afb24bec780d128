"""A visitor's work on disk, so that a refresh or a restart loses nothing."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Collection, Mapping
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
from ensemble_core.storage.projects import ABILITIES, Workspace
from ensemble_core.tables.examples import example_path

VISITOR_BYTES = 2**30
TOTAL_BYTES = 5 * 2**30
Stored = TypeVar("Stored", Workspace, Choice)


class Folder:
    """One owner's files. Members can be trained again, so they are the first to go."""

    def __init__(self, owner: str, data_folder: Path | None = None) -> None:
        self.path = (data_folder or home()) / "workspaces" / owner

    def _write(self, *parts: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        path = self.path.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to the data folder: {error.strerror}.") from error
        return atomic(path)

    def workspace(self) -> Workspace:
        return self._read("workspace", Workspace)

    def _read(self, kind: str, into: type[Stored]) -> Stored:
        path = self.path / f"{kind}.json"
        try:
            return decode_document(
                kind, path.read_bytes(), into, partial(stored_file, owner=self.path.name)
            )
        except OSError:
            return into()
        except ValueError:
            path.replace(path.with_suffix(".unreadable"))  # Perhaps a newer release wrote it.
            return into()

    def save(self, kind: str, value: Workspace | Choice) -> None:
        with self._write(f"{kind}.json") as file:
            file.write(encode_document(kind, value))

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
        self.trim()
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
        with contextlib.suppress(InputError), self._write("members", key) as file:
            archive.write(file, trained)
        self.trim()

    def forget(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def trim(self) -> None:
        """Keep this folder, and all of them together, within their limits."""
        for root, limit in ((self.path, VISITOR_BYTES), (self.path.parent, TOTAL_BYTES)):
            with contextlib.suppress(OSError):
                found = [
                    (path, path.stat())
                    for path in root.rglob("*")
                    if path.parent.name in ("members", "files")
                ]
                excess = sum(about.st_size for _, about in found) - limit
                for path, about in sorted(
                    found, key=lambda one: (one[0].parent.name == "files", one[1].st_mtime)
                ):
                    if excess > 0:
                        path.unlink()
                        excess -= about.st_size


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def stored_file(project: Mapping[str, Any], owner: str) -> bytes:
    """The table of a project that is still plain JSON."""
    can = ABILITIES[project["origin"]]
    if can.is_bundled:
        return example_path(project["source"]).read_bytes()
    return Folder(can.shared_folder or owner).file(project["source"])
