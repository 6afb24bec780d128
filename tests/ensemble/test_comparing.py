"""Comparing two models, and training a recipe again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, log_loss, root_mean_squared_error

import ensemble_core as ec
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.comparing import compare_on_new_table
from ensemble_core.evaluation.comparison import Predicted, compare_predicted
from ensemble_core.metrics.scores import METRICS
from tests.helpers import noise, reopened, run

PRODUCT = {"product": "x0 * x1"}


def month(seed, rows=500, shift=0.0):
    table = noise(rows, 5, seed)
    signal = table["x0"] * table["x1"] + (1 + shift) * table["x2"]
    spread = 0.5 + 2 * (table["x3"] > 1)
    return table.assign(y=signal + spread * table["x4"]).drop(columns="x4")


def fit(table, **options):
    return ec.fit(table, "y", models=[ec.Linear()], **options)


TABLE = month(0)


@pytest.fixture(scope="module")
def plain():
    return fit(TABLE)


@pytest.fixture(scope="module")
def better():
    return fit(TABLE, formulas=PRODUCT)


def test_a_real_gain_is_found_either_way_round(plain, better):
    found = ec.compare(better, plain)
    assert (found.outcome, ec.compare(plain, better).outcome) == ("better", "worse")
    assert (ec.compare(plain, plain).outcome, found.rows) == ("same", 400)
    scores = [model.leaderboard.loc["Blend", "rmse"] for model in (better, plain)]
    np.testing.assert_allclose(found.table["rmse"], scores)
    assert found.where().index.name in ("product", "x0", "x1")


@pytest.mark.parametrize("in_pandas", [False, True])
def test_leaving_out_hard_rows_is_no_gain(plain, in_pandas):
    easy = fit(TABLE.query("x3 < 1")[::-1]) if in_pandas else fit(TABLE, where="x3 < 1")
    assert easy.leaderboard.loc["Blend", "rmse"] < 0.9 * plain.leaderboard.loc["Blend", "rmse"]
    both = easy.out_of_fold().join(plain.out_of_fold(), how="inner", rsuffix=" before")
    found = ec.compare(easy, plain)
    expected = [
        root_mean_squared_error(both["y"], both[name]) for name in ("Blend", "Blend before")
    ]
    np.testing.assert_allclose(found.table["rmse"], expected)
    assert (found.rows, found.outcome) == (len(both), "same")


@pytest.mark.parametrize(("metric", "size"), [("rmse", 1), ("mae", 1), ("rmse", 10), ("auc", 1)])
def test_equally_good_models_are_seldom_told_apart(metric, size):
    """Rows come in groups of `size`, which err together."""
    random, alarms = np.random.default_rng(0), 0
    groups = np.arange(300) // size

    def side(truth, y):
        guess = truth + random.normal(size=300)[groups]
        target, predictions = Target("y"), guess[:, None]
        if metric == "auc":
            target, predictions = Target("y", (0, 1), 1), 1 / (1 + np.exp(np.outer(guess, [1, -1])))
        return Predicted(target, np.arange(300), y, predictions, np.full(300, 0.5), groups)

    for _ in range(100):
        truth = random.normal(size=300)
        y = (truth > 0).astype(int) if metric == "auc" else truth
        alarms += (
            compare_predicted(side(truth, y), side(truth, y), METRICS[metric]).outcome != "same"
        )
    assert alarms <= 11


def test_classes_and_thresholds_are_matched_by_name():
    table, rows = (one.assign(y=np.where(one["y"] > 0.5, "a", "b")) for one in (TABLE, month(1)))
    first, second = fit(table, metric="f1", positive="a"), fit(table, positive="b", threshold=0.7)
    expected = [
        f1_score(rows["y"], model.predict(rows), pos_label="a") for model in (first, second)
    ]
    np.testing.assert_allclose(ec.compare(first, second, rows).table["f1"], expected)
    expected = [log_loss(rows["y"], model.predict_proba(rows)) for model in (second, first)]
    np.testing.assert_allclose(ec.compare(second, first, rows).table["log_loss"], expected)


def test_it_says_why_it_cannot_compare(plain):
    for other, why in [
        (fit(month(1)), "No row was scored"),
        (reopened(plain), "does not say which rows"),
        (ec.fit(TABLE, "x0", models=[ec.Linear()]), "do not compare"),
    ]:
        with pytest.raises(ec.InputError, match=why):
            ec.compare(other, plain)
    with pytest.raises(ec.InputError, match="no values for 'y'"):
        ec.compare(plain, plain, month(1).drop(columns="y"))


def test_rows_that_a_model_learnt_from_are_left_out(plain, better):
    rows = pd.concat([TABLE.loc[plain.out_of_fold().index], month(1, 200)])
    found = ec.compare(better, plain, rows)
    assert found.rows == 200 and "400 rows that a model learnt" in repr(found)
    assert ec.compare(better, plain, month(1, 8)).outcome == "same"


@pytest.mark.parametrize(("shift", "outcome"), [(0, "same"), (2, "better")])
def test_next_months_model_is_judged_on_rows_that_are_new_to_the_old(better, shift, outcome):
    table = pd.concat([TABLE, month(1, shift=shift)], ignore_index=True)
    newer = better.refit(table)
    found = compare_on_new_table(newer.parts, better.parts)
    assert (found.outcome, found.rows) == (outcome, (newer.out_of_fold().index >= 500).sum())


def test_a_saved_recipe_trains_again_as_it_would_by_hand():
    options = {"formulas": PRODUCT, "where": "x3 < 2", "monotone": {"x2": "up"}, "seed": 3}
    model = fit(TABLE, **options)
    newer = reopened(model).refit(month(1))
    assert newer.recipe == model.recipe
    pd.testing.assert_frame_equal(newer.leaderboard, fit(month(1), **options).leaderboard)


def test_choices_that_no_longer_fit_are_listed():
    model = fit(TABLE, formulas=PRODUCT, where="x3 < 2 and product < 3")
    with pytest.warns(UserWarning) as caught:
        newer = model.refit(month(1).drop(columns="x0").assign(prediction=1.5))
    said = " ".join(str(warning.message) for warning in caught)
    assert all(
        part in said for part in ("'x0'", "formula 'product'", "product < 3", "'prediction'")
    )
    assert (newer.recipe.setup.where, newer.recipe.setup.drop) == ("x3 < 2", ("prediction",))
    with pytest.raises(ec.InputError, match="no column 'y'"):
        model.refit(TABLE.drop(columns="y"))


def test_the_class_of_interest_stays_when_it_becomes_the_commoner():
    first, second = (TABLE.assign(y=np.where(TABLE["y"] > cut, "a", "b")) for cut in (1, -1))
    target = fit(first).refit(second).target
    assert target.classes[target.positive] == "a"


def test_the_commands_retrain_and_decide(plain, better, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plain.save("plain.ensemble")
    better.save("better.ensemble")
    for seed in (1, 2):
        month(seed).to_csv(f"{seed}.csv", index=False)
    assert run("refit", "better.ensemble", "1.csv", "--out", "new.ensemble") == 0
    pairs = [("new", "plain"), ("plain", "new"), ("new", "new"), ("new", "missing")]
    found = [run("compare", f"{new}.ensemble", f"{old}.ensemble", "2.csv") for new, old in pairs]
    assert found == [0, 3, 4, 1]
    assert run("compare", "new.ensemble", "plain.ensemble", "1.csv") == 1  # Its own table.
    assert "Replace the old model" in capsys.readouterr().out


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 4), (1.5, 35, 40)])
def test_where_they_differ_is_not_just_where_errors_are_large(shift, least, most):
    random, rows, found = np.random.default_rng(0), np.arange(600), 0
    columns = pd.DataFrame({"kind": np.where(rows < 120, "wild", "calm"), "other": rows % 5})
    spread = np.where(rows < 120, 4, 1)
    for _ in range(40):
        errors = spread * random.normal(size=(2, 600))
        errors[0] *= 1 + shift * (rows < 120)
        sides = (
            Predicted(Target("y"), rows, 0.0 * rows, e[:, None], 0.0 * rows, rows) for e in errors
        )
        comparison = replace(compare_predicted(*sides, METRICS["rmse"]), columns=columns)
        found += comparison.where()["stands out"].any()
    assert least <= found <= most


def test_rows_like_those_that_a_model_learnt_from_are_not_counted():
    coarse = TABLE.round().assign(y=TABLE["y"])  # Its rows are alike by chance too.
    named = TABLE.assign(customer=[f"c{number}" for number in range(500)])
    grouped, timed = TABLE.assign(shop=TABLE.index // 5), TABLE.assign(day=TABLE.index)
    for table, later, split in [
        (coarse, coarse[:300], ec.Split()),
        (named, named.assign(x0=named["x0"] + 1), None),
        (grouped[::2], grouped[1::2], ec.Split("group", "shop")),
        (timed[1::2], timed[::2], ec.Split("time", "day")),
    ]:
        model = fit(table, split=split, test_size=0)
        with pytest.raises(ec.InputError, match="neither learnt from"):
            ec.compare(model, model, later)


def test_tables_with_equal_targets_need_not_share_rows():
    first, second = (fit(month(seed).assign(y=np.arange(500) % 7 * 1.5)) for seed in (0, 1))
    with pytest.raises(ec.InputError, match="No row was scored"):
        ec.compare(first, second)
