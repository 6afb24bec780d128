import re

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.models.encoding import with_date_parts
from tests.helpers import dataset_of, noise, outputs, quick_fit, reopened


def test_the_parts_of_dates_match_pandas():
    days = np.random.default_rng(0).integers(-200_000 * 24, 200_000 * 24, 20_000) / 24
    dates = pd.DatetimeIndex((days * 86_400).round().astype("datetime64[s]"))
    expected = [dates.month, dates.day_of_week + 1, dates.hour, dates.day, dates.day_of_year]
    np.testing.assert_array_equal(with_date_parts(days[:, None], [0])[:, 1:].T, expected)
    assert np.isnan(with_date_parts(np.array([[np.nan]]), [0])).all()


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        (lambda t: np.sin(2 * (t.x1 - t.x3)), "x[13] − x[13]"),
        (lambda t: np.sin(3 * t.x0 * t.x2), "x[02] × x[02]"),
    ],
)
def test_the_column_behind_the_target_is_derived(formula, name):
    table = noise(1500, 5)
    dataset = dataset_of(table.assign(y=formula(table)))
    encoder = ec.BoostedTrees(derived=1).fit(dataset.training_set(), 0).encoder
    assert re.fullmatch(name, encoder.names(dataset.columns)[-1])


def test_a_pair_of_categories_is_derived_and_survives_new_labels():
    random = np.random.default_rng(0)
    first, second = random.integers(8, size=(2, 2000))
    table = pd.DataFrame(
        {
            "a": [f"a{n}" for n in first],
            "b": [f"b{n}" for n in second],
            "x": random.random(2000),
            "y": random.normal(size=(8, 8))[first, second] + random.normal(0, 0.05, 2000),
        }
    )
    model = reopened(
        ec.fit(
            table,
            "y",
            models=ec.BoostedTrees(leaves=2, rounds=200, derived=1),
            split=ec.Split("random"),
        )
    )
    assert model.leaderboard.loc["Blend", "r2"] > 0.95
    with pytest.warns(UserWarning, match="never saw"):
        assert np.isfinite(model.predict(table[:2].assign(a=["new", None]))).all()


def test_every_member_uses_free_text_and_its_words_are_shown():
    random = np.random.default_rng(0)
    filler = [f"word{n}" for n in range(200)]
    y = random.random(600) < 0.5
    texts = [
        " ".join([*random.choice(filler, 12), "Superb!" if one else "awful"])
        for one in y ^ (random.random(600) < 0.1)
    ]
    table = pd.DataFrame({"review": texts, "x": random.random(600), "y": y})
    model = ec.fit(table, "y", split=ec.Split("random"))
    losses = model.leaderboard["log_loss"]
    assert (losses.drop("No model") < 0.85 * losses["No model"]).all()
    row = table[:1].assign(review="word1 word2 Superb! word3")
    pulls = reopened(model).explain_words(row, "review")
    assert pulls.idxmax() == "Superb!"
    assert pulls.max() == pytest.approx(
        outputs(model, row)[0, 1] - outputs(model, row.assign(review="word1 word2 word3"))[0, 1]
    )


def test_a_text_that_says_nothing_is_not_trusted():
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in random.integers(900, size=25)) for _ in range(500)]
    scores = quick_fit(noise(500, 2).rename(columns={"x1": "y"}).assign(note=texts)).leaderboard[
        "rmse"
    ]
    assert scores["Linear model"] < 1.03 * scores["No model"]
