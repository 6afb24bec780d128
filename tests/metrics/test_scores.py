import numpy as np
import pytest
from sklearn import metrics

from ensemble_core.dataset.target import Target
from ensemble_core.metrics.scores import suited_metrics
from ensemble_core.metrics.targets import Targets, scored_outputs

NUMBERS = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "mape": metrics.mean_absolute_percentage_error,
    "poisson": metrics.mean_poisson_deviance,
    "r2": metrics.r2_score,
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (4, 0)])
def test_class_scores_match_scikit_learn(seed, classes, positive):
    random = np.random.default_rng(seed)
    y, counts = random.integers(classes, size=300), random.integers(1, 6, (300, classes))
    chances = counts / counts.sum(axis=1, keepdims=True)  # With many ties.
    weights = {"sample_weight": random.exponential(size=300) if seed % 2 else None}
    if classes == 2:
        called, ranked = (
            np.where(chances[:, positive] >= 0.4, positive, 1 - positive),
            (y == positive, chances[:, positive]),
        )
        f1 = metrics.f1_score(y, called, pos_label=positive, **weights)
    else:
        called, ranked = chances.argmax(axis=1), (np.eye(classes)[y], chances)
        f1 = metrics.f1_score(y, called, average="macro", **weights)
    expected = {
        "log_loss": metrics.log_loss(y, chances, **weights),
        "auc": metrics.roc_auc_score(*ranked, **weights),
        "average_precision": metrics.average_precision_score(*ranked, **weights),
        "brier": metrics.brier_score_loss(y, chances, **weights),
        "f1": f1,
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **weights),
        "accuracy": metrics.accuracy_score(y, called, **weights),
    }
    targets = Targets(
        Target("y", tuple(range(classes)), positive), y, weights["sample_weight"], 0.4
    )
    assert {
        one.name: one.score(targets, chances) for one in suited_metrics(targets.target, y)
    } == pytest.approx(expected)
    np.testing.assert_allclose(
        targets.confusion(scored_outputs(targets.target, chances)),
        metrics.confusion_matrix(y, called, **weights),
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_number_scores_match_scikit_learn(is_weighted):
    y, predicted, weights = np.random.default_rng(0).lognormal(size=(3, 200))
    targets = Targets(Target("y"), y, weights if is_weighted else None)
    expected = {
        name: peer(y, predicted, sample_weight=targets.weights) for name, peer in NUMBERS.items()
    }
    assert {
        one.name: one.score(targets, predicted[:, None])
        for one in suited_metrics(targets.target, y)
    } == pytest.approx(expected)
