"""Find the average with the lowest loss."""

import numpy as np

from ensemble_core import scoring

NEWTON_STEPS = 30


def best_weights(actual: np.ndarray, y: np.ndarray, is_regression: bool) -> np.ndarray:
    """Shares for (members, rows) of `scoring.of_actual`. They are at least zero and sum to one."""
    if is_regression:
        errors = actual - y
        return _lowest_on_simplex(errors @ errors.T)
    chances = np.maximum(actual, scoring.FLOOR)
    weights = np.full(len(actual), 1 / len(actual))
    loss = -np.log(weights @ chances).mean()
    for _ in range(NEWTON_STEPS):
        # To second order, log loss is least squares: each row's ratio to its present chance
        # is pulled towards 2.
        ratios = chances / (weights @ chances) - 2
        step = _lowest_on_simplex(ratios @ ratios.T) - weights
        for size in (1, 0.5, 0.1, 0):
            tried = -np.log((weights + size * step) @ chances).mean()
            if tried <= loss:
                break
        weights, gain, loss = np.maximum(weights + size * step, 0), loss - tried, tried
        if gain < 1e-9:
            break
    weights[weights < 1e-6] = 0
    return np.asarray(weights / weights.sum())


def _lowest_on_simplex(gram: np.ndarray) -> np.ndarray:
    """Minimise w'Gw over shares w. Solved exactly, as non-negative least squares."""
    from scipy.optimize import nnls  # Late: it is slow to import.

    values, vectors = np.linalg.eigh(gram / (np.median(gram.diagonal()) or 1))
    # The tiny ridge gives identical members equal shares.
    root = np.sqrt(np.maximum(values, 0) + 1e-10)[:, None] * vectors.T
    weights, _ = nnls(np.vstack([root, np.ones(len(gram))]), np.eye(len(gram) + 1)[-1])
    return np.asarray(weights / weights.sum())
