"""Get the first screen, and then the workers, ready while the browser is still opening."""

import gc
import sys

from ensemble_core.dataset import Setup, prepare
from ensemble_core.examples import EXAMPLES, example
from ensemble_core.jobs import local
from ensemble_core.jobs.work import Step, Work
from ensemble_core.models.library import default_models
from ensemble_core.training import shared, train_fold
from ensemble_core.ui import state
from ensemble_core.ui.views import home

OWNER = "warm-up"


def warm_up() -> None:
    local.one_thread()  # Left on: the server's sums are too small to gain from more threads.
    home.team()
    sys.setswitchinterval(0.001)  # A score waits for the GIL many times on its way out.
    gc.freeze()  # The libraries' objects never die, so the collector need not visit them.
    # Each worker loads its libraries and compiled code by training something small.
    dataset = prepare(example("penguins"), Setup(EXAMPLES["penguins"].target))
    models = default_models(dataset.columns)[1:3]
    lab = state.lab()
    steps = [
        Step(train_fold, (shared(dataset), model, 0))
        for model in models
        for _ in range(lab.scheduler.backend.slots)
    ]
    lab.scheduler.submit(Work(OWNER, steps, len), OWNER)
