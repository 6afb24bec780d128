"""Guess the coming values of a column that is known ahead, until the user gives them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.history import window_steps
from ensemble_core.dataset.panel import Panel
from ensemble_core.series.calendar import Season

NO_LABEL = -9.0  # Among labels a blank is a value, as it is on a day with no holiday.
RELIABLE = 0.97
RECENT_STEPS = 100


def plan_of(
    panel: Panel, column: Column, codes: np.ndarray, seasons: Sequence[Season], ahead: int
) -> tuple[np.ndarray, bool]:
    """Shaped (3, series, steps): the guess, and a low and a high value that could come instead.
    Also whether the guess is sure."""
    shape = (3, panel.series.max() + 1, ahead)
    if not panel.is_fixed(column.name) and (coming := panel.by_calendar(codes, ahead)) is not None:
        return np.broadcast_to(coming, shape), True
    is_label = column.kind == "category"
    codes = np.nan_to_num(codes, nan=NO_LABEL) if is_label else codes
    table = pd.DataFrame(panel.spread_out(codes, min(panel.length, window_steps(seasons))).T)
    guess, held, is_sure = _by_the_best_rule(table, seasons, ahead)
    plan = np.broadcast_to(guess, shape).copy()
    if held < RELIABLE:
        recent = table[-RECENT_STEPS:]
        for place, (share, way) in enumerate([(0.03, "lower"), (0.97, "higher")], 1):
            plan[place] = recent.quantile(share, interpolation=way).to_numpy()[:, None]
    return np.where(is_label & (plan == NO_LABEL), np.nan, plan), is_sure


def _by_the_best_rule(
    table: pd.DataFrame, seasons: Sequence[Season], ahead: int
) -> tuple[np.ndarray, float, bool]:
    """As last time, as usual, or as last season. With the share of steps for which that held."""
    last = table.ffill()
    latest = last.to_numpy()[-1:].T
    usual = last.quantile(0.5, interpolation="lower").to_numpy()
    rules = [(last.shift(ahead), latest), (0 * last + usual, usual[:, None])]
    for season in (season for season in seasons if season.lag + ahead < len(table)):
        again = last.to_numpy()[len(last) - season.lag + np.arange(ahead) % season.lag].T
        rules.append((last.shift(season.lag), again))
    held = [
        (said == table).to_numpy().sum() / max(1, (said.notna() & table.notna()).to_numpy().sum())
        for said, _ in rules
    ]
    best = int(np.argmax(held))
    guess = np.where(np.isnan(rules[best][1]), latest, rules[best][1])
    return guess, float(held[best]), bool(held[best] == 1)
