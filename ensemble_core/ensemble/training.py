"""From a dataset and a recipe to trained models: the one way, for every interface."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field
from functools import partial

from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble.trained_models import FAILED, SET_ASIDE, TrainedModels
from ensemble_core.jobs.local import Progress
from ensemble_core.jobs.scheduler import Job, Scheduler
from ensemble_core.jobs.work import Work, key_of
from ensemble_core.models.estimator import Estimator
from ensemble_core.models.families import Model
from ensemble_core.models.member import Trained
from ensemble_core.models.training import member_key, training_work
from ensemble_core.pipeline.recipe import Recipe

POLL_SECONDS = 0.1
Outcome = Trained | BaseException
# From a member's key and the work that would make it: its outcome, or None while there is none.
Poll = Callable[[str, Callable[[], Work[Trained]]], Outcome | None]


@dataclass
class Training:
    """Where each of a recipe's models has got to. All is by model id."""

    dataset: Dataset
    recipe: Recipe
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    def __post_init__(self) -> None:
        training_set = self.dataset.training_set()
        self.models = self.recipe.lineup(self.dataset)
        # Those that a search also tried have ids below zero.
        others = {-number: model for number, model in enumerate(self.recipe.also_tried, 1)}
        self.set_aside = {
            id_: reason
            for id_, model in (self.models | others).items()
            if (reason := model.unsupported_reason(training_set))
        }
        slowest_first = sorted((self.models | others).items(), key=lambda pair: -pair[1].cost)
        self.wanted = {id_: model for id_, model in slowest_first if id_ not in self.set_aside}
        self.keys = {id_: member_key(self.dataset, model) for id_, model in self.wanted.items()}

    @property
    def key(self) -> str:
        """Equal for the same trained models, whatever their names."""
        return key_of(tuple(sorted(self.keys.values())))

    def require_a_model(self) -> None:
        if self.models.keys() <= self.set_aside.keys():
            id_, model = next(iter(self.models.items()))
            raise InputError(
                f"'{model.label}' cannot be used: {self.set_aside[id_]}. Add another model."
            )

    def collect(self, poll: Poll) -> int:
        """Ask after each model that is not settled, and count those that are."""
        for id_, model in self.wanted.items():
            work = partial(training_work, self.dataset, model)
            if id_ not in self.outcomes and (outcome := poll(self.keys[id_], work)) is not None:
                self.outcomes[id_] = outcome
        return len(self.outcomes)

    @property
    def is_settled(self) -> bool:
        return len(self.outcomes) == len(self.wanted)

    @property
    def trained(self) -> dict[int, Trained]:
        """The listed models that are ready."""
        return {id_: found for id_, found in self._successes.items() if id_ >= 0}

    @property
    def _successes(self) -> dict[int, Trained]:
        return {id_: found for id_, found in self.outcomes.items() if isinstance(found, Trained)}

    @property
    def failures(self) -> dict[int, str]:
        failed = self.outcomes.keys() - self._successes.keys()
        return {id_: str(self.outcomes[id_]) for id_ in sorted(failed) if id_ >= 0}

    def trained_models(self) -> TrainedModels:
        trained = self._successes
        members = [
            Trained(
                structs.replace(trained[id_].member, name=model.label, slot=id_),
                trained[id_].out_of_fold,
            )
            for id_, model in self.models.items()
            if id_ in trained
        ]
        reasons = {id_: f"{SET_ASIDE}{reason}." for id_, reason in self.set_aside.items()}
        reasons |= {id_: f"{FAILED}{reason}" for id_, reason in self.failures.items()}
        absent = {model.label: reasons[id_] for id_, model in self.models.items() if id_ in reasons}
        specs = {model.label: model for model in self.models.values()}
        others = [trained[id_] for id_ in sorted(trained, reverse=True) if id_ < 0]
        return TrainedModels.of(self.dataset, members, absent, others, specs)


@dataclass
class Trainer:
    """Finds members that are trained already, and has a scheduler train the rest."""

    scheduler: Scheduler
    find: Callable[[str], Trained | None] = lambda _: None
    submit: Callable[[Work[Trained]], Job[Trained]] | None = None  # In place of the scheduler's.
    owner: str = ""
    jobs: dict[str, Job[Trained]] = field(default_factory=dict)

    def poll(self, key: str, make: Callable[[], Work[Trained]]) -> Outcome | None:
        if key not in self.jobs:
            if found := self.find(key):
                return found
            self.jobs[key] = (self.submit or self.scheduler.submit)(make())
        future = self.jobs[key].outcome
        return (future.exception() or future.result()) if future.done() else None

    def pause(self) -> None:
        """Wait a moment, or until a job ends."""
        running = [job.outcome for job in self.jobs.values() if not job.outcome.done()]
        wait(running, POLL_SECONDS, FIRST_COMPLETED)

    @property
    def progress(self) -> float:
        return sum(job.progress for job in self.jobs.values()) / max(1, len(self.jobs))

    def cancel(self) -> None:
        for job in self.jobs.values():
            self.scheduler.cancel(job, self.owner)


def train(
    dataset: Dataset, recipe: Recipe, trainer: Trainer, progress: Progress | None = None
) -> TrainedModels:
    """Wait for every model. It raises only if none of them trains."""
    training = Training(dataset, recipe)
    training.require_a_model()
    training.collect(trainer.poll)
    while not training.is_settled:
        trainer.pause()
        training.collect(trainer.poll)
        if progress:
            progress(trainer.progress)
    if not training.trained:
        _raise_first(training.wanted, training.outcomes)
    return training.trained_models()


def _raise_first(models: Mapping[int, Model], outcomes: Mapping[int, Outcome]) -> None:
    id_, model = next((id_, model) for id_, model in models.items() if id_ >= 0)
    error = outcomes[id_]
    assert isinstance(error, BaseException)
    if isinstance(model, Estimator):
        raise InputError(f"'{model.label}' did not train: {error}") from error
    raise error
