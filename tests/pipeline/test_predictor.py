"""One object turns cells into predictions, whoever asks."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.training import Trainer, train
from ensemble_core.jobs import local
from ensemble_core.pipeline.recipe import Recipe
from tests.helpers import dataset_of, outputs, reopened, run


def test_the_table_has_the_commands_columns(model, make_table, tmp_path):
    rows = make_table(seed=2, rows=30).drop(columns="y")
    rows.loc[3, "size"] = 1000
    model.save(saved := tmp_path / "m.ensemble")
    rows.to_csv(new := tmp_path / "new.csv", index=False)
    run("predict", saved, new, "--out", out := tmp_path / "out.csv")
    written = pd.read_csv(out).drop(columns=rows.columns)
    table = model.predict_table(rows)
    pd.testing.assert_frame_equal(table, written)
    assert table["warning"].dropna()[3] == "size is far outside the training range"
    assert table["prediction"].tolist() == model.predict(rows).tolist()


def test_the_table_keeps_the_index_and_its_columns(fitted, make_table):
    rows = make_table()[5:8].set_axis(list("abc"))
    table = fitted["regression"].predict_table(rows)
    assert list(table.index) == list("abc")
    assert table["warning"].isna().all()
    ranges = fitted["regression"].predict_range(rows)
    np.testing.assert_array_equal(table[["prediction_low", "prediction_high"]], ranges)
    assert list(fitted["regression"].predict_table(rows[:0])) == list(table)


def test_records_and_dicts_are_rows(model, make_table):
    rows = make_table(seed=2, rows=40).drop(columns="y")
    expected = model.predict_table(rows)
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    sparse = [{name: cell for name, cell in row.items() if cell is not None} for row in records]
    for given in (records, sparse, rows.to_dict("records"), rows.to_dict("list")):
        pd.testing.assert_frame_equal(model.predict_table(given), expected)
    for position, record in enumerate(records):
        np.testing.assert_array_equal(outputs(model, record), outputs(model, rows)[[position]])
    assert len(model.predict_table(records[0] | {"tags": ["a", "b"]})) == 1
    assert model.explain(records[0]).prediction == model.explain(rows[:1]).prediction


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"size": 1}, "lack the column"),
        ([], "lack the column"),
        ({"size": [1, 2], "weight": [1]}, "same length"),
        ([1, 2], "list of records"),
    ],
)
def test_records_that_cannot_be_rows_are_refused(fitted, given, message):
    with pytest.raises(ec.InputError, match=message):
        fitted["regression"].predict_table(given)


def test_predicting_imports_no_fitting_or_drawing_library(fitted, make_table, tmp_path):
    for task in ("regression", "multiclass"):
        fitted[task].save(tmp_path / f"{task}.ensemble")
    make_table(rows=20).to_csv(tmp_path / "rows.csv", index=False)
    code = """if True:
        import sys
        import ensemble_core as ec
        from ensemble_core.cli import main
        for name in ("regression.ensemble", "multiclass.ensemble"):
            ec.load(name).predict_table(ec.read_table("rows.csv"))
            main(["predict", name, "rows.csv", "--out", "out.csv", "--reasons"])
        print(sorted({"sklearn", "lightgbm", "plotly", "streamlit"} & sys.modules.keys()))
    """
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("method", [ec.Optimised(), ec.Conditional(column="size")], ids=repr)
@pytest.mark.parametrize("rows", [False, True])
def test_people_see_input_columns_and_members_see_features(make_table, method, rows):
    table = make_table()
    models = (ec.Linear(), ec.DecisionTree())
    dataset = replace(dataset_of(table), feature_map=FeatureMap((2, 0)))
    recipe = Recipe(dataset.setup, models, method)
    with local.scheduling() as scheduler:
        model = ec.Ensemble(blend(train(dataset, recipe, Trainer(scheduler)), recipe))
    for side in (model, reopened(model, rows)):
        unseen = table.assign(noise=0.0, weight=1.0)
        np.testing.assert_array_equal(side.predict_range(unseen), model.predict_range(table))
        why = side.explain(table[:1])
        assert why.prediction == pytest.approx(model.predict(table[:1])[0])
        assert set(why.contributions.index[why.contributions != 0]) == {"size", "colour"}
        importance = side.importance()["importance"]
        assert set(importance.index[abs(importance) > 1e-9]) == {"size", "colour"}
        assert side.check(table.assign(noise=9.0)).drift.loc["noise", "drifted"]
