"""Attempts in a row, and two of them side by side."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import counted, format_number
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure
from ensemble_core.metrics.metric import Metric


def way_so_far(scores: pd.Series, rows: int, left_out: int, metric: Metric) -> go.Figure:
    """`scores` are by title, in order, and all on the same rows."""
    best = int(np.argmin(metric.sign * scores.to_numpy()))
    line = theme.line(
        np.arange(len(scores)),
        scores,
        metric.title,
        theme.BLENDED,
        mode="lines+markers",
        marker={"size": [13 if at == best else 7 for at in range(len(scores))]},
        hovertext=[theme.text(f"{title}: {metric.show(score)}") for title, score in scores.items()],
        hoverinfo="text",
    )
    says = (
        f"{metric.title} ({metric.direction}) on the {counted(rows, 'row')} that "
        f"{'both' if len(scores) == 2 else 'all of these'} scored."
    )
    says += f" {counted(left_out, 'attempt')} cannot be shown beside them." * bool(left_out)
    ticks = [title.removeprefix("Attempt ") for title in scores.index]
    y = axis(nticks=6, tickformat=".1%" if metric.is_share else None)
    return figure([line], theme.named_axis(ticks, most=14), y, says)


def differences(table: pd.DataFrame) -> go.Figure:
    """Draw `Comparison.where`."""
    facts, column = table.attrs, table.index.name
    first, second = table.columns[1:3]
    traces = [
        theme.dots(table[name], np.arange(len(table)), name, colour, 11, marker={"symbol": symbol})
        for name, colour, symbol in (
            (second, theme.NEUTRAL, "square"),
            (first, theme.BLENDED, "circle"),
        )
    ]
    links = [
        theme.guide(low, at, high, at)
        for at, (low, high) in enumerate(table[[first, second]].to_numpy())
        if np.isfinite([low, high]).all()
    ]
    says = f"How the gap between them varies with {column} could be chance."
    unusual = table[table["stands out"]].dropna()
    if len(unusual):
        gaps = (unusual[first] - unusual[second]).abs()
        scale, unit = (100, "%") if facts["is_share"] else (1, "")
        ours, theirs = (
            format_number(scale * unusual.loc[gaps.idxmax(), name]) + unit
            for name in (first, second)
        )
        says = f"They differ unusually where {column} is {gaps.idxmax()}: {ours} against {theirs}."
    names = [f"{level}  ({rows:,} rows)" for level, rows in table["rows"].items()]
    direction = "lower" if facts["sign"] > 0 else "higher"
    x = axis(
        f"{facts['title']} ({direction} is better)", tickformat=".0%" if facts["is_share"] else None
    )
    return figure(traces, x, theme.rows_axis(names, column, 44), says, legend=True, shapes=links)
