from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.checks.choice import choose_split
from ensemble_core.checks.survey import Survey
from ensemble_core.dataset import splits
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.blending import blend
from ensemble_core.tables.frames import read_frame
from tests.helpers import dataset_of, noise, quick_fit


def visits(random):
    people = noise(250).assign(
        y=random.integers(0, 2, 250), patient=[f"p{at}" for at in range(250)]
    )
    return (
        people.loc[people.index.repeat(5)]
        .reset_index(drop=True)
        .assign(dose=random.normal(size=1250), pulse=random.normal(size=1250))
    )


def walk(random):
    return noise(800).assign(
        day=pd.date_range("2021-01-01", periods=800), y=random.normal(size=800).cumsum()
    )


def remeasured(random):
    table = pd.concat([noise(250).assign(y=random.normal(size=250))] * 3, ignore_index=True)
    return table.assign(y=table["y"] + random.normal(size=750) / 20)


def reloaded(random):
    table = noise(300).assign(y=random.integers(0, 2, 300))
    return pd.concat(
        [table.assign(loaded=pd.Timestamp(2024, month, 1)) for month in (1, 2, 3)],
        ignore_index=True,
    )


@pytest.mark.parametrize(
    ("make", "options", "ways"),
    [
        (visits, {"drop": ["patient"]}, {"group"}),
        (visits, {}, {"group"}),
        (lambda random: visits(random).drop(columns="patient"), {}, {"group"}),
        (walk, {}, {"time"}),
        (lambda random: walk(random).sample(frac=1, random_state=0), {}, {"time"}),
        (lambda random: walk(random).set_index("day"), {}, {"time"}),
        (remeasured, {}, {"copies"}),
        (reloaded, {}, {"copies", "group"}),
    ],
)
def test_what_cannot_be_learnt_scores_as_such_by_default(make, options, ways):
    table = make(np.random.default_rng(2))
    model = quick_fit(table, **options)
    scores = model.test_scores().loc["Blend"]
    assert model.split.by in ways
    assert scores["auc"] < 0.7 if model.target.classes else scores["r2"] < 0.3
    assert any("random split flatters" in note for note in model.notes)
    assert quick_fit(table, split=ec.Split("random"), **options).split == ec.Split("random")


@pytest.mark.parametrize("seed", range(5))
def test_a_date_or_a_repeated_id_that_does_not_matter_changes_nothing(make_table, task, seed):
    table = make_table(task, 900, seed).assign(
        day=pd.date_range("2021-01-01", periods=900), customer_id=np.arange(900) // 4
    )
    assert dataset_of(table).split == ec.Split("random")


def test_the_probe_never_reads_the_test_rows_targets():
    table = walk(np.random.default_rng(2))
    first = dataset_of(table)
    dataset = build_dataset(read_frame(table, {}), Setup("y"))
    is_test = (dataset.fold == splits.TEST) | (first.fold == splits.TEST)
    assert (
        choose_split(Survey.of(replace(dataset, y=np.where(is_test, 1e9, dataset.y)))).reason
        == first.split_reason
    )


@pytest.mark.parametrize(
    "blend",
    [ec.Optimised(), ec.Greedy(), ec.Conditional(), *ec.StackNet.usual()],
    ids=lambda one: one.title,
)
def test_later_targets_never_move_earlier_scores_or_thresholds(blend):
    table = walk(np.random.default_rng(3)).assign(y=lambda rows: rows["x0"] + rows["x1"] ** 2 > 1)
    changed = table.assign(y=table["y"] ^ (table.index >= 540))
    options = {"split": ec.Split("time", "day"), "blend": blend, "threshold": "f1"}
    first, second = (quick_fit(one, **options).parts.evaluation for one in (table, changed))
    early = first.out_of_fold.fold < 4
    np.testing.assert_array_equal(first.predictions[early], second.predictions[early])
    np.testing.assert_array_equal(first.targets.threshold[early], second.targets.threshold[early])


def test_new_rows_get_models_that_saw_the_test_rows_but_scores_and_guests_do_not():
    table = noise(600, 1).assign(day=pd.date_range("2021-01-01", periods=600))
    table["y"] = table["x0"] + 50.0 * (table.index >= 500)
    model = ec.fit(
        table, "y", split=ec.Split("time", "day"), models=[ec.RandomForest(column_share=1)]
    )
    tomorrow = table[-1:].assign(x0=0.0)
    assert model.predict(tomorrow)[0] == pytest.approx(50, abs=3)
    assert model.test_scores().loc["Blend", "rmse"] > 40
    guests = ec.Ensemble(blend(model.parts.models.without_refit_on_all(), model.recipe))
    assert abs(guests.predict(tomorrow)[0]) < 3
