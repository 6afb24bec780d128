"""Find things that have several rows: by a label, by the values that they keep, or as copies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.checks.leaks import gives_away
from ensemble_core.checks.probe import Candidate
from ensemble_core.checks.survey import (
    Survey,
    has_fixed_outcome,
    moves_by,
    within_share,
)
from ensemble_core.dataset import splits
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.splits import Split
from ensemble_core.tables.roles import could_name_things, is_named_like_id, is_named_like_time

ENTITY_NAME = re.compile(
    r"(?i)(customer|client|patient|subject|user|person|participant|account|household|student|speaker)"
    r"([\W_]?(no|num|number|code|name|key|ref))?\.?"
)
FEWEST_GROUPS, MANY_GROUPS, SMALL_GROUP_ROWS = 20, 40, 25
FEWEST_DESCRIBED = 10  # So few count as things only if several columns describe them exactly.
MOST_COMPARED = 60
FEWEST_NUMBERED = 10
SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Thing:
    """A column whose values each have several rows."""

    name: str
    codes: np.ndarray  # For the surveyed rows.
    is_described: bool  # Other columns barely vary within it, so they describe it and not the row.
    has_fixed_outcome: bool
    is_named: bool

    def candidate(self, survey: Survey) -> Candidate:
        unseen = f"rows whose '{self.name}' it has not met"
        return Candidate(Split("group", self.name), group_codes(survey.column(self.name)), unseen)


def group_codes(values: pd.Series) -> np.ndarray:
    """A row with a blank is a group of its own."""
    codes = pd.factorize(values)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def has_small_groups(groups: np.ndarray, fewest: int = FEWEST_GROUPS) -> bool:
    sizes = np.bincount(groups)
    return bool(
        len(sizes) >= fewest
        and sizes.max() < len(groups) / 5
        and sizes[sizes > 1].sum() > len(groups) / 5
    )


def find_things(survey: Survey) -> list[Thing]:
    """Those that a new row might not share. The likeliest first."""
    found = []
    ranks = None
    for name in [*survey.labels, *_repeated_measure(survey)]:
        if name in survey.labels and survey.labels[name].max() + 1 < FEWEST_DESCRIBED:
            continue
        is_label = _names_things(survey, name)
        if not (is_label or name not in survey.labels or _repeats_seldom(survey.labels[name])):
            continue
        if not has_small_groups(codes := group_codes(survey.table[name]), FEWEST_DESCRIBED):
            continue
        ranks = _ranks(survey) if ranks is None else ranks
        others = ranks.drop(columns=name, errors="ignore")
        shares = within_share(others.to_numpy(), codes)
        is_described = np.sum(shares < 0.2) >= max(1 if is_label else 2, len(shares) / 3)
        is_named = is_named_like_id(name) or bool(ENTITY_NAME.fullmatch(name))
        is_named = is_label and (is_named or name in survey.dataset.setup.ids)
        is_fixed = is_label and has_fixed_outcome(survey, codes, survey.may_look)
        groups, filled = survey.table[name].nunique(), survey.table[name].count()
        are_many = is_label and groups >= MANY_GROUPS and filled <= SMALL_GROUP_ROWS * groups
        if not is_label:  # A measure follows the columns that it is tied to, but not exactly.
            is_described = np.sum(shares < 0.02) >= max(2, len(shares) / 2)
        if groups < FEWEST_GROUPS and not (
            is_label and np.sum(shares < 0.02) >= max(2, len(shares) / 3)
        ):
            continue
        is_leak = survey.is_dropped(name) and not (is_described or is_named)
        is_leak = is_leak and gives_away(survey.dataset, survey.column(name))
        if (is_described or is_named or is_fixed or are_many) and not is_leak:
            thing = Thing(name, codes, bool(is_described), is_fixed, is_named)
            found.append(((not is_label, not is_named, not is_described, -groups), thing))
    return [thing for _, thing in sorted(found, key=lambda pair: pair[0])]


def _names_things(survey: Survey, name: str) -> bool:
    """An outcome that moves smoothly with a number shows it to be a measure."""
    if not could_name_things(name, survey.table[name]):
        return False
    if name not in survey.numbers or is_named_like_id(name):
        return True
    numbers = np.nan_to_num(survey.numbers[name][survey.may_look], nan=-1)
    return moves_by(survey.outcomes[survey.may_look], numbers) < 0.35


def _repeats_seldom(codes: np.ndarray) -> bool:
    return bool(codes.max() > len(codes) / 30)


def _repeated_measure(survey: Survey) -> list[str]:
    """Of the measures whose values repeat, the one that tells most things apart."""
    counts = {
        name: len(pd.unique(values))
        for name, values in list(survey.numbers.items())[:MOST_COMPARED]
        if name not in survey.whole
    }
    rows = len(survey)
    repeated = [name for name, count in counts.items() if rows / 30 <= count <= rows / 1.5]
    return sorted(repeated, key=counts.__getitem__)[-1:]


def _ranks(survey: Survey) -> pd.DataFrame:
    """The features that could describe a thing, on one scale."""
    dataset = survey.dataset
    usable = [
        position
        for position, column in enumerate(dataset.columns)
        if column.kind in ("number", "category")
    ][:MOST_COMPARED]
    names = [dataset.columns[position].name for position in usable]
    values = dataset.rows.values[survey.positions][:, usable]
    return pd.DataFrame(values, columns=names).rank(na_option="top")


def find_copies(dataset: Dataset) -> Iterator[Candidate]:
    """Rows that are equal in all features, or all but one, far more often than by chance."""
    hashes = splits.cell_hashes(dataset.rows.values[: SAMPLE_CELLS // len(dataset.columns)])
    shuffled = np.random.default_rng(0).permuted(hashes, axis=0)
    totals = hashes.sum(axis=1), shuffled.sum(axis=1)
    rows = len(hashes)
    # Those that the usual split already keeps together are no news.
    known = rows - len(np.unique(dataset.groups[:rows]))

    def excess(omitted: int | None) -> int:
        sums = (
            total if omitted is None else total - cells[:, omitted]
            for total, cells in zip(totals, (hashes, shuffled), strict=True)
        )
        real = rows - len(pd.unique(next(sums)))
        if real - known < rows / 10:
            return 0
        return real - known - 2 * (rows - len(pd.unique(next(sums))))

    width = len(dataset.columns)
    omitted = max([None, *range(width if width > 1 else 0)], key=excess)
    if excess(omitted) >= rows / 10:
        values = dataset.rows.values
        groups = splits.equal_rows(values if omitted is None else np.delete(values, omitted, 1))
        name = None if omitted is None else dataset.columns[omitted].name
        if has_small_groups(groups):
            yield Candidate(Split("copies", name), groups, "rows of which it has seen no copy")


def numbered_labels(survey: Survey) -> tuple[str, ...]:
    """Whole numbers that only name things: the outcome differs by them, but in no order."""
    setup = survey.dataset.setup
    outcomes = survey.outcomes[survey.may_look]
    found = []
    for name in survey.whole.keys() - {*setup.kinds, *setup.monotone, *survey.dataset.left_out}:
        count = survey.labels[name].max() + 1
        if not FEWEST_NUMBERED <= count <= len(survey) / 5:
            continue
        if is_named_like_time(name) or not _names_things(survey, name):
            continue
        numbers = np.nan_to_num(survey.whole[name][survey.may_look], nan=-1)
        explained = 1 - within_share(outcomes, numbers).mean()
        if explained > max(0.03, 3 * count / len(numbers)):
            found.append(name)
    return tuple(sorted(found))
