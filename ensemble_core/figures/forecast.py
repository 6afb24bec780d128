"""A forecast after its history, and its errors beside the plain guess's."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import percent, rough
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure
from ensemble_core.pipeline.ranges import USUAL_COVERAGE

SHOWN_SERIES = 14


def _times(index: pd.Index) -> np.ndarray:
    return np.asarray(index.astype("str") if index.dtype.kind == "M" else index)


def path(table: pd.DataFrame, at_rest: pd.DataFrame | None = None) -> go.Figure:
    """Draw `Future.path`. During a drag, the axis stays as it was `at_rest`."""
    facts = table.attrs
    is_ahead = table["prediction"].notna()
    past, ahead = table[~is_ahead], table[is_ahead]
    # The forecast's line and band start from the latest value.
    start = past["actual"].dropna()[-1:]
    joined = pd.concat([pd.DataFrame(dict.fromkeys(ahead.columns, start)), ahead])
    times = _times(joined.index)
    edge: dict[str, Any] = {"line": {"width": 0}, "hoverinfo": "x+y"}
    traces = [
        theme.line(_times(past.index), past["actual"], "what happened", theme.NEUTRAL, 2),
        theme.line(times, joined["low"], "", theme.BLENDED, showlegend=False, **edge),
        theme.line(
            times,
            joined["high"],
            f"{percent(USUAL_COVERAGE)} range",
            theme.BLENDED,
            fill="tonexty",
            fillcolor=f"{theme.BLENDED}33",
            **edge,
        ),
        theme.line(times, joined["prediction"], "forecast", theme.BLENDED, 3),
    ]
    values = (table if at_rest is None else at_rest).to_numpy(float)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.08 * (high - low) or 1
    last, which = ahead.iloc[-1], f" for {facts['series']}" * bool(facts["series"])
    says = (
        f"In {facts['ahead']}, {facts['target']}{which} is forecast at "
        f"{rough(last['prediction'])}, and likely between "
        f"{rough(last['low'])} and {rough(last['high'])}."
    )
    y = axis(facts["target"], range=[low - margin, high + margin])
    return figure(traces, axis(), y, says, legend=True, hovermode="x")


def draw_by_step(table: pd.DataFrame) -> go.Figure:
    facts, ours = table.attrs, table["forecast"]
    marks: dict[str, Any] = {"mode": "lines+markers" if len(table) < 40 else "lines"}
    traces = [
        theme.line(table.index, table["plain guess"], facts["plain"], theme.NEUTRAL, **marks),
        theme.line(table.index, ours, "forecast", theme.BLENDED, 3, **marks),
    ]
    wins = int((ours < table["plain guess"]).sum())
    says = (
        f"The forecast misses by {rough(ours.iloc[0], 2)} at the first step and "
        f"{rough(ours.iloc[-1], 2)} at the last. It beats {facts['plain']} at {wins} of "
        f"{len(table)} steps."
    )
    x = axis(table.index.name, dtick=1 if len(table) < 20 else None)
    y = axis(f"average miss in {facts['target']}", rangemode="tozero")
    return figure(traces, x, y, says, legend=True)


def draw_by_series(table: pd.DataFrame) -> go.Figure:
    facts, shown = table.attrs, table[:SHOWN_SERIES]
    traces = [
        theme.bars(shown["forecast"], "forecast", theme.BLENDED),
        theme.bars(shown["plain guess"], facts["plain"], theme.NEUTRAL),
    ]
    wins = int((table["forecast"] < table["plain guess"]).sum())
    cut = f" Showing the {len(shown)} with the largest misses." * (len(shown) < len(table))
    says = f"The forecast beats {facts['plain']} for {wins:,} of {len(table):,} series.{cut}"
    x = axis(f"average miss in {facts['target']}")
    return figure(traces, x, theme.rows_axis(shown.index, table.index.name), says, legend=True)


def parts_and_average(table: pd.DataFrame, misses: pd.Series) -> go.Figure:
    """What happened, some members' forecasts of its end, and in the last column their average."""
    times, members = _times(table.index), table.columns[1:-1]
    colours = theme.colours({name: slot for slot, name in enumerate(members)})
    traces = [theme.line(times, table.iloc[:, 0], "what happened", theme.NEUTRAL, 2)]
    traces += [theme.line(times, table[name], name, colours[name], 2) for name in members]
    traces.append(theme.line(times, table.iloc[:, -1], "their average", theme.BLENDED, 4))
    each = ", ".join(f"{name} by {rough(misses[name], 2)}" for name in members)
    says = (
        f"Here the average misses by {rough(misses.iloc[-1], 2)}; {each}. It can never miss by "
        "more than they do on average."
    )
    return figure(traces, axis(), axis(table.columns[0]), says, legend=True)
