"""Columns worked out from others: sums, differences, ratios, products and pairs of categories."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from ensemble_core.base import late_imports
from ensemble_core.base.validation import require
from ensemble_core.formulas.values import LARGEST

SEARCH_ROWS, SEARCH_COLUMNS, MOST_TERMS = 4000, 14, 6
MOST_PAIR_LEVELS = 40
SMOOTHING_ROWS = 20
MOST_USEFUL = 40
CLEAR_GAIN = 15  # In residual variances.


class Derived(Struct, frozen=True):
    """A sum has a sign for each source. A pair's one factor is how many codes its second source
    has."""

    kind: Literal["sum", "ratio", "product", "pair"]
    sources: tuple[int, ...]
    factors: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require(len(self.factors) == {"sum": len(self.sources), "pair": 1}.get(self.kind, 0))
        require(len(self.sources) == 2 or (self.kind == "sum" and self.sources))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        first, last = values[:, self.sources[0]], values[:, self.sources[-1]]
        if self.kind == "pair":  # A blank, a rare label and an unseen one share the code zero.
            first, last = (np.maximum(np.nan_to_num(one, nan=-1), -1) + 1 for one in (first, last))
            return np.asarray(first * self.factors[0] + last * (last < self.factors[0]))
        if self.kind == "sum":
            found = sum(
                sign * values[:, at] for sign, at in zip(self.factors, self.sources, strict=True)
            )
        else:
            found = (
                first * last if self.kind == "product" else first / np.where(last > 0, last, np.nan)
            )
        return np.asarray(np.clip(found, -LARGEST, LARGEST))

    def canonical(self) -> "Derived":
        """One spelling for those that differ only in order or sign."""
        if self.kind != "sum":
            is_ordered = self.kind != "product"
            return self if is_ordered else Derived(self.kind, tuple(sorted(self.sources)))
        terms = sorted(zip(self.sources, self.factors, strict=True))
        flip = np.sign(sum(self.factors)) or terms[0][1]
        terms.sort(key=lambda term: term[1] * flip < 0)
        sources, factors = zip(*terms, strict=True)
        return Derived("sum", sources, tuple(float(factor * flip) for factor in factors))

    def name(self, names: Sequence[str]) -> str:
        own = [names[at] for at in self.sources]
        if self.kind != "sum":
            return {"ratio": " ÷ ", "product": " × ", "pair": " with "}[self.kind].join(own)
        return own[0] + "".join(
            f" {'+' if sign > 0 else '−'} {name}"
            for sign, name in zip(self.factors[1:], own[1:], strict=True)
        )


def search_derived(
    values: np.ndarray, kinds: Mapping[int, str], targets: np.ndarray, count: int, seed: int
) -> tuple[Derived, ...]:
    """The columns that best explain what small boosted trees still get wrong on these rows.

    `kinds` says which columns may be used, and whether each is a "number" or a "category".
    """
    some = np.random.default_rng(seed).permutation(len(values))[:SEARCH_ROWS]
    values = np.asfortranarray(values[some])
    scores, residuals = _scored_candidates(values, kinds, targets[some], seed)
    chosen: list[Derived] = []
    shortlist = sorted(scores, key=scores.__getitem__, reverse=True)[: 6 * count]
    bins = {one: _bins(one(values), one.kind) for one in shortlist}
    while bins and len(chosen) < count:  # What one explains is taken away, so that they differ.
        chosen.append(best := max(bins, key=lambda one: _explained(bins[one], residuals)[0]))
        codes = bins.pop(best)
        residuals = residuals - _explained(codes, residuals)[1][codes]
    return tuple(chosen)


def useful_derived(
    values: np.ndarray, kinds: Mapping[int, str], targets: np.ndarray, seed: int
) -> dict[Derived, float]:
    """The best few sums, ratios and products that explain far more than chance could."""
    scores, residuals = _scored_candidates(np.asfortranarray(values), kinds, targets, seed)
    floor = CLEAR_GAIN * np.mean(residuals**2) * np.sqrt(residuals.shape[1])
    found: dict[Derived, float] = {}
    for one in sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_USEFUL]:
        if one.kind != "pair" and scores[one] > floor:
            found.setdefault(one.canonical(), scores[one])
    return found


def _scored_candidates(
    values: np.ndarray, kinds: Mapping[int, str], targets: np.ndarray, seed: int
) -> tuple[dict[Derived, float], np.ndarray]:
    """How much of the residuals each explains, and those residuals."""
    usable = list(kinds)
    residuals, gains = _residuals(
        values[:, usable],
        targets,
        [at for at, one in enumerate(kinds.values()) if one == "category"],
        seed,
    )
    ranked = [usable[at] for at in np.argsort(-gains, kind="stable")]
    numbers = [at for at in ranked if kinds[at] == "number"]
    labels = [
        at
        for at in ranked
        if kinds[at] == "category" and np.nanmax(values[:, at], initial=0) < MOST_PAIR_LEVELS
    ]

    def gain(one: Derived) -> float:
        return _explained(_bins(one(values), one.kind), residuals)[0]

    scores = {one: gain(one) for one in _candidates(values, numbers[:SEARCH_COLUMNS], labels[:8])}
    for one in sorted((one for one in scores if one.kind == "sum"), key=scores.__getitem__)[-3:]:
        while len(one.sources) < MOST_TERMS:  # A good sum may be part of a longer one.
            longer = {
                more: gain(more)
                for more in _longer_sums(one, values, numbers[: 3 * SEARCH_COLUMNS])
            }
            if not longer or longer[best := max(longer, key=longer.__getitem__)] <= scores[one]:
                break
            one, scores[best] = best, longer[best]
    return scores, residuals


def _residuals(
    values: np.ndarray, targets: np.ndarray, categories: list[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    lightgbm = late_imports.lightgbm()
    settings = {
        "num_leaves": 4,
        "learning_rate": 0.2,
        "max_bin": 63,
        "min_data_in_leaf": 10,
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbosity": -1,
    }
    values = np.where(
        np.isin(np.arange(values.shape[1]), categories) & (values < 0), np.nan, values
    )
    residuals, gains = [], np.zeros(values.shape[1])
    for target in targets.T:
        booster = lightgbm.train(
            settings, lightgbm.Dataset(values, target, categorical_feature=categories), 30
        )
        residuals.append(np.clip(target - booster.predict(values, num_threads=1), -3, 3))
        gains += booster.feature_importance("gain")
    return np.column_stack(residuals), gains


def _candidates(values: np.ndarray, numbers: list[int], labels: list[int]) -> Iterator[Derived]:
    for first, second in itertools.combinations(numbers, 2):
        if _are_alike(values, first, second):
            yield from (Derived("sum", (first, second), (1.0, sign)) for sign in (1.0, -1.0))
        yield Derived("product", (first, second))
        for top, bottom in ((first, second), (second, first)):
            if np.mean(values[:, bottom] > 0) > 0.9:
                yield Derived("ratio", (top, bottom))
                break
    for first, second in itertools.combinations(labels, 2):
        yield Derived("pair", (first, second), (MOST_PAIR_LEVELS + 1.0,))


def _longer_sums(one: Derived, values: np.ndarray, numbers: list[int]) -> Iterator[Derived]:
    for at in numbers:
        if at not in one.sources and _are_alike(values, one.sources[0], at):
            yield from (
                Derived("sum", (*one.sources, at), (*one.factors, sign)) for sign in (1.0, -1.0)
            )


def _are_alike(values: np.ndarray, first: int, second: int) -> bool:
    """Whether two columns vary by similar amounts, so that their sum is not simply the larger."""
    low, high = sorted(np.nan_to_num(np.nanstd(values[:500, [first, second]], axis=0)))
    return bool(10 * low > high)


def _bins(column: np.ndarray, kind: str) -> np.ndarray:
    if kind == "pair":
        return np.asarray(np.unique(column, return_inverse=True)[1])
    ordered = np.sort(column[:1000])
    count = int(np.clip(len(column) // 80, 4, 24))
    return np.searchsorted(ordered[len(ordered) * np.arange(1, count) // count], column)


def _explained(codes: np.ndarray, residuals: np.ndarray) -> tuple[float, np.ndarray]:
    """How much of the residuals the groups' means explain, beyond chance, and those means."""
    counts = np.bincount(codes)
    sums = np.column_stack([np.bincount(codes, one) for one in residuals.T])
    means = sums / (counts + SMOOTHING_ROWS)[:, None]
    by_chance = (
        (counts / (counts + SMOOTHING_ROWS)).sum()
        * np.einsum("ij,ij->", residuals, residuals)
        / len(codes)
    )
    return float((sums * means).sum() - by_chance), means
