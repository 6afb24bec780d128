"""What new rows will be is found from the values, and nothing is found where there is nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import ensemble_core as ec
from ensemble_core.checks.preparing import prepare
from ensemble_core.dataset.setup import Setup
from ensemble_core.room import challenge
from ensemble_core.storage.workspace import Folder
from ensemble_core.tables.examples import EXAMPLES
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import read
from tests import worlds
from tests.helpers import dataset_of, noise, quick_fit, reopened, via_csv
from tests.people import people

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-2"


@pytest.mark.parametrize("first", [0, 21])
def test_nearly_every_world_holds(first):
    found = {seed: worlds.faults(worlds.world(seed)) for seed in range(first, first + 21)}
    assert sum(map(bool, found.values())) <= 1, found


@pytest.mark.parametrize(
    ("written", "first_day"),
    [
        ("2021-W05", "2021-02-01"),
        ("2021W5", "2021-02-01"),
        ("2020-W53-7", "2021-01-03"),
        ("Week 5, 2021", "2021-02-01"),
        ("2021 Q3", "2021-07-01"),
        ("Q3-2021", "2021-07-01"),
        ("3Q2021", "2021-07-01"),
        ("2021 H2", "2021-07-01"),
        ("2021M02", "2021-02-01"),
        ("2021 FEB", "2021-02-01"),
        ("2021-February", "2021-02-01"),
        ("2021/02", "2021-02-01"),
        ("02/2021", "2021-02-01"),
        ("Q3-21", "2021-07-01"),
        ("2019/20", "2019-07-01"),
    ],
)
def test_a_period_is_read_as_its_first_day(written, first_day):
    table = via_csv(pd.DataFrame({"when": [written] * 6, "y": range(6)}))
    assert table["when"][0] == pd.Timestamp(first_day)


@pytest.mark.parametrize("written", ["2021 Q7", "2021 Ford", "2019/25", "1234-W05", "Jan-21"])
def test_what_only_looks_like_a_period_stays_a_label(written):
    assert via_csv(pd.DataFrame({"what": [written] * 6, "y": range(6)}))["what"][0] == written


def shops(random, count=30, steps=60):
    shop, week = np.divmod(np.arange(count * steps), steps)
    level = (
        random.normal(100, 20, count)[shop] + random.normal(0, 1, (count, steps)).cumsum(1).ravel()
    )
    table = noise(len(shop), 2).assign(a=shop + 1, b=week + 1)
    return table.assign(y=level + table["x0"] + random.normal(size=len(shop)))


@pytest.mark.parametrize("seed", range(4))
def test_of_two_nameless_counters_the_time_is_the_one_that_the_outcome_follows(seed):
    table = shops(np.random.default_rng(seed), *[(30, 60), (60, 30)][seed % 2])
    dataset = dataset_of(table.sample(frac=1, random_state=0))
    assert dataset.split == ec.Split("time", "b", series="a")
    assert [column.kind for column in dataset.columns if column.name == "a"] == ["category"]


def test_a_pair_of_columns_can_be_the_series_and_a_named_split_finds_it_too():
    table = shops(np.random.default_rng(0)).rename(columns={"b": "week"})
    table = table.assign(town=(table["a"] - 1) // 5, aisle=(table["a"] - 1) % 5).drop(columns="a")
    for choices in ({}, {"split": ec.Split("time", "week")}):
        assert dataset_of(table, **choices).split.series == ("town", "aisle")


def test_a_grid_of_settings_is_no_panel():
    dose, heat = np.divmod(np.arange(600), 20)
    y = np.sin(dose / 5) + heat / 10 + np.random.default_rng(0).normal(0, 0.1, 600)
    table = pd.DataFrame({"dose": dose, "heat": heat, "y": y}).sample(frac=1, random_state=0)
    assert dataset_of(table).split == ec.Split("random")


def test_a_date_that_is_spelt_in_parts_is_explained_by_those_parts():
    months = pd.date_range("2001-01-01", periods=240, freq="MS")
    table = noise(240, 1).assign(year=months.year, month=months.month)
    table["y"] = np.arange(240) / 2 + table["x0"]
    model = reopened(ec.fit(table[:216], "y"))
    assert model.split == ec.Split("time", "year", within="month")
    np.testing.assert_allclose(model.predict(table[216:]), table["y"][216:], atol=2)
    assert list(model.explain(table[-1:]).contributions.index) == ["x0", "year", "month"]


def animals(random, rows_each=12):
    codes = np.repeat(np.arange(80), rows_each)
    table = noise(80, 3).iloc[codes].reset_index(drop=True) + random.normal(0, 0.1, (len(codes), 3))
    return table.assign(animal=codes + 1, y=random.integers(0, 2, 80)[codes])


def test_what_the_table_cannot_settle_is_asked_with_both_scores():
    table = animals(np.random.default_rng(0))
    with pytest.warns(UserWarning, match=r"'animal'.*AUC (1|0\.9\d*) on the same.*Split\('group'"):
        model = quick_fit(table)
    assert model.split == ec.Split("group", "animal")
    assert reopened(model).warnings == model.warnings
    for answer in (ec.Split("random"), ec.Split("group", "animal")):
        assert dataset_of(table, split=answer).doubts == ()


def test_rows_that_are_loaded_on_many_dates_are_copies_and_no_series():
    once = noise(200).assign(
        code=np.arange(200) + 1, y=np.random.default_rng(0).integers(0, 2, 200)
    )
    table = pd.concat([once.assign(loaded=pd.Timestamp(2024, month, 1)) for month in range(1, 9)])
    with pytest.warns(UserWarning, match="same values"):
        model = quick_fit(table.reset_index(drop=True))
    assert model.split.by in ("group", "copies")
    assert model.leaderboard.loc["Blend", "auc"] < 0.65


@pytest.mark.parametrize("times", [2, 5])
def test_copies_never_make_an_id_of_a_measure(times):
    table = noise(300).assign(y=lambda rows: 3 * rows["x0"] + rows["x1"] ** 2)
    dataset = dataset_of(pd.concat([table] * times, ignore_index=True))
    assert (dataset.split, dataset.left_out, dataset.doubts) == (ec.Split("random"), {}, ())


@pytest.mark.parametrize("kind", ["whole number", "date"])
def test_a_leak_that_was_dropped_never_becomes_the_split(kind):
    table = noise(900).assign(y=lambda rows: (100 + 15 * rows["x0"] + 5 * rows["x1"]).round())
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["y"], "D")
    table["outcome again"] = dates if kind == "date" else table["y"].astype(int)
    dataset = dataset_of(table, drop=("outcome again",))
    assert (dataset.split, dataset.doubts) == (ec.Split("random"), ())


def drifting(random, is_planted):
    steps = random.normal(0, 0.3, 900)
    return noise(900).assign(y=lambda rows: rows["x0"] + (steps.cumsum() if is_planted else steps))


def places(random, is_planted):
    site = random.integers(40, size=1200)
    points = random.uniform(0, 10, (40, 2))[site] + random.normal(0, 0.03, (1200, 2))
    effect = random.normal(0, 2, 40)[site] if is_planted else 0
    table = noise(1200, 2).assign(p=points[:, 0], q=points[:, 1])
    return table.assign(y=table["x0"] + effect + random.normal(0, 0.5, 1200))


def smote(random, is_planted):
    table = noise(700, 4, random.integers(99)).assign(y=(random.random(700) < 0.12).astype(int))
    rare = table[table["y"] == 1].drop(columns="y").to_numpy()
    nearest = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(axis=1)[:, 1:6]
    start = random.integers(len(rare), size=500)
    end = nearest[start, random.integers(5, size=500)]
    made = rare[start] + random.random((500, 1)) * (rare[end] - rare[start])
    made = made if is_planted else random.normal(size=made.shape)
    more = pd.DataFrame(made).add_prefix("x").assign(y=1)
    return pd.concat([table, more]).sample(frac=1, random_state=0).round(4)


@pytest.mark.parametrize(
    ("make", "word"), [(drifting, "drifts"), (places, "places"), (smote, "SMOTE")]
)
def test_what_no_column_can_split_by_gets_a_warning_and_only_when_it_is_there(make, word):
    def warned(seed, is_planted):
        doubts = dataset_of(make(np.random.default_rng(seed), is_planted)).doubts
        return " ".join(doubt.text for doubt in doubts)

    assert sum(word in warned(seed, True) for seed in range(10)) >= 8
    assert not any(warned(seed, False) for seed in range(10))


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_a_column_keeps_the_folds(make_table, task, seed):
    table = make_table(task, 600, seed).round(0).drop(columns="noise")  # So that it has copies.
    first = dataset_of(table, split=ec.Split("random"))
    for name in ("size", "colour", "member"):
        second = dataset_of(table, split=ec.Split("random"), drop=(name,))
        np.testing.assert_array_equal(second.fold, first.fold)


def test_a_few_more_rows_move_few_others(make_table):
    table = make_table("binary", 2000)
    assert np.mean(dataset_of(table[:1990]).fold == dataset_of(table).fold[:1990]) > 0.97


def test_stored_work_and_a_running_challenge_keep_their_test_rows(tmp_path):
    shutil.copytree(FIXTURES / "home", tmp_path / "home")
    expected = np.array(json.loads((FIXTURES / "folds.json").read_text()))
    for project in (Folder("visitor").workspace().current, challenge.current().project):
        reading = read(FIXTURES / "table.csv", project.options)
        setup = project.recipe.setup
        for later in (setup, setup.with_role("size", "left out")):
            np.testing.assert_array_equal(prepare(reading, later).fold, expected)
    fresh = prepare(reading, structs.replace(setup, old_folds=None))
    assert not np.array_equal(fresh.fold, expected)


def by_month(count=10, months=60):
    random = np.random.default_rng(0)
    shop, step = np.divmod(np.arange(count * months), months)
    table = pd.DataFrame({"shop": shop + 1, "year": 2015 + step // 12, "month": step % 12 + 1})
    return table.assign(
        y=random.normal(100, 20, count)[shop] + step + random.normal(size=len(shop))
    )


@pytest.mark.parametrize(
    ("step", "spell"),
    [
        ("MS", lambda days: {"when": days.strftime("%b-%y")}),
        ("QS", lambda days: {"when": days.year * 10 + days.quarter}),
        ("29D", lambda days: {"year": days.year, "n": days.day_of_year}),
    ],
)
def test_other_spellings_of_a_panels_time(step, spell):
    table = by_month()
    columns = spell(pd.date_range("2015-01-01", periods=60, freq=step)[table.index % 60])
    split = dataset_of(via_csv(table[["shop", "y"]].assign(**columns))).split
    assert (split.time_columns, split.series) == (tuple(columns), ("shop",))


def test_days_of_one_year_are_not_months_of_many():
    days = pd.date_range("2021-01-01", periods=300).strftime("%b-%d")
    assert via_csv(pd.DataFrame({"day": days, "y": range(300)}))["day"].dtype.kind != "M"


def test_numbered_shops_are_no_months_and_leaving_the_month_out_moves_no_fold():
    table = by_month()
    whole, without = dataset_of(table), dataset_of(table, drop=("month",))
    assert without.split == whole.split == ec.Split("time", "year", series="shop", within="month")
    np.testing.assert_array_equal(without.fold, whole.fold)
    yearly = table.assign(year=1950 + table.index % 60).drop(columns="month")
    assert dataset_of(yearly).split == ec.Split("time", "year", series="shop")


def test_a_month_keeps_its_direction_and_a_pipeline_its_year():
    table = by_month()
    model = ec.fit(table, "y", models=[ec.BoostedTrees()], monotone={"month": "down"})
    assert (np.diff(model.predict(table[48:60])) <= 1e-9).all()
    picked = make_pipeline(make_column_transformer(("passthrough", ["year", "month"])), Ridge())
    model = ec.fit(table, "y", models=[picked, ec.Linear()], blend=ec.Conditional(column="year"))
    assert not model.parts.models.absent


def test_a_grid_whose_outcome_jumps_along_a_number_is_no_panel():
    random = np.random.default_rng(0)
    judge, wine = np.divmod(np.arange(400), 40)
    table = pd.DataFrame({"judge": [f"J{n}" for n in judge], "wine": wine + 10})
    table["y"] = random.normal(0, 3, 40)[wine] + random.normal(size=400)
    assert dataset_of(table).split.by != "time"


def test_visits_counted_for_each_patient_raise_the_question():
    random = np.random.default_rng(0)
    patient, day = np.divmod(np.arange(800), 8)
    table = pd.DataFrame({"patient_id": patient, "day": day + 1, "x": random.normal(size=800)})
    table["y"] = random.normal(0, 4, 100)[patient] + table["x"]
    assert [doubt.column for doubt in dataset_of(table).doubts] == ["patient_id"]


def test_things_with_two_rows_each_can_be_fitted():
    table = noise(400).assign(pair=[f"P{n // 2}" for n in range(400)], y=lambda rows: rows["x0"])
    assert not quick_fit(table, split=ec.Split("random"), keep=["pair"]).parts.models.absent


@pytest.mark.parametrize("seed", range(4))
def test_people_with_heavy_tailed_outcomes_are_still_noticed(seed):
    random = np.random.default_rng(seed)
    table = people(seed, 60, 8).drop(columns=["pay", "memo", "bill"])
    own = 3 * random.standard_t(1.5, 60)[pd.factorize(table["who"])[0]]
    assert dataset_of(table.assign(y=own + random.normal(size=len(table)))).split.by == "group"


@pytest.mark.parametrize("name", ["census", "concrete", "abalone", "penguins"])
@pytest.mark.parametrize("seed", range(3))
def test_the_examples_raise_no_question(name, seed):
    reading = read(ec.example_path(name).read_bytes(), ReadOptions())
    dataset = prepare(reading, Setup(EXAMPLES[name].target, seed=seed))
    assert (dataset.split, dataset.doubts) == (ec.Split(), ())
