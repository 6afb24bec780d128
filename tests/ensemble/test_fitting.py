"""The whole path from Python, on the shapes that break other tools."""

import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.base import late_imports
from ensemble_core.jobs import local
from ensemble_core.models.training import train_fold
from tests.helpers import outputs, row_counts

QUICK = [ec.RandomForest(trees=5), ec.BoostedTrees(), ec.NeuralNet(epochs=5), ec.Linear()]


def test_every_member_beats_the_baseline(model):
    losses = model.leaderboard.iloc[:, 0]
    assert losses.name in ("rmse", "log_loss")
    assert (losses.drop("No model") < 0.8 * losses["No model"]).all()
    assert row_counts(model) == pytest.approx((320, 80), abs=3)


def test_the_same_seed_gives_the_same_numbers(make_table):
    table = make_table("binary")
    first, again, other = (
        ec.fit(table, "y", seed=seed, models=QUICK).predict_proba(table) for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    "spec", [*QUICK, ec.ExtraTrees(), ec.Bagging(bags=2)], ids=lambda one: one.title
)
def test_a_fold_learns_nothing_from_its_own_or_the_test_rows(model, spec):
    dataset = model.parts.models.rows
    unseen, values = (dataset.fold == 0) | (dataset.fold < 0), dataset.rows.values.copy()
    values[dataset.test, 0] = 99
    y = np.where(unseen, np.random.default_rng(0).permutation(dataset.y), dataset.y)
    altered = replace(dataset, y=y, input_rows=replace(dataset.rows, values=values))
    with local.one_blas_thread():
        np.testing.assert_array_equal(
            train_fold(dataset, spec, 0)[1], train_fold(altered, spec, 0)[1]
        )


def test_a_shuffled_target_scores_as_chance():
    scores = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "shop": [f"s{n}" for n in random.integers(0, 700, 3000)],
                "x": random.normal(size=3000),
                "y": random.integers(0, 2, 3000),
            }
        )
        scores.append(ec.fit(table, "y", seed=seed, models=QUICK, test_size=0).leaderboard["auc"])
    assert (abs(pd.concat(scores, axis=1).mean(axis=1) - 0.5) < 0.02).all()


@pytest.mark.parametrize(
    "labels",
    [[False, True], ["No", "Yes"], ["0", "1"], ["False", "True"], [0, 1], [3, 7], [0.5, 1.5]],
)
def test_labels_come_back_as_given(make_table, labels):
    table = make_table("binary", 120)
    table["y"] = [labels[one == "Yes"] for one in table["y"]]
    model = ec.fit(table, "y", models=[ec.Linear()])
    assert {(one, type(one)) for one in model.predict(table).tolist()} == {
        (one, type(one)) for one in labels
    }
    assert model.predict_proba(table).columns.tolist() == labels


def test_ratings_are_guessed_as_a_number_and_can_be_classes(make_table):
    table = make_table(rows=150)
    table["y"] = pd.qcut(table["y"], 5, labels=False) + 1
    assert ec.fit(table, "y", models=[ec.Linear()], task="classification").target.classes == (
        1,
        2,
        3,
        4,
        5,
    )
    assert ec.fit(table, "y", models=[ec.Linear()]).target.task == "regression"


def test_a_messy_table_trains_and_says_what_was_done(make_table):
    table = make_table("multiclass", 200).rename(
        columns={"size": "a:b", "weight": "x[0]", "noise": "prediction"}
    )
    table = table.assign(empty=np.nan, constant=1, rare=np.nan, customer_id=np.arange(200) * 7)
    table.loc[0, "rare"], table.loc[1, "a:b"], table.loc[2, "a:b"] = 1.0, np.inf, 1e39
    table.loc[3:5, "y"], table.loc[6, "y"], table.loc[7, "y"] = None, "lonely", "HIGH."
    model = ec.fit(table, "y")
    notes = " ".join(model.notes)
    for said in (
        "3 rows with a blank",
        "'lonely'",
        "HIGH. → high",
        "2 infinite or huge",
        "'empty' (empty)",
        "'constant' (constant)",
        "'customer_id' (id)",
    ):
        assert said in notes
    assert not model.parts.models.absent
    assert np.allclose(model.predict_proba(table).sum(axis=1), 1)
    assert "lonely" in model.predict_proba(table)
    assert model.out_of_fold().index.name == "customer_id"


@pytest.mark.parametrize(("rows", "columns"), [(10, 2), (20, 3), (25, 60)])
def test_tiny_and_wide_tables_train(task, rows, columns):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, columns)))
    table["y"] = {
        "regression": random.normal(size=rows),
        "binary": np.arange(rows) < 2,
        "multiclass": np.arange(rows) % 3,
    }[task]
    model = ec.fit(table, "y", task="regression" if task == "regression" else "classification")
    assert not model.parts.models.absent
    assert np.isfinite(model.leaderboard.iloc[:, 0]).all()
    assert np.isfinite(model.importance()["importance"]).all()
    assert len(model.ladder()) == 7


def test_dates_and_many_levels_are_useful_and_unseen_ones_are_safe():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, 700, 3000), "D")
    shop = random.integers(0, 300, 3000)
    y = 3 * (days.day_of_week >= 5) + random.normal(size=300)[shop] + random.normal(0, 0.3, 3000)
    table = pd.DataFrame({"day": days, "shop": [f"s{n}" for n in shop], "y": y})
    models = [ec.BoostedTrees(), ec.Linear()]
    at_random = ec.fit(table, "y", models=models, split=ec.Split("random"))
    assert at_random.leaderboard["r2"].drop("No model").min() > 0.85
    model = ec.fit(table, "y", models=models)  # The shops recur, so it is split by time.
    assert model.leaderboard.loc["Blend", "r2"] > 0.9
    saturday = pd.DataFrame({"day": ["2030-06-01"], "shop": ["new"]})
    for one in (at_random, model):
        assert one.predict(saturday)[0] == pytest.approx(3, abs=1)


def test_free_text_becomes_a_member_with_a_bar(make_table, task):
    table, random = make_table(task), np.random.default_rng(0)
    level = table["y"].rank(pct=True).mul(2.99).astype(int)
    filler = [" ".join(random.choice(list("abcdefghij"), 5)) for _ in level]
    table = pd.DataFrame(
        {
            "review": [
                f"{rest} {['awful', 'plain', 'great'][one]}"
                for rest, one in zip(filler, level, strict=True)
            ],
            "noise": table["noise"],
            "y": table["y"],
        }
    )
    table.loc[:9, "review"] = None
    model = ec.fit(table, "y", models=ec.Words())
    losses = model.leaderboard.iloc[:, 0]
    assert losses["Text model"] < 0.7 * losses["No model"]
    why = model.explain(table.iloc[[20]])
    assert why.contributions.abs().idxmax() == "review" == model.importance().index[0]


def test_one_row_scores_the_same_alone_as_in_a_batch(blended, make_table):
    rows = make_table(rows=300, seed=5).iloc[:, ::-1].assign(extra="x")
    together = outputs(blended, rows)
    for at in (0, 150, 299):
        np.testing.assert_array_equal(outputs(blended, rows.iloc[[at]])[0], together[at])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[["y"]], "only one column"),
        (lambda table: table[:5], "Too few rows"),
        (lambda table: table.assign(y=1), "nothing to learn"),
        (lambda table: table.drop(columns="y"), "no column 'y'"),
        (lambda table: table.assign(y=[f"c{n % 101}" for n in range(len(table))]), "101 classes"),
        (lambda table: table[["y"]].assign(same=1), "No column is left"),
        (lambda table: "table.csv", "Expected a DataFrame"),
    ],
)
def test_bad_tables_name_their_cause(make_table, change, message):
    with pytest.raises(ec.InputError, match=message):
        ec.fit(change(make_table()), "y")


def test_bad_settings_and_missing_columns_are_named(make_table, fitted):
    with pytest.raises(ec.InputError, match="leaves"):
        ec.fit(make_table(), "y", models=[ec.BoostedTrees(leaves=1)])
    with pytest.raises(ec.InputError, match="lack the column 'size'"):
        fitted["binary"].predict(make_table().drop(columns="size"))


def test_without_openmp_the_other_families_still_train(make_table, monkeypatch):
    real = late_imports.importlib.import_module

    def import_module(name, *rest):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *rest)

    monkeypatch.setattr(late_imports.importlib, "import_module", import_module)
    with pytest.warns(UserWarning, match="OpenMP.*install"):
        model = ec.fit(make_table(), "y", models=QUICK)
    assert model.parts.models.names == ("Random forest", "Neural net", "Linear model")


def test_a_script_needs_no_main_guard_and_importing_is_light(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, ensemble_core as ec, ensemble_core.cli\n"
        "assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)\n"
        "print(len(ec.fit(ec.example('penguins'), 'species').leaderboard))\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "7\n"


def test_booleans_and_their_numbers_are_interchangeable_in_new_rows(make_table):
    flags = make_table(rows=150)
    numbers = flags.astype({"member": int})
    for table in (flags, numbers):
        model = ec.fit(table, "y", models=ec.DecisionTree(depth=9))
        np.testing.assert_array_equal(model.predict(flags), model.predict(numbers))
    with pytest.warns(UserWarning, match="'size' were unreadable"):
        model.predict(flags.assign(size="oops"))


def test_unusual_frames_train_save_and_open(make_table, tmp_path):
    table = make_table(rows=100).assign(
        mixed=pd.Categorical([1, "1", "a", 2] * 25),
        lists=[[n % 3] for n in range(100)],
        day=pd.Series(pd.date_range("2020-01-01", periods=100)).astype("date32[pyarrow]"),
        customerid=[np.nan if n % 10 == 0 else n * 37 % 101 for n in range(100)],
    )
    table.index = pd.MultiIndex.from_product([range(10), range(10)])
    model = ec.fit(table, "y", models=[ec.Linear()])
    model.save(tmp_path / "m.ensemble")
    np.testing.assert_array_equal(
        ec.load(tmp_path / "m.ensemble").predict(table), model.predict(table)
    )
    assert model.parts.models.rows.left_out == {"customerid": "id"}
    assert len(ec.fit(table, "y", drop="customerid", models=[ec.Linear()]).out_of_fold()) == 80


@pytest.mark.parametrize("dtype", ["str", "string", object])
@pytest.mark.parametrize("labels", [("false", "true"), ("FALSE", "TRUE"), ("9", "10")])
def test_labels_that_are_text_come_back_as_that_text(labels, dtype):
    y = pd.Series(np.repeat(labels, 40), dtype=dtype)
    table = pd.DataFrame({"x": np.r_[np.zeros(40), np.ones(40)] + np.arange(80) / 200, "y": y})
    with warnings.catch_warnings(action="ignore"):
        model = ec.fit(table, "y", task="classification", positive=labels[1], models=ec.Linear())
    assert model.predict(table).tolist() == y.tolist()
    texts = ["dull"] * 40 + ["great"] * 40
    assert ec.sentiment.Corpus(texts, y).train().predict(["dull", "great"]).tolist() == [*labels]


def test_a_file_of_one_row_keeps_its_labels():
    lines = [
        f"{label},{n % 13},{n % 4 * 10 + n % 3}"
        for n, label in enumerate(["NA", "EU", "1.10", "2"] * 30)
    ]
    with warnings.catch_warnings(action="ignore"):
        model = ec.fit(
            ec.read_table("\n".join(["c,x,y", *lines]).encode()),
            "y",
            task="regression",
            models=ec.Linear(),
        )
    together = model.predict(ec.read_table("\n".join(["c,x,y", *lines[:4]]).encode()))
    alone = [model.predict(ec.read_table(f"c,x,y\n{line}".encode()))[0] for line in lines[:4]]
    assert alone == together.tolist()


def test_the_out_of_fold_table_has_the_prediction_that_is_explained(fitted):
    model = fitted["regression"]
    shown = model.out_of_fold()["Blend with its final weights"]
    assert model.explain(shown.index[3]).prediction == pytest.approx(shown.iloc[3], rel=1e-9)
