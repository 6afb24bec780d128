"""Training for a metric, and ranges beside MAPIE's conformalised quantile boosting."""

from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor
from sklearn import metrics

import ensemble_core as ec
from benchmarks.measure import timed
from benchmarks.training import train_and_test

PRICES = {
    "tables/ames_housing": "SalePrice",
    "tables/california_housing": "median_house_value",
    "more-tables/saratogahouses": "price",
}
LARGE = {
    "tables/california_housing": "median_house_value",
    "more-tables/cps1988": "wage",
    "more-tables/hotel_rates": "avg_price_per_room",
    "more-tables/computers": "price",
}
MEASURES = {
    "mape": metrics.mean_absolute_percentage_error,
    "rmsle": metrics.root_mean_squared_log_error,
}


def split(options, name, target):
    return train_and_test(pd.read_csv(options.data / f"{name}.csv.gz"), target, "regression")


def peer_ranges(train, test, target):
    both = pd.concat([train, test]).drop(columns=target)
    both = both.apply(
        lambda one: pd.factorize(one, sort=True)[0] if one.dtype == "str" else one
    ).to_numpy()
    learning, y = int(0.8 * len(train)), train[target].to_numpy()
    peer = ConformalizedQuantileRegressor(
        LGBMRegressor(objective="quantile", alpha=0.5, n_estimators=300, verbosity=-1), 0.9
    )
    peer.fit(both[:learning], y[:learning]).conformalize(both[learning : len(train)], y[learning:])
    return peer.predict_interval(both[len(train) :])[1][..., 0].T


def run(options, _):
    # The new rows are a random draw, so that is how the training rows are split too.
    fit = partial(ec.fit, test_size=0, split=ec.Split("random"))
    for name, target in PRICES.items():
        train, test = split(options, name, target)
        usual = fit(train, target).predict(test)
        gains = {
            metric: 1
            - measure(test[target], fit(train, target, metric=metric).predict(test))
            / measure(test[target], usual)
            for metric, measure in MEASURES.items()
        }
        print(
            f"{name}: "
            + ", ".join(f"{metric} {gain:.1%} better" for metric, gain in gains.items()),
            flush=True,
        )
    for name, target in LARGE.items():
        train, test = split(options, name, target)
        model, fitting = timed(fit, train, target)
        ranging, y = timed(model.predict_range, test[:1])[1], test[target].to_numpy()
        low, high = model.predict_range(test).to_numpy().T
        covered = pd.Series((low <= y) & (y <= high))
        thirds = covered.groupby(pd.qcut(model.predict(test), 3)).mean()
        their_low, their_high = peer_ranges(train, test, target)
        theirs = np.mean((their_low <= y) & (y <= their_high))
        print(
            f"{name}: covers {covered.mean():.1%}, worst third {thirds.min():.1%}; MAPIE "
            f"{theirs:.1%}; {1 - np.mean(high - low) / np.mean(their_high - their_low):.0%} "
            f"narrower; {ranging / fitting:.0%} more fitting time",
            flush=True,
        )
