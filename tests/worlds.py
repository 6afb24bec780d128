"""Made-up tables whose future is known, in many shapes and spellings.

Each world also knows the best predictions that its past allows, or something close to them.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import brier_score_loss

import ensemble_core as ec

THING_NAMES = ["outlet", "unit_id", "Branch", "cow", "meter no", "a1", "client", "field"]
DATE_NAMES = ["stamp", "Datum", "as of", "b2"]
COUNTER_NAMES = ["round", "wave", "Week No", "c3"]
# By step: its pandas code, the steps in a season, and how else its dates may be spelt.
STEPS = {
    "day": ("D", 7, ["%Y%m%d", "%d %b %Y", "unix"]),
    "week": ("W-MON", 1, ["%G-W%V", "%Y%m%d", "counter", "year and week"]),
    "month": ("MS", 12, ["%YM%m", "%Y %b", "%Y%m", "year and month", "year and month name"]),
    "quarter": ("QS", 4, ["quarters", "year and quarter"]),
}


@dataclass
class World:
    about: str
    past: pd.DataFrame  # The target is "y".
    future: pd.DataFrame
    rival: np.ndarray  # Its predictions of the future: numbers, or chances.
    is_unclear: bool = False  # The table cannot say what new rows will be, so asking is right.


def measures(random, rows):
    values = random.normal(size=(rows, random.integers(2, 5))).round(3)
    signal = values @ random.normal(0, 1.2, values.shape[1])
    return pd.DataFrame(values).add_prefix("m"), signal


def labelled(random, codes):
    forms = [codes + 1, codes * 10 + 1000, np.char.add("N-", codes.astype(str))]
    return forms[random.integers(len(forms))]


def finished(random, about, table, expected, hidden, is_past, has_classes, **facts):
    """`expected` is what can be known of each row, and `hidden` what cannot, but for its noise."""
    if has_classes:
        centre, scale = expected.mean(), 1.5 / expected.std()
        y = random.random(len(table)) < expit((expected + hidden - centre) * scale)
        rival = expit((expected - centre) * scale / np.sqrt(1 + 0.4 * np.var(hidden) * scale**2))
        table = table.assign(y=np.where(y, "yes", "no"))
    else:
        table = table.assign(y=(200 + expected + hidden + random.normal(0, 1.5, len(table))))
        rival = 200 + expected
    past = table[is_past]
    order = random.choice(["as made", "shuffled", "reversed"])
    past = {"shuffled": past.sample(frac=1, random_state=0), "reversed": past[::-1]}.get(
        order, past
    )
    about = f"{about}, {order}{', classes' * has_classes}"
    return World(about, past.reset_index(drop=True), table[~is_past], rival[~is_past], **facts)


def plain_rows(random, has_classes, copies=False):
    rows, levels = random.integers(600, 1400), random.integers(3, 16)
    table, signal = measures(random, rows + 1500)
    codes = random.integers(levels, size=len(table))
    table[random.choice(THING_NAMES)] = labelled(random, codes)
    table["age"] = random.integers(18, 80, len(table))
    if random.random() < 0.5:
        days = pd.to_timedelta(np.arange(len(table)) // 2, "D")
        table[random.choice(DATE_NAMES)] = pd.Timestamp("2019-03-01") + days
    expected = signal + random.normal(0, 2, levels)[codes] + table["age"].to_numpy() / 15
    about = f"plain rows{' with copies' * copies}"
    world = finished(random, about, table, expected, 0, table.index < rows, has_classes)
    if copies:
        again = world.past.sample(frac=random.uniform(0.4, 1), random_state=1)
        world.past = pd.concat([world.past, again], ignore_index=True)
    return world


def copied_rows(random, has_classes):
    return plain_rows(random, has_classes, copies=True)


def repeated_things(random, has_classes):
    count = random.integers(120, 260)
    traits, signal = measures(random, count + 400)
    codes = np.repeat(np.arange(len(traits)), random.integers(3, 12, len(traits)))
    table = traits.iloc[codes].reset_index(drop=True)
    has_label = random.random() < 0.75
    if has_label:
        table += random.normal(0, random.choice([0, 0.1]), table.shape).round(3)
        table[random.choice(THING_NAMES)] = labelled(random, codes)
    else:
        table["trait"] = random.normal(size=len(traits)).round(4)[codes]
    table["reading"] = random.normal(size=len(table)).round(3)
    expected = signal[codes] + 2 * table["reading"].to_numpy()
    hidden = random.normal(0, 2.5, len(traits))[codes]
    about = f"{count} things{'' if has_label else ' with no label'}"
    is_past = codes < count
    return finished(random, about, table, expected, hidden, is_past, has_classes, is_unclear=True)


def spelt(random, steps, step):
    code, _, spellings = STEPS[step]
    dates = pd.date_range("2005-01-03", periods=steps.max() + 1, freq=code)[steps]
    spelling = str(random.choice(["dates", *spellings]))
    weeks = dates.isocalendar()
    several = {
        "counter": {random.choice(COUNTER_NAMES): steps + 1},
        "year and week": {"yr": weeks["year"].to_numpy(int), "wk": weeks["week"].to_numpy(int)},
        "year and month": {"Jahr": dates.year, "Monat": dates.month},
        "year and month name": {"year": dates.year, "month": dates.strftime("%b")},
        "year and quarter": {"year": dates.year, "quarter": dates.quarter},
    }
    single = {
        "dates": dates,
        "unix": dates.as_unit("s").astype("int64"),
        "quarters": dates.strftime("%Y Q") + dates.quarter.astype(str),
    }
    if spelling in several:
        return spelling, several[spelling]
    written = single[spelling] if spelling in single else dates.strftime(spelling)
    is_digits = spelling in ("%Y%m%d", "%Y%m")
    return spelling, {random.choice(DATE_NAMES): written.astype(int) if is_digits else written}


def over_time(random, has_classes, is_panel):
    step = str(random.choice(list(STEPS) if is_panel else ["day", "week"]))
    count = random.integers(15, 60) if is_panel else 1
    length = random.integers(40, 80) if is_panel else random.integers(500, 1000)
    series, steps = np.divmod(np.arange(count * (length + length // 8)), length + length // 8)
    table, signal = measures(random, len(steps))
    season = random.normal(0, 1.5, STEPS[step][1])[steps % STEPS[step][1]]
    walks = random.normal(0, random.choice([0, 0.4]) * is_panel, (count, steps.max() + 1))
    # The walk up to the last step of the past can be known, and the rest cannot.
    known = (walks * (np.arange(walks.shape[1]) < length)).cumsum(axis=1).ravel()
    hidden = walks.cumsum(axis=1).ravel() - known
    rise = random.choice([-1, 1]) * random.uniform(10, 40) * (not is_panel or random.random() < 0.4)
    levels = random.normal(0, 4 if has_classes else 12, count)[series]
    expected = signal + season + known + levels + rise * steps / length / (1 + 2 * has_classes)
    spelling, columns = spelt(random, steps, step)
    table = table.assign(**columns)
    if is_panel:
        table[random.choice(THING_NAMES)] = labelled(random, series)
    about = f"{count} series by {step}, as {spelling}: {list(table)[2:]}"
    return finished(random, about, table, expected, hidden, steps < length, has_classes)


def panel(random, has_classes):
    return over_time(random, has_classes, is_panel=True)


def one_series(random, has_classes):
    return over_time(random, has_classes, is_panel=False)


SHAPES = (plain_rows, panel, repeated_things, one_series, copied_rows, panel, one_series)


def world(seed):
    return SHAPES[seed % len(SHAPES)](np.random.default_rng(seed), has_classes=seed % 3 == 2)


def faults(world, **options):
    """What a fit gets wrong in a world. Nothing, if it holds."""
    with warnings.catch_warnings(action="ignore"):
        model = ec.fit(world.past, "y", **options)
        table = model.predict_table(world.future.drop(columns="y"))
    actual = world.future["y"]
    if model.target.classes:
        actual = actual == "yes"
        real, rival = (
            brier_score_loss(actual, chances) ** 0.5
            for chances in (table["probability_yes"], world.rival)
        )
        scored = model.out_of_fold()
        claimed = brier_score_loss(scored["y"] == "yes", scored["Blend"]) ** 0.5
        held = 0.9
    else:
        real, rival = (
            np.sqrt(np.mean((said - actual) ** 2)) for said in (table["prediction"], world.rival)
        )
        claimed = model.leaderboard.loc["Blend", "rmse"]
        held = actual.between(table["prediction_low"], table["prediction_high"]).mean()
    found = {
        f"scores {real:.3g}, where {rival:.3g} is possible": real > 1.3 * rival,
        f"claims {claimed:.3g}, and scores {real:.3g}": not claimed / 1.7 < real < 1.3 * claimed,
        f"90% ranges hold {held:.0%}": not 0.78 < held < 0.995,
        f"warns needlessly: {model.warnings}": model.warnings and not world.is_unclear,
        model.verdict.sentence(): model.verdict.word == "worse"
        and model.verdict.gain < -0.03 * claimed,
    }
    return [f"{model.split.describe()}: {fault}" for fault, is_there in found.items() if is_there]
