"""The Python half of the blend board: its scores, and the choices made on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.blends.averaging import Optimised, Weighted
from ensemble_core.blends.blend import Blend, Sliders
from ensemble_core.blends.conditional import Conditional, named
from ensemble_core.blends.gate import Gate
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.segments import cut_points
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.figures import theme
from ensemble_core.jobs import local
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import state, training, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import components
from ensemble_core.ui.widgets.board_picture import picture_data
from ensemble_core.ui.widgets.components import Message
from ensemble_core.ui.widgets.followers import Followers

TUNING: Message = {
    "basis": "tuning score",
    "basisHelp": "These weights are scored on the rows that you tune them on, so this can flatter.",
}
CROSS_FITTED = {
    "basis": "cross-fitted",
    "basisHelp": "Each row is scored by a stacker that did not learn from it.",
}
SAVED: Message = {
    "basis": "as saved",
    "basisHelp": "The score that the model file holds for this blend.",
}
UNSCORED: Message = {"basis": "no rows to score on", "basisHelp": str(NoRowsError())}
GESTURE = Kept[int | None]("gesture", None)  # The run of key presses that was last saved.


def _amend(what: str, **choices: Any) -> None:
    state.change(state.of_shown_models(lambda project: project.amended(what, **choices)))


@dataclass
class Board:
    models: TrainedModels
    recipe: Recipe
    save: Callable[..., object]  # Takes what changed in words, and blend= or threshold=.
    amend: Callable[..., object] | None = None  # The same, as part of the last step to undo.
    redraws_page: bool = False  # Whether the page holds more than followers that a release changes.
    marks_goal: bool = False  # Whether to show the best member's score as the one to beat.
    followers: Followers = field(default_factory=Followers)
    problem: str = ""  # Why there is no blend.

    def __post_init__(self) -> None:
        self._settle(lambda: training.blend(self.models, self.recipe))

    @classmethod
    def of(cls, project: Project, **settings: Any) -> "Board":
        with st.container(gap=None):
            board = cls(
                training.models_of(project), project.chosen, state.change_recipe, _amend, **settings
            )
        board.redraws_page |= not project.history  # Undo is about to become possible.
        board.redraws_page |= not board.models.has_scored_rows  # Only the saved blend has charts.
        return board

    def _settle(self, make: Callable[[], FittedEnsemble]) -> None:
        try:
            self.followers.latest, self.problem = make(), ""
        except InputError as error:
            self.followers.latest, self.problem = None, str(error)
        self.held: FittedEnsemble | None = None  # The blend under the hand, during a drag.
        self.out_of_fold = self.models.judged(self.recipe)
        self.sliders = self.recipe.blend.sliders(self.out_of_fold, self.blend)

    def require_blend(self) -> FittedEnsemble:
        if self.followers.latest is None:
            raise InputError(self.problem)
        return self.followers.latest

    @property
    def blend(self) -> Blend | None:
        return self.followers.latest.evaluation.blend if self.followers.latest else None

    @property
    def gate(self) -> Gate | None:
        return self.sliders.gate if self.sliders else None

    @property
    def is_fixed(self) -> bool:
        """Whether the blend is one that the sliders cannot express."""
        return self.blend is not None and self.sliders is None

    @property
    def _positions(self) -> Sliders:
        return self.sliders or Sliders(((0.5,) * len(self.models.names),))

    def show(self, name: str, *, picture: bool = True) -> None:
        picture &= self.models.has_scored_rows
        fixed = self.recipe.blend if self.is_fixed else None
        key = key_of(
            "board",
            name,
            self.models.key,
            self.out_of_fold.metric.key,
            self.recipe.threshold if self.out_of_fold.metric.uses_threshold else None,
            self.gate,
            fixed,
            picture,
        )
        components.live(
            "board",
            state.remember(key, lambda: components.with_identity(self._data(name, picture))),
            self,
            has_socket=True,
        )

    def _data(self, name: str, picture: bool) -> Message:
        out_of_fold, target = self.out_of_fold, self.models.target
        metric, palette = out_of_fold.metric, theme.colours(out_of_fold.slots)
        data: Message = {
            "id": name,
            "names": self.models.names,
            "solos": [metric.show_finely(score) for score in self.models.solo_scores(out_of_fold)],
            "metric": metric.title,
            "metricHelp": f"{metric.about} {metric.direction.capitalize()}.",
            "colours": {
                "members": [palette[one] for one in self.models.names],
                "blend": theme.BLENDED,
                "second": theme.RAISES,
            },
            "positive": target.positive if target.is_binary else None,
            "isRegression": not target.classes,
            "isStacked": self.is_fixed,
            "canLearn": self.models.has_scored_rows,
        }
        if self.gate:
            column, stops = (
                self.gate.column(out_of_fold),
                cut_points(self.gate.values(out_of_fold), 100).tolist(),
            )
            data["cuts"] = {"stops": stops, "labels": [column.sides(stop)[0] for stop in stops]}
        fixed = self.require_blend().evaluation.fitted.blended if self.is_fixed else None
        return data | picture_data(self.models, self.gate, fixed) if picture else data

    def _headline(self, ensemble: FittedEnsemble | None, problem: str = "") -> Message:
        if ensemble is None:
            return TUNING | {"problem": problem}
        evaluation = ensemble.evaluation
        metric = evaluation.metric
        if not self.models.has_scored_rows:
            saved = ensemble.expected()
            return SAVED | {"score": metric.show_finely(saved.scores[0])} if saved else UNSCORED
        score = evaluation.score if evaluation.blend.is_cross_fitted else evaluation.tuning_score
        basis = CROSS_FITTED if evaluation.blend.is_cross_fitted else TUNING
        reply: Message = basis | {"score": metric.show_finely(score)}
        if self.marks_goal:
            losses = metric.sign * self.out_of_fold.solo_scores
            goal, rival = (
                metric.show_finely(metric.sign * losses.min()),
                self.models.names[losses.argmin()],
            )
            is_beaten = metric.sign * score < losses.min() and reply["score"] != goal
            reply["goal"] = {
                "isBeaten": bool(is_beaten),
                "text": f"You beat {rival} ({goal})!"
                if is_beaten
                else f"To beat: {goal}, by {rival}",
            }
        return reply

    def preview(self, moved: Message) -> Message:
        ensemble = self.followers.latest
        try:
            if changes := self._changes(moved):
                ensemble = self._by_hand(
                    structs.replace(self.recipe, **changes), "blend" not in changes
                )
        except InputError as error:
            return self._headline(None, str(error))
        reply = self._headline(ensemble, self.problem)
        self.held = ensemble
        return reply | {"followers": self.charts()} if moved.get("wantsCharts") else reply

    def charts(self) -> Message:
        """What the followers need, to catch up with the last move or release."""
        held = self.held
        ensemble = held or self.followers.latest
        return self.followers.updates(ensemble, is_held=held is not None) if ensemble else {}

    def _by_hand(self, recipe: Recipe, holds_blend: bool) -> FittedEnsemble:
        latest = self.followers.latest
        learnt = latest.evaluation.fitted if latest and holds_blend else None
        return replace(blend(self.models, recipe, local.run, learnt), runner=waiting.run)

    def settled(self, is_fresh: bool) -> Message:
        ensemble = self.followers.latest
        positions = self._positions
        names: tuple[str, ...] = ("Weights, and each model's score alone",)
        if self.gate:
            names = self.gate.column(self.out_of_fold).sides(positions.cut)
        elif self.is_fixed:
            names = ("Move a slider to go back to an average",)
        settled = {
            "sides": positions.sides,
            "sideNames": names,
            "cut": positions.cut,
            "sharpness": positions.sharpness,
            "threshold": ensemble.evaluation.threshold if ensemble else 0.5,
        }
        reply = self._headline(ensemble, self.problem) | {"settled": settled}
        return reply if is_fresh else reply | {"followers": self.charts()}

    def on_screen(self) -> Weighted:
        """The weights that the sliders show, as a choice made by hand."""
        weights = np.mean(self._positions.sides, axis=0).tolist()
        by_name = dict(zip(self.models.names, weights, strict=True))
        return Weighted(by_name, self._positions.sharpness)

    def commit(self, moved: Message) -> bool:
        changes, before = self._changes(moved), self.recipe
        gesture = moved.get("gesture")
        save = self.amend if self.amend and gesture and gesture == GESTURE.get() else self.save
        GESTURE.set(gesture)
        save("the weights" if "blend" in changes else "the threshold", **changes)
        after = structs.replace(before, **changes)
        if moved["last"] == "best":
            return True
        had_blend = self.blend is not None
        self.recipe = after
        self._settle(lambda: self._by_hand(after, holds_blend=after.blend == before.blend))
        # Weights that were learnt for one threshold are learnt again for another.
        is_stale = self.out_of_fold.metric.uses_threshold and not after.blend.is_by_hand
        is_same_kind = (type(after.blend), after.blend.is_by_hand, type(after.threshold)) == (
            type(before.blend),
            before.blend.is_by_hand,
            type(before.threshold),
        )
        return self.redraws_page or is_stale or not (is_same_kind and had_blend and self.blend)

    def _changes(self, moved: Message) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        if "threshold" in moved["touched"]:
            changes["threshold"] = float(moved["threshold"])
        if set(moved["touched"]) - {"threshold"}:
            changes["blend"] = self._method_for(moved)
        return changes

    def _method_for(self, moved: Message) -> BlendMethod:
        is_best, method = moved["last"] == "best", self.recipe.blend
        sides = [
            dict(zip(self.models.names, map(float, one), strict=False)) for one in moved["sides"]
        ]
        if not self.gate:
            return Optimised() if is_best else Weighted(sides[0], float(moved.get("sharpness", 1)))
        if is_best and not method.is_by_hand and "cut" not in moved["touched"]:
            return method  # Its gate and weights are the best already.
        below, above = (None, None) if is_best else (sides[0], sides[-1])
        asked = named(self.gate, self.out_of_fold)
        return Conditional(asked.column, asked.model, float(moved["cut"]), below, above)
