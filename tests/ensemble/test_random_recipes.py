"""Features crossed at random: whatever fits also saves, opens, predicts and explains."""

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.figures.report import report
from tests.helpers import outputs, reopened

MODELS = [
    ec.DecisionTree(),
    ec.RandomForest(5, depth=4),
    ec.ExtraTrees(5),
    ec.BoostedTrees(rounds=15, derived=3, row_share=0.8),
    ec.NeuralNet((8,), 5, derived=2),
    ec.Bagging(ec.BoostedTrees(rounds=5), 2, resample=False),
]
BLENDS = [
    ec.Average(),
    ec.Optimised(),
    ec.Greedy(),
    ec.Conditional(),
    ec.Stacking(),
    ec.StackNet([[ec.Linear(), ec.DecisionTree()], [ec.Linear()]], restack=True),
]
METRICS = {
    "regression": ["rmse", "mae", "rmsle", "mape", "poisson"],
    "binary": [
        "log_loss",
        "auc",
        "average_precision",
        "brier",
        "f1",
        "accuracy",
        "balanced_accuracy",
    ],
    "multiclass": ["log_loss", "auc", "brier", "f1", "accuracy"],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(24))
def test_a_random_recipe(make_table, seed):
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    task = pick(list(METRICS))
    table = make_table(task, pick([60, 240]), seed)
    count = len(table)
    table = table.assign(
        day=pd.date_range("2020-01-01", periods=count),
        shop=random.choice(list("abcdefghijkl"), count),
        w=random.integers(4, size=count) + 0.5,
    )
    if pick([False, False, True]):
        table["note"] = [
            " ".join(f"word{n}" for n in random.integers(40, size=9)) for _ in range(count)
        ]
    if task == "regression":
        table["y"] = np.exp(table["y"] / 4)
    options = {
        "metric": pick(METRICS[task]),
        "weight": pick([None, "w"]),
        "monotone": pick([None, {"size": "up"}]) if task != "multiclass" else None,
        "split": pick([None, ec.Split("time", "day"), ec.Split("group", "shop")]),
        "test_size": pick([0, 0.2]),
        "blend": pick(BLENDS),
        "models": [
            ec.Linear(),
            *(MODELS[at] for at in random.choice(len(MODELS), 2, replace=False)),
        ],
        "also_tried": pick([[], [], [ec.DecisionTree(5, name="Another")]]),
        "threshold": pick([None, "f1", ec.Costs(1, 4)]) if task == "binary" else None,
    }
    model = ec.fit(table, "y", **options)
    opened, rows = reopened(model, rows=pick([False, True])), table[:30]
    np.testing.assert_array_equal(outputs(opened, rows), outputs(model, rows))
    np.testing.assert_array_equal(opened.predict(rows), model.predict(rows))
    pd.testing.assert_frame_equal(opened.leaderboard, model.leaderboard)
    explanation = opened.explain(rows[:1])
    assert explanation.baseline + explanation.contributions.sum() == pytest.approx(
        outputs(model, rows[:1])[0, explanation.output]
    )
    assert len(opened.importance()) == len(explanation.contributions)
    assert opened.check(table).scores is not None
    assert "</html>" in report(opened.parts, "A title")
    assert np.isfinite(outputs(reopened(opened.with_blend({"Linear model": 1})), rows)).all()
