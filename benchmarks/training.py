"""Default training and prediction beside AutoGluon's medium preset, each in a fresh process."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from scipy.stats import gmean
from sklearn import metrics
from sklearn.model_selection import train_test_split

import ensemble_core as ec
from benchmarks.measure import in_process, timed

# Each table's target, task and id columns.
MAIN = {
    "adult": ("income", "classification", []),
    "california_housing": ("median_house_value", "regression", []),
    "telco_churn": ("Churn", "classification", ["customerID"]),
    "dry_bean": ("Class", "classification", []),
    "concrete": ("strength_mpa", "regression", []),
    "ames_housing": ("SalePrice", "regression", ["Order", "PID"]),
}
# No default was chosen with these in sight.
UNTUNED = {
    "as-saved/winequality-red.csv": ("quality", "regression", []),
    "as-saved/credit-g.arff": ("class", "classification", []),
    "abalone": ("rings", "regression", []),
}


def train_and_test(table, target, task):
    strata = table[target] if task == "classification" else None
    return train_test_split(table, test_size=0.2, random_state=0, stratify=strata)


def held_out_loss(model, test, target):
    if model.target.classes:
        return metrics.log_loss(test[target], model.predict_proba(test))
    return metrics.root_mean_squared_error(test[target], model.predict(test))


def compare(name, table, choices, options, scratch):
    target, task, ids = choices
    parts = train_and_test(table.drop(columns=ids), target, task)
    paths = [scratch / "train.csv", scratch / "test.csv"]
    for part, path in zip(parts, paths, strict=True):
        part.to_csv(path, index=False)

    def side(*command):
        return json.loads(in_process(*command, *paths, target, task)[0].splitlines()[-1])

    ours = side(sys.executable, "-m", "benchmarks.training")
    line = f"{name}: {ours['seconds']:.1f} s, loss {ours['loss']:.5g}"
    if not options.autogluon:
        return print(line, flush=True)
    peer = side(options.autogluon, Path(__file__).with_name("autogluon_side.py"))
    ratios = (
        peer["seconds"] / ours["seconds"],
        ours["loss"] / peer["loss"],
        peer["predict_seconds"] / ours["predict_seconds"],
    )
    print(
        f"{line}; AutoGluon {peer['seconds']:.1f} s, {peer['loss']:.5g}; {describe(ratios)}",
        flush=True,
    )
    return ratios


def describe(ratios):
    return "trains {:.1f}× faster, loss ratio {:.3f}, predicts {:.1f}× faster".format(*ratios)


def run(options, scratch):
    ec.fit(ec.example("penguins"), "species")  # Compiling happens once an install, not once a run.
    main = {name: pd.read_csv(options.data / "tables" / f"{name}.csv.gz") for name in MAIN}
    others = {
        name: ec.read_table(options.data / name) if "/" in name else ec.example(name)
        for name in UNTUNED
    }
    for tables in (main, others):
        ratios = [
            compare(name, table, (MAIN | UNTUNED)[name], options, scratch)
            for name, table in tables.items()
        ]
        if options.autogluon:
            print(f"Geometric mean: {describe(gmean(ratios))}", flush=True)


def our_side(train_path, test_path, target, task):
    train, test, fit = pd.read_csv(train_path), pd.read_csv(test_path), ec.fit
    started = time.perf_counter()
    model = fit(train, target=target, task=task, test_size=0)
    seconds = time.perf_counter() - started
    loss = held_out_loss(model, test, target)
    batch = test.sample(20_000, replace=True, random_state=0).reset_index(drop=True)
    print(
        json.dumps(
            {"seconds": seconds, "loss": loss, "predict_seconds": timed(model.predict, batch)[1]}
        )
    )


if __name__ == "__main__":
    our_side(*sys.argv[1:])
