import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.figures import report
from ensemble_core.tables.examples import EXAMPLES
from tests.helpers import dataset_of, noise, quick_fit, reopened


def slipped(values, share=0.02):
    return values.mask(
        np.random.default_rng(5).random(len(values)) < share,
        values.sample(frac=1, random_state=0).to_numpy(),
    )


@pytest.mark.parametrize(
    ("task", "leak"),
    [
        ("regression", lambda y: y),
        ("regression", slipped),
        ("regression", lambda y: np.exp(y / 3).round(3)),
        ("regression", lambda y: pd.cut(y, 4).astype(str)),
        ("regression", lambda y: [f"it went for {one} in the end" for one in y]),
        ("binary", lambda y: y.map({"Yes": "gone", "No": "here"})),
        ("binary", lambda y: slipped(y, 0.04)),
        ("binary", lambda y: np.where(y == "Yes", np.arange(len(y)) % 9, np.nan)),
        (
            "binary",
            lambda y: [
                f"call {at} ended: {['open', 'shut', 'gone'][(one == 'Yes') * (1 + at % 2)]} now"
                for at, one in enumerate(y)
            ],
        ),
        ("multiclass", lambda y: y.map({"low": 7, "middle": 1, "high": 4})),
    ],
)
def test_a_copy_or_recoding_of_the_target_is_flagged(make_table, task, leak):
    table = make_table(task)
    assert [one.columns for one in dataset_of(table.assign(bad=leak(table["y"]))).leaks] == [
        ("bad",)
    ]


def test_a_column_filled_only_for_a_rare_class_is_flagged():
    table = noise(9000).assign(y=np.arange(9000) % 200 == 0)
    assert [
        one.columns for one in dataset_of(table.assign(refund=table["x0"].where(table["y"]))).leaks
    ] == [("refund",)]


def test_parts_of_a_sum_are_flagged_by_fit(make_table):
    table = make_table()
    with pytest.warns(UserWarning, match="'noise', 'rest' together give 'y' away"):
        ec.fit(
            table.assign(rest=table["y"] - table["noise"] * 3).assign(noise=table["noise"] * 3),
            "y",
            models=[ec.Linear()],
        )


def test_a_products_warning_travels_with_the_leaderboard_the_file_and_the_report():
    table = noise(300).assign(
        price=lambda rows: np.exp(rows.pop("x0")).round(2) + 1, quantity=np.arange(300) % 9 + 1
    )
    with pytest.warns(UserWarning, match="'price', 'quantity' together"):
        model = quick_fit(table.assign(y=table["price"] * table["quantity"]))
    for one in (model, reopened(model)):
        assert "multiply" in one.leaderboard.attrs["warnings"][0]
        assert "multiply or divide" in report.report(one.parts).split('id="appendix"')[0]


@pytest.mark.parametrize("name", [name for name in EXAMPLES if not EXAMPLES[name].ahead])
def test_honest_tables_are_not_flagged_and_keep_their_random_split(name):
    dataset = dataset_of(ec.example(name), EXAMPLES[name].target)
    assert (dataset.leaks, dataset.split) == ((), ec.Split("random"))
