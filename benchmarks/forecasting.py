"""Forecasts beside statsforecast and mlforecast, and on many series."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ensemble_core as ec
from benchmarks.measure import in_process

WINDOWS = 3
# The series, the time, the steps ahead, the step as pandas names it, and the season.
SETS = {
    "walmart_weekly": ("Store", "Date", 8, "W-FRI", 52),
    "texas_home_sales": ("city", "month", 6, "MS", 12),
    "bike_rides_daily": ("kind", "dteday", 14, "D", 7),
    "hotel_takings": ("State", "Date", 4, "QS", 4),
}


def run(options, scratch):
    warnings.simplefilter("ignore", UserWarning)
    ratios = []
    for name, (series, when, ahead, step, season) in SETS.items():
        table = pd.read_csv(options.data / "series" / f"{name}.csv.gz", parse_dates=[when])
        table = table[[series, when, table.columns[-1]]].set_axis(["unique_id", "ds", "y"], axis=1)
        ours, covered, seconds = _ours(table, ahead)
        says = f"{name}: MAE {ours:.5g} in {seconds:.1f} s a window; ranges hold {covered:.0%}"
        if options.forecasters:
            table.to_csv(path := scratch / "series.csv", index=False)
            side = Path(__file__).with_name("forecasters_side.py")
            found = in_process(options.forecasters, side, path, ahead, step, season, WINDOWS)[0]
            peers = json.loads(found)
            ratios.append(ours / peers["average"])
            says += f"; {ratios[-1]:.3f} of the peers' average; {peers}"
        print(says, flush=True)
    if ratios:
        print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.3f}")
    said, _, peak = in_process(sys.executable, "-m", "benchmarks.forecasting")
    print(f"{said.strip()}, and {peak:.1f} GB")


def _ours(table, ahead):
    times, found = np.sort(table["ds"].unique()), []
    split = ec.Split("time", "ds", series="unique_id", ahead=ahead)
    started = time.perf_counter()
    for window in range(1, WINDOWS + 1):
        model = ec.fit(table[table["ds"] < times[-window * ahead]], "y", split=split, metric="mae")
        found.append(model.forecast().merge(table))
    seconds = (time.perf_counter() - started) / WINDOWS
    found = pd.concat(found)
    covered = found["y"].between(found["low"], found["high"]).mean()
    return (found["prediction"] - found["y"]).abs().mean(), covered, seconds


def many_series(count=3000, days=730):
    random = np.random.default_rng(0)
    waves = 1 + 0.3 * np.sin(np.arange(days) * 2 * np.pi / [[7], [365]])
    promo = random.random((count, days)) < 0.1
    rates = random.lognormal(2, 1, (count, 1)) * waves.prod(axis=0) * (1 + promo / 2)
    index = pd.MultiIndex.from_product(
        [[f"item {number}" for number in range(count)], pd.date_range("2022-01-01", periods=days)],
        names=["item", "date"],
    )
    table = pd.DataFrame({"promo": promo.ravel(), "units": random.poisson(rates).ravel()}, index)
    started = time.perf_counter()
    split = ec.Split("time", "date", series="item", ahead=14)
    ec.fit(table.reset_index(), "units", split=split).forecast()
    print(f"{count:,} series of {days} days: {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    many_series()
