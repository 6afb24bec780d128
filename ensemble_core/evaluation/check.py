"""Whether the model still holds on new rows: their columns, their score, and any group of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ensemble_core.base.wording import counted, percent, rough
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.new_rows import Outcomes
from ensemble_core.dataset.profile import Profile
from ensemble_core.evaluation.binned import Bins
from ensemble_core.evaluation.drift import Drift, amount
from ensemble_core.evaluation.expected import Expected, score_error, scores_and_bias
from ensemble_core.evaluation.surprises import (
    EVERY_ROW,
    HEADINGS,
    class_events,
    range_events,
    surprises,
)
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Folds, Predictor
from ensemble_core.pipeline.ranges import USUAL_COVERAGE

# With fewer, a shift of one standard deviation, or three times the error, is too often missed.
ENOUGH_ROWS = 50
MOST_UNKNOWN = 0.01  # The share of outcomes that may be typing mistakes.
TOLD_SURPRISES = 2
EXPECTED = "Expected"
Status = Literal["passed", "failed", "cannot tell"]


@dataclass(frozen=True)
class Check:
    """What `Ensemble.check` found.

    Attributes
    ----------
    status : {"passed", "failed", "cannot tell"}
        It cannot tell if it found nothing, but had too little to go by.
    passed : bool
    drift : pandas.DataFrame
        By column: whether it `drifted`, its `shift` from 0 to 1, and its `effect` on the mean
        prediction. The drifted columns come first, by the size of their effect.
    scores : pandas.DataFrame or None
        If the rows have the target: the real scores ("Blend") and the "Expected" ones, with the
        bias.
    got_worse : bool
        Whether the real score is clearly worse than expected.
    surprises : pandas.DataFrame
        The groups and times whose outcomes are clearly not as predicted: `where`, `what` happened,
        in a `count` of how many `rows`, and in how many it was `expected`.
    """

    status: Status
    drift: pd.DataFrame
    scores: pd.DataFrame | None
    got_worse: bool
    surprises: pd.DataFrame
    distributions: dict[str, pd.DataFrame]
    sentences: tuple[str, ...]

    def __repr__(self) -> str:
        return " ".join(self.sentences)

    @property
    def passed(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class Yardstick:
    """What outcomes are held against."""

    predictor: Predictor  # With ranges, if it predicts a number.
    profile: Profile
    metric: Metric
    expected: Expected | None
    bins: Sequence[Bins]


def check_columns(drift: Drift, rows: int) -> Check:
    status: Status = "failed"
    sentences = drift.sentences
    if not sentences and rows < ENOUGH_ROWS:
        status = "cannot tell"
        sentences = (f"{_too_few(rows)} to tell whether the columns have shifted.",)
    elif not sentences:
        status = "passed"
        sentences = ("No column has shifted since training.",)
    nothing = pd.DataFrame(columns=HEADINGS)
    return Check(status, drift.table, None, False, nothing, drift.distributions, sentences)


def with_outcomes(
    check: Check, yardstick: Yardstick, rows: Rows, fold: Folds, outcomes: Outcomes
) -> Check:
    """`rows` and `fold` are for those whose outcome is known."""
    target = yardstick.predictor.target
    said = []
    has_failed = outcomes.unknown > MOST_UNKNOWN * (outcomes.unknown + len(rows))
    if outcomes.unknown:
        what = "a class that training never saw" if target.classes else "not a number"
        count = counted(outcomes.unknown, "row")
        said.append(f"{target.name} is {what} in {count}, which the scores leave out.")
    can_tell = not outcomes.unknown or bool(len(rows))
    if len(rows):
        targets = Targets(target, outcomes.y, outcomes.weights, yardstick.predictor.threshold)
        check, scored = _scored(check, yardstick, rows, fold, targets)
        has_failed |= check.got_worse or not check.surprises.empty
        doubt = _why_it_cannot_tell(yardstick, targets, check)
        can_tell = not doubt
        said = [*scored, *said, *[doubt] * (not can_tell and not has_failed)]
    status = check.status
    if has_failed or (status == "passed" and not can_tell):
        status = "failed" if has_failed else "cannot tell"
    return replace(check, status=status, sentences=(*said, *check.sentences))


def _scored(
    check: Check, yardstick: Yardstick, rows: Rows, fold: Folds, targets: Targets
) -> tuple[Check, list[str]]:
    predictor, metric, expected = yardstick.predictor, yardstick.metric, yardstick.expected
    target = predictor.target
    if target.classes:
        predictions = predictor.blended(rows, fold)
        events = class_events(targets, predictions, yardstick.bins)
    else:
        predictions, ends = np.hsplit(predictor.with_range(rows, USUAL_COVERAGE, fold), [1])
        events = range_events(targets.y, ends)
    seasonality = yardstick.profile.seasonality
    found = surprises(
        events,
        predictor.feature_map.columns(predictor.inputs),
        predictor.feature_map(rows),
        seasonality.feature if seasonality else None,
        expected.design_effect if expected else 1.0,
    )
    lines = {BLEND: scores_and_bias(metric, targets, predictions)}
    real = lines[BLEND][metric.name]
    shown = "cannot be measured" if np.isnan(real) else f"is {metric.show(real)}"
    says = f"On {counted(len(rows), 'row')} with a known {target.name}, {metric.title} {shown}"
    is_widespread = (found["where"] == EVERY_ROW).any()
    got_worse = False
    if expected:
        lines[EXPECTED] = dict(zip(expected.names, expected.scores.tolist(), strict=True))
        promised = float(expected.scores[0])
        gap = metric.sign * (real - promised)
        error = math.hypot(score_error(metric, targets, predictions), expected.error)
        smallest = 0.1 * abs(_room(metric, promised))
        margin = max(3 * error * math.sqrt(expected.design_effect), smallest)
        # Under heavy tails the error hides any gap, but counts of surprises do not.
        got_worse = bool(gap > (smallest if is_widespread else margin))
        says += f", against {metric.show(promised)} expected"
        if got_worse:
            says += ": clearly worse"
        elif -gap > margin:
            says += (
                ": clearly better, as if they were easier, or the model had learnt from these rows"
            )
    sentences = [f"{says}."]
    if bias := lines[BLEND].get("bias"):
        way = "high" if bias > 0 else "low"
        sentences.append(f"Predictions run {amount(bias, target)} too {way} on average.")
    if not (target.classes or is_widespread):
        outside = (targets.y < ends[:, 0]) | (targets.y > ends[:, 1])
        sentences.append(
            f"The {percent(USUAL_COVERAGE)} ranges miss {outside.sum():,} of them "
            f"({percent(outside.mean())})."
        )
    scores = pd.DataFrame.from_dict(lines, "index").rename_axis("model")
    check = replace(check, scores=scores, got_worse=got_worse, surprises=found)
    return check, [*sentences, *_surprise_sentences(found)]


def _surprise_sentences(found: pd.DataFrame) -> Iterator[str]:
    for where, what, rows, count, expected in found[:TOLD_SURPRISES].itertuples(index=False):
        place = f"Where {where}," if where else "In all,"
        usual = "none or one" if expected < 1 else f"about {rough(round(expected), 2)}"
        yield f"{place} {count:,} of {rows:,} rows {what}, against {usual} expected."
    if len(found) > TOLD_SURPRISES:
        more = counted(len(found) - TOLD_SURPRISES, "more group")
        yield f"Outcomes are not as predicted in {more}."


def _why_it_cannot_tell(yardstick: Yardstick, targets: Targets, check: Check) -> str:
    if yardstick.expected is None:
        return "The model file has no score for this blend to compare it with."
    assert check.scores is not None
    if np.isnan(check.scores.iloc[0, 0]):
        return "So it cannot tell whether the score has held."
    if len(targets) < ENOUGH_ROWS * max(1, round(yardstick.expected.design_effect)):
        return f"{_too_few(len(targets))} to tell whether the score has held."
    return ""


def _too_few(rows: int) -> str:
    return f"{counted(rows, 'row')} {'is' if rows == 1 else 'are'} too few"


def _room(metric: Metric, score: float) -> float:
    """How far a score is from a perfect one."""
    return 1 - min(score, 1) if metric.sign < 0 and metric.is_built_in else score
