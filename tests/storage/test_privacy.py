from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.figures.diagnostics import diagnostics_for
from ensemble_core.figures.report import report
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.storage.anonymous import rewritten
from tests.helpers import outputs, reopened, run
from tests.people import (
    NUMBERS,
    PLANS,
    QUARTERS,
    in_file,
    in_report,
    names_found,
    people,
    share_found,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
RANDOM = ec.Split("random")
CHANCE = 0.04  # A rounded number may happen to be somebody's.


def shared(model):
    return in_file(to_bytes(model.parts)), in_report(report(model.parts))


def leaf_targets(model):
    """What each leaf of a tree or a forest would predict alone."""
    found = [np.zeros(1)]

    def collect(fitted):
        if fitted.kind != "boosted":
            trees = fitted.trees
            found.append(fitted.link(trees.values[trees.is_leaf] * len(trees))[:, 0])
        return fitted

    rewritten(
        model.parts.predictor.members if isinstance(model, ec.Ensemble) else model,
        {TreeModel: collect},
    )
    return np.concatenate(found)


@pytest.mark.parametrize(
    ("seed", "count", "visits", "target", "options"),
    [
        (1, 200, 1, "pay", {}),
        (2, 60, 4, "pay", {"split": RANDOM, "metric": "mape"}),
        (3, 80, 10, "bill", {"split": RANDOM, "blend": ec.Conditional(column="savings")}),
        (4, 12, 20, "bill", {"split": RANDOM, "monotone": {"savings": "up"}}),
        (5, 80, 5, "plan", {"split": RANDOM, "blend": ec.StackNet([[ec.ExtraTrees()]], True)}),
        (6, 70, 3, "pay", {"split": ec.Split("group", "who"), "weight": "bill"}),
    ],
)
def test_nobody_is_found_in_what_is_shared(seed, count, visits, target, options):
    table = people(seed, count, visits)
    model = ec.fit(table, target, **options)
    predictions = model.out_of_fold().select_dtypes("float").iloc[:, -1]
    for text, numbers in shared(model):
        assert names_found(table, text) == []
        for values in (*(table[name] for name in (*NUMBERS, "bill")), predictions):
            assert share_found(values, numbers) <= max(CHANCE, 1.5 / count), values.name
    opened = reopened(model)
    if not model.target.classes:
        assert share_found(table[target], leaf_targets(opened)) <= CHANCE
    np.testing.assert_array_equal(outputs(opened, table), outputs(model, table))


def test_the_search_finds_people_in_a_file_with_rows():
    table = people(7)
    model = ec.fit(table, "bill", split=RANDOM, models=[ec.Linear()])
    text, numbers = in_file(to_bytes(model.parts, rows=True))
    assert len(names_found(table, text)) > 100
    assert min(share_found(table[name], numbers) for name in (*NUMBERS, "bill")) > 0.9


@pytest.mark.parametrize("target", ["bill", "plan"])
def test_a_tree_with_leaves_of_one_row_is_scored_as_it_is_saved(target):
    table = people(7)
    deep = ec.DecisionTree(20, 1)
    model = ec.fit(table, target, split=RANDOM, models=[deep])
    np.testing.assert_array_equal(outputs(reopened(model), table), outputs(model, table))
    if target == "bill":
        assert share_found(table["bill"], leaf_targets(model)) <= CHANCE
        memorised = deep.fit(model.parts.models.rows.training_set(), 0)
        assert share_found(table["bill"], leaf_targets(memorised)) > 0.5


def test_a_person_as_a_series_is_not_shown_in_the_report():
    table = people(9, 30, 12)[["who", "pay"]]
    table["month"] = table.groupby("who").cumcount()
    split = ec.Split("time", "month", series="who")
    model = ec.fit(table, "pay", split=split, models=[ec.RecentLevel()])
    assert not np.isclose(model.predict(table), table["pay"], rtol=0, atol=0.01).any()
    assert "hidden label" not in report(model.parts)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_gives_nobody_away_once_it_is_saved_again(version):
    table = people(0, 50, 3)
    path = FIXTURES / f"version-{version}" / "people.ensemble"
    text, numbers = in_file(path.read_bytes())
    assert names_found(table, text) and share_found(table["pay"], numbers) > 0.5
    model = ec.load(path)
    for text, numbers in shared(model):
        assert names_found(table, text) == [] and "Zanzibar" not in text
        assert max(share_found(table[name], numbers) for name in NUMBERS) <= CHANCE
    before = model.predict(table)
    np.testing.assert_allclose(reopened(model).predict(table), before, rtol=0.01)


@pytest.fixture(scope="module")
def clinic():
    table = people(8, 40, 10).assign(insured=lambda rows: np.where(rows["pay"] > 4e4, "Yes", "No"))
    return table, ec.fit(table.drop(columns="pay"), "bill", split=RANDOM)


def test_ordinary_labels_stay_readable_until_they_are_hidden(clinic, tmp_path):
    table, model = clinic
    readable = {"plan": sorted(PLANS), "quarter": sorted(QUARTERS), "insured": ["No", "Yes"]}
    assert model.readable_labels() == {"who": [], "contact": [], "home": []} | readable
    assert all(label in shared(model)[0][0] for label in (*PLANS, *QUARTERS))
    model.save(path := tmp_path / "m.ensemble", hide=["quarter", "insured"])
    assert run("report", path, "--out", tmp_path / "r.html", "--hide", "plan") == 0
    page = in_report((tmp_path / "r.html").read_text())[0]
    assert not any(label in in_file(path.read_bytes())[0] + page for label in QUARTERS)
    assert not any(label in page for label in PLANS)
    for opened in (ec.load(path), reopened(ec.load(path, table.drop(columns="pay")))):
        assert opened.readable_labels()["quarter"] == []
    for name in ("quartier", "savings"):
        with pytest.raises(ec.InputError, match=f"no column '{name}' with labels"):
            model.save(path, hide=[name])


def test_a_hidden_label_is_matched_as_loosely_as_a_readable_one(clinic):
    table, model = clinic
    opened = ec.load(to_bytes(model.parts, hide=["insured"]))
    rows = table[:60].assign(
        who=lambda rows: " " + rows["who"].str.upper(),
        insured=lambda rows: rows["insured"] == "Yes",
    )
    rows.loc[0, "home"], rows.loc[1, "contact"] = "1 Nowhere Road", "?"
    pd.testing.assert_frame_equal(opened.predict_table(rows), model.predict_table(rows))
    np.testing.assert_array_equal(opened.predict(rows[2:]), model.predict(table[2:60]))
    words = [one.explain_words(rows[:1], "memo") for one in (opened, model)]
    pd.testing.assert_series_equal(*words)


@pytest.mark.parametrize("rows", [12, 40, 700])
def test_a_shared_chart_has_no_bin_of_under_five_rows(make_table, task, rows):
    opened = reopened(ec.fit(make_table(task)[:rows], "y", models=[ec.Linear()]))
    binned = opened.parts.models.file.summary.binned
    assert all(bins.rows.min() >= 5 for bins in binned.by_output)
    assert "Leaderboard" in report(opened.parts)


def test_charts_from_bins_say_what_those_from_rows_do(model):
    opened = reopened(model)
    assert opened.parts.usefulness == model.parts.usefulness
    charts = diagnostics_for(opened.parts, "fit", "probabilities", "ranges", "gains")
    assert len(charts) >= 2
    for chart in charts.values():
        figures = [chart(one) for one in (opened, model)]
        if chart.title in ("Confusion", "ROC", "Precision-recall", "Ranges"):
            assert ec.figures.caption(figures[0]) == ec.figures.caption(figures[1])
    if model.target.classes:
        found = [one.gains()["share_found"] for one in (opened, model)]
        np.testing.assert_allclose(*found, atol=0.05)
        assert found[0][19] == pytest.approx(found[1][19], abs=0.01)
