"""From a project to its trained members and their blend."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble.assembly import gather, judged, to_train
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble, open_model
from ensemble_core.ensemble.outside import outside_models
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.ensemble.window import SHOWN
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import Model
from ensemble_core.models.member import Trained
from ensemble_core.models.training import member_key, training_work
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects, state, waiting

QUICK_PREDICTIONS = 250_000  # Up to here, a weight search takes less time than a trip to a worker.


@dataclass
class Training:
    """Where each of a project's models has got to. All is by model id."""

    project: Project
    dataset: Dataset
    models: dict[int, Model]  # Those that are set aside included.
    wanted: dict[int, Model]  # Those to train, and any that a search also tried.
    keys: dict[int, str]
    trained: dict[int, Trained] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project) -> "Training":
        dataset = projects.dataset(project)
        wanted = to_train(dataset, project.chosen)
        keys = {id_: member_key(dataset, model) for id_, model in wanted.items()}
        return cls(project, dataset, project.chosen.lineup(dataset.columns), wanted, keys)

    def collect(self) -> int:
        """Take the finished members, start the rest if asked to, and count the settled ones."""
        memory, mine, folder = state.lab().memory, state.visitor(), projects.folder_of(self.project)
        # Another tab may have cancelled, or forgotten the table, since this run began.
        is_wanted = (
            self.project.train and (latest := mine.workspace.find(self.project.id)) and latest.train
        )
        for id_ in sorted(
            self.keys.keys() - self.trained.keys(), key=lambda id_: -self.wanted[id_].cost
        ):
            found = memory.get(key := self.keys[id_])
            if found is None and key not in mine.jobs and (found := folder.member(key)):
                memory.put(key, found, mine.id)
            if found is None and is_wanted:
                found = waiting.poll(
                    key, partial(training_work, self.dataset, self.wanted[id_]), folder.save_member
                )
            if found is not None:
                self.trained[id_] = found
                mine.jobs.pop(key, None)
        return len(self.trained) + len(self.failures())

    @property
    def is_settled(self) -> bool:
        return len(self.trained) + len(self.failures()) == len(self.keys)

    def stop_the_rest(self) -> None:
        """Cancel training that this recipe no longer wants."""
        mine = state.visitor()
        waiting.cancel(mine.training - set(self.keys.values()), remember=False)
        mine.training = frozenset(self.keys.values())

    def start(self) -> None:
        waiting.retry(self.keys.values())
        state.mark(train=True)

    def cancel(self) -> None:
        state.mark(train=False)  # Stored, so that a refresh does not start it again.
        waiting.cancel(self.keys.values(), remember=False)

    def failures(self) -> dict[int, str]:
        stopped = state.visitor().stopped
        return {
            id_: stopped[key]
            for id_, key in self.keys.items()
            if key in stopped and id_ not in self.trained
        }

    def trained_models(self) -> TrainedModels:
        outcomes: dict[int, Trained | str] = {**self.failures(), **self.trained}
        shown = [
            (id_, one.label, self.keys.get(id_), id_ in self.trained)
            for id_, one in (self.wanted | self.models).items()
        ]
        is_locked = projects.test_is_locked(self.project)
        key = key_of(
            "trained models",
            projects.reading_key(self.project),
            self.dataset.setup,
            shown,
            self.failures(),
            is_locked,
        )

        def make() -> TrainedModels:
            models = gather(self.dataset, self.project.chosen, outcomes)
            return models.without_refit_on_all() if is_locked else models

        return state.remember(key, make)

    def wait(self, until: Callable[[], bool] | None = None) -> None:
        done = until or (lambda: self.collect() == len(self.keys))
        waiting.watch(
            list(self.keys.values()), "Training", done, quiet=False, on_cancel=self.cancel
        )


def models_of(project: Project) -> TrainedModels:
    """The project's members. If there are none yet, the page stops and offers to train them."""
    if hosting.shown and project.id == SHOWN.id:
        return hosting.shown.models
    if not project.can.has_table:
        return state.remember(
            key_of("opened", project.source), lambda: open_model(projects.file_of(project)).models
        )
    if not project.can.can_train:
        setup = project.chosen.setup
        key = key_of("outside", projects.reading_key(project), setup)
        return state.remember(key, lambda: outside_models(projects.reading(project), setup))
    training = Training.of(project)
    training.wait()
    if not training.trained or not training.is_settled:
        st.info("This page needs trained models.")
        st.button("Train the models", type="primary", on_click=training.start)
        if reasons := training.failures().values():
            raise InputError(min(reasons))
        st.stop()
    return training.trained_models()


def blend(models: TrainedModels, recipe: Recipe) -> FittedEnsemble:
    is_quick = (
        recipe.blend.cost == "light"
        and models.out_of_fold.predictions.size <= 2 * QUICK_PREDICTIONS
    )
    is_quick = is_quick and judged(models, recipe).metric.has_row_losses and not models.other_keys
    found = FittedEnsemble.of(
        models,
        recipe,
        run=waiting.run_here if is_quick else partial(waiting.run, label="Blending"),
    )
    return replace(found, runner=waiting.run)


def ensemble_of(project: Project) -> FittedEnsemble:
    return blend(models_of(project), project.chosen)
