"""What every model family has: settings that can fit, and a fitted model that can predict."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require, require_array
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.inputs import skew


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
    name: Annotated[str, Meta(max_length=60)] = ""

    @property
    def label(self) -> str:
        return self.name or self.title

    def fit(self, examples: TrainingSet, seed: int) -> "Fitted":
        raise NotImplementedError

    def check(self) -> None:
        """Refuse settings outside their ranges, which Python's constructor lets through."""
        try:
            msgspec.convert(msgspec.to_builtins(self, enc_hook=lambda one: one.item()), type(self))
        except (msgspec.ValidationError, AttributeError) as error:
            raise InputError(f"A setting of '{self.label}' is wrong: {error}.") from error


class Fitted(Struct, frozen=True, tag_field="model"):
    def predict(self, rows: Rows) -> np.ndarray:
        """Numbers or class probabilities, shaped (rows, outputs)."""
        raise NotImplementedError


class Link(Struct, frozen=True):
    """From a model's raw sums to its predictions: scale, shift, then map."""

    kind: Literal["number", "exp", "logit", "softmax", "shares"]
    shift: np.ndarray
    scale: float = 1.0
    cap: float = 1e300  # For "exp": the largest exponent, so that a far-off row stays sane.

    def __post_init__(self) -> None:
        require_array(self.shift, np.float64, (None,))
        require(np.isfinite(self.shift).all() and np.isfinite(self.scale))

    def aims(self, y: np.ndarray) -> np.ndarray:
        """What training aims at: class positions, or the raw sums that would give these numbers."""
        if self.kind not in ("number", "exp"):
            return y
        return np.asarray(((np.log(y) if self.kind == "exp" else y) - self.shift) / self.scale)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        values = raw * self.scale + self.shift
        if self.kind == "number":
            return values
        if self.kind == "exp":
            return np.exp(np.minimum(values, self.cap))
        if self.kind == "logit":
            second = 1 / (1 + np.exp(-np.clip(values, -30, 30)))
            return np.hstack([1 - second, second])
        if self.kind == "softmax":
            values = np.exp(values - values.max(axis=1, keepdims=True))
        return np.asarray(values / values.sum(axis=1, keepdims=True))


def link_for(examples: TrainingSet, *, may_log: bool = False) -> Link:
    """The link for a task. Numbers are standardised, after a log if allowed and they are skewed."""
    if examples.classes:
        is_binary = examples.classes == 2
        return (
            Link("logit", np.zeros(1)) if is_binary else Link("softmax", np.zeros(examples.classes))
        )
    y = examples.y
    if may_log and y.min() > 0 and skew(y) > 1 and abs(skew(logs := np.log(y))) < 0.5:
        return Link("exp", np.array([logs.mean()]), float(logs.std()), float(logs.max()))
    return Link("number", np.array([y.mean()]), float(y.std()) or 1.0)


def setting(title: str, low: float, high: float, help: str) -> Any:
    """A setting's label, range and tooltip. The Train page builds its form from these."""
    return Meta(title=title, ge=low, le=high, description=help)
