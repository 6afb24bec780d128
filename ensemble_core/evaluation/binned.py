"""How a blend did, in bins of several rows. A shared file holds this in place of the rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.rounding import rounded
from ensemble_core.evaluation import curves, fit
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.expected import Expected
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.ranges import USUAL_COVERAGE

FEWEST_ROWS = 5
BIN_COUNTS = (50, 20, 10, 5)  # Each has an edge at the top fifth, which the gains chart quotes.


class Bins(Struct, frozen=True):
    """Rows in order of their prediction, or of time."""

    rows: np.ndarray
    shares: np.ndarray  # Of the row weights.
    predicted: np.ndarray  # Means.
    actual: np.ndarray
    spread: np.ndarray  # The standard deviation of the actual values.

    def __post_init__(self) -> None:
        require_array(self.rows, np.int64, (None,))
        for array in (self.shares, self.predicted, self.actual, self.spread):
            require_array(array, np.float64, self.rows.shape)
            require(len(array) and np.isfinite(array).all())

    @classmethod
    def of(
        cls, bins: np.ndarray, targets: Targets, predicted: np.ndarray, actual: np.ndarray
    ) -> "Bins":
        weights = targets.shares + 1e-300
        shares = np.bincount(bins, weights)
        means = [np.bincount(bins, line * weights) / shares for line in (predicted, actual)]
        spread = np.sqrt(np.bincount(bins, (actual - means[1][bins]) ** 2 * weights) / shares)
        means = [rounded(line) for line in means]  # A bin's rows may all be one person's.
        return cls(np.bincount(bins), shares, means[0], means[1], rounded(spread, gap=0))


class OverTime(Struct, frozen=True):
    column: Column
    times: np.ndarray
    bins: Bins

    def __post_init__(self) -> None:
        require_array(self.times, np.float64, self.bins.rows.shape)
        require(self.column.kind in ("number", "date") and (abs(self.times) < 1e15).all())


class Binned(Struct, frozen=True):
    usefulness: str
    expected: Expected
    fair_score: float
    by_output: tuple[Bins, ...]
    # For classes:
    confusion: np.ndarray | None = None
    rates: np.ndarray | None = None  # For each: the AUC, then `curves.RATES` at the threshold.
    # For a number:
    coverage: np.ndarray | None = None
    over_time: OverTime | None = None

    def check(self, outputs: int) -> None:
        require(len(self.by_output) == outputs)
        require(all((array is None) == (outputs == 1) for array in (self.confusion, self.rates)))
        shapes = ((outputs, outputs), (outputs, 4), (len(fit.THIRDS) + 1, 3))
        for array, shape in zip((self.confusion, self.rates, self.coverage), shapes, strict=True):
            if array is not None:
                require_array(array, np.float64, shape)
                require(np.isfinite(array).all())


def binned(
    evaluation: Evaluation,
    coverage: pd.DataFrame | None,
    timed: tuple[Evaluation, Column, np.ndarray] | None,
) -> Binned | None:
    """None if there are too few rows for one bin. `timed` is for `fit.over_time`."""
    targets = evaluation.targets
    outputs = range(targets.target.outputs)
    if np.count_nonzero(targets.shares) < FEWEST_ROWS:
        return None
    confusion = rates = None
    if targets.target.classes:
        confusion = curves.confusion(evaluation).to_numpy(float)
        facts = (curves.rates(evaluation, output).attrs for output in outputs)
        rates = np.array([[fact["auc"], *fact["now"].values()] for fact in facts])
    has_thirds = coverage is not None and coverage["rows"].min() >= FEWEST_ROWS
    return Binned(
        fit.usefulness(evaluation),
        Expected.of(evaluation),
        float(np.nan_to_num(evaluation.fair_score)),
        tuple(_by_prediction(evaluation, output) for output in outputs),
        confusion,
        rates,
        coverage.to_numpy(float) if coverage is not None and has_thirds else None,
        _by_time(*timed) if timed else None,
    )


def _outcomes(targets: Targets, output: int) -> np.ndarray:
    return np.asarray(targets.y == output if targets.target.classes else targets.y, float)


def _by_prediction(evaluation: Evaluation, output: int) -> Bins:
    """One set of bins serves every chart: two would give away the rows between their edges."""
    targets = evaluation.targets
    predicted = evaluation.predictions[:, output]
    order = np.argsort(predicted, kind="stable")
    count = next((count for count in BIN_COUNTS if len(order) >= 2 * FEWEST_ROWS * count), 5)
    steps = np.arange(1, count) / count
    edges = [np.searchsorted(targets.shares[order].cumsum(), steps + 1e-9)]
    if targets.target.classes:
        bands = np.arange(1, curves.CALIBRATION_BANDS) / curves.CALIBRATION_BANDS
        expected = predicted[order].cumsum()  # A rare class is all in the last few bins.
        edges.append(np.searchsorted(predicted[order], bands))
        edges.append(np.searchsorted(expected, steps * expected[-1]))
    ranked = np.append(predicted[order], np.inf)
    whole_ties = np.searchsorted(ranked, ranked[np.concatenate(edges)])  # Not by the file's order.
    bins = _pooled(order, whole_ties, targets)
    return Bins.of(bins, targets, predicted, _outcomes(targets, output))


def _by_time(evaluation: Evaluation, column: Column, times: np.ndarray) -> OverTime | None:
    known = np.flatnonzero(~np.isnan(times))
    targets = evaluation.targets[known]
    if np.count_nonzero(targets.shares) < 2 * FEWEST_ROWS or column.kind == "category":
        return None
    times = times[known]
    sizes = np.bincount(fit.time_bins(times, targets.target))
    bins = _pooled(np.argsort(times, kind="stable"), sizes.cumsum(), targets)
    output = targets.target.positive
    predicted = evaluation.predictions[known, output]
    means = Bins.of(bins, targets, predicted, _outcomes(targets, output))
    when = rounded(np.bincount(bins, times) / means.rows)
    return OverTime(Column(column.name, column.kind), when, means)


def _pooled(order: np.ndarray, edges: Iterable[int], targets: Targets) -> np.ndarray:
    """Each row's bin. An edge, which is a place in `order`, is skipped if it leaves too few."""
    counted = np.append(0, np.cumsum(targets.shares[order] > 0))
    kept: list[int] = []
    for edge in edges:  # The first listed have first say.
        others = counted[[0, -1, *kept]]
        if abs(others - counted[edge]).min() >= FEWEST_ROWS:
            kept.append(edge)
    bins = np.empty(len(order), int)
    bins[order] = np.searchsorted(np.sort(kept), np.arange(len(order)), "right")
    return bins


class BinnedTables:
    """The tables of `curves` and `fit`, from bins. `evaluation` need have no rows."""

    def __init__(self, binned: Binned, evaluation: Evaluation) -> None:
        self.binned = binned
        self.evaluation = evaluation
        self.target = evaluation.target

    @property
    def rows(self) -> int:
        return int(self.binned.by_output[0].rows.sum())

    def _bins(self, output: int | None) -> Bins:
        return self.binned.by_output[self.target.positive if output is None else output]

    def predicted_vs_actual(self) -> pd.DataFrame:
        bins = self._bins(None)
        table = pd.DataFrame(
            {name: getattr(bins, name) for name in ("actual", "predicted", "spread", "rows")}
        )
        unit = self.target.unit(self.target.positive)
        return self.evaluation.described(table, unit=unit, is_binned=True)

    def over_time(self) -> pd.DataFrame:
        if (found := self.binned.over_time) is None:
            raise InputError("This chart needs a date column, or a time split.")
        lines = (found.times, found.bins.actual, found.bins.predicted)
        return fit.time_table(self.evaluation, found.column, *lines)

    def rates(self, output: int | None = None) -> pd.DataFrame:
        output, label = curves.class_of(self.target, output)
        assert self.binned.rates is not None
        bins = self._bins(output)
        true, false = (
            (bins.shares * part)[::-1].cumsum() for part in (bins.actual, 1 - bins.actual)
        )
        table = curves.rates_table(bins.predicted[::-1], true, false)
        auc, *now = self.binned.rates[output].tolist()
        now_by_name = dict(zip(curves.RATES, now, strict=True))
        return self.evaluation.described(table, label=label, auc=auc, now=now_by_name)

    def calibration(self, output: int | None = None) -> pd.DataFrame:
        output, label = curves.class_of(self.target, output)
        bins = self._bins(output)
        table = curves.calibration_table(bins.predicted, bins.actual, bins.shares, bins.rows)
        return self.evaluation.described(table, label=label)

    def confusion(self) -> pd.DataFrame:
        curves.class_of(self.target, None)
        assert self.binned.confusion is not None
        return curves.confusion_table(self.target, self.binned.confusion)

    def gains(self, output: int | None = None) -> pd.DataFrame:
        output, label = curves.total_of(self.target, output)
        bins = self._bins(output)
        return curves.gains_table(self.evaluation, label, bins.shares[::-1], bins.actual[::-1])

    def coverage(self, coverage: float) -> pd.DataFrame:
        if self.binned.coverage is None or coverage != USUAL_COVERAGE:
            raise NoRowsError
        return fit.coverage_table(self.evaluation, self.binned.coverage, coverage)
