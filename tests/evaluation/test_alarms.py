"""Each check both ways: trouble is found nine times in ten, and its absence once in twenty."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from tests.helpers import noise, reopened

SEEDS = range(20)
TAILS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "heavy": lambda random, rows: random.standard_t(2.5, rows),
    "skewed": lambda random, rows: random.lognormal(0, 1, rows) - np.exp(0.5),
}
every_tail = pytest.mark.parametrize("tail", TAILS)


def linear(table, **options):
    return ec.fit(table, "y", **{"models": ec.Linear(), "split": ec.Split()} | options)


def is_usual(found):
    return np.mean(found) >= 0.9


def is_rare(found):
    return np.mean(found) <= 0.05


def shops(seed, rows, tail="normal", scale=lambda table: 1):
    random = np.random.default_rng(seed + 1000)
    table = noise(rows, 6, seed).assign(shop=random.choice(list("ABCDEF"), rows))
    if tail == "classes":
        chances = 1 / (1 + np.exp(1 - 1.5 * table["x1"]))
        return table.assign(y=np.where(random.random(rows) < chances, "yes", "no"))
    return table.assign(y=table["x1"] + TAILS[tail](random, rows) * scale(table))


@every_tail
def test_weak_spots_and_unequal_groups(tail):
    def tripled(table):
        return np.where(table["shop"] == "A", 3, 1)

    calm = [linear(shops(seed, 600, tail)) for seed in SEEDS]
    assert is_rare([len(model.weak_spots()) > 0 for model in calm])
    for measure in ("rmse", "bias"):
        assert is_rare([measure in model.groups("shop").attrs["differ"] for model in calm])
    uneven = [linear(shops(seed, 600, tail, tripled)) for seed in SEEDS]
    assert is_usual(["shop is A" in set(model.weak_spots()["slice"]) for model in uneven])
    assert is_usual(["rmse" in model.groups("shop").attrs["differ"] for model in uneven])


def test_a_groups_rows_erring_together_is_no_weak_spot_and_no_drift():
    def people(seed, count, visits=10):
        random = np.random.default_rng(seed)
        each = noise(count, 5, seed).assign(own=2 * random.normal(size=count))
        table = each.loc[each.index.repeat(visits)].rename_axis("person").reset_index()
        table["x4"] = random.normal(size=len(table))
        return table.assign(y=table["x0"] + table.pop("own") + random.normal(size=len(table)))

    models = [linear(people(seed, 100), split=ec.Split("group", "person")) for seed in SEEDS]
    assert is_rare([len(model.weak_spots()) > 0 for model in models])
    for size in ((60, 10), (30, 40)):
        checks = [model.check(people(seed + 99, *size)) for seed, model in enumerate(models)]
        assert is_rare([check.status == "failed" for check in checks])


@cache
def shop_model(tail, seed):
    return reopened(linear(shops(seed, 1500, tail)))


def checks(tail, rows, change=lambda table: table):
    return [
        shop_model(tail, seed % 4).check(change(shops(50 + seed, rows, tail))) for seed in SEEDS
    ]


@pytest.mark.parametrize("tail", [*TAILS, "classes"])
@pytest.mark.parametrize("rows", [60, 3000])
def test_fresh_rows_pass(tail, rows):
    found = checks(tail, rows)
    assert is_rare([check.status == "failed" for check in found])
    assert rows < 100 or is_usual([check.passed for check in found])


@pytest.mark.parametrize("tail", ["heavy", "classes"])
@pytest.mark.parametrize("rows", [60, 150, 400])
def test_a_useless_model_is_not_green(tail, rows):
    found = checks(tail, rows, lambda table: table.assign(y=np.roll(table["y"], 1)))
    assert np.mean([check.passed for check in found]) <= 0.1


def test_a_few_impossible_values_are_found():
    def slipped(table):
        return table.assign(x3=table["x3"].mask(table.index % 25 == 0, 1000))

    assert is_usual([check.drift.loc["x3", "drifted"] for check in checks("normal", 1000, slipped)])


@every_tail
def test_three_times_the_error_is_found(tail):
    def tripled(table):
        return table.assign(y=3 * table["y"] - 2 * table["x1"])

    assert is_usual([check.got_worse for check in checks(tail, 100, tripled)])


@pytest.mark.parametrize("tail", [*TAILS, "classes"])
def test_one_shop_that_changes_is_named(tail):
    def changed(table):
        moved = "yes" if tail == "classes" else table["y"] - 5
        return table.assign(y=table["y"].mask(table["shop"] == "C", moved))

    found = checks(tail, 400 if tail == "classes" else 90, changed)
    assert is_usual(["Where shop is C" in repr(check) and not check.passed for check in found])


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table["x3"] + 1,
        lambda table: table["x3"] * 3,
        lambda table: table["x3"].mask(table.index % 3 == 0),
    ],
)
def test_a_shifted_column_is_found_in_sixty_rows(change):
    found = checks("normal", 60, lambda table: table.assign(x3=change(table)))
    assert is_usual([check.drift.loc["x3", "drifted"] for check in found])


def seasons(seed, start, days):
    random = np.random.default_rng(seed)
    dates = pd.date_range(start, periods=days).repeat(4)
    warmth = 10 * np.cos(dates.dayofyear.to_numpy() / 58) + random.normal(0, 2, len(dates))
    table = noise(len(dates), 2, seed).assign(
        date=dates,
        year=dates.year,
        month=dates.month_name(),
        weekday=dates.dayofweek,
        warmth=warmth,
        shop=np.tile(list("ABCD"), days),
    )
    return table.assign(y=warmth + table["x0"] + random.normal(size=len(table)))


@cache
def seasonal_model(days):
    return reopened(linear(seasons(0, "2021-01-01", days), split=ec.Split("time", "date")))


@pytest.mark.parametrize("days", [14, 45, 200, 365, 500])
@pytest.mark.parametrize("learnt", [365, 730])
def test_that_time_has_moved_on_is_no_drift_but_a_real_shift_is(learnt, days):
    model = seasonal_model(learnt)
    for seed in range(1, 5):
        start = pd.Timestamp("2021-01-01") + pd.Timedelta(days=learnt + 80 * (seed - 1))
        later = seasons(seed, start, days).drop(columns="y")
        drift = model.check(later.assign(x1=later["x1"] + 1.5)).drift
        # With one year to learn from, the year had only one value.
        assert set(drift.index[drift["drifted"]]) == {"x1", *["year"] * (learnt == 365)}
    broken = later.assign(warmth=later["warmth"] * 1.8 + 60, month=None)
    assert model.check(broken).drift.loc[["warmth", "month"], "drifted"].all()


def test_a_sample_of_the_training_time_has_not_shifted():
    assert (
        seasonal_model(365).check(seasons(1, "2021-01-01", 365).sample(300, random_state=0)).passed
    )


def test_a_column_that_changed_once_is_still_watched():
    table = seasons(0, "2021-01-01", 400)
    is_late = table.index > 800
    table = table.assign(price=np.where(is_late, 12, 10), plan=np.where(is_late, "new", "old"))
    model = linear(table, split=ec.Split("time", "date"))
    later = seasons(1, "2022-02-05", 200).drop(columns="y")
    assert model.check(later.assign(price=12, plan="new")).passed
    drift = model.check(later.assign(price=1200, plan="other")).drift
    assert set(drift.index[drift["drifted"]]) == {"price", "plan"}


def test_one_shop_that_fails_only_lately_is_found():
    later = seasons(1, "2023-01-01", 240)
    later.loc[(later["shop"] == "B") & (later["date"] > "2023-08-14"), "y"] -= 6
    assert "shop is B and date is 2023-08" in repr(seasonal_model(730).check(later))
