"""How well the probabilities sort and describe the classes, and what acting on them gains."""

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.for_classes import FLOOR
from ensemble_core.metrics.targets import scored_outputs
from ensemble_core.metrics.threshold import sweep

CURVE_POINTS = 200
CALIBRATION_BANDS = 10


def _one_class(evaluation: Evaluation, output: int | None) -> tuple[np.ndarray, np.ndarray, str]:
    target = evaluation.target
    if not target.classes:
        raise InputError(f"This is for classes, but '{target.name}' is a number.")
    output = target.positive if output is None else output
    return (
        evaluation.targets.y == output,
        evaluation.predictions[:, output],
        f"{target.name} = {target.classes[output]}",
    )


def rates(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """Recall, false alarms and precision at each threshold: the ROC and precision-recall curves."""
    is_positive, chances, label = _one_class(evaluation, output)
    cuts, true, false = sweep(is_positive, chances, evaluation.targets.weights)
    now = max(0, int((cuts >= evaluation.threshold).sum()) - 1)
    recall, alarms = true / (true[-1] or 1), false / (false[-1] or 1)
    precision = true / np.maximum(true + false, FLOOR)
    kept = np.linspace(0, len(cuts) - 1, CURVE_POINTS).astype(int)
    columns = {"recall": recall, "false_alarms": alarms, "precision": precision}
    table = pd.DataFrame(
        {name: one[kept] for name, one in columns.items()}, pd.Index(cuts[kept], name="threshold")
    )
    area = float(np.trapezoid(np.append(0, recall), np.append(0, alarms)))
    return evaluation.described(
        table, label=label, auc=area, now={name: float(one[now]) for name, one in columns.items()}
    )


def calibration(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """In each band of probability: how many rows, what was promised, and what happened."""
    is_positive, chances, label = _one_class(evaluation, output)
    bands = np.minimum((chances * CALIBRATION_BANDS).astype(int), CALIBRATION_BANDS - 1)
    _, bands, sizes = np.unique(bands, return_inverse=True, return_counts=True)
    shares = evaluation.targets.shares + 1e-300
    promised, happened = (
        np.bincount(bands, one * shares) / np.bincount(bands, shares)
        for one in (chances, is_positive)
    )
    table = pd.DataFrame({"rows": sizes, "predicted": promised, "happened": happened})
    return evaluation.described(table, label=label)


def confusion(evaluation: Evaluation) -> pd.DataFrame:
    """Rows by actual class, and across by the class that they are called."""
    _one_class(evaluation, None)
    target = evaluation.target
    counts = evaluation.targets.confusion(scored_outputs(target, evaluation.predictions))
    return pd.DataFrame(
        counts, pd.Index(target.classes, name="actual"), pd.Index(target.classes, name="predicted")
    )


def gains(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """Take the rows from the highest prediction down: how much of the target does each share
    find?"""
    targets, target = evaluation.targets, evaluation.target
    if target.classes:
        outcomes, scores, label = _one_class(evaluation, output)
    elif target.sign > 0:
        outcomes, scores, label = targets.y, evaluation.predictions[:, 0], target.name
    else:
        raise InputError(
            f"'{target.name}' has negative values, so it has no total to find shares of."
        )
    order = np.argsort(-scores, kind="stable")
    chosen, found = (
        np.append(0, np.cumsum(one[order])) for one in (targets.shares, targets.shares * outcomes)
    )
    grid = np.arange(1, 101) / 100
    shares = np.interp(grid, chosen, found) / (found[-1] or 1)
    table = pd.DataFrame({"share_chosen": grid, "share_found": shares, "lift": shares / grid})
    return evaluation.described(table, label=label, mean=float(found[-1]))
