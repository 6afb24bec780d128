"""Tables that compare the members and the blend, on rows that none of them learnt from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Average, Greedy, Optimised
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.method import FittedBlend, OutOfFold
from ensemble_core.blends.stacking import Stacking, StackNet
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.evaluation.verdict import Verdict, compare
from ensemble_core.jobs import local
from ensemble_core.metrics import threshold as thresholds
from ensemble_core.models.families import BASELINE, BLEND
from ensemble_core.models.forest import ExtraTrees
from ensemble_core.models.linear import Linear
from ensemble_core.pipeline.recipe import BlendMethod

if TYPE_CHECKING:
    from ensemble_core.ensemble.ensemble import Ensemble

TUNED = "tuning score"
LADDER: tuple[BlendMethod, ...] = (
    Greedy(steps=1),
    Average(),
    Optimised(),
    Greedy(),
    Conditional(),
    Stacking(),
    StackNet(((Linear(), ExtraTrees(leaf_rows=20)), (Linear(),))),
)


def baseline(dataset: Dataset) -> np.ndarray:
    """What each scored row gets with no model: its fold's training mean or class shares."""
    typical = np.array([dataset.examples(fold).typical() for fold in range(dataset.folds)])
    return np.asarray(typical[dataset.fold[dataset.scored]])


def member_scores(
    dataset: Dataset, predictions: Mapping[str, np.ndarray], threshold: float | np.ndarray = 0.5
) -> pd.DataFrame:
    """Out-of-fold scores for some members, and for the baseline."""
    lines = {**predictions, BASELINE: baseline(dataset)}
    found = {
        name: scoring.scores(dataset.scored_y, one, dataset.target, threshold)
        for name, one in lines.items()
    }
    return _table(found).assign(basis="out of fold")


def leaderboard(ensemble: Ensemble) -> pd.DataFrame:
    target, evidence = ensemble.target, ensemble.team.evidence
    blended, cuts = ensemble.learnt.cross_fitted, np.array(0.5)
    if target.is_binary:
        rows = (evidence.y == target.positive, blended[:, target.positive], evidence.fold)
        cuts = thresholds.cross_fit(ensemble.recipe.threshold, *rows)
    blend = _table({BLEND: scoring.scores(evidence.y, blended, target, cuts)})
    blend["basis"] = TUNED if ensemble.recipe.blend.is_by_hand else "cross-fitted"
    members = dict(zip(evidence.names, evidence.predictions, strict=True))
    board = pd.concat([blend, member_scores(ensemble.dataset, members, cuts)])
    return board.sort_values(scoring.headline(target), kind="stable")


def mean_cost(ensemble: Ensemble, costs: thresholds.Costs, rule: thresholds.Threshold) -> float:
    """What the blend's mistakes cost a row, with its weights and threshold cross-fitted."""
    evidence, positive = ensemble.team.evidence, ensemble.target.positive
    is_positive, chances = evidence.y == positive, ensemble.learnt.cross_fitted[:, positive]
    is_called = chances >= thresholds.cross_fit(rule, is_positive, chances, evidence.fold)
    price = np.where(is_positive, costs.false_negative, costs.false_positive)
    return float(np.mean(price * (is_called != is_positive)))


def verdict(ensemble: Ensemble) -> Verdict:
    allowance = ensemble.team.optimism if ensemble.recipe.blend.is_by_hand else 0.0
    return compare(ensemble.team.evidence, ensemble.learnt.cross_fitted, allowance)


def optimism(evidence: OutOfFold) -> float:
    """How much a search for weights flatters itself. Weights set by hand are charged as much."""
    learnt = Optimised().learn(evidence)
    tuned = learnt.blend(evidence.predictions, evidence.rows)
    return max(0.0, scoring.loss(evidence.y, learnt.cross_fitted) - scoring.loss(evidence.y, tuned))


def ladder(evidence: OutOfFold, learnt: list[tuple[BlendMethod, FittedBlend]]) -> pd.DataFrame:
    """Each method's cross-fitted loss, and its gain over the best member with a 95% interval."""
    lines = {}
    for method, one in learnt:
        found = compare(evidence, one.cross_fitted)
        title = f"{method.title} ({TUNED})" if method.is_by_hand else method.title
        loss = scoring.loss(evidence.y, one.cross_fitted)
        lines[title] = {"loss": loss, "gain": found.gain, "low": found.low, "high": found.high}
    return _table(lines).rename_axis("method")


def test_scores(ensemble: Ensemble) -> pd.DataFrame:
    dataset, team = ensemble.dataset, ensemble.team
    if not len(dataset.test):
        raise InputError(
            "No rows were locked away for testing. Train with a test share above zero."
        )
    rows, y = dataset.rows[dataset.test], dataset.y[dataset.test]
    members = np.array(local.in_threads(lambda member: member.predict(rows), team.members))
    lines = dict(zip(team.names, members, strict=True))
    lines[BASELINE] = np.tile(dataset.examples().typical(), (len(y), 1))
    lines = {BLEND: ensemble.learnt.blend(members, rows)} | lines
    found = {
        name: scoring.scores(y, one, dataset.target, ensemble.threshold)
        for name, one in lines.items()
    }
    return _table(found).sort_values(scoring.headline(dataset.target), kind="stable")


def out_of_fold(ensemble: Ensemble) -> pd.DataFrame:
    dataset, target = ensemble.dataset, ensemble.target
    y = dataset.scored_y
    columns = [
        (target.name, target.labels(y) if target.classes else y),
        ("fold", dataset.fold[dataset.scored] + 1),
    ]
    lines = [(member.name, member.out_of_fold) for member in ensemble.team.members]
    lines.append((BLEND, ensemble.learnt.cross_fitted))
    if not np.allclose(ensemble.shown, ensemble.learnt.cross_fitted, rtol=1e-12, atol=0):
        lines.append((f"{BLEND} with its final weights", ensemble.shown))
    for name, predictions in lines:
        if target.outputs <= 2:
            columns.append((name, predictions[:, target.positive]))
        else:
            columns += [
                (f"{name}: {label}", predictions[:, at]) for at, label in enumerate(target.classes)
            ]
    names, values = zip(*columns, strict=True)
    table = pd.DataFrame(dict(enumerate(values)), dataset.names[dataset.scored])
    return table.set_axis(names, axis=1).rename_axis(dataset.names.name or "row")


def _table(lines: dict[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis("model")
