"""Ridge and logistic regression."""

import warnings
from typing import Annotated, Any

import numpy as np

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.family import Family, Link, link_for, link_for_counts
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.settings import setting

MOST_CELLS = 20_000_000
ABSENT = -12.0  # The score of a class that these rows lack.


class Linear(Family, frozen=True, tag="linear"):
    """One coefficient for each input.

    Parameters
    ----------
    penalty : float, optional
        How hard the coefficients are pulled towards zero.
    name : str, optional
    """

    title = "Linear model"
    cost = 0.3
    can_be_monotone = True

    penalty: (
        Annotated[float, setting("Penalty", 0.0001, 10_000, "Pulls coefficients towards zero.")]
        | None
    ) = None

    def fit(self, training: TrainingSet, seed: int) -> NetModel:
        width = len(training.columns) * max(1, training.classes // 2)
        training = training.at_most(max(5000, MOST_CELLS // (3 * width)), seed)
        encoder, encoded = inputs.for_nets(training, seed, logs=False)
        penalty = self.penalty or max(1.0, 100 * len(encoder) / len(training))
        directions = np.array(encoder.directions(training.monotone))
        while True:
            layer, link = fit_layer(encoded, training, penalty)
            wrong_way = -directions * layer[:-1, 0]
            if wrong_way.max() <= 0:
                return NetModel(
                    encoder, (len(encoder), layer.shape[1]), layer.ravel(), link
                ).bias_corrected(training)
            encoded[:, wrong_way.argmax()] = 0  # It gets a coefficient of zero, and the rest adapt.
            directions[wrong_way.argmax()] = 0


def fit_layer(encoded: Any, training: TrainingSet, penalty: float) -> tuple[np.ndarray, Link]:
    """Coefficients for dense or sparse inputs, shaped (inputs + 1, raw outputs), biases last."""
    library = late_imports.scikit_learn("linear_model")
    classes, y, link = training.classes, training.y, link_for(training)
    layer = np.zeros((encoded.shape[1] + 1, classes or 1))
    warnings.filterwarnings("ignore", "lbfgs failed to converge")
    if not classes:
        model, targets = library.Ridge(alpha=penalty), link.targets(y)
        if training.objective == "counts" and y.any():
            link, mean = link_for_counts(training)
            model, targets = library.PoissonRegressor(alpha=penalty / len(y)), y / mean
        model.fit(encoded.astype(float), targets, training.weights)
        layer[:, 0] = [*model.coef_, model.intercept_]
        return layer.astype(np.float32), link
    present = np.unique(y)
    layer[-1, np.setdiff1d(np.arange(classes), present)] = ABSENT
    if len(present) > 1:
        logistic = library.LogisticRegression(C=1 / penalty, max_iter=100, tol=3e-4)
        logistic.fit(encoded, y, training.weights)
        found = np.vstack([logistic.coef_.T, logistic.intercept_])
        layer[:, present[-found.shape[1] :]] = found
    return (layer[:, 1:] - layer[:, :1] if classes == 2 else layer).astype(np.float32), link
