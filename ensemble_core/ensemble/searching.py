"""Spend some seconds on more models, and keep the few that earn a place in the blend."""

import itertools
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import NamedTuple

from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.blends.shortlist import shortlist
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import FAILED, TrainedModels
from ensemble_core.ensemble.training import Trainer, Training
from ensemble_core.jobs import local
from ensemble_core.jobs.scheduler import Job
from ensemble_core.metrics.metric import Metric
from ensemble_core.models.bagging import Bagging
from ensemble_core.models.families import MOST_MODELS, MOST_TRIED, Model, default_models
from ensemble_core.models.member import Trained
from ensemble_core.models.portfolio import copied_model, portfolio, replaces
from ensemble_core.models.training import member_key, training_work
from ensemble_core.pipeline.recipe import Recipe

MOST_SECONDS = 86_400
UNTRIED_EFFORT = 2.5  # How much longer than a default of its family a new setting may take.
JUDGING_SHARE = 0.08  # Of the time, the most that goes on scoring the blend so far.


class Milestone(NamedTuple):
    seconds: float
    score: float
    added: tuple[str, ...]


@dataclass
class Search:
    dataset: Dataset
    recipe: Recipe
    seconds: float
    started: float = field(default_factory=time.monotonic)
    named: Collection[str] | None = None  # Models that stay. By default, those that are not ours.
    stop: threading.Event = field(default_factory=threading.Event)
    milestones: list[Milestone] = field(default_factory=list)
    pool: list[tuple[Model, Trained]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # By name, of the recipe's own models.
    is_full: bool = False  # There is no memory for more models than the recipe's own.
    _judging_seconds: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.seconds, Real) or not 0 < float(self.seconds) <= MOST_SECONDS:
            raise InputError(
                f"seconds must be above 0 and at most {MOST_SECONDS:,}, not {self.seconds!r}."
            )

    @property
    def metric(self) -> Metric:
        return self.recipe.judge(self.dataset.target, self.dataset.y)

    @cached_property
    def kept(self) -> Collection[str]:
        if self.named is not None:
            return self.named
        defaults = list(default_models(self.dataset))
        lineup = list(self.recipe.lineup(self.dataset).values())
        is_own_list = not (self.recipe.also_tried or all(model in lineup for model in defaults))
        ours = [] if is_own_list else [*defaults, *portfolio()]
        return {model.label for model in lineup if model not in ours}

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def _left(self) -> float:
        return 0 if self.stop.is_set() else self.seconds - self.elapsed - self._judging_seconds

    def run(self, trainer: Trainer, progress: local.Progress | None = None) -> FittedEnsemble:
        training = Training(self.dataset, self.recipe)
        training.require_a_model()
        own = list(training.wanted.values())
        candidates = self._candidates(own)
        slots = trainer.scheduler.backend.slots
        running: dict[str, Model] = {}  # By key.
        fresh: list[str] = []  # What has come in since the blend was last scored.
        best, judged_at = None, 0.0

        def collect(key: str, model: Model) -> None:
            outcome = trainer.poll(key, partial(training_work, self.dataset, model))
            if outcome is None:
                running[key] = model
                return
            running.pop(key, None)
            trainer.jobs.pop(key, None)
            if isinstance(outcome, Trained):
                fresh.append(self._add(model, outcome))
            elif model in own:
                self.failures[model.label] = str(outcome)

        def has_own() -> bool:
            return not any(model in own for model in running.values())

        def has_room() -> bool:
            queued = sum(trainer.jobs[key].size for key in running)
            return queued < 2 * slots + self.dataset.folds

        try:
            for listed_model in own:  # However short the time, these are trained.
                collect(member_key(self.dataset, listed_model), listed_model)
            while self._left > 0 or not (self.stop.is_set() or has_own()):
                while self._left > 0 and has_room() and (model := next(candidates, None)):
                    key = member_key(self.dataset, model)
                    jobs = {trainer.jobs[key]: other for key, other in running.items()}
                    if self._is_affordable(model, jobs, slots) or trainer.find(key):
                        collect(key, model)
                is_due = self.elapsed - judged_at > self._judging_seconds / JUDGING_SHARE
                if fresh and is_due and has_own():
                    best = self._judge(fresh)
                    judged_at = self.elapsed
                    fresh.clear()
                if not running:
                    break
                trainer.pause()
                for pair in list(running.items()):
                    collect(*pair)
                if progress:
                    progress(min(1.0, self.elapsed / self.seconds))
        finally:
            trainer.cancel()
        if self.stop.is_set() and (missing := set(self.kept) - self._settled):
            raise InputError(f"The search was stopped before {listed(missing)} was trained.")
        if not self.pool:
            raise InputError(
                next(
                    iter(self.failures.values()),
                    "The search was stopped before any model was trained.",
                )
            )
        return self._judge(fresh) if fresh or best is None else best

    @property
    def _settled(self) -> set[str]:
        return {*self.failures, *self._set_aside, *(model.label for model, _ in self.pool)}

    @cached_property
    def _set_aside(self) -> dict[str, Model]:
        training = Training(self.dataset, self.recipe)
        models = (training.models[id_] for id_ in training.set_aside if id_ >= 0)
        return {model.label: model for model in models}

    def _candidates(self, own: list[Model]) -> Iterator[Model]:
        training, names = self.dataset.training_set(), {one.label for one in own}
        for model in portfolio():
            is_new = not any(replaces(one, model) for one in own) and len(self.pool) < MOST_TRIED
            if is_new and not self.is_full and not model.unsupported_reason(training):
                yield (
                    structs.replace(model, name=f"{model.label} (searched)")
                    if model.label in names
                    else model
                )

    def _is_affordable(
        self, model: Model, running: Mapping[Job[Trained], Model], slots: int
    ) -> bool:
        queued = sum(self._cost(one) * (1 - job.progress) for job, one in running.items())
        return (queued + self._cost(model)) / slots < self._left

    def _cost(self, model: Model) -> float:
        """Its likely seconds on one core, from those of the models that are most like it."""
        base, copies = copied_model(model), model.bags if isinstance(model, Bagging) else 1
        seconds = {one.fingerprint: trained.member.seconds for one, trained in self.pool}
        like = [trained.member.seconds for one, trained in self.pool if type(one) is type(base)]
        return float(copies * seconds.get(base.fingerprint, UNTRIED_EFFORT * min(like, default=0)))

    def _add(self, model: Model, trained: Trained) -> str:
        if model.label in self.kept or not any(replaces(other, model) for other, _ in self.pool):
            self.pool = [
                *(
                    pair
                    for pair in self.pool
                    if pair[0].label in self.kept or not replaces(model, pair[0])
                ),
                (model, trained),
            ]
        return model.label

    def _judge(self, added: list[str]) -> FittedEnsemble:
        """Put the best few on the board, and score that choice."""
        began = time.monotonic()
        pool = sorted(self.pool, key=lambda pair: pair[0].label)  # Not by who finished first.
        numbered = [
            Trained(structs.replace(one.member, name=str(at)), one.out_of_fold)
            for at, (_, one) in enumerate(pool)
        ]
        chosen = shortlist(TrainedModels.of(self.dataset, numbered).judged(self.recipe))
        kept_anyway = [at for at, (model, _) in enumerate(pool) if model.label in self.kept]
        chosen = sorted(list(dict.fromkeys([*kept_anyway, *chosen]))[:MOST_MODELS])
        # A model that stays keeps its id, and so its colour.
        ids = {model.label: id_ for id_, model in self.recipe.lineup(self.dataset).items()}
        kept = {ids[pool[at][0].label] for at in chosen if pool[at][0].label in ids}
        spare = (id_ for id_ in itertools.count() if id_ not in kept)
        labels = {at: pool[at][0].label for at in chosen}
        board = dict(
            sorted(
                (ids[label] if label in ids else next(spare), at) for at, label in labels.items()
            )
        )
        others = dict(enumerate((at for at in range(len(pool)) if at not in chosen), 1))
        recipe = structs.replace(
            self.recipe,
            models=tuple(pool[at][0] for at in board.values()),
            model_ids=tuple(board),
            also_tried=tuple(pool[at][0] for at in others.values()),
            blend=self.recipe.blend.with_names({label: label for label in labels.values()}),
        )
        outcomes = {
            id_: pool[at][1]
            for id_, at in (board | {-number: at for number, at in others.items()}).items()
        }
        failed = {name: f"{FAILED}{why}" for name, why in self.failures.items()}
        models = Training(self.dataset, recipe, dict(outcomes)).trained_models()
        ensemble = blend(replace(models, absent=failed), recipe)
        self.milestones.append(Milestone(self.elapsed, ensemble.evaluation.score, tuple(added)))
        self._judging_seconds = time.monotonic() - began
        return ensemble
