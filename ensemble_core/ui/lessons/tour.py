"""The ten-minute tour: five steps in the playground."""

from collections.abc import Callable

from msgspec import structs

from ensemble_core.lessons.playground import Scene
from ensemble_core.ui.lessons.frame import Lesson, Slide
from ensemble_core.ui.lessons.maps import Maps
from ensemble_core.ui.session.state import Kept

SCENES = Kept[Scene | None]("tour", None)
ONE_TREE = Scene("circles", noise=0.6, depth=14)
MANY_TREES = structs.replace(ONE_TREE, trees=50)
FIRST_ROUNDS = structs.replace(ONE_TREE, rounds=3, rate=0.3)
MIXED = Scene(
    "surface", noise=0.2, size=150, depth=8, rounds=70, hidden=3, epochs=50, weights=(1, 0, 0, 0)
)
UNEVEN = Scene(shape="spiral", noise=0.15, size=300, depth=2, rounds=3, hidden=24, epochs=200)


def _maps(
    id_: str, start: Scene, members: tuple[int, ...], settings: tuple[str, ...], *buttons: str
) -> Callable[[], None]:
    def draw() -> None:
        scene = SCENES.get(id_) or start
        Maps(scene, lambda changed: SCENES.set(changed, id_), members).show(
            f"tour-{id_}", settings=settings, buttons=buttons
        )

    return draw


TOUR = Lesson(
    "The ten-minute tour",
    (
        Slide(
            "One tree learns the noise",
            "It gets all of these points right, but not fresh ones. Lower its depth. "
            "Where does it do best on fresh points?",
            _maps("tree", ONE_TREE, (0,), ("depth",)),
        ),
        Slide(
            "Many trees agree",
            "Each tree of a forest sees its own draw of the points. Press Resample: "
            "the tree jumps, and the forest moves less.",
            _maps(
                "forest",
                structs.replace(MANY_TREES, weights=(0, 1, 0, 0)),
                (0, 1),
                ("trees",),
                "resample",
            ),
        ),
        Slide(
            "Boosting corrects itself",
            "Each round adds a small tree that works on what is still wrong. Press ▶. "
            "Can there be too many rounds?",
            _maps("boosting", FIRST_ROUNDS, (2,), ("rounds", "rate")),
        ),
        Slide(
            "Different mistakes blend away",
            "These models go wrong in different places. Drag the weights. "
            "Can a mix have less error than each of them?",
            _maps("blend", MIXED, (0, 2, 3), ("weights",), "best"),
        ),
        Slide(
            "A stacker learns whom to trust",
            "A stacker is one more model. It watches the others on points that they did not "
            "learn from, and sets the weights.",
            _maps("stack", UNEVEN, (0, 2, 3), ("weights",), "stack"),
        ),
    ),
    ("playground", "Open the playground"),
)
