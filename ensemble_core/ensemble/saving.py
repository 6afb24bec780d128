"""The .ensemble file: the members, the blend, and a sample of rows for explanations."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.blends.averaging import Weights
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.method import NEW, FittedBlend
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.columns import UNSEEN, Column, Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.ensemble import SAVED_ROWS, Ensemble, Library
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BASELINE, BLEND
from ensemble_core.models.training import Member
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.scoring import TITLES
from ensemble_core.storage import archive
from ensemble_core.tables import source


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
        require(self.metrics and set(self.metrics) <= set(TITLES))
        table = pd.DataFrame(self.values, pd.Index(self.models, name="model"), self.metrics)
        return table if self.basis is None else table.assign(basis=self.basis)


class Sample(Struct, frozen=True):
    """Some scored training rows."""

    values: np.ndarray
    texts: tuple[str, ...]
    y: np.ndarray
    fold: np.ndarray
    shuffled: np.ndarray
    names: tuple[str, ...]
    cross_fitted: np.ndarray


class Saved(Struct, frozen=True):
    recipe: Recipe
    target: Target
    columns: tuple[Column, ...]
    members: tuple[Member, ...]
    blend: Weights | Gated | Layers
    threshold: float
    sample: Sample
    training_rows: int
    test_rows: int
    left_out: dict[str, str]
    notes: tuple[str, ...]
    leaderboard: Scores
    verdict: Verdict
    test_scores: Scores | None


@dataclass(frozen=True, repr=False, kw_only=True)
class SavedEnsemble(Ensemble):
    """It predicts and explains as the original did. Its scores are from all rows."""

    saved: Saved

    @cached_property
    def threshold(self) -> float:
        return self.saved.threshold

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return self.saved.leaderboard.table()

    @cached_property
    def verdict(self) -> Verdict:
        return self.saved.verdict

    @property
    def row_counts(self) -> tuple[int, int]:
        return self.saved.training_rows, self.saved.test_rows

    def test_scores(self) -> pd.DataFrame:
        return self.saved.test_scores.table() if self.saved.test_scores else super().test_scores()

    def _needs_every_row(self, *_: Any, **__: Any) -> Any:
        raise InputError("A saved model holds only a sample of its rows. Train again to do this.")

    with_blend = ladder = out_of_fold = _needs_every_row


def snapshot(ensemble: Ensemble, test_scores: pd.DataFrame | None = None) -> Saved:
    if isinstance(ensemble, SavedEnsemble):
        return ensemble.saved
    dataset, places = ensemble.dataset, ensemble.dataset.sample(SAVED_ROWS)
    chosen = dataset.scored[places]
    rows = dataset.rows[chosen].followed_by(dataset.rows[:0], dataset.columns)
    sample = Sample(
        rows.values,
        tuple(rows.texts),
        dataset.y[chosen],
        dataset.fold[chosen],
        np.searchsorted(places, dataset.shuffled[:SAVED_ROWS]),
        tuple(map(str, dataset.names[chosen])),
        ensemble.learnt.cross_fitted[places],
    )
    blend = ensemble.learnt.blend
    assert isinstance(blend, Weights | Gated | Layers)
    return Saved(
        ensemble.recipe,
        ensemble.target,
        dataset.columns,
        tuple(
            msgspec.structs.replace(one, out_of_fold=one.out_of_fold[places])
            for one in ensemble.team.members
        ),
        blend,
        ensemble.threshold,
        sample,
        *ensemble.row_counts,
        dataset.left_out,
        dataset.notes,
        Scores.of(ensemble.leaderboard),
        ensemble.verdict,
        None if test_scores is None else Scores.of(test_scores),
    )


def restore(saved: Saved) -> SavedEnsemble:
    sample = saved.sample
    rows = Rows(sample.values, np.array(sample.texts, object))
    groups, names = np.arange(len(rows)), pd.Index(sample.names)
    dataset = Dataset(
        saved.recipe.setup, saved.target, saved.columns, rows, sample.y, sample.fold, groups, names,
        groups, sample.shuffled, saved.left_out, saved.notes,
    )  # fmt: skip
    learnt = FittedBlend(saved.blend, sample.cross_fitted)
    return SavedEnsemble(Library(dataset, saved.members), saved.recipe, learnt, saved=saved)


def to_bytes(ensemble: Ensemble) -> bytes:
    test_scores = ensemble.test_scores() if ensemble.row_counts[1] else None
    archive.write(file := io.BytesIO(), snapshot(ensemble, test_scores))
    return file.getvalue()


def load(file: source.Source) -> Ensemble:
    """Open a .ensemble file, from a path, bytes or an open file."""
    data, limited = source.fetch(file)
    saved = archive.read(data, Saved, limited=limited)
    # Keys name cached results, so a file must not be able to claim another model's.
    digest = hashlib.sha256(data).hexdigest()
    members = (
        msgspec.structs.replace(one, key=key_of(digest, at)) for at, one in enumerate(saved.members)
    )
    try:
        ensemble = restore(msgspec.structs.replace(saved, members=tuple(members)))
        _check(ensemble)
    except (ValueError, LookupError, TypeError, ArithmeticError, MemoryError) as error:
        raise archive.damaged() from error
    return ensemble


def _check(ensemble: SavedEnsemble) -> None:
    """Each model has checked its own arrays. This checks that they belong together."""
    saved, dataset = ensemble.saved, ensemble.dataset
    count, outputs, sample = len(dataset.rows), saved.target.outputs, saved.sample
    require(count > 1 and saved.members and saved.columns and 0 <= saved.threshold <= 1)
    require_array(sample.values, np.float64, (count, len(saved.columns)))
    require_array(sample.y, np.int64 if saved.target.classes else np.float64, (count,))
    require_array(sample.fold, np.int8, (count,))
    require_array(sample.shuffled, np.int64, (count,))
    require_array(sample.cross_fitted, np.float64, (count, outputs))
    require(
        np.array_equal(np.sort(sample.shuffled), np.arange(count)) and len(sample.names) == count
    )
    require(
        sample.fold.min() >= 0
        and (not saved.target.classes or np.isin(sample.y, range(outputs)).all())
    )
    require(len({column.name for column in saved.columns}) == len(saved.columns))
    for column, codes in zip(saved.columns, sample.values.T, strict=True):
        size = {"category": len(column.levels), "text": len(sample.texts)}.get(column.kind)
        require(size is None or not ((codes < UNSEEN) | (codes >= size)).any())
        require(len(set(column.levels)) == len(column.levels))

    places = np.unique(sample.fold, return_index=True)[1]
    rows, folds = dataset.rows[places], sample.fold[places]
    for member in saved.members:
        require_array(member.out_of_fold, np.float64, (count, outputs))
        require(np.allclose(member.predict(rows, folds), member.out_of_fold[places], 1e-4, 1e-6))
    for fold in (folds, NEW):
        blended = saved.blend(
            np.array([member.predict(rows, fold) for member in saved.members]), rows, fold
        )
        require(blended.shape == (len(rows), outputs) and np.isfinite(blended).all())
    for scores in filter(None, (saved.leaderboard, saved.test_scores)):
        require(set(scores.table().index) == {*ensemble.team.names, BLEND, BASELINE})
