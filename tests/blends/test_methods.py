import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.metrics import confusion_matrix

import ensemble_core as ec
from ensemble_core.blends import search
from ensemble_core.evaluation import verdict
from ensemble_core.lessons import ages
from ensemble_core.metrics.scores import suited_metrics
from ensemble_core.metrics.threshold import best_threshold
from tests.helpers import noise, quick_fit


def test_no_weights_on_a_grid_beat_the_optimised_ones(model):
    models = model.parts.models
    grid = np.array([one for one in itertools.product(range(9), repeat=5) if sum(one) == 8]) / 8
    for metric in suited_metrics(model.target, models.out_of_fold.y):
        if metric.has_row_losses:
            out_of_fold = models.out_of_fold.judged_by(metric, 0.5)
            best = search.best_weights(out_of_fold)
            assert out_of_fold.loss(out_of_fold.average(best)) <= min(
                map(out_of_fold.loss, out_of_fold.average(grid))
            )
            assert best.min() >= 0
            assert best.sum() == pytest.approx(1)


def test_greedy_selection_starts_from_the_best_member_and_never_loses_to_it(model):
    solos = model.leaderboard.drop(["Blend", "No model"]).iloc[:, 0]
    assert model.with_blend(ec.Greedy(steps=1)).weights[solos.idxmin()] == 1
    assert model.with_blend(ec.Greedy()).parts.evaluation.tuning_score <= solos.min()


@pytest.mark.parametrize(
    "method",
    [ec.Optimised(), ec.Greedy(), ec.Conditional(), ec.Stacking()],
    ids=lambda one: one.title,
)
def test_a_cross_fitted_row_does_not_depend_on_its_own_folds_targets(model, method):
    out_of_fold = model.parts.models.out_of_fold
    y, own = out_of_fold.y.copy(), out_of_fold.fold == 0
    y[own] = y[own][::-1]
    altered = replace(out_of_fold, targets=replace(out_of_fold.targets, y=y))
    first, second = (method.learn(one).cross_fitted for one in (out_of_fold, altered))
    np.testing.assert_array_equal(first[out_of_fold.fold == 0], second[out_of_fold.fold == 0])
    assert not np.array_equal(first, second)


def test_the_best_gate_is_found():
    gated = ec.Conditional().fit(ages.models().out_of_fold)
    assert ages.models().rows.columns[gated.gate.position].name == ages.TRUE_AGE
    assert not gated.gate.is_member
    assert gated.cut == pytest.approx(50, abs=4)
    assert gated.below[0] > 0.8 < gated.above[1]


def test_restacking_adds_the_raw_columns_and_every_earlier_layer(fitted):
    layers = [[ec.Linear(), ec.DecisionTree()], [ec.Linear()]]
    for restack, widths in ((False, [5, 2]), (True, [10, 12])):
        blend = fitted["regression"].with_blend(ec.StackNet(layers, restack)).parts.evaluation.blend
        assert [layer[0].final.encoder.width for layer in blend.layers] == widths


def test_only_weights_set_by_hand_are_labelled_as_tuned(fitted):
    model = fitted["regression"]
    by_hand = model.with_blend(model.weights.to_dict())
    assert model.leaderboard.loc["Blend", "basis"] == "cross-fitted"
    assert by_hand.leaderboard.loc["Blend", "basis"] == "tuning score"
    assert by_hand.verdict.gain == pytest.approx(model.verdict.gain)
    assert by_hand.parts.evaluation.fair_score == pytest.approx(model.parts.evaluation.fair_score)


def test_a_tuning_score_is_one_figure_under_a_learnt_threshold(fitted):
    model = fitted["binary"].with_blend({"Linear model": 1, "Random forest": 1}, ec.Costs(1, 5))
    table = model.out_of_fold()
    expected = metrics.f1_score(table["y"] == "Yes", table["Blend"] >= model.threshold)
    assert model.leaderboard.loc["Blend", "f1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("blend", "message"),
    [
        ({"Linear model": 0}, "Every weight is zero"),
        ({"Linear model": -1}, "zero or more"),
        ({"Nobody": 1}, "no model 'Nobody'"),
        (ec.StackNet([[ec.Linear()]] * 4), "one to three layers"),
        ("best", "not a blend"),
    ],
)
def test_bad_blends_are_refused(fitted, blend, message):
    with pytest.raises(ec.InputError, match=message):
        fitted["binary"].with_blend(blend)


def test_outside_predictions_with_a_blank_or_one_model_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "y"])
    with pytest.raises(ec.InputError, match="from 2 to"):
        ec.blend_predictions(table, "y", drop=["b"])
    table.loc[3, "b"] = np.nan
    with pytest.raises(ec.InputError, match="'b' has a blank or NaN"):
        ec.blend_predictions(table, "y")


def test_thresholds_match_brute_force():
    random = np.random.default_rng(0)
    chances = random.random(200).round(2)
    y, cuts = random.random(200) < chances**2, np.linspace(0, 1.01, 203)

    def cost(cut):
        return ((chances >= cut) & ~y).sum() + 5 * ((chances < cut) & y).sum()

    assert metrics.f1_score(y, chances >= best_threshold("f1", y, chances)) == pytest.approx(
        max(metrics.f1_score(y, chances >= cut) for cut in cuts)
    )
    assert cost(best_threshold(ec.Costs(1, 5), y, chances)) == min(map(cost, cuts))


def test_predict_honours_the_threshold(fitted, make_table):
    rows, model = make_table(seed=3), fitted["binary"].with_blend(threshold=0.1)
    assert ((model.predict(rows) == "Yes") == (model.predict_proba(rows)["Yes"] >= 0.1)).all()
    assert (model.predict(rows) != fitted["binary"].predict(rows)).any()


def test_the_verdicts_interval_matches_a_plain_bootstrap():
    out_of_fold = ages.models().out_of_fold
    blended = out_of_fold.predictions.mean(axis=0)
    found = verdict.compare(out_of_fold, out_of_fold.targets, blended)
    draws = np.random.default_rng(1).integers(len(out_of_fold.y), size=(2000, len(out_of_fold.y)))
    rival, blend = (
        np.sqrt(((one - out_of_fold.y) ** 2)[draws].mean(axis=1))
        for one in (out_of_fold.reduced[out_of_fold.member(found.rival)], blended[:, 0])
    )
    assert (found.low, found.high) == pytest.approx(
        np.quantile(rival - blend, [0.025, 0.975]), abs=0.06
    )
    assert found.word == "better"
    assert verdict.compare(out_of_fold, out_of_fold.targets, blended + 9).word == "worse"
    assert (
        verdict.compare(
            out_of_fold,
            out_of_fold.targets,
            out_of_fold.predictions[out_of_fold.member(found.rival)],
        ).word
        == "within noise"
    )


def test_outside_probabilities_decide_which_class_is_positive():
    random = np.random.default_rng(0)
    is_spam = random.random(100) < 0.7
    table = pd.DataFrame(0.4 * is_spam[:, None] + 0.6 * random.random((100, 2)), columns=["a", "b"])
    model = ec.blend_predictions(table.assign(y=np.where(is_spam, "spam", "ham")), "y")
    assert model.target.classes[model.target.positive] == "spam"
    assert model.leaderboard.loc["Blend", "auc"] > 0.9


def test_the_cost_of_mistakes_matches_the_confusion_matrix(fitted):
    model = fitted["binary"]
    table, positive = model.out_of_fold(), model.target.classes[model.target.positive]
    _, alarms, misses, _ = confusion_matrix(table["y"] == positive, table["Blend"] >= 0.3).ravel()
    expected = (2 * alarms + 7 * misses) / len(table)
    assert model.parts.evaluation.mean_cost(ec.Costs(2, 7), 0.3) == pytest.approx(expected)


def test_stacking_many_classes_does_not_overfit():
    table = noise(900, 6)
    table["y"] = [
        f"kind {n}"
        for n in (table.to_numpy() @ np.random.default_rng(1).normal(size=(6, 20))).argmax(axis=1)
    ]
    model = quick_fit(table, models=[ec.Linear(), ec.RandomForest(), ec.ExtraTrees()])
    pooled, free, average = (
        model.with_blend(one).leaderboard.loc["Blend", "log_loss"]
        for one in (ec.Stacking(), ec.Stacking(ec.Linear(1.0)), ec.Average())
    )
    assert pooled < 0.9 * min(free, average)
