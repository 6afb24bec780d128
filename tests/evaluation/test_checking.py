import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from tests.helpers import noise, quick_fit, reopened, run


def test_groups_match_pandas_even_for_a_column_that_was_left_out(make_table):
    table = make_table("binary").assign(site=np.array(["north", "south"])[np.arange(400) % 2])
    model = quick_fit(table, drop=["site"], test_size=0)
    called = pd.Series(
        model.parts.evaluation.predictions[:, model.target.positive] >= model.threshold
    )
    groups, is_yes = model.groups("site"), table["y"] == "Yes"
    for name, rows in (("recall", is_yes), ("false_alarms", ~is_yes), ("selected", is_yes | True)):
        assert groups[name].to_dict() == pytest.approx(
            called[rows].groupby(table["site"]).mean().to_dict()
        )


@pytest.mark.parametrize("seed", range(4))
def test_noise_has_no_weak_spots_and_a_planted_one_is_found(seed):
    table, random = noise(2000, 5, seed), np.random.default_rng(seed + 9)
    errors = random.normal(size=2000)
    assert quick_fit(table.assign(y=table["x0"] + errors), models=ec.Linear()).weak_spots().empty
    planted = table["x0"] + errors * np.where(table["x2"] > 0.8, 3, 1)
    assert (
        "x2"
        in quick_fit(table.assign(y=planted), models=ec.Linear()).weak_spots()["columns"].iloc[0]
    )


def test_gains_match_sorting(fitted):
    model = fitted["binary"]
    evaluation = model.parts.evaluation
    order = np.argsort(-evaluation.predictions[:, model.target.positive])
    gains = model.gains()
    found = np.append(0, evaluation.targets.is_positive[order].cumsum())
    np.testing.assert_allclose(
        gains["share_found"],
        found[(len(order) * gains["share_chosen"]).round().astype(int)] / found[-1],
        atol=0.02,
    )


def test_fresh_rows_pass_and_shifted_ones_do_not(model, task, make_table):
    saved, fresh = reopened(model), make_table(task, 1000, seed=5)
    assert saved.check(fresh).passed
    shifted = saved.check(fresh.drop(columns="y").assign(size=0.0, noise=fresh["noise"] + 2))
    assert shifted.scores is None
    assert set(shifted.drift.index[shifted.drift["drifted"]]) == {"size", "noise"}
    assert saved.check(fresh.assign(y=fresh["y"].to_numpy()[::-1])).got_worse


def test_the_real_score_and_its_lean_are_told(fitted, make_table, tmp_path, capsys):
    model, later = fitted["regression"], make_table(seed=3)
    model.save(path := tmp_path / "model.ensemble")
    later.to_csv(rows := tmp_path / "rows.csv", index=False)
    assert run("check", path, rows) == 0
    later["y"] += 3
    later.to_csv(rows, index=False)
    assert run("check", path, rows) == 3
    assert "too low" in capsys.readouterr().out
    errors = model.predict(later) - later["y"]
    assert model.check(later).scores.loc["Blend", ["rmse", "bias"]].tolist() == pytest.approx(
        [np.sqrt(np.mean(errors**2)), errors.mean()]
    )


def test_a_check_scores_the_predictions_that_predict_gives(model, task, make_table):
    table = make_table(task)
    pd.testing.assert_frame_equal(reopened(model).check(table).scores, model.check(table).scores)
    if task == "regression":
        found = model.check(table).scores.loc["Blend", "rmse"]
        assert found == pytest.approx(np.sqrt(np.mean((model.predict(table) - table["y"]) ** 2)))


def test_a_score_that_is_too_good_is_said_to_be(make_table):
    table = make_table()
    model = ec.fit(table, "y", models=[ec.DecisionTree(20, 1)])
    assert "had learnt from these rows" in repr(model.check(table))
    assert "had learnt" not in repr(model.check(make_table(seed=5)))


def test_a_band_is_named_by_both_its_ends(fitted, make_table):
    rows = make_table(seed=1)
    shares = fitted["regression"].check(rows).distributions["size"]["new rows"]
    low, high = map(float, shares.index[3].replace("−", "-").split(" to "))
    assert shares.iloc[3] == pytest.approx(rows["size"].between(low, high).mean(), abs=0.01)
