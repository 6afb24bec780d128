"""Where the blend does worst, and which rows deserve a look."""

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.blends.conditional import cut_points
from ensemble_core.blends.method import OutOfFold
from ensemble_core.dataset.columns import Column

BANDS = 8
LEVELS = 12


def segment(column: Column, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's group, and the groups' names: common levels, or bands of about equal size."""
    blank = np.isnan(values)
    distinct, inverse, counts = np.unique(values[~blank], return_inverse=True, return_counts=True)
    if column.kind == "text":
        inverse, names = np.zeros_like(inverse), ["has text"]
    elif column.kind == "category" or len(distinct) <= LEVELS:
        common = np.sort(np.argsort(-counts, kind="stable")[:LEVELS])
        places = np.full(len(distinct), len(common))
        places[common] = np.arange(len(common))
        inverse, names = places[inverse], [*map(column.show, distinct[common]), "(all others)"]
    else:
        bands = np.searchsorted(cut_points(values, BANDS), distinct)
        bands = np.unique(bands, return_inverse=True)[1]
        ranges = (distinct[bands == band][[0, -1]] for band in range(bands.max() + 1))
        names = [" to ".join(dict.fromkeys(map(column.show, ends))) for ends in ranges]
        inverse = bands[inverse]
    groups = np.full(len(values), len(names))
    groups[~blank] = inverse
    return groups, [*names, "(blank)"]


def losses_by_group(
    evidence: OutOfFold, actual: np.ndarray, groups: np.ndarray, names: list[str]
) -> pd.DataFrame:
    """Each group's size, loss and its standard error, for one line of `scoring.of_actual`."""
    found = pd.Series(evidence.row_losses(actual)).groupby(groups).agg(["size", "mean", "sem"])
    loss = scoring.from_mean(found["mean"].to_numpy(), evidence.is_regression)
    errors = found["sem"].to_numpy() / (
        np.maximum(2 * loss, 1e-300) if evidence.is_regression else 1
    )
    columns = {"rows": found["size"].to_numpy(), "loss": loss, "standard error": errors}
    return pd.DataFrame(columns, [names[group] for group in found.index])


def errors_by_segment(evidence: OutOfFold, blended: np.ndarray, position: int) -> pd.DataFrame:
    column = evidence.examples.columns[position]
    groups, names = segment(column, evidence.rows.values[:, position])
    actual = scoring.of_actual(evidence.y, blended)
    return losses_by_group(evidence, actual, groups, names).rename_axis(column.name)


def worst_errors(evidence: OutOfFold, blended: np.ndarray, count: int) -> np.ndarray:
    return _largest(evidence.row_losses(scoring.of_actual(evidence.y, blended)), count)


def most_disputed(evidence: OutOfFold, count: int) -> np.ndarray:
    """The rows on which the members disagree most."""
    return _largest(evidence.actual.var(axis=0), count)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    top = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return top[np.argsort(-values[top], kind="stable")]
