"""The Python half of the blend board: its scores, and the choices made on it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number
from ensemble_core.blends.averaging import Optimised, Weighted, shares_of
from ensemble_core.blends.conditional import Conditional, Gated, cut_points, named
from ensemble_core.blends.stacking import Layers
from ensemble_core.ensemble.ensemble import Ensemble, Library
from ensemble_core.evaluation.sweeps import gate_column
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.recipe import BlendMethod, Recipe
from ensemble_core.ui.session import ensembles, state
from ensemble_core.ui.widgets import components
from ensemble_core.ui.widgets.board_picture import picture_data
from ensemble_core.ui.widgets.components import Message

TUNING = {
    "basis": "tuning score",
    "basisHelp": "These weights are scored on the rows that you tune them on, so this can flatter.",
}
CROSS_FITTED = {
    "basis": "cross-fitted",
    "basisHelp": "Each row is scored by a stacker that did not learn from it.",
}


def format_score(value: float) -> str:
    """One digit more than elsewhere, so that a small drag shows."""
    if 1e4 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:#.5g}" if abs(value) >= 1 else f"{value:#.4g}"


@dataclass
class Board:
    team: Library
    recipe: Recipe
    ensemble: Ensemble | None
    problem: str  # Why there is no ensemble.
    save: Callable[..., None]  # Takes blend= or threshold=.
    shows_r2: bool = False

    @classmethod
    def of(
        cls, team: Library, recipe: Recipe, save: Callable[..., None], *, shows_r2: bool = False
    ) -> "Board":
        try:
            return cls(team, recipe, ensembles.blended(team, recipe), "", save, shows_r2)
        except InputError as error:
            return cls(team, recipe, None, str(error), save, shows_r2)

    def require_ensemble(self) -> Ensemble:
        if self.ensemble is None:
            raise InputError(self.problem)
        return self.ensemble

    def show(self, name: str, *, picture: bool = True) -> None:
        gate = self.gated.gate if self.gated else None
        stacker = self.recipe.blend if self.is_stacked else None
        key = key_of("board", name, self.team.key, gate, stacker, picture)
        data = state.remember(key, lambda: components.with_identity(self._data(name, picture)))
        components.live("board", data, self._settled, self._preview, self._commit)

    @property
    def is_stacked(self) -> bool:
        return self.ensemble is not None and isinstance(self.ensemble.learnt.blend, Layers)

    @cached_property
    def gated(self) -> Gated | None:
        method = self.recipe.blend
        if self.ensemble is not None:
            return blend if isinstance(blend := self.ensemble.learnt.blend, Gated) else None
        if not isinstance(method, Conditional) or method.cut is None:
            return None
        try:  # One side's weights are all zero, and its sliders must stay to put that right.
            return msgspec.structs.replace(method, below=None, above=None).fit(self.team.evidence)
        except InputError:
            return None

    @cached_property
    def gate_values(self) -> np.ndarray:
        assert self.gated is not None
        return self.gated.gate(self.team.evidence.predictions, self.team.evidence.rows)

    def _score(self, actual: np.ndarray) -> str:
        loss = float(self.team.evidence.loss(actual))
        return (
            f"{1 - loss**2 / self.team.evidence.y.var():.3f}"
            if self.shows_r2
            else format_score(loss)
        )

    def _data(self, name: str, picture: bool) -> Message:
        target, evidence = self.team.dataset.target, self.team.evidence
        data: Message = {
            "id": name,
            "names": self.team.names,
            "solos": [self._score(line) for line in evidence.actual],
            "metric": scoring.TITLES["r2" if self.shows_r2 else scoring.headline(target)],
            "colours": {"members": theme.MODELS, "blend": theme.BLENDED, "second": theme.RAISES},
            "positive": target.positive if target.is_binary else None,
            "isRegression": not target.classes,
            "isStacked": self.is_stacked,
        }
        if self.gated:
            column = gate_column(evidence, self.gated.gate)
            stops = cut_points(self.gate_values, 100).tolist()
            data["cuts"] = {"stops": stops, "labels": [column.sides(stop)[0] for stop in stops]}
        return data | picture_data(self.team, self.gated, self.ensemble) if picture else data

    def _preview(self, moved: Message) -> Message:
        actual = self.team.evidence.actual
        if not {"weights", "cut"} & set(moved["touched"]):
            return self._headline()
        try:
            sides = [shares_of(weights) @ actual for weights in moved["sides"]]
        except InputError as error:
            return TUNING | {"problem": str(error)}
        blended = (
            np.where(self.gate_values > moved["cut"], *sides[::-1])
            if self.gated and len(sides) > 1
            else sides[0]
        )
        return TUNING | {"score": self._score(blended)}

    def _headline(self) -> Message:
        if self.ensemble is None:
            return TUNING | {"problem": self.problem}
        score = self._score(scoring.of_actual(self.team.evidence.y, self.ensemble.shown))
        return (CROSS_FITTED if self.is_stacked else TUNING) | {"score": score}

    def _settled(self) -> Message:
        names: tuple[str, ...] = ("Weights, and each model's score alone",)
        if self.gated:
            names = gate_column(self.team.evidence, self.gated.gate).sides(self.gated.cut)
        elif self.is_stacked:
            names = ("Move a slider to go back to an average",)
        settled = {
            "sides": self._positions(),
            "sideNames": names,
            "cut": self.gated.cut if self.gated else 0,
            "threshold": self.ensemble.threshold if self.ensemble else 0.5,
            "details": self._details(self.ensemble) if self.ensemble else "",
        }
        return self._headline() | {"settled": settled}

    def _positions(self) -> list[list[float]]:
        """Where the sliders stand: as the user left them, or else at the learnt shares."""
        names, method = self.team.names, self.recipe.blend

        def side(given: dict[str, float] | None, learnt: Iterable[float]) -> list[float]:
            return list(learnt) if given is None else [given.get(name, 0.0) for name in names]

        if self.gated and isinstance(method, Conditional):
            return [side(method.below, self.gated.below), side(method.above, self.gated.above)]
        shares = self.ensemble.weights if self.ensemble else None
        given = method.weights if isinstance(method, Weighted) else None
        return [side(given, [0.5] * len(names) if shares is None else shares)]

    def _details(self, ensemble: Ensemble) -> str:
        target = ensemble.target
        found = scoring.scores(self.team.evidence.y, ensemble.shown, target, ensemble.threshold)
        if target.classes:
            wanted = ["auc", "f1"] if target.is_binary else ["f1", "balanced_accuracy"]
        else:
            wanted = ["rmse"] if self.shows_r2 else ["r2", "mae"]
        return " · ".join(f"{scoring.TITLES[name]} {format_number(found[name])}" for name in wanted)

    def _commit(self, moved: Message) -> None:
        changes: dict[str, BlendMethod | float] = {}
        if "threshold" in moved["touched"]:
            changes["threshold"] = float(moved["threshold"])
        if set(moved["touched"]) - {"threshold"}:
            changes["blend"] = self._method_for(moved)
        self.save(**changes)

    def _method_for(self, moved: Message) -> BlendMethod:
        is_best = moved["last"] == "best"
        sides = [
            dict(zip(self.team.names, map(float, one), strict=False)) for one in moved["sides"]
        ]
        if not self.gated:
            return Optimised() if is_best else Weighted(sides[0])
        method = self.recipe.blend
        if is_best and not method.is_by_hand and "cut" not in moved["touched"]:
            return method  # Its gate and weights are the best already.
        below, above = (None, None) if is_best else (sides[0], sides[-1])
        gate = named(self.gated, self.team.evidence)
        return Conditional(gate.column, gate.model, float(moved["cut"]), below, above)
