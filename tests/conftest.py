import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec

TASKS = ("regression", "binary", "multiclass")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ENSEMBLE_LAB_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def make_table():
    def make(task="regression", rows=400, seed=0):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "size": random.normal(size=rows).round(3),
                "weight": random.lognormal(size=rows).round(3),
                "colour": random.choice(["red", "green", "blue"], rows),
                "member": random.random(rows) < 0.4,
                "noise": random.normal(size=rows).round(3),
            }
        )
        signal = 2 * table["size"] + np.log(table["weight"]) + 1.5 * (table["colour"] == "red")
        signal += table["member"] * table["size"] + random.normal(0, 0.8, rows)
        table.loc[random.random(rows) < 0.08, "weight"] = np.nan
        table.loc[random.random(rows) < 0.05, "colour"] = None
        table["y"] = {
            "regression": signal.round(3),
            "binary": np.where(signal > 1.5, "Yes", "No"),
            "multiclass": np.select([signal > 2, signal > -1], ["high", "middle"], "low"),
        }[task]
        return table

    return make


@pytest.fixture(scope="session")
def fitted(make_table):
    """One default ensemble for each task."""
    return {task: ec.fit(make_table(task), "y") for task in TASKS}


@pytest.fixture(params=TASKS)
def task(request):
    return request.param


@pytest.fixture
def model(fitted, task):
    return fitted[task]


@pytest.fixture(
    params=[
        ec.Average(),
        ec.Weighted({"Random forest": 2, "Linear model": 1}),
        ec.Greedy(),
        ec.Conditional(),
        ec.Conditional(column="colour"),
        ec.Stacking(),
        ec.StackNet([[ec.Linear(), ec.DecisionTree()], [ec.Linear()]], restack=True),
    ],
    ids=lambda method: method.title,
)
def blended(model, request):
    """Every blend method, for every task."""
    return model.with_blend(request.param)
