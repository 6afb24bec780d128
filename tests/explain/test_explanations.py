import itertools
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence, permutation_importance

import ensemble_core as ec
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.explain.dependence import DependencePerturbation
from ensemble_core.explain.importance import ImportancePerturbation
from ensemble_core.explain.reasons import top_reasons
from ensemble_core.models.member import Member
from ensemble_core.tables.frames import written_columns


def brute_force(predict, row, background):
    names = list(background.columns)
    subsets = [
        frozenset(one)
        for size in range(len(names) + 1)
        for one in itertools.combinations(names, size)
    ]
    altered = pd.concat(
        [background.assign(**{name: row[name].iloc[0] for name in one}) for one in subsets]
    )
    worth = dict(
        zip(subsets, np.reshape(predict(altered), (len(subsets), -1)).mean(axis=1), strict=True)
    )
    return [
        sum(
            (worth[one | {name}] - worth[one]) / len(names) / comb(len(names) - 1, len(one))
            for one in subsets
            if name not in one
        )
        for name in names
    ]


def test_contributions_are_the_shapley_values_of_predict(blended, make_table):
    row = make_table(seed=9).iloc[[3]]
    label = blended.target.classes[0] if blended.target.classes else None
    predict = (lambda rows: blended.predict_proba(rows)[label]) if label else blended.predict
    why = blended.explain(row, label)
    np.testing.assert_allclose(
        why.contributions, brute_force(predict, row, why.background), atol=1e-9
    )
    assert why.prediction == pytest.approx(np.asarray(predict(row))[0], rel=1e-12)
    assert why.baseline + why.contributions.sum() == pytest.approx(why.prediction, rel=1e-9)


def test_a_training_row_adds_up_to_its_out_of_fold_prediction(blended):
    why = blended.explain(blended.parts.models.rows.ids[blended.parts.models.rows.scored[7]])
    assert why.baseline + why.contributions.sum() == pytest.approx(
        blended.parts.evaluation.fitted.blended[7, why.output], rel=1e-9
    )
    if why.by_model is not None:
        np.testing.assert_allclose(why.by_model.sum(axis=1), why.contributions, atol=1e-12)


@pytest.fixture(scope="module")
def wide():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 10))).add_prefix("x")
    return table.assign(y=3 * table["x0"] - table["x1"] + 2 * table["x2"] * (table["x3"] > 0))


def test_a_linear_model_has_the_closed_form(wide):
    model, row = ec.fit(wide, "y", models=[ec.Linear()]), wide.iloc[[0], :10]
    why = model.explain(row)
    slopes = model.predict(pd.DataFrame(np.eye(10), columns=row.columns)) - model.predict(row * 0)
    np.testing.assert_allclose(
        why.contributions, slopes * (row.iloc[0] - why.background.mean()), atol=1e-5
    )


def test_sampled_bars_are_repeatable_close_and_zero_for_an_unused_column(wide):
    model, row = ec.fit(wide, "y", models=[ec.DecisionTree(depth=4)]), wide.iloc[[0], :10]
    why = model.explain(row)
    exact = brute_force(model.predict, row, why.background)
    assert (abs(why.contributions - exact) <= 4 * why.errors + 1e-9).all()
    assert why.errors.max() > 0
    assert why.baseline + why.contributions.sum() == pytest.approx(why.prediction, rel=1e-9)
    used = {test // 2 for tree in model.parts.models.members[0].by_fold for test in tree.trees.test}
    assert why.contributions.iloc[list(set(range(10)) - used)].abs().max() == 0
    del vars(model.parts.models)["_results"]
    assert model.explain(row).contributions.equals(why.contributions)


def test_new_weights_call_no_member(fitted, make_table, monkeypatch):
    def everything(model):
        return (
            model.explain(make_table().iloc[[0]]).contributions,
            model.importance(),
            model.dependence("size").table(),
            model.swarm().contributions,
        )

    before = everything(fitted["binary"])
    monkeypatch.setattr(Member, "predict", None)
    for blend in (
        {"Random forest": 1, "Linear model": 1},
        ec.Conditional(column="size"),
        ec.Stacking(),
    ):
        after = everything(fitted["binary"].with_blend(blend))
        assert not any(old.equals(new) for old, new in zip(before, after, strict=True))


class OutOfFold(RegressorMixin, BaseEstimator):
    """The blend as scikit-learn sees it. Each row keeps the models of its own fold."""

    def __init__(self, model, fold=NEW):
        self.model, self.fold, self.fitted_ = model, fold, True

    def fit(self, x, y):
        return self

    def predict(self, x):
        predictions = np.array(
            [one.predict(Rows(x), self.fold) for one in self.model.parts.models.members]
        )
        return self.model.parts.evaluation.blend(predictions, Rows(x), self.fold)[:, 0]


def test_importance_matches_scikit_learn(fitted):
    model = fitted["regression"]
    perturbation = ImportancePerturbation.of(model.parts.models.explain_sample)
    peer = permutation_importance(
        OutOfFold(model, perturbation.fold),
        perturbation.rows.values,
        perturbation.targets.y,
        scoring="neg_root_mean_squared_error",
        n_repeats=10,
        random_state=0,
    )
    found = model.importance().loc[[column.name for column in perturbation.columns]]
    np.testing.assert_allclose(found["importance"], peer.importances_mean, rtol=0.08, atol=0.01)
    assert (found["error"] > 0).all()


def test_dependence_matches_scikit_learn(fitted):
    model = fitted["regression"]
    perturbation, curves = (
        DependencePerturbation.of(model.parts.models.explain_sample, "size"),
        model.dependence("size"),
    )
    peer = partial_dependence(
        OutOfFold(model, perturbation.fold),
        perturbation.rows.values,
        [0],
        custom_values={0: perturbation.grid},
        kind="both",
    )
    np.testing.assert_allclose(curves.each_row.T, peer["individual"][0])
    np.testing.assert_allclose(curves.table()["Blend"], peer["average"][0])
    assert model.dependence("weight").labels[-1] == "(blank)"
    assert model.dependence("member").labels == ["False", "True"]


def test_the_top_reason_is_the_waterfalls(wide):
    model, rows = (
        ec.fit(wide, "y", models=[ec.BoostedTrees(), ec.Linear()], blend=ec.Average()),
        wide[:40],
    )
    parts = model.parts
    coded = parts.predictor.read(*written_columns(rows)).rows
    reasons = top_reasons(
        parts.predictor, parts.models.explain_sample, coded, np.full(40, NEW), np.zeros(40, int)
    )
    agreeing = 0
    for at, reason in enumerate(reasons["reason_1"]):
        bars = model.explain(rows.iloc[[at]]).contributions
        name = bars.abs().idxmax()
        agreeing += reason.startswith(f"{name} = ") and ("raises" in reason) == (bars[name] > 0)
    assert agreeing >= 39


def test_alternatives_are_what_predict_says_of_the_changed_row(fitted):
    model = fitted["binary"]
    row = pd.DataFrame(
        {"size": [0.4], "weight": 1.5, "colour": "red", "member": True, "noise": 0.0}
    )
    found = model.alternatives(row, change=["colour", "size"])
    assert found["prediction"].is_monotonic_increasing
    assert found["prediction"].max() < model.predict_proba(row)["Yes"][0]
    assert {"colour": "blue"} in found["changes"].tolist()
    for changes, prediction in zip(found["changes"], found["prediction"], strict=True):
        assert set(changes) <= {"colour", "size"}
        assert model.predict_proba(row.assign(**changes))["Yes"][0] == pytest.approx(prediction)
    assert (model.alternatives(row, "size", goal="up")["changes"][0])["size"] > 0.4
