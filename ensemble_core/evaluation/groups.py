"""How the blend does for each group of rows."""

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import segment
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.verdict import standard_error
from ensemble_core.metrics.intervals import wilson_interval

MOST_LEVELS = 60
Z = 1.96


def groups_table(evaluation: Evaluation, column: Column, codes: np.ndarray) -> pd.DataFrame:
    """For each level or band: its rows, the metric, and the bias or the rates, with 95%
    intervals."""
    target, metric = evaluation.target, evaluation.metric
    groups, names = segment(column, codes, MOST_LEVELS)
    lines = {}
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        targets, predictions = evaluation.targets[rows], evaluation.predictions[rows]
        values = metric.reduce(targets, predictions)
        score = metric.measure(targets, values)
        margin = Z * standard_error(metric, targets, values, evaluation.out_of_fold.blocks[rows])
        found = {metric.name: (score, score - margin, score + margin)}
        if target.is_binary:
            is_called = targets.predicted_class(predictions[:, target.positive]) == target.positive
            among = {
                "recall": targets.is_positive,
                "false_alarms": ~targets.is_positive,
                "selected": np.ones(len(rows), bool),
            }
            found |= {
                name: _share(is_called[side], targets.shares[side]) for name, side in among.items()
            }
        elif target.classes:
            found.setdefault(
                "accuracy",
                _share(targets.predicted_class(predictions) == targets.y, targets.shares),
            )
        else:
            misses = predictions[:, 0] - targets.y
            bias = float(targets.mean(misses))
            margin = Z * float(np.linalg.norm((misses - bias) * targets.shares))
            found["bias"] = (bias, bias - margin, bias + margin)
        lines[names[group]] = {"rows": len(rows)} | {name: one[0] for name, one in found.items()}
        for name, (_, low, high) in found.items():
            lines[names[group]] |= {f"{name}_low": low, f"{name}_high": high}
    table = pd.DataFrame.from_dict(lines, "index").rename_axis(column.name)
    return evaluation.described(table, overall=evaluation.score)


def _share(happened: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    if not weights.any():
        return np.nan, np.nan, np.nan
    share = float(np.average(happened, weights=weights))
    return share, *wilson_interval(share, weights.sum() ** 2 / (weights @ weights))
