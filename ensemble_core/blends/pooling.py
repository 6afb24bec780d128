"""The usual stacker for many classes: one weight for each member, and one offset for each class.

A weight for every pair of classes would be thousands of numbers, and would mostly learn noise.
"""

import numpy as np

from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models.encoding import Encoder, Input
from ensemble_core.models.family import link_for
from ensemble_core.models.net_model import NetModel

L2_PENALTY = 1.0  # Towards equal weights and no offsets, as if from about one row each.


def pool(training: TrainingSet) -> NetModel:
    """The rows hold each member's log probabilities, side by side."""
    from scipy.optimize import minimize  # Late: it is slow to import.
    from scipy.special import log_softmax

    classes, targets = training.classes, training.targets()
    logs = training.rows.values.reshape(len(training), -1, classes)
    members, weights = (
        logs.shape[1],
        np.ones(len(training)) if training.weights is None else training.weights,
    )
    start = np.append(np.full(members, 1 / members), np.zeros(classes))

    def loss_and_slope(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        pooled = log_softmax(numbers[:members] @ logs + numbers[members:], axis=1)
        errors, away = weights[:, None] * (np.exp(pooled) - targets), numbers - start
        slope = np.append(np.einsum("rmc,rc->m", logs, errors), errors.sum(axis=0))
        return L2_PENALTY * away @ away - weights @ (pooled * targets).sum(
            axis=1
        ), slope + 2 * L2_PENALTY * away

    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    layer = np.vstack([np.kron(found[:members, None], np.eye(classes)), found[members:]])
    width = members * classes
    encoder = Encoder(width, (), np.array([Input(at) for at in range(width)], float), np.empty(0))
    return NetModel(encoder, (width, classes), layer.astype(np.float32).ravel(), link_for(training))
