import html
import pickle

import msgspec
import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemble_core as ec
from ensemble_core.pipeline.recipe import Recipe
from tests.helpers import outputs, reopened, row_counts


def by_name(last):
    return make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["colour"]), (StandardScaler(), ["size"])
        ),
        last,
    )


def test_a_pipeline_gets_the_columns_and_scores_as_in_scikit_learn(make_table):
    table = make_table("multiclass")
    model = ec.fit(
        table,
        "y",
        test_size=0,
        models=[
            ("Mine", pipeline := by_name(LogisticRegression())),
            KNeighborsClassifier(),
            ec.Linear(),
        ],
    )
    out_of_fold = model.parts.models.out_of_fold
    expected = cross_val_predict(
        pipeline, table, table["y"], cv=PredefinedSplit(out_of_fold.fold), method="predict_proba"
    )
    assert out_of_fold.names == ("Mine", "KNeighborsClassifier", "Linear model")
    order = np.argsort(model.target.classes)
    np.testing.assert_allclose(out_of_fold.predictions[0][:, order], expected, atol=1e-3)
    explanation = model.explain(table[:1])
    assert explanation.baseline + explanation.contributions.sum() == pytest.approx(
        outputs(model, table[:1]).max()
    )
    assert not hasattr(pipeline[-1], "coef_")


def test_row_weights_are_passed_on_or_refused(make_table):
    table = make_table().assign(w=np.arange(400) % 7 + 1.0)
    with pytest.warns(UserWarning, match="'KNeighborsRegressor' .* takes no row weights"):
        model = ec.fit(
            table,
            "y",
            weight="w",
            test_size=0,
            models=[pipeline := by_name(LinearRegression()), KNeighborsRegressor(), SVR()],
        )
    out_of_fold = model.parts.models.out_of_fold
    expected = cross_val_predict(
        pipeline,
        table,
        table["y"],
        cv=PredefinedSplit(out_of_fold.fold),
        params={"linearregression__sample_weight": table["w"]},
    )
    np.testing.assert_allclose(out_of_fold.predictions[0, :, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("bad", "message"),
    [(LinearSVC(), "no probabilities"), (make_pipeline(LogisticRegression()), "could not convert")],
)
def test_one_that_fails_is_named_and_the_others_go_on(make_table, bad, message):
    with pytest.warns(UserWarning, match=f"'Bad' .*{message}"):
        model = ec.fit(make_table("binary"), "y", models=[("Bad", bad), ec.Linear()])
    assert list(reopened(model).weights.index) == ["Linear model"]


def test_it_is_kept_by_pickle_but_never_by_a_file_or_a_link(make_table, tmp_path):
    table = make_table()
    model = ec.fit(table, "y", models=[Ridge(), ec.RandomForest()])
    with pytest.raises(ec.InputError, match=r"'Ridge' .*without\('Ridge'\).*pickle"):
        model.save(tmp_path / "model.ensemble")
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(table), model.predict(table)
    )
    np.testing.assert_array_equal(
        reopened(model.without("Ridge")).predict(table),
        model.with_blend({"Random forest": 1}).predict(table),
    )
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(
            {"setup": {"target": "y"}, "models": [{"family": "estimator", "estimator": 1}]}, Recipe
        )


@pytest.mark.parametrize(
    ("splitter", "groups"), [(TimeSeriesSplit(3), None), (GroupKFold(3), "shop")]
)
def test_any_splitter_makes_the_folds(make_table, splitter, groups):
    table = make_table().assign(shop=np.arange(400) % 11)
    model = ec.fit(table, "y", test_size=0, split=splitter, groups=groups, models=by_name(Ridge()))
    errors = [
        table["y"][held]
        - by_name(Ridge()).fit(table.iloc[rest], table["y"][rest]).predict(table.iloc[held])
        for rest, held in splitter.split(table, groups=groups and table[groups])
    ]
    assert model.leaderboard.loc["Ridge", "rmse"] == pytest.approx(
        np.sqrt(np.mean(np.concatenate(errors) ** 2))
    )


def test_ours_work_in_pipelines_and_searches(make_table):
    table = make_table("binary")
    y = table.pop("y")
    search = GridSearchCV(
        ec.EnsembleClassifier(n_jobs=1),
        {"models": [[ec.DecisionTree(1)], [ec.Linear()]]},
        scoring="roc_auc",
        cv=2,
    ).fit(table, y)
    assert search.best_params_ == {"models": [ec.Linear()]}
    assert row_counts(search.best_estimator_.ensemble_) == (400, 0)
    assert (search.predict(table) == y).mean() > 0.8
    pipeline = make_pipeline(StandardScaler(), ec.EnsembleRegressor([ec.Linear()]))
    assert (
        cross_val_score(
            pipeline, table[["size", "weight"]], table["size"] + table["noise"], cv=2
        ).min()
        > 0.3
    )


def test_a_notebook_shows_the_leaderboard_and_the_verdict(make_table):
    model = ec.fit(make_table(), "y", models=[("<b>", Ridge()), ec.RandomForest()])
    shown = model._repr_html_()
    assert "<td>&lt;b&gt;</td>" in shown
    assert html.escape(model.verdict.sentence()) in shown


QUICK = [ec.Linear(), ec.DecisionTree()]
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Repeating a row changes the folds, and "
    "weighting it does not.",
}


@parametrize_with_checks(
    [ec.EnsembleClassifier(QUICK), ec.EnsembleRegressor(QUICK)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [["x", "y", "?"], ["01", "1", "1.0"], ["", "N/A"]])
def test_every_label_is_a_class_to_scikit_learn(labels):
    x = np.random.default_rng(0).random((200, 2))
    y = np.array(labels)[(x[:, 0] * len(labels)).astype(int)]
    assert ec.EnsembleClassifier([ec.DecisionTree()]).fit(x, y).score(x, y) > 0.95


def test_a_search_takes_row_weights_and_an_estimator_cannot_stack(make_table):
    search = GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2)
    model = ec.fit(
        make_table().assign(w=np.arange(400) % 3 + 1), "y", weight="w", models=[search, ec.Linear()]
    )
    assert "GridSearchCV" in model.weights
    with pytest.raises(ec.InputError, match="cannot stack"):
        model.with_blend(ec.Stacking(Ridge()))
