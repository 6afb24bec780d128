"""Waterfalls beside shap's KernelExplainer, and importance beside scikit-learn's."""

import importlib.util
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import permutation_importance

import ensemble_core as ec
from benchmarks.measure import made_up_table, timed
from ensemble_core.dataset.columns import Rows
from ensemble_core.explain.importance import ImportancePerturbation
from ensemble_core.explain.perturbation import perturbation_work
from ensemble_core.export import scoring
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.tables.options import ReadOptions

ROWS = 5


class AsEstimator(RegressorMixin, BaseEstimator):
    def __init__(self, model):
        self.model = model

    def fit(self, x, y):
        return self

    def score(self, x, y):
        return -usual_loss(
            Targets(self.model.target, y), self.model.parts.predictor.blended(Rows(x))
        )


def worst_bar(model, why):
    """Against every subset of columns, as a share of the largest bar."""
    exact = replace(
        why.perturbation, key=f"exact {why.perturbation.key}", budget=2 ** len(why.contributions)
    )
    answers = local.run(perturbation_work(model.parts.models.members, exact))
    targets = exact.explanation(model.parts.predictor, answers, why.output).contributions
    return (why.contributions - targets).abs().max() / targets.abs().max()


def kernel_seconds(model, why):
    import shap

    values = why.perturbation.rows.values

    def explain():
        explainer = shap.KernelExplainer(
            lambda x: model.parts.predictor.blended(Rows(x))[:, why.output], values[1:]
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
    growth()
    reasons(options)
    for name, (table, target) in tables.items():
        # Equal weights, so that the peer and the product both call every member.
        model = ec.fit(table, target, blend=ec.Average())
        moved = dict(zip(model.weights.index, range(1, 6), strict=True))
        lines = []
        for at in model.parts.models.rows.test[:ROWS]:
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
        perturbation, first = (
            ImportancePerturbation.of(model.parts.models.explain_sample),
            timed(model.importance)[1],
        )
        again = timed(lambda: model.with_blend(moved).importance())[1]  # noqa: B023
        peer = timed(
            permutation_importance,
            AsEstimator(model),
            perturbation.rows.values,
            perturbation.targets.y,
            n_repeats=len(perturbation.shuffles),
        )[1]
        print(
            f"{name}: permutation_importance {peer:.1f} s; first {first:.2f} s; after a weight "
            f"change {1000 * again:.0f} ms ({peer / again:.0f}×)",
            flush=True,
        )


def growth():
    for width in (30, 300, 1000):
        table = made_up_table(3000, width)
        print(
            f"A waterfall with {width} columns: "
            f"{timed(ec.fit(table, 'y').explain, table[:1])[1]:.2f} s"
        )
    for width in (10, 100):
        days = np.random.default_rng(0).integers(1000, size=(3000, width)).astype("datetime64[D]")
        table = pd.DataFrame(days).assign(y=lambda rows: rows[0].dt.month + rows[1].dt.day / 9)
        print(
            f"Importance with {width} date columns: {timed(ec.fit(table, 'y').importance)[1]:.2f} s"
        )


def reasons(options):
    table = ec.read_table(options.data / "tables" / "telco_churn.csv.gz")
    model, rows = ec.fit(table, "Churn"), table[:1000]
    sheet = scoring.open_new_rows(rows.to_csv(index=False).encode(), list(table), ReadOptions())
    scored, seconds = timed(scoring.score_sheet, model.parts, sheet, ReadOptions(), True, local.run)
    tops = [model.explain(rows[at : at + 1]).contributions.abs().idxmax() for at in range(200)]
    agree = np.mean(
        [
            reason.startswith(f"{top} =")
            for reason, top in zip(scored.table["reason_1"].to_pylist(), tops, strict=False)
        ]
    )
    print(
        f"1,000 telco rows with reasons: {seconds:.1f} s; the top reason is the waterfall's in "
        f"{agree:.1%}"
    )
