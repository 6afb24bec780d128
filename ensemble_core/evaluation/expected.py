"""The scores that new rows should get, and how far chance can move them."""

import numpy as np
from msgspec import Struct

from ensemble_core.base.validation import require, require_array
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.verdict import standard_error
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import all_scores
from ensemble_core.metrics.targets import Targets, actual_class_output


class Expected(Struct, frozen=True):
    """The metric that is judged by comes first."""

    names: tuple[str, ...]
    scores: np.ndarray
    error: float  # The first one's standard error, if the rows were independent.
    design_effect: float = 1.0  # How many rows are worth one, where a group's rows err together.

    def __post_init__(self) -> None:
        require_array(self.scores, np.float64, (len(self.names),))
        require(self.names and self.design_effect >= 1)

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Expected":
        side = (evaluation.metric, evaluation.targets, evaluation.predictions)
        scores = scores_and_bias(*side)
        error = float(np.nan_to_num(score_error(*side)))
        values = np.array(list(scores.values()), float)
        return cls(tuple(scores), values, error, _design_effect(evaluation))


def scores_and_bias(metric: Metric, targets: Targets, predictions: np.ndarray) -> dict[str, float]:
    scores = all_scores(targets, predictions, metric)
    if targets.target.outputs > 2:
        return scores
    return scores | {"bias": float(targets.mean(_residuals(targets, predictions)))}


def score_error(metric: Metric, targets: Targets, predictions: np.ndarray) -> float:
    blocks = np.arange(len(targets)) % MOST_BLOCKS
    return standard_error(metric, targets, metric.reduce(targets, predictions), blocks)


def _residuals(targets: Targets, predictions: np.ndarray) -> np.ndarray:
    target = targets.target
    if target.outputs > 2:
        return actual_class_output(targets.y, predictions)
    actual = targets.is_positive if target.classes else targets.y
    return np.asarray(predictions[:, target.positive] - actual)


def _design_effect(evaluation: Evaluation) -> float:
    """One under a time split, where erring one way for long is what a check looks for."""
    residuals = _residuals(evaluation.targets, evaluation.predictions)
    residuals = residuals - residuals.mean()
    if evaluation.out_of_fold.is_timed or not residuals.any():
        return 1.0
    sums = np.bincount(evaluation.out_of_fold.blocks, residuals)
    return round(max(1.0, float(sums @ sums / (residuals @ residuals))), 2)
