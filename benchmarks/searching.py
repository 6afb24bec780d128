"""A minute's search, beside the recorded losses of AutoGluon's best preset."""

import pandas as pd
from scipy.stats import gmean

import ensemble_core as ec
from benchmarks.measure import timed
from benchmarks.training import MAIN, held_out_loss, train_and_test

# AutoGluon 1.6.3, presets="best_quality", time_limit=300, on the same split and two cores.
BEST_PRESET = {
    "adult": 0.26964,
    "california_housing": 43_674,
    "telco_churn": 0.40747,
    "dry_bean": 0.16366,
    "concrete": 3.6569,
    "ames_housing": 25_624,
}


def run(options, _):
    ratios = []
    for name, (target, task, ids) in MAIN.items():
        train, test = train_and_test(
            pd.read_csv(options.data / "tables" / f"{name}.csv.gz").drop(columns=ids), target, task
        )
        usual = ec.fit(train, target, task=task, test_size=0)
        searched, seconds = timed(ec.fit, train, target, task=task, test_size=0, seconds=60)
        ratios.append(
            [held_out_loss(one, test, target) / BEST_PRESET[name] for one in (usual, searched)]
        )
        batch = test.sample(20_000, replace=True, random_state=0)
        print(
            f"{name}: default {ratios[-1][0]:.3f}, searched {ratios[-1][1]:.3f} in {seconds:.0f} "
            f"s; 20,000 predictions in {timed(searched.predict, batch)[1]:.2f} s",
            flush=True,
        )
    print("Geometric mean: default {:.3f}, searched {:.3f}".format(*gmean(ratios)))
