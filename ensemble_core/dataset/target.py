"""The column to predict: its task, its classes, and its values as numbers."""

import re
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number, listed, percent
from ensemble_core.formulas.values import LARGEST
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.labels import label_keys

Task = Literal["regression", "classification"]
Label = bool | int | float | str
MAX_CLASSES = 100
TARGET_NAMES = {"target", "label", "class", "outcome", "actual", "churn", "survived"}
AFFIRMATIVE = {"1", "true", "yes", "y", "positive", "pos"}
CODE_NAME = re.compile(
    r"(?i)class|label|type|categor|species|digit|cluster|group|code|segment|kind|target"
)
SCALE_NAME = re.compile(
    r"(?i)star|rating|score|quality|grade|count|num|^n_|level|rank|visit|claim|child|room|satisf|sever"
)
STRAY_SHARE = 0.1


class Target(Struct, frozen=True):
    name: str
    classes: tuple[Label, ...] = ()  # Empty for regression.
    positive: int = 0  # The class of interest, as a position in `classes`.
    sign: Literal[-1, 0, 1] = 0  # 1 if the number is never negative, and -1 if never positive.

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

    def show(self, value: float) -> str:
        """A prediction as people read it: a percentage, or a number."""
        return percent(value) if self.classes else format_number(value)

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


def guess_task(table: pd.DataFrame, name: str) -> Task:
    """Numbers are a quantity, unless there are two of them or they are codes with no order."""
    values = table[name]
    if kind_of(values) != "number" or values[is_filled(values)].nunique() == 2:
        return "classification"
    if not could_be_codes(values) or SCALE_NAME.search(name):
        return "regression"
    is_scale = not CODE_NAME.search(name) and _has_order(table[:: len(table) // 5000 + 1], name)
    return "regression" if is_scale else "classification"


def _has_order(table: pd.DataFrame, name: str) -> bool:
    """Whether neighbouring values have more alike rows than distant ones, or fall away as counts
    do."""
    shares = table[name].value_counts(normalize=True).sort_index().to_numpy()
    steps = np.sign(np.diff(shares))
    has_one_peak = (np.diff(steps) <= 0).all() and shares.max() > 2 * shares.min()
    others = table.drop(columns=name).iloc[:, :200]
    labels = [
        one for one in others.select_dtypes(["category", "bool"]) if others[one].nunique() <= 20
    ]
    features = pd.get_dummies(others[[*others.select_dtypes("number"), *labels]], columns=labels)
    scaled = features.reset_index(drop=True).astype(float).rank(pct=True)
    centres = scaled.groupby(table[name].to_numpy()).mean().fillna(0.5).to_numpy()
    first, second = np.triu_indices(len(centres), 1)
    distances = np.linalg.norm(centres[first] - centres[second], axis=1)
    if len(centres) < 3 or not distances.std():
        return bool(has_one_peak)
    agreement = np.corrcoef(distances, second - first)[0, 1]
    return bool(agreement > (0.3 if has_one_peak else 0.8 if len(centres) > 3 else 0.97))


def stray_labels(values: pd.Series) -> tuple[str, ...]:
    """Words such as N/A, where a few stand among a target's real labels."""
    if kind_of(values) != "category" or values.nunique() > MAX_CLASSES:
        return ()
    shares = values.value_counts(normalize=True).loc[lambda found: found > 0]
    is_blank = (
        shares.index.astype("str")
        .str.lower()
        .isin(["n/a", "na", "n.a.", "nan", "null", "-", "--", "."])
    )
    strays = shares[is_blank & (shares < STRAY_SHARE)].index
    return tuple(map(str, strays)) if len(shares) - len(strays) > 1 else ()


def code_target(
    name: str, values: pd.Series, task: Task, positive: Label | None
) -> tuple[Target, np.ndarray]:
    """Return the target, and each row's value or class position. `values` has no blanks."""
    if task not in ("regression", "classification"):
        raise InputError(f"The task must be 'regression' or 'classification', not {task!r}.")
    if kind_of(values) == "date":
        raise InputError(f"'{name}' holds dates, which cannot be predicted. Choose another target.")
    if values.nunique() < 2:
        raise InputError(
            f"'{name}' is {listed(values[:1])} in every row, so there is nothing to learn. "
            "Choose another target."
        )
    if task == "regression":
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


def clip_to_sign(sign: int, predictions: np.ndarray) -> np.ndarray:
    """Keep predictions on a target's own side of zero, if it has one."""
    if not sign:
        return predictions
    return np.maximum(predictions, 0) if sign > 0 else np.minimum(predictions, 0)


def could_be_codes(values: pd.Series) -> bool:
    """Whether numbers are a few whole ones in a row, which may stand for classes or be a scale."""
    distinct = np.sort(values[is_filled(values)].unique())
    is_run = (
        2 < len(distinct) <= 10 and (distinct % 1 == 0).all() and (np.diff(distinct) == 1).all()
    )
    return bool(is_run and len(values) >= 5 * len(distinct))
