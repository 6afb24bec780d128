"""What a .ensemble file holds, and the checks that its parts belong together."""

import hashlib
import io

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.dataset.columns import Rows, require_codes
from ensemble_core.dataset.profile import Profile
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BASELINE, BLEND
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage import archive
from ensemble_core.storage.archive import DAMAGE, damaged, read_archive
from ensemble_core.storage.summary import Summary


class Outcomes(Struct, frozen=True):
    """Rows in a random order: what the members said, and what happened."""

    predictions: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    typical: np.ndarray
    blended: np.ndarray


class ScoredOutcomes(Outcomes, frozen=True):
    fold: np.ndarray
    blocks: np.ndarray
    cross_fitted: np.ndarray
    is_timed: bool


class Sample(Struct, frozen=True):
    """The first of the scored rows."""

    values: np.ndarray
    texts: tuple[str, ...]
    ids: tuple[str, ...]


class RowData(Struct, frozen=True):
    """What lets another blend be scored. It is saved only on request."""

    scored: ScoredOutcomes
    test: Outcomes | None
    spreads: np.ndarray | None  # Each scored row's, for ranges.
    sample: Sample | None
    plain: dict[str, np.ndarray] = {}  # A forecast's plain guesses, for the scored rows…
    test_plain: dict[str, np.ndarray] = {}  # …and for the test rows.


class ModelFile(Struct, frozen=True):
    predictor: Predictor
    summary: Summary
    recipe: Recipe
    rows: RowData | None
    proof: np.ndarray | None  # What `proof_of` gave when it was saved.
    holds_cells: bool = False  # Its models are from a release that did not round what they keep.


def proof_of(predictor: Predictor, profile: Profile) -> np.ndarray | None:
    """Each fitted model's prediction for one typical row."""
    fold_models = predictor.members[0].by_fold
    if fold_models[0].reads is not None:
        return None
    folds = np.array([*range(len(fold_models)), TEST, NEW])
    features = predictor.feature_map(Rows(profile.typical[[0] * len(folds)]))
    return np.array([member.predict(features, folds) for member in predictor.members])


def model_bytes(content: ModelFile) -> bytes:
    """It is opened once, so that nobody is handed a file that will not open."""
    archive.write(file := io.BytesIO(), content, packed=True)
    try:
        read_model(file.getvalue(), limited=False)
    except InputError as error:
        raise InputError(
            f"This model cannot be saved, because its file would not open: {error.__cause__}"
        ) from error
    return file.getvalue()


def read_model(data: bytes, limited: bool) -> ModelFile:
    content = read_archive(data, ModelFile, kind="model", limited=limited)
    # Keys name cached results, so a file must not be able to claim another model's.
    digest = hashlib.sha256(data).hexdigest()
    members = tuple(
        structs.replace(member, key=key_of(digest, position))
        for position, member in enumerate(content.predictor.members)
    )
    predictor = structs.replace(content.predictor, members=members)
    content = structs.replace(content, predictor=predictor)
    try:
        _check_summary(predictor, content.summary)
        if content.rows:
            _check_rows(predictor, content.rows)
        _check_predictions(content)
    except DAMAGE as error:
        raise damaged() from error
    return content


# Each model has checked its own arrays. These check that the parts belong together.
def _check_summary(predictor: Predictor, summary: Summary) -> None:
    inputs = predictor.inputs
    profile = summary.profile
    members = len(predictor.members)
    require(inputs and len(profile.typical) and len(predictor.slots) == members)
    require(len({column.name for column in inputs}) == len(inputs))
    require(all(member.outputs == predictor.target.outputs for member in predictor.members))
    require_codes(inputs, profile.typical, 0)
    for column, histogram in zip(inputs, profile.histograms, strict=True):
        require(histogram.counts.shape == (len(histogram.names(column)),))
        require(histogram.design_effect >= 1)
    if profile.seasonality:
        profile.seasonality.check(len(inputs), len(predictor.feature_map.sources))
    if anchors := summary.importance:
        require_array(anchors.rises, np.float64, (members + 1, 2, len(inputs)))
        require_array(anchors.shares, np.float64, (None, members))
        require_array(anchors.mixes, np.float64, (len(anchors.shares), 2, len(inputs)))
        require(len(anchors.shares) < 100)
    for scores in filter(None, (summary.leaderboard, summary.test_scores)):
        require(
            scores.metrics and {*scores.table().index, BLEND} == {*predictor.slots, BLEND, BASELINE}
        )
    if summary.binned:
        summary.binned.check(predictor.target.outputs)
    require(not summary.verdict or BLEND in summary.leaderboard.models)


def _check_rows(predictor: Predictor, rows: RowData) -> None:
    scored = rows.scored
    count = len(scored.y)
    folds = len(scored.typical)
    require(count > 1 and all(len(member.by_fold) >= folds for member in predictor.members))
    for outcomes in filter(None, (scored, rows.test)):
        _check_outcomes(predictor, outcomes)
    require_array(scored.cross_fitted, np.float64, scored.blended.shape)
    for array, dtype, end in (
        (scored.fold, np.int8, folds),
        (scored.blocks, np.int32, MOST_BLOCKS),
    ):
        require_array(array, dtype, (count,))
        require(0 <= array.min() <= array.max() < end)
    for guess in rows.plain.values():
        require_array(guess, np.float64, (count,))
    if rows.test:
        require(rows.test_plain.keys() == rows.plain.keys())
        require(all(guess.shape == rows.test.y.shape for guess in rows.test_plain.values()))
    if rows.spreads is not None:
        require_array(rows.spreads, np.float64, (count,))
    if sample := rows.sample:
        require(1 < len(sample.values) == len(sample.ids) <= count)
        require_codes(predictor.inputs, sample.values, len(sample.texts))


def _check_outcomes(predictor: Predictor, outcomes: Outcomes) -> None:
    target = predictor.target
    y = outcomes.y
    shape = (len(y), target.outputs)
    require_array(outcomes.predictions, np.float64, (len(predictor.members), *shape))
    require_array(outcomes.blended, np.float64, shape)
    require_array(y, np.int64 if target.classes else np.float64, (len(y),))
    require(np.isfinite(outcomes.predictions).all())
    require(outcomes.typical.shape[-1] == target.outputs)
    require((np.isin(y, range(target.outputs)) if target.classes else np.isfinite(y)).all())
    if outcomes.weights is not None:
        require(outcomes.weights.shape == y.shape and (outcomes.weights >= 0).all())


def _check_predictions(content: ModelFile) -> None:
    predictor = content.predictor
    members = predictor.members
    profile = content.summary.profile
    features = predictor.feature_map(Rows(profile.typical[:1]))
    folds = np.zeros(1, int)
    predictions = np.full((len(members), 1, predictor.target.outputs), 1 / predictor.target.outputs)
    if content.rows and (sample := content.rows.sample):
        scored = content.rows.scored
        folds, positions = np.unique(scored.fold[: len(sample.ids)], return_index=True)
        rows = Rows(sample.values[positions], np.array(sample.texts, object))
        features = predictor.feature_map(rows)
        predictions = scored.predictions[:, positions]
        again = [member.predict(features, folds) for member in members]
        require(np.allclose(again, predictions, 1e-4, 1e-6))
        require(all(np.isfinite(member.predict(features)).all() for member in members))
    elif (proof := proof_of(predictor, profile)) is not None:
        require(content.proof is not None and np.allclose(proof, content.proof, 1e-4, 1e-6))
    else:
        read = {position for member in members for position in member.by_fold[0].reads or ()}
        require(read <= set(range(features.values.shape[1])))
    for fold in (folds, NEW):
        blended = predictor.blend(predictions, features, fold)
        require(blended.shape == predictions.shape[1:] and np.isfinite(blended).all())
    if predictor.ranges:
        require(np.isfinite(predictor.ranges.spread(predictions, features)).all())
        if measured_for := predictor.ranges.measured_for:
            require(measured_for(predictions, features).shape == predictions.shape[1:])
