"""Get the first screen, and then the workers, ready while the browser is still opening."""

import gc
import importlib
import pkgutil
import sys

from ensemble_core.jobs import local
from ensemble_core.jobs.work import Work
from ensemble_core.ui import state, views
from ensemble_core.ui.views import home


def warm_up() -> None:
    local.one_thread()  # Left on: the server's sums are too small to gain from more threads.
    home.team()
    sys.setswitchinterval(0.001)  # A score waits for the GIL many times on its way out.
    gc.freeze()  # The libraries' objects never die, so the collector need not visit them.
    state.lab().scheduler.submit(Work.single("start the workers", int))
    for view in pkgutil.iter_modules(views.__path__):
        importlib.import_module(f"{views.__name__}.{view.name}")
