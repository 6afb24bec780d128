"""The few columns that move each of many rows most, as its waterfall would rank them.

One pair of opposite orders against every typical row settles most rows. Where the leaders are
close, only their bars are then computed, exactly as the waterfall computes them.
"""

import numpy as np
import pandas as pd

from ensemble_core.base.wording import rough
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.explain.perturbation import CHUNK_CELLS, ExplainSample
from ensemble_core.explain.shapley import ShapleyPerturbation
from ensemble_core.models.member import rows_by_fold
from ensemble_core.pipeline.predictor import Folds, Predictor

REASONS = 3
CLOSE_ERRORS = 1.0
MOST_CONTENDERS = 3


def top_reasons(
    predictor: Predictor, sample: ExplainSample, rows: Rows, fold: Folds, outputs: np.ndarray
) -> pd.DataFrame:
    """One column of sentences for each rank."""
    contributions = np.zeros(rows.values.shape)
    background = ShapleyPerturbation.of_row(sample, rows[:1], NEW).rows.values[1:]
    size = max(1, 2 * CHUNK_CELLS // (2 * background.size * len(sample.columns)))
    for one, positions in rows_by_fold(fold, len(rows)):
        start = predictor.blended(Rows(background), one)
        for chunk in np.array_split(positions, -(-len(positions) // size)):
            contributions[chunk], errors = _rough(
                predictor, background, start, rows[chunk], one, outputs[chunk]
            )
            _settle_close_calls(predictor, sample, rows, chunk, one, outputs, contributions, errors)
    ranked = np.argsort(-abs(contributions), axis=1, kind="stable")[:, :REASONS]
    return pd.DataFrame(
        {
            f"reason_{rank}": [
                _sentence(predictor, rows, row, at, contributions[row, at], outputs[row])
                for row, at in enumerate(positions)
            ]
            for rank, positions in enumerate(ranked.T, 1)
        }
    )


def _rough(
    predictor: Predictor,
    background: np.ndarray,
    start: np.ndarray,
    rows: Rows,
    fold: int,
    outputs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions shaped (rows, columns), and about how far off each may be."""
    count, width = background.shape
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(width), (count, 1)), axis=1)
    turns = np.stack([turns, width - 1 - turns], axis=1)  # (background, direction, column)
    own = rows.values[:, None]
    differs = (own != background) & ~(np.isnan(own) & np.isnan(background))
    moves = np.take_along_axis(differs[:, :, None], turns.argsort(axis=2)[None], axis=3)
    taken = moves.cumsum(axis=3)
    is_last = taken == taken[..., -1:]  # By then it is the row itself.
    row, other, way, step = np.nonzero(moves & ~is_last)
    altered = np.where(turns[other, way] <= step[:, None], rows.values[row], background[other])
    found = predictor.blended(Rows(np.vstack([rows.values, altered]), rows.texts), fold)
    values = np.full((*moves.shape[:3], width + 1), np.nan)
    values[..., 0] = start[:, outputs].T[:, :, None]
    values[..., 1:] = np.where(
        is_last, found[np.arange(len(rows)), outputs][:, None, None, None], np.nan
    )
    values[row, other, way, step + 1] = found[len(rows) + np.arange(len(row)), outputs[row]]
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(width + 1)), axis=3)
    steps = np.take_along_axis(
        np.diff(np.take_along_axis(values, latest, axis=3)), turns[None], axis=3
    )
    # The gap between the two orders shows how much the order matters.
    errors = np.sqrt((np.diff(steps, axis=2)[:, :, 0] ** 2).sum(axis=1)) / count / 4
    return steps.mean(axis=(1, 2)), errors


def _settle_close_calls(
    predictor: Predictor,
    sample: ExplainSample,
    rows: Rows,
    chunk: np.ndarray,
    fold: int,
    outputs: np.ndarray,
    contributions: np.ndarray,
    errors: np.ndarray,
) -> None:
    for row, error in zip(chunk, errors, strict=True):
        sizes = abs(contributions[row])
        leaders = np.argsort(-sizes)[:MOST_CONTENDERS]
        contenders = leaders[
            sizes[leaders[0]] - sizes[leaders]
            <= CLOSE_ERRORS * np.hypot(error[leaders[0]], error[leaders])
        ]
        if len(contenders) < 2 or not error[contenders].any():
            continue
        perturbation = ShapleyPerturbation.of_row(sample, rows[[row]], fold)
        design, values = perturbation.design, perturbation.rows.values
        edges = np.isin(design.cell % len(sizes), contenders)
        needed = np.union1d(design.before[edges], design.after[edges])
        altered = np.where(
            design.from_subject[needed], values[0], values[design.background[needed]]
        )
        predictions = np.zeros(len(design.subject))
        predictions[needed] = predictor.blended(Rows(altered, perturbation.rows.texts), fold)[
            :, outputs[row]
        ]
        contributions[row, contenders] = perturbation.contributions(predictions)[0][0, contenders]


def _sentence(
    predictor: Predictor, rows: Rows, row: int, position: int, move: float, output: int
) -> str:
    column = predictor.inputs[position]
    value = column.show(rows.values[row, position], rows.texts)[:60]
    size = f"{rough(100 * abs(move), 2)} points" if predictor.target.classes else rough(abs(move))
    what = f"the chance of {predictor.target.classes[output]}" if predictor.target.classes else "it"
    return (
        f"{column.name} = {value} {'raises' if move > 0 else 'lowers'} {what} by {size}"
        if move
        else ""
    )
