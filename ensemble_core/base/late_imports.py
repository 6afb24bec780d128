"""Import the fitting libraries late, since they take a second and prediction needs neither."""

import importlib
import sys
import threading
from types import ModuleType

from ensemble_core.base.errors import InputError

OPENMP_COMMANDS = {
    "darwin": "brew install libomp",
    "win32": "winget install Microsoft.VCRedist.2015+.x64",
}
_importing = threading.Lock()  # Two threads in one circular import can see half a module.


def scikit_learn(module: str = "") -> ModuleType:
    with _importing:
        return importlib.import_module(f"sklearn.{module}".rstrip("."))


def lightgbm() -> ModuleType:
    try:
        with _importing:
            return importlib.import_module("lightgbm")
    except OSError as error:
        command = OPENMP_COMMANDS.get(sys.platform, "sudo apt install libgomp1")
        raise InputError(
            f"Boosted trees need the OpenMP library, which is missing. Install it with: {command}"
        ) from error
