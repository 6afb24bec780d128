"""The smile detector: a face is 12 pixels, and the net is 12 weights."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.metrics.for_classes import FLOOR
from ensemble_core.sentiment.classifier import chance

PIXELS = 12
ROUNDS = 100
RATE = 0.62
SMALL_NUDGE = 0.01
Face = tuple[str, bool]  # Pixels row by row, and whether the answer is yes.

FLAT = "101000000111"
WORKSHOP_FACES: tuple[Face, ...] = (
    ("101000101111", True),
    ("101000111101", False),
    (FLAT, False),
    ("101000101010", True),
)
VALIDATION_FACE: Face = ("101000110111", False)
# Raising the mouth's corners must add 2 to the flat face and 0 to this one. No weights do both.
FROWN: Face = ("101000010101", False)
WORKSHOP_WEIGHTS = (-0.5, 0, -0.5, 0, 0, 0, 2.2, -2.5, 2.2, -1.6, 1.9, -1.6)
# A wink is one open eye, but not two: no weighted sum can say that.
WINKS: tuple[Face, ...] = tuple(
    (f"{left}0{right}000{mouth}", left != right)
    for mouth in ("101010", "000111")
    for left in (0, 1)
    for right in (0, 1)
)
WINK_ROUNDS = 600


def pixels(face: str) -> np.ndarray:
    return np.array(list(face), float)


@dataclass(frozen=True)
class Faces:
    """Labelled faces, and a net that is judged on them: with a sigmoid, or aiming at ±1."""

    faces: tuple[Face, ...]
    sigmoid: bool

    @property
    def inputs(self) -> np.ndarray:
        return np.array([pixels(face) for face, _ in self.faces])

    @property
    def targets(self) -> np.ndarray:
        return np.array(
            [1.0 if is_yes else 0.0 if self.sigmoid else -1.0 for _, is_yes in self.faces]
        )

    def outputs(self, weights: np.ndarray) -> np.ndarray:
        """For (..., 12) weights, each face's output."""
        sums = weights @ self.inputs.T
        return np.asarray(chance(sums) if self.sigmoid else sums)

    def error(self, weights: np.ndarray) -> np.ndarray:
        """The mean distance between output and label."""
        return np.asarray(abs(self.outputs(weights) - self.targets).mean(axis=-1))

    def loss(self, weights: np.ndarray) -> np.ndarray:
        """What training lowers: log loss with a sigmoid, and the error without."""
        if not self.sigmoid:
            return self.error(weights)
        right = 1 - abs(self.outputs(weights) - self.targets)
        return np.asarray(-np.log(np.maximum(right, FLOOR)).mean(axis=-1))

    @property
    def nudge(self) -> float:
        return SMALL_NUDGE if self.sigmoid else 1.0

    def nudged(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The change in loss when each weight alone goes up, and when it goes down."""
        nudges, now = self.nudge * np.eye(PIXELS), self.loss(weights)
        return self.loss(weights + nudges) - now, self.loss(weights - nudges) - now

    def moves(self, weights: np.ndarray) -> np.ndarray:
        """One round's changes, which are all applied at once."""
        up, down = self.nudged(weights)
        if self.sigmoid:
            return np.asarray(-RATE * (up - down) / (2 * self.nudge))
        return np.asarray(np.sign(down - up) * (np.minimum(up, down) < -1e-12))

    def train(self) -> np.ndarray:
        """The weights after each round, from zero. Shaped (rounds + 1, 12)."""
        history = [np.zeros(PIXELS)]
        for _ in range(ROUNDS):
            history.append(history[-1] + self.moves(history[-1]))
        return np.array(history)

    def can_fit_exactly(self) -> bool:
        """Whether any weights hit every ±1 target."""
        weights = np.linalg.lstsq(self.inputs, self.targets)[0]
        return bool(np.allclose(self.inputs @ weights, self.targets))


def hidden_gradients(
    faces: Faces, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A net with one tanh layer: its outputs, and the log loss's slope for each layer."""
    inputs = faces.inputs
    hidden = np.tanh(inputs @ first)
    outputs = chance(hidden @ second)
    errors = (outputs - faces.targets) / len(inputs)
    return outputs, inputs.T @ (np.outer(errors, second) * (1 - hidden**2)), hidden.T @ errors


def learn_winks(hidden: int) -> np.ndarray:
    """Each wink face's output after each round. With no hidden units, this is the single layer."""
    faces, random = Faces(WINKS, sigmoid=True), np.random.default_rng(0)
    weights, first, second = (
        random.normal(0, 1, PIXELS),
        random.normal(0, 0.5, (PIXELS, hidden)),
        random.normal(0, 0.5, hidden),
    )
    history = []
    for _ in range(WINK_ROUNDS + 1):
        if hidden:
            outputs, first_slope, second_slope = hidden_gradients(faces, first, second)
            first, second = first - RATE * first_slope, second - RATE * second_slope
        else:
            outputs, weights = faces.outputs(weights), weights + faces.moves(weights)
        history.append(outputs)
    return np.array(history)
