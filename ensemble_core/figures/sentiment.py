"""The sentiment lab's charts."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import signed
from ensemble_core.figures import theme
from ensemble_core.figures.explain import pooled, steps
from ensemble_core.figures.theme import axis, figure
from ensemble_core.sentiment.classifier import Reading, chance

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


def word_waterfall(reading: Reading, positive: object, *, top: int = 7) -> go.Figure:
    moves = pooled(reading.contributions.to_frame("move"), reading.contributions, top, "terms")[
        "move"
    ]
    says = (
        f"The terms add up to log odds of {signed(reading.log_odds)}: a "
        f"{chance(reading.log_odds):.0%} chance of {positive}."
    )
    return steps(("Start", reading.bias), moves, "Output", f"log odds of {positive}", says)
