"""Get the first screen, and then the workers, ready while the browser is still opening."""

import gc
import importlib
import pkgutil
import sys
from contextlib import ExitStack

from ensemble_core import ui
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Step, Work
from ensemble_core.ui.home import first_board
from ensemble_core.ui.session import state

_left_on = ExitStack()


def warm_up() -> None:
    _left_on.enter_context(local.one_blas_thread())  # The server's sums are too small for more.
    first_board.models()
    sys.setswitchinterval(0.001)  # A score waits for the GIL many times on its way out.
    gc.freeze()  # The libraries' objects never die, so the collector need not visit them.
    scheduler = state.lab().scheduler
    workers = scheduler.backend.slots + scheduler.backend.spare_slots
    scheduler.submit(Work("start the workers", [Step(int, ())] * workers, len, is_quick=True))
    for module in pkgutil.walk_packages(ui.__path__, f"{ui.__name__}."):
        importlib.import_module(module.name)
