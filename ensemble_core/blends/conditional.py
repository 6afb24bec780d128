"""A conditional average: one set of weights on each side of a gate."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.base.wording import listed
from ensemble_core.blends import search
from ensemble_core.blends.averaging import weighted_average, weights_by_name
from ensemble_core.blends.method import Blend, FittedBlend, Method, renamed
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Column, Rows, position_of
from ensemble_core.dataset.segments import cut_points
from ensemble_core.dataset.splits import NEW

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
        return places[np.maximum(np.nan_to_num(values, nan=-1), -1).astype(int)]

    def values(self, out_of_fold: OutOfFold) -> np.ndarray:
        return self(out_of_fold.predictions, out_of_fold.rows_if(not self.is_member))

    def column(self, out_of_fold: OutOfFold) -> Column:
        """Its numbers as a column, whose levels are in the gate's order."""
        if self.is_member:
            measure = "confidence" if out_of_fold.target.outputs > 2 else "prediction"
            return Column(f"{measure} of {out_of_fold.names[self.position]}", "number")
        column = out_of_fold.columns[self.position]
        return structs.replace(column, levels=tuple(column.levels[at] for at in self.order))


class Gated(Blend, frozen=True, tag="gated"):
    kind = "gated"

    gate: Gate
    cut: float
    below: tuple[float, ...]  # Shares at or below the cut.
    above: tuple[float, ...]

    def __call__(
        self, predictions: np.ndarray, rows: Rows, fold: int | np.ndarray = NEW
    ) -> np.ndarray:
        return switched(predictions, self.gate(predictions, rows) > self.cut, *self.sides)

    @property
    def reads_rows(self) -> bool:
        return not self.gate.is_member

    @property
    def sides(self) -> tuple[tuple[float, ...], ...]:
        return self.below, self.above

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

    def with_names(self, names: Mapping[str, str]) -> Method:
        if self.model is not None and self.model not in names:
            return Conditional()
        below, above = (
            renamed(side, names) or None if side else None for side in (self.below, self.above)
        )
        return Conditional(self.column, self.model and names[self.model], self.cut, below, above)

    def learn(self, out_of_fold: OutOfFold) -> FittedBlend:
        if not self.is_by_hand:
            return super().learn(out_of_fold)
        blend = self.fit(out_of_fold)  # A choice made by hand has only a tuning score.
        blended = blend(out_of_fold.predictions, out_of_fold.rows_if(blend.reads_rows))
        return FittedBlend(blend, blended, blended)

    def fit(self, out_of_fold: OutOfFold) -> Gated:
        gates = self._candidates(out_of_fold)
        if self.cut is None:
            sample = out_of_fold[
                np.arange(0, len(out_of_fold.y), len(out_of_fold.y) // SEARCH_ROWS + 1)
            ]
            gate, cut = _best_cut(gates, sample.smoothed)
        elif not isinstance(self.cut, Real):
            raise InputError(f"A cut is a number, not {self.cut!r}. Leave it out to learn it.")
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


def member_gate(out_of_fold: OutOfFold, position: int) -> Gate:
    return Gate(position, is_member=True, output=out_of_fold.target.positive)


def column_gate(out_of_fold: OutOfFold, position: int) -> Gate:
    if out_of_fold.columns[position].kind != "category":
        return Gate(position)
    codes, targets = out_of_fold.rows.values[:, position], out_of_fold.targets
    known = codes >= 0
    y = targets.is_positive if targets.target.classes else targets.y
    counts = np.bincount(codes[known].astype(int))
    means = np.bincount(codes[known].astype(int), y[known])[counts > 0] / counts[counts > 0]
    return Gate(
        position, order=tuple(np.flatnonzero(counts)[np.argsort(means, kind="stable")].tolist())
    )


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
