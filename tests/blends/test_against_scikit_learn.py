import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import ensemble_core as ec

PENALTIES = {"loose": 1.0, "tight": 300.0}


def peer(task, penalty, *first):
    has_alpha = "alpha" in LogisticRegression().get_params()  # From scikit-learn 1.10.
    strength = {"alpha": penalty} if has_alpha else {"C": 1 / penalty}
    last = Ridge(penalty) if task == "regression" else LogisticRegression(**strength, tol=1e-8)
    return make_pipeline(*first, StandardScaler(), last)


@pytest.fixture
def pair(make_table, task):
    table = make_table(task)[["size", "noise", "y"]]
    models = [ec.Linear(name=name, penalty=penalty) for name, penalty in PENALTIES.items()]
    model = ec.fit(table, "y", models=models, test_size=0)
    peers = [(name, peer(task, penalty)) for name, penalty in PENALTIES.items()]
    return (
        model,
        peers,
        table.drop(columns="y"),
        table["y"],
        PredefinedSplit(model.parts.models.rows.fold),
    )


def out_of_fold(estimator, x, y, folds):
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    return cross_val_predict(estimator, x, y, cv=folds, method=method).reshape(len(y), -1)


def test_the_out_of_fold_matrix_matches_cross_val_predict(pair):
    model, peers, *data = pair
    expected = [out_of_fold(one, *data) for _, one in peers]
    np.testing.assert_allclose(model.parts.models.out_of_fold.predictions, expected, atol=5e-3)


@pytest.mark.parametrize("weights", [None, [7, 3]])
def test_averages_match_voting(pair, task, weights):
    model, peers, *data = pair
    voting = (
        ensemble.VotingRegressor(peers, weights=weights)
        if task == "regression"
        else ensemble.VotingClassifier(peers, voting="soft", weights=weights)
    )
    blend = ec.Average() if weights is None else dict(zip(PENALTIES, weights, strict=True))
    np.testing.assert_allclose(
        model.with_blend(blend).parts.evaluation.fitted.blended,
        out_of_fold(voting, *data),
        atol=5e-3,
    )


def test_the_stacker_matches_stacking(pair, task):
    model, peers, x, y, folds = pair
    logs = {
        "regression": None,
        "binary": lambda p: np.log(p / (1 - p)),
        "multiclass": lambda p: np.log(np.maximum(p, 1e-4)),
    }
    kind = ensemble.StackingRegressor if task == "regression" else ensemble.StackingClassifier
    stacking = kind(peers, peer(task, 20.0, FunctionTransformer(logs[task])), cv=folds).fit(x, y)
    stacker = (
        model.with_blend(ec.Stacking(ec.Linear(penalty=20.0)))
        .parts.evaluation.blend.layers[0][0]
        .final
    )
    found = stacker.layers()[0][:-1].T * stacker.link.scale
    np.testing.assert_allclose(found, np.atleast_2d(stacking.final_estimator_[-1].coef_), atol=0.02)


def test_outside_predictions_blend_as_our_own_do(model):
    table = model.out_of_fold().reset_index()
    table = table.drop(columns=[name for name in table if name.startswith("Blend")])
    outside = ec.blend_predictions(table, "y")
    pd.testing.assert_series_equal(outside.weights, model.weights, atol=1e-4)
    expected = model.parts.predictor.decide(model.parts.evaluation.fitted.blended)
    assert outside.predict(table.drop(columns="y")).tolist() == pytest.approx(
        expected.tolist(), abs=1e-3
    )
