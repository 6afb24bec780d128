"""The fitted form of a neural net. A linear model is a net with no hidden layer."""

from itertools import pairwise

import numpy as np
from msgspec import structs

from ensemble_core.base.compiling import compiled
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Fitted, Link, bias_corrected_link

CHUNK_ROWS = 4096


class NetModel(Fitted, frozen=True, tag="net"):
    encoder: Encoder
    sizes: tuple[int, ...]  # Inputs, each hidden layer, outputs.
    parameters: np.ndarray  # Layer by layer: an (inputs, outputs) matrix, then a row of biases.
    link: Link
    curves: dict[str, np.ndarray] = {}

    def __post_init__(self) -> None:
        require(len(self.sizes) > 1 and min(self.sizes) > 0)
        require(self.sizes[0] == len(self.encoder) and self.sizes[-1] == len(self.link.shift))
        require_array(self.parameters, np.float32, (count_parameters(self.sizes),))
        require(np.isfinite(self.parameters).all())

    def predict(self, rows: Rows) -> np.ndarray:
        raw = np.empty((len(rows), self.sizes[-1]))
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            raw[chunk] = forward(
                self.encoder(rows if len(rows) <= CHUNK_ROWS else rows[chunk]),
                self.sizes,
                self.parameters,
            )
        return self.link(raw)

    def layers(self) -> list[np.ndarray]:
        return split_layers(self.sizes, self.parameters)

    @property
    def view(self) -> str:
        return "net" if self.sizes[1:-1] else "linear"

    def bias_corrected(self, training: TrainingSet) -> "NetModel":
        if self.link.kind != "exp":
            return self
        sample = training.at_most(CHUNK_ROWS, 0)
        return structs.replace(
            self, link=bias_corrected_link(self.link, sample, self.predict(sample.rows)[:, 0])
        )


def count_parameters(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def split_layers(sizes: tuple[int, ...], parameters: np.ndarray) -> list[np.ndarray]:
    """Views shaped (inputs + 1, outputs), whose last row holds the biases."""
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in pairwise(sizes)])
    pieces = np.split(parameters, ends[:-1])
    return [piece.reshape(-1, outputs) for piece, outputs in zip(pieces, sizes[1:], strict=True)]


def forward(values: np.ndarray, sizes: tuple[int, ...], parameters: np.ndarray) -> np.ndarray:
    for depth, layer in enumerate(split_layers(sizes, parameters)):
        sums = np.empty((len(values), layer.shape[1]), np.float32)
        _apply_layer(values, layer, depth < len(sizes) - 2, sums)
        values = sums
    return values


@compiled(inline="always")
def activate(value: np.float32) -> np.float32:
    """Hard swish: a smooth bend with no exponential to compute."""
    return value * min(
        max(value * np.float32(1 / 6) + np.float32(0.5), np.float32(0)), np.float32(1)
    )


@compiled
def _apply_layer(values: np.ndarray, layer: np.ndarray, is_hidden: bool, out: np.ndarray) -> None:
    # Not BLAS, whose rounding depends on the batch: a row must score the same alone.
    inputs, units = values.shape[1], layer.shape[1]
    active = np.empty(inputs + 4, np.uint32)
    amounts = np.empty(inputs + 4, np.float32)
    for row in range(len(values)):
        count = 0
        for at in range(inputs):
            active[count], amounts[count] = at, values[row, at]
            count += values[row, at] != 0
        for at in range(count, count + 4):
            active[at], amounts[at] = 0, 0
        sums = out[row]
        for unit in range(units):
            sums[unit] = layer[inputs, unit]
        for at in range(0, count, 4):
            a, b, c, d = amounts[at], amounts[at + 1], amounts[at + 2], amounts[at + 3]
            i, j, k, m = active[at], active[at + 1], active[at + 2], active[at + 3]
            for unit in range(units):
                sums[unit] += (
                    a * layer[i, unit]
                    + b * layer[j, unit]
                    + c * layer[k, unit]
                    + d * layer[m, unit]
                )
        if is_hidden:
            for unit in range(units):
                sums[unit] = activate(sums[unit])
