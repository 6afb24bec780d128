import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from ensemble_core.models.glm import fit_glm, logistic_loss, poisson_loss, softmax_loss


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", ["logistic", "softmax", "poisson"])
def test_the_coefficients_are_scikit_learns(kind, is_weighted, is_sparse):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(300, 5))
    signal = inputs[:, 0] - inputs[:, 1] + random.normal(size=300)
    weights = random.uniform(0.2, 2, 300) if is_weighted else np.ones(300)
    weights /= weights.mean()
    reference = LogisticRegression(C=1 / 3, tol=1e-9)
    if kind == "logistic":
        y = signal > 0.5
        targets, loss = y[:, None] * 1.0, logistic_loss
    elif kind == "softmax":
        y = np.digitize(signal, [-1, 1])
        targets, loss = np.eye(3)[y], softmax_loss
    else:
        y = random.poisson(np.exp(signal / 3))
        targets, loss = y[:, None] * 1.0, poisson_loss
        reference = PoissonRegressor(alpha=3 / 300, tol=1e-9)
    reference.fit(inputs, y, weights)
    given = sparse.csr_array(inputs) if is_sparse else inputs
    layer = fit_glm(given, targets, weights if is_weighted else None, loss, 3.0, 1e-9)
    np.testing.assert_allclose(layer[:-1].T, np.atleast_2d(reference.coef_), atol=1e-5)
    np.testing.assert_allclose(layer[-1], reference.intercept_, atol=1e-5)
