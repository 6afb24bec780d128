"""Sentences agree with the numbers beside them, and say what they leave out."""

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core import figures
from ensemble_core.base.wording import percent
from ensemble_core.dataset.new_rows import NewRows
from ensemble_core.dataset.splits import NEW
from ensemble_core.export import scoring
from ensemble_core.figures.diagnostics import roc
from tests.helpers import noise, quick_fit, reopened, run


@pytest.fixture(scope="module")
def pets():
    table = noise(600).assign(country="Peru", floor=3)
    leaning = table["x0"] + np.random.default_rng(1).normal(size=600)
    table["y"] = np.where(leaning > 0, "cat", "dog")
    return reopened(quick_fit(table[:300])), table[300:]


def test_a_check_is_green_only_if_it_could_have_seen_trouble(pets, tmp_path):
    model, new = pets
    assert model.check(new).status == "passed"
    assert model.check(new[:10]).status == "cannot tell"
    assert "10 rows are too few" in repr(model.check(new[:10]))
    assert model.check(new.assign(y=new["y"].where(new.index < 305))).status == "cannot tell"
    assert model.check(new.assign(y=None)).status == "passed"
    with pytest.raises(ec.InputError, match="no rows"):
        model.check(new[:0])
    model.save(path := tmp_path / "pets.ensemble")
    new[:10].to_csv(rows := tmp_path / "rows.csv", index=False)
    assert run("check", path, rows) == 4


def test_a_class_that_training_never_saw_fails_the_check(pets):
    model, new = pets
    for count, passes in ((1, True), (120, False), (300, False)):
        check = model.check(new.assign(y=new["y"].mask(new.index < 300 + count, "fox")))
        assert check.passed == passes
        assert f"never saw in {count} row" in repr(check)


@pytest.mark.parametrize("change", [{"country": "Chile"}, {"floor": 4}, {"floor": "top"}])
def test_a_column_that_had_one_value_is_named_when_it_changes(pets, change):
    model, new = pets
    assert model.check(new.assign(country=" PERU", floor=3.0)).passed
    check = model.check(new.assign(**change))
    assert list(check.drift.index[check.drift["drifted"]]) == list(change)
    assert f"'{next(iter(change))}' had one value" in repr(check)


def test_few_rows_promise_no_more_than_they_can_hold():
    def line(rows, seed):
        table = noise(rows, 2, seed)
        return table.assign(y=3 * table["x0"] + table.pop("x1"))

    new, held = line(500, 99), []
    for seed in range(30):
        model = ec.fit(line(14, seed), "y", models=ec.Linear())
        ends = model.predict_range(new)
        held.append(new["y"].between(ends["low"], ends["high"]).mean())
    assert np.mean(held) > 0.89
    with pytest.raises(ec.InputError, match="takes 199 rows"):
        model.predict_range(new, 0.99)
    assert "too few to rule one out" in figures.caption(figures.weak_spots(model.weak_spots()))


def test_groups_keep_the_worst_in_view_and_say_what_is_not():
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(90), [12, *[30] * 89])
    table = noise(len(places), 1).assign(place=[f"place {at}" for at in places])
    table["y"] = table["x0"] + random.normal(size=len(places)) * np.where(places == 0, 9, 1)
    chart = figures.groups(
        ec.fit(table, "y", models=ec.Linear(), test_size=0, drop=["place"]).groups("place")
    )
    assert "where it is place 0." in figures.caption(chart)
    assert "14 of 90 groups" in figures.caption(chart)
    assert "place 0 (12 rows)" in chart.layout.yaxis.ticktext


@pytest.mark.parametrize("ascending", [True, False])
def test_tied_rows_gain_the_same_in_any_order(ascending):
    table = pd.DataFrame({"id": range(1000), "plan": ["a", "b"] * 500})
    table["y"] = (np.arange(1000) // 2 % 10 < np.where(table["plan"] == "a", 4, 1)).astype(int)
    ordered = table.sort_values("y", ascending=ascending)
    model = ec.fit(ordered, "y", models=ec.DecisionTree(depth=1), ids=["id"], split=ec.Split())
    for judged in (model, reopened(model)):
        assert judged.gains()["lift"][1] == pytest.approx(1.6, abs=0.5)
    assert model.leaderboard.loc["No model", "auc"] == 0.5


def test_a_blend_that_is_one_model_is_said_to_be(fitted):
    model = fitted["binary"].with_blend(ec.Greedy(steps=1), metric="accuracy")
    best = model.verdict.rival
    for alone in (model, model.with_blend({best: 1})):
        assert alone.verdict.sentence().startswith(f"The blend is {best} alone")
    rung = model.ladder().loc["Best single model"]
    assert (rung["accuracy"], rung["gain"]) == (model.leaderboard.loc[best, "accuracy"], 0)


@pytest.mark.parametrize("threshold", ["f1", ec.Costs(1, 5)])
def test_one_share_is_found_on_every_chart(fitted, threshold):
    model = fitted["binary"].with_blend(threshold=threshold)
    recall = roc.frame(model.parts).attrs["now"]["recall"]
    counts = figures.diagnostics.confusion.frame(model.parts)
    assert recall == counts.loc["Yes", "Yes"] / counts.loc["Yes"].sum()
    assert f"finds {percent(recall)}" in model.parts.usefulness


def test_no_alternative_shows_as_no_change(fitted, make_table):
    for _, row in make_table("binary")[:15].iterrows():
        found = fitted["binary"].alternatives(row, ["noise"])
        assert percent(found.attrs["now"]) not in set(map(percent, found["prediction"]))


def test_reasons_are_for_the_class_that_the_list_is_ranked_by(fitted):
    ensemble = fitted["multiclass"].parts
    rows = NewRows(ensemble.models.explain_sample.typical[:10], {})
    for output, label in enumerate(ensemble.target.classes):
        reasons = ensemble.run(scoring.reasons_work(ensemble, rows, NEW, str(output), output))
        assert reasons["reason_1"].str.contains(f"chance of {label} ").all()
