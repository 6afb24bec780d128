"""Metrics for a predicted number."""

import numpy as np

from ensemble_core.dataset.target import Target
from ensemble_core.metrics.metric import BuiltIn, RowWise
from ensemble_core.metrics.targets import Targets

SMALLEST_COUNT = 1e-6


class ForNumbers(RowWise):
    tasks = ("regression",)

    def plain_guess(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The one number that scores best for every row."""
        return float(np.average(y, weights=weights))


def weighted_median(values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


class Rmse(ForNumbers):
    name, title = "rmse", "RMSE"
    gist = "large misses count most"
    about = "The size of a typical miss, with large misses counting extra."

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        return np.asarray((values - targets.y) ** 2)

    def from_mean(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean)

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        return targets.y, 1.0


class Mae(ForNumbers):
    name, title, objective = "mae", "MAE", "absolute"
    gist = "the average miss"
    about = "The average miss, in the target's own units. A few wild rows matter little."

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        return np.asarray(abs(values - targets.y))

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        misses = abs(values - targets.y)
        return targets.y, 1 / np.maximum(misses, 0.01 * misses.mean() or 1.0)

    def plain_guess(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        return weighted_median(y, weights)


class Rmsle(Rmse):
    name, title, objective = "rmsle", "RMSLE", "log"
    gist = "misses as ratios"
    about = "The typical miss as a ratio, so that twice too high is as bad as half too low."

    def unsupported_reason(self, target: Target, y: np.ndarray) -> str | None:
        return super().unsupported_reason(target, y) or (
            "it has negative values" if (y < 0).any() else None
        )

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        return np.asarray((np.log1p(np.maximum(values, 0)) - np.log1p(targets.y)) ** 2)

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        size = 1 + np.maximum(values, 0)
        return values + size * np.log((1 + targets.y) / size), size**-2.0

    def plain_guess(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.expm1(np.average(np.log1p(y), weights=weights)))


class Mape(ForNumbers):
    name, title, objective, is_share = "mape", "MAPE", "relative", True
    gist = "relative error"
    about = "The average miss as a percentage of the actual value: relative error."

    def unsupported_reason(self, target: Target, y: np.ndarray) -> str | None:
        has_zeros = "it has zeros, and no miss is a percentage of zero" if not y.all() else None
        return super().unsupported_reason(target, y) or has_zeros

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        return np.asarray(abs(values / targets.y - 1))

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        misses = self.row_losses(targets, values)
        return targets.y, targets.y**-2.0 / np.maximum(misses, 0.01 * misses.mean() or 1.0)

    def plain_guess(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        return weighted_median(y, (1 if weights is None else weights) / abs(y))


class Poisson(ForNumbers):
    name, title, objective = "poisson", "Poisson deviance", "counts"
    gist = "for counts"
    about = "For counts, such as claims or visits: a miss of 1 matters more at 2 than at 200."

    def unsupported_reason(self, target: Target, y: np.ndarray) -> str | None:
        return super().unsupported_reason(target, y) or (
            "it has negative values" if (y < 0).any() else None
        )

    def row_losses(self, targets: Targets, values: np.ndarray) -> np.ndarray:
        y, values = targets.y, np.maximum(values, SMALLEST_COUNT)
        return np.asarray(2 * (y * np.log(np.where(y > 0, y, 1) / values) - y + values))

    def irls_terms(
        self, targets: Targets, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        return targets.y, 1 / np.maximum(values, 1e-3 * targets.y.mean() or 1.0)


class R2(BuiltIn):
    name, title, tasks, higher_is_better = "r2", "R²", ("regression",), True
    gist = "variation explained"
    about = "The share of the target's variation that is predicted. 1 is perfect."

    def measure(self, targets: Targets, values: np.ndarray) -> float:
        variance = targets.mean((targets.y - targets.mean(targets.y)) ** 2)
        return float(1 - targets.mean((values - targets.y) ** 2) / variance) if variance else np.nan
