"""The cost of wrapping scikit-learn's estimators, and of predicting one row."""

import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression

import ensemble_core as ec
from benchmarks.measure import made_up_table, timed


def run(*_):
    members = [
        ("forest", RandomForestClassifier(50)),
        ("boosted", HistGradientBoostingClassifier()),
        ("linear", LogisticRegression()),
    ]
    for rows in (2000, 15_000):
        table = made_up_table(rows, 20)
        y, table = table["y"], table.select_dtypes("number")
        ours = timed(ec.EnsembleClassifier(members).fit, table, y, repeats=2)[1]
        usual, parallel = (
            timed(StackingClassifier(members, n_jobs=jobs).fit, table, y, repeats=2)[1]
            for jobs in (None, -1)
        )
        print(
            f"{rows:,} rows: {ours:.1f} s; {usual / ours:.2f}× as fast as StackingClassifier, "
            f"{parallel / ours:.2f}× with n_jobs=-1",
            flush=True,
        )
    table = ec.example("census")
    model, y = ec.fit(table, "income"), table.pop("income").cat.codes
    peer = HistGradientBoostingRegressor().fit(table, y)
    row = pd.read_csv(ec.example_path("census"), nrows=1)
    print(
        f"One census row: {1000 * timed(model.predict, row, repeats=50)[1]:.1f} ms; "
        "HistGradientBoostingRegressor "
        f"{1000 * timed(peer.predict, table[:1], repeats=50)[1]:.1f} ms"
    )
