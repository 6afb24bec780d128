import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.figures.report import report
from tests.helpers import outputs, reopened

WEIGHTS = {"Random forest": 2, "Neural net": 1, "Linear model": 1}


def test_without_rows_it_takes_weights_by_hand_and_claims_no_score(model, make_table, task):
    rows = make_table(task, seed=4)
    expected, moved = model.with_blend(WEIGHTS), reopened(model).with_blend(WEIGHTS)
    for one in (moved, reopened(moved)):
        np.testing.assert_array_equal(outputs(one, rows), outputs(expected, rows))
        assert one.explain(rows[:1]).contributions.equals(expected.explain(rows[:1]).contributions)
        found, measured = (side.importance()["importance"].sort_index() for side in (one, expected))
        np.testing.assert_allclose(found, measured, atol=0.1 * measured.max())
        check = one.check(rows)
        assert check.status == "cannot tell" and list(check.scores.index) == ["Blend"]
        assert "has no score to show" in report(one.parts) and "Blend" not in one._repr_html_()
        for ask in ("leaderboard", "verdict"):
            with pytest.raises(ec.InputError, match="rows=True"):
                getattr(one, ask)
        with pytest.raises(ec.InputError, match="rows=True"):
            one.test_scores()


def test_what_needs_rows_says_so(blended):
    opened = reopened(blended)
    for ask in (
        opened.ladder,
        opened.out_of_fold,
        lambda: opened.with_blend(ec.Greedy(steps=3)),
        lambda: opened.with_blend(ec.Conditional(model="Linear model", cut=0.1)),
        lambda: to_bytes(opened.parts, rows=True),
    ):
        with pytest.raises(ec.InputError, match="rows=True"):
            ask()
    assert "Leaderboard" in report(opened.parts)
    assert "Leaderboard" in report(opened.with_blend(threshold=0.3).parts)


def test_it_checks_new_rows_as_the_trained_model_does(model, make_table, task):
    rows = make_table(task, seed=5)
    spoilt = rows.assign(y=rows["y"].sample(frac=1, random_state=0).to_numpy())
    for table in (rows, spoilt):
        found, expected = reopened(model).check(table), model.check(table)
        assert found.sentences == expected.sentences and found.got_worse == (table is spoilt)
        pd.testing.assert_frame_equal(found.scores, expected.scores)


def test_a_threshold_by_hand_keeps_the_saved_blend(fitted, make_table):
    model, rows = fitted["binary"], make_table("binary", seed=4)
    found, expected = (one.with_blend(threshold=0.2) for one in (reopened(model), model))
    np.testing.assert_array_equal(found.predict(rows), expected.predict(rows))
    with pytest.raises(ec.InputError, match="rows=True"):
        found.with_blend(threshold="f1")


def test_ranges_still_hold_under_weights_that_cannot_be_measured(make_table):
    model = ec.fit(make_table(), "y", models=[ec.BoostedTrees(), ec.DecisionTree(1)])
    rows = make_table(seed=6)
    poor = reopened(reopened(model).with_blend({"Decision tree": 1}))
    ends, predicted = poor.predict_range(rows), poor.predict(rows)
    assert rows["y"].between(ends["low"], ends["high"]).mean() > 0.86
    assert (ends["low"] <= predicted).all() and (predicted <= ends["high"]).all()


@pytest.mark.parametrize("has_table", [True, False])
def test_rows_or_the_table_bring_the_scores_back(model, make_table, task, has_table):
    data = to_bytes(model.parts, rows=not has_table)
    opened = ec.load(data, make_table(task) if has_table else None)
    pd.testing.assert_frame_equal(opened.leaderboard, model.leaderboard)
    expected, moved = model.with_blend(WEIGHTS), opened.with_blend(WEIGHTS)
    for one in (moved, reopened(moved), reopened(moved, rows=True)):
        pd.testing.assert_frame_equal(one.leaderboard, expected.leaderboard)
        pd.testing.assert_frame_equal(one.test_scores(), expected.test_scores())
        assert one.verdict.low == pytest.approx(expected.verdict.low)
    greedy = [one.with_blend(ec.Greedy()).leaderboard for one in (opened, model)]
    pd.testing.assert_frame_equal(*greedy)


def test_another_table_is_not_taken_for_its_own(fitted, make_table):
    table = make_table("regression")
    for other in (table[::-1], table[1:], table.assign(y=table["y"] + (table.index == 3))):
        with pytest.raises(ec.InputError, match="not the table"):
            ec.load(to_bytes(fitted["regression"].parts), other)
