"""Scores for predictions shaped (rows, outputs). Plain NumPy, because a drag needs them fast."""

import numpy as np

from ensemble_core.dataset.target import Target

FLOOR = 1e-15
TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "log_loss": "Log loss",
    "auc": "AUC",
    "f1": "F1",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
}


def headline(target: Target) -> str:
    """The score that blends are tuned on. Accuracy never is: it flatters unequal classes."""
    return "log_loss" if target.classes else "rmse"


def of_actual(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """All that the loss needs: the predicted number, or the actual class's probability.

    Takes (..., rows, outputs) and gives (..., rows).
    """
    if predictions.shape[-1] == 1:
        return predictions[..., 0]
    flat = predictions.reshape(*predictions.shape[:-2], -1)
    return np.take(flat, np.arange(len(y)) * predictions.shape[-1] + y, axis=-1)


def row_losses(y: np.ndarray, actual: np.ndarray, is_regression: bool) -> np.ndarray:
    """Each row's squared error or log loss, from `of_actual`."""
    return (actual - y) ** 2 if is_regression else -np.log(np.maximum(actual, FLOOR))


def from_mean(mean_loss: np.ndarray, is_regression: bool) -> np.ndarray:
    """The headline score from the mean of `row_losses`."""
    return np.sqrt(mean_loss) if is_regression else mean_loss


def loss(y: np.ndarray, predictions: np.ndarray) -> float:
    """RMSE or log loss."""
    is_regression = predictions.shape[-1] == 1
    losses = row_losses(y, of_actual(y, predictions), is_regression)
    return float(from_mean(losses.mean(), is_regression))


def decide(probabilities: np.ndarray, target: Target, threshold: float | np.ndarray) -> np.ndarray:
    """Each row's class: with two, the positive one from the threshold up; else the likeliest."""
    if not target.is_binary:
        return probabilities.argmax(axis=1)
    is_positive = probabilities[:, target.positive] >= threshold
    return np.where(is_positive, target.positive, 1 - target.positive)


def confusion(y: np.ndarray, decided: np.ndarray, classes: int) -> np.ndarray:
    """Counts shaped (actual, predicted)."""
    return np.bincount(y * classes + decided, minlength=classes**2).reshape(classes, classes)


def sweep(
    is_positive: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every distinct threshold from high to low, with the true and false positives it gives."""
    order = np.argsort(-chances)
    ranked = chances[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    true = np.cumsum(is_positive[order])[ends]
    return ranked[ends], true, ends + 1 - true


def auc(is_positive: np.ndarray, chances: np.ndarray) -> float:
    _, true, false = sweep(is_positive, chances)
    if not true[-1] or not false[-1]:
        return np.nan
    return float(np.trapezoid(np.append(0, true), np.append(0, false)) / true[-1] / false[-1])


def scores(
    y: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | np.ndarray = 0.5
) -> dict[str, float]:
    """Every score for the task, headline first. F1 is the macro average beyond two classes."""
    if not target.classes:
        errors = predictions[:, 0] - y
        r2 = 1 - np.mean(errors**2) / y.var() if y.var() else np.nan
        return {"rmse": loss(y, predictions), "mae": float(np.abs(errors).mean()), "r2": float(r2)}
    counts = confusion(y, decide(predictions, target, threshold), target.outputs)
    right, actual, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    f1 = 2 * right / np.maximum(actual + predicted, 1)
    found = {"log_loss": loss(y, predictions)}
    if target.is_binary:
        found["auc"] = auc(y == target.positive, predictions[:, target.positive])
    return found | {
        "f1": float(f1[target.positive] if target.is_binary else f1[actual + predicted > 0].mean()),
        "balanced_accuracy": float(np.mean(right[actual > 0] / actual[actual > 0])),
        "accuracy": float(right.sum() / len(y)),
    }
