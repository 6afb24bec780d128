"""Penalised logistic, softmax and Poisson regression, by L-BFGS.

The search stops early on purpose. scikit-learn would warn of that, and a warning cannot be
silenced in one thread alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

MOST_ITERATIONS = 100
# From raw sums and targets, both (rows, outputs): each row's loss, and the predictions.
Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def logistic_loss(raw: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    decayed = np.exp(-abs(raw))
    losses = np.log1p(decayed) + np.maximum(raw, 0) - targets * raw
    return losses[:, 0], np.where(raw > 0, 1, decayed) / (1 + decayed)


def softmax_loss(raw: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    raw = raw - raw.max(axis=1, keepdims=True)
    odds = np.exp(raw)
    totals = odds.sum(axis=1)
    return np.log(totals) - np.einsum("ij,ij->i", targets, raw), odds / totals[:, None]


def poisson_loss(raw: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = np.exp(np.minimum(raw, 50))
    return (means - targets * raw)[:, 0], means


def fit_glm(
    inputs: Any,
    targets: np.ndarray,
    weights: np.ndarray | None,
    loss: Loss,
    penalty: float,
    tolerance: float = 3e-4,
) -> np.ndarray:
    """Coefficients for dense or sparse inputs, shaped (inputs + 1, outputs), biases last.

    It minimises the summed loss plus `penalty` / 2 times the squared coefficients.
    """
    from scipy.optimize import minimize  # Late: it is slow to import.

    rows, outputs = targets.shape
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    strength = penalty / rows

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        layer = flat.reshape(-1, outputs)
        coefficients = layer[:-1]
        raw = inputs @ coefficients.astype(inputs.dtype) + layer[-1]
        losses, predictions = loss(raw, targets)
        errors = (predictions - targets) * shares[:, None]
        slopes = inputs.T @ errors.astype(inputs.dtype) + strength * coefficients
        total = shares @ losses + strength / 2 * np.vdot(coefficients, coefficients)
        return float(total), np.vstack([slopes, errors.sum(axis=0)]).ravel()

    start = np.zeros((inputs.shape[1] + 1) * outputs)
    options = {"maxiter": MOST_ITERATIONS, "maxls": 50, "gtol": tolerance, "ftol": 1e-14}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(-1, outputs))
