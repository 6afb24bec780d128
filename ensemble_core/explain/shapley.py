"""Shapley contributions: how each column moves a prediction away from the typical one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Rows, decode_rows
from ensemble_core.explain.design import Design, design_for
from ensemble_core.explain.perturbation import (
    CHUNK_CELLS,
    ExplainSample,
    MemberPredictions,
    Perturbation,
)
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.predictor import Predictor

BACKGROUND_ROWS = 50
WATERFALL_ROWS = 14_000  # Altered rows for one waterfall.
WIDE_COLUMNS, WIDE_ROWS = 100, 11_000
SWARM_ROWS = 200
SWARM_BACKGROUND_ROWS = 12
MOST_CELLS = 4e7  # Altered rows × columns, or × classes.
SHARPENING = "(sharpening)"


@dataclass(frozen=True)
class Explanation:
    """Why one row gets its prediction: `baseline + contributions.sum() == prediction`."""

    baseline: float
    contributions: pd.Series  # By original column.
    prediction: float
    errors: pd.Series  # Each contribution's standard error. Zero where it is exact.
    values: pd.Series  # The row's values, as text.
    unit: str
    output: int
    by_model: pd.DataFrame | None  # Each member's part of each contribution, for an average.
    perturbation: ShapleyPerturbation
    slots: dict[str, int]
    is_chance: bool

    @property
    def background(self) -> pd.DataFrame:
        """The rows that the contributions are measured against."""
        return decode_rows(
            self.perturbation.columns, self.perturbation.rows[self.perturbation.subjects :]
        )

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "value": self.values,
                "contribution": self.contributions,
                "standard error": self.errors,
            }
        )
        table = table if self.by_model is None else pd.concat([table, self.by_model], axis=1)
        return table.iloc[np.argsort(-self.contributions.abs().to_numpy(), kind="stable")]


@dataclass(frozen=True)
class Swarm:
    """Many rows' contributions. Each table is (rows, columns)."""

    contributions: pd.DataFrame
    errors: pd.DataFrame
    values: pd.DataFrame  # As text.
    ranks: pd.DataFrame  # From 0 to 1 for numbers and dates, and blank otherwise.
    unit: str


@dataclass(frozen=True)
class ShapleyPerturbation(Perturbation):
    rows: Rows  # The subjects, then the background.
    subjects: int
    fold: np.ndarray
    budget: int  # Altered rows for each pair of a subject and a background row.
    fewest_draws: int

    @classmethod
    def of_row(cls, sample: ExplainSample, row: Rows, fold: int) -> ShapleyPerturbation:
        # A wide table gets no more altered rows than a narrow one, so its time grows in step.
        is_wide = (width := len(sample.columns)) > WIDE_COLUMNS
        count = int(np.clip(WIDE_ROWS / (2 * width), 2, BACKGROUND_ROWS))
        return cls.of(
            sample,
            row,
            np.array([fold]),
            count,
            WATERFALL_ROWS // BACKGROUND_ROWS,
            1 if is_wide else 2,
        )

    @classmethod
    def of_swarm(cls, sample: ExplainSample) -> ShapleyPerturbation:
        """Rougher estimates, for many rows at once."""
        width = len(sample.columns)
        cells = 2 * 4 * width * max(width, 8 * sample.outputs)
        rows, fold = sample.first(int(np.clip(MOST_CELLS / cells, 5, SWARM_ROWS)))
        return cls.of(sample, rows, fold, int(np.clip(400 / width, 4, SWARM_BACKGROUND_ROWS)), 0, 1)

    @classmethod
    def of(
        cls,
        sample: ExplainSample,
        subjects: Rows,
        fold: np.ndarray,
        count: int,
        budget: int,
        fewest_draws: int,
    ) -> ShapleyPerturbation:
        kept = np.unique(np.linspace(0, len(sample.typical) - 1, count + 2)[1:-1].round()).astype(
            int
        )
        background = sample.typical if count >= len(sample.typical) else sample.typical[kept]
        rows = subjects.followed_by(background, sample.columns)
        content = hashlib.sha256(rows.values.tobytes()).hexdigest()
        key = key_of("shapley", content, rows.texts.tolist(), fold.tolist(), budget)
        return cls(key, sample.columns, rows, len(subjects), fold, budget, fewest_draws)

    def values_as_text(self, subject: int) -> list[str]:
        codes = self.rows.values[subject]
        return [
            one.show(code, self.rows.texts) for one, code in zip(self.columns, codes, strict=True)
        ]

    @property
    def design(self) -> Design:
        return design_for(self.key, self.rows.values, self.subjects, self.budget, self.fewest_draws)

    def folds(self) -> np.ndarray:
        return np.asarray(self.fold[self.design.subject])

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        design, values = self.design, self.rows.values
        size = CHUNK_CELLS // len(self.columns)
        for start in range(0, len(design.subject), size):
            part = slice(start, start + size)
            subject = design.subject[part]
            mixed = np.where(
                design.from_subject[part], values[subject], values[design.background[part]]
            )
            yield Rows(mixed, self.rows.texts), self.fold[subject]

    def contributions(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From one output on the altered rows: (subjects, columns) and their standard errors."""
        design, width = self.design, len(self.columns)
        steps = (predictions[design.after] - predictions[design.before]) * design.weight
        counts = design.draws.ravel()
        draws = np.bincount(design.cell, steps, counts.sum() * width).reshape(-1, width)
        firsts = counts.cumsum() - counts
        means = np.add.reduceat(draws, firsts) / counts[:, None]
        by_pair = means.reshape(*design.draws.shape, width)
        pairs = by_pair.shape[1]
        if self.fewest_draws == 1:  # One draw a pair: only the spread between pairs is known.
            return by_pair.mean(axis=1), by_pair.std(axis=1) / np.sqrt(max(1, pairs - 1))
        squares = np.add.reduceat((draws - np.repeat(means, counts, axis=0)) ** 2, firsts)
        variances = squares / np.maximum(counts * (counts - 1), 1)[:, None]
        return by_pair.mean(axis=1), np.sqrt(variances.reshape(by_pair.shape).sum(axis=1)) / pairs

    def swarm(self, predictor: Predictor, answers: MemberPredictions, output: int) -> Swarm:
        names = [column.name for column in self.columns]
        contributions, errors = self.contributions(self.blended(predictor, answers)[:, output])
        is_scale = [column.kind in ("number", "date") for column in self.columns]
        scales = np.where(is_scale, self.rows.values[: self.subjects], np.nan)
        return Swarm(
            pd.DataFrame(contributions, columns=names),
            pd.DataFrame(errors, columns=names),
            pd.DataFrame(map(self.values_as_text, range(self.subjects)), columns=names),
            pd.DataFrame(scales, columns=names).rank(pct=True),
            predictor.target.unit(output),
        )

    def explanation(
        self, predictor: Predictor, answers: MemberPredictions, output: int | None
    ) -> Explanation:
        """The first subject's waterfall: by default for the positive or the likeliest class."""
        design, target = self.design, predictor.target
        blended = self.blended(predictor, answers)
        prediction = blended[design.ends[0, 0]]
        if output is None:
            output = int(prediction.argmax()) if target.outputs > 2 else target.positive
        contributions, errors = self.contributions(blended[:, output])
        names = pd.Index([column.name for column in self.columns], name="column")
        by_model = None
        if (shares := predictor.blend.average_shares) is not None:
            if output not in answers.finished:
                each = [
                    self.contributions(member[:, output])[0][0] for member in answers.predictions
                ]
                answers.finished[output] = np.array(each).T
            parts = answers.finished[output] * shares
            by_model = pd.DataFrame(parts, names, list(predictor.slots))
            if not predictor.blend.is_weighted_sum:
                by_model[SHARPENING] = contributions[0] - parts.sum(axis=1)
        return Explanation(
            baseline=float(blended[design.starts[0], output].mean()),
            contributions=pd.Series(contributions[0], names, name="contribution"),
            prediction=float(prediction[output]),
            errors=pd.Series(errors[0], names),
            values=pd.Series(self.values_as_text(0), names),
            unit=target.unit(output),
            output=output,
            by_model=by_model,
            perturbation=self,
            slots=predictor.slots,
            is_chance=bool(target.classes),
        )
