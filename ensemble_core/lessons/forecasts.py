"""Three forecasts of one industry's unemployment, and their average."""

import numpy as np
import pandas as pd

from ensemble_core.series.calendar import Season
from ensemble_core.series.projection import project
from ensemble_core.tables.examples import example

AHEAD = 12
YEARS = tuple(range(2004, 2010))
SEASONS = (Season("year", 12, 12),)


def series() -> pd.DataFrame:
    """By month and industry."""
    return example("jobs").pivot(index="month", columns="industry", values="unemployed")


def forecasts(table: pd.DataFrame, industry: str, year: int) -> pd.DataFrame:
    """Two years of history, and then a year as it happened and as it was forecast."""
    past = table[table.index.year < year]
    found = project(past.to_numpy(float).T, SEASONS, np.arange(1, AHEAD + 1), AHEAD)
    place = table.columns.get_loc(industry)
    season, trend = (offsets[place] for offsets in found.offsets[:2])
    members = pd.DataFrame(
        {
            "Last year again": found.plain[1][place],
            "The last value": found.plain[0][place],
            "Smoothing": found.level[place] + season + trend,
        },
        table.index[len(past) : len(past) + AHEAD],
    )
    actual = table[industry][len(past) - 24 : len(past) + AHEAD].rename("thousands out of work")
    return pd.concat([actual, members, members.mean(axis=1).rename("average")], axis=1)


def misses(table: pd.DataFrame) -> pd.Series:
    return table.iloc[:, 1:].sub(table.iloc[:, 0], axis=0).abs().mean()
