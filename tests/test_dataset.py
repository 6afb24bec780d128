import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.checks import leaks
from ensemble_core.dataset import splits
from ensemble_core.dataset.dataset import Setup, prepare
from ensemble_core.tables.frames import type_frame


def dataset_of(table, **choices):
    return prepare(type_frame(table, Setup("y"))[0], Setup("y", **choices))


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
    assert "151 rows are copies" in dataset.notes[0]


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
    dataset, day = model.dataset, table["day"].to_numpy()
    for fold in range(dataset.folds):
        assert day[dataset.examples(fold).chosen].max() < day[dataset.fold == fold].min()
    assert day[dataset.examples().chosen].max() < day[dataset.test].min()
    assert (
        len(model.out_of_fold())
        == len(table) - len(dataset.test) - (dataset.fold == splits.UNSCORED).sum()
    )
    assert model.test_scores().loc["Blend", "r2"] > 0.6


@pytest.mark.parametrize(
    ("task", "leak"),
    [
        ("regression", lambda y: y),
        ("regression", lambda y: np.exp(y / 3).round(3)),
        ("regression", lambda y: pd.cut(y, 4).astype(str)),
        ("binary", lambda y: y.map({"Yes": "gone", "No": "here"})),
        ("binary", lambda y: np.where(y == "Yes", np.arange(len(y)) % 9, np.nan)),
        ("multiclass", lambda y: y.map({"low": 7, "middle": 1, "high": 4})),
    ],
)
def test_a_copy_or_recoding_of_the_target_is_flagged(make_table, task, leak):
    table = make_table(task)
    assert [
        one.columns for one in leaks.find_leaks(dataset_of(table.assign(bad=leak(table["y"]))))
    ] == [("bad",)]


def test_parts_of_a_sum_are_flagged_by_fit(make_table):
    table = make_table()
    with pytest.warns(UserWarning, match="'noise', 'rest' together give 'y' away"):
        ec.fit(
            table.assign(rest=table["y"] - table["noise"] * 3).assign(noise=table["noise"] * 3),
            "y",
            models=[ec.Linear()],
        )


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("penguins", "species"),
        ("census", "income"),
        ("abalone", "rings"),
        ("concrete", "compressive_strength"),
    ],
)
def test_honest_tables_are_not_flagged(name, target):
    table = ec.example(name)
    assert leaks.find_leaks(prepare(table, Setup(target))) == []
    assert leaks.time_order(table) is None


def test_rows_in_time_order_are_noticed(make_table):
    table = make_table().assign(when=pd.date_range("2020-01-01", periods=400))
    assert leaks.time_order(table) == leaks.time_order(table[::-1]) == "when"
    assert leaks.time_order(table.sample(frac=1, random_state=0)) is None


def test_roles_can_be_overridden(make_table):
    table = make_table().assign(row_id=range(400))
    assert dataset_of(table).left_out == {"row_id": "id"}
    assert dataset_of(table, keep=("row_id",), ids=("noise",), drop=("size",)).left_out == {
        "noise": "id",
        "size": "dropped",
    }
