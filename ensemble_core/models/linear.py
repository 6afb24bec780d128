"""Ridge and logistic regression."""

from typing import Annotated, Any

import numpy as np

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.family import Family, Link, link_for, link_for_counts
from ensemble_core.models.glm import fit_glm, logistic_loss, poisson_loss, softmax_loss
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
    if training.classes:
        return _fit_classes(encoded, training, penalty).astype(np.float32), link_for(training)
    if training.objective == "counts" and training.y.any():
        link, mean = link_for_counts(training)
        rates = training.y[:, None] / mean
        layer = fit_glm(encoded.astype(float), rates, training.weights, poisson_loss, penalty, 1e-4)
        return layer.astype(np.float32), link
    link = link_for(training)
    ridge = late_imports.scikit_learn("linear_model").Ridge(alpha=penalty)
    ridge.fit(encoded.astype(float), link.targets(training.y), training.weights)
    return np.append(ridge.coef_, ridge.intercept_).astype(np.float32)[:, None], link


def _fit_classes(encoded: Any, training: TrainingSet, penalty: float) -> np.ndarray:
    classes = training.classes
    present = np.unique(training.y)
    layer = np.zeros((encoded.shape[1] + 1, classes))
    layer[-1, np.setdiff1d(np.arange(classes), present)] = ABSENT
    if len(present) > 1:
        fitted = present[1:] if len(present) == 2 else present
        loss = logistic_loss if len(present) == 2 else softmax_loss
        is_class = (training.y[:, None] == fitted).astype(float)
        layer[:, fitted] = fit_glm(encoded, is_class, training.weights, loss, penalty)
    return layer[:, 1:] - layer[:, :1] if classes == 2 else layer
