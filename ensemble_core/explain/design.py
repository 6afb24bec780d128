"""Choose the altered rows from which Shapley contributions are computed."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import comb
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

DESIGN_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Design:
    """Which altered rows to predict, and how their differences add up to contributions.

    An altered row takes some columns from a subject and the rest from a background row. An edge
    joins two altered rows that differ in one column. Edges are grouped into draws, and each
    draw is one estimate of the contributions against one background row.
    """

    subject: np.ndarray
    background: np.ndarray
    from_subject: np.ndarray  # (altered rows, columns)
    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray
    cell: np.ndarray  # Each edge's draw × columns + column.
    draws: np.ndarray  # (subjects, background rows): how many draws each pair has.
    starts: np.ndarray  # Each pair's altered row that is all background.
    ends: np.ndarray  # And the one that is all subject.

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values())


@cached(LRUCache(DESIGN_BYTES, lambda one: one.nbytes), key=lambda key, *_: key, lock=Lock())
def design_for(
    key: str, values: np.ndarray, subjects: int, budget: int, fewest_draws: int
) -> Design:
    """`values` holds the subjects, then the background. `budget` is altered rows for each pair."""
    width = values.shape[1]
    backgrounds = range(subjects, len(values))
    draws, starts = np.zeros((2, subjects, len(backgrounds)), int)
    ends, pieces = starts.copy(), []
    row = draw = 0
    for subject, at in product(range(subjects), range(len(backgrounds))):
        own, other = values[subject], values[backgrounds[at]]
        # Where two rows agree, the column cannot matter and costs nothing.
        differing = np.flatnonzero((own != other) & ~(np.isnan(own) & np.isnan(other)))
        count = len(differing)
        pairs = max(fewest_draws, budget // (2 * count or 1))
        is_exact = 2 ** min(count, 30) <= max(budget, 2 * pairs * count, 1)
        masks, before, after, weight, local_draw, column = (
            _every_subset(count) if is_exact else _antithetic_orders(count, pairs, at)
        )
        from_subject = np.zeros((len(masks), width), bool)
        from_subject[:, differing] = masks
        cell = (draw + local_draw) * width + differing[column]
        owners = np.full((2, len(masks)), [[subject], [backgrounds[at]]], np.int32)
        pieces.append((*owners, from_subject, row + before, row + after, weight, cell))
        draws[subject, at] = 1 if is_exact else pairs
        starts[subject, at], ends[subject, at] = row, row + len(masks) - 1
        row, draw = row + len(masks), draw + int(draws[subject, at])
    return Design(*map(np.concatenate, zip(*pieces, strict=True)), draws, starts, ends)  # type: ignore[call-arg]


@lru_cache(16)
def _every_subset(count: int) -> tuple[np.ndarray, ...]:
    """The exact formula, when few columns differ."""
    masks = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    before, column = np.nonzero(~masks)
    by_size = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    weight = by_size[masks.sum(axis=1)[before]]
    return masks, before, before + 2**column, weight, np.zeros_like(before), column


@cached(LRUCache(DESIGN_BYTES // 4, lambda parts: 2 * parts[0].nbytes + 1000), lock=Lock())
def _antithetic_orders(count: int, pairs: int, seed: int) -> tuple[np.ndarray, ...]:
    """Columns switch to the subject's values in a random order, and again in the reverse order."""
    random = np.random.default_rng([seed, count])
    turns = random.permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    turns = np.stack([turns, count - 1 - turns], axis=1).reshape(-1, count)
    middle = (turns[:, None, :] < np.arange(1, count)[:, None]).reshape(-1, count)
    masks = np.vstack([np.zeros(count, bool), middle, np.ones(count, bool)])
    order, column = np.divmod(np.arange(turns.size), count)
    turn = turns.ravel()
    before = np.where(turn == 0, 0, order * (count - 1) + turn)
    after = np.where(turn == count - 1, len(masks) - 1, order * (count - 1) + turn + 1)
    return masks, before, after, np.full(turns.size, 0.5), order // 2, column
