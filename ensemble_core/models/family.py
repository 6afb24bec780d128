"""What every model family has: settings that can fit, and a fitted model that can predict."""

import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, ClassVar, Literal, cast

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.for_numbers import weighted_median
from ensemble_core.models.inputs import skew
from ensemble_core.models.settings import settings_of

UNMAPPED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "number": np.asarray,
    "exp": np.log,
    "expm1": np.log1p,
}


class Family(
    Struct,
    frozen=True,
    kw_only=True,
    tag_field="family",
    omit_defaults=True,
    repr_omit_defaults=True,
):
    """A model's settings. A setting left as None follows the table's size and shape."""

    title: ClassVar[str]
    cost: ClassVar[float] = 1.0  # A rough relative training time, to start slow work first.
    can_be_monotone: ClassVar[bool] = False  # Whether it can promise that a column only raises.

    # Whether, for later rows, it is fitted to what each series' level and trend leave over.
    follows_level: ClassVar[bool] = False
    uses_scikit_learn: ClassVar[bool] = False

    name: Annotated[str, Meta(max_length=60)] = ""

    @property
    def label(self) -> str:
        return self.name or self.usual_name

    @property
    def usual_name(self) -> str:
        return self.title

    def fit(self, training: TrainingSet, seed: int) -> "Fitted":
        raise NotImplementedError

    def unsupported_reason(self, training: TrainingSet) -> str | None:
        """Why it must be set aside for this table, if it must."""
        if training.monotone and not self.keeps_directions:
            return "it cannot promise that a column only raises or only lowers the prediction"
        return None

    @property
    def keeps_directions(self) -> bool:
        return self.can_be_monotone

    @property
    def fingerprint(self) -> object:
        """Equal for two models only if they fit alike. A name is no part of it."""
        return structs.replace(self, name="")

    def check(self) -> None:
        """Refuse settings outside their ranges, which Python's constructor lets through."""
        try:
            msgspec.convert(msgspec.to_builtins(self, enc_hook=lambda one: one.item()), type(self))
        except (msgspec.ValidationError, AttributeError) as error:
            name = next(iter(re.findall(r"\$\.([\w.]+)", str(error))), "").split(".")[-1]
            owner = getattr(self, "model", self) if "$.model." in str(error) else self
            setting = settings_of(cast(type, type(owner))).get(name)
            rule = f"{setting.title} ({name}) must be {setting.allowed}" if setting else str(error)
            raise InputError(f"A setting of '{self.label}' is wrong: {rule}.") from error

    @property
    def is_steady(self) -> bool:
        """Whether one fit on every row predicts better than the mean of the folds' fits."""
        return False


class Fitted(Struct, frozen=True, tag_field="model"):
    @property
    def view(self) -> str:
        """Which look inside suits it."""
        return str(self.__struct_config__.tag)

    @property
    def reads(self) -> Collection[int] | None:
        """The only columns that new rows must have, or None for all of them."""
        return None

    def predict(self, rows: Rows) -> np.ndarray:
        """Numbers or class probabilities, shaped (rows, outputs)."""
        raise NotImplementedError

    def require_plain(self, name: str) -> None:
        """Refuse to be saved, if it is not plain data."""


class Link(Struct, frozen=True):
    """From a model's raw sums to its predictions: scale, shift, then map."""

    kind: Literal["number", "exp", "expm1", "logit", "softmax", "shares"]
    shift: np.ndarray
    scale: float = 1.0
    cap: float = 1e300  # For "exp": the largest exponent, so that a far-off row stays sane.

    def __post_init__(self) -> None:
        require_array(self.shift, np.float64, (None,))
        require(np.isfinite(self.shift).all() and np.isfinite(self.scale))

    def targets(self, y: np.ndarray) -> np.ndarray:
        """The inverse link: class positions as they are, and numbers as raw sums."""
        if self.kind not in UNMAPPED:
            return y
        return np.asarray((UNMAPPED[self.kind](y) - self.shift) / self.scale)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        values = raw * self.scale + self.shift
        if self.kind == "number":
            return values
        if self.kind == "exp":
            return np.exp(np.minimum(values, self.cap))
        if self.kind == "expm1":
            return np.expm1(np.minimum(values, self.cap))
        if self.kind == "logit":
            second = 1 / (1 + np.exp(-np.clip(values, -30, 30)))
            return np.hstack([1 - second, second])
        if self.kind == "softmax":
            values = np.exp(values - values.max(axis=1, keepdims=True))
        return np.asarray(values / values.sum(axis=1, keepdims=True))


def link_for(training: TrainingSet, *, may_log: bool = False) -> Link:
    """The link for a task. Numbers are standardised, after a log where that suits the objective."""
    if training.classes:
        is_binary = training.classes == 2
        return (
            Link("logit", np.zeros(1)) if is_binary else Link("softmax", np.zeros(training.classes))
        )
    y, objective, kind = training.y, training.objective, "number"
    if objective == "log":
        kind = "expm1"
    elif y.min() > 0 and (
        objective == "relative"
        # The mean of logs is near the median, which is what absolute error asks for.
        or ((may_log or objective == "absolute") and skew(y) > 1 and abs(skew(np.log(y))) < 0.5)
    ):
        kind = "exp"
    values = UNMAPPED[kind](y)
    cap = 1e300 if kind == "number" else rounded_cap(values.max())
    return Link(cast(Any, kind), np.array([values.mean()]), float(values.std()) or 1.0, cap)


def rounded_cap(exponent: float) -> float:
    """The largest target is somebody's own."""
    return float(np.ceil(exponent * 100) / 100)


def link_for_counts(training: TrainingSet) -> tuple[Link, float]:
    """The link for a Poisson fit, and the mean count, which its targets are divided by."""
    mean = float(training.y.mean()) or 1.0
    return Link("exp", np.log([mean]), 1.0, rounded_cap(np.log(max(mean, training.y.max())))), mean


def bias_corrected_link(link: Link, training: TrainingSet, predicted: np.ndarray) -> Link:
    """Correct the bias of back-transforming a log. Relative error is lowest below the median."""
    if link.kind != "exp" or training.objective not in ("squared", "relative"):
        return link
    y, weights = (
        training.y,
        np.ones(len(training)) if training.weights is None else training.weights,
    )
    factor = weights @ y / (weights @ predicted)
    if training.objective == "relative":
        factor = weighted_median(y / predicted, weights * predicted / y)
    return structs.replace(link, shift=link.shift + np.log(factor))
