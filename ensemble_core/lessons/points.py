"""Points on the unit square, for the playground: made up, drawn by hand, or taken from a table."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.columns import position_of
from ensemble_core.dataset.dataset import Dataset

Shape = Literal["moons", "circles", "xor", "spiral", "blobs", "surface", "blank", "table"]
SHAPES = {
    "moons": "Moons",
    "circles": "Circles",
    "xor": "XOR",
    "spiral": "Spiral",
    "blobs": "Blobs",
    "surface": "Surface",
    "blank": "Blank",
}
ERASE, ERASER_RADIUS = 2, 0.05
MOST_DRAWN = 500
MOST_STROKES = 2000  # With the eraser's, before `without_idle` drops most of those.
FRESH_POINTS = 1000
HELD_OUT_EVERY = 4


@dataclass(frozen=True)
class Points:
    places: np.ndarray  # (points, 2)
    values: np.ndarray  # 0 or 1 for classes, and from about 0 to 1 for a surface.
    is_number: bool = False
    about: str = ""  # What the colours stand for.

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: np.ndarray) -> "Points":
        return replace(self, places=self.places[index], values=self.values[index])

    def split(self) -> tuple["Points", "Points"]:
        """Points to learn from, and points to keep fresh, where no more can be made up."""
        is_fresh = np.arange(len(self)) % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
        return self[~is_fresh], self[is_fresh]

    def with_strokes(self, strokes: bytes) -> "Points":
        """Each stroke is three bytes: across, up, and a class to add or ERASE."""
        lines = _lines(strokes)
        erased_by = self._erased_by(lines)
        is_drawn = lines[:, 2] < ERASE
        places = np.vstack([self.places, lines[:, :2] / 255])
        stays = (erased_by < 0) & np.append(np.ones(len(self), bool), is_drawn)
        return replace(
            self, places=places[stays], values=np.append(self.values, lines[:, 2])[stays]
        )

    def without_idle(self, strokes: bytes) -> bytes:
        """The same drawing, without points that were erased and erasers that took only those."""
        lines = _lines(strokes)
        own, drawn = np.split(self._erased_by(lines), [len(self)])
        is_needed = np.where(lines[:, 2] < ERASE, drawn < 0, np.isin(range(len(lines)), own))
        return bytes(lines[is_needed].tobytes())

    def _erased_by(self, lines: np.ndarray) -> np.ndarray:
        """For each point and then each stroke: the first later eraser to reach it, or -1."""
        places = np.vstack([self.places, lines[:, :2] / 255])
        found = np.full(len(places), -1)
        for at in np.flatnonzero(lines[:, 2] >= ERASE)[::-1]:
            earlier = places[: len(self) + at]
            is_near = np.linalg.norm(earlier - places[len(self) + at], axis=1) <= ERASER_RADIUS
            found[np.flatnonzero(is_near)] = at
        return found


def _lines(strokes: bytes) -> np.ndarray:
    return np.frombuffer(strokes[: len(strokes) // 3 * 3], np.uint8).reshape(-1, 3)


def made_up(shape: Shape, count: int, noise: float, seed: int) -> Points:
    random = np.random.default_rng(seed)
    count *= shape != "blank"
    side, along, anywhere = np.arange(count) % 2, random.random(count), random.random((count, 2))
    if shape == "surface":
        height = 0.5 + 0.4 * np.sin(7 * anywhere[:, 0]) * np.cos(5 * anywhere[:, 1])
        return Points(anywhere, height + random.normal(0, 0.4 * noise, count), True)
    if shape == "moons":
        places = (np.exp(1j * np.pi * along) - 0.5 - 0.25j) * (0.52 - 1.04 * side)
    elif shape == "circles":
        places = np.exp(2j * np.pi * along) * (0.72 - 0.42 * side)
    elif shape == "spiral":
        places = np.exp(1j * np.pi * (2.6 * along**0.6 + side)) * (0.08 + 0.82 * along**0.6)
    elif shape == "blobs":
        places = (0.3 + 0.2j) * (1 - 2 * side) + random.normal(0, 0.14, (count, 2)) @ [1, 1j]
    else:
        places = (1.8 * anywhere - 0.9) @ np.array([1, 1j])
        side = (places.real * places.imag > 0).astype(int)
    flat = np.column_stack([places.real, places.imag]) + random.normal(0, 0.4 * noise, (count, 2))
    return Points((0.5 + flat / 2).clip(0, 1), side.astype(float))


def from_table(dataset: Dataset, across: str, up: str, count: int) -> Points:
    """Two columns of some training rows. Of many classes, the commonest stands against the rest."""
    rows = np.random.default_rng(0).permutation(dataset.scored)
    places = dataset.rows[rows].values[
        :, [position_of(dataset.columns, name) for name in (across, up)]
    ]
    rows, places = (one[np.isfinite(places).all(axis=1)][:count] for one in (rows, places))
    if not len(rows):
        raise InputError(f"No row has both {across} and {up}. Choose other columns.")
    y, target = dataset.y[rows], dataset.target
    if not target.classes:
        return Points(_spread(places), _spread(y), True, f"Orange is high {target.name}.")
    orange = target.positive if target.is_binary else np.bincount(y).argmax()
    return Points(
        _spread(places), (y == orange).astype(float), False, f"Orange is {target.classes[orange]}."
    )


def _spread(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.005, 0.995], axis=0)
    return np.asarray(
        (0.03 + 0.94 * (values - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    )
