"""The column to predict: its task, its classes, and its values as numbers."""

from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.columns import LARGEST
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.labels import label_keys

Task = Literal["regression", "classification"]
Label = bool | int | float | str
MAX_CLASSES = 100
TARGET_NAMES = {"target", "label", "class", "outcome", "actual", "churn", "survived"}
AFFIRMATIVE = {"1", "true", "yes", "y", "positive", "pos"}


class Target(Struct, frozen=True):
    name: str
    classes: tuple[Label, ...] = ()  # Empty for regression.
    positive: int = 0  # The class of interest, as a position in `classes`.

    def __post_init__(self) -> None:
        if len(self.classes) == 1 or not 0 <= self.positive < self.outputs:
            raise InputError("The target's classes are inconsistent.")

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def position(self, label: object) -> int:
        names = [str(one) for one in self.classes]
        if str(label) in names:
            return names.index(str(label))
        if label in self.classes:
            return self.classes.index(label)
        choices = f"Choose from {listed(names, 12)}." if names else "It is a number."
        raise InputError(f"'{self.name}' has no class {label!r}. {choices}")

    def unit(self, output: int) -> str:
        """What one output measures, for an axis."""
        return (
            f"probability that {self.name} = {self.classes[output]}" if self.classes else self.name
        )

    def labels(self, positions: np.ndarray) -> np.ndarray:
        kind = object if isinstance(self.classes[0], str) else None
        return np.array(self.classes, kind)[positions]


def is_filled(values: pd.Series) -> np.ndarray:
    """Which rows have a usable target."""
    filled = values.abs() <= LARGEST if values.dtype.kind == "f" else values.notna()
    return np.asarray(filled, bool)


def guess_target(table: pd.DataFrame) -> str:
    """A column with a telling name, or else the last one that could be a target."""
    named = [name for name in table.columns if name.lower() in TARGET_NAMES]
    for name in [*named, *table.columns[::-1]]:
        kind = kind_of(table[name])
        if kind == "number" or (kind == "category" and table[name].nunique() <= MAX_CLASSES):
            return str(name)
    return str(table.columns[-1])


def guess_task(values: pd.Series) -> Task:
    """Numbers are a quantity, unless there are two of them or they look like class codes."""
    if kind_of(values) != "number":
        return "classification"
    distinct = np.sort(values[is_filled(values)].unique())
    are_codes = len(distinct) <= 10 and (distinct % 1 == 0).all() and (np.diff(distinct) == 1).all()
    is_repetitive = len(values) >= 5 * len(distinct)
    return "classification" if len(distinct) == 2 or (are_codes and is_repetitive) else "regression"


def code_target(
    name: str, values: pd.Series, task: Task | None, positive: Label | None
) -> tuple[Target, np.ndarray]:
    """Return the target, and each row's value or class position. `values` has no blanks."""
    if task not in (None, "regression", "classification"):
        raise InputError(f"The task must be 'regression' or 'classification', not {task!r}.")
    if kind_of(values) == "date":
        raise InputError(f"'{name}' holds dates, which cannot be predicted. Choose another target.")
    if values.nunique() < 2:
        raise InputError(
            f"'{name}' is {listed(values[:1])} in every row, so there is nothing to learn. "
            "Choose another target."
        )
    if (task or guess_task(values)) == "regression":
        if values.dtype.kind not in "iufb":
            raise InputError(
                f"Regression needs numbers, but '{name}' holds {listed(values.unique(), 3)}. "
                "Choose classification, or another target."
            )
        return Target(name), values.to_numpy(float)

    if values.dtype.kind == "f" and (values % 1 == 0).all() and values.abs().max() < 2**53:
        values = values.astype("int64")  # Blanks had turned whole numbers into floats.
    positions, found = pd.factorize(values, sort=True)
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"'{name}' has {len(found):,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another target, or regression if it is a quantity."
        )
    classes = tuple(one if isinstance(one, Label) else str(one) for one in found.tolist())
    if positive is not None:
        return Target(name, classes, Target(name, classes).position(positive)), positions
    affirmative = np.flatnonzero(label_keys(pd.Index(classes, dtype=object)).isin(AFFIRMATIVE))
    rarest = len(classes) - 1 - np.bincount(positions)[::-1].argmin()
    chosen = 0 if len(classes) > 2 else affirmative[0] if len(affirmative) else rarest
    return Target(name, classes, int(chosen)), positions
