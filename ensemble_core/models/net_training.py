"""Backpropagation and AdamW, compiled: on small tables a Python loop is most of the cost."""

import numpy as np

from ensemble_core.base.compiling import compiled
from ensemble_core.models.net_model import activate

SQUARED, LOGISTIC, SOFTMAX, ABSOLUTE, POISSON = range(5)
LOSSES = {
    "logit": LOGISTIC,
    "softmax": SOFTMAX,
    "absolute": ABSOLUTE,
    "relative": ABSOLUTE,
    "counts": POISSON,
}
CORNER = 0.1  # Absolute loss is rounded within this many standard deviations of zero.
ONE, ZERO = np.float32(1), np.float32(0)
fast = compiled(fastmath=True, error_model="numpy")


@fast
def _matrix(flat: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    return flat[start : start + rows * columns].reshape((rows, columns))


@fast
def _output_errors(raw: np.ndarray, y: np.ndarray, loss_kind: int) -> float:
    """Overwrite raw outputs with the mean loss's slope. Returns that loss."""
    loss, share = 0.0, np.float32(1 / len(raw))
    for row in range(len(raw)):
        if loss_kind == SQUARED:
            error = raw[row, 0] - y[row]
            loss += error * error / 2
            raw[row, 0] = error * share
        elif loss_kind == ABSOLUTE:
            error = raw[row, 0] - y[row]
            size = np.sqrt(error * error + CORNER * CORNER)
            loss += size
            raw[row, 0] = error / size * share
        elif loss_kind == POISSON:
            expected = np.exp(min(raw[row, 0], 8.0))
            loss += expected - y[row] * raw[row, 0]
            raw[row, 0] = (expected - y[row]) * share
        elif loss_kind == LOGISTIC:
            chance = 1 / (1 + np.exp(-min(max(raw[row, 0], -30.0), 30.0)))
            loss -= np.log(chance if y[row] else 1 - chance)
            raw[row, 0] = (chance - y[row]) * share
        else:
            top, total = raw[row, 0], ZERO
            for output in range(raw.shape[1]):
                top = max(top, raw[row, output])
            for output in range(raw.shape[1]):
                raw[row, output] = np.exp(max(raw[row, output] - top, np.float32(-30)))
                total += raw[row, output]
            loss -= np.log(raw[row, int(y[row])] / total)
            for output in range(raw.shape[1]):
                raw[row, output] *= share / total
            raw[row, int(y[row])] -= share
    return loss / len(raw)


@fast
def loss_and_gradient(
    y: np.ndarray,
    loss_kind: int,
    sizes: np.ndarray,
    parameters: np.ndarray,
    signals: np.ndarray,
    slopes: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """One batch's mean loss. `signals` starts with its inputs; `gradient` gets the result."""
    rows, last = len(y), len(sizes) - 2
    start, offset = 0, 0  # Into the parameters, and into the signals.
    for layer in range(last + 1):
        inputs, units = sizes[layer], sizes[layer + 1]
        sums = _matrix(signals, offset + rows * inputs, rows, units)
        np.dot(
            _matrix(signals, offset, rows, inputs), _matrix(parameters, start, inputs, units), sums
        )
        start, offset = start + (inputs + 1) * units, offset + rows * inputs
        biases = parameters[start - units : start]
        for row in range(rows):
            for unit in range(units):
                sums[row, unit] += biases[unit]
        if layer < last:
            values, bends = signals[offset : offset + rows * units], slopes[offset:]
            for at in range(len(values)):
                value = values[at]
                slope = value * np.float32(1 / 3) + np.float32(0.5)
                bends[at] = ZERO if value < -3 else ONE if value > 3 else slope
                values[at] = activate(value)

    loss = _output_errors(_matrix(signals, offset, rows, sizes[-1]), y, loss_kind)
    for layer in range(last, -1, -1):
        inputs, units = sizes[layer], sizes[layer + 1]
        errors = _matrix(signals, offset, rows, units)
        biases = gradient[start - units : start]
        start, offset = start - (inputs + 1) * units, offset - rows * inputs
        below = _matrix(signals, offset, rows, inputs)
        np.dot(below.T, errors, _matrix(gradient, start, inputs, units))
        for unit in range(units):
            biases[unit] = 0
        for row in range(rows):
            for unit in range(units):
                biases[unit] += errors[row, unit]
        if layer:  # The layer's signals are spent, so its errors take their place.
            np.dot(errors, _matrix(parameters, start, inputs, units).T, below)
            values, bends = signals[offset : offset + rows * inputs], slopes[offset:]
            for at in range(len(values)):
                values[at] *= bends[at]
    return loss


@fast
def run_batches(
    encoded: np.ndarray,
    y: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    loss_kind: int,
    sizes: np.ndarray,
    state: np.ndarray,
    decay: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Take one step for each row of `batches`.

    `state` holds the parameters, their running average, Adam's two moments and the gradient.
    """
    parameters, average, first, second, gradient = state[0], state[1], state[2], state[3], state[4]
    inputs = _matrix(scratch[0], 0, batches.shape[1], sizes[0])
    batch_y = scratch[2][: batches.shape[1]]
    for step in range(len(batches)):
        for row in range(batches.shape[1]):
            source = encoded[batches[step, row]]
            batch_y[row] = y[batches[step, row]]
            for at in range(len(source)):
                inputs[row, at] = source[at]
        loss_and_gradient(batch_y, loss_kind, sizes, parameters, scratch[0], scratch[1], gradient)
        rate, pull = np.float32(rates[step]), np.float32(1 / len(batches))
        for at in range(len(parameters)):
            # The tiny constant keeps an idle weight's moments out of slow subnormal numbers.
            slope = gradient[at] + np.float32(1e-12)
            first[at] += np.float32(0.1) * (slope - first[at])
            second[at] += np.float32(0.02) * (slope * slope - second[at])
            move = first[at] / np.sqrt(second[at] + np.float32(1e-14))
            parameters[at] -= rate * (move + decay[at] * parameters[at])
            average[at] += pull * (parameters[at] - average[at])
