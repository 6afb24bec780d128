"""The Python half of the playground: it retrains what a move changed, and scores the blend."""

import base64
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec
import numpy as np
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Optimised
from ensemble_core.blends.blend import Blend, Weights
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.blends.stacking import Stacking
from ensemble_core.dataset.columns import Rows
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import playground, points
from ensemble_core.lessons.playground import MEMBERS, Sample, Scene
from ensemble_core.lessons.points import Points
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import components
from ensemble_core.ui.widgets.components import Message

MEMBER_SETTINGS = (("depth",), ("trees",), ("rounds", "rate"), ("hidden", "epochs"))
PLAYED = ("trees", "rounds", "epochs")


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(
        (255 * np.clip(values, 0, 1)).round().astype(np.uint8).tobytes()
    ).decode()


def _packed_points(some: Points) -> str:
    return _packed(np.column_stack([some.places, some.values]))


@dataclass
class Maps:
    scene: Scene
    save: Callable[[Scene], object]
    members: tuple[int, ...] = (0, 1, 2, 3)
    own: Callable[[int], Points] | None = None  # So many points of the visitor's table.
    table: str = ""  # What a link calls that table.
    moved: Message = field(default_factory=dict)  # The last release.

    def show(
        self,
        id_: str,
        *,
        settings: Collection[str] = tuple(playground.SETTINGS),
        buttons: Collection[str] = (),
        is_open: bool = False,
    ) -> None:
        """`is_open` adds the choice of data and the pens. With one member there is no blend."""

        def described(names: Iterable[str]) -> list[Message]:
            return [
                {
                    "name": name,
                    "title": playground.SETTINGS[name][0],
                    "stops": list(playground.SETTINGS[name][1]),
                    "plays": name in PLAYED,
                }
                for name in names
                if name in settings
            ]

        data = {
            "id": id_,
            "side": playground.SIDE,
            "members": [
                {
                    "at": at,
                    "name": MEMBERS[at],
                    "colour": theme.MODELS[at],
                    "settings": described(MEMBER_SETTINGS[at]),
                }
                for at in self.members
            ],
            "settings": described(("noise", "size")),
            "shapes": points.SHAPES | ({"table": "My table"} if self.own else {})
            if is_open
            else None,
            "buttons": list(buttons),
            "isBlended": "weights" in settings or is_open,
            "mostStrokes": points.MOST_STROKES,
            "mostDrawn": points.MOST_DRAWN,
            "whenFull": f"{points.MOST_DRAWN} drawn points is the most. Erase some to draw more.",
            "colours": [theme.LOWERS, theme.RAISES],
        }
        components.live("maps", components.with_identity(data), self)

    def _own(self, scene: Scene) -> Points | None:
        return self.own(scene.size) if self.own and scene.shape == "table" else None

    def _sample(self, scene: Scene) -> Sample:
        return Sample.of(scene, self._own(scene))

    def _each(self, scene: Scene, sample: Sample) -> np.ndarray:
        sample.require_enough()
        models = [scene.models[at] for at in self.members]
        return np.array(
            [
                state.remember(key_of("map", sample.key, one), partial(sample.predictions, one))
                for one in models
            ]
        )

    def _learnt(self, scene: Scene, sample: Sample, method: BlendMethod) -> Blend:
        models = [scene.models[at] for at in self.members]
        return state.remember(
            key_of("map blend", sample.key, models, method),
            lambda: method.learn(sample.out_of_fold(models)).blend,
        )

    def _blend(self, scene: Scene, sample: Sample) -> Blend:
        if scene.stacked:
            return self._learnt(scene, sample, Stacking())
        return Weights(tuple(scene.weights[at] for at in self.members))

    def _reply(self, scene: Scene, moved: Message) -> Message:
        sample = self._sample(scene)
        key = key_of(sample.key, scene.models, scene.stacked)
        is_own = scene.shape in ("blank", "table")
        reply: Message = {
            "key": key,
            "legend": f"{sample.fresh.about} Hollow points are kept fresh." * is_own
            + " Faded ones are not in this draw." * bool(sample.undrawn),
        }
        if moved.get("has") != key:  # A change of weights alone is mixed by the browser.
            reply["points"] = _packed_points(sample.training)
            reply["heldOut"] = _packed_points(sample.fresh) if is_own else ""
            reply["undrawn"] = _packed_points(sample.undrawn)
            reply["maps"] = []
        try:
            each = self._each(scene, sample)
            if "maps" in reply:
                reply["maps"] = [_packed(one[: len(playground.GRID), -1]) for one in each]
            blend = self._blend(scene, sample)
            blended = blend(each, sample.everywhere)
        except InputError as error:
            return reply | {"problem": str(error)}
        form = "{:.3f}" if sample.training.is_number else "{:.1%}"
        reply["scores"] = [
            [form.format(score) for score in sample.scores(one)] for one in (*each, blended)
        ]
        reply["measure"] = "Error" if sample.training.is_number else "Right"
        if scene.stacked:
            reply["stacked"] = {
                "map": _packed(blended[: len(playground.GRID), -1]),
                "trust": playground.trust(blend, each, sample.everywhere).tolist(),
            }
        if moved.get("last") == "resample":
            reply["bars"] = self._bars(scene, sample, blend)
        return reply

    def _bars(self, scene: Scene, sample: Sample, blend: Blend) -> list[tuple[float, float]]:
        answers = []
        for seed in range(1, playground.RESAMPLES + 1):
            again = structs.replace(scene, seed=seed)
            with suppress(InputError):  # A draw from a handful of points may hold one colour only.
                each = self._each(again, self._sample(again))[:, -len(sample.fresh) :]
                answers.append(
                    np.vstack([each, blend(each, Rows(sample.fresh.places))[None]])[..., -1]
                )
        return (
            [playground.bias_and_variance(one, sample.fresh) for one in np.swapaxes(answers, 0, 1)]
            if answers
            else []
        )

    def preview(self, moved: Message) -> Message:
        return self._reply(msgspec.convert(moved["scene"], Scene), moved)

    def commit(self, moved: Message) -> bool:
        before, scene = self.scene, msgspec.convert(moved["scene"], Scene)
        strokes = (self._own(scene) or scene.points).without_idle(scene.strokes)
        table = self.table if scene.shape == "table" else ""
        scene = structs.replace(scene, strokes=strokes, table=table)
        if moved["last"] == "best":
            with suppress(InputError):  # The reply says why.
                (sample := self._sample(scene)).require_enough()
                learnt = self._learnt(scene, sample, Optimised()).average_shares or ()
                shares = dict(zip(self.members, learnt, strict=True))
                scene = structs.replace(
                    scene,
                    weights=tuple(round(shares.get(at, 0.0), 2) for at in range(len(MEMBERS))),
                )
        self.scene, self.moved = scene, moved
        self.save(scene)
        # A table's columns are chosen on the page, which also says if the link was for another.
        return "table" in {before.shape} ^ {scene.shape} or before.table != scene.table

    def settled(self, is_fresh: bool) -> Message:
        whole = msgspec.to_builtins(structs.asdict(self.scene))
        return self._reply(self.scene, {} if is_fresh else self.moved) | {"settled": whole}
