"""The Python half of the blend board: what it draws, and the scores that it asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from ensemble_core import scoring
from ensemble_core.blends.averaging import Optimised, Weighted, shares_of
from ensemble_core.blends.conditional import Conditional, Gated, cut_points, named
from ensemble_core.blends.stacking import Layers
from ensemble_core.blends.sweeps import gate_column
from ensemble_core.columns import format_number
from ensemble_core.ensemble import Ensemble, Team
from ensemble_core.errors import InputError
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.recipe import BlendMethod, Recipe
from ensemble_core.ui import components, ensembles, state
from ensemble_core.ui.components import Message, floats

POINTS = 5000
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
    return (
        f"{value:,.0f}"
        if 1e4 <= abs(value) < 1e15
        else f"{value:#.5g}"
        if abs(value) >= 1
        else f"{value:#.4g}"
    )


@dataclass
class Board:
    team: Team
    recipe: Recipe
    ensemble: Ensemble | None
    problem: str  # Why there is no ensemble.
    save: Callable[..., None]  # Takes blend= or threshold=.
    shows_r2: bool = False

    @classmethod
    def of(
        cls, team: Team, recipe: Recipe, save: Callable[..., None], *, shows_r2: bool = False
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
        blend = self.ensemble and self.ensemble.learnt.blend
        variant = (
            self.gated.gate
            if self.gated
            else self.recipe.blend
            if isinstance(blend, Layers)
            else None
        )
        key = key_of("board", name, self.team.key, variant, picture)
        data = state.remember(key, lambda: components.with_identity(self._data(name, picture)))
        components.live("board", data, self._settled, self._preview, self._commit)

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
        dataset, evidence = self.team.dataset, self.team.evidence
        target = dataset.target
        data: Message = {
            "id": name,
            "names": self.team.names,
            "solos": [self._score(line) for line in evidence.actual],
            "metric": scoring.TITLES["r2" if self.shows_r2 else scoring.headline(target)],
            "colours": {"members": theme.MODELS, "blend": theme.BLENDED, "second": theme.RAISES},
            "positive": target.positive if target.is_binary else None,
            "isRegression": not target.classes,
        }
        places = dataset.sample(POINTS)

        def drawn(predictions: np.ndarray) -> np.ndarray:
            if target.is_binary:
                return predictions[..., places, target.positive]
            return scoring.of_actual(evidence.y[places], predictions[..., places, :])

        note = (
            "Dashed is a perfect prediction." if not target.classes else "Further right is better."
        )
        if self.gated:
            column, stops = (
                gate_column(evidence, self.gated.gate),
                cut_points(self.gate_values, 100),
            )
            data["cuts"] = {
                "stops": stops.tolist(),
                "labels": [column.sides(stop)[0] for stop in stops],
            }
            data["gate"], note = floats(self.gate_values[places]), "Orange rows are above the cut."
        elif self.ensemble and isinstance(self.ensemble.learnt.blend, Layers):
            data["fixed"] = floats(drawn(self.ensemble.shown))
        if picture:
            members, y = drawn(evidence.predictions), evidence.y[places]
            rows = (
                f"{len(y):,} of {len(evidence.y):,} rows; scores use all."
                if len(y) < len(evidence.y)
                else f"{len(y):,} rows."
            )
            note = "Orange rows are called wrongly." if target.is_binary else note
            data |= {
                "members": list(map(floats, members)),
                "actual": floats(y),
                "axes": self._axes(members, y),
            }
            data["note"] = f"{note} Showing {rows}"
        return data

    def _axes(self, members: np.ndarray, y: np.ndarray) -> Message:
        target = self.team.dataset.target
        if target.classes:
            title = (
                target.unit(target.positive)
                if target.is_binary
                else "probability given to the actual class"
            )
            ticks = list(enumerate(map(str, target.classes)))[:: target.outputs // 25 + 1]
            up = {
                "title": f"actual {target.name}",
                "low": target.outputs - 0.5,
                "high": -0.5,
                "ticks": ticks,
            }
            return {"across": {"title": title, "low": -0.01, "high": 1.01}, "up": up}
        margin = 0.05 * float(np.ptp(y)) or 1.0
        ends = {"low": float(y.min()) - margin, "high": float(y.max()) + margin}
        widest = float(np.quantile(abs(members - y), 0.998)) or 1.0
        return {
            "across": {"title": f"actual {target.name}"} | ends,
            "up": {"title": "predicted, out of fold"} | ends,
            "residual": {"title": "predicted − actual", "low": -widest, "high": widest},
        }

    def _preview(self, moved: Message) -> Message:
        actual = self.team.evidence.actual
        if not {"weights", "cut"} & set(moved["touched"]):
            return self._headline()
        try:
            sides = [shares_of(weights) @ actual for weights in moved["sides"]]
        except InputError as error:
            return TUNING | {"problem": str(error)}
        is_above = self.gate_values > moved["cut"] if self.gated else None
        return TUNING | {
            "score": self._score(
                sides[0] if is_above is None else np.where(is_above, sides[-1], sides[0])
            )
        }

    def _headline(self) -> Message:
        if self.ensemble is None:
            return TUNING | {"problem": self.problem}
        basis = CROSS_FITTED if isinstance(self.ensemble.learnt.blend, Layers) else TUNING
        return basis | {
            "score": self._score(scoring.of_actual(self.team.evidence.y, self.ensemble.shown))
        }

    def _settled(self) -> Message:
        names, method, ensemble = self.team.names, self.recipe.blend, self.ensemble
        settled: Message = {
            "cut": 0,
            "threshold": 0.5,
            "details": "",
            "sideNames": ["Weights, and each model's score alone"],
        }

        def positions(given: dict[str, float] | None, learnt: Any) -> list[float]:
            return list(learnt) if given is None else [given.get(name, 0.0) for name in names]

        if self.gated and isinstance(method, Conditional):
            sides = [
                positions(method.below, self.gated.below),
                positions(method.above, self.gated.above),
            ]
            column = gate_column(self.team.evidence, self.gated.gate)
            settled |= {"cut": self.gated.cut, "sideNames": column.sides(self.gated.cut)}
        elif isinstance(method, Weighted):
            sides = [positions(method.weights, ())]
        elif ensemble and ensemble.weights is not None:
            sides = [ensemble.weights.tolist()]
        else:
            sides, settled["sideNames"] = (
                [[0.5] * len(names)],
                ["Move a slider to go back to an average"],
            )
        if ensemble:
            others = scoring.scores(
                self.team.evidence.y, ensemble.shown, ensemble.target, ensemble.threshold
            )
            wanted = (
                ("rmse",)
                if self.shows_r2
                else ("r2", "mae", "auc", "f1") + ("accuracy",) * (ensemble.target.outputs > 2)
            )
            details = [
                f"{scoring.TITLES[name]} {format_number(others[name])}"
                for name in wanted
                if name in others
            ]
            settled |= {"details": " · ".join(details), "threshold": ensemble.threshold}
        return self._headline() | {"settled": settled | {"sides": sides}}

    def _commit(self, moved: Message) -> None:
        touched = set(moved["touched"])
        sides = [
            dict(zip(self.team.names, map(float, one), strict=False)) for one in moved["sides"]
        ]
        changes: dict[str, BlendMethod | float] = {}
        if "threshold" in touched:
            changes["threshold"] = float(moved["threshold"])
        is_best = moved["last"] == "best"
        if touched - {"threshold"} and self.gated:
            method = named(self.gated, self.team.evidence)
            below, above = (None, None) if is_best else (sides[0], sides[-1])
            was_learnt = (
                is_best and "cut" not in touched and getattr(self.recipe.blend, "cut", None) is None
            )
            cut = None if was_learnt else float(moved["cut"])
            changes["blend"] = (
                self.recipe.blend
                if was_learnt
                else msgspec.structs.replace(method, cut=cut, below=below, above=above)
            )
        elif touched - {"threshold"}:
            changes["blend"] = Optimised() if is_best else Weighted(sides[0])
        self.save(**changes)
