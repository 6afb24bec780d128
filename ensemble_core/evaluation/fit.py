"""Is the model useful? Its predictions beside what happened."""

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import percent, rough
from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import cut_points
from ensemble_core.evaluation.curves import gains
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.for_numbers import weighted_median
from ensemble_core.metrics.scores import METRICS, usual_metric
from ensemble_core.metrics.targets import actual_class_output, scored_outputs
from ensemble_core.pipeline.ranges import Ratios

TIME_BINS = 120
RANGE_POINTS = 300


def usefulness(evaluation: Evaluation) -> str:
    """How good it is, in the user's units and against a plain guess."""
    targets, target = evaluation.targets, evaluation.target
    both = evaluation.predictions, evaluation.out_of_fold.baseline()
    usual = usual_metric(target)
    is_useful = usual.score(targets, both[0]) < 0.99 * usual.score(targets, both[1])
    warning = "" if is_useful else "The model is no more use than a plain guess. "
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
    count = int(np.clip(len(known) // (30 if target.classes else 4), 2, TIME_BINS))
    bins = np.unique(np.searchsorted(cut_points(times, count), times[known]), return_inverse=True)[
        1
    ]
    shares = targets.shares[known] + 1e-300
    lines = (
        times,
        targets.is_positive if target.classes else targets.y,
        evaluation.predictions[:, target.positive],
    )
    when, actual, predicted = (
        np.bincount(bins, one[known] * shares) / np.bincount(bins, shares) for one in lines
    )
    table = pd.DataFrame(
        {"actual": actual, "predicted": predicted},
        pd.Index([column.value(one) for one in when], name=column.name),
    )
    return evaluation.described(
        table, unit=target.unit(target.positive), is_chance=bool(target.classes)
    )


def cross_fitted_ranges(evaluation: Evaluation, spreads: np.ndarray, coverage: float) -> np.ndarray:
    """Each scored row's range, from quantiles learnt without its fold. NaN where there are none."""
    targets, predicted = evaluation.targets, evaluation.predictions[:, 0]
    ends = np.full((len(targets), 2), np.nan)
    for own, others in evaluation.out_of_fold.by_fold():
        if not np.isnan(spreads[others]).all():
            ratios = Ratios.of(targets[others], predicted[others], spreads[others])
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
    parts = dict(
        zip(
            ("Lowest third", "Middle third", "Highest third"),
            np.array_split(ordered, 3),
            strict=True,
        )
    )
    lines = {}
    for name, rows in ({"All rows": known} | parts).items():
        targets, (low, high) = evaluation.targets[rows], ends[rows].T
        lines[name] = (
            len(rows),
            float(targets.mean((low <= targets.y) & (targets.y <= high))),
            float(targets.mean(high - low)),
        )
    table = pd.DataFrame.from_dict(
        lines, "index", columns=["rows", "covered", "width"]
    ).rename_axis("predictions")
    return evaluation.described(table, coverage=coverage)
