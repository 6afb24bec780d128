"""A visitor's work on disk, so that a refresh or a restart loses nothing."""

import contextlib
import hashlib
import os
import shutil
from typing import IO, Literal, TypeVar

import msgspec
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, home
from ensemble_core.models.training import Member
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.sentiment.choice import Choice
from ensemble_core.storage import archive
from ensemble_core.tables.options import ReadOptions

VISITOR_BYTES = 2**30
TOTAL_BYTES = 5 * 2**30
MOST_UPLOADS = 5
Stored = TypeVar("Stored", "Workspace", Choice)
Origin = Literal["example", "room", "table", "predictions", "model"]


class Project(Struct, frozen=True, omit_defaults=True):
    """One source of data, and everything that the visitor chose about it."""

    origin: Origin
    source: str  # An example's name, or the digest of a file.
    name: str
    options: ReadOptions = ReadOptions()
    recipe: Recipe | None = None
    train: bool = False  # The visitor has asked for these models.
    reveals: int = 0
    revealed: str = ""  # The key of the ensemble whose test scores are on show.

    @property
    def key(self) -> str:
        return f"{self.origin}:{self.source}"

    @property
    def is_upload(self) -> bool:
        return self.origin not in ("example", "room")


class Workspace(Struct, frozen=True):
    version: Literal[1] = 1
    projects: tuple[Project, ...] = ()  # The current one is last.

    def with_project(self, project: Project) -> "Workspace":
        projects = [*(one for one in self.projects if one.key != project.key), project]
        surplus = [one for one in projects if one.is_upload][:-MOST_UPLOADS]
        return Workspace(projects=tuple(one for one in projects if one not in surplus))

    def find(self, key: str) -> Project | None:
        return next((one for one in self.projects if one.key == key), None)


class Folder:
    """One owner's files. Members can be trained again, so they are the first to go."""

    def __init__(self, owner: str) -> None:
        self.path = home() / "workspaces" / owner

    def _write(self, *parts: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        path = self.path.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to the data folder: {error.strerror}.") from error
        return atomic(path)

    def workspace(self) -> Workspace:
        return self._read("workspace.json", Workspace)

    def _read(self, name: str, kind: type[Stored]) -> Stored:
        path = self.path / name
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except OSError:
            return kind()
        except msgspec.DecodeError:
            path.replace(path.with_suffix(".unreadable"))  # Perhaps a newer release wrote it.
            return kind()

    def save_project(self, project: Project) -> None:
        """Merge into what is stored, so that two open tabs never erase each other's uploads."""
        before = self.workspace()
        after = before.with_project(project)
        with self._write("workspace.json") as file:
            file.write(msgspec.json.encode(after))
        for source in {one.source for one in before.projects} - {
            one.source for one in after.projects
        }:
            self.remove_file(source)

    def reviews(self) -> Choice:
        return self._read("reviews.json", Choice)

    def save_reviews(self, choice: Choice) -> None:
        with self._write("reviews.json") as file:
            file.write(msgspec.json.encode(choice))

    def save_file(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        with self._write("files", digest) as file:
            file.write(data)
        self.trim()
        return digest

    def file(self, digest: str) -> bytes:
        try:
            return (self.path / "files" / digest).read_bytes()
        except OSError as error:
            raise InputError("That file is no longer stored here. Upload it again.") from error

    def remove_file(self, digest: str) -> None:
        (self.path / "files" / digest).unlink(missing_ok=True)

    def member(self, key: str) -> Member | None:
        path = self.path / "members" / key
        try:
            os.utime(path)
            return archive.read(path.read_bytes(), Member, limited=False)
        except (OSError, InputError):
            return None

    def save_member(self, member: Member) -> None:
        if (self.path / "members" / member.key).exists():
            return
        with contextlib.suppress(InputError), self._write("members", member.key) as file:
            archive.write(file, member, compress=False)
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
