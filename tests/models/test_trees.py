import lightgbm
import numpy as np
import pytest
from msgspec.structs import replace
from sklearn import ensemble

import ensemble_core as ec
from ensemble_core.lessons import curves
from ensemble_core.models import inputs, inside, trees


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 5)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + x[:, 4]
    x[:, :2][random.random((900, 2)) < 0.15] = np.nan
    x[600:, 4][::7] = np.nan  # Blank only after training.
    return x[:600], y[:600], x[600:]


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize(
    "kind",
    [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, ensemble.RandomForestClassifier],
)
def test_node_arrays_predict_as_scikit_learn_does(data, kind, depth):
    x, y, new = data
    is_classifier = hasattr(kind, "predict_proba")
    forest = kind(7, max_depth=depth, random_state=0).fit(
        x, np.digitize(y, [-1, 1]) if is_classifier else y
    )
    expected = forest.predict_proba(new) if is_classifier else forest.predict(new)[:, None]
    np.testing.assert_allclose(
        trees.from_scikit_learn(forest.estimators_).total(new) / 7, expected, atol=1e-6
    )


@pytest.mark.parametrize("leaves", [2, 12, 200])
@pytest.mark.parametrize("classes", [1, 3])
def test_node_arrays_predict_as_lightgbm_does(data, leaves, classes):
    x, y, new = data
    settings = {"num_leaves": leaves, "min_data_in_leaf": 1, "verbosity": -1, "num_threads": 1}
    if classes > 1:
        settings, y = (
            settings | {"objective": "multiclass", "num_class": 3},
            np.digitize(y, [-1, 1]),
        )
    booster = lightgbm.train(settings, lightgbm.Dataset(x, y), 15)
    plain = trees.from_lightgbm(booster.model_to_string(), classes)
    np.testing.assert_allclose(
        plain.total(new), booster.predict(new, raw_score=True).reshape(-1, classes), atol=1e-5
    )
    for row in range(20):
        assert (
            plain.values[plain.path(0, new[row])[-1], 0] == plain.total(new[[row]], slice(1))[0, 0]
        )


def test_trees_that_point_outside_themselves_are_refused(data):
    plain = trees.from_scikit_learn(
        ensemble.RandomForestRegressor(2, max_depth=2).fit(*data[:2]).estimators_
    )
    for target in (0, int(plain.roots[1]), 10**6):
        with pytest.raises(ec.InputError):
            replace(plain, left=np.append(np.uint32(target), plain.left[1:]))


def test_out_of_bag_error_matches_scikit_learn():
    points = curves.noisy_curve(300, 0)
    model = ec.RandomForest(trees=40, leaf_rows=3, column_share=1.0).fit(points, 0)
    peer = ensemble.RandomForestRegressor(40, min_samples_leaf=3, oob_score=True, random_state=0)
    peer.fit(inputs.for_trees(points, 0)[1], points.y)
    assert model.curves["out of bag"][-1] == pytest.approx(
        np.sqrt(np.mean((peer.oob_prediction_ - points.y) ** 2)), rel=1e-3
    )
    np.testing.assert_allclose(
        inside.each_tree(model, points.rows).mean(axis=0), model.predict(points.rows)
    )


def test_robust_losses_resist_outliers():
    points, fresh = curves.noisy_curve(400, 0, outliers=40), curves.noisy_curve(500, 1)
    misses = {
        loss: abs(
            ec.BoostedTrees(loss=loss, rounds=120).fit(points, 0).predict(fresh.rows)[:, 0]
            - fresh.y
        ).mean()
        for loss in ("squared", "absolute", "huber")
    }
    assert max(misses["absolute"], misses["huber"]) < 0.8 * misses["squared"]


def test_a_drawn_tree_uses_the_users_words_and_lights_the_row(make_table):
    table = make_table().assign(y=lambda rows: 10.0 * (rows["colour"] == "red") + rows["noise"] / 9)
    model = ec.fit(table, "y", models=[ec.DecisionTree(depth=1)])
    dataset, tree = model.parts.models.rows, model.parts.models.members[0].by_fold[0]
    red = dataset.rows[[int(np.argmax(table["colour"] == "red"))]]
    root, yes, no = inside.tree_nodes(tree, 0, dataset.columns, dataset.target, red, 3)
    assert root.question == "colour is not red"
    assert (yes.is_on_path, no.is_on_path, round(float(no.value))) == (False, True, 10)


def test_each_bag_sees_only_its_share_of_columns(fitted):
    dataset = fitted["regression"].parts.models.rows
    model = ec.Bagging(model=ec.Linear(), bags=6, column_share=0.4).fit(dataset.training_set(0), 0)
    seen = [frozenset(one.source for one in bag.encoder.each()) for bag in model.bags]
    assert {len(one) for one in seen} == {2}
    assert len(set(seen)) > 1
