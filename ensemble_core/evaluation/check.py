"""Whether the model still holds on new rows: their columns, their score, and any group of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, percent, rough
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.new_rows import Outcomes, matching_name, read_new_rows, read_outcomes
from ensemble_core.dataset.profile import mean_group_size
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import NEW
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.drift import Drift, amount, drift_of
from ensemble_core.evaluation.outcomes import Scored, Yardstick
from ensemble_core.evaluation.surprises import (
    HEADINGS,
)
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Folds
from ensemble_core.pipeline.ranges import USUAL_COVERAGE
from ensemble_core.tables.cells import Cells, as_series, rows_of
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions

# With fewer, a shift of one standard deviation, or three times the error, is too often missed.
ENOUGH_ROWS = 50
MOST_UNKNOWN = 0.01  # The share of outcomes that may be typing mistakes.
TOLD_SURPRISES = 2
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


def check_rows(
    yardstick: Yardstick,
    setup: Setup,
    cells: Mapping[str, Cells],
    decimal_hint: DecimalHint,
    options: ReadOptions,
    fold: np.ndarray | None,
) -> Check:
    predictor, split = yardstick.predictor, yardstick.profile.split
    new = predictor.read(cells, decimal_hint, options)
    rows = new.rows
    if not len(rows):
        raise InputError("There are no rows to check. Give a table with at least one.")
    if (is_outside := new.is_outside).all():  # As later rows are, after a filter on the time.
        unfiltered = replace(yardstick, predictor=structs.replace(predictor, row_filter=None))
        check = check_rows(unfiltered, setup, cells, decimal_hint, options, fold)
        return replace(
            check, sentences=("Every row is outside the model's filter.", *check.sentences)
        )
    if is_outside.any():
        inside = np.flatnonzero(~is_outside)
        cells = {name: rows_of(column, inside) for name, column in cells.items()}
        fold = None if fold is None else fold[inside]
        check = check_rows(yardstick, setup, cells, decimal_hint, options, fold)
        left_out = f"This leaves out {counted(is_outside.sum(), 'row')} outside the model's filter."
        return replace(check, sentences=(*check.sentences, left_out))
    if roles := yardstick.profile.role_formulas:
        cells = {**cells, **roles.columns(cells, decimal_hint, options)}
    if split.by == "group" and (name := matching_name(split.column or "", cells)):
        groups = pd.factorize(as_series(cells[name]), use_na_sentinel=False)[0]
        yardstick = yardstick.for_groups_of(mean_group_size(groups))
    constants = {
        constant.column.name: constant.share_changed(
            read_new_rows([constant.column], cells, decimal_hint, options)
        )
        for constant in yardstick.profile.constants
        if matching_name(constant.column.name, cells)
    }
    check = _of_columns(drift_of(yardstick.profile, predictor, rows, constants), len(rows))
    if far := new.further_than_tested:
        says = (
            f"Larger misses are to be expected in {counted(far, 'row')} beyond the tested horizon."
        )
        check = replace(check, sentences=(says, *check.sentences))
    blanks = setup.blanks or ()
    outcomes = read_outcomes(predictor.target, setup.weight, cells, decimal_hint, options, blanks)
    if outcomes is None:
        return check
    folds = NEW if fold is None else fold[outcomes.known]
    return _with_outcomes(check, yardstick, rows[outcomes.known], folds, outcomes)


def _of_columns(drift: Drift, rows: int) -> Check:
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


def _with_outcomes(
    check: Check, yardstick: Yardstick, rows: Rows, fold: Folds, outcomes: Outcomes
) -> Check:
    """`rows` and `fold` are for those whose outcome is known."""
    target = yardstick.predictor.target
    said = list(_unscored(outcomes, target))
    has_failed = outcomes.unknown > MOST_UNKNOWN * (outcomes.unknown + len(rows))
    can_tell = not outcomes.weightless
    if len(rows):
        targets = Targets(target, outcomes.y, outcomes.weights, yardstick.predictor.threshold)
        scored = Scored.of(yardstick, rows, fold, targets)
        found = scored.surprising_groups(rows)
        check = replace(
            check, scores=scored.table, got_worse=bool(scored.worse_view), surprises=found
        )
        has_failed |= check.got_worse or not found.empty
        doubt = "" if has_failed else _why_it_cannot_tell(scored)
        can_tell = not doubt
        said = [
            *_score_sentences(scored.worse_view or scored),
            *_surprise_sentences(found),
            *said,
            *filter(None, [doubt]),
        ]
    status = check.status
    if has_failed or (status == "passed" and not can_tell):
        status = "failed" if has_failed else "cannot tell"
    return replace(check, status=status, sentences=(*said, *check.sentences))


def _unscored(outcomes: Outcomes, target: Target) -> Iterator[str]:
    if outcomes.unknown:
        what = "a class that training never saw" if target.classes else "not a number"
        count = counted(outcomes.unknown, "row")
        yield f"{target.name} is {what} in {count}, which the scores leave out."
    if outcomes.weightless:
        count = counted(outcomes.weightless, "row")
        yield f"The weight is blank or zero in {count}, which the scores leave out."
    if not (len(outcomes.known) or outcomes.unknown or outcomes.weightless):
        yield f"{target.name} is blank in every row, so only the columns are checked."


def _score_sentences(scored: Scored) -> Iterator[str]:
    yardstick, targets = scored.yardstick, scored.targets
    metric, target = yardstick.metric, targets.target
    shown = "cannot be measured" if np.isnan(scored.score) else f"is {metric.show(scored.score)}"
    says = f"On {counted(len(targets), 'row')} with a known {target.name}, {metric.title} {shown}"
    if yardstick.expected:
        says += f", against {metric.show(yardstick.expected.scores[0])} expected"
    # Over time, some seasons are simply easier.
    can_be_better = len(targets) >= ENOUGH_ROWS and yardstick.profile.split.by != "time"
    if scored.got_worse:
        says += ": clearly worse"
    elif can_be_better and -scored.gap > scored.margin:
        says += ": clearly better, as if they were easier, or the model had learnt from these rows"
    yield f"{says}."
    bias = scored.table.loc[BLEND].get("bias", 0)
    if abs(bias) > (0.0005 if target.classes else 0):
        way = "high" if bias > 0 else "low"
        yield f"Predictions run {amount(bias, target)} too {way} on average."
    if not (target.classes or scored.is_widespread):
        outside = scored.events[0].happened
        yield (
            f"The {percent(USUAL_COVERAGE)} ranges miss {outside.sum():,} of them "
            f"({percent(outside.mean())})."
        )


def _surprise_sentences(found: pd.DataFrame) -> Iterator[str]:
    for where, what, rows, count, expected in found[:TOLD_SURPRISES].itertuples(index=False):
        place = f"Where {where}," if where else "In all,"
        usual = "none or one" if expected < 1 else f"about {rough(round(expected), 2)}"
        yield f"{place} {count:,} of {rows:,} rows {what}, against {usual} expected."
    if len(found) > TOLD_SURPRISES:
        more = counted(len(found) - TOLD_SURPRISES, "more group")
        yield f"Outcomes are not as predicted in {more}."


def _why_it_cannot_tell(scored: Scored) -> str:
    if (expected := scored.yardstick.expected) is None:
        return "The model file has no score for this blend to compare it with."
    rows = len(scored.targets)
    if np.isnan(scored.score):
        return "So it cannot tell whether the score has held."
    if rows < ENOUGH_ROWS * round(expected.design_effect) or not scored.would_catch_guessing():
        return f"{_too_few(rows)} to tell whether the score has held."
    return ""


def _too_few(rows: int) -> str:
    return f"{counted(rows, 'row')} {'is' if rows == 1 else 'are'} too few"
