"""Keep each finished training as an attempt. It runs beside the page, so none goes unseen."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.comparing import scored_rows
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.training import Training
from ensemble_core.evaluation.comparison import Predicted, compare_predicted
from ensemble_core.jobs.scheduler import Job
from ensemble_core.jobs.work import Work, key_of
from ensemble_core.storage.attempts import Attempt, attempt_key, changes, nearest
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session.visitor import Visitor

Kind = Literal["training", "search", "blend"]


def predictions_of(visitor: Visitor, attempt: Attempt) -> Predicted | None:
    """None if they were cleared to make room."""
    memory = visitor.lab.memory
    if (found := memory.get(attempt.key)) is None and (
        found := visitor.folder.predictions(attempt.key)
    ):
        memory.put(attempt.key, found, visitor.id)
    return found


def _cache(visitor: Visitor, key: str, ensemble: FittedEnsemble) -> Predicted:
    predicted = scored_rows(ensemble)
    visitor.lab.memory.put(key, predicted, visitor.id)
    visitor.lab.disk.submit(visitor.folder.cache, key, predicted)
    return predicted


def new_attempt(
    visitor: Visitor, project: Project, ensemble: FittedEnsemble, kind: Kind
) -> Attempt:
    """Beside the earlier attempt that is most like it. `project` is as it was when asked."""
    recipe, evaluation = ensemble.recipe, ensemble.evaluation
    training = Training(ensemble.models.rows, recipe)
    score = evaluation.fair_score
    attempt = Attempt(
        0,
        time.time(),
        project.options,
        recipe,
        {model.label: key_of(model.fingerprint) for model in training.models.values()},
        tuple(sorted(training.keys.values())),
        evaluation.metric.name,
        score if np.isfinite(score) else None,
        len(evaluation.targets),
        kind,
    )
    predicted = _cache(visitor, attempt.key, ensemble)
    earlier = (visitor.workspace.find(project.id) or project).attempts
    if (parent := nearest(earlier, attempt)) is None:
        return structs.replace(attempt, change="searched for better models" * (kind == "search"))
    comparison = None
    if attempt.has_rows_of(parent) and (theirs := predictions_of(visitor, parent)):
        with suppress(InputError):
            comparison = compare_predicted(predicted, theirs, evaluation.metric)
    return structs.replace(
        attempt,
        change="; ".join(changes(parent, attempt)),
        parent=parent.number,
        effect=comparison.difference if comparison else None,
    )


def in_use(project: Project, training: Training) -> Attempt | None:
    """The attempt that is on screen, or else the latest with its models."""
    key = attempt_key(training.key, project.options, project.chosen)
    alike = [attempt for attempt in reversed(project.attempts) if attempt.training == training.key]
    return next((attempt for attempt in alike if attempt.key == key), alike[0] if alike else None)


def keep_when_finished(
    visitor: Visitor, project: Project, training: Training, kind: Kind = "training"
) -> None:
    """A training is kept unless its models are already. An attempt that was restored gets its
    predictions back."""
    key = attempt_key(training.key, project.options, project.chosen)
    jobs = {id_: visitor.jobs.get(name) for id_, name in training.keys.items()}
    pending = {id_: job for id_, job in jobs.items() if job and id_ not in training.outcomes}
    if len(pending) + len(training.outcomes) < len(training.keys):
        return
    with visitor.lock:
        latest = visitor.workspace.find(project.id)
        if latest is None or key in visitor.keepers:
            return
        same = next((attempt for attempt in latest.attempts if attempt.key == key), None)
        if predictions_of(visitor, same) if same else not _is_new(latest, training.key, key, kind):
            return
        copy = Training(training.dataset, training.recipe, dict(training.outcomes))
        visitor.keepers[key] = Future()
    waiting = [job.outcome for job in pending.values()]

    def when_all_are_done(_: object = None) -> None:
        if waiting:
            waiting.pop().add_done_callback(when_all_are_done)
        else:
            with suppress(RuntimeError):  # The server is closing.
                visitor.lab.keeper.submit(_keep, visitor, project, copy, pending, key, kind)

    when_all_are_done()


def _is_new(project: Project, training: str, key: str, kind: Kind) -> bool:
    if kind == "blend":
        return all(attempt.key != key for attempt in project.attempts)
    return training not in (project.dismissed, *(attempt.training for attempt in project.attempts))


def _keep(
    visitor: Visitor,
    project: Project,
    training: Training,
    pending: Mapping[int, Job[Any]],
    key: str,
    kind: Kind,
) -> None:
    lab = visitor.lab

    def run(work: Work[Any]) -> Any:
        found = lab.memory.get(work.key)
        return lab.submit(work, visitor.id).outcome.result() if found is None else found

    try:
        for id_, job in pending.items():
            training.outcomes[id_] = job.outcome.exception() or job.outcome.result()
        was_cancelled = any(isinstance(one, CancelledError) for one in training.outcomes.values())
        if was_cancelled or not training.trained or not visitor.workspace.find(project.id):
            return
        models = training.trained_models()
        ensemble = blend(models, training.recipe.for_members(models.names), run)
        attempt = new_attempt(visitor, project, replace(ensemble, recipe=training.recipe), kind)
        visitor.finish(
            project.id,
            lambda now: now.with_attempt(attempt) if _is_new(now, training.key, key, kind) else now,
        )
    except (InputError, CancelledError):
        pass  # There is no blend, and the page says why.
    except Exception:
        logging.getLogger(__name__).exception("An attempt could not be kept.")
    finally:
        visitor.keepers.pop(key).set_result(None)


def wait_until_kept(visitor: Visitor, seconds: float) -> bool:
    """Whether every attempt that is on its way is in."""
    wait(list(visitor.keepers.values()), seconds)
    return not visitor.keepers
