"""What release 0.2.0 stored, and what it said of it. These files are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.figures.report import report
from ensemble_core.room import challenge
from ensemble_core.storage.workspace import Folder
from tests.helpers import outputs, reopened, run

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*label that training never saw")


@pytest.fixture
def old_home(tmp_path):
    shutil.copytree(FOLDER / "home", tmp_path / "home")


def as_found_and_saved_again(name):
    model = ec.load(FOLDER / f"{name}.ensemble")
    return model, reopened(model, rows=True)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_predicts_as_it_did(name):
    expected = EXPECTED[name]
    rows = ec.read_table(FOLDER / "new-rows.csv")
    for model in as_found_and_saved_again(name):
        if "probabilities" in expected:
            assert model.predict(rows).tolist() == expected["predictions"]
            np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"])
        else:
            np.testing.assert_allclose(model.predict(rows), expected["predictions"])
        for coverage, ends in expected.get("ranges", {}).items():
            np.testing.assert_allclose(model.predict_range(rows, float(coverage)), ends)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_that_is_shared_again_is_rounded_and_predicts_nearly_as_it_did(name):
    rows = ec.read_table(FOLDER / "new-rows.csv")
    model = ec.load(FOLDER / f"{name}.ensemble")
    shared = reopened(model)
    before = outputs(model, rows)
    np.testing.assert_allclose(outputs(shared, rows), before, atol=0.01 * before.std())
    pd.testing.assert_frame_equal(shared.leaderboard, model.leaderboard)
    assert not shared.parts.models.has_scored_rows


@pytest.mark.parametrize("name", EXPECTED)
def test_the_command_predicts_as_it_did(name, tmp_path):
    out = tmp_path / "out.csv"
    assert run("predict", FOLDER / f"{name}.ensemble", FOLDER / "new-rows.csv", "--out", out) == 0
    written = pd.read_csv(out)
    assert written["prediction"].tolist() == pytest.approx(EXPECTED[name]["predictions"])
    if ranges := EXPECTED[name].get("ranges"):
        np.testing.assert_allclose(written[["prediction_low", "prediction_high"]], ranges["0.9"])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_keeps_its_scores_and_explanations(name):
    expected = EXPECTED[name]
    metric = expected["metric"]
    row = ec.read_table(FOLDER / "new-rows.csv")[4:5]
    for model in as_found_and_saved_again(name):
        assert model.leaderboard[metric].to_dict() == expected["leaderboard"]
        assert model.verdict.gain == expected["gain"]
        assert model.threshold == expected["threshold"]
        assert "Leaderboard" in report(model.parts)
        if name != "outside":
            assert model.test_scores()[metric].to_dict() == expected["test"]
            importance = model.importance()["importance"]
            assert importance.to_dict() == pytest.approx(expected["importance"])
            contributions = model.explain(row).contributions
            assert contributions.to_dict() == pytest.approx(expected["contributions"])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_is_scored_under_new_weights(name):
    averaged = ec.load(FOLDER / f"{name}.ensemble").with_blend(ec.Average())
    score = averaged.leaderboard.loc["Blend", EXPECTED[name]["metric"]]
    assert score == pytest.approx(EXPECTED[name]["averaged"])


def test_a_workspace_opens_whole_and_can_be_undone(old_home):
    folder = Folder("visitor")
    for _ in range(2):  # As it was found, and as it is then written.
        example, own = folder.workspace().projects
        assert example.recipe.setup.target == "species"
        assert own.recipe.models == (ec.Linear(name="Line"), ec.DecisionTree(4))
        assert own.recipe.model_ids == (0, 3)
        assert own.recipe.blend == ec.Weighted({"Line": 0.7, "Decision tree": 0.3}, 1.2)
        assert (own.recipe.threshold, own.recipe.metric) == (ec.Costs(1, 4), "auc")
        assert own.other_blends == (ec.Optimised(), ec.Greedy(7))
        assert own.preferences == {"top": 5, "reasons": True, "where": "tier", "equals": "gold"}
        assert folder.file(own.new_rows.source) == (FOLDER / "new-rows.csv").read_bytes()
        assert own.undone().undone().recipe.blend == ec.Greedy(7)
        for _ in range(6):
            own = own.undone()
        assert (own.recipe.setup.target, own.options.day_first, own.history) == ("grade", None, ())
        reviews = folder.reviews()
        assert reviews.sources["table"].settings.passes == 3
        folder.save("workspace", folder.workspace())
        folder.save("reviews", reviews)


def test_a_running_challenge_goes_on(old_home):
    offer = challenge.current()
    assert offer.is_locked
    assert offer.standings()["out of fold"].round(6).tolist() == [0.483677, 0.854429]
    entry = challenge.Entry("third", offer.project.recipe, "cross-fitted", 0.6, 0.7)
    challenge.submit("c", offer.project, entry)
    assert challenge.current().standings()["nickname"].tolist() == ["first", "third", "second"]
