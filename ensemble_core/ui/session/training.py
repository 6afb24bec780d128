"""From a project to its trained members and their blend."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble import blending
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened_models import opened_models, with_its_table
from ensemble_core.ensemble.outside import outside_models
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.ensemble.training import Outcome, Training
from ensemble_core.ensemble.window import SHOWN
from ensemble_core.jobs.work import Work, key_of
from ensemble_core.models.member import Trained
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.model_file import read_model
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import keeping, projects, state, waiting

QUICK_PREDICTIONS = 250_000  # Up to here, a weight search takes less time than a trip to a worker.


class ProjectTraining(Training):
    """A project's training, on the server's workers."""

    def __init__(self, project: Project) -> None:
        super().__init__(projects.dataset(project), project.chosen)
        self.project = project

    def refresh(self) -> int:
        """Take the finished members, start the rest if asked to, and count the settled ones."""
        settled = self.collect(partial(self.poll, may_start=self.project.train))
        if self.project.train:
            keeping.keep_when_finished(state.visitor(), self.project, self)
        return settled

    def poll(self, key: str, make: Callable[[], Work[Trained]], may_start: bool) -> Outcome | None:
        memory = state.lab().memory
        visitor = state.visitor()
        folder = projects.folder_of(self.project)
        found: Trained | None = memory.get(key)
        if found is None and key not in visitor.jobs and (found := folder.member(key)):
            memory.put(key, found, visitor.id)
        # Another tab may have cancelled, or forgotten the table, since this run began.
        latest = visitor.workspace.find(self.project.id)
        if found is None and may_start and latest and latest.train:
            found = waiting.poll(key, make, folder.save_member)
        if found is None:
            return InputError(visitor.stopped[key]) if key in visitor.stopped else None
        visitor.jobs.pop(key, None)
        return found

    def stop_the_rest(self) -> None:
        """Cancel training that this recipe no longer wants."""
        mine = state.visitor()
        before = mine.training.get(self.project.id, frozenset())
        mine.training[self.project.id] = frozenset(self.keys.values())
        waiting.cancel(before.difference(*mine.training.values()), remember=False)

    def start(self) -> None:
        waiting.retry(self.keys.values())
        state.mark(train=True)

    def cancel(self) -> None:
        state.change(Project.cancelled)  # Stored, so that a refresh does not start it again.
        waiting.cancel(self.keys.values(), remember=False)

    def trained_models(self) -> TrainedModels:
        gather = super().trained_models
        shown = [
            (id_, one.label, self.keys.get(id_), id_ in self.outcomes)
            for id_, one in (self.wanted | self.models).items()
        ]
        is_locked = projects.test_is_locked(self.project)
        key = key_of(
            "trained models",
            projects.reading_key(self.project),
            self.dataset.setup,
            shown,
            self.failures,
            is_locked,
        )

        def make() -> TrainedModels:
            models = gather()
            return models.without_refit_on_all() if is_locked else models

        return state.remember(key, make)

    def wait(self, until: Callable[[], bool] | None = None) -> None:
        done = until or (lambda: self.refresh() == len(self.keys))
        waiting.watch(
            list(self.keys.values()), "Training", done, quiet=False, on_cancel=self.cancel
        )


def models_of(project: Project) -> TrainedModels:
    """The project's members. If there are none yet, the page stops and offers to train them."""
    if hosting.shown and project.id == SHOWN.id:
        return hosting.shown.models
    if not project.can.has_table:
        return _opened(project)
    if not project.can.can_train:
        setup = project.chosen.setup
        key = key_of("outside", projects.reading_key(project), setup)
        return state.remember(key, lambda: outside_models(projects.reading(project), setup))
    training = ProjectTraining(project)
    if not training.wanted:
        st.page_link("pages/train.py", label="Choose the models", icon=":material/add:")
    training.require_a_model()
    training.wait()
    if not training.trained or not training.is_settled:
        st.info("This page needs trained models.")
        st.button("Train the models", type="primary", on_click=training.start)
        if reasons := training.failures.values():
            raise InputError(min(reasons))
        st.stop()
    return training.trained_models()


def models_beside_the_page(project: Project) -> TrainedModels:
    """Of a recipe that is not the one on screen. Any that are no longer cached train again."""
    training = ProjectTraining(project)
    folder = projects.folder_of(project)

    def outcome(key: str, make: Callable[[], Work[Trained]]) -> Outcome:
        if found := training.poll(key, make, may_start=False):
            return found
        trained = waiting.result(key, make, "Training the other model again")
        state.lab().disk.submit(folder.save_member, trained)
        return trained

    training.collect(outcome)
    return training.trained_models()


def _opened(project: Project) -> TrainedModels:
    """A file's members, with their rows if their table is among the visitor's."""
    models = state.remember(
        key_of("opened", project.source),
        lambda: opened_models(read_model(projects.file_of(project), limited=True)),
    )
    target = models.target.name

    def with_table(table: Project) -> tuple[TrainedModels, ...]:
        try:
            return (with_its_table(models, projects.reading(table)),)
        except InputError:
            return ()

    tables = (
        table
        for table in reversed(state.visitor().workspace.projects)
        if table.can.can_set_up and not projects.test_is_locked(table)
        if table.can.is_upload or (table.recipe and table.recipe.setup.target == target)
    )
    for table in () if models.has_scored_rows else tables:
        key = key_of("with its table", project.source, projects.reading_key(table))
        if found := state.remember(key, partial(with_table, table)):
            return found[0]
    return models


def blend(models: TrainedModels, recipe: Recipe) -> FittedEnsemble:
    recipe = recipe.for_members(models.names)
    is_quick = (
        recipe.blend.cost == "light"
        and models.out_of_fold.predictions.size <= 2 * QUICK_PREDICTIONS
    )
    is_quick = is_quick and models.judged(recipe).metric.has_row_losses and not models.other_keys
    found = blending.blend(
        models,
        recipe,
        run=waiting.run_here if is_quick else partial(waiting.run, label="Blending"),
    )
    return replace(found, runner=waiting.run)


def ensemble_of(project: Project) -> FittedEnsemble:
    return blend(models_of(project), project.chosen)
