import itertools

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.dataset import splits
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.tables.frames import read_frame
from tests.helpers import dataset_of, noise, via_csv


def test_folds_and_test_rows_are_stratified(make_table):
    dataset = dataset_of(make_table("multiclass", 1000))
    shares = pd.crosstab(dataset.fold, dataset.y, normalize="columns")
    assert np.allclose(shares.loc[splits.TEST], 0.2, atol=0.01)
    assert np.allclose(shares.loc[0:], 0.16, atol=0.01)


def test_copies_of_a_row_stay_on_one_side(make_table):
    table = pd.concat([make_table("binary", 150)] * 3, ignore_index=True)
    assert (dataset_of(table).fold.reshape(3, -1).std(axis=0) == 0).all()


def test_a_huge_group_of_copies_is_spread_and_reported(make_table):
    table = make_table("binary", 300)
    dataset = dataset_of(pd.concat([table, table.iloc[[0] * 150]], ignore_index=True))
    assert len(set(dataset.fold[300:])) == 6
    assert "151 rows are copies" in dataset.notes[0].text


def test_a_group_never_straddles_a_split(make_table):
    table = make_table("binary").assign(patient=[f"p{n % 37}" for n in range(400)])
    dataset = dataset_of(table, split=ec.Split("group", "patient"))
    assert pd.Series(dataset.fold).groupby(table["patient"]).nunique().max() == 1
    assert (dataset.folds, dataset.left_out) == (5, {"patient": "group"})


def test_a_time_split_learns_only_from_the_past(make_table):
    table = make_table().assign(day=np.random.default_rng(0).integers(0, 90, 400))
    model = ec.fit(
        table,
        "y",
        split=ec.Split("time", "day"),
        models=[ec.Linear(), ec.DecisionTree()],
        blend=ec.Stacking(),
    )
    dataset, day = model.parts.models.rows, table["day"].to_numpy()
    for fold in range(dataset.folds):
        assert day[dataset.training_set(fold).chosen].max() < day[dataset.fold == fold].min()
    assert day[dataset.training_set().chosen].max() < day[dataset.test].min()
    assert (
        len(model.out_of_fold())
        == len(table) - len(dataset.test) - (dataset.fold == splits.UNSCORED).sum()
    )
    assert model.test_scores().loc["Blend", "r2"] > 0.6


def test_roles_can_be_overridden(make_table):
    table = make_table().assign(row_id=range(400))
    assert dataset_of(table).left_out == {"row_id": "id"}
    assert dataset_of(table, keep=("row_id",), ids=("noise",), drop=("size",)).left_out == {
        "noise": "id",
        "size": "dropped",
    }


@pytest.mark.parametrize("role", ["feature", "id", "weight", "left out"])
def test_a_column_has_exactly_one_role(make_table, role):
    table = make_table().assign(extra=np.arange(400) % 7 + 1)
    for earlier in itertools.permutations(["feature", "id", "weight", "left out"], 2):
        setup = Setup("y")
        for one in (*earlier, role):
            setup = setup.with_role("extra", one)
        reason = build_dataset(read_frame(table, {}), setup).left_out.get("extra", "feature")
        assert reason == {"left out": "dropped"}.get(role, role)


def test_targets_at_a_bound_are_kept_and_other_words_are_asked_about():
    table = noise(300).assign(y=lambda rows: (85 + 20 * rows["x0"]).round(1))
    capped = table.assign(y=table["y"].astype("str").mask(table["y"] > 100, ">100"))
    np.testing.assert_array_equal(dataset_of(via_csv(capped)).y, table["y"].clip(upper=100))
    worded = via_csv(capped.replace(">100", "too high"))
    with pytest.raises(ec.InputError, match="'too high'"):
        ec.fit(worded, "y")
    assert len(dataset_of(worded, blanks=()).y) == (table["y"] <= 100).sum()


def test_a_stray_blank_word_is_no_class_and_any_label_can_be_blanked(make_table):
    table = make_table("binary")
    table.loc[3, "y"] = "N/A"
    assert dataset_of(table).target.classes == ("No", "Yes")
    assert dataset_of(table, blanks=()).target.classes == ("N/A", "No", "Yes")
    assert dataset_of(make_table("multiclass"), blanks=("middle",)).target.classes == (
        "high",
        "low",
    )


@pytest.mark.parametrize(
    ("name", "make", "task"),
    [
        ("y", lambda x, _: pd.qcut(x["x0"] + x["x1"], 5, labels=False) + 1, "regression"),
        ("y", lambda x, random: random.poisson(np.exp(x["x0"] / 3)).clip(max=4), "regression"),
        ("stars", lambda x, random: random.integers(1, 6, len(x)), "regression"),
        ("y", lambda x, _: x.to_numpy().argmax(axis=1), "classification"),
        ("species", lambda x, _: pd.qcut(x["x0"], 3, labels=False), "classification"),
    ],
)
def test_a_few_whole_numbers_are_told_apart_as_a_scale_or_as_codes(name, make, task):
    table = noise(600)
    table[name] = make(table, np.random.default_rng(1))
    dataset = dataset_of(table, name)
    assert dataset.target.task == task
    assert "If that is wrong" in dataset.notes[0].text


def test_typical_rows_keep_each_columns_shares_and_are_nobody(make_table):
    dataset = dataset_of(make_table(rows=2000))
    typical, real = dataset.profile.typical, dataset.rows.values
    assert not np.isin(
        splits.equal_rows(np.vstack([typical, real]))[:50],
        splits.equal_rows(np.vstack([typical, real]))[50:],
    ).any()
    np.testing.assert_allclose(
        np.isnan(typical).mean(axis=0), np.isnan(real).mean(axis=0), atol=0.03
    )
    np.testing.assert_allclose(np.nanmean(typical, axis=0), np.nanmean(real, axis=0), atol=0.15)
    assert len(dataset_of(make_table(rows=40)).profile.typical) == 6


def test_blank_or_negative_weights_are_refused_by_row(make_table):
    table = make_table().assign(w=1.0)
    table.loc[[4, 9], "w"] = [np.nan, -1]
    with pytest.raises(ec.InputError, match="row 5, 10"):
        dataset_of(table, weight="w")
