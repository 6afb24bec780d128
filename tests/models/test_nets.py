import numpy as np
import pytest
from scipy.special import log_expit, log_softmax

from ensemble_core.models import net_training
from ensemble_core.models.net_model import count_parameters, forward, split_layers


def plain_forward(x, sizes, parameters):
    *hidden, last = split_layers(sizes, parameters)
    for layer in hidden:
        x = x @ layer[:-1] + layer[-1]
        x = x * np.clip(x + 3, 0, 6) / 6
    return x @ last[:-1] + last[-1]


LOSSES = {
    net_training.SQUARED: lambda raw, y: np.mean((raw[:, 0] - y) ** 2) / 2,
    net_training.LOGISTIC: lambda raw, y: -log_expit(raw[:, 0] * (2 * y - 1)).mean(),
    net_training.SOFTMAX: lambda raw, y: -log_softmax(raw, axis=1)[range(len(y)), y].mean(),
}


@pytest.mark.parametrize("kind", LOSSES)
def test_gradients_match_finite_differences(kind):
    random = np.random.default_rng(0)
    sizes = (5, 7, 4, 3 if kind == net_training.SOFTMAX else 1)
    x, y = random.normal(size=(9, 5)).astype(np.float32), random.integers(0, max(2, sizes[-1]), 9)
    parameters = random.normal(0, 0.6, count_parameters(sizes)).astype(np.float32)
    signals, slopes = np.zeros((2, 9 * sum(sizes)), np.float32)
    signals[: x.size], gradient = x.ravel(), np.zeros_like(parameters)
    loss = net_training.loss_and_gradient(
        y.astype(np.float32), kind, np.array(sizes), parameters, signals, slopes, gradient
    )

    def loss_at(change):
        return LOSSES[kind](plain_forward(x.astype(float), sizes, parameters + change), y)

    nudges = 1e-6 * np.eye(len(parameters))
    assert loss == pytest.approx(loss_at(0 * nudges[0]), rel=1e-5)
    np.testing.assert_allclose(
        gradient, [(loss_at(one) - loss_at(-one)) / 2e-6 for one in nudges], atol=1e-4
    )
    np.testing.assert_allclose(
        forward(x, sizes, parameters), plain_forward(x, sizes, parameters), atol=1e-5
    )
