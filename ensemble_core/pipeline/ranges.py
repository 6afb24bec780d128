"""A likely range around each predicted number, by conformal prediction.

A small model learns how large the misses are, once. Dividing each out-of-fold miss by that size
leaves ratios whose quantiles give the range, so new weights only change the quantiles.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.blends.blend import weighted_average
from ensemble_core.blends.methods import LearntBlend
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.search import best_weights
from ensemble_core.dataset.columns import Column, Rows, text_positions
from ensemble_core.dataset.rounding import rounded
from ensemble_core.dataset.target import Target, clip_to_sign
from ensemble_core.dataset.training_set import Past, TrainingSet
from ensemble_core.jobs import local
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.forest import ExtraTrees
from ensemble_core.models.tree_model import TreeModel

SPREAD_ROWS = 30_000
KNOTS = 1001
FEW_STRETCHES = 1.3  # Student's t over the normal quantile, for the 90% range of five cases.
USUAL_COVERAGE = 0.9
USUAL_POWER, LEAST_POWER = 0.25, 0.02  # A random walk's is 0.5.
SEASON_PRICE = 6
WILD = 10  # In usual misses.


class Growth(Struct, frozen=True):
    """A forecast's misses follow its series' usual miss, and powers of its season and its step."""

    past: Past
    middle: float  # The step at which a miss is the usual one.
    power: float = 0.0
    season_power: float = 0.0
    correlation: float = 0.0  # Between two series' misses, for the range of their total.

    def __call__(self, rows: Rows) -> np.ndarray:
        past, values = self.past, rows.values
        steps, swings = (np.abs(values[:, at]) for at in (past.step, past.swing))
        effects = np.nansum(values[:, past.offsets[: past.seasons]], axis=1)
        factors = np.clip(1 + effects / np.fmax(abs(values[:, past.level]), 1e-30), 0.1, 10)
        growth = (np.fmax(steps, 1) / self.middle) ** self.power * factors**self.season_power
        return np.asarray(np.fmax(swings, 1e-30) * growth)


class Spread(Struct, frozen=True):
    """How far off a row's prediction is likely to be, whatever the weights."""

    shares: tuple[float, ...]  # The blend whose misses it learnt from.
    model: TreeModel | None
    floor: float
    growth: Growth | None = None  # In place of the model, for a forecast.

    def __post_init__(self) -> None:
        require(self.model or self.growth)

    def __call__(self, predictions: np.ndarray, rows: Rows) -> np.ndarray:
        if self.model is None:
            assert self.growth is not None
            return self.growth(rows)
        return self.model.predict(_inputs(self.shares, predictions, rows))[:, 0] ** 2 + self.floor


class Spreads(Struct, frozen=True):
    spread: Spread
    out_of_fold: np.ndarray  # Each row's, from a model that did not learn from its fold.


def _inputs(shares: Sequence[float], predictions: np.ndarray, rows: Rows) -> Rows:
    centre = weighted_average(predictions, shares)[:, 0]
    return Rows(np.column_stack([rows.values, centre, predictions[..., 0].std(axis=0)]))


def _growing_spreads(out_of_fold: OutOfFold, past: Past) -> Spreads:
    rows = out_of_fold.rows
    steps = rows.values[:, past.step]
    misses = out_of_fold.y - np.median(out_of_fold.predictions[..., 0], axis=0)
    flat = Growth(past, float(np.exp(np.log(steps).mean())))
    swings = flat(rows)
    misses = np.clip(misses, -WILD * swings, WILD * swings)

    def surprise(growth: Growth, known: np.ndarray) -> float:
        """Laplace's negative log likelihood, and a price for following the season."""
        spreads = growth(rows[known])
        fit = len(known) * np.log(np.sum(abs(misses[known]) / spreads) + 1e-300)
        return float(fit + np.log(spreads).sum() + SEASON_PRICE * growth.season_power)

    def learnt(known: np.ndarray) -> Growth:
        """A line through the logs of each step's mean miss, drawn towards a usual slope."""
        options = (structs.replace(flat, season_power=power) for power in (0.0, 0.5, 1.0))
        growth = min(options, key=lambda option: surprise(option, known))
        by_step = pd.Series(abs(misses[known]) / growth(rows[known])).groupby(steps[known]).mean()
        x, y = np.log(by_step.index.to_numpy(float)), np.log(by_step.to_numpy() + 1e-6)
        x -= x.sum() / max(1, len(x))
        trust = min(len(known) / max(1, len(x)), 100) / 10
        power = (trust * x @ y + USUAL_POWER) / (trust * x @ x + 1)
        return structs.replace(growth, power=float(np.clip(power, LEAST_POWER, 1)))

    spreads = np.empty(len(rows))
    for own, others in out_of_fold.by_fold():
        spreads[own] = learnt(others)(rows[own])
    final = learnt(np.arange(len(rows)))
    ratios = misses / final(rows)
    moments = pd.factorize(out_of_fold.fold * (steps.max() + 1) + steps)[0]
    sizes, squares = np.bincount(moments), np.sum(ratios**2)
    products = np.sum(np.bincount(moments, ratios) ** 2) - squares
    correlation = products / max(sizes @ (sizes - 1), 1) / max(squares / len(rows), 1e-30)
    final = structs.replace(final, correlation=float(np.clip(correlation, 0, 1)))
    return Spreads(Spread((), None, 0.0, final), spreads)


def learn_spreads(out_of_fold: OutOfFold) -> Spreads:
    if out_of_fold.past:
        return _growing_spreads(out_of_fold, out_of_fold.past)
    shares = tuple(best_weights(out_of_fold).tolist())
    inputs = _inputs(shares, out_of_fold.predictions, out_of_fold.rows)
    misses = abs(inputs.values[:, -2] - out_of_fold.y)
    columns = (
        *out_of_fold.columns,
        Column("prediction", "number"),
        Column("disagreement", "number"),
    )
    weights = out_of_fold.targets.weights
    # Roots, so that a few huge misses do not decide the model.
    training = TrainingSet(
        columns,
        inputs,
        np.sqrt(misses),
        0,
        out_of_fold.blocks,
        np.arange(len(inputs)),
        text_positions(columns),
        all_weights=None if weights is None else (weights > 0).astype(float),
    )
    family = ExtraTrees(trees=20, leaf_rows=int(np.clip(len(inputs) ** 0.5 / 6, 10, 30)))

    def fit(rows: np.ndarray) -> TreeModel:
        return family.fit(training[rows].weighed().at_most(SPREAD_ROWS, 0), out_of_fold.seed)

    folds = list(out_of_fold.by_fold())
    taught = [(own, others) for own, others in folds if len(others)]
    final, *models = local.in_threads(fit, [training.chosen, *(others for _, others in taught)])
    floor, roots = (
        0.05 * float(out_of_fold.targets.mean(misses)) or 1e-12,
        np.full(len(inputs), np.nan),
    )
    for (own, _), model in zip(taught, models, strict=True):
        roots[own] = model.predict(inputs[own])[:, 0]
    return Spreads(Spread(shares, final, floor), roots**2 + floor)


def _either_way(ratios: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """A whole stretch of time errs one way, and the next is as likely to err the other."""
    by_stretch = pd.Series(ratios).groupby(stretches)
    # A skew parts the mean from the median, and is no bias.
    centres = [by_stretch.transform(centre).to_numpy() for centre in ("mean", "median")]
    bias = np.median([*centres, np.zeros(len(ratios))], axis=0)
    return np.concatenate([ratios - bias + way * FEW_STRETCHES * bias for way in (-1, 1)])


class Ratios(Struct, frozen=True):
    """Misses over spreads, as quantiles."""

    knots: np.ndarray
    rows: int

    def __post_init__(self) -> None:
        require_array(self.knots, np.float64, (KNOTS,))
        require(self.rows > 0 and np.isfinite(self.knots).all())

    @classmethod
    def of(
        cls,
        targets: Targets,
        predicted: np.ndarray,
        spreads: np.ndarray,
        stretches: np.ndarray | None = None,
    ) -> "Ratios":
        """`stretches` are the rows' folds, if those follow one another in time."""
        known = np.flatnonzero(~np.isnan(spreads) & (targets.shares > 0))
        ratios = ((targets.y - predicted) / spreads)[known]
        shares = targets[known].shares
        if stretches is not None:
            ratios, shares = _either_way(ratios, stretches[known]), np.tile(shares, 2) / 2
        order = np.argsort(ratios)
        shares = shares[order]
        knots = np.interp(np.linspace(0, 1, KNOTS), shares.cumsum() - shares / 2, ratios[order])
        return cls(knots, len(known))

    def rounded(self) -> "Ratios":
        """With few rows, a knot is one row's own."""
        return Ratios(rounded(self.knots, gap=0), self.rows)

    @property
    def most_coverage(self) -> float:
        """The share of new rows that falls between the extremes of these."""
        return max(0.5, (self.rows - 1) / (self.rows + 1))

    def require_coverage(self, coverage: float) -> None:
        if 1 > coverage > max(USUAL_COVERAGE, self.most_coverage):
            needed = np.ceil(round((1 + coverage) / (1 - coverage), 6))
            raise InputError(
                f"A range for {100 * coverage:g}% of rows takes {needed:,.0f} rows to measure, and "
                f"there were {self.rows:,}. Ask for less, or train on more rows."
            )

    def ends(self, coverage: float) -> np.ndarray:
        if not 0 < coverage < 1:
            raise InputError(
                f"The coverage must be between 0 and 1, such as 0.9, but got {coverage}."
            )
        tail = max(0.0, (1 - coverage) / 2 - 0.5 / self.rows)  # Few rows call for a little more.
        low, high = np.interp([tail, 1 - tail], np.linspace(0, 1, KNOTS), self.knots)
        # Beyond the rows' own extremes, the tails are taken to be exponential.
        stretch = max(1.0, np.log1p(-coverage) / np.log1p(-self.most_coverage))
        return np.asarray(stretch * np.array([min(low, 0), max(high, 0)]))

    def around(
        self, target: Target, predicted: np.ndarray, spreads: np.ndarray, coverage: float
    ) -> np.ndarray:
        """Shaped (rows, 2): the low and the high end."""

        return clip_to_sign(
            target.sign, predicted[:, None] + spreads[:, None] * self.ends(coverage)
        )


class Ranges(Struct, frozen=True):
    spread: Spread
    ratios: Ratios
    # The blend that the ratios were measured for, if there are no rows to measure another on.
    measured_for: LearntBlend | None = None
