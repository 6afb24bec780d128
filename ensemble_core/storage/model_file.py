"""What a .ensemble file holds, and the checks that its parts belong together."""

import hashlib
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.validation import require, require_array
from ensemble_core.blends.averaging import Weights
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.columns import Rows, require_codes
from ensemble_core.dataset.profile import Profile
from ensemble_core.dataset.splits import NEW, TEST
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.importance import Anchors
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BASELINE, BLEND
from ensemble_core.models.member import Member
from ensemble_core.pipeline.ranges import Spreads
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage import archive
from ensemble_core.storage.archive import DAMAGE, damaged, read_archive


class Scores(Struct, frozen=True):
    models: tuple[str, ...]
    metrics: tuple[str, ...]
    values: np.ndarray
    basis: tuple[str, ...] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Scores":
        numbers = table.drop(columns="basis", errors="ignore")
        basis = tuple(table["basis"]) if "basis" in table else None
        return cls(tuple(table.index), tuple(numbers.columns), numbers.to_numpy(float), basis)

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.values, pd.Index(self.models, name="model"), self.metrics)
        return table if self.basis is None else table.assign(basis=self.basis)


class Outcomes(Struct, frozen=True):
    """Shuffled rows with no ids and no columns: what the members said, and what happened."""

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


class Record(Struct, frozen=True):
    """Results for the blend as it was saved."""

    threshold: float
    leaderboard: Scores
    verdict: Verdict
    test_scores: Scores | None
    weak_spots: tuple[tuple[tuple[str, ...], str, int, float], ...] | None


class ModelFile(Struct, frozen=True):
    recipe: Recipe
    profile: Profile
    members: tuple[Member, ...]
    absent: dict[str, str]
    blend: Weights | Gated | Layers
    scored: ScoredOutcomes
    test: Outcomes | None
    sample: Sample | None
    record: Record
    importance: Anchors | None
    spreads: Spreads | None
    proof: np.ndarray | None  # What `proof_of` gave when it was saved.


def proof_of(members: Sequence[Member], profile: Profile) -> np.ndarray | None:
    """Each fitted model's prediction for one typical row."""
    if members[0].by_fold[0].reads is not None:
        return None
    folds = np.array([*range(len(members[0].by_fold)), TEST, NEW])
    return np.array(
        [one.predict(Rows(profile.typical[[0] * len(folds)]), folds) for one in members]
    )


def model_bytes(content: ModelFile) -> bytes:
    archive.write(file := io.BytesIO(), content, schema="model")
    return file.getvalue()


def read_model(data: bytes, limited: bool) -> ModelFile:
    content = read_archive(data, ModelFile, schema="model", limited=limited)
    # Keys name cached results, so a file must not be able to claim another model's.
    digest = hashlib.sha256(data).hexdigest()
    members = (
        structs.replace(one, key=key_of(digest, at)) for at, one in enumerate(content.members)
    )
    content = structs.replace(content, members=tuple(members))
    try:
        _check_shapes(content)
        _check_predictions(content)
    except DAMAGE as error:
        raise damaged() from error
    return content


def _check_shapes(content: ModelFile) -> None:
    """Each model has checked its own arrays. This checks that they belong together."""
    profile, scored, record = content.profile, content.scored, content.record
    target, count, names = profile.target, len(scored.y), [one.name for one in content.members]
    require(
        count > 1
        and names
        and profile.columns
        and 0 <= record.threshold <= 1
        and len(profile.typical)
    )
    require(len({column.name for column in profile.columns}) == len(profile.columns))
    require(
        all(
            one.outputs == target.outputs and len(one.by_fold) >= len(scored.typical)
            for one in content.members
        )
    )
    for part in filter(None, (scored, content.test)):
        rows = len(part.y)
        require_array(part.predictions, np.float64, (len(names), rows, target.outputs))
        require_array(part.blended, np.float64, (rows, target.outputs))
        require_array(part.y, np.int64 if target.classes else np.float64, (rows,))
        require(np.isfinite(part.predictions).all() and part.typical.shape[-1] == target.outputs)
        require(
            np.isin(part.y, range(target.outputs)).all()
            if target.classes
            else np.isfinite(part.y).all()
        )
        require(
            part.weights is None or (part.weights.shape == (rows,) and (part.weights >= 0).all())
        )
    require_array(scored.cross_fitted, np.float64, scored.blended.shape)
    for array, dtype, end in (
        (scored.fold, np.int8, len(scored.typical)),
        (scored.blocks, np.int32, MOST_BLOCKS),
    ):
        require_array(array, dtype, (count,))
        require(0 <= array.min() <= array.max() < end)
    require_codes(profile.columns, profile.typical, 0)
    for column, histogram in zip(profile.columns, profile.histograms, strict=True):
        require(histogram.counts.shape == (len(histogram.names(column)),))
    if sample := content.sample:
        require(1 < len(sample.values) == len(sample.ids) <= count)
        require_codes(profile.columns, sample.values, len(sample.texts))
    if anchors := content.importance:
        require_array(anchors.rises, np.float64, (len(names) + 1, 2, len(profile.columns)))
        require_array(anchors.shares, np.float64, (None, len(names)))
        require_array(anchors.mixes, np.float64, (len(anchors.shares), 2, len(profile.columns)))
        require(len(anchors.shares) < 100)
    for scores in filter(None, (record.leaderboard, record.test_scores)):
        require(scores.metrics and set(scores.table().index) == {*names, BLEND, BASELINE})


def _check_predictions(content: ModelFile) -> None:
    members, scored = content.members, content.scored
    rows, folds = Rows(content.profile.typical[:1]), np.zeros(1, int)
    predictions = scored.predictions[:, :1]
    if content.sample:
        positions = np.unique(scored.fold[: len(content.sample.ids)], return_index=True)[1]
        rows = Rows(content.sample.values[positions], np.array(content.sample.texts, object))
        folds, predictions = scored.fold[positions], scored.predictions[:, positions]
        require(np.allclose([one.predict(rows, folds) for one in members], predictions, 1e-4, 1e-6))
        require(all(np.isfinite(one.predict(rows)).all() for one in members))
    elif (proof := proof_of(members, content.profile)) is not None:
        require(content.proof is not None and np.allclose(proof, content.proof, 1e-4, 1e-6))
    else:
        require(
            all(
                0 <= at < rows.values.shape[1]
                for one in members
                for at in one.by_fold[0].reads or ()
            )
        )
    for fold in (folds, NEW):
        blended = content.blend(predictions, rows, fold)
        require(blended.shape == predictions.shape[1:] and np.isfinite(blended).all())
    if content.spreads:
        require_array(content.spreads.out_of_fold, np.float64, scored.y.shape)
        require(np.isfinite(content.spreads.spread(predictions, rows)).all())
