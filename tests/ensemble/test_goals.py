"""Metrics, row weights, directions and ranges, from `fit` to a saved file."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ensemble_core as ec
from tests.helpers import noise, outputs, quick_fit, reopened


@pytest.fixture(scope="module")
def prices():
    table = noise(2500)
    wobble = np.random.default_rng(1).normal(size=2500) * np.where(table["x3"] > 0, 0.5, 0.1)
    return table.assign(y=np.exp(10 + table["x0"] + 0.5 * table["x1"] + wobble))


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("mape", metrics.mean_absolute_percentage_error),
        ("rmsle", metrics.root_mean_squared_log_error),
    ],
)
def test_training_for_a_metric_beats_the_default_on_it(prices, name, measure):
    known, new = prices[:1000], prices[1000:]
    models = [ec.BoostedTrees(), ec.RandomForest(), ec.Linear()]
    aimed, usual = (reopened(ec.fit(known, "y", metric=one, models=models)) for one in (name, None))
    assert aimed.leaderboard.columns[0] == name
    assert measure(new["y"], aimed.predict(new)) < 0.97 * measure(new["y"], usual.predict(new))


@pytest.mark.parametrize(
    "metric", [metrics.get_scorer("neg_median_absolute_error"), metrics.median_absolute_error]
)
def test_a_scorer_or_a_function_is_a_metric(fitted, metric):
    model = fitted["regression"].with_blend(metric=metric)
    table = model.out_of_fold()
    expected = metrics.median_absolute_error(table["y"], table["Linear model"])
    assert abs(model.leaderboard.loc["Linear model"].iloc[0]) == pytest.approx(expected)
    assert model.leaderboard.index[-1] == "No model"


@pytest.mark.parametrize(
    "name", ["auc", "average_precision", "brier", "f1", "accuracy", "balanced_accuracy"]
)
def test_everything_follows_the_metric(fitted, name):
    model = fitted["binary"].with_blend(metric=name)
    scores = model.leaderboard[name].drop("Blend")
    assert scores.index[-1] == "No model"
    assert model.verdict.rival == scores.index[0]
    assert model.importance().index[0] == "size"
    pd.testing.assert_frame_equal(reopened(model).leaderboard, model.leaderboard)


def test_a_metric_that_does_not_suit_is_refused(make_table):
    for task, name in (("regression", "rmsle"), ("regression", "auc"), ("binary", "mae")):
        with pytest.raises(ec.InputError, match="cannot judge"):
            ec.fit(make_table(task), "y", metric=name)


def test_row_weights_count_in_training_and_in_scores():
    table = noise(600, 2)
    is_heavy = np.arange(600) % 2 == 0
    table = table.assign(y=np.where(is_heavy, 1, -1) * table["x0"], w=np.where(is_heavy, 50.0, 1.0))
    model = ec.fit(table, "y", weight="w", test_size=0, split=ec.Split("random"))
    found = model.out_of_fold()
    for name in model.weights.index:
        assert np.corrcoef(found[name], table["x0"])[0, 1] > 0.6
        assert model.leaderboard.loc[name, "rmse"] == pytest.approx(
            metrics.root_mean_squared_error(table["y"], found[name], sample_weight=table["w"])
        )
    assert model.predict(table.drop(columns="w")).shape == (600,)


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("seed", range(2))
def test_a_direction_holds_for_every_blend(make_table, task, seed):
    table, random = make_table(task, 250, seed), np.random.default_rng(seed)
    ways = {
        "weight": str(random.choice(["up", "down"])),
        "size": str(random.choice(["up", "down"])),
    }
    models = [
        ec.BoostedTrees(derived=3),
        ec.RandomForest(),
        ec.ExtraTrees(),
        ec.Linear(),
        ec.NeuralNet(),
        ec.Bagging(bags=2),
    ]
    model = ec.fit(
        table,
        "y",
        monotone=ways,
        models=models,
        positive=["No", "Yes"][seed] if task == "binary" else None,
    )
    assert any("'Neural net' was set aside" in note for note in model.notes)
    rows = make_table(task, 20, 9)
    for blend in (
        ec.Optimised(),
        ec.Conditional(),
        ec.Stacking(),
        ec.StackNet.usual()[0],
        ec.StackNet([[ec.Linear()]], restack=True),
    ):
        blended = model.with_blend(blend)
        for name, way in ways.items():
            steps = np.linspace(table[name].min(), table[name].max(), 25)
            swept = outputs(blended, pd.concat([rows.assign(**{name: one}) for one in steps]))[
                :, model.target.positive
            ]
            assert (
                np.diff(swept.reshape(25, -1), axis=0) * (1 if way == "up" else -1) >= -1e-6
            ).all()


def test_ranges_cover_new_rows_and_widen_where_the_model_is_unsure(prices):
    model = ec.fit(prices[:1500], "y", models=[ec.BoostedTrees(), ec.NeuralNet()], test_size=0)
    new = prices[1500:]
    ends, predicted = model.predict_range(new), model.predict(new)
    assert 0.87 < new["y"].between(ends["low"], ends["high"]).mean() < 0.93
    assert ((ends["low"] <= predicted) & (predicted <= ends["high"]) & (ends["low"] >= 0)).all()
    widths = (ends["high"] - ends["low"]) / predicted
    assert widths[new["x3"] > 0].median() > 1.5 * widths[new["x3"] < 0].median()
    pd.testing.assert_frame_equal(reopened(model).predict_range(new), ends)
    assert not model.with_blend({"Neural net": 1}).predict_range(new).equals(ends)


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    table = noise(400, 2)
    model = quick_fit(table.assign(y=np.maximum(table["x0"], 0) * 10))
    row = table[:1].assign(x0=-3.0)
    for blended in (model, model.with_blend(ec.Stacking())):
        explanation = blended.explain(row)
        assert blended.predict(table).min() >= 0
        assert explanation.baseline + explanation.contributions.sum() == pytest.approx(
            blended.predict(row)[0], abs=1e-9
        )


def test_which_way_a_function_points_is_found_by_trying_it(fitted):
    def gini(actual, chance):
        return 2 * metrics.roc_auc_score(actual, chance) - 1

    def pinball_score(actual, predicted):
        return np.mean(np.maximum(0.9 * (actual - predicted), 0.1 * (predicted - actual)))

    for task, metric in (("binary", gini), ("regression", pinball_score)):
        assert fitted[task].with_blend(metric=metric).leaderboard.index[-1] == "No model"
