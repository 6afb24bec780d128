"""From a project to its trained members and their blend."""

from dataclasses import dataclass, field
from functools import partial

import msgspec
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Average, Optimised, Weighted
from ensemble_core.blends.method import FittedBlend
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble import saving
from ensemble_core.ensemble.ensemble import Ensemble, Library
from ensemble_core.ensemble.outside import outside_team
from ensemble_core.explain.study import Answers, Study, study_key, study_work
from ensemble_core.jobs.work import Shared, Work, key_of
from ensemble_core.models.families import Model, default_models
from ensemble_core.models.training import Member, member_key, training_work
from ensemble_core.pipeline.recipe import BlendMethod, Recipe, learn_blend
from ensemble_core.room import challenge
from ensemble_core.storage.workspace import Folder, Project
from ensemble_core.ui.session import projects, state, waiting

EXAMPLES_OWNER = "examples"
QUICK_PREDICTIONS = 250_000  # Up to here, a weight search takes less time than a trip to a worker.


@dataclass
class Training:
    """Where each of a project's models has got to."""

    project: Project
    dataset: Dataset
    models: tuple[Model, ...]
    keys: list[str]
    members: dict[str, Member] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project) -> "Training":
        assert project.recipe is not None
        dataset = projects.dataset(project)
        models = project.recipe.models or default_models(dataset.columns)
        return cls(project, dataset, models, [member_key(dataset, model) for model in models])

    def folder(self) -> Folder:
        return state.folder(
            {"example": EXAMPLES_OWNER, "room": challenge.OWNER}.get(self.project.origin)
        )

    def collect(self) -> int:
        """Take the finished members, start the rest if asked to, and count the settled ones."""
        memory, mine = state.lab().memory, state.session()
        for model, key in sorted(
            zip(self.models, self.keys, strict=True), key=lambda one: -one[0].cost
        ):
            if key in self.members:
                continue
            member = memory.get(key)
            if member is None and key not in mine.jobs and (member := self.folder().member(key)):
                memory.put(key, member, mine.visitor)
            if member is None and self.project.train:
                member = waiting.poll(
                    key, partial(training_work, self.dataset, model), self.folder().save_member
                )
            if member is not None:
                self.members[key] = member
                mine.jobs.pop(key, None)
        return sum(key in self.members or key in mine.stopped for key in self.keys)

    def stop_the_rest(self) -> None:
        """Cancel training that this recipe no longer wants."""
        waiting.cancel(set(state.scratch("training", ())) - set(self.keys), remember=False)
        state.set_scratch("training", self.keys)

    def start(self) -> None:
        waiting.retry(self.keys)
        state.change(train=True)

    def failures(self) -> dict[str, str]:
        stopped = state.session().stopped
        pairs = zip(self.models, self.keys, strict=True)
        return {
            model.label: stopped[key]
            for model, key in pairs
            if key in stopped and key not in self.members
        }

    def names(self) -> tuple[str, ...]:
        """The models that are, or will be, members. Colours follow this order."""
        return tuple(model.label for model in self.models if model.label not in self.failures())

    def ready(self) -> tuple[Member, ...]:
        pairs = zip(self.models, self.keys, strict=True)
        return tuple(
            msgspec.structs.replace(self.members[key], name=model.label)
            for model, key in pairs
            if key in self.members
        )

    def team(self) -> Library:
        members = self.ready()
        key = key_of(
            "team",
            projects.reading_key(self.project),
            self.dataset.setup,
            [(one.name, one.key) for one in members],
        )
        return state.remember(key, lambda: Library(self.dataset, members))

    def finished_models(self) -> tuple[Model, ...]:
        self.collect()
        return tuple(
            model for model, key in zip(self.models, self.keys, strict=True) if key in self.members
        )

    def wait(self) -> None:
        waiting.watch(self.keys, "Training", lambda: self.collect() == len(self.keys), quiet=False)


def team_of(project: Project) -> Library:
    """The project's members. If there are none yet, the page stops and offers to train them."""
    if project.origin == "model":
        return saved_ensemble(project).team
    if project.origin == "predictions":
        assert project.recipe is not None
        setup = project.recipe.setup
        key = key_of("outside", projects.reading_key(project), setup)
        return state.remember(key, lambda: outside_team(projects.reading(project).table, setup))
    training = Training.of(project)
    training.wait()
    if not training.members or (
        not project.train and len(training.members) < len(set(training.keys))
    ):
        reasons = set(training.failures().values())
        st.info(
            "Training was cancelled."
            if reasons == {waiting.CANCELLED}
            else "This page needs trained models."
        )
        st.button("Train the models", type="primary", on_click=training.start)
        if reasons - {waiting.CANCELLED}:
            raise InputError(min(reasons - {waiting.CANCELLED}))
        st.stop()
    return training.team()


def saved_ensemble(project: Project) -> Ensemble:
    return state.remember(
        key_of("saved", project.source), lambda: saving.load(projects.file_of(project))
    )


def learnt_key(team: Library, method: BlendMethod) -> str:
    return key_of("learnt", team.key, method)


def learning_work(team: Library, method: BlendMethod) -> Work[FittedBlend]:
    return Work.single(
        learnt_key(team, method), learn_blend, method, Shared(team.key, team.evidence)
    )


def blended(team: Library, recipe: Recipe) -> Ensemble:
    method = recipe.blend
    if isinstance(method, Weighted):  # A model that is still training, or failed, has no say.
        method = Weighted(
            {name: weight for name, weight in method.weights.items() if name in team.names}
        )
    recipe = msgspec.structs.replace(recipe, blend=method)
    if isinstance(method, Weighted | Average):  # Mere arithmetic, and too many to keep.
        return Ensemble(team, recipe, method.learn(team.evidence))
    if isinstance(method, Optimised) and team.evidence.actual.size <= QUICK_PREDICTIONS:
        return Ensemble(
            team,
            recipe,
            state.remember(learnt_key(team, method), lambda: method.learn(team.evidence)),
        )
    learnt = waiting.result(
        learnt_key(team, method), partial(learning_work, team, method), "Blending"
    )
    return Ensemble(team, recipe, learnt)


def ensemble_of(project: Project) -> Ensemble:
    if project.origin == "model":
        return saved_ensemble(project)
    assert project.recipe is not None
    return blended(team_of(project), project.recipe)


def answers(team: Library, study: Study, label: str) -> Answers:
    return waiting.result(
        study_key(team.members, study), lambda: study_work(team.members, study), label
    )
