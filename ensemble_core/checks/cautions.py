"""What may make a random split flatter, although no column offers a stricter one."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ensemble_core.base.wording import percent
from ensemble_core.checks.probe import Candidate, compare
from ensemble_core.checks.survey import (
    FINE_BLOCKS,
    Survey,
    drift,
    is_in_order,
    sorting_labels,
)
from ensemble_core.dataset.splits import Split

COORDINATE_NAME = re.compile(
    r"(?i)(^|[\W_])(lat|latitude|lon|long|lng|longitude|easting|northing)$"
)
MAP_CELLS, FEWEST_PLACES, MOST_COORDINATES = 64, 10, 30
MUCH_FLATTERY = 1.5  # In squared error. A caution asks for the user's time, so it must matter.
MUCH_DRIFT = 0.25  # As a share of the outcome's variance.
LOOKED_AT, NEIGHBOURS = 80, 12


def cautions(survey: Survey) -> tuple[str, ...]:
    found = itertools.chain(_made_up_rows(survey), _places(survey), _row_order(survey))
    return tuple(itertools.islice(found, 1))


def _row_order(survey: Survey) -> Iterator[str]:
    if not (share := drift(survey, np.arange(len(survey)), FINE_BLOCKS)):
        return
    sorted_by = sorting_labels(survey)
    counts = [
        name for name in sorted_by if name in survey.whole and is_in_order(survey.whole[name])
    ]
    if sorted_by and not counts:  # It is in that label's order, not in time's.
        return
    advice = "add a column that counts or dates the rows, and split by it"
    advice = f"split by time on '{counts[-1]}'" if counts else advice
    order = np.arange(len(survey.dataset.y), dtype=float)
    candidate = Candidate(Split("time", "row"), order, "the last rows", has_column=False)
    found = compare(survey.dataset, candidate)
    if share > MUCH_DRIFT or (found and found.flattery > MUCH_FLATTERY):
        scores = f": {found.scores}" if found else ""
        yield (
            "The outcome drifts from the first rows to the last, as if they were in time "
            f"order{scores}. If new rows will be later ones, {advice}."
        )


def _continuous(survey: Survey) -> dict[str, np.ndarray]:
    return {
        name: values
        for name, values in survey.numbers.items()
        if name not in survey.dataset.left_out
        and np.isfinite(values).mean() > 0.95
        and len(pd.unique(values[:1000])) > 0.5 * len(values[:1000])
    }


def _places(survey: Survey) -> Iterator[str]:
    """Two neighbouring columns whose points form islands."""
    named = [name for name in survey.numbers if COORDINATE_NAME.search(name)]
    names = list(_continuous(survey))[:MOST_COORDINATES]
    for pair in dict.fromkeys([*itertools.pairwise(named), *itertools.pairwise(names)]):
        points = np.nan_to_num(np.column_stack([survey.numbers[name] for name in pair]))
        low, high = np.quantile(points, [0.005, 0.995], axis=0)
        if not (high > low).all() or (islands := _islands(_cells(points, low, high))) is None:
            continue
        everywhere = np.column_stack([survey.column(name).to_numpy(float) for name in pair])
        places = islands.ravel()[_cells(np.nan_to_num(everywhere), low, high)]
        candidate = Candidate(Split("group", pair[0]), places, "other places", has_column=False)
        if (found := compare(survey.dataset, candidate)) and found.flattery > MUCH_FLATTERY:
            yield (
                f"'{pair[0]}' and '{pair[1]}' put the rows in clusters, like places on a map: "
                f"{found.scores}. If new rows will be from other places, add a column that names "
                "each place, and split by it."
            )


def _cells(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    cells = np.clip((points - low) / (high - low) * MAP_CELLS, 0, MAP_CELLS - 1).astype(int)
    return np.asarray(cells[:, 0] * MAP_CELLS + cells[:, 1])


def _islands(cells: np.ndarray) -> np.ndarray | None:
    """A number for each cell of the map, shared by filled ones that touch. None if there are
    few."""
    counts = np.bincount(cells, minlength=MAP_CELLS**2).reshape(MAP_CELLS, MAP_CELLS)
    if np.sum(counts == 1) > len(cells) / 4:  # Scattered points are no islands.
        return None
    islands = np.where(counts > 0, np.arange(counts.size).reshape(counts.shape) + 1, 0)
    for _ in range(12):  # Each cell takes its neighbours' highest number.
        padded = np.pad(islands, 1)
        shifts = itertools.product(range(3), repeat=2)
        around = [padded[down : down + MAP_CELLS, on : on + MAP_CELLS] for down, on in shifts]
        before, islands = islands, np.max(around, axis=0) * (counts > 0)
    is_settled = ~np.isin(islands, islands[islands != before])
    sizes = np.bincount(islands[is_settled], counts[is_settled])
    sizes = sizes[(sizes >= 5) & (sizes < len(cells) / 4)]
    return islands if len(sizes) >= FEWEST_PLACES and sizes.sum() > 0.6 * len(cells) else None


def _made_up_rows(survey: Survey) -> Iterator[str]:
    """Rows that lie on the line between two others of their class, as SMOTE makes them."""
    target = survey.dataset.target
    measures = _continuous(survey).items()
    columns = [values for name, values in measures if name not in survey.whole][:MOST_COORDINATES]
    if not 2 <= len(target.classes) <= 10 or len(columns) < 2:
        return
    points = np.nan_to_num(np.column_stack(columns))[survey.may_look]
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-300)
    y = survey.dataset.y[survey.positions][survey.may_look]
    shares = np.array([_share_between(points[y == label]) for label in range(target.outputs)])
    # In a plane, real rows line up more easily, as a total and a rate do in the first month.
    if shares.max() > max(0.15 if len(columns) > 2 else 0.35, 3 * shares.min()):
        yield (
            f"At least {percent(shares.max())} of the rows with {target.name} = "
            f"{target.classes[shares.argmax()]} lie on a line between two others, as rows made up "
            "by SMOTE do. Their twins then land in other folds, so every score flatters. Train "
            "on the real rows alone."
        )


def _share_between(points: np.ndarray) -> float:
    if len(points) < 3 * NEIGHBOURS:
        return 0.0
    some = points[:: len(points) // LOOKED_AT + 1]
    distances = (points**2).sum(axis=1) - 2 * some @ points.T
    nearest = np.argpartition(distances, NEIGHBOURS, axis=1)[:, : NEIGHBOURS + 1]
    arrows = points[nearest] - some[:, None]
    lengths = np.linalg.norm(arrows, axis=2, keepdims=True)
    # Steps along one column line up in any designed experiment.
    is_slanted = np.count_nonzero(arrows, axis=2, keepdims=True) >= min(3, points.shape[1])
    arrows = arrows * is_slanted / np.maximum(lengths, 1e-300)
    cosines = (arrows @ arrows.transpose(0, 2, 1)).min(axis=(1, 2))
    return float(np.mean(cosines < -1 + (1e-6 if points.shape[1] == 2 else 3e-4)))
