"""The members beside each other, and the ways to blend them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS
from ensemble_core.models.families import BASELINE, BLEND


def leaderboard(
    scores: pd.DataFrame, slots: Mapping[str, int] | None = None, plain: str = ""
) -> go.Figure:
    """Draw `Ensemble.leaderboard`. `slots` gives each member's place in the palette, and `plain`
    says what a forecast is compared with."""
    found = scores.iloc[:, 0]
    members = found.drop([BASELINE, BLEND], errors="ignore")
    palette = theme.colours(slots or {name: at for at, name in enumerate(members.index)})
    is_higher = found.iloc[0] > found.iloc[-1]
    metric = METRICS.get(found.name) or Metric(float, name=found.name, higher_is_better=is_higher)
    trace = theme.bars(found, metric.title, [palette[name] for name in found.index])
    trace |= {
        "text": [metric.show(one) for one in found],
        "textposition": "outside",
        "cliponaxis": False,
    }
    says = (
        f"{members.index[0]} is the best single model: {metric.title} "
        f"{metric.show(members.iloc[0])}, "
        f"against {metric.show(found[BASELINE])} with {plain or 'no model'}."
    )
    form = {"tickformat": ".0%"} if metric.is_share else {}
    x = axis(
        f"{metric.title} ({metric.direction})",
        range=[min(0, found.min()), max(0, found.max()) * 1.15],
        **form,
    )
    return figure([trace], x, theme.rows_axis(found.index), says)


def draw_weight_sweep(curves: pd.DataFrame) -> go.Figure:
    palette, now, sign = (
        theme.colours(curves.attrs["slots"]),
        curves.attrs["now"],
        curves.attrs["sign"],
    )
    names, values, grid = list(curves.columns), curves.to_numpy(), curves.index.to_numpy()
    traces = [
        theme.line(grid, line, name, palette[name], line={"shape": "spline"})
        for name, line in zip(names, values.T, strict=True)
    ]
    marks = theme.dots(
        curves.attrs["shares"], [now] * len(names), "now", [palette[name] for name in names], 11
    )
    losses, loss = sign * values, sign * now
    share, member = np.unravel_index(np.nan_to_num(losses, nan=np.inf).argmin(), losses.shape)
    says = "Dots mark the weights now. No single weight can improve the score by much."
    if losses[share, member] < loss - 0.001 * abs(loss):
        says = (
            f"Dots mark the weights now. Moving {names[member]} to {grid[share]:.0%} would score "
            f"about {theme.scored(curves, values[share, member])}."
        )
    if rows := curves.attrs["sampled"]:
        says += f" Drawn from {rows:,} rows."
    # One poor model's curve would flatten the rest, so show the part near the best.
    low = min(losses[share, member], loss)
    high = max(np.median(losses.max(axis=0)), loss + (loss - low) / 2, low + 0.01 * abs(low))
    y = theme.score_axis(curves, range=sorted([sign * (low - (high - low) * 0.08), sign * high]))
    return figure(
        [*traces, marks], axis("one model's share", tickformat=".0%", range=[-0.04, 1.02]), y, says
    )


def draw_error_correlation(matrix: pd.DataFrame) -> go.Figure:
    first, second = np.unravel_index(matrix.fillna(1).to_numpy().argmin(), matrix.shape)
    says = (
        f"{matrix.index[first]} and {matrix.index[second]} make the least similar mistakes "
        f"({matrix.iloc[first, second]:.2f}, where 1 is the same). "
        "Blending gains most from such pairs."
    )
    cells = theme.heatmap(matrix, texttemplate="%{z:.2f}", hoverinfo="z")
    return figure(
        [cells],
        theme.named_axis(matrix.index, most=15, tickangle=-35),
        theme.rows_axis(matrix.index, most=15),
        says,
    )


def ladder(table: pd.DataFrame, chosen: str | None = None) -> go.Figure:
    """Draw `Ensemble.ladder()`. Whiskers show each method's gap from the best member."""
    scores, sign = table.iloc[:, 0], table.attrs["sign"]
    worse, better = table["gain"] - table["low"], table["high"] - table["gain"]
    errors = theme.whiskers(worse if sign > 0 else better)
    errors |= {"symmetric": False, "arrayminus": (better if sign > 0 else worse).to_numpy()}
    colours = [theme.BLENDED if name == chosen else theme.NEUTRAL for name in table.index]
    points = theme.dots(
        scores, range(len(table)), "score", colours, 12, error_x=errors, hoverinfo="x"
    )
    best = table["loss"].idxmin()
    verdict = "and clearly beats" if table.loc[best, "low"] > 0 else "but does not clearly beat"
    says = (
        f"{best} scores best, {verdict} the best model alone (the dotted line). "
        "A method whose whisker crosses that line could be level with it."
    )
    if table.loc[best, "gain"] <= 0:
        says = "No method beats the best model alone (the dotted line)."
    rival = theme.upright(scores.iloc[0] + sign * table["gain"].iloc[0])
    return figure(
        [points],
        theme.score_axis(table),
        theme.rows_axis(table.index, most=40),
        says,
        shapes=[rival],
    )


def draw_winners(losses: pd.DataFrame) -> go.Figure:
    palette = theme.colours(losses.attrs["slots"])
    behind = losses.div(losses.min(axis=1).clip(lower=1e-12), axis=0) - 1
    widest = float(np.clip(2 * np.median(behind), 0.05, 3))
    traces = [
        theme.dots(
            behind[name].clip(upper=widest),
            range(len(losses)),
            name,
            palette[name],
            11,
            hovertext=behind[name].map("{:+.0%}".format).tolist(),
            hoverinfo="text+name",
        )
        for name in losses
    ]
    won = losses.idxmin(axis=1).value_counts()
    says = (
        f"The dot at zero wins its band. {won.index[0]} wins {won.iloc[0]} of {len(losses)}. "
        "Dots at the right edge may be further behind."
    )
    x = axis("extra loss over the winner", tickformat=".0%", range=[-0.06 * widest, 1.05 * widest])
    return figure(traces, x, theme.rows_axis(losses.index, losses.index.name, 22), says)


def draw_layers(nodes: pd.DataFrame) -> go.Figure:
    palette, layers = theme.colours(nodes.attrs["slots"]), nodes.groupby("layer")
    x, y = (
        nodes["layer"].to_numpy(),
        ((layers.cumcount() + 0.5) / layers["layer"].transform("size")).to_numpy(),
    )
    gaps = x[None] - x[:, None]
    is_joined = (gaps == 1) | ((gaps > 1) & (x[None] < x.max()) & nodes.attrs["restack"])
    ends = np.array(
        [[(x[a], y[a]), (x[b], y[b]), (np.nan, np.nan)] for a, b in np.argwhere(is_joined)]
    )
    links = theme.line(
        ends[..., 0].ravel(), ends[..., 1].ravel(), "links", theme.FAINT, 1, hoverinfo="skip"
    )
    colours = [
        palette[one.model] if one.layer in (0, x.max()) else theme.NEUTRAL
        for one in nodes.itertuples()
    ]
    labels = [
        text(one.model, 14)
        + ("" if np.isnan(one.score) else f"<br><b>{theme.scored(nodes, one.score)}</b>")
        for one in nodes.itertuples()
    ]
    points = theme.dots(x, y, "models", colours, 14, hoverinfo="skip")
    points |= {
        "mode": "markers+text",
        "text": labels,
        "textposition": "top center",
        "textfont": {"size": 12},
    }
    sign = nodes.attrs["sign"]
    best = sign * (sign * nodes["score"][x == 0]).min()
    says = (
        f"{nodes.attrs['title']} goes from {theme.scored(nodes, best)} for the best member to "
        f"{theme.scored(nodes, nodes['score'].iloc[-1])}."
    )
    titles = ["Members", *(f"Layer {depth}" for depth in range(1, x.max())), ""]
    axes = (
        theme.named_axis(titles, range=[-0.5, x.max() + 0.4]),
        axis(visible=False, range=[1, -0.08]),
    )
    return figure([links, points], *axes, says)
