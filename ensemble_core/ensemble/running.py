"""Train a recipe on a table from Python, and blend it."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from msgspec import structs

from ensemble_core.base import late_imports
from ensemble_core.base.process import thread_pool
from ensemble_core.base.progress import in_notebook, progress_bar
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.searching import Search
from ensemble_core.ensemble.training import Trainer, train
from ensemble_core.jobs import local
from ensemble_core.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Runner:
    cluster: str | None = None
    n_jobs: int | None = None
    progress: local.Progress | None = None
    seconds: float | None = None  # To search for.
    named: Sequence[str] = ()  # The models that a search keeps.
    started: float = field(default_factory=time.monotonic)

    def __call__(self, prepare: Callable[[], tuple[Dataset, Recipe]]) -> FittedEnsemble:
        has_bar = self.progress is None and in_notebook()
        bar = progress_bar("Training") if has_bar else nullcontext(self.progress)
        with thread_pool(1) as loader, bar as report:
            # The nets need no library, so they can train while the others' is still loading.
            loader.submit(late_imports.scikit_learn, "ensemble")
            dataset, recipe = prepare()
            with local.scheduling(self.cluster, self.n_jobs) as scheduler:
                if self.seconds is not None:
                    search = Search(dataset, recipe, self.seconds, self.started, self.named)
                    return search.run(Trainer(scheduler), report)
                recipe = structs.replace(recipe, models=tuple(recipe.lineup(dataset).values()))
                return blend(train(dataset, recipe, Trainer(scheduler), report), recipe)
