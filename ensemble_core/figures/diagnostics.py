"""The table of diagnostics that need nothing but a blend. Tabs and report sections follow from
it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.errors import InputError
from ensemble_core.blends.blend import Blend, Weights
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.stacking import Layers
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.evaluation import curves, fit, forecast_errors, sweeps
from ensemble_core.evaluation.binned import BinnedTables
from ensemble_core.figures import decisions
from ensemble_core.figures.blend import (
    draw_error_correlation,
    draw_layers,
    draw_weight_sweep,
    draw_winners,
)
from ensemble_core.figures.fit import (
    draw_calibration,
    draw_confusion,
    draw_coverage,
    draw_over_time,
    draw_precision_recall,
    draw_predicted_vs_actual,
    draw_roc,
)
from ensemble_core.figures.forecast import draw_by_series, draw_by_step

POINTS = 1000


@dataclass(frozen=True)
class Diagnostic:
    title: str
    section: Literal["blend", "fit", "probabilities", "ranges", "gains"]
    applies: Callable[[FittedEnsemble], object]
    frame: Callable[..., pd.DataFrame]  # From a blend, and a class if it is `per_class`.
    draw: Callable[[pd.DataFrame], go.Figure]
    per_class: bool = False
    is_weighted_sum: bool = (
        False  # Whether its marks under an average are the average of the members'.
    )

    def __call__(self, ensemble: Ensemble, output: int | None = None) -> go.Figure:
        return self.draw(self.frame(ensemble.parts, *[output] * self.per_class))


def _of(function: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
    return lambda ensemble, *more: function(ensemble.evaluation, *more)


def _of_rows_or_bins(
    of_rows: Callable[..., pd.DataFrame], of_bins: Callable[..., pd.DataFrame]
) -> Callable[..., pd.DataFrame]:
    return lambda ensemble, *more: (
        of_bins(ensemble.bins, *more) if ensemble.bins else of_rows(ensemble.evaluation, *more)
    )


def _is(kind: type[Blend]) -> Callable[[FittedEnsemble], bool]:
    return lambda ensemble: (
        isinstance(ensemble.evaluation.blend, kind) and len(ensemble.models.names) > 1
    )


def _has_classes(ensemble: FittedEnsemble) -> bool:
    return bool(ensemble.target.classes)


def _has_time(ensemble: FittedEnsemble) -> bool:
    if ensemble.bins:
        return ensemble.bins.binned.over_time is not None
    dataset = ensemble.models.dataset
    return bool(dataset and dataset.time_column and ensemble.target.outputs <= 2)


def _points(ensemble: FittedEnsemble) -> pd.DataFrame:
    if ensemble.bins:
        return ensemble.bins.predicted_vs_actual()
    ends = None if ensemble.target.classes else ensemble.scored_ranges()
    return fit.predicted_vs_actual(ensemble.evaluation, ensemble.models.order[:POINTS], ends)


def _layers(ensemble: FittedEnsemble) -> pd.DataFrame:
    evaluation = ensemble.evaluation
    solos = ensemble.models.solo_scores(evaluation.out_of_fold)
    return sweeps.stacked_layers(evaluation, solos, ensemble.fair_score)


def _by_time(ensemble: FittedEnsemble) -> pd.DataFrame:
    if ensemble.bins:
        return ensemble.bins.over_time()
    dataset = ensemble.models.rows
    if dataset.time_column is None:
        raise InputError("This chart needs a date column, or a time split.")
    return fit.over_time(ensemble.with_rows, *dataset.scored_column(dataset.time_column))


def _has_backtests(ensemble: FittedEnsemble) -> bool:
    return bool(ensemble.models.history and ensemble.models.dataset)


def _by_step(ensemble: FittedEnsemble) -> pd.DataFrame:
    history, past = ensemble.models.history, ensemble.evaluation.out_of_fold.past
    if history is None or past is None:
        raise InputError("This chart needs a forecast.")
    return forecast_errors.by_step(ensemble.with_rows, past, history.calendar.noun)


def _by_series(ensemble: FittedEnsemble) -> pd.DataFrame:
    history, dataset = ensemble.models.history, ensemble.models.rows
    if history is None or not history.series:
        raise InputError("This chart needs a forecast of several series.")
    codes = dataset.input_rows.values[dataset.scored][:, history.series]
    columns = [dataset.inputs[position] for position in history.series]
    return forecast_errors.by_series(ensemble.with_rows, columns, codes)


_rates = _of_rows_or_bins(curves.rates, BinnedTables.rates)
weight_sweep = Diagnostic(
    "One weight", "blend", _is(Weights), _of(sweeps.weight_sweep), draw_weight_sweep
)
winners = Diagnostic(
    "Who wins where",
    "blend",
    lambda one: (
        _is(Gated)(one)
        and (one.evaluation.out_of_fold.features or not one.evaluation.blend.reads_rows)
    ),
    _of(sweeps.winners),
    draw_winners,
)
stacknet = Diagnostic("Layers", "blend", _is(Layers), _layers, draw_layers)
error_correlation = Diagnostic(
    "Shared errors",
    "blend",
    lambda one: len(one.models.names) > 1,
    _of(sweeps.error_correlation),
    draw_error_correlation,
)
by_step = Diagnostic("By step ahead", "fit", _has_backtests, _by_step, draw_by_step)
by_series = Diagnostic(
    "By series",
    "fit",
    lambda one: _has_backtests(one) and one.models.history and one.models.history.series,
    _by_series,
    draw_by_series,
)
predicted_vs_actual = Diagnostic(
    "Predicted against actual",
    "fit",
    lambda one: not (one.bins and one.target.classes),  # In bins, that is the calibration.
    _points,
    draw_predicted_vs_actual,
    is_weighted_sum=True,
)
over_time = Diagnostic(
    "Over time", "fit", _has_time, _by_time, draw_over_time, is_weighted_sum=True
)
confusion = Diagnostic(
    "Confusion",
    "fit",
    _has_classes,
    _of_rows_or_bins(curves.confusion, BinnedTables.confusion),
    draw_confusion,
)
roc = Diagnostic("ROC", "fit", _has_classes, _rates, draw_roc, per_class=True)
precision_recall = Diagnostic(
    "Precision-recall",
    "fit",
    _has_classes,
    _rates,
    draw_precision_recall,
    per_class=True,
)
calibration = Diagnostic(
    "Calibration",
    "probabilities",
    _has_classes,
    _of_rows_or_bins(curves.calibration, BinnedTables.calibration),
    draw_calibration,
    per_class=True,
)
coverage = Diagnostic(
    "Ranges", "ranges", lambda one: not _has_classes(one), FittedEnsemble.coverage, draw_coverage
)
gains_curve = Diagnostic(
    "Gains",
    "gains",
    lambda one: one.target.is_binary or one.target.sign > 0,
    FittedEnsemble.gains,
    decisions.gains,
)

DIAGNOSTICS = tuple(one for one in dict(globals()).values() if isinstance(one, Diagnostic))


def diagnostics_for(ensemble: FittedEnsemble, *sections: str) -> dict[str, Diagnostic]:
    return {
        one.title: one for one in DIAGNOSTICS if one.section in sections and one.applies(ensemble)
    }
