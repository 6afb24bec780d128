"""The command line and model files, on census and on a million rows of it."""

import sys

import pandas as pd

import ensemble_core as ec
from benchmarks.measure import in_process, timed


def run(_, scratch):
    small, large, model = ec.example_path("census"), scratch / "million.csv", scratch / "m.ensemble"
    table = pd.read_csv(small)
    table.sample(1_000_000, replace=True, random_state=0).to_csv(large, index=False)
    table[:1000].to_csv(few := scratch / "few.csv", index=False)
    out = ("--out", scratch / "out.csv")
    for name, arguments in {
        "--help": ["--help"],
        "inspect census": ["inspect", small, "--target", "income"],
        "inspect a million rows": ["inspect", large, "--target", "income"],
        "fit census": ["fit", small, "--target", "income", "--out", model],
        "predict census": ["predict", model, small, *out],
        "predict a million rows": ["predict", model, large, *out],
        "predict 1,000 rows with reasons": ["predict", model, few, "--reasons", *out],
        "report": ["report", model, "--out", scratch / "r.html"],
    }.items():
        _, seconds, peak = in_process(sys.executable, "-m", "ensemble_core.cli", *arguments)
        print(f"{name}: {seconds:.2f} s, peak {peak:.2f} GB", flush=True)
    print(
        f"Census model: {model.stat().st_size / 1e6:.1f} MB, loads in "
        f"{timed(ec.load, model, repeats=2)[1]:.2f} s"
    )
