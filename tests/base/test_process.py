"""The caller's process is left as it was, and threads do not hold each other up."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import ensemble_core as ec
from ensemble_core.base.caching import cached_property
from tests.helpers import noise, quick_fit

USE_EVERYTHING = """if True:
    import csv, sys, warnings
    from concurrent.futures import ThreadPoolExecutor
    import numpy as np, pandas as pd, scipy.linalg, scipy.sparse, scipy.special, threadpoolctl
    import ensemble_core as ec

    def settings():
        pools = threadpoolctl.threadpool_info()
        blas = [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]
        return list(warnings.filters), warnings.showwarning, blas, csv.field_size_limit()

    days = pd.date_range("2015-01-13", periods=6000).strftime("%d/%m/%Y")
    table = pd.DataFrame({"a": days, "b": days[::-1], "c": days, "y": np.arange(6000) % 7 % 2})
    file = table.to_csv(index=False).encode()
    ec.fit, ec.read_table
    threadpoolctl.threadpool_limits(2)
    warnings.filterwarnings("error", "the caller's own")
    before = settings()
    assert before[-1] == 131_072
    sys.setswitchinterval(1e-5)  # These are races between threads, so make them likely.

    def use(seed):
        rows = ec.read_table(file)[:150]
        models = [ec.RandomForest(3), ec.Linear()]
        return ec.fit(rows, "y", models=models, seed=seed, seconds=0.3 if seed == 2 else None)

    for seed in range(4):
        model = use(seed)
        assert settings() == before
    model.ladder()
    assert settings() == before
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(use, range(3)))
    assert settings()[2:] == before[2:]
"""


def test_reading_fitting_and_blending_leave_the_process_as_it_was():
    done = subprocess.run([sys.executable, "-c", USE_EVERYTHING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_callers_own_estimator_still_warns(make_table):
    table = make_table("binary")
    with pytest.warns(ConvergenceWarning):
        ec.fit(table, "y", models=[ec.Linear(), LogisticRegression(max_iter=1)], n_jobs=1)


def test_a_slow_cached_property_holds_up_no_other_instance():
    started, release = threading.Event(), threading.Event()

    class Waiter:
        def __init__(self, is_slow):
            self.is_slow = is_slow

        @cached_property
        def value(self):
            if self.is_slow:
                started.set()
                return release.wait(30)
            return True

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(lambda: Waiter(True).value)
        started.wait(30)
        assert Waiter(False).value
        release.set()
        assert slow.result()


def test_metrics_made_in_a_loop_never_share_results():
    def pinball(share):
        return lambda y, guess: np.mean(np.maximum(share * (y - guess), (share - 1) * (y - guess)))

    table = noise(300).assign(y=lambda rows: np.exp(0.7 * rows["x0"] + np.sin(2 * rows["x1"])))
    shares = np.linspace(0.02, 0.98, 25)
    first, second = quick_fit(table), quick_fit(table)
    kept = [ec.Metric(pinball(share)) for share in shares]
    passing = [first.with_blend(metric=pinball(share)).weights for share in shares]
    np.testing.assert_array_equal(passing, [second.with_blend(metric=own).weights for own in kept])
