"""A conditional average: one set of weights on each side of a gate."""

from numbers import Real

import numpy as np
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.base.wording import listed
from ensemble_core.blends import search
from ensemble_core.blends.averaging import weighted_average, weights_by_name
from ensemble_core.blends.method import NEW, Blend, Method, OutOfFold
from ensemble_core.dataset.columns import Rows

CUTS = 20
SEARCH_ROWS = 20_000
FEWEST_SIDE_ROWS = 5


class Gate(Struct, frozen=True):
    """A number for each row: a column's value, or a member's prediction.

    With many classes, that is the probability of its likeliest one. A category's number is
    its level's place in `order`. Blanks fall below every cut.
    """

    position: int
    is_member: bool = False
    output: int = 0
    order: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require(all(0 <= level < 2**26 for level in self.order))

    def __call__(self, predictions: np.ndarray, rows: Rows) -> np.ndarray:
        if self.is_member:
            own = predictions[self.position]
            return own.max(axis=1) if own.shape[1] > 2 else own[:, self.output]
        values = rows.values[:, self.position]
        if not self.order:
            return values
        places = np.full(max(*self.order, np.nanmax(values, initial=0).astype(int)) + 2, np.nan)
        places[list(self.order)] = np.arange(len(self.order))
        return places[np.nan_to_num(values, nan=-1).astype(int)]


class Gated(Blend, frozen=True, tag="gated"):
    gate: Gate
    cut: float
    below: tuple[float, ...]  # Shares at or below the cut.
    above: tuple[float, ...]

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        is_above = (self.gate(predictions, rows) > self.cut)[:, None]
        sides = (weighted_average(predictions, shares) for shares in (self.above, self.below))
        return np.where(is_above, *sides)

    @property
    def reads_rows(self) -> bool:
        return not self.gate.is_member

    def used(self, members: int) -> np.ndarray:
        gates = self.gate.is_member & (np.arange(members) == self.gate.position)
        return np.asarray((np.add(self.below, self.above) > 0) | gates)


class Conditional(Method, frozen=True, tag="conditional"):
    """Weights that switch at a cut in a `column`, or in a `model`'s prediction.

    Whatever is left as None is learnt. For a category, the levels are ordered by their mean
    target and the cut is a place in that order; for a date, it is days since 1970.
    """

    column: str | None = None
    model: str | None = None
    cut: float | None = None
    below: dict[str, float] | None = None
    above: dict[str, float] | None = None

    @property
    def title(self) -> str:
        return "Conditional average"

    @property
    def is_by_hand(self) -> bool:
        return not (self.cut is self.below is self.above is None)

    def fit(self, evidence: OutOfFold) -> Gated:
        gates = self._candidates(evidence)
        if self.cut is None:
            sample = evidence[np.arange(0, len(evidence.y), len(evidence.y) // SEARCH_ROWS + 1)]
            gate, cut = _best_cut(gates, sample)
        elif not isinstance(self.cut, Real):
            raise InputError(f"A cut is a number, not {self.cut!r}. Leave it out to learn it.")
        elif len(gates) == 1:
            gate, cut = gates[0], self.cut
        else:
            raise InputError("A cut needs a gate. Name a column or a model.")
        is_above = gate(evidence.predictions, evidence.rows) > cut
        sides = [
            _side_weights(evidence, side) if given is None else weights_by_name(given, evidence)
            for given, side in ((self.below, ~is_above), (self.above, is_above))
        ]
        return Gated(gate, float(cut), *sides)

    def _candidates(self, evidence: OutOfFold) -> list[Gate]:
        columns = evidence.examples.columns
        usable = {one.name: at for at, one in enumerate(columns) if one.kind != "text"}
        if self.column is not None and self.model is not None:
            raise InputError("A gate is a column or a model, not both. Choose one.")
        if self.model is not None:
            return [member_gate(evidence, evidence.member(self.model))]
        if self.column is not None:
            if self.column not in usable:
                raise InputError(
                    f"'{self.column}' cannot be a gate. Choose from {listed(usable, 12)}."
                )
            return [column_gate(evidence, usable[self.column])]
        members = [member_gate(evidence, at) for at in range(len(evidence.names))]
        return members + [column_gate(evidence, at) for at in usable.values()]


def member_gate(evidence: OutOfFold, position: int) -> Gate:
    return Gate(position, is_member=True, output=evidence.focus)


def column_gate(evidence: OutOfFold, position: int) -> Gate:
    if evidence.examples.columns[position].kind != "category":
        return Gate(position)
    codes = evidence.rows.values[:, position]
    known = codes >= 0
    y = evidence.y if evidence.is_regression else evidence.y == evidence.focus
    counts = np.bincount(codes[known].astype(int))
    means = np.bincount(codes[known].astype(int), y[known])[counts > 0] / counts[counts > 0]
    return Gate(
        position, order=tuple(np.flatnonzero(counts)[np.argsort(means, kind="stable")].tolist())
    )


def _side_weights(evidence: OutOfFold, side: np.ndarray) -> tuple[float, ...]:
    if side.sum() < FEWEST_SIDE_ROWS:
        side = np.ones(len(side), bool)
    actual = np.compress(side, evidence.actual, axis=1)
    return tuple(search.best_weights(actual, evidence.y[side], evidence.is_regression).tolist())


def cut_points(values: np.ndarray, count: int = CUTS) -> np.ndarray:
    filled = np.sort(values[~np.isnan(values)])
    return (
        np.unique(filled[np.arange(1, count) * len(filled) // count])
        if len(filled)
        else np.zeros(1)
    )


def _best_cut(gates: list[Gate], evidence: OutOfFold) -> tuple[Gate, float]:
    """Screen every cut with a few fixed averages, then optimise weights for the leaders."""
    members, everywhere = len(evidence.names), np.ones(len(evidence.y), bool)
    overall = np.array(_side_weights(evidence, everywhere))
    trials = np.vstack([overall, np.eye(members), (np.eye(members) + overall) / 2])
    losses = evidence.row_losses(trials @ evidence.actual)
    screened = []
    for gate in gates:
        values = gate(evidence.predictions, evidence.rows)
        cuts = cut_points(values)
        bins = np.searchsorted(cuts, np.nan_to_num(values, nan=-np.inf))
        below = np.array([np.bincount(bins, line, len(cuts) + 1) for line in losses]).cumsum(axis=1)
        totals = below[:, :-1].min(axis=0) + (below[:, -1:] - below[:, :-1]).min(axis=0)
        screened.append((totals.min(), gate, float(cuts[totals.argmin()]), values))

    def optimised_loss(candidate: tuple[float, Gate, float, np.ndarray]) -> float:
        is_above = candidate[3] > candidate[2]
        sides = (
            np.array(_side_weights(evidence, side)) @ evidence.actual
            for side in (is_above, ~is_above)
        )
        return float(evidence.loss(np.where(is_above, *sides)))

    leaders = sorted(screened, key=lambda candidate: candidate[0])[:3]
    return min(leaders, key=optimised_loss)[1:3]


def named(blend: Gated, evidence: OutOfFold) -> Conditional:
    """The method that asks for this blend's gate, with everything else to be learnt."""
    gate = blend.gate
    if gate.is_member:
        return Conditional(model=evidence.names[gate.position])
    return Conditional(column=evidence.examples.columns[gate.position].name)
