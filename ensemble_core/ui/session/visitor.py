"""One visitor's work. All their tabs share it, and every change is written to disk."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from ensemble_core.ensemble.searching import Search
from ensemble_core.jobs.lab import Lab
from ensemble_core.jobs.scheduler import Job
from ensemble_core.sentiment.choice import Choice
from ensemble_core.storage.projects import Project, Workspace
from ensemble_core.storage.workspace import Folder, digest_of
from ensemble_core.ui.session.drawing import require_an_action


@dataclass
class Visitor:
    id: str
    lab: Lab
    revision: int = 0  # Rises with every change, so that other tabs know to redraw.
    jobs: dict[str, Job[Any]] = field(default_factory=dict)
    stopped: dict[str, str] = field(default_factory=dict)  # Work that failed or was cancelled.
    # By project: the keys of the members that were last asked for.
    training: dict[str, frozenset[str]] = field(default_factory=dict)
    search: tuple[str, Search] | None = None  # The one that is running, after its project's id.
    keepers: dict[str, Future[None]] = field(default_factory=dict)  # Attempts on their way, by key.
    is_guest: bool = False  # In a shared room, where work may expire.
    searching: threading.Thread | None = None
    unsaved: str = ""  # Why the last write to disk failed.
    held: dict[str, bytes] = field(default_factory=dict)  # Uploads that are not on disk yet.
    lock: threading.RLock = field(default_factory=threading.RLock)
    was_unreadable: bool = False  # Stored work was set aside, and they have not been told.
    withdrawn: str = ""  # The name of a table that the host took back, until they are told.
    _is_writing: bool = False
    _writing: Future[None] | None = None

    def __post_init__(self) -> None:
        # No write can be waiting: one that is keeps its visitor alive, and they are found again.
        folder = self.folder
        self.workspace = folder.workspace()
        self.reviews = folder.reviews()
        self.was_unreadable = folder.was_unreadable

    @property
    def folder(self) -> Folder:
        return Folder(self.id)

    def choose(self, project: Project) -> None:
        """Make a project the current one."""
        self.update(lambda workspace: workspace.with_project(project))

    def change(self, id_: str, change: Callable[[Project], Project]) -> None:
        """Apply a change to the project as it is now, whatever the tab that asks has on screen."""
        self.update(
            lambda workspace: (
                workspace.with_project(change(found))
                if (found := workspace.find(id_))
                else workspace
            )
        )

    def finish(self, id_: str, change: Callable[[Project], Project]) -> None:
        """For work that ends in the background, which must not switch the table."""
        self.update(lambda workspace: workspace.with_changed(id_, change))

    def update(self, change: Callable[[Workspace], Workspace]) -> None:
        require_an_action()
        with self.lock:
            if (after := change(self.workspace)) != self.workspace:
                self.workspace = after
                self._changed()

    def change_reviews(self, change: Callable[[Choice], Choice]) -> None:
        require_an_action()
        with self.lock:
            self.reviews = change(self.reviews)
            self._changed()

    def hold(self, data: bytes) -> str:
        """Keep an upload at hand. It reaches the disk only once something refers to it."""
        digest = digest_of(data)
        with self.lock:
            if digest not in self.workspace.files | self.reviews.files:
                self.folder.require_room(len(data))
            used = self.workspace.files | self.reviews.files
            spare = [other for other in self.held if other not in used]
            for other in spare[:-1]:  # The last may be half of a pair.
                del self.held[other]
            self.held[digest] = data
        return digest

    def file(self, digest: str) -> bytes:
        data = self.held.get(digest)
        return self.folder.file(digest) if data is None else data

    def _changed(self) -> None:
        self.revision = max(self.revision + 1, time.time_ns() // 10**6)
        if not self._is_writing:  # A write that is still waiting will take this change along.
            self._is_writing = True
            self._writing = self.lab.disk.submit(self._write)

    def wait_for_writes(self, seconds: float) -> None:
        wait(filter(None, [self._writing]), seconds)

    def _write(self) -> None:
        self._is_writing = False
        workspace = self.workspace
        reviews = self.reviews
        try:
            folder = self.folder
            if workspace == Workspace() and reviews == Choice() and not folder.path.exists():
                return
            folder.mark_as_guest(self.is_guest)
            for digest in (used := workspace.files | reviews.files) & self.held.keys():
                folder.save_file(self.held[digest])
                self.held.pop(digest, None)
            folder.save("workspace", workspace)
            if reviews != Choice() or (folder.path / "reviews.json").exists():
                folder.save("reviews", reviews)
            folder.keep_only(used)
            self.unsaved = ""
        except Exception as error:  # Nobody is waiting on this thread to see it raised.
            self.unsaved = str(error) or type(error).__name__

    def delete(self, id_: str) -> None:
        """Remove a project, with its file and whatever was cached for it."""
        with self.lock:
            if (project := self.workspace.find(id_)) is None:
                return
            if self.search and self.search[0] == id_:
                self.stop_searching()
            for key in self.training.pop(id_, ()):
                if job := self.jobs.pop(key, None):
                    self.lab.scheduler.cancel(job, self.id)
            self.update(lambda workspace: workspace.without(id_))
        self.uncache(project.cached)

    def uncache(self, keys: set[str]) -> None:
        """Those that no attempt needs any more."""
        kept = {key for project in self.workspace.projects for key in project.cached}
        if any(project.can.is_upload for project in self.workspace.projects):
            self.lab.disk.submit(self.folder.uncache, keys - kept)
        else:
            self.lab.disk.submit(self.folder.uncache_all_but, kept)

    def stop_searching(self) -> None:
        if running := self.search:
            running[1].stop.set()

    def forget(self) -> None:
        """Remove their files, models and choices, from memory and from disk."""
        with self.lock:
            for job in self.jobs.values():
                self.lab.scheduler.cancel(job, self.id)
            self.stop_searching()
            self.jobs, self.stopped, self.held, self.search = {}, {}, {}, None
            self.workspace, self.reviews = Workspace(), Choice()
            self.revision += 1
        self.lab.memory.forget(self.id)
        self.lab.scheduler.release_idle()
        self.lab.disk.submit(self.folder.forget).result()
