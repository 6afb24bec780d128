"""A conditional average: one set of weights on each side of a gate."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Real

import numpy as np
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.blends import search
from ensemble_core.blends.averaging import weights_by_name
from ensemble_core.blends.blend import Blend, Sliders, weighted_average
from ensemble_core.blends.gate import Gate, column_gate, member_gate
from ensemble_core.blends.method import Method, in_member_order, renamed
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows, position_of
from ensemble_core.dataset.segments import cut_points
from ensemble_core.dataset.splits import NEW

CUTS = 20
SEARCH_ROWS = 20_000
FEWEST_SIDE_ROWS = 5


class Gated(Blend, frozen=True, tag="gated"):
    gate: Gate
    cut: float
    below: tuple[float, ...]  # Shares at or below the cut.
    above: tuple[float, ...]

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        return switched(
            predictions, self.gate(predictions, rows) > self.cut, self.below, self.above
        )

    @property
    def reads_rows(self) -> bool:
        return not self.gate.is_member

    @property
    def sliders(self) -> Sliders:
        return Sliders((self.below, self.above), gate=self.gate, cut=self.cut)

    def used(self, members: int) -> np.ndarray:
        gates = self.gate.is_member & (np.arange(members) == self.gate.position)
        return np.asarray((np.add(self.below, self.above) > 0) | gates)


class Conditional(Method, frozen=True, tag="conditional"):
    """One set of weights for some rows, and another for the rest. What is left out is learnt.

    Parameters
    ----------
    column, model : str, optional
        The gate: the column, or the model whose prediction, decides which set a row gets.
    cut : float, optional
        Where the gate switches. For a category, the levels are ordered by their mean target and
        this is a position in that order; for a date, it is days since 1970.
    below, above : dict of str to float, optional
        Weights by model name, up to the cut and beyond it.
    """

    menu, about = "Conditional", "One set of weights for some rows, and another for the rest."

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

    def __post_init__(self) -> None:
        if self.column is not None:
            structs.force_setattr(self, "column", str(self.column))

    def check(self) -> None:
        if not (self.cut is None or (isinstance(self.cut, Real) and math.isfinite(self.cut))):
            raise InputError(f"A cut is a number, not {self.cut!r}. Leave it out to learn it.")

    @property
    def model_names(self) -> set[str]:
        return {*filter(None, [self.model]), *(self.below or ()), *(self.above or ())}

    def keeping_columns(self, is_kept: Callable[[str], bool]) -> Method:
        return self if self.column is None or is_kept(self.column) else Conditional()

    def sliders(self, out_of_fold: OutOfFold, blend: Blend | None) -> Sliders | None:
        if not len(out_of_fold):  # A cut slides over the rows' values.
            return None
        if blend is None and self.cut is not None:
            # One side's weights may all be zero, and its sliders must stay.
            with suppress(InputError):
                blend = structs.replace(self, below=None, above=None).fit(out_of_fold)
        learnt = blend.sliders if blend else None
        if blend is None or learnt is None or (blend.reads_rows and not out_of_fold.features):
            return None
        sides = tuple(
            shares if given is None else in_member_order(given, out_of_fold)
            for given, shares in zip((self.below, self.above), learnt.sides, strict=True)
        )
        return learnt._replace(sides=sides)

    def with_names(self, names: Mapping[str, str]) -> Method:
        if self.model is not None and self.model not in names:
            return Conditional()
        below, above = (
            renamed(side, names) or None if side else None for side in (self.below, self.above)
        )
        return Conditional(self.column, self.model and names[self.model], self.cut, below, above)

    def fit(self, out_of_fold: OutOfFold) -> Gated:
        gates = self._candidates(out_of_fold)
        if self.cut is None:
            sample = out_of_fold[
                np.arange(0, len(out_of_fold.y), len(out_of_fold.y) // SEARCH_ROWS + 1)
            ]
            gate, cut = _best_cut(gates, sample.smoothed)
        elif len(gates) == 1:
            gate, cut = gates[0], self.cut
        else:
            raise InputError("A cut needs a gate. Name a column or a model.")
        is_above = gate.values(out_of_fold) > cut
        sides = [
            _side_weights(out_of_fold, side)
            if given is None
            else weights_by_name(given, out_of_fold)
            for given, side in ((self.below, ~is_above), (self.above, is_above))
        ]
        return Gated(gate, float(cut), *sides)

    def _candidates(self, out_of_fold: OutOfFold) -> list[Gate]:
        usable = usable_gates(out_of_fold)
        if self.column is not None and self.model is not None:
            raise InputError("A gate is a column or a model, not both. Choose one.")
        if self.model is not None:
            out_of_fold.member(self.model)
        wanted = [
            one
            for one in usable
            if self.column in (None, one.column) and self.model in (None, one.model)
        ]
        if not wanted:
            why = (
                " A switch there could break the directions that you set."
                if out_of_fold.monotone
                else ""
            )
            choices = listed((one.column or one.model for one in usable), 12) or "another method"
            raise InputError(
                f"'{self.column or self.model or 'Nothing'}' cannot be a gate.{why} Choose from "
                f"{choices}."
            )
        return [
            member_gate(out_of_fold, out_of_fold.member(one.model))
            if one.model
            else column_gate(out_of_fold, position_of(out_of_fold.columns, one.column))
            for one in wanted
        ]


def _side_weights(out_of_fold: OutOfFold, side: np.ndarray) -> tuple[float, ...]:
    rows = out_of_fold if side.sum() < FEWEST_SIDE_ROWS else out_of_fold[np.flatnonzero(side)]
    return tuple(search.best_weights(rows).tolist())


def _best_cut(gates: list[Gate], out_of_fold: OutOfFold) -> tuple[Gate, float]:
    """Screen every cut with a few fixed averages, then optimise weights for the leaders."""
    members, targets = len(out_of_fold.names), out_of_fold.targets
    overall = search.best_weights(out_of_fold)
    trials = np.vstack([overall, np.eye(members), (np.eye(members) + overall) / 2])
    losses = out_of_fold.metric.row_losses(targets, out_of_fold.average(trials)) * targets.shares
    screened = []
    for gate in gates:
        values = gate.values(out_of_fold)
        cuts = cut_points(values, CUTS)
        bins = np.searchsorted(cuts, np.nan_to_num(values, nan=-np.inf))
        below = np.array([np.bincount(bins, line, len(cuts) + 1) for line in losses]).cumsum(axis=1)
        totals = below[:, :-1].min(axis=0) + (below[:, -1:] - below[:, :-1]).min(axis=0)
        screened.append((totals.min(), gate, float(cuts[totals.argmin()]), values))

    def optimised_loss(candidate: tuple[float, Gate, float, np.ndarray]) -> float:
        is_above = candidate[3] > candidate[2]
        sides = (_side_weights(out_of_fold, side) for side in (~is_above, is_above))
        return out_of_fold.loss(switched(out_of_fold.reduced, is_above, *sides))

    leaders = sorted(screened, key=lambda candidate: candidate[0])[:3]
    return min(leaders, key=optimised_loss)[1:3]


def switched(
    lines: np.ndarray, is_above: np.ndarray, below: Sequence[float], above: Sequence[float]
) -> np.ndarray:
    """Blend (members, rows, ...) with one set of weights on each side of a gate."""
    low, high = (weighted_average(lines, shares) for shares in (below, above))
    return np.where(is_above.reshape(-1, *[1] * (lines.ndim - 2)), high, low)


def named(gate: Gate, out_of_fold: OutOfFold) -> Conditional:
    """The method that asks for this gate, with everything else to be learnt."""
    if gate.is_member:
        return Conditional(model=out_of_fold.names[gate.position])
    return Conditional(column=out_of_fold.columns[gate.position].name)


def usable_gates(out_of_fold: OutOfFold) -> list[Conditional]:
    """A gate must not move when a column that only raises or lowers does."""
    models = [] if out_of_fold.monotone else [Conditional(model=name) for name in out_of_fold.names]
    columns = enumerate(out_of_fold.columns if out_of_fold.features else ())
    return models + [
        Conditional(column=one.name)
        for at, one in columns
        if one.kind != "text" and at not in out_of_fold.monotone
    ]
