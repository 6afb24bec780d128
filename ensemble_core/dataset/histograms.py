"""A column's distribution in a few bins, and the distance between two of them."""

import itertools

import numpy as np
from msgspec import Struct, structs

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import cut_points

BINS = 10
FEWEST_ROWS = 5
LISTED_LEVELS = 30


class Histogram(Struct, frozen=True):
    """A column's training rows in a few bins: bands or common levels, the rest, and blanks."""

    edges: np.ndarray  # The upper ends of the bands, or the levels.
    counts: np.ndarray
    # How many rows are worth one independent row, where a group's rows are alike.
    design_effect: float = 1.0

    @classmethod
    def of(cls, column: Column, codes: np.ndarray) -> "Histogram":
        edges = np.zeros(0)
        if column.kind == "category":
            counts = np.bincount(codes[codes >= 0].astype(int))
            edges = np.sort(np.argsort(-counts, kind="stable")[:LISTED_LEVELS]).astype(float)
        elif column.kind != "text":
            bins = min(BINS, int(np.sum(~np.isnan(codes))) // FEWEST_ROWS)
            edges = cut_points(codes, bins) if bins > 1 else edges
        return cls(edges, cls(edges, edges).count(column, codes))

    def in_groups(self, column: Column, codes: np.ndarray, groups: np.ndarray) -> "Histogram":
        """With its design effect. `groups` count from zero."""
        width = len(self.counts)
        sizes = np.bincount(groups)
        cells = np.bincount(groups * width + self.bins(column, codes), None, len(sizes) * width)
        shares = self.counts / self.counts.sum()
        between = np.sum((cells.reshape(-1, width) - np.outer(sizes, shares)) ** 2)
        if_independent = len(codes) * shares @ (1 - shares)
        effect = between / if_independent if if_independent else 1.0
        return structs.replace(self, design_effect=round(max(1.0, float(effect)), 2))

    def bins(self, column: Column, codes: np.ndarray) -> np.ndarray:
        found = np.searchsorted(self.edges, codes)
        if column.kind == "category":
            found = np.where(np.isin(codes, self.edges), found, len(self.edges))
        return np.where(np.isnan(codes), len(self.edges) + 1, found)

    def count(self, column: Column, codes: np.ndarray) -> np.ndarray:
        return np.bincount(self.bins(column, codes), minlength=len(self.edges) + 2)

    def level_counts(self, column: Column) -> np.ndarray:
        """Zero for a level that is not listed."""
        counts = np.zeros(len(column.levels))
        is_level = self.edges < len(counts)
        counts[self.edges[is_level].astype(int)] = self.counts[:-2][is_level]
        return counts

    def names(self, column: Column) -> list[str]:
        ends = [column.show(edge) for edge in self.edges]
        if column.kind == "category" or not ends:
            return [*ends, "(other)" if column.kind == "category" else "(filled)", "(blank)"]
        bands = [
            f"up to {ends[0]}",
            *(f"{low} to {high}" for low, high in itertools.pairwise(ends)),
        ]
        # Between neighbouring whole numbers, as in a count or a flag, a band is one value.
        is_one = (np.diff(self.edges, prepend=column.low - 1) == 1) & (self.edges % 1 == 0)
        return [*np.where(is_one, ends, bands).tolist(), f"over {ends[-1]}", "(blank)"]


def total_variation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of rows that would have to change bins. Shares run along the last axis."""
    return np.asarray(abs(first - second).sum(axis=-1) / 2)


def chance_variation(shares: np.ndarray, rows: float, z: float) -> float:
    """The total variation that sampling alone gives: its mean, plus `z` standard deviations."""
    errors = np.sqrt(shares * (1 - shares) / rows)
    return float(0.4 * errors.sum() + z * 0.43 * np.linalg.norm(errors))
