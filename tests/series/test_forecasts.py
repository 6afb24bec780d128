"""Forecasts of generated series, whose next values are known."""

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.dataset.panel import added_up
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.figures.report import report
from tests.helpers import reopened, run

AHEAD = 7
QUICK = [ec.LastSeason(), ec.Smoothing(), ec.Linear()]
pytestmark = pytest.mark.filterwarnings("ignore:The coming values", "ignore:To forecast on")


def shops(count=12, days=160, seed=0, walk=0.01, uplift=0.5):
    """A weekly pattern on a wandering level. A promotion adds half, and visitors follow sales."""
    rng = np.random.default_rng(seed)
    levels = (
        100 * rng.lognormal(size=(count, 1)) * np.exp(rng.normal(0, walk, (count, days)).cumsum(1))
    )
    promo = rng.random((count, days)) < 0.15
    week = 1 + 0.3 * np.sin(np.arange(days) * 2 * np.pi / 7)
    units = levels * week * (1 + uplift * promo) * rng.lognormal(0, 0.04, (count, days))
    index = pd.MultiIndex.from_product(
        [range(1, count + 1), pd.date_range("2024-01-01", periods=days)], names=["shop", "date"]
    )
    columns = {"promo": promo.astype(int), "visitors": 3 * units, "units": units}
    return pd.DataFrame({name: part.ravel() for name, part in columns.items()}, index).reset_index()


def cut(table, ahead=AHEAD):
    is_later = table["date"] >= np.sort(table["date"].unique())[-ahead]
    return table[~is_later], table[is_later].reset_index(drop=True)


def fit(table, ahead=AHEAD, **options):
    split = ec.Split("time", "date", series="shop", ahead=ahead)
    return ec.fit(table, "units", split=split, **{"models": QUICK} | options)


PAST, LATER = cut(shops())


@pytest.fixture(scope="module")
def model():
    return fit(PAST, models=None)


def test_it_forecasts_with_what_is_known_ahead_and_nothing_else(model):
    assert model.split.known == ("promo",) and not model.warnings
    rows = model.future_rows()
    pd.testing.assert_frame_equal(
        rows[["shop", "date"]], LATER[["shop", "date"]], check_dtype=False
    )
    found = model.forecast(rows.assign(promo=LATER["promo"]))
    assert list(found) == ["shop", "date", "prediction", "low", "high"]
    assert (found["prediction"] / LATER["units"] - 1).abs().mean() < 0.09
    np.testing.assert_allclose(model.predict(LATER.drop(columns="visitors")), found["prediction"])
    by_day = rows[["date"]].drop_duplicates()
    on, off = (model.forecast(by_day.assign(promo=flag))["prediction"] for flag in (1, 0))
    assert (on / off).mean() == pytest.approx(1.5, abs=0.12)
    assert "recent level" in model.importance().index[:2]


def test_folds_are_backtests_beside_last_seasons_values(model):
    scored = PAST.join(model.out_of_fold()[["fold"]], how="inner")
    ends = scored.groupby("fold")["date"].agg(["min", "max"])
    assert (ends["max"] - ends["min"]).dt.days.eq(AHEAD - 1).all()
    assert (PAST["date"].max() - ends["max"].max()).days == AHEAD
    week_before = PAST.groupby("shop")["units"].shift(7)[scored.index]
    expected = (week_before - scored["units"]).abs().mean()
    assert model.leaderboard.loc[["No model", "Last season"], "mae"].tolist() == pytest.approx(
        [expected] * 2
    )
    assert "last week's figures" in report(model.parts)


@pytest.mark.parametrize("fold", [1, 4])
def test_nothing_after_a_folds_origin_changes_its_predictions(model, fold):
    before = model.out_of_fold().query("fold == @fold").drop(columns="units")
    days = PAST.loc[before.index, "date"]
    noise = np.random.default_rng(fold).lognormal(size=len(PAST))
    changed = PAST.assign(
        units=PAST["units"].mask(PAST["date"] >= days.min(), 1000 * noise),
        visitors=PAST["visitors"].mask(PAST["date"] >= days.min(), noise),
        promo=PAST["promo"].mask(PAST["date"] > days.max(), 1 - PAST["promo"]),
    )
    after = fit(changed, models=None).out_of_fold()
    names = before.columns.drop("Blend with its final weights")
    pd.testing.assert_frame_equal(after.loc[before.index, names], before[names])


def test_ranges_widen_and_hold_at_each_step():
    past, later = cut(shops(250, 120, walk=0.05, uplift=0))
    found = fit(past).forecast(later.drop(columns="units"))
    is_held = later["units"].between(found["low"], found["high"]).groupby(found["date"]).mean()
    assert is_held.between(0.82, 0.97).all() and is_held.mean() == pytest.approx(0.9, abs=0.03)
    widths = ((found["high"] - found["low"]) / found["prediction"]).groupby(found["date"]).median()
    assert widths.iloc[-1] > 1.2 * widths.iloc[2] > 1.4 * widths.iloc[0]


@pytest.mark.parametrize(
    ("step", "period", "length"),
    [
        ("h", 24, 400),
        ("B", 5, 90),
        ("W-FRI", 52, 170),
        ("ME", 12, 70),
        ("QS", 4, 40),
        ("YS", 1, 40),
    ],
)
def test_steps_and_seasons_come_from_the_times(step, period, length):
    times = pd.date_range("1980-03-01", periods=length, freq=step)
    values = 5 * np.random.default_rng(0).normal(size=period)[np.arange(length) % period] - 2.0
    table = pd.DataFrame({"date": times, "units": values + np.arange(length) / length})
    split = ec.Split("time", "date", ahead=3)
    found = ec.fit(table[:-3], "units", split=split, models=QUICK).forecast()
    assert found["date"].tolist() == times[-3:].tolist()
    np.testing.assert_allclose(found["prediction"], table["units"][-3:], atol=0.4)


def test_a_year_and_a_month_are_spelt_on():
    months = pd.date_range("2015-01-01", periods=71, freq="MS")
    table = pd.DataFrame(
        {"year": months.year, "month": months.strftime("%b"), "y": months.month**2.0}
    )
    split = ec.Split("time", "year", within="month", ahead=2)
    found = ec.fit(table, "y", split=split, models=QUICK).forecast()
    assert found[["year", "month"]].to_numpy().tolist() == [[2020, "Dec"], [2021, "Jan"]]
    np.testing.assert_allclose(found["prediction"], [144, 1], atol=2)


def test_gaps_late_starts_and_zeros():
    table = PAST.sample(frac=0.85, random_state=0).query("shop != 2 or date > '2024-05-20'")
    table = table.query("shop != 3 or date < '2024-02-01'")
    table["units"] = table["units"].mask(
        (table["shop"] == 4) | (table["date"].dt.day_of_week == 6), 0
    )
    found = fit(table).forecast()
    assert set(found["shop"]) == set(range(1, 13)) - {3} and found.notna().all(axis=None)
    is_shut = (found["shop"] == 4) | (found["date"].dt.day_of_week == 6)
    assert found["prediction"][is_shut].mean() < 0.05 * found["prediction"][~is_shut].mean()


def test_rows_that_are_no_forecast_are_flagged(model):
    rows = LATER[:4].assign(shop=[1, 99, 1, 1])
    rows["date"] += pd.to_timedelta([0, 0, 30, -30], "D")
    found = model.predict_table(rows)
    assert found["prediction"].notna().all() and pd.isna(found["warning"][0])
    for says, warning in zip(
        ["no recent", "further", "no later"], found["warning"][1:], strict=True
    ):
        assert says in warning


def test_several_rows_a_step_stay_ordinary_and_can_be_added_up():
    halves = pd.concat([PAST, PAST]).assign(units=lambda table: table["units"] / 2)
    with pytest.warns(UserWarning, match="ordinary rows"):
        model = fit(halves.drop(columns="visitors"), models=[ec.Linear()])
    with pytest.raises(ec.InputError, match="no forecast"):
        model.forecast()
    totals = added_up(halves[halves["date"] != "2024-01-03"], "date", ("shop",), "units", "D")
    expected = PAST["units"].mask(PAST["date"] == "2024-01-03", 0)
    np.testing.assert_allclose(np.sort(totals["units"]), np.sort(expected))


@pytest.mark.parametrize("rows", [False, True])
def test_a_saved_model_forecasts_on(model, rows):
    opened = reopened(model, rows)
    pd.testing.assert_frame_equal(opened.forecast(), model.forecast())
    assert opened.parts.usefulness == model.parts.usefulness


def test_saving_says_what_it_holds_and_people_need_rows(model, tmp_path):
    with pytest.warns(UserWarning, match="holds each series' values"):
        model.save(tmp_path / "shops.ensemble")
    split = ec.Split("time", "date", series="patient", ahead=AHEAD)
    people = ec.fit(PAST.rename(columns={"shop": "patient"}), "units", split=split, models=QUICK)
    with pytest.raises(ec.InputError, match="rows=True"):
        to_bytes(people.parts)
    assert len(reopened(people, rows=True).forecast()) == len(LATER)


def test_the_commands_fit_and_forecast(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PAST.to_csv("past.csv", index=False)
    LATER.to_csv("plan.csv", index=False)
    options = ["--target", "units", "--time", "date", "--series", "shop", "--ahead", AHEAD]
    assert run("fit", "past.csv", *options, "--out", "m.ensemble") == 0
    assert "holds each series' values" in capsys.readouterr().out
    assert run("forecast", "m.ensemble", "plan.csv", "--out", "next.csv") == 0
    expected = model.forecast(LATER)["prediction"]
    np.testing.assert_allclose(pd.read_csv("next.csv")["prediction"], expected, 1e-3)


def test_ranges_allow_for_guessed_values_and_narrow_once_they_are_given(model):
    guessed, given = model.forecast(), model.forecast(LATER)
    assert LATER["units"].between(guessed["low"], guessed["high"]).mean() > 0.9
    assert (given["high"] - given["low"]).sum() < 0.7 * (guessed["high"] - guessed["low"]).sum()


def test_blank_labels_and_parts_of_the_date_are_planned_rightly():
    def with_calendar(table):
        dates = table["date"].dt
        event = np.where(dates.day_of_year % 23 == 0, "Fair", None)
        return table.assign(event=event, day=dates.day, name=dates.day_name())

    model = fit(with_calendar(PAST))
    rows, expected = model.future_rows(), with_calendar(LATER)
    assert rows["event"].isna().all()
    assert (
        rows[["day", "name"]].to_numpy().tolist() == expected[["day", "name"]].to_numpy().tolist()
    )


def test_a_plan_that_cannot_be_meant_is_refused_or_named(model):
    with pytest.raises(ec.InputError, match="different values of 'promo'"):
        model.forecast(LATER.rename(columns={"shop": "store"}))
    with pytest.warns(UserWarning) as caught:
        model.forecast(LATER.assign(promo=50, shop=LATER["shop"].replace(2, 99)))
    said = " ".join(str(warning.message) for warning in caught)
    assert "'promo' is far outside" in said and "Left out 7 rows" in said


@pytest.mark.parametrize(("step", "length"), [("D", 300), ("MS", 70)])
def test_midnights_in_a_time_zone_keep_their_dates(step, length):
    times = pd.date_range("2018-01-01", periods=length, freq=step, tz="Europe/Berlin")
    table = pd.DataFrame({"date": times, "units": np.arange(length) % 5 * 1.5})
    model = ec.fit(table[:-3], "units", split=ec.Split("time", "date", ahead=3), models=QUICK)
    assert model.forecast()["date"].tolist() == times[-3:].tz_localize(None).tolist()
    np.testing.assert_allclose(model.predict(table[-3:]), model.forecast()["prediction"])


def test_unfinished_months_are_not_added_up():
    rows = PAST[PAST["date"].between("2024-01-20", "2024-05-05")]
    assert added_up(rows, "date", (), "units", "M")["date"].dt.month.tolist() == [2, 3, 4]
    rows = PAST[PAST["date"] < "2024-06-01"]
    assert added_up(rows, "date", (), "units", "M")["date"].dt.month.tolist() == [1, 2, 3, 4, 5]


def test_a_slip_in_a_date_is_named_and_horizons_do_not_compare(model):
    slip = PAST[:1].assign(date=pd.Timestamp("2024-07-30"))
    with pytest.raises(ec.InputError, match="2024-07-30"):
        fit(pd.concat([PAST, slip], ignore_index=True))
    with pytest.raises(ec.InputError, match="further ahead"):
        ec.compare(fit(PAST, 3), model)


def test_one_persons_series_is_personal_too():
    table = PAST.query("shop == 1").drop(columns="shop").assign(patient="John Smith")
    model = ec.fit(table, "units", split=ec.Split("time", "date", ahead=3), models=QUICK)
    with pytest.raises(ec.InputError, match="rows=True"):
        to_bytes(model.parts)


@pytest.mark.parametrize("formulas", [{}, {"is early": "shop < 4"}])
def test_numbered_series_can_be_filtered_and_read_as_numbers(formulas):
    model = fit(PAST, where="shop < 11", formulas=formulas)
    found = reopened(model).forecast(LATER.query("shop < 11"))
    assert found["shop"].unique().tolist() == list(range(1, 11))
    np.testing.assert_allclose(model.predict(LATER.query("shop < 11")), found["prediction"])
