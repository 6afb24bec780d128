"""Waterfalls beside shap's KernelExplainer, and importance beside scikit-learn's."""

import importlib.util
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import permutation_importance

import ensemble_core as ec
from benchmarks.measure import timed
from ensemble_core.dataset.columns import Rows
from ensemble_core.explain.importance import ImportanceStudy

ROWS = 5


class AsEstimator(RegressorMixin, BaseEstimator):
    def __init__(self, model):
        self.model = model

    def fit(self, x, y):
        return self

    def score(self, x, y):
        return -scoring.loss(y, self.model.predict_coded(Rows(x)))


def worst_bar(model, why):
    """Against every subset of columns, as a share of the largest bar."""
    exact = replace(why.study, key=f"exact {why.study.key}", budget=2 ** len(why.contributions))
    truth = exact.explanation(model, model.team.answer(exact), why.output).contributions
    return (why.contributions - truth).abs().max() / truth.abs().max()


def kernel_seconds(model, why):
    import shap

    values = why.study.rows.values

    def explain():
        explainer = shap.KernelExplainer(
            lambda x: model.predict_coded(Rows(x))[:, why.output], values[1:]
        )
        return explainer.shap_values(values[0], silent=True)

    return timed(explain)[1]


def run(options, _):
    tables = {
        "census": (ec.example("census"), "income"),
        "ames_housing": (
            ec.read_table(options.data / "tables" / "ames_housing.csv.gz"),
            "SalePrice",
        ),
    }
    for name, (table, target) in tables.items():
        # Equal weights, so that the peer and the product both call every member.
        model = ec.fit(table, target, blend=ec.Average())
        moved = dict(zip(model.team.names, range(1, 6), strict=True))
        lines = []
        for at in model.dataset.test[:ROWS]:
            why, first = timed(model.explain, row := table.iloc[[at]])
            again = timed(lambda: model.with_blend(moved).explain(row))[1]  # noqa: B023
            peer = kernel_seconds(model, why) if importlib.util.find_spec("shap") else np.nan
            lines.append(
                (first, again, peer, worst_bar(model, why) if name == "census" else np.nan)
            )
        first, again, peer, error = np.mean(lines, axis=0)
        print(
            f"{name}: KernelExplainer {peer:.2f} s; first waterfall {first:.2f} s "
            f"({peer / first:.1f}×), "
            f"worst bar {error:.1%}; after a weight change {1000 * again:.0f} ms "
            f"({peer / again:.0f}×)"
        )
        study, first = ImportanceStudy.of(model.dataset), timed(model.importance)[1]
        again = timed(lambda: model.with_blend(moved).importance())[1]  # noqa: B023
        peer = timed(
            permutation_importance,
            AsEstimator(model),
            study.rows.values,
            study.y,
            n_repeats=len(study.shuffles),
        )[1]
        print(
            f"{name}: permutation_importance {peer:.1f} s; first {first:.2f} s; after a weight "
            f"change {1000 * again:.0f} ms ({peer / again:.0f}×)",
            flush=True,
        )
