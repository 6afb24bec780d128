"""What would change a prediction: small, realistic edits to one or two columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number, percent
from ensemble_core.dataset.columns import Rows, position_of
from ensemble_core.dataset.setup import Direction
from ensemble_core.explain.perturbation import ExplainSample, MemberPredictions, Perturbation
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.predictor import Predictor

VALUES, PAIRED_VALUES = 12, 5
MOST_COLUMNS = 12
LISTED = 8
ENOUGH = 0.8  # Of the best that a column can do.
PAIR_GAIN = 1.15  # A second change must add this much.
Edit = tuple[tuple[int, float], ...]  # Column positions with their new codes.


@dataclass(frozen=True)
class AlternativesPerturbation(Perturbation):
    """The row as it is, then under each edit."""

    row: Rows
    fold: int
    edits: tuple[Edit, ...]
    distances: np.ndarray  # How far each edit moves the row, in shares of the training rows.

    @classmethod
    def of(
        cls, sample: ExplainSample, row: Rows, fold: int, change: Sequence[str]
    ) -> "AlternativesPerturbation":
        if not 0 < len(change) <= MOST_COLUMNS:
            raise InputError(f"Name from 1 to {MOST_COLUMNS} columns that could be changed.")
        choices = {
            at: _choices(sample, row, at)
            for at in (position_of(sample.columns, name) for name in change)
        }
        found: dict[Edit, float] = {(): 0.0}
        found |= {
            ((at, code),): far for at, codes in choices.items() for code, far in codes.items()
        }
        few = {
            at: list(codes.items())[:: len(codes) // PAIRED_VALUES + 1]
            for at, codes in choices.items()
        }
        for a, b in combinations(few, 2):
            found |= {
                ((a, one), (b, other)): far + more for one, far in few[a] for other, more in few[b]
            }
        key = key_of(
            "alternatives", sample.key, row.values.tolist(), row.texts.tolist(), fold, list(choices)
        )
        return cls(key, sample.columns, row, fold, tuple(found), np.array(list(found.values())))

    def folds(self) -> np.ndarray:
        return np.full(len(self.edits), self.fold)

    def altered(self) -> Iterator[tuple[Rows, np.ndarray]]:
        values = np.tile(self.row.values, (len(self.edits), 1))
        for line, edit in zip(values, self.edits, strict=True):
            for at, code in edit:
                line[at] = code
        yield Rows(values, self.row.texts), self.folds()

    def table(
        self,
        predictor: Predictor,
        answers: MemberPredictions,
        output: int | None,
        goal: Direction | None,
    ) -> pd.DataFrame:
        """Best first. By default, a class is made less likely if it is called, and a number is
        raised."""
        target, blended = predictor.target, self.blended(predictor, answers)
        if output is None:
            output = int(blended[0].argmax()) if target.outputs > 2 else target.positive
        predicted = blended[:, output]
        is_called = (
            predicted[0] >= predictor.threshold
            if target.is_binary
            else bool(target.classes) and blended[0].argmax() == output
        )
        if goal not in (None, "up", "down"):
            raise InputError(f"The goal must be 'up' or 'down', not {goal!r}.")
        goal = goal or ("down" if is_called else "up")
        gains = (predicted - predicted[0]) * (1 if goal == "up" else -1)
        show = percent if target.classes else format_number
        gains *= [show(value) != show(predicted[0]) for value in predicted]
        kept = sorted(self._worth_listing(gains), key=lambda at: -gains[at])[:LISTED]
        changes = [
            {self.columns[at].name: self.columns[at].value(code) for at, code in self.edits[one]}
            for one in kept
        ]
        words = [
            " and ".join(
                f"{self.columns[at].name} = {self.columns[at].show(code)}"
                for at, code in self.edits[one]
            )
            for one in kept
        ]
        table = pd.DataFrame({"changes": changes, "prediction": predicted[kept], "words": words})
        table.attrs = {
            "now": float(predicted[0]),
            "goal": goal,
            "unit": target.unit(output),
            "is_chance": bool(target.classes),
        }
        return table

    def _worth_listing(self, gains: np.ndarray) -> Iterator[int]:
        """Each helpful label; and of numbers, the smallest change that does most of what can be
        done."""
        sets: dict[tuple[int, ...], list[int]] = {}
        for at, edit in enumerate(self.edits):
            if gains[at] > max(1e-12, 0.02 * gains.max()):
                sets.setdefault(tuple(position for position, _ in edit), []).append(at)
        best = {columns: gains[edits].max() for columns, edits in sets.items()}
        pairs = []
        for columns, edits in sets.items():
            alone = max(best.get((one,), 0) for one in columns)
            good = [at for at in edits if gains[at] >= ENOUGH * best[columns]]
            if len(columns) == 2:
                good = [at for at in good if gains[at] > PAIR_GAIN * alone]
                pairs += (
                    [min(good, key=lambda at: (self.distances[at], -gains[at]))] if good else []
                )
            elif self.columns[columns[0]].kind == "category":
                yield from sorted(edits, key=lambda at: -gains[at])[:2]
            else:
                yield min(good, key=lambda at: self.distances[at])
        yield from sorted(pairs, key=lambda at: -gains[at])[: LISTED // 3]


def _choices(sample: ExplainSample, row: Rows, position: int) -> dict[float, float]:
    """Values that typical rows have, with how far each is from the row's own."""
    column, own = sample.columns[position], row.values[0, position]
    if column.kind == "text":
        raise InputError(f"'{column.name}' is free text, so there is no list of values to try.")
    usual = sample.typical.values[:, position]
    usual = np.sort(usual[~np.isnan(usual)])
    if column.kind == "category":
        codes = (
            np.arange(len(column.levels))
            if len(column.levels) <= VALUES
            else np.unique(usual[usual >= 0])
        )
        return {float(code): 0.5 for code in codes if code != own}
    codes = (
        np.unique(usual[np.linspace(0, len(usual) - 1, VALUES).astype(int)])
        if len(usual)
        else usual
    )
    ranks = np.searchsorted(usual, [own, *codes]) / max(1, len(usual))
    return {
        float(code): abs(rank - ranks[0])
        for code, rank in zip(codes, ranks[1:], strict=True)
        if code != own
    }
