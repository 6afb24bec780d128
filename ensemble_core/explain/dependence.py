"""Partial dependence: the prediction as one column takes each of its values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import UNSEEN, Column, Rows, position_of
from ensemble_core.explain.perturbation import ExplainSample, MemberPredictions, Perturbation
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Predictor

ROWS = 300

POINTS = 24
LEVELS = 12


@dataclass(frozen=True)
class Dependence:
    column: Column
    grid: np.ndarray  # Coded values. A blank, if the column has any, comes last.
    labels: list[str]
    each_row: np.ndarray  # (grid, rows): the blend's curve for every row.
    members: pd.DataFrame  # Each member's mean curve.
    unit: str
    slots: dict[str, int]
    is_chance: bool

    @property
    def errors(self) -> np.ndarray:
        return np.asarray(self.each_row.std(axis=1, ddof=1) / np.sqrt(self.each_row.shape[1]))

    def table(self) -> pd.DataFrame:
        """Indexed by the column's values."""
        values = (
            [self.column.value(code) for code in self.grid]
            if self.column.kind != "text"
            else self.labels
        )
        blend = pd.DataFrame({BLEND: self.each_row.mean(axis=1), "standard error": self.errors})
        return pd.concat([blend, self.members], axis=1).set_axis(
            pd.Index(values, name=self.column.name)
        )


@dataclass(frozen=True)
class DependencePerturbation(Perturbation):
    rows: Rows
    fold: np.ndarray
    position: int
    grid: np.ndarray

    @classmethod
    def of(cls, sample: ExplainSample, column: object) -> DependencePerturbation:
        position, (rows, fold) = position_of(sample.columns, column), sample.first(ROWS)
        kind = sample.columns[position].kind
        values = (rows if kind == "text" else sample.rows).values[:, position]
        values = np.maximum(values, UNSEEN) if kind == "category" else values
        filled = values[~np.isnan(values)]
        grid, counts = np.unique(filled, return_counts=True)
        if kind in ("category", "text"):
            grid = np.sort(grid[np.argsort(-counts, kind="stable")[:LEVELS]])
        elif len(grid) > POINTS:
            shares = np.linspace(0.01, 0.99, POINTS)
            spread = np.quantile(filled, shares, method="nearest")
            if len(np.unique(spread)) < POINTS / 2:  # One value fills most rows.
                spread = np.append(spread, np.quantile(grid, shares[::2], method="nearest"))
            grid = np.unique(spread)
        grid = np.append(grid, np.nan) if len(filled) < len(values) else grid
        key = key_of("dependence", sample.key, position)
        return cls(key, sample.columns, rows, fold, position, grid)

    def folds(self) -> np.ndarray:
        return np.tile(self.fold, len(self.grid))

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        values = np.tile(self.rows.values, (len(self.grid), 1))
        values[:, self.position] = np.repeat(self.grid, len(self.rows))
        yield Rows(values, self.rows.texts), self.folds()

    def curves(self, predictor: Predictor, answers: MemberPredictions, output: int) -> Dependence:
        column, shape = self.columns[self.position], (len(self.grid), len(self.rows))
        members = answers.predictions[:, :, output].reshape(-1, *shape).mean(axis=2)
        return Dependence(
            column,
            self.grid,
            [column.show(code, self.rows.texts) for code in self.grid],
            self.blended(predictor, answers)[:, output].reshape(shape),
            pd.DataFrame(members.T, columns=list(predictor.slots)),
            predictor.target.unit(output),
            predictor.slots,
            bool(predictor.target.classes),
        )
