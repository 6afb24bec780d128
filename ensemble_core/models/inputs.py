"""Choose a model's inputs from its training rows: one plan for trees, one for nets."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np

from ensemble_core.dataset.rounding import rounded, rounded_ends
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.formulas.values import LARGEST
from ensemble_core.models.derived import Derived, search_derived
from ensemble_core.models.encoding import (
    BLANK,
    EQUALS,
    LOG,
    LOOKUP,
    NUMBER,
    OFFSET,
    RATIO,
    Encoder,
    Input,
    with_date_parts,
    with_derived,
    with_more_scores,
)
from ensemble_core.models.text_column import TextColumn, text_score

MANY_LEVELS = 48  # Beyond this, a level's own rows would give their targets away.
MOST_INDICATORS = 48
MOST_DIRECTIONS = 4
SMOOTHING_ROWS = 10
CROSS_FITS = 5
CLIP = 6.0
CYCLE_DAYS = (365, 7, 1, 31, 365)  # Of each of a date's parts.
FAIRLY_CORRELATED = 0.6
Shape = Literal["number", "cycle", "category"]


class Plan:
    """Collects inputs, then builds the encoder and the encoded training rows."""

    def __init__(self, training: TrainingSet, seed: int, derived: int = 0) -> None:
        self.training, self.seed = training, seed
        kinds = {
            at: one.kind for at, one in enumerate(training.columns) if at not in training.hidden
        }
        self.dates = tuple(at for at, kind in kinds.items() if kind == "date")
        self.rows, self.readers = training.rows.values, list[TextColumn]()
        scores = []
        for at in (at for at, kind in kinds.items() if kind == "text"):
            reader, found = text_score(training, at, seed)
            self.rows[:, at] = found[:, 0]
            self.readers.append(reader)
            scores.append(found)
        self.weights = np.ones(len(training)) if training.weights is None else training.weights
        self.inputs: list[Input] = []
        self.tables: list[np.ndarray] = []
        self.cross_fitted: dict[int, np.ndarray] = {}
        self._targets: np.ndarray | None = None
        self.derived: tuple[Derived, ...] = ()
        self.wide = with_date_parts(self.rows, self.dates)
        if derived and len(usable := self._free_to_derive_from()) > 1:
            self.derived = search_derived(self.wide, usable, self._directions(), derived, seed)
            self.wide = with_derived(self.wide, self.derived)
        self.wide = with_more_scores(self.wide, scores)

    def columns(self) -> Iterator[tuple[int, Shape, np.ndarray]]:
        """Each column that varies in these rows, then the parts of dates, then the derived ones."""
        shapes: list[Shape] = [
            "category" if one.kind == "category" else "number" for one in self.training.columns
        ]
        shapes += ["cycle", "cycle", "cycle", "number", "number"] * len(self.dates)
        shapes += ["category" if one.kind == "pair" else "number" for one in self.derived]
        shapes += ["number"] * (self.wide.shape[1] - len(shapes))
        hidden = self.training.hidden | self._unread_of_time()
        for at, shape in enumerate(shapes):
            column = np.ascontiguousarray(self.wide[:, at])
            if not (at in hidden or np.isnan(column).all() or (column == column[0]).all()):
                yield at, shape, column

    def _unread_of_time(self) -> set[int]:
        """A season that has not come round again cannot be told from a trend, and one that
        is shorter than the step is noise. A forecast has its own seasons."""
        if (timeline := self.training.timeline) is None:
            return set()
        unread = {timeline.time} if self.training.is_detrended else set()
        unread |= {timeline.as_written} if timeline.as_written is not None else set()
        times = self.rows[:, timeline.time]
        if timeline.time in self.dates and not np.isnan(times).all():
            first = len(self.training.columns) + len(CYCLE_DAYS) * self.dates.index(timeline.time)
            span = np.nanmax(times) - np.nanmin(times)
            step = span / max(1, len(np.unique(times)) - 1)
            for part, days in enumerate(CYCLE_DAYS):
                if timeline.past or span < 1.15 * days or step > 0.8 * days:
                    unread.add(first + part)
        return unread

    def _free_to_derive_from(self) -> dict[int, str]:
        shapes = {at: shape for at, shape, _ in self.columns() if at not in self.training.monotone}
        return {at: "number" if shape == "number" else "category" for at, shape in shapes.items()}

    def add_lookup(self, source: int, table: np.ndarray) -> None:
        start = sum(map(len, self.tables))
        self.inputs.append(Input(source, LOOKUP, start, len(table)))
        self.tables.append(table)

    def add_target_means(self, source: int, codes: np.ndarray) -> None:
        """Stand each level in for its mean target, so that similar levels sit together."""
        entries = _entries(codes)
        size, targets = max(2, entries.max() + 1), self._directions()
        has_many = np.count_nonzero(np.bincount(entries)) > MANY_LEVELS
        weights = self.weights
        for target in targets.T[: max(1, np.count_nonzero(np.bincount(entries)) - 1)]:
            counts, sums = (np.bincount(entries, one, size) for one in (weights, weights * target))
            self.add_lookup(source, sums / (counts + SMOOTHING_ROWS))
            if has_many:
                self.cross_fitted[len(self.inputs) - 1] = self._means_from_others(entries, target)

    def _means_from_others(self, entries: np.ndarray, target: np.ndarray) -> np.ndarray:
        part = (self.training.random_positions(self.seed) * CROSS_FITS).astype(int)
        means, size = np.empty(len(entries)), entries.max() + 1
        for one in range(CROSS_FITS):
            others = part != one
            weights = self.weights * others
            counts, sums = (np.bincount(entries, one, size) for one in (weights, weights * target))
            means[~others] = (sums / (counts + SMOOTHING_ROWS))[entries[~others]]
        return means

    def _directions(self) -> np.ndarray:
        """Standardised targets. Many classes are folded into a few random contrasts."""
        if self._targets is None:
            targets = self.training.targets()
            if self.training.objective in ("log", "relative") and targets.min() >= 0:
                targets = np.log1p(targets)
            elif targets.shape[1] == 2:
                targets = targets[:, 1:]
            elif targets.shape[1] > MOST_DIRECTIONS:
                random = np.random.default_rng(self.seed)
                targets = targets @ random.normal(size=(targets.shape[1], MOST_DIRECTIONS))
            spread = targets.std(axis=0)
            self._targets = (targets - targets.mean(axis=0)) / np.where(spread > 0, spread, 1)
        return self._targets

    def finish(self) -> tuple[Encoder, np.ndarray]:
        inputs = self.inputs or [Input(0, scale=0.0, if_blank=0.0)]  # Libraries need one input.
        encoder = Encoder(
            len(self.training.columns),
            self.dates,
            np.array(inputs, float),
            np.concatenate([np.empty(0), *self.tables]),
            self.derived,
            tuple(self.readers),
        )
        encoded = encoder.of_widened(self.wide)
        for at, means in self.cross_fitted.items():
            encoded[:, at] = means
        return encoder, encoded


def _entries(codes: np.ndarray) -> np.ndarray:
    """Positions in a lookup table: a rare or unseen label, a blank, then each level."""
    return np.nan_to_num(np.where(codes < 0, 0, codes + 2), nan=1).astype(int)


def for_trees(
    training: TrainingSet, seed: int, *, contrasts: int = 0, derived: int = 0
) -> tuple[Encoder, np.ndarray]:
    """Numbers as they are, blanks included, and categories ordered by their mean target."""
    plan = Plan(training, seed, derived)
    for source, shape, values in plan.columns():
        if shape == "category":
            plan.add_target_means(source, values)
        else:
            plan.inputs.append(_resolvable(source, values, source in training.monotone))
    plan.inputs += _contrasts(plan, contrasts) if contrasts else []
    return plan.finish()


def _resolvable(source: int, values: np.ndarray, fills_blanks: bool) -> Input:
    """A number, moved and stretched so that a tree can tell its values apart."""
    # Single precision would blur large values that differ little, such as timestamps.
    low, high = np.nanmin(values), np.nanmax(values)
    centre = rounded_ends(low, high)[0] if abs(low) > 10 * (high - low) else 0.0
    # scikit-learn takes values within 1e-7 of each other as equal.
    sizes = abs(values[:: len(values) // 200 + 1] - centre)
    sizes = np.sort(sizes[sizes > 0])
    small, scale = sizes[len(sizes) // 10] if len(sizes) else high - low, 1.0
    if 0 < small < 1e-3:
        scale = 2.0 ** np.floor(np.log2(min(1 / small, 1e30 / max(high - centre, centre - low))))
    blank = float(rounded(np.nanmedian(values) - centre)) * scale if fills_blanks else np.nan
    return Input(source, centre=centre, scale=scale, low=-LARGEST, high=LARGEST, if_blank=blank)


def _contrasts(plan: Plan, most: int) -> list[Input]:
    """Ratios or differences of columns that move together, which trees cannot cut along."""
    columns, sample = plan.training.columns, plan.rows[:: len(plan.rows) // 3000 + 1]
    numeric = [
        one.source
        for one in plan.inputs[:200]
        if one.operation == NUMBER
        and one.source < len(columns)
        and columns[one.source].kind != "text"
        if one.source not in plan.training.monotone and len(np.unique(sample[:, one.source])) > 10
    ]
    means = np.nanmean(sample[:, numeric], axis=0)
    centred = np.nan_to_num(sample[:, numeric] - means)
    spread = centred.std(axis=0)
    correlation = np.triu((centred / spread).T @ (centred / spread) / len(sample), 1)
    found = []
    for place in np.argsort(-abs(correlation), axis=None)[:most]:
        first, second = divmod(place, len(numeric))
        if abs(correlation[first, second]) < FAIRLY_CORRELATED:
            break
        one = Input(numeric[first], other=numeric[second], low=-LARGEST, high=LARGEST)
        pair = [one.source, one.other]
        are_amounts = (
            all(columns[at].kind == "number" for at in pair) and np.nanmin(sample[:, pair]) > 0
        )
        if are_amounts and correlation[first, second] > 0:
            found.append(one._replace(operation=RATIO))
        else:
            slope = -np.sign(correlation[first, second]) * spread[first] / spread[second]
            centre = means[first] + slope * means[second]
            found.append(one._replace(operation=OFFSET, argument=slope, centre=centre))
    return found


def for_nets(
    training: TrainingSet, seed: int, *, ramps: int = 0, logs: bool = True, derived: int = 0
) -> tuple[Encoder, np.ndarray]:
    """Standardised numbers and an indicator for each common level.

    `ramps` also cuts each number at that many quantiles, so a small net can learn a sharp bend.
    """
    plan = Plan(training, seed, derived)
    for source, shape, values in plan.columns():
        if (blank := np.isnan(values)).any():
            plan.inputs.append(Input(source, BLANK))
        filled = values[~blank]
        if shape == "number":
            plan.inputs += _standardised(source, filled, logs) + _ramps(source, filled, ramps)
            continue
        counts = np.bincount(filled[filled >= 0].astype(int))
        common = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
        common = common[counts[common] >= (3 if len(values) > 100 else 1)]
        if np.count_nonzero(counts) == 2 and counts.sum() == len(values):
            common = np.sort(common)[-1:]  # The other level would say the same.
        plan.inputs += [Input(source, EQUALS, level) for level in np.sort(common)]
        if np.count_nonzero(counts) > MANY_LEVELS:
            plan.add_target_means(source, values)
    return plan.finish()


def skew(values: np.ndarray) -> float:
    spread = values.std()
    scores = (values - values.mean()) / (spread or 1)
    return float(np.mean(scores * scores * scores))


def _standardised(source: int, values: np.ndarray, logs: bool) -> list[Input]:
    one = Input(source, low=-CLIP, high=CLIP, if_blank=0.0)
    if logs and values.min() >= 0 and (before := skew(values)) > 1:
        shift = 0.0 if values.min() > 0 else float(rounded(np.quantile(values[values > 0], 0.1)))
        if abs(skew(logged := np.log(values + shift))) < 0.7 * before:
            one, values = one._replace(operation=LOG, argument=shift), logged
    spread = values.std()
    return [one._replace(centre=values.mean(), scale=1 / spread)] if spread > 0 else []


def _ramps(source: int, values: np.ndarray, count: int) -> list[Input]:
    if not count:
        return []
    ordered = np.sort(values[:: len(values) // 20_000 + 1])
    distinct = np.unique(ordered)
    if len(distinct) <= 2:
        return []
    if len(distinct) > count + 1:
        # A value that fills many rows, such as zero, gets one knot and leaves the rest to others.
        runs = np.diff(np.searchsorted(ordered, distinct), append=len(ordered))
        capped = np.repeat(distinct, np.minimum(runs, max(1, (len(ordered) - runs.max()) // count)))
        distinct = np.unique(np.quantile(capped, np.linspace(0, 1, count + 1), method="nearest"))
    return [
        Input(source, centre=start, scale=1 / (stop - start), low=0.0, high=1.0, if_blank=0.0)
        for start, stop in itertools.pairwise(np.unique(rounded(distinct)))
    ]
