"""Is the model useful? Its predictions beside what happened."""

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import percent, rough
from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import cut_points
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.curves import gains
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.for_numbers import weighted_median
from ensemble_core.metrics.scores import METRICS, usual_metric
from ensemble_core.metrics.targets import actual_class_output, scored_outputs
from ensemble_core.pipeline.ranges import Ratios

TIME_BINS = 120
THIRDS = ("Lowest third", "Middle third", "Highest third")


def usefulness(evaluation: Evaluation) -> str:
    """How good it is, in the user's units and against a plain guess."""
    targets, target = evaluation.targets, evaluation.target
    both = evaluation.predictions, evaluation.out_of_fold.baseline()
    usual = usual_metric(target)
    is_useful = usual.score(targets, both[0]) < 0.99 * usual.score(targets, both[1])
    warning = "" if is_useful else "The model is no more use than a plain guess. "
    if name := evaluation.out_of_fold.plain_name:
        ours, plain = (float(targets.mean(abs(one[:, 0] - targets.y))) for one in both)
        gain = f": {percent(1 - ours / plain)} less" if ours < 0.99 * plain else ""
        warning = f"The forecast is no more use than {name}. " * (not gain)
        return (
            f"{warning}Each forecast of {target.name} misses by {rough(ours, 2)} on average, "
            f"against {rough(plain, 2)} for {name}{gain}."
        )
    if not target.classes:
        ours, plain = (weighted_median(abs(one[:, 0] - targets.y), targets.weights) for one in both)
        return (
            f"{warning}Predictions of {target.name} are typically within {rough(ours, 2)}, "
            f"against {rough(plain, 2)} for a plain guess."
        )
    right = METRICS["accuracy"].score(targets, both[0])
    shares = np.bincount(targets.y, targets.shares, target.outputs)
    if not target.is_binary:
        return (
            f"{warning}It gets {percent(right)} of rows right, against {percent(shares.max())} "
            f"for always guessing {target.classes[shares.argmax()]}."
        )
    counts = targets.confusion(scored_outputs(target, both[0]))
    at = target.positive
    label, found, called = (
        f"{target.name} = {target.classes[at]}",
        counts[at, at],
        counts[:, at].sum(),
    )
    if not called:
        top = gains(evaluation).iloc[9]
        return (
            f"{warning}The tenth of rows that it ranks highest holds "
            f"{percent(top['share_found'])} of those with {label}, against 10% for a plain guess."
        )
    return (
        f"{warning}It finds {percent(found / (counts[at].sum() or 1))} of the rows with {label}, "
        "and is right about "
        f"{percent(found / called)} of those that it flags, against {percent(shares[at])} for a "
        "plain guess."
    )


def predicted_vs_actual(
    evaluation: Evaluation, positions: np.ndarray, ends: np.ndarray | None = None
) -> pd.DataFrame:
    """Some scored rows, by position. With many classes, `predicted` is the actual class's
    chance."""
    target, y = evaluation.target, evaluation.targets.y
    blended = evaluation.predictions
    predicted = (
        blended[:, target.positive] if target.outputs <= 2 else actual_class_output(y, blended)
    )
    table = pd.DataFrame(
        {"actual": y[positions], "predicted": predicted[positions]},
        pd.Index(positions, name="position"),
    )
    if ends is not None:
        table[["low", "high"]] = ends[positions]
    return evaluation.described(
        table,
        classes=[str(one) for one in target.classes],
        unit=target.unit(target.positive)
        if target.outputs <= 2
        else "probability of the actual class",
        threshold=evaluation.threshold if target.is_binary else None,
        middle=float(
            np.median(actual_class_output(y, blended) if target.classes else abs(predicted - y))
        ),
        rows=len(y),
    )


def over_time(evaluation: Evaluation, column: Column, times: np.ndarray) -> pd.DataFrame:
    """The mean outcome and the mean prediction in each stretch of time."""
    targets, target = evaluation.targets, evaluation.target
    known = np.flatnonzero(~np.isnan(times))
    bins = time_bins(times[known], target)
    shares = targets.shares[known] + 1e-300
    lines = (
        times,
        targets.is_positive if target.classes else targets.y,
        evaluation.predictions[:, target.positive],
    )
    when, actual, predicted = (
        np.bincount(bins, one[known] * shares) / np.bincount(bins, shares) for one in lines
    )
    return time_table(evaluation, column, when, actual, predicted)


def time_bins(times: np.ndarray, target: Target) -> np.ndarray:
    count = int(np.clip(len(times) // (30 if target.classes else 5), 2, TIME_BINS))
    return np.unique(np.searchsorted(cut_points(times, count), times), return_inverse=True)[1]


def time_table(
    evaluation: Evaluation,
    column: Column,
    times: np.ndarray,
    actual: np.ndarray,
    predicted: np.ndarray,
) -> pd.DataFrame:
    target = evaluation.target
    index = pd.Index([column.value(time) for time in times], name=column.name)
    table = pd.DataFrame({"actual": actual, "predicted": predicted}, index)
    return evaluation.described(
        table, unit=target.unit(target.positive), is_chance=bool(target.classes)
    )


def miss_ratios(evaluation: Evaluation, spreads: np.ndarray, rows: np.ndarray) -> Ratios:
    out_of_fold = evaluation.out_of_fold
    stretches = out_of_fold.fold[rows] if out_of_fold.is_timed else None
    predicted = evaluation.predictions[rows, 0]
    return Ratios.of(evaluation.targets[rows], predicted, spreads[rows], stretches)


def cross_fitted_ranges(evaluation: Evaluation, spreads: np.ndarray, coverage: float) -> np.ndarray:
    """Each scored row's range, from quantiles learnt without its fold. NaN where there are none."""
    targets, predicted = evaluation.targets, evaluation.predictions[:, 0]
    ends = np.full((len(targets), 2), np.nan)
    for own, others in evaluation.out_of_fold.by_fold():
        if not np.isnan(spreads[others]).all():
            ratios = miss_ratios(evaluation, spreads, others)
            ends[own] = ratios.around(targets.target, predicted[own], spreads[own], coverage)
    return ends


def range_coverage(evaluation: Evaluation, ends: np.ndarray, coverage: float) -> pd.DataFrame:
    """How often the ranges hold the actual value: overall, and in each third of the predictions."""
    known = np.flatnonzero(~np.isnan(ends[:, 0]))
    if not len(known):
        raise InputError(
            "There are too few blocks of time to measure the ranges on. Use more folds."
        )
    ordered = known[np.argsort(evaluation.predictions[known, 0], kind="stable")]
    lines = []
    for rows in (known, *np.array_split(ordered, len(THIRDS))):
        targets = evaluation.targets[rows]
        low, high = ends[rows].T
        is_covered = (low <= targets.y) & (targets.y <= high)
        lines.append((len(rows), targets.mean(is_covered), targets.mean(high - low)))
    return coverage_table(evaluation, np.array(lines), coverage)


def coverage_table(evaluation: Evaluation, lines: np.ndarray, coverage: float) -> pd.DataFrame:
    index = pd.Index(["All rows", *THIRDS], name="predictions")
    table = pd.DataFrame(lines, index, ["rows", "covered", "width"]).astype({"rows": int})
    return evaluation.described(table, coverage=coverage)
