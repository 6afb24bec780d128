import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.shortlist import shortlist
from ensemble_core.export.script import script
from ensemble_core.models.portfolio import portfolio
from ensemble_core.tables.options import ReadOptions
from tests.helpers import dataset_of, noise, reopened


@pytest.fixture(scope="module")
def table():
    table = noise(500, 6).abs()
    total = table[["x0", "x1", "x2", "x3"]].sum(axis=1)
    return table.assign(y=np.sin(3 * total) + np.random.default_rng(1).normal(0, 0.1, 500))


@pytest.fixture(scope="module")
def short_portfolio():
    """A search that ends because it has tried everything does not depend on the clock."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ensemble_core.ensemble.searching.portfolio", lambda: itertools.islice(portfolio(), 8)
        )
        yield


@pytest.fixture(scope="module")
def searched(table, short_portfolio):
    return ec.fit(table, "y", seconds=600)


def test_a_search_finds_a_sum_and_keeps_a_readable_board(table, searched):
    assert (
        searched.test_scores().loc["Blend", "rmse"]
        < 0.6 * ec.fit(table, "y").test_scores().loc["Blend", "rmse"]
    )
    assert len(searched.weights) <= 8
    assert (searched.weights > 0).all()
    assert list(searched.explain(table[:1]).contributions.index) == list(table.columns[:6])


def test_the_script_and_the_file_reproduce_it_without_a_clock(table, searched, tmp_path):
    table.to_csv(path := tmp_path / "table.csv", index=False)
    source, scope = script(searched.recipe, str(path), ReadOptions(), is_example=False), {}
    assert "seconds" not in source
    exec(source, scope)
    pd.testing.assert_frame_equal(scope["model"].leaderboard, searched.leaderboard, rtol=1e-3)
    np.testing.assert_array_equal(reopened(searched).predict(table), searched.predict(table))


def test_searching_again_trains_nothing_twice(searched, monkeypatch):
    monkeypatch.setattr(
        "ensemble_core.ensemble.searching.training_work", lambda *_: pytest.fail("Trained again")
    )
    pd.testing.assert_frame_equal(searched.search(600).leaderboard, searched.leaderboard)


def test_the_score_allows_for_the_choice():
    """Of many models that only guess, a few look good together on the rows that chose them."""
    dataset = dataset_of(noise(60, 2).rename(columns={"x1": "y"}), test_size=0)
    guesses = np.random.default_rng(1).normal(size=(300, 60, 1))
    everyone = OutOfFold.of(dataset, {str(at): one for at, one in enumerate(guesses)})
    chosen = shortlist(everyone)
    board = everyone.of_members(chosen)
    honest = replace(board, others=np.delete(guesses, chosen, axis=0))
    flattering, fair = (
        board.metric.score(board.targets, ec.Optimised().learn(one).cross_fitted)
        for one in (board, honest)
    )
    assert flattering < dataset.y.std() < fair


def test_a_shuffled_target_scores_no_better_than_no_model(table, short_portfolio):
    scores = ec.fit(
        table.assign(y=table["y"].sample(frac=1, random_state=0).to_numpy()), "y", seconds=600
    ).leaderboard["rmse"]
    assert scores["Blend"] > 0.995 * scores["No model"]


def test_it_follows_the_metric_and_the_directions(make_table, short_portfolio):
    table = make_table(rows=200)
    model = ec.fit(table, "y", seconds=600, metric="mae", monotone={"noise": "down"})
    assert model.leaderboard.columns[0] == "mae"
    assert (
        model.predict(table.assign(noise=2.0)) <= model.predict(table.assign(noise=-2.0)) + 1e-9
    ).all()


def test_with_no_time_it_still_gives_a_model(table):
    assert ec.fit(table, "y", seconds=0.001).predict(table).shape == (500,)
    with pytest.raises(ec.InputError, match="seconds must be above 0"):
        ec.fit(table, "y", seconds=-1)
