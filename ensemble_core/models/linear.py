"""Ridge and logistic regression."""

import warnings
from typing import Annotated, Any

import numpy as np

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.family import Family, link_for, setting
from ensemble_core.models.net_model import NetModel

MOST_CELLS = 20_000_000
ABSENT = -12.0  # The score of a class that these rows lack.


class Linear(Family, frozen=True, tag="linear"):
    """One coefficient for each input."""

    title = "Linear model"
    cost = 0.3
    penalty: (
        Annotated[float, setting("Penalty", 0.0001, 10_000, "Pulls coefficients towards zero.")]
        | None
    ) = None

    def fit(self, examples: TrainingSet, seed: int) -> NetModel:
        width = len(examples.columns) * max(1, examples.classes // 2)
        examples = examples.at_most(max(5000, MOST_CELLS // (3 * width)), seed)
        encoder, encoded = inputs.for_nets(examples, seed, logs=False)
        link = link_for(examples)
        penalty = self.penalty or max(1.0, 100 * len(encoder) / len(examples))
        layer = fit_layer(encoded, link.aims(examples.y), examples.classes, penalty)
        return NetModel(encoder, (len(encoder), layer.shape[1]), layer.ravel(), link)


def fit_layer(encoded: Any, y: np.ndarray, classes: int, penalty: float) -> np.ndarray:
    """Coefficients for dense or sparse inputs, shaped (inputs + 1, raw outputs), biases last."""
    library = late_imports.scikit_learn("linear_model")
    layer = np.zeros((encoded.shape[1] + 1, classes or 1))
    if not classes:
        ridge = library.Ridge(alpha=penalty).fit(encoded.astype(float), y)
        layer[:, 0] = [*ridge.coef_, ridge.intercept_]
        return layer.astype(np.float32)

    present = np.unique(y)
    layer[-1, np.setdiff1d(np.arange(classes), present)] = ABSENT
    if len(present) > 1:
        warnings.filterwarnings("ignore", "lbfgs failed to converge")
        logistic = library.LogisticRegression(C=1 / penalty, max_iter=100, tol=3e-4).fit(encoded, y)
        found = np.vstack([logistic.coef_.T, logistic.intercept_])
        layer[:, present[-found.shape[1] :]] = found
    return (layer[:, 1:] - layer[:, :1] if classes == 2 else layer).astype(np.float32)
