"""A look inside each family of model."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import format_number, listed, shortened, showing
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text
from ensemble_core.metrics.metric import Metric
from ensemble_core.models.inside import DrawnNode

SHOWN_INPUTS = 14


def tree(nodes: list[DrawnNode], colour: str, width: int = 30) -> go.Figure:
    """Drawn from left to right, which leaves room for long names. Yes is the upper branch."""
    heights, leaves = (
        np.zeros(len(nodes)),
        [at for at, node in enumerate(nodes) if not node.question],
    )
    heights[leaves] = range(len(leaves))
    for at in reversed(range(len(nodes))):
        if nodes[at].question:
            heights[at] = np.mean(
                [heights[child] for child, node in enumerate(nodes) if node.parent == at]
            )
    traces = []
    for lit, shade, thickness in ((False, theme.FAINT, 2), (True, colour, 4)):
        corners = [
            corner
            for at, node in enumerate(nodes)
            if node.parent is not None and node.is_on_path == lit
            for corner in (
                (node.depth - 1, heights[node.parent]),
                (node.depth - 1, heights[at]),
                (node.depth, heights[at]),
                (np.nan, np.nan),
            )
        ]
        across, down = np.reshape(corners, (-1, 2)).T
        traces.append(theme.line(across, down, "", shade, thickness, hoverinfo="skip"))
    labels, hovers = [], []
    for node in nodes:
        lines = (
            textwrap.wrap(shortened(f"{node.question}?", 2 * width - 8), width)
            if node.question
            else [node.value + " …" * node.is_cut]
        )
        label = "<br>".join(map(text, lines))
        labels.append(f"<b>{label}</b>" if node.is_on_path else label)
        whole = [*textwrap.wrap(node.question, 50), f"{node.value}, from {node.rows:,} rows"]
        hovers.append("<br>".join(map(text, whole)))
    shades = [colour if node.is_on_path else theme.NEUTRAL for node in nodes]
    points = theme.dots(
        [node.depth for node in nodes], heights, "", shades, 10, hovertext=hovers, hoverinfo="text"
    )
    points |= {
        "mode": "markers+text",
        "text": labels,
        "textposition": "middle right",
        "textfont": {"size": 13},
        "cliponaxis": False,
    }
    branches = [(at, node) for at, node in enumerate(nodes) if node.parent is not None]
    answers = theme.dots(
        [node.depth - 0.9 for _, node in branches],
        [heights[at] for at, _ in branches],
        "",
        theme.NEUTRAL,
        hoverinfo="skip",
    )
    is_yes = [node.parent == at - 1 for at, node in branches]
    answers |= {
        "mode": "text",
        "text": ["yes" if one else "no" for one in is_yes],
        "textposition": ["top right" if one else "bottom right" for one in is_yes],
        "cliponaxis": False,
    }
    traces.append(answers)
    path = [node for node in nodes if node.is_on_path]
    says = f"The first question is: {shortened(nodes[0].question, 80) or 'none'}."
    if path:
        says += f" The chosen row follows the lit path to {path[-1].value}."
    x = axis(visible=False, range=[-0.1, max(node.depth for node in nodes) + 0.7])
    return figure([*traces, points], x, axis(visible=False, range=[len(leaves) - 0.5, -0.5]), says)


def levels(paths: pd.DataFrame, scale: str, series: int) -> go.Figure:
    """Each series' level over time. The last step is its forecast."""
    palette = theme.colours({name: slot for slot, name in enumerate(paths)})
    traces = [theme.line(paths.index, path, name, palette[name]) for name, path in paths.items()]
    title = {"units": "added to the prediction", "logs": "multiplies the prediction"}
    says = "The level follows the past, and goes on from the upright line."
    if series > paths.shape[1]:
        says += f" These are {paths.shape[1]} of {series:,} series, from the highest to the lowest."
    up = axis(title.get(scale, "multiplies the odds"))
    shapes = [theme.upright(paths.index[-2])]
    return figure(traces, axis(paths.index.name), up, says, legend=series > 1, shapes=shapes)


def loss_curves(
    curves: Mapping[str, pd.Series], metric: str, colour: str, at: float | None = None
) -> go.Figure:
    """Losses along training. The last curve is the honest one, and takes the model's colour."""
    *others, (name, honest) = curves.items()
    traces = [
        theme.line(one.index, one, label, theme.NEUTRAL, line={"dash": "dash"})
        for label, one in others
    ]
    traces.append(
        theme.line(
            honest.index,
            honest,
            name,
            colour,
            3,
            mode="lines" if len(honest) > 3 else "lines+markers",
        )
    )
    honest = honest.dropna()
    says = (
        (
            f"The {name} {metric} goes from {format_number(honest.iloc[0])} to "
            f"{format_number(honest.iloc[-1])}, "
            f"and is lowest at {honest.index.name} = {round(honest.idxmin(), 1):g}."
        )
        if len(honest)
        else "There are too few rows to measure this."
    )
    shapes = [] if at is None else [theme.upright(at)]
    return figure(traces, axis(honest.index.name), axis(metric), says, legend=True, shapes=shapes)


def votes(each: np.ndarray, actual: float, unit: str, colour: str) -> go.Figure:
    """Every tree's prediction for one row."""
    says = (
        f"For the chosen row, the {len(each)} trees say from {format_number(each.min())} to "
        f"{format_number(each.max())}; "
        f"their mean is {format_number(each.mean())}. The dotted line is the truth."
    )
    trace = {"type": "histogram", "x": each, "nbinsx": 15, "marker": {"color": colour}}
    return figure(
        [trace], axis(unit), axis("trees"), says, shapes=[theme.upright(actual)], bargap=0.08
    )


def residuals(
    x: np.ndarray, errors: np.ndarray, widest: float, title: str, colour: str, stage: int
) -> go.Figure:
    says = (
        f"After round {stage}, half of the residuals are within "
        f"{format_number(float(np.median(abs(errors))))} of zero."
    )
    y = axis("residual", range=[-1.05 * widest, 1.05 * widest], zerolinecolor=theme.NEUTRAL)
    return figure(
        [theme.dots(x, errors, "rows", colour, 5, opacity=0.6, hoverinfo="x+y")],
        axis(title),
        y,
        says,
    )


def net_weights(layers: list[np.ndarray], names: list[str]) -> go.Figure:
    """Each layer's weights side by side, with the first layer's strongest inputs named."""
    strongest = np.argsort(-np.linalg.norm(layers[0][:-1], axis=1))[:SHOWN_INPUTS]
    blocks = [layers[0][strongest], *(layer[:-1] for layer in layers[1:])]
    traces, start, middles = [], 0.0, []
    for block in blocks:
        width = max(block.shape[1], 0.12 * sum(one.shape[1] for one in blocks))
        across, down = width / block.shape[1], len(strongest) / len(block)
        cells = {
            "type": "heatmap",
            "z": block,
            "x0": start + across / 2,
            "dx": across,
            "y0": down / 2 - 0.5,
            "dy": down,
        }
        traces.append(
            cells | {"colorscale": theme.DIVERGING, "zmid": 0, "showscale": False, "hoverinfo": "z"}
        )
        middles.append(start + width / 2)
        start += width + 4
    x = axis(
        tickvals=middles,
        ticktext=[f"{block.shape[1]} units" for block in blocks[:-1]] + ["output"],
        showgrid=False,
        zeroline=False,
    )
    says = (
        f"Of {len(names)} inputs, {names[strongest[0]]} has the largest weights. "
        "Each block is a layer; orange is positive and blue negative."
    ) + showing(len(strongest), len(names), "input", "strongest")
    return figure(traces, x, theme.rows_axis([names[at] for at in strongest], most=28), says)


def largest(weights: pd.Series, unit: str, top: int = 14) -> go.Figure:
    """The coefficients or words that push hardest, either way."""
    shown = weights.iloc[np.argsort(-weights.abs().to_numpy())[:top]].sort_values(ascending=False)
    colours = np.where(shown > 0, theme.RAISES, theme.LOWERS).tolist()
    says = (
        f"{shown.abs().idxmax()} has the largest effect."
        if len(shown)
        else "There is nothing to show."
    ) + showing(len(shown), len(weights), "input", "strongest")
    return figure(
        [theme.bars(shown, "", colours)], axis(unit), theme.rows_axis(shown.index, most=40), says
    )


def search_curve(
    milestones: Sequence[tuple[float, float, tuple[str, ...]]], metric: Metric
) -> go.Figure:
    """The blend's score against time. The largest gain is named after what had just come in."""
    seconds, scores, added = zip(*milestones, strict=True)
    gains = -metric.sign * np.diff(scores, prepend=scores[0])
    names = ["The models so far", *(listed(one, 2).replace("'", "") for one in added[1:])]
    named = [at for at in np.argsort(-gains)[:1] if gains[at] > 0]
    line = theme.line(
        seconds,
        scores,
        "blend",
        theme.BLENDED,
        3,
        mode="lines+markers",
        line={"shape": "hv"},
        hovertext=[theme.text(one) for one in names],
        hoverinfo="text+y",
    )
    labels = [
        {
            "x": seconds[at],
            "y": scores[at],
            "text": theme.text(names[at], 36),
            "ax": 60,
            "ay": -30 * metric.sign,
            "arrowcolor": theme.NEUTRAL,
            "xanchor": "left",
        }
        for at in named
    ]
    says = (
        f"{metric.title} has gone from {metric.show(scores[0])} to {metric.show(scores[-1])}. "
        "Each score allows for the choice of models, so it can also get worse."
    )
    return figure(
        [line],
        axis("seconds", rangemode="tozero"),
        axis(f"{metric.title} ({metric.direction})"),
        says,
        annotations=labels,
    )
