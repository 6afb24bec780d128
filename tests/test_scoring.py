import numpy as np
import pytest
from sklearn import metrics

from ensemble_core import scoring
from ensemble_core.dataset.target import Target


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (4, 0)])
def test_class_scores_match_scikit_learn(seed, classes, positive):
    random = np.random.default_rng(seed)
    y, counts = random.integers(classes, size=300), random.integers(1, 6, (300, classes))
    chances = counts / counts.sum(axis=1, keepdims=True)  # With many ties.
    if classes == 2:
        called = np.where(chances[:, positive] >= 0.4, positive, 1 - positive)
        expected = {
            "auc": metrics.roc_auc_score(y == positive, chances[:, positive]),
            "f1": metrics.f1_score(y, called, pos_label=positive),
        }
    else:
        called = chances.argmax(axis=1)
        expected = {"f1": metrics.f1_score(y, called, average="macro")}
    expected |= {
        "log_loss": metrics.log_loss(y, chances),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "accuracy": metrics.accuracy_score(y, called),
    }
    assert scoring.scores(
        y, chances, Target("y", tuple(range(classes)), positive), 0.4
    ) == pytest.approx(expected)
    np.testing.assert_array_equal(
        scoring.confusion(y, called, classes), metrics.confusion_matrix(y, called)
    )


def test_number_scores_match_scikit_learn():
    y, predicted = np.random.default_rng(0).normal(size=(2, 200))
    expected = {
        "rmse": metrics.root_mean_squared_error(y, predicted),
        "mae": metrics.mean_absolute_error(y, predicted),
        "r2": metrics.r2_score(y, predicted),
    }
    assert scoring.scores(y, predicted[:, None], Target("y")) == pytest.approx(expected)
