"""Formulas and the filter as parts of a recipe, against the same work done by hand in pandas."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import ensemble_core as ec
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.export.script import script
from ensemble_core.export.worklist import pool_of_table
from ensemble_core.figures.report import report
from ensemble_core.formulas.syntax import parse
from ensemble_core.jobs import local
from ensemble_core.models.suggestions import suggestions_work
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.options import ReadOptions
from tests.helpers import dataset_of, noise, quick_fit, reopened, run

AGE = {"Age": "sold - [year built]"}
WHERE = "sale = 'normal' and area < 180"


def houses(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "sold": rng.integers(60, 100, rows),
            "year built": rng.integers(0, 60, rows),
            "area": rng.uniform(50, 200, rows).round(1),
            "sale": rng.choice(["normal", "family", "auction"], rows, p=[0.7, 0.2, 0.1]),
            "ticket": [f"{rng.choice(['PC', 'SOTON'])}-{number}" for number in range(rows)],
        }
    )
    age, is_pc = table["sold"] - table["year built"], table["ticket"].str.contains("PC")
    return table.assign(y=table["area"] - age + 40 * is_pc + rng.normal(size=rows))


TABLE, NEW = houses(), houses(200, 1)
NEW["ticket"] += "x"
IS_KEPT = (TABLE["sale"] == "normal") & (TABLE["area"] < 180)


@pytest.fixture(scope="module")
def model():
    formulas = AGE | {"pc": "contains(ticket, 'pc')", "size": "if(area > 120, 'big', sale)"}
    return quick_fit(TABLE, formulas=formulas, where=WHERE, drop=["year built"])


def test_a_formula_trains_as_a_column_made_by_hand_does():
    def by_hand(table):
        size = table["sale"].mask(table["area"] > 120, "big")
        return table.assign(Age=table["sold"] - table["year built"], size=size)

    ours = quick_fit(TABLE, formulas=AGE | {"size": "if(area > 120, 'big', sale)"})
    theirs = quick_fit(by_hand(TABLE))
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(by_hand(NEW)))


@pytest.mark.parametrize("rows", [False, True])
def test_a_saved_model_scores_raw_rows_and_flags_those_outside(model, rows):
    found = reopened(model, rows).predict_table(NEW.drop(columns="y"))
    is_inside = (NEW["sale"] == "normal") & (NEW["area"] < 180)
    np.testing.assert_allclose(found["prediction"], model.predict_table(NEW)["prediction"])
    assert found["warning"].notna().tolist() == (~is_inside).tolist()
    assert (found["prediction"] - NEW["y"])[is_inside].abs().mean() < 3  # It read the tickets.


def test_new_rows_need_no_column_that_only_the_filter_reads():
    with pytest.warns(UserWarning, match="cover only"):
        model = quick_fit(TABLE, where="sale = 'normal' and y < 150")
    assert model.predict_table(NEW.drop(columns=["sale", "y"]))["warning"].isna().all()
    assert model.predict_table(NEW.assign(sale="normal", y=np.nan))["warning"].isna().all()


def test_a_file_takes_its_table_back(model):
    opened = ec.load(to_bytes(model.parts), TABLE)
    pd.testing.assert_frame_equal(opened.out_of_fold(), model.out_of_fold())


def test_explanations_follow_the_input_columns(model):
    assert set(model.importance().index) == {"sold", "year built", "area", "sale", "ticket"}
    curve = model.dependence("year built")
    assert np.polyfit(curve.grid, curve.each_row.mean(axis=1), 1)[0] == pytest.approx(1, abs=0.1)
    row = NEW[NEW["ticket"].str.contains("PC") & (NEW["sale"] == "normal") & (NEW["area"] < 180)][
        :1
    ]
    assert model.explain(row).prediction == pytest.approx(model.predict(row)[0])
    with pytest.raises(ec.InputError, match="'sold', 'year built'"):
        model.dependence("Age")


def test_no_row_changes_its_fold():
    for split in (None, ec.Split("group", "sold")):
        plain = dataset_of(TABLE, split=split)
        changed = dataset_of(TABLE, formulas=AGE, where=WHERE, split=split)
        assert changed.table_rows.tolist() == np.flatnonzero(IS_KEPT).tolist()
        assert changed.fold.tolist() == plain.fold[IS_KEPT].tolist()


def test_a_splitter_never_trains_on_the_rows_that_it_scores():
    dataset = quick_fit(TABLE, where=WHERE, split=KFold(4)).parts.models.rows
    for fold, train in enumerate(dataset.train_indices):
        assert set(train) == set(np.flatnonzero((dataset.fold >= 0) & (dataset.fold != fold)))


def test_a_filter_that_empties_folds_splits_afresh():
    dataset = dataset_of(TABLE, where="sold < 80", split=ec.Split("time", "sold"))
    assert dataset.folds == 5 and len(dataset.test)
    assert any("split afresh" in note.text for note in dataset.notes)


def test_a_filtered_out_row_is_no_row_with_a_blank_target():
    table = TABLE.assign(y=TABLE["y"].mask(TABLE.index < 7))
    parts = quick_fit(table, where=WHERE).parts
    pools = [
        pool_of_table(parts.models.rows, parts.predictor, "", only_blank=is_so, hides_test=True)
        for is_so in (True, False)
    ]
    assert len(pools[0].rows) == 7
    assert pools[1].new.is_outside.tolist() == (~IS_KEPT).tolist()


def test_the_target_is_never_a_feature_but_may_filter():
    formulas = {"rate": "y / area", "twice": "2 * rate"}
    with pytest.raises(ec.InputError, match="'twice' reads the target"):
        quick_fit(TABLE, formulas=formulas, drop=["rate"])
    with pytest.warns(UserWarning, match="Scores cover only rows where rate < 1"):
        model = quick_fit(TABLE, formulas=formulas, drop=list(formulas), where="rate < 1")
    assert "Scores cover only rows" in report(model.parts)


def test_a_leak_is_found_behind_a_formula():
    table = TABLE.assign(paid=2 * TABLE["y"])
    (leak,) = dataset_of(table, formulas={"rate": "paid / sold"}, drop=("paid",)).leaks
    assert leak.columns == ("rate",)


def test_a_formula_can_weigh_and_group_the_rows():
    formulas = {"w": "if(area > 120, 5, 1)", "decade": "floor([year built] / 5)"}
    model = quick_fit(TABLE, formulas=formulas, weight="w", groups="decade")
    dataset = model.parts.models.rows
    assert dataset.weights.tolist() == np.where(TABLE["area"] > 120, 5, 1).tolist()
    assert pd.Series(dataset.fold).groupby(TABLE["year built"] // 5).nunique().max() == 1
    assert len(model.groups("w")) == 2
    errors = (model.predict(NEW) - NEW["y"]) ** 2
    expected = np.average(errors, weights=np.where(NEW["area"] > 120, 5, 1)) ** 0.5
    assert reopened(model).check(NEW).scores.loc["Blend", "rmse"] == pytest.approx(expected)


@pytest.mark.parametrize("monotone", [{"Age": "up"}, {"year built": "down"}])
def test_a_direction_holds_through_a_formula(monotone):
    model = quick_fit(TABLE, formulas=AGE, monotone=monotone)  # Against what the rows say.
    curves = [model.predict(NEW.assign(**{"year built": year})) for year in range(0, 60, 10)]
    assert (np.diff(curves, axis=0) <= 1e-9).all()


def test_a_formula_that_could_undo_a_direction_is_refused():
    with pytest.raises(ec.InputError, match="could undo"):
        dataset_of(TABLE, formulas={"gap": "abs(area - 100)"}, monotone={"area": "up"})


def test_personal_labels_stay_hidden_and_still_count():
    names = [f"{given} Quill{at}" for at, given in enumerate(["Anna", "John", "Maria"] * 4)]
    table = TABLE.assign(
        customer=np.resize(names, len(TABLE)), agent=np.resize(names[:7], len(TABLE))
    )
    formulas = {
        "vip": "customer = 'anna quill0'",
        "same": "customer = agent",
        "who": "if(area > 100, customer, 'small')",
        "long": "len(customer) + contains(customer, 'ria')",
    }
    table["y"] += 50 * (table["customer"] == names[0]) + 30 * (table["customer"] == table["agent"])
    model = quick_fit(
        table,
        formulas=formulas,
        where="customer != 'John Quill1'",
        drop=["customer", "agent"],
        split=ec.Split("random"),
    )
    opened = reopened(reopened(model))
    with zipfile.ZipFile(io.BytesIO(to_bytes(model.parts))) as file:
        assert not any(b"quill" in file.read(entry).lower() for entry in file.namelist())
    assert "quill" not in report(model.parts).split("<body>")[1].lower()
    ours, theirs = opened.predict_table(table), model.predict_table(table)
    np.testing.assert_allclose(ours["prediction"], theirs["prediction"])
    is_outside = ours["warning"].str.contains("Outside")
    assert is_outside.tolist() == (table["customer"] == names[1]).tolist()


def test_the_script_and_the_command_give_the_same_model(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("houses.csv", index=False)
    found = {}
    exec(script(model.recipe, "houses.csv", ReadOptions(), is_example=False), found)
    pd.testing.assert_frame_equal(found["model"].leaderboard, model.leaderboard)
    options = [
        "--formula",
        f"Age={AGE['Age']}",
        "--where",
        "sale = 'normal'",
        "--where",
        "area < 180",
    ]
    assert not run("fit", "houses.csv", "--target", "y", *options, "--out", "m.ensemble")
    setup = ec.load("m.ensemble").recipe.setup
    assert (setup.formulas, setup.where) == (AGE, WHERE)


def test_choices_follow_a_formula_that_is_renamed_or_loses_its_column():
    setup = Setup("y", formulas=AGE | {"old": "Age > 50"}, where="old and area < 9", weight="Age")
    renamed = setup.with_formula("At sale", AGE["Age"], "Age")
    assert (renamed.weight, renamed.formulas["old"]) == ("At sale", "[At sale] > 50")
    with pytest.raises(ec.InputError, match="'old' reads 'Age'"):
        setup.without_formula("Age")
    assert setup.within(["y", "sold", "area"]) == Setup("y", where="area < 9")
    assert setup.with_role("sold", "target").drop == ("old",)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_pair_is_suggested_and_noise_is_not(seed):
    table = noise(600, 9, seed).abs() + 0.5
    size = np.exp(table["x7"])  # It hides the ratio from trees.
    planted = table[["x0", "x3"]].assign(x1=size * table["x1"], x2=size * table["x2"])
    planted["y"] = np.log(table["x1"] / table["x2"]) + 0.3 * table["x8"]
    found = local.run(suggestions_work(dataset_of(planted)))
    assert sorted(parse(found[0].formula).columns) == ["x1", "x2"]
    assert local.run(suggestions_work(dataset_of(table, "x8"))) == []


def test_the_split_suits_the_rows_that_are_kept():
    rng = np.random.default_rng(0)
    patient = np.append(np.repeat(np.arange(100), 8), np.arange(100, 4100))
    table = pd.DataFrame(rng.normal(size=(4100, 4))[patient], columns=[*"abc", "y"])
    table = table.assign(patient=patient, site=np.where(patient < 100, "clinic", "street"))
    table["visit"] = rng.normal(size=len(table))
    by_hand = dataset_of(table[patient < 100].reset_index(drop=True))
    assert dataset_of(table, where="site = 'clinic'").split == by_hand.split != ec.Split()


def test_no_other_formula_undoes_a_formulas_direction():
    for other in ("abs(Age - 50)", "2 * sold"):
        with pytest.raises(ec.InputError, match="could undo"):
            dataset_of(TABLE, formulas=AGE | {"other": other}, monotone={"Age": "down"})
    dataset = dataset_of(TABLE, formulas=AGE | {"other": "-Age"}, monotone={"Age": "down"})
    assert dataset.feature_map.formulas.directions == {"other": "up"}


def test_a_formula_comes_back_after_other_targets_and_keeps_its_gate():
    setup = start = Setup("y", formulas=AGE)
    for target in ("sold", "area", "y"):
        setup = setup.with_role(target, "target")
    assert setup == start
    recipe = Recipe(start, blend=ec.Conditional(column="Age"))
    assert recipe.with_setup(start.with_formula("Old", AGE["Age"], "Age")).blend.column == "Old"
