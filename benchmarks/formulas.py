"""Formulas on a million rows, beside `DataFrame.eval`."""

import numpy as np
import pandas as pd

from benchmarks.measure import timed
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Setup

ROWS = 1_000_000
FORMULAS = {
    "a - b": "a - b",
    "sold - built": "sold - built",
    "a / b": "a / b",
    "(a + b) * c / (1 + abs(a)) - 2 * b": "(a + b) * c / (1 + abs(a)) - 2 * b",
    "log(c) + sqrt(c)": "log(c) + sqrt(c)",
    "a > 0 and b < 1 or not c > 2": "a > 0 and b < 1 or not c > 2",
    "kind = 'k3' and a < 1": "kind == 'k3' and a < 1",
    "kind in ('k1', 'k2', 'k7')": "kind in ('k1', 'k2', 'k7')",
    "day > '2021-06-01'": "day > '2021-06-01'",
}


def run(options, scratch):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "a": random.normal(size=ROWS),
            "b": random.normal(size=ROWS),
            "c": random.lognormal(size=ROWS),
            "sold": random.integers(2000, 2020, ROWS),
            "built": random.integers(1900, 2000, ROWS),
            "kind": pd.Categorical(random.choice([f"k{n}" for n in range(12)], ROWS)),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(999, size=ROWS), "D"),
        }
    )

    def ours(text):
        return Calculator(table, Setup("y")).evaluate(text).values.data

    for text, in_pandas in FORMULAS.items():
        found, seconds = timed(ours, text, repeats=15)
        expected, theirs = timed(table.eval, in_pandas, repeats=15)
        np.testing.assert_allclose(found, expected)
        print(
            f"{text}: {1000 * seconds:.1f} ms against {1000 * theirs:.1f}, {theirs / seconds:.1f}×"
        )
