"""The app, opened on a model from Python."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.metrics.scores import METRICS
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.storage.workspace import Folder

SHOWN = Project("model", "python", "From Python")


class Window:
    """A server on this machine that shows one model, and ends with the process that opened it.

    Attributes
    ----------
    url : str
    model : Ensemble
        The same members, under the blend that is now chosen in the browser.
    """

    def __init__(
        self, parts: FittedEnsemble, wrap: Callable[[FittedEnsemble], Any], *, browser: bool
    ) -> None:
        self._parts, self._wrap, self._home = (
            parts,
            wrap,
            Path(tempfile.mkdtemp(prefix="ensemble-lab-")),
        )
        env = os.environ | {
            "ENSEMBLE_LAB_HOME": str(self._home),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        command = [
            sys.executable,
            "-m",
            "ensemble_core.cli.show",
            str(os.getpid()),
            *["--browser"] * browser,
        ]
        # A session of its own, so that interrupting a notebook's cell does not stop it.
        process = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        assert process.stdin and process.stdout
        self._process = process
        self._first_choice = parts.recipe.metric
        self._changed_by: set[Path] = set()
        atexit.register(self.close)
        with suppress(BrokenPipeError):
            cloudpickle.dump(parts, process.stdin)
            process.stdin.flush()
        self.url = process.stdout.readline().decode().strip()
        if not self.url:
            self.close()
            raise InputError("The app did not start. Its messages are above.")

    def __repr__(self) -> str:
        return f"Ensemble Lab is showing this model at {self.url}"

    def _repr_html_(self) -> str:
        return (
            f'Ensemble Lab is showing this model at <a href="{self.url}" '
            f'target="_blank">{self.url}</a>'
        )

    @property
    def model(self) -> Any:
        saved = sorted(
            self._home.glob("workspaces/*/workspace.json"), key=lambda one: -one.stat().st_mtime_ns
        )
        for folder in (Folder(path.parent.name, self._home) for path in saved):
            project = folder.workspace().find(SHOWN.id)
            # A tab that has only looked has no say, but one that has undone its changes has.
            if project and (project.history or folder.path in self._changed_by):
                self._changed_by.add(folder.path)
                self._adopt(project.chosen)
                break
        return self._wrap(self._parts)

    def _adopt(self, chosen: Recipe) -> None:
        metric = chosen.metric if chosen.metric in (None, *METRICS) else self._first_choice
        recipe = structs.replace(
            self._parts.recipe, blend=chosen.blend, threshold=chosen.threshold, metric=metric
        )
        self._parts = blend(self._parts.models, recipe)

    def close(self) -> None:
        """Stop the server. `model` keeps the last choice."""
        with suppress(InputError):
            self.model  # noqa: B018 - Read now, while its file is still there.
        if self._process.returncode is None:
            self._process.terminate()
            self._process.communicate()
        shutil.rmtree(self._home, ignore_errors=True)
        atexit.unregister(self.close)
