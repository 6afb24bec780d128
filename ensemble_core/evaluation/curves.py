"""How well the probabilities sort and describe the classes, and what acting on them gains."""

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.for_classes import FLOOR
from ensemble_core.metrics.targets import scored_outputs
from ensemble_core.metrics.threshold import sweep

CURVE_POINTS = 200
CALIBRATION_BANDS = 10
RATES = ("recall", "false_alarms", "precision")


def class_of(target: Target, output: int | None) -> tuple[int, str]:
    """The output, which is by default the positive class, and its name."""
    if not target.classes:
        raise InputError(f"This is for classes, but '{target.name}' is a number.")
    output = target.positive if output is None else output
    return output, f"{target.name} = {target.classes[output]}"


def total_of(target: Target, output: int | None) -> tuple[int, str]:
    """As `class_of`, but a number will do if its values add up."""
    if target.classes:
        return class_of(target, output)
    if target.sign <= 0:
        raise InputError(
            f"'{target.name}' has negative values, so it has no total to find shares of."
        )
    return 0, target.name


def rates(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """Recall, false alarms and precision at each threshold: the ROC and precision-recall curves."""
    output, label = class_of(evaluation.target, output)
    targets = evaluation.targets
    swept = sweep(targets.y == output, evaluation.predictions[:, output], targets.weights)
    table = rates_table(*swept)
    area = np.trapezoid(np.append(0, table["recall"]), np.append(0, table["false_alarms"]))
    kept = table.iloc[np.linspace(0, len(table) - 1, CURVE_POINTS).astype(int)]
    return evaluation.described(
        kept, label=label, auc=float(area), now=called_rates(evaluation, output)
    )


def called_rates(evaluation: Evaluation, output: int) -> dict[str, float]:
    """`RATES` for the classes that the rows are called, as in the confusion table."""
    counts = confusion(evaluation).to_numpy()
    true, actual, called = counts[output, output], counts[output].sum(), counts[:, output].sum()
    parts = ((true, actual), (called - true, counts.sum() - actual), (true, called))
    return {
        name: float(part / (whole or 1)) for name, (part, whole) in zip(RATES, parts, strict=True)
    }


def rates_table(cuts: np.ndarray, true: np.ndarray, false: np.ndarray) -> pd.DataFrame:
    """From the running totals of true and false positives, as the threshold falls."""
    precision = true / np.maximum(true + false, FLOOR)
    lines = np.column_stack([true / (true[-1] or 1), false / (false[-1] or 1), precision])
    return pd.DataFrame(lines, pd.Index(cuts, name="threshold"), RATES)


def calibration(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """In each band of probability: how many rows, what was promised, and what happened."""
    output, label = class_of(evaluation.target, output)
    targets = evaluation.targets
    table = calibration_table(
        evaluation.predictions[:, output], targets.y == output, targets.shares + 1e-300
    )
    return evaluation.described(table, label=label)


def calibration_table(
    chances: np.ndarray, outcomes: np.ndarray, shares: np.ndarray, rows: np.ndarray | None = None
) -> pd.DataFrame:
    """From single rows, or from bins of so many `rows`."""
    bands = np.minimum((chances * CALIBRATION_BANDS).astype(int), CALIBRATION_BANDS - 1)
    bands = np.unique(bands, return_inverse=True)[1]
    promised, happened = (
        np.bincount(bands, line * shares) / np.bincount(bands, shares)
        for line in (chances, outcomes)
    )
    sizes = np.bincount(bands, rows).astype(int)
    return pd.DataFrame({"rows": sizes, "predicted": promised, "happened": happened})


def confusion(evaluation: Evaluation) -> pd.DataFrame:
    """Rows by actual class, and across by the class that they are called."""
    target = evaluation.target
    class_of(target, None)
    counts = evaluation.targets.confusion(scored_outputs(target, evaluation.predictions))
    return confusion_table(target, counts)


def confusion_table(target: Target, counts: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        counts, pd.Index(target.classes, name="actual"), pd.Index(target.classes, name="predicted")
    )


def gains(evaluation: Evaluation, output: int | None = None) -> pd.DataFrame:
    """From the highest prediction down: how much of the target does each share of rows find?"""
    targets = evaluation.targets
    output, label = total_of(evaluation.target, output)
    outcomes = targets.y == output if evaluation.target.classes else targets.y
    # Tied rows are one step, so that the file's order does not matter.
    ties = np.unique(-evaluation.predictions[:, output], return_inverse=True)[1]
    shares = np.bincount(ties, targets.shares) + 1e-300
    return gains_table(
        evaluation, label, shares, np.bincount(ties, targets.shares * outcomes) / shares
    )


def gains_table(
    evaluation: Evaluation, label: str, shares: np.ndarray, outcomes: np.ndarray
) -> pd.DataFrame:
    """From rows or bins, the highest prediction first."""
    chosen, found = (np.append(0, np.cumsum(line)) for line in (shares, shares * outcomes))
    grid = np.arange(1, 101) / 100
    share_found = np.interp(grid, chosen, found) / (found[-1] or 1)
    table = pd.DataFrame(
        {"share_chosen": grid, "share_found": share_found, "lift": share_found / grid}
    )
    return evaluation.described(table, label=label, mean=float(found[-1]))
