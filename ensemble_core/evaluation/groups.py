"""How the blend does for each group of rows."""

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import segment
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.significance import critical_z, gap_z
from ensemble_core.evaluation.verdict import standard_error
from ensemble_core.metrics.intervals import wilson_interval
from ensemble_core.metrics.targets import scored_outputs

LISTED_LEVELS = 60  # Beyond these, the levels that are too small to judge are pooled.
FEWEST_ROWS = 10
FALSE_ALARM_RATE = 0.004
Z = 1.96
Estimate = tuple[float, float, float]  # With the ends of its 95% interval.
Measure = tuple[np.ndarray, np.ndarray]  # Each row's value, and whether the row counts.


def groups_table(evaluation: Evaluation, column: Column, codes: np.ndarray) -> pd.DataFrame:
    """For each level or band: its rows, the metric, and the bias or the rates, with 95% intervals.

    `attrs["differ"]` names the measures in which the groups differ by more than chance.
    """
    sizeable = np.count_nonzero(pd.Series(codes).value_counts() >= FEWEST_ROWS)
    groups, names = segment(column, codes, max(LISTED_LEVELS, int(sizeable)))
    metric = evaluation.metric
    measures = _measures(evaluation)
    lines = {}
    for group, rows in sorted(pd.Series(groups).groupby(groups).indices.items()):
        found = {metric.name: _score(evaluation, rows)}
        for name, (values, counts) in measures.items():
            estimate = _mean if name == "bias" else _share
            weights = evaluation.targets.shares[rows] * counts[rows]
            found.setdefault(name, estimate(values[rows], weights))
        line = {"rows": len(rows)} | {name: value for name, (value, _, _) in found.items()}
        for name, (_, low, high) in found.items():
            line |= {f"{name}_low": low, f"{name}_high": high}
        lines[names[group]] = line
    table = pd.DataFrame.from_dict(lines, "index").rename_axis(column.name)
    if metric.has_row_losses:
        targets = evaluation.targets
        losses = metric.row_losses(targets, metric.reduce(targets, evaluation.predictions))
        measures[metric.name] = (losses, np.ones(len(losses), bool))
    differ = [name for name, rows in measures.items() if _rows_differ(evaluation, groups, rows)]
    if metric.name not in measures and _scores_differ(table, metric.name):
        differ.append(metric.name)
    return evaluation.described(table, overall=evaluation.score, differ=differ)


def _measures(evaluation: Evaluation) -> dict[str, Measure]:
    target, targets = evaluation.target, evaluation.targets
    values = scored_outputs(target, evaluation.predictions)
    every_row = np.ones(len(targets), bool)
    if not target.classes:
        return {"bias": (values - targets.y, every_row)}
    called = targets.predicted_class(values)
    if not target.is_binary:
        return {"accuracy": (called == targets.y, every_row)}
    is_called = called == target.positive
    return {
        "recall": (is_called, targets.is_positive),
        "false_alarms": (is_called, ~targets.is_positive),
        "selected": (is_called, every_row),
    }


def _rows_differ(evaluation: Evaluation, groups: np.ndarray, measure: Measure) -> bool:
    values, counts = measure
    rows = np.flatnonzero(counts & (evaluation.targets.shares > 0))
    if len(rows) < FEWEST_ROWS:
        return False
    z = gap_z(values[rows], groups[rows], evaluation.out_of_fold.blocks[rows])
    z = z[np.bincount(groups[rows]) >= FEWEST_ROWS]
    return bool((z > critical_z(FALSE_ALARM_RATE, 2 * len(z))).any())


def _scores_differ(table: pd.DataFrame, name: str) -> bool:
    """For a metric that is no mean over rows. A small group's own error can be too low by luck."""
    table = table[table["rows"] >= FEWEST_ROWS].dropna(subset=[name, f"{name}_high"])
    if len(table) < 2:
        return False
    scores = table[name].to_numpy()
    variances = ((table[f"{name}_high"] - scores) / Z) ** 2
    pooled = (variances * table["rows"]).mean() / table["rows"]
    variances = np.maximum(variances, pooled).to_numpy()
    errors = np.sqrt(np.add.outer(variances, variances))
    needed = critical_z(FALSE_ALARM_RATE, len(scores) * (len(scores) - 1))
    return bool((np.subtract.outer(scores, scores) > needed * errors).any())


def _score(evaluation: Evaluation, rows: np.ndarray) -> Estimate:
    metric, targets = evaluation.metric, evaluation.targets[rows]
    values = metric.reduce(targets, evaluation.predictions[rows])
    score = metric.measure(targets, values)
    margin = Z * standard_error(metric, targets, values, evaluation.out_of_fold.blocks[rows])
    return score, score - margin, score + margin


def _mean(values: np.ndarray, weights: np.ndarray) -> Estimate:
    if not weights.any():
        return np.nan, np.nan, np.nan
    shares = weights / weights.sum()
    mean = float(values @ shares)
    margin = Z * float(np.linalg.norm((values - mean) * shares))
    return mean, mean - margin, mean + margin


def _share(happened: np.ndarray, weights: np.ndarray) -> Estimate:
    if not weights.any():
        return np.nan, np.nan, np.nan
    share = float(np.average(happened, weights=weights))
    return share, *wilson_interval(share, weights.sum() ** 2 / (weights @ weights))
