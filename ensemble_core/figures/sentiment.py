"""The sentiment lab's charts."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.figures import theme
from ensemble_core.figures.explain import pooled, steps
from ensemble_core.figures.theme import axis, figure
from ensemble_core.sentiment.classifier import TextExplanation, chance

ACCURACY = axis("held-out accuracy", tickformat=".0%")


def trade_off(grid: pd.DataFrame, now: tuple[int, float]) -> go.Figure:
    """Each point's `customdata` is its line of the grid."""
    best = grid[grid["is_best"]]
    is_now = (grid["min_count"] == now[0]) & (grid["polarity_cutoff"] == now[1])
    hover = [
        f"minimum count {one.min_count}, cutoff {one.polarity_cutoff}<br>{one.words:,} words, "
        f"{one.accuracy:.1%}"
        for one in grid.itertuples()
    ]
    colours = np.select(
        [is_now, grid["is_best"]], [theme.RAISES, theme.BLENDED], theme.NEUTRAL
    ).tolist()
    sizes = np.select([is_now, grid["is_best"]], [16, 12], 8).tolist()
    points = theme.dots(
        grid["reviews_a_second"],
        grid["accuracy"],
        "nets",
        colours,
        sizes,
        customdata=list(grid.index),
        hovertext=hover,
        hoverinfo="text",
    )
    front = theme.line(
        best["reviews_a_second"], best["accuracy"], "best", theme.BLENDED, 1.5, hoverinfo="skip"
    )
    top = best.iloc[-1]
    says = (
        "Purple nets are the best trade-offs; the most accurate has cutoff "
        f"{top['polarity_cutoff']} and "
        f"minimum count {top['min_count']}. Picking by these scores flatters a little. Click a "
        "point to use it."
    )
    return figure(
        [front, points],
        axis("reviews a second, measured", type="log", dtick="D2", tickformat="~s"),
        ACCURACY,
        says,
    )


def race(curves: dict[str, pd.DataFrame]) -> go.Figure:
    """Accuracy against training time. In the same time, a faster net has read more."""
    budget = min(curve["seconds"].iloc[-1] for curve in curves.values())
    traces, reached = [], []
    for (name, curve), colour in zip(
        curves.items(), (theme.LOWERS, theme.RAISES, theme.BLENDED), strict=False
    ):
        traces.append(theme.line(1000 * curve["seconds"], curve["accuracy"], name, colour))
        read, accuracy = (
            np.interp(budget, curve["seconds"], one) for one in (curve.index, curve["accuracy"])
        )
        reached.append(f"{name} has read {read:,.0f} reviews and scores {accuracy:.1%}")
    says = f"After {1000 * budget:.2g} ms, {'; '.join(reached)}."
    return figure(
        traces,
        axis("training time (ms)"),
        ACCURACY,
        says,
        legend=True,
        shapes=[theme.upright(1000 * budget)],
    )


def learning_curve(curve: pd.DataFrame) -> go.Figure:
    accuracy = curve["accuracy"]
    near = accuracy.index[accuracy >= accuracy.iloc[-1] - 0.02][0]
    says = (
        f"The net ends at {accuracy.iloc[-1]:.1%}, and is first within 2 points of that after "
        f"{near:,} reviews."
    )
    return figure(
        [theme.line(curve.index, accuracy, "accuracy", theme.BLENDED, 3)],
        axis("reviews read"),
        ACCURACY,
        says,
    )


def word_waterfall(reading: TextExplanation, *, top: int = 7) -> go.Figure:
    moves = pooled(reading.contributions.to_frame("move"), reading.contributions, top, "terms")[
        "move"
    ]
    says = (
        f"Together the terms make it {chance(abs(reading.log_odds)):.0%} sure that this is "
        f"{'positive' if reading.log_odds > 0 else 'negative'}."
    )
    return steps(("Start", reading.bias), moves, "Output", "log odds of positive", says)


def answering(table: pd.DataFrame, sureness: float) -> go.Figure:
    now = table.loc[sureness]
    says = (
        f"It answers {now['answered']:.0%} of held-out reviews, and is right on "
        f"{now['accuracy']:.1%} of those."
        if now["answered"]
        else "It is never this sure of a held-out review."
    )
    traces = [
        theme.line(table["answered"], table["accuracy"], "accuracy", theme.NEUTRAL),
        theme.dots([now["answered"]], [now["accuracy"]], "now", theme.BLENDED, 14),
    ]
    return figure(
        traces,
        axis("reviews answered", tickformat=".0%", range=[0, 1.03]),
        axis("right", tickformat=".0%"),
        says,
    )


def themes(table: pd.DataFrame) -> go.Figure:
    """Each bar's `customdata` is its phrase's column."""
    traces = [
        theme.bars(
            sign * table[name],
            name,
            colour,
            customdata=list(table.index),
            text=table[name].tolist(),
            textposition="outside",
            cliponaxis=False,
            hoverinfo="text+name",
        )
        for name, sign, colour in (
            ("negative reviews", -1, theme.LOWERS),
            ("positive reviews", 1, theme.RAISES),
        )
    ]
    x = axis(showticklabels=False, showgrid=False)
    return figure(
        traces,
        x,
        theme.rows_axis(table["phrase"]),
        "How many reviews use each phrase. Click one to read examples.",
        legend=True,
        barmode="relative",
    )
