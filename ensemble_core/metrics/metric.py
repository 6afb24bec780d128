"""What every metric has, and metrics made from the user's own function."""

import uuid
from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number
from ensemble_core.dataset.target import Target, Task
from ensemble_core.dataset.training_set import Objective
from ensemble_core.metrics.targets import Targets, scored_outputs
from ensemble_core.metrics.threshold import Threshold

Uses = Literal["labels", "probabilities"]


class Metric:
    """A way to judge predictions.

    Parameters
    ----------
    function : callable
        Takes `(y_true, y_pred)`, and `sample_weight=` if the rows have weights.
    higher_is_better : bool, default False
    uses : {"probabilities", "labels"}, default "probabilities"
        What `y_pred` holds for classes. With probabilities of two classes, `y_true` is 1 for the
        positive class and `y_pred` is its chance. With more, `y_true` holds class positions and
        `y_pred` has a column for each. With labels, both hold the original labels.
    name : str, optional
        The leaderboard's heading. By default, the function's name.
    """

    name: str
    title: str
    gist = "your own measure"
    about = "Your own measure."
    higher_is_better = False
    tasks: tuple[Task, ...] = ("regression", "classification")
    objective: Objective = "squared"  # What members train for, when it predicts a number.
    threshold: Threshold = 0.5  # The rule that suits it, for two classes.
    is_share = False  # Whether it reads best as a percentage.
    has_row_losses = False
    uses_threshold = False  # Whether it judges predicted classes, not probabilities.
    is_built_in = False
    doubt = ""  # What had to be guessed about the user's function.

    def __init__(
        self,
        function: Callable[..., float],
        *,
        higher_is_better: bool = False,
        uses: Uses = "probabilities",
        name: str | None = None,
    ) -> None:
        if not callable(function) or uses not in get_args(Uses):
            raise InputError("A metric takes a function, and uses 'probabilities' or 'labels'.")
        self.function, self.higher_is_better, self.uses = function, higher_is_better, uses
        self.name = self.title = name or getattr(function, "__name__", "").strip("<>") or "score"
        self.uses_threshold = uses == "labels"
        self._token = uuid.uuid4().hex

    def __repr__(self) -> str:
        return f"Metric({self.name})"

    @property
    def key(self) -> str:
        """Names cached results, so no two metrics ever share one."""
        return self.name if self.is_built_in else f"{self.name} {self._token}"

    @property
    def sign(self) -> int:
        """Turns a score into a loss, where lower is always better."""
        return -1 if self.higher_is_better else 1

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"

    def show(self, score: float) -> str:
        return f"{format_number(100 * score)}%" if self.is_share else format_number(score)

    def show_finely(self, score: float) -> str:
        """One digit more, so that a small drag shows."""
        if np.isnan(score):
            return "–"
        if self.is_share:
            return f"{100 * score:#.4g}%"
        if self.name == "r2":
            return f"{score:.3f}"
        if 1e4 <= abs(score) < 1e15:
            return f"{score:,.0f}"
        return f"{score:#.5g}" if abs(score) >= 1 else f"{score:#.4g}"

    def unsupported_reason(self, target: Target, y: np.ndarray) -> str | None:
        """Why it cannot judge this target, if it cannot."""
        if target.task in self.tasks:
            return None
        return f"it is for {'numbers' if target.classes else 'classes'}"

    def reduce(self, targets: Targets, predictions: np.ndarray) -> np.ndarray:
        """All that it needs of (..., rows, outputs). An average of these is the average's."""
        return scored_outputs(targets.target, predictions)

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        """The score of one line of `reduce`."""
        weights = {} if targets.weights is None else {"sample_weight": targets.weights}
        try:
            return float(self.call(targets, values, **weights))
        except (TypeError, ValueError) as error:
            if "sample_weight" in str(error):
                raise InputError(
                    f"The rows have weights, so '{self.name}' must take sample_weight= too."
                ) from error
            raise InputError(
                f"The metric '{self.name}' failed: {error} To say what it takes, use "
                "ec.Metric(function, uses=..., higher_is_better=...)."
            ) from error

    def measure_each(self, targets: Targets, lines: np.ndarray) -> np.ndarray:
        return np.array([self.measure(targets, line) for line in lines])

    def call(self, targets: Targets, values: np.ndarray, **settings: Any) -> float:
        """Call the user's function."""
        target, actual = targets.target, targets.y
        if target.classes and self.uses == "labels":
            actual, values = target.labels(actual), target.labels(targets.predicted_class(values))
        elif target.is_binary:
            actual = targets.is_positive.astype(int)
        return self.function(actual, values, **settings)

    def score(self, targets: Targets, predictions: np.ndarray) -> float:
        return self.measure(targets, self.reduce(targets, predictions))

    def loss(self, targets: Targets, values: np.ndarray) -> float:
        """`measure`, turned so that lower is better. An undefined score is the worst."""
        found = self.sign * self.measure(targets, values)
        return np.inf if np.isnan(found) else found

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        """Each row's part of the score, for a metric that `has_row_losses`."""
        raise NotImplementedError

    def from_mean(self, mean: np.ndarray) -> np.ndarray:
        """The score, from the mean of `row_losses`."""
        return mean

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """IRLS working response and weights, at `values`."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """For a frame's attrs, which must be plain data."""
        return {
            "metric": self.name,
            "title": self.title,
            "sign": self.sign,
            "is_share": self.is_share,
        }


class BuiltIn(Metric):
    is_built_in = True

    def __init__(self) -> None:
        pass


class RowWise(BuiltIn):
    """A metric that is a mean over rows, which makes searches and intervals fast."""

    has_row_losses = True

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        return float(self.from_mean(targets.mean(self.row_losses(targets, values))))

    def measure_each(self, targets: Targets, lines: np.ndarray) -> np.ndarray:
        return self.from_mean(targets.mean(self.row_losses(targets, lines)))
