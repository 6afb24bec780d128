"""Find the average with the best score."""

import itertools
from dataclasses import replace

import numpy as np

from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.metrics.for_classes import FLOOR
from ensemble_core.metrics.targets import Targets, actual_class_output

NEWTON_STEPS = 30
CLIMB_ROWS, CLIMB_CELLS = 30_000, 100_000
CLIMB_STEPS = (0.3, 0.12, 0.04)
# A gain in log likelihood that one free number seldom makes by chance.
WORTH_A_PARAMETER = 2.0
SMALLEST_GAIN = 0.002  # As a share of the loss. A plain average is easier to explain and to draw.
MERIT_POWER, SMALLEST_HEDGE = 16, 0.02
FORECAST_POWER, FORECAST_HEDGE = 8, 2.5  # A few backtests say little, so most goes by merit.
SHARPNESS_RANGE = (0.5, 3.0)


def best_weights(out_of_fold: OutOfFold) -> np.ndarray:
    """One share a member. They are at least zero and add up to one."""
    weights = _by_irls(out_of_fold.smoothed)
    if not out_of_fold.metric.has_row_losses:
        most = min(CLIMB_ROWS, max(2000, CLIMB_CELLS // out_of_fold.target.outputs))
        step = len(out_of_fold) // most + 1
        weights = _by_coordinate_search(out_of_fold[np.arange(0, len(out_of_fold), step)], weights)
    weights[weights < 1e-6] = 0
    return np.asarray(weights / weights.sum())


def weights_for_later_rows(out_of_fold: OutOfFold) -> np.ndarray:
    """A few stretches of time are few cases, however many rows they hold.

    So each fold counts by how recent it is, not by how large its errors are. For a number, half of
    the weight then goes by each member's own loss (after Bates and Granger 1969).
    """
    smoothed = out_of_fold.smoothed
    shares = smoothed.targets.shares
    losses = smoothed.metric.row_losses(smoothed.targets, smoothed.reduced)
    row_weights = shares * (out_of_fold.fold + 1.0)
    for fold in np.unique(out_of_fold.fold):
        rows = out_of_fold.fold == fold
        usual = np.median(losses[:, rows] @ shares[rows]) / max(shares[rows].sum(), 1e-300)
        row_weights[rows] /= usual or 1
    reweighed = replace(out_of_fold, targets=replace(out_of_fold.targets, weights=row_weights))
    # A user's own metric may take no row weights.
    weights = best_weights(reweighed if out_of_fold.metric.is_built_in else out_of_fold)
    if out_of_fold.target.classes or not out_of_fold.metric.has_row_losses:
        return weights
    scores = smoothed.metric.from_mean(losses @ row_weights / row_weights.sum()) + 1e-300
    merits = (scores.min() / scores) ** (FORECAST_POWER if out_of_fold.past else MERIT_POWER)
    weights += merits / merits.sum() * (FORECAST_HEDGE if out_of_fold.past else 1)
    weights *= 2 / weights.sum()
    weights[weights < SMALLEST_HEDGE] = 0
    return np.asarray(weights / weights.sum())


def _by_irls(out_of_fold: OutOfFold) -> np.ndarray:
    """Iteratively reweighted least squares, with a line search."""
    targets, lines = out_of_fold.targets, out_of_fold.reduced
    weights = np.full(len(lines), 1 / len(lines))
    loss = out_of_fold.loss(blend := out_of_fold.average(weights))
    for _ in range(NEWTON_STEPS):
        response, row_weights = out_of_fold.metric.irls_terms(targets, blend)
        gaps = (lines - response).reshape(len(lines), len(targets), -1)
        gaps *= np.sqrt(row_weights * targets.shares)[:, None]
        gaps = gaps.reshape(len(lines), -1)
        step = _minimise_on_simplex(gaps @ gaps.T) - weights
        for size in (1, 0.5, 0.1, 0):
            if (
                tried := out_of_fold.loss(blend := out_of_fold.average(weights + size * step))
            ) <= loss:
                break
        weights, gain, loss = np.maximum(weights + size * step, 0), loss - tried, tried
        if not gain > 1e-8 * abs(loss) or np.isscalar(
            row_weights
        ):  # Fixed weights are solved at once.
            break
    return weights


def _by_coordinate_search(out_of_fold: OutOfFold, start: np.ndarray) -> np.ndarray:
    """For a score that moves in steps: shift weight to or from each member while that helps."""
    solos = np.eye(len(start))
    tried = [
        (out_of_fold.loss(out_of_fold.average(one)), one)
        for one in (start, solos.mean(axis=0), *solos)
    ]
    loss, weights = min(tried, key=lambda one: one[0])
    for step, solo in itertools.product(CLIMB_STEPS, solos):
        for way in (step, -step):
            moved = np.maximum(weights + way * solo, 0)
            if moved.any() and not np.array_equal(moved, weights):
                moved /= moved.sum()
                if (found := out_of_fold.loss(out_of_fold.average(moved))) < loss:
                    loss, weights = found, moved
                    break
    return np.array(weights)


def _minimise_on_simplex(gram: np.ndarray) -> np.ndarray:
    """Minimise w'Gw over shares w. Solved exactly, as non-negative least squares."""
    from scipy.optimize import nnls  # Late: it is slow to import.

    values, vectors = np.linalg.eigh(gram / (np.median(gram.diagonal()) or 1))
    # The tiny ridge gives identical members equal shares.
    root = np.sqrt(np.maximum(values, 0) + 1e-10)[:, None] * vectors.T
    weights, _ = nnls(np.vstack([root, np.ones(len(gram))]), np.eye(len(gram) + 1)[-1])
    return np.asarray(weights / weights.sum())


def sharpened(chances: np.ndarray, sharpness: float) -> np.ndarray:
    """Raise probabilities to a power. Above 1 they move towards certainty, in the same order."""
    if sharpness == 1:
        return chances
    powers = chances**sharpness
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def best_sharpness(targets: Targets, chances: np.ndarray) -> float:
    """An average of probabilities is often too timid. This is 1 unless the rows clearly say so."""
    logs = np.log(np.maximum(chances, FLOOR))
    actual, sharpness = actual_class_output(targets.y, logs), 1.0
    for _ in range(4):  # Newton's method, on a convex loss.
        moved = sharpened(chances, sharpness)
        mean = np.einsum("ij,ij->i", moved, logs)
        bend = targets.mean(np.einsum("ij,ij,ij->i", moved, logs, logs) - mean**2)
        step = float(targets.mean(actual - mean) / max(bend, 1e-9))
        sharpness = float(np.clip(sharpness + np.clip(step, -0.3, 0.5), *SHARPNESS_RANGE))
    gains = (
        np.log(np.maximum(actual_class_output(targets.y, sharpened(chances, sharpness)), FLOOR))
        - actual
    )
    worth = targets.mean(gains) / (targets.shares @ targets.shares)
    is_felt = targets.mean(gains) > -SMALLEST_GAIN * targets.mean(actual)
    return round(sharpness, 3) if worth > WORTH_A_PARAMETER and is_felt else 1.0
