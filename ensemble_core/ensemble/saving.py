"""What leaves in a model file or a report. A report is written from the file's content."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened_models import OpenedModels, opened_models
from ensemble_core.ensemble.trained_models import SAMPLE_ROWS, TrainedModels
from ensemble_core.jobs.work import key_of
from ensemble_core.storage.anonymous import without_cells, without_labels
from ensemble_core.storage.model_file import (
    ModelFile,
    Outcomes,
    RowData,
    Sample,
    ScoredOutcomes,
    model_bytes,
    proof_of,
)
from ensemble_core.storage.old_cells import with_rounded_cells
from ensemble_core.storage.sealed_formulas import Sealer, salt_in
from ensemble_core.storage.summary import Scores, Summary

PEOPLE = "A forecast's file holds each series' recent values, and these series are people."
Value = TypeVar("Value")


def history_notice(models: TrainedModels) -> str:
    if (history := models.history) is None:
        return ""
    steps = history.calendar.in_words(history.values.shape[1])
    return f"To forecast on, the file holds each series' values for its last {steps}."


def without_rows_notice(models: TrainedModels) -> str:
    if notice := history_notice(models):
        return f"{notice} It holds nothing else of any single row."
    return "The file holds nothing of any single row, and hides personal labels."


def with_rows_notice(models: TrainedModels) -> str:
    rows = models.profile.training_rows
    kept = min(SAMPLE_ROWS, len(models.rows.scored)) if models.dataset else 0
    which = f"all {rows:,}" if kept == rows else f"a random {kept:,} of the {rows:,}"
    sample = f"{which} training rows with their ids, " * bool(kept)
    says = f"The file contains {sample}every row's target, and every label."
    return f"{says} {history_notice(models)}".strip()


def to_bytes(ensemble: FittedEnsemble, rows: bool = False, hide: Collection[str] = ()) -> bytes:
    ensemble.models.require_plain()
    if rows and hide:
        raise InputError("A file with rows hides nothing. Leave out either rows or hide.")
    if ensemble.models.series_are_people and not rows:
        raise InputError(f"{PEOPLE} To save it all the same, pass rows=True (--rows).")
    content = _content(ensemble, keeps_own_metric=False)
    if rows:
        content = structs.replace(content, rows=_row_data(ensemble))
    else:
        content = _anonymous(content, ensemble.models, hide)
    proof = proof_of(content.predictor, content.summary.profile)
    recipe = content.recipe.without_estimators()  # Any that are left are no members.
    return model_bytes(structs.replace(content, recipe=recipe, proof=proof))


def as_shared(ensemble: FittedEnsemble, hide: Collection[str] = ()) -> FittedEnsemble:
    """As someone would have it who opened its file."""
    content = _anonymous(_content(ensemble, keeps_own_metric=True), ensemble.models, hide)
    return blend(opened_models(content), content.recipe)


def hidden_labels(models: TrainedModels, hide: Collection[str] = ()) -> dict[str, list[int]]:
    """By column, the positions of the levels that are hidden on the way out."""
    levels = {column.name: column.levels for column in models.inputs}
    unread = (column.name for column in models.inputs if column.kind in ("category", "text"))
    if unknown := sorted(set(hide) - {*unread, *models.profile.left_out}):
        choices = listed((name for name in levels if levels[name]), 12)
        advice = f"Choose from {choices}." if choices else "This model has no labels."
        raise InputError(f"There is no column {listed(unknown)} with labels to hide. {advice}")
    return models.personal_labels | {name: [*range(len(levels.get(name, ())))] for name in hide}


def wholly_hidden(models: TrainedModels) -> list[str]:
    """The columns of which a file has no label that can be read."""
    columns = (column for column in models.inputs if column.levels)
    return [one.name for one in columns if len(one.hidden_positions) == len(one.levels)]


def readable_labels(models: TrainedModels, hide: Collection[str] = ()) -> dict[str, list[str]]:
    hidden = hidden_labels(models, hide)
    found = {}
    for column in models.inputs:
        if column.levels:
            gone = {*hidden.get(column.name, ()), *column.hidden_positions}
            found[column.name] = [label for at, label in enumerate(column.levels) if at not in gone]
    return found


def _content(ensemble: FittedEnsemble, *, keeps_own_metric: bool) -> ModelFile:
    """A user's own metric stays behind, so what is stored is then judged by the usual one."""
    models = ensemble.models
    evaluation = ensemble.evaluation
    recipe = structs.replace(ensemble.recipe, blend=evaluation.method)
    judged = ensemble
    if not (keeps_own_metric or evaluation.metric.is_built_in):
        recipe = structs.replace(recipe, metric=None)
        evaluation = replace(
            evaluation, out_of_fold=models.judged(recipe), known_threshold=evaluation.threshold
        )
        judged = replace(ensemble, recipe=recipe, evaluation=evaluation)
    spots = _if_known(judged.weak_spots) if models.can_explain else None
    summary = Summary(
        models.profile.shareable(),
        models.absent,
        Scores.of(ensemble.known_scores),
        _if_known(lambda: judged.verdict),
        _if_known(lambda: Scores.of(ensemble.test_scores())),
        None if spots is None else tuple(spots.itertuples(index=False, name=None)),
        ensemble.anchors(),
        _if_known(judged.binned),
        models.rows_digest,
        judged.plain_name,
    )
    holds_cells = isinstance(models, OpenedModels) and models.file.holds_cells
    return ModelFile(ensemble.ranged_predictor, summary, recipe, None, None, holds_cells)


def _if_known(make: Callable[[], Value]) -> Value | None:
    """What an opened file cannot work out, it cannot pass on."""
    try:
        return make()
    except InputError:
        return None


def _anonymous(content: ModelFile, models: TrainedModels, hide: Collection[str]) -> ModelFile:
    if content.holds_cells:
        content = with_rounded_cells(content)
    sealer = _sealer(content.recipe.setup, models, hide)
    content = without_labels(content, hidden_labels(models, hide), sealer)
    return structs.replace(content, predictor=without_cells(content.predictor, sealer.salt))


def _sealer(setup: Setup, models: TrainedModels, hide: Collection[str]) -> Sealer:
    salts = (column.salt for column in models.inputs if column.salt)
    salt = salt_in(setup) or next(salts, None) or key_of("salt", models.key)[:16]
    return Sealer(setup, _secret_quotes(models, hide), salt)


def _secret_quotes(models: TrainedModels, hide: Collection[str]) -> dict[str, list[str]]:
    """By column, the labels that formulas quote but the file must not."""
    hidden = hidden_labels(models, hide)
    inputs = {column.name: column for column in models.inputs}

    def is_secret(name: str, label: str, is_personal: bool) -> bool:
        is_hidden_level = bool(hidden.get(name)) and inputs[name].code(label) in hidden[name]
        return is_personal or name in hide or is_hidden_level

    return {
        name: [
            label for label, is_personal in quotes.items() if is_secret(name, label, is_personal)
        ]
        for name, quotes in models.profile.quotes.items()
    }


def shared_setup(setup: Setup, models: TrainedModels, hide: Collection[str] = ()) -> Setup:
    """With its formulas and its filter as a model file has them."""
    return _sealer(setup, models, hide).setup()


def _row_data(ensemble: FittedEnsemble) -> RowData:
    models = ensemble.models
    fitted = ensemble.evaluation.fitted
    models.out_of_fold.require_rows()
    order = models.order
    sample = None
    if dataset := models.dataset:
        rows = models.explain_sample.rows
        ids = dataset.ids[dataset.scored[order[: len(rows)]]]
        sample = Sample(rows.values, tuple(rows.texts), tuple(map(str, ids)))
    shuffled = models.out_of_fold[order]
    scored = ScoredOutcomes(
        shuffled.predictions,
        shuffled.y,
        shuffled.targets.weights,
        shuffled.typical,
        fitted.blended[order],
        shuffled.fold,
        shuffled.blocks,
        fitted.cross_fitted[order],
        shuffled.is_timed,
    )
    test, test_plain = None, {}
    if (blended := _if_known(ensemble.test_blended)) is not None:
        held = models.test_predictions(ensemble.run)
        test = Outcomes(
            held.predictions, held.targets.y, held.targets.weights, held.typical, blended
        )
        test_plain = held.plain
    spreads = None if models.target.classes else models.spreads(ensemble.run).out_of_fold[order]
    return RowData(scored, test, spreads, sample, shuffled.plain, test_plain)
