"""Compare two models row by row, on rows that neither learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed, signed
from ensemble_core.dataset.columns import code_rows, describe_column
from ensemble_core.dataset.segments import segment
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.significance import critical_z, gap_z, welch_z
from ensemble_core.evaluation.verdict import paired_gain
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import smooth
from ensemble_core.metrics.targets import Targets
from ensemble_core.tables.options import Spelling

Outcome = Literal["better", "worse", "same"]
FEWEST_ROWS, FEWEST_BLOCKS = 20, 8  # With fewer, resampling finds differences that are not there.
FEWEST_IN_A_GROUP = 20
SEARCHED_ROWS, SEARCHED_COLUMNS = 20_000, 200


class Predicted(Struct, frozen=True):
    """A model's predictions for rows that it did not learn from, with all that scores them."""

    target: Target
    rows: np.ndarray  # Their positions in some table, rising.
    y: np.ndarray
    predictions: np.ndarray  # (rows, outputs)
    thresholds: np.ndarray
    blocks: np.ndarray
    weights: np.ndarray | None = None
    optimism: float = 0.0  # What tuning by hand gained, as a share of the score.
    ahead: int = 0  # For backtests: their horizon.

    @classmethod
    def out_of_fold(cls, evaluation: Evaluation, rows: np.ndarray, ahead: int) -> "Predicted":
        targets = evaluation.targets
        threshold = targets.threshold if evaluation.target.is_binary else 0.5
        return cls(
            evaluation.target,
            rows,
            targets.y,
            evaluation.predictions,
            np.full(len(rows), threshold, float),
            evaluation.out_of_fold.blocks,
            targets.weights,
            evaluation.optimism / (abs(evaluation.score) or 1),
            ahead,
        )

    def __getitem__(self, index: np.ndarray) -> "Predicted":
        arrays = {
            name: value[index]
            for name, value in structs.asdict(self).items()
            if isinstance(value, np.ndarray)
        }
        return structs.replace(self, **arrays)

    def at(self, rows: np.ndarray) -> "Predicted":
        return self[np.searchsorted(self.rows, rows)]

    @property
    def targets(self) -> Targets:
        return Targets(self.target, self.y, self.weights, self.thresholds)

    def charge(self, metric: Metric) -> float:
        return self.optimism * abs(metric.score(self.targets, self.predictions))

    def score(self, metric: Metric) -> float:
        """With tuning set aside."""
        return metric.score(self.targets, self.predictions) + metric.sign * self.charge(metric)

    def in_terms_of(self, target: Target) -> "Predicted":
        """With another target's classes. A row of any other class gets -1."""
        if not target.classes or target == self.target:
            return self
        names = [str(label) for label in target.classes]
        own = [str(label) for label in self.target.classes]
        positions = np.array([names.index(label) if label in names else -1 for label in own])
        predictions = np.zeros((len(self.y), target.outputs + 1))
        np.add.at(predictions.T, positions, self.predictions.T)
        is_flipped = positions[self.target.positive] != target.positive
        return structs.replace(
            self,
            target=target,
            y=positions[self.y],
            predictions=predictions[:, :-1],
            thresholds=1 - self.thresholds if is_flipped else self.thresholds,
        )


class Difference(Struct, frozen=True):
    """Between two scores on the same rows. The gain is the first's."""

    first: float
    second: float
    rows: int
    low: float  # The 95% interval of the gain.
    high: float
    can_tell: bool = True

    @property
    def outcome(self) -> Outcome:
        if not self.can_tell:
            return "same"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "same"

    def scores_in_words(self, metric: Metric) -> str:
        scores = [metric.show(score) for score in (self.first, self.second)]
        if scores[0] == scores[1]:
            scores = [metric.show_finely(score) for score in (self.first, self.second)]
        return f"{metric.title} {scores[0]} against {scores[1]}"


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    outcome : {"better", "worse", "same"}
        Of the first model. "same" means that the gap could be chance.
    table : pandas.DataFrame
        Both scores on the shared rows, in the first model's metric.
    rows : int
        How many rows they share.
    sentence : str
    """

    difference: Difference
    metric: Metric
    sides: tuple[Predicted, Predicted]
    names: tuple[str, str] = ("first", "second")
    basis: str = "that both scored without learning from them"
    notes: tuple[str, ...] = ()
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # Of the shared rows.

    def __repr__(self) -> str:
        return " ".join([self.sentence, *self.notes])

    @property
    def outcome(self) -> Outcome:
        return self.difference.outcome

    @property
    def rows(self) -> int:
        return self.difference.rows

    @property
    def table(self) -> pd.DataFrame:
        scores = [self.difference.first, self.difference.second]
        return pd.DataFrame({self.metric.name: scores}, pd.Index(self.names, name="model"))

    @property
    def evidence(self) -> str:
        scores = self.difference.scores_in_words(self.metric)
        return f"{scores}, on {counted(self.rows, 'row')} {self.basis}."

    @property
    def sentence(self) -> str:
        first, second = (f"the {name} model" if name.islower() else name for name in self.names)
        says = f"{first} is {self.outcome} than {second}"
        if not self.difference.can_tell:
            says = f"there are too few rows to tell {first} from {second}"
        elif self.outcome == "same":
            says = f"{first} and {second} are too close to tell"
        return f"{says[0].upper()}{says[1:]}: {self.evidence}"

    @property
    def advice(self) -> str:
        """If the first is the newer."""
        says = {
            "better": "Replace the old model: the new one is better.",
            "worse": "Keep the old model: the new one is worse.",
            "same": "Keep either: the new model and the old are too close to tell.",
        }[self.outcome]
        if not self.difference.can_tell:
            says = "There are too few rows to tell whether to replace the old model."
        return f"{says} {self.evidence}"

    @property
    def interval(self) -> str:
        ends = (self.difference.low, self.difference.high)
        low, high = (signed(float(f"{end:.2g}")) for end in ends)
        return f"The 95% interval of the gain in {self.metric.title} is {low} to {high}."

    def where(self, column: str | None = None) -> pd.DataFrame:
        """Both scores for each level or band of a column.

        Parameters
        ----------
        column : str, optional
            By default, the one by which the gap between the models varies most.
        """
        if column is not None and column not in self.columns:
            choices = listed(self.columns.columns, 12)
            raise InputError(f"There is no column '{column}'. Choose from {choices}.")
        metric = smooth(self.metric, self.sides[0].target)
        first, second = (
            metric.row_losses(side.targets, metric.reduce(side.targets, side.predictions))
            for side in self.sides
        )
        names = list(self.columns.columns[:SEARCHED_COLUMNS]) if column is None else [column]
        name, standing_out = _most_uneven(self.columns[names], second - first, self.sides[0].blocks)
        groups, labels = _groups(self.columns[name])
        lines = {}
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            scores = [side[rows].score(self.metric) for side in self.sides]
            lines[labels[group]] = (len(rows), *scores, labels[group] in standing_out)
        table = pd.DataFrame.from_dict(lines, "index", columns=["rows", *self.names, "stands out"])
        table.attrs = self.metric.facts()
        return table.rename_axis(name)


def _groups(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    column = describe_column("", values, None, Spelling())
    return segment(column, code_rows([column], {"": values}).values[:, 0], 8)


def _most_uneven(
    columns: pd.DataFrame, gains: np.ndarray, blocks: np.ndarray
) -> tuple[str, set[str]]:
    """The column with the most unusual group, and its groups that chance could not explain."""
    some = slice(None, None, len(gains) // SEARCHED_ROWS + 1)
    found = {}
    for name, values in columns.items():
        groups, labels = _groups(values.iloc[some])
        sizes = np.bincount(groups)
        is_tested = (sizes >= FEWEST_IN_A_GROUP) & (sizes <= len(groups) - FEWEST_IN_A_GROUP)
        z = np.fmin(gap_z(gains[some], groups, blocks[some]), welch_z(gains[some], groups))
        found[name] = pd.Series(z, labels[: len(sizes)])[is_tested]
    best = max(found, key=lambda name: np.max(found[name].to_numpy(), initial=0))
    critical = critical_z(0.025, sum(map(len, found.values())))
    return best, set(found[best].index[found[best] > critical])


def require_same_question(first: Target, second: Target) -> None:
    if first.name != second.name:
        raise InputError(
            f"One predicts '{first.name}' and the other '{second.name}', so they do not compare."
        )
    if first.task != second.task:
        raise InputError("One predicts a number and the other a class, so they do not compare.")


def on_shared_rows(sides: Sequence[Predicted]) -> list[Predicted]:
    """Each on the rows that all have, with the first one's classes, weights and blocks."""
    first, *others = sides
    rows = first.rows
    for other in others:
        require_same_question(first.target, other.target)
        if first.ahead and other.ahead and first.ahead != other.ahead:
            raise InputError("One forecasts further ahead than the other, so they do not compare.")
        rows = np.intersect1d(rows, other.rows, assume_unique=True)
    first = first.at(rows)
    others = [other.at(rows).in_terms_of(first.target) for other in others]
    is_shared = np.all(
        [np.ones(len(rows), bool), *(other.y == first.y for other in others)], axis=0
    )
    if first.weights is not None:
        is_shared &= first.weights > 0
    first = first[is_shared]
    first = structs.replace(first, blocks=np.unique(first.blocks, return_inverse=True)[1])
    alike = {"weights": first.weights, "blocks": first.blocks}
    return [first, *(structs.replace(other[is_shared], **alike) for other in others)]


def compare_predicted(
    first: Predicted, second: Predicted, metric: Metric, caution: float = 1.0
) -> Comparison | None:
    """None if they share no row. `caution` widens the interval."""
    first, second = on_shared_rows([first, second])
    if not (rows := len(first.y)):
        return None
    ours, theirs = (
        (side.targets, metric.reduce(side.targets, side.predictions)) for side in (first, second)
    )
    charge = first.charge(metric) - second.charge(metric)
    gain, *ends = paired_gain(metric, ours, theirs, first.blocks, 0, charge)
    low, high = (gain + caution * (end - gain) for end in ends)
    scores = first.score(metric), second.score(metric)
    if not np.isfinite(scores).all():
        raise InputError(
            f"{metric.title} cannot be measured on the {counted(rows, 'row')} that they share."
        )
    can_tell = bool(rows >= FEWEST_ROWS and first.blocks.max() + 1 >= FEWEST_BLOCKS)
    return Comparison(Difference(*scores, rows, low, high, can_tell), metric, (first, second))
