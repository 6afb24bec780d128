"""Find rows that neither of two ensembles learnt from, and compare them there."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.blends.out_of_fold import MOST_BLOCKS, TIME_BLOCKS
from ensemble_core.dataset.columns import Rows, decode_rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.new_rows import matching_name, read_outcomes
from ensemble_core.dataset.recognition import learnt_rows, same_rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.evaluation.comparison import (
    Comparison,
    Predicted,
    compare_predicted,
    require_same_question,
)
from ensemble_core.pipeline.predictor import on_every_core
from ensemble_core.tables.cells import Cells, as_series
from ensemble_core.tables.frames import written_columns
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions

# Out-of-fold errors on one table are not independent, and the old model's do not share in that.
OWN_ROWS_CAUTION = 1.3
NEITHER = "that neither learnt from"
ASK = "Give rows that neither learnt from, with their outcomes."


class NeedsRowsError(InputError):
    """Only further rows could settle it."""


def _with_table(ensemble: FittedEnsemble) -> Dataset | None:
    dataset = ensemble.models.dataset
    return dataset if dataset and dataset.table is not None else None


def scored_rows(ensemble: FittedEnsemble) -> Predicted:
    """By position in its table."""
    dataset = ensemble.models.rows
    rows = dataset.table_rows[dataset.scored]
    return Predicted.out_of_fold(ensemble.evaluation, rows, dataset.split.ahead or 0)


def with_columns(comparison: Comparison, table: pd.DataFrame) -> Comparison:
    """By the target, any difference would only show that one model is bolder."""
    first = comparison.sides[0]
    rows = table.iloc[first.rows].drop(columns=first.target.name, errors="ignore")
    return replace(comparison, columns=rows.reset_index(drop=True))


def explanatory_columns(dataset: Dataset) -> pd.DataFrame:
    assert dataset.table is not None
    leaking = filter(dataset.setup.reads_target, dataset.setup.formulas)
    return dataset.table.drop(columns=list(leaking))


def compare_out_of_fold(first: FittedEnsemble, second: FittedEnsemble) -> Comparison:
    require_same_question(first.target, second.target)
    ours, theirs = _with_table(first), _with_table(second)
    if ours is None or theirs is None:
        raise NeedsRowsError(f"A model file does not say which rows it learnt from. {ASK}")
    other = scored_rows(second)
    positions = same_rows(ours, theirs)[other.rows]
    order = np.argsort(positions)[np.sum(positions < 0) :]
    other = structs.replace(other, rows=positions)[order]
    found = compare_predicted(scored_rows(first), other, first.evaluation.metric)
    if found is None:
        raise NeedsRowsError(f"No row was scored out of fold by both models. {ASK}")
    return _with_leaks(with_columns(found, explanatory_columns(ours)), first, second)


def compare_on_new_table(newer: FittedEnsemble, older: FittedEnsemble) -> Comparison:
    """On the newer's scored rows that the older never saw, or else on those that both scored."""
    require_same_question(newer.target, older.target)
    dataset, old = newer.models.rows, _with_table(older)
    if old is None:
        raise NeedsRowsError(f"A model file does not say which rows it learnt from. {ASK}")
    if dataset.is_timed or old.is_timed:
        # The folds of a time split know less of the past than the model that is in use.
        raise NeedsRowsError(
            "The new model has learnt from the latest rows. Give later ones, with their outcomes."
        )
    assert dataset.table is not None and old.table is not None
    ours = scored_rows(newer)
    table = dataset.table.drop(columns=list(dataset.setup.formulas))
    cells, hint, options = written_columns(table)
    new = older.predictor.read(cells, hint, options)
    cells |= {name: dataset.table[name] for name in dataset.setup.formulas}
    is_fair = ~(learnt_rows(old, new.rows, cells) | new.is_outside)
    is_locked = np.isin(same_rows(old, dataset), old.table_rows[old.test])
    is_fair = (is_fair & ~is_locked)[ours.rows]
    if not is_fair.any():
        try:
            return compare_out_of_fold(newer, older)
        except NeedsRowsError:
            raise NeedsRowsError(
                f"The old model learnt from these rows or their likes. {ASK}"
            ) from None
    ours = ours[is_fair]
    # As the newer's rows are each predicted by one fold's models, so are the older's.
    folds = dataset.fold[dataset.scored][is_fair] % old.folds
    predictions = older.predictor.blended(new.rows[ours.rows], folds)
    theirs = structs.replace(
        ours,
        target=older.target,
        y=ours.in_terms_of(older.target).y,
        predictions=predictions,
        thresholds=np.full(len(predictions), older.predictor.threshold),
        optimism=0.0,
    )
    found = _on_known_outcomes(ours, theirs, newer, OWN_ROWS_CAUTION)
    return _with_leaks(with_columns(found, explanatory_columns(dataset)), newer, older)


def _with_leaks(found: Comparison, *sides: FittedEnsemble) -> Comparison:
    leaks = (leak.text for side in sides for leak in side.models.leaks)
    return replace(found, notes=(*found.notes, *dict.fromkeys(leaks)))


def _on_known_outcomes(
    ours: Predicted, theirs: Predicted, first: FittedEnsemble, caution: float = 1.0
) -> Comparison:
    if theirs.target.classes:
        theirs = theirs[theirs.y >= 0]
    if (found := compare_predicted(ours, theirs, first.evaluation.metric, caution)) is None:
        raise NeedsRowsError(f"No row has an outcome that both models can predict. {ASK}")
    return replace(found, basis=NEITHER)


def compare_on_rows(
    first: FittedEnsemble,
    second: FittedEnsemble,
    cells: Mapping[str, Cells],
    decimal_hint: DecimalHint,
    options: ReadOptions,
) -> Comparison:
    require_same_question(first.target, second.target)
    sides = (first, second)
    new = [side.predictor.read(cells, decimal_hint, options) for side in sides]
    is_outside = new[0].is_outside | new[1].is_outside
    is_learnt = np.zeros(len(is_outside), bool)
    for side, own in zip(sides, new, strict=True):
        if history := side.predictor.history:
            is_learnt |= history.steps_of(own.rows) <= 0
        elif dataset := _with_table(side):
            is_learnt |= learnt_rows(dataset, own.rows, cells)
    if len(is_learnt) and (is_learnt | is_outside).all():
        raise NeedsRowsError(
            f"Each row is like one that a model learnt from, or no later, or is filtered out. {ASK}"
        )
    ours, theirs = (
        _predicted(side, own.rows, ~(is_learnt | is_outside), cells, decimal_hint, options)
        for side, own in zip(sides, new, strict=True)
    )
    notes = [
        f"This leaves out {counted(int(mask.sum()), 'row')} {why}."
        for mask, why in (
            (is_learnt, "that a model learnt from, or from their likes"),
            (is_outside & ~is_learnt, "outside a model's filter"),
        )
        if mask.any()
    ]
    found = _on_known_outcomes(ours, theirs, first)
    if any(own.further_than_tested for own in new):
        notes.append(
            "Some rows are further ahead than a forecast was tested, which counts against it."
        )
    if not all(_with_table(side) or side.predictor.history for side in sides):
        found = replace(found, basis="that were given")
        notes.append("That holds only if neither learnt from them, which a model file cannot tell.")
    predictor = first.predictor
    rows = new[0].rows[found.sides[0].rows]
    found = replace(found, notes=tuple(notes), columns=decode_rows(predictor.inputs, rows))
    return _with_leaks(found, *sides)


def _predicted(
    ensemble: FittedEnsemble,
    rows: Rows,
    is_fair: np.ndarray,
    cells: Mapping[str, Cells],
    decimal_hint: DecimalHint,
    options: ReadOptions,
) -> Predicted:
    predictor, profile, setup = ensemble.predictor, ensemble.models.profile, ensemble.recipe.setup
    if roles := profile.role_formulas:
        cells = {**cells, **roles.columns(cells, decimal_hint, options)}
    target = predictor.target
    outcomes = read_outcomes(target, setup.weight, cells, decimal_hint, options, setup.blanks or ())
    if outcomes is None or not len(outcomes.known):
        raise NeedsRowsError(f"The rows have no values for '{target.name}'. {ASK}")
    is_fair = is_fair[outcomes.known]
    known = outcomes.known[is_fair]
    return Predicted(
        target,
        known,
        outcomes.y[is_fair],
        on_every_core(lambda part: predictor.blended(part, NEW), rows[known]),
        np.full(len(known), predictor.threshold),
        _blocks(ensemble, cells, rows)[known],
        None if outcomes.weights is None else outcomes.weights[is_fair],
    )


def _blocks(ensemble: FittedEnsemble, cells: Mapping[str, Cells], rows: Rows) -> np.ndarray:
    """Rows of one group, or near in time, err together."""
    split = ensemble.models.profile.split
    seasonality = ensemble.models.profile.seasonality
    groups = np.arange(len(rows))
    if split.by == "time":
        times = seasonality.times(ensemble.predictor.feature_map(rows)) if seasonality else None
        times = groups if times is None else np.nan_to_num(times)
        if len(np.unique(times)) > TIME_BLOCKS / 2:
            return np.searchsorted(np.sort(times), times) * TIME_BLOCKS // len(times)
    elif split.column and (name := matching_name(split.column, cells)):
        groups = pd.factorize(as_series(cells[name]), use_na_sentinel=False)[0]
    return np.asarray(np.random.default_rng(0).permutation(len(rows))[groups] % MOST_BLOCKS)
