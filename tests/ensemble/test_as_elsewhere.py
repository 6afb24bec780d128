"""Other people's estimators, metrics, splitters and frames mean what they mean elsewhere."""

import io
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_array

import ensemble_core as ec
from tests.helpers import noise, quick_fit, reopened, via_csv

LABELS = [(0, 1), (2, 1), (1, -1), ("stay", "leave"), (False, True), ("c", "a", "b"), (7, 3, 5)]


def classes(labels, rows=300):
    table = noise(rows, 2)
    leaning = table["x0"] + np.random.default_rng(1).normal(size=rows)
    codes = np.digitize(leaning, [0.8, 1.5][: len(labels) - 1])
    return table.assign(y=np.array(labels)[codes])


def fit(table, *models, **options):
    return ec.fit(table, "y", models=[*models, ec.DecisionTree()], test_size=0, **options)


def theirs(estimator, model, table):
    folds = PredefinedSplit(model.out_of_fold()["fold"])
    return cross_val_predict(
        estimator, table[["x0", "x1"]], table["y"], cv=folds, method="predict_proba"
    )


class Replay(sklearn.base.ClassifierMixin, sklearn.base.BaseEstimator):
    """Takes probabilities for its rows, so that a scorer can judge them."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return self.classes_[X.argmax(axis=1)]


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_an_estimator_sees_the_users_labels(labels):
    table = classes(labels)
    weighted = make_pipeline(LogisticRegression(class_weight={labels[1]: 20}))
    model = fit(table, ("Mine", weighted), task="classification")
    folds = PredefinedSplit(model.out_of_fold()["fold"])
    expected = np.empty((len(table), len(labels)))
    for rest, held in folds.split():  # cross_val_predict recodes the labels too.
        learnt = sklearn.clone(weighted).fit(table.iloc[rest, :2], table["y"][rest])
        expected[held] = learnt.predict_proba(table.iloc[held, :2])
    ours = model.parts.models.out_of_fold.predictions[0][:, np.argsort(model.target.classes)]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_an_estimator_that_takes_only_codes_gets_them():
    class Coded(LogisticRegression):
        def fit(self, X, y):
            if set(y) != {0, 1}:
                raise ValueError("Invalid classes inferred from unique values of `y`.")
            return super().fit(X, y)

    model = fit(classes(("stay", "leave")), ("Mine", Coded()))
    assert model.leaderboard.loc["Mine", "auc"] > 0.75


def scorers(labels):
    chances = partial(metrics.make_scorer, response_method="predict_proba")
    yield from map(
        metrics.get_scorer, ["f1_macro", "matthews_corrcoef", "roc_auc_ovr", "neg_log_loss"]
    )
    yield chances(
        lambda actual, chance: np.mean(chance.reshape(len(actual), -1)[actual == labels[0], 0])
    )
    for label in labels if len(labels) == 2 else ():
        yield chances(metrics.average_precision_score, pos_label=label)
        yield chances(metrics.brier_score_loss, greater_is_better=False, pos_label=label)
        yield chances(
            lambda *pair, **named: metrics.average_precision_score(*pair, **named), pos_label=label
        )
        yield metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label=label)


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_a_scorer_gives_what_it_gives_in_scikit_learn(labels):
    table, line = classes(labels), make_pipeline(LogisticRegression())
    model = fit(table, ("Mine", line), blend=ec.Average(), task="classification")
    chances = theirs(line, model, table)
    for scorer in scorers(labels):
        judged = model.with_blend(metric=scorer)
        expected = scorer(Replay().fit(chances, table["y"]), chances, table["y"])
        loss = judged.parts.evaluation.metric.sign * judged.leaderboard.iloc[:, 0]["Mine"]
        assert -loss == pytest.approx(expected, abs=1e-6), scorer


@pytest.mark.parametrize("positive", ["stay", "leave"])
@pytest.mark.parametrize("metric", [metrics.get_scorer("f1"), metrics.f1_score])
def test_a_scorer_with_no_label_of_its_own_takes_the_positive_class(metric, positive):
    model = fit(classes(("stay", "leave")), metric=metric, positive=positive)
    assert model.leaderboard.iloc[:, 0].tolist() == pytest.approx(model.leaderboard["f1"].tolist())


def test_what_a_function_takes_is_found_out_or_said():
    model = fit(classes(("stay", "leave")), ec.Linear(), positive="leave")
    rows = model.out_of_fold()
    leaves, chance = rows["y"] == "leave", rows["Linear model"]

    def profit(actual, predicted):
        return np.sum((predicted == "leave") * np.where(actual == "leave", 100, -20))

    def gap(actual, predicted):
        return np.mean(abs((actual == "leave") - predicted))

    board = model.with_blend(metric=profit).leaderboard
    assert board["profit"]["Linear model"] == (chance >= 0.5) @ np.where(leaves, 100, -20)
    assert board.index[-1] == "No model"
    with pytest.raises(ec.InputError, match="of which class"):
        model.with_blend(metric=gap)
    with pytest.warns(UserWarning, match="It is given probabilities, and lower is better"):
        fit(classes((0, 1)), metric=lambda actual, predicted: np.mean((actual - predicted) ** 2))
    with pytest.raises(ec.InputError, match="which way is better"):
        fit(
            noise(99).rename(columns={"x3": "y"}),
            metric=lambda actual, said: np.mean(said - actual),
        )


def test_a_splitter_keeps_its_folds_or_says_why_not():
    table = classes((0, 1), 1000)
    forward = TimeSeriesSplit(5, test_size=28)
    model = ec.fit(table, "y", models=ec.Linear(), split=forward)
    assert model.out_of_fold().groupby("fold").size().tolist() == [28] * 5
    assert len(model.test_scores())
    for splitter, said in (
        (list(forward.split(table)), "none are locked"),
        (ShuffleSplit(5, test_size=0.2, random_state=0), "never holds out"),
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), "takes 3 splits"),
    ):
        with pytest.warns(UserWarning, match="The splitter") as heard:
            ec.fit(table, "y", models=ec.Linear(), split=splitter)
        assert any(said in str(warning.message) for warning in heard)


def test_scikit_learns_settings_reach_the_threads():
    by_name = make_column_transformer((StandardScaler(), ["x0"]))
    table = noise(200).rename(columns={"x3": "y"})
    with sklearn.config_context(transform_output="pandas"):
        model = fit(table, ("Mine", make_pipeline(StandardScaler(), by_name, Ridge())))
    assert check_array(model.with_blend({"Mine": 1}).predict(table)[:, None]).shape == (200, 1)


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["leave", "stay"])])
def test_polars_categories_train(kind):
    table = pl.from_pandas(classes(("stay", "leave"))).with_columns(pl.col("y").cast(kind))
    assert set(fit(table).predict(table)) == {"stay", "leave"}


def test_a_pickled_model_keeps_a_dropped_columns_groups():
    model = fit(classes((0, 1)).assign(site=np.arange(300) % 2), drop=["site"])
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(model)).groups("site"), model.groups("site")
    )


@pytest.mark.parametrize("labels", [["NA"], ["None", ""], ["NA", "None", ""], [""]])
def test_a_file_predicts_the_same_through_either_reader(labels):
    pool = np.random.default_rng(0).choice([*labels, "Good", "Poor"], 300)
    table = noise(300, 1).assign(pool=pool, y=30.0 * np.isin(pool, labels) + np.arange(300) % 7)
    ours, pandas = via_csv(table), pd.read_csv(io.StringIO(table.to_csv(index=False)))
    for training in (ours, pandas):
        model = reopened(quick_fit(training, split=ec.Split()))
        np.testing.assert_allclose(model.predict(pandas), model.predict(ours))


def test_a_small_share_of_few_rows_still_trains():
    table = noise(12).rename(columns={"x3": "y"})
    assert "Boosted trees" in fit(table, ec.BoostedTrees(row_share=0.1)).weights
