"""A score belongs to what is listed, and finds nothing that is not there."""

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.blends.methods import LADDER
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.training import Training
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.ranges import Ratios
from ensemble_core.pipeline.recipe import Recipe
from tests.helpers import dataset_of, noise, outputs, quick_fit, reopened

RESTACKED = [
    ec.StackNet([[ec.Linear()]], restack=True),
    ec.StackNet([[ec.Linear(), ec.ExtraTrees()], [ec.Linear()]], restack=True),
]
TRIED = [ec.DecisionTree(depth, 3, name=f"Tree {depth}") for depth in range(2, 9)]


@pytest.fixture(scope="module")
def shuffled():
    """Fits of labels that are pure noise, with and without a search's choice behind them."""
    models = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.choice(list("abcd"), (700, 12))).add_prefix("c")
        table["y"] = random.random(700) < 0.3
        models.append(quick_fit(table, test_size=0, also_tried=TRIED * (seed % 2)))
    return models


@pytest.mark.parametrize("method", [*LADDER, ec.Stacking(ec.BoostedTrees()), *RESTACKED], ids=repr)
def test_no_blend_learns_shuffled_labels(shuffled, method):
    areas = [model.with_blend(method).leaderboard.loc["Blend", "auc"] for model in shuffled]
    assert np.mean(areas) < 0.525  # One fit's standard error is 0.024, and the mean's is 0.01.


def test_a_restacked_score_is_that_of_stacks_that_never_met_the_fold(make_table):
    table = make_table(rows=300)
    model = quick_fit(table, blend=RESTACKED[1], test_size=0)
    scored = model.out_of_fold()
    is_first = (scored["fold"] == 1).to_numpy()
    # Shuffling within each band of the target keeps the folds as they are.
    bands = pd.qcut(table["y"], 3, labels=False)
    moved = table["y"][is_first].groupby(bands).transform(lambda y: y.to_numpy()[::-1])
    again = quick_fit(
        table.assign(y=moved.combine_first(table["y"])), blend=RESTACKED[1], test_size=0
    )
    assert again.out_of_fold()["fold"].equals(scored["fold"])
    np.testing.assert_allclose(again.out_of_fold()["Blend"][is_first], scored["Blend"][is_first])


@pytest.mark.parametrize("method", [*LADDER, *RESTACKED], ids=repr)
def test_a_blend_of_one_model_is_that_model(make_table, task, method):
    table = make_table(task, 200)
    model = ec.fit(table, "y", models=[ec.DecisionTree(1)], also_tried=[ec.Linear()], blend=method)
    scores = model.leaderboard.iloc[:, 0]
    assert scores["Blend"] == scores["Decision tree"]


@pytest.mark.parametrize("method", LADDER, ids=repr)
def test_models_that_are_not_listed_lend_no_merit(make_table, method):
    stumps = [ec.DecisionTree(1), ec.DecisionTree(2)]
    alone, beside = (
        ec.fit(make_table(), "y", models=stumps, also_tried=others, blend=method)
        for others in ([], [ec.Linear()])
    )
    assert beside.leaderboard.loc["Blend", "rmse"] >= alone.leaderboard.loc["Blend", "rmse"]


def test_what_a_search_tried_goes_when_the_list_or_the_setup_changes(make_table):
    recipe = Recipe(Setup("y"), (ec.Linear(), ec.DecisionTree()), also_tried=(ec.ExtraTrees(),))
    before = dict(enumerate(recipe.models))
    assert recipe.with_lineup(before, before | {0: ec.Linear(name="Line")}).also_tried
    assert not recipe.with_lineup(before, {0: before[0]}).also_tried
    assert not recipe.with_setup(Setup("y", drop=("size",))).also_tried
    hidden = quick_fit(make_table()).parts.models.trained.popitem()[1]
    assert Training(dataset_of(make_table()), recipe, {-1: hidden}).trained == {}


def test_a_search_keeps_the_models_that_were_named(make_table):
    named = [ec.DecisionTree(1, name="Stump"), ec.NeuralNet(name="Net"), ec.Linear()]
    for seconds in (0.01, 3):
        model = ec.fit(make_table(), "y", models=named, seconds=seconds)
        assert {"Stump", "Net", "Linear model"} <= set(model.leaderboard.index)


@pytest.mark.parametrize("blend", [ec.Optimised(), ec.Stacking(ec.NeuralNet((4,)))], ids=repr)
def test_rows_of_weight_zero_teach_nothing(blend):
    random = np.random.default_rng(0)
    table = noise(400).assign(w=random.choice([0, 1, 1], 400))
    table["y"] = np.where(table["w"], 10 + table["x0"] + random.normal(0, 0.3, 400), -99_999)
    model = ec.fit(table, "y", weight="w", blend=blend)
    assert model.leaderboard["rmse"].drop("No model").max() < 0.8
    ranges = model.predict_range(table)
    assert (ranges["high"] - ranges["low"]).max() < 5


@pytest.mark.parametrize("classes", [3, 8, 30])
def test_a_texts_score_does_not_put_classes_in_order(classes):
    random = np.random.default_rng(0)
    topics = random.integers(classes, size=60 * classes)
    words = [" ".join(f"t{topic}w{n}" for n in random.integers(6, size=6)) for topic in topics]
    table = noise(len(topics), 1).assign(note=words, y=[f"T{topic}" for topic in topics])
    model = quick_fit(table, kinds={"note": "text"})
    assert model.leaderboard["accuracy"].drop("No model").min() > 0.97
    np.testing.assert_array_equal(outputs(reopened(model), table), outputs(model, table))


@pytest.mark.parametrize(
    "family", [ec.RandomForest(), ec.BoostedTrees(), ec.RecentLevel()], ids=repr
)
@pytest.mark.parametrize("metric", ["rmse", "mape"])
def test_trees_follow_a_trend_and_each_series_level(family, metric):
    random = np.random.default_rng(0)
    shop, week = np.divmod(np.arange(20 * 90), 90)
    jump = (shop % 2) * (week > 55) * 30.0
    table = noise(len(shop), 1).assign(shop=shop, week=week)
    table["y"] = 300 + random.normal(0, 30, 20)[shop] + week + jump + random.normal(size=len(shop))
    model = reopened(ec.fit(table[week < 80], "y", models=[family], metric=metric))
    errors = model.predict(table[week >= 80]) - table["y"][week >= 80]
    assert np.sqrt(np.mean(errors**2)) < 4  # Staying at the last value would give 6.


def test_a_later_search_keeps_a_list_of_the_users_own(make_table):
    model = ec.fit(make_table(), "y", models=[ec.RandomForest(), ec.Linear()]).search(2)
    assert {"Random forest", "Linear model"} <= set(model.weights.index)


def test_under_a_time_split_a_stretch_that_ran_low_widens_both_ends():
    random = np.random.default_rng(0)
    stretches = np.repeat(np.arange(4), 500)
    for bias, reach in ((0, 1.64), (2, 2.6 + 1.28)):
        targets = Targets(Target("y"), random.normal(bias, 1, 2000))
        ratios = Ratios.of(targets, np.zeros(2000), np.ones(2000), stretches)
        np.testing.assert_allclose(ratios.ends(0.9), [-reach, reach], atol=0.15)
