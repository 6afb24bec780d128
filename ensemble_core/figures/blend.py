"""The members beside each other, and the ways to blend them."""

from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.evaluation import sweeps
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text
from ensemble_core.models.families import BASELINE, BLEND


def metric_title(target: Target) -> str:
    return scoring.TITLES[scoring.headline(target)]


def leaderboard(scores: pd.DataFrame, names: tuple[str, ...]) -> go.Figure:
    """`scores` has the headline first. `names` are the members, in the order of their colours."""
    losses, palette = scores.iloc[:, 0].sort_values(), theme.colours(names)
    metric, best = (
        scoring.TITLES[losses.name],
        losses.drop([BASELINE, BLEND], errors="ignore").index[0],
    )
    trace = theme.bars(losses, metric, [palette[name] for name in losses.index])
    trace |= {
        "text": [format_number(loss) for loss in losses],
        "textposition": "outside",
        "cliponaxis": False,
    }
    change = 1 - losses[best] / losses[BASELINE]
    says = (
        f"{best} is the best single model, with {abs(change):.0%} "
        f"{'less' if change >= 0 else 'more'} loss than no model."
    )
    x = axis(f"{metric} (lower is better)", range=[0, losses.max() * 1.15])
    return figure([trace], x, theme.rows_axis(losses.index), says)


def weight_sweep(ensemble: Ensemble) -> go.Figure:
    team = ensemble.team
    if ensemble.weights is None or len(team.names) < 2:
        raise InputError("This chart needs an average of two or more models.")
    shares = ensemble.weights.to_numpy()
    curves, palette = sweeps.along_each_weight(team.evidence, shares), theme.colours(team.names)
    now = scoring.loss(team.evidence.y, ensemble.shown)
    traces = [theme.line(curves.index, curves[name], name, palette[name]) for name in team.names]
    marks = theme.dots(
        shares, [now] * len(shares), "now", [palette[name] for name in team.names], 11
    )
    lowest, best = curves.min().min(), curves.min().idxmin()
    says = "Dots mark the weights now. No single weight can improve the score by much."
    if lowest < now * 0.999:
        says = (
            f"Dots mark the weights now. Moving {best} to {curves[best].idxmin():.0%} would "
            f"score {format_number(lowest)}."
        )
    # One poor model's curve would flatten the rest, so show the part near the best.
    low = min(lowest, now)
    high = max(np.median(curves.max()), now + (now - low) / 2, low * 1.01)
    y = axis(metric_title(ensemble.target), range=[low - (high - low) * 0.08, high])
    return figure(
        [*traces, marks], axis("one model's share", tickformat=".0%", range=[-0.04, 1.02]), y, says
    )


def error_correlation(ensemble: Ensemble) -> go.Figure:
    matrix = sweeps.error_correlation(ensemble.team.evidence)
    first, second = np.unravel_index(matrix.fillna(1).to_numpy().argmin(), matrix.shape)
    says = (
        f"{matrix.index[first]} and {matrix.index[second]} make the least similar mistakes "
        f"({matrix.iloc[first, second]:.2f}). Blending gains most from such pairs."
    )
    cells = {
        "type": "heatmap",
        "z": matrix.to_numpy(),
        "texttemplate": "%{z:.2f}",
        "hoverinfo": "z",
    }
    cells |= {
        "colorscale": [[0, "#F1EDFC"], [1, theme.BLENDED]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return figure(
        [cells],
        theme.named_axis(matrix.index, most=15, tickangle=-35),
        theme.rows_axis(matrix.index, most=15),
        says,
    )


def ladder(table: pd.DataFrame, chosen: str | None = None) -> go.Figure:
    """Draw `Ensemble.ladder()`. Whiskers show each method's gap from the best member."""
    errors = theme.whiskers(table["gain"] - table["low"])
    errors |= {"symmetric": False, "arrayminus": (table["high"] - table["gain"]).to_numpy()}
    colours = [theme.BLENDED if name == chosen else theme.NEUTRAL for name in table.index]
    points = theme.dots(
        table["loss"], range(len(table)), "loss", colours, 12, error_x=errors, hoverinfo="x"
    )
    best = table["loss"].idxmin()
    clear = "clearly ahead of" if table.loc[best, "low"] > 0 else "within noise of"
    says = f"{best} scores best, {clear} the best member (dotted). Whiskers are 95% intervals."
    if table["gain"].iloc[0] < 0:
        says += " The top line trails it because each fold picks a model without its own rows."
    rival = theme.upright(table["loss"].iloc[0] + table["gain"].iloc[0])
    return figure(
        [points],
        axis("cross-fitted loss"),
        theme.rows_axis(table.index, most=40),
        says,
        shapes=[rival],
    )


def winners(ensemble: Ensemble) -> go.Figure:
    """Which model wins where along a conditional average's gate."""
    if not isinstance(blend := ensemble.learnt.blend, Gated):
        raise InputError("This chart needs a conditional average.")
    losses, palette = (
        sweeps.winners(ensemble.team.evidence, blend.gate),
        theme.colours(ensemble.team.names),
    )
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


def stacknet(ensemble: Ensemble) -> go.Figure:
    """Each layer's models with their out-of-fold scores, from the members up to the blend."""
    if not isinstance(blend := ensemble.learnt.blend, Layers):
        raise InputError("This chart needs stacking or a StackNet.")
    evidence, palette = ensemble.team.evidence, theme.colours(ensemble.team.names)
    members = zip(evidence.names, evidence.solo_losses, strict=True)
    levels = [[(name, loss, palette[name]) for name, loss in members]]
    levels += [[(node.name, node.loss, theme.NEUTRAL) for node in layer] for layer in blend.layers]
    levels.append([(BLEND, scoring.loss(evidence.y, ensemble.shown), theme.BLENDED)])
    if blend.restack:
        levels[0].append(("Raw columns", np.nan, theme.NEUTRAL))
    places = [
        [(depth, (at + 0.5) / len(level)) for at in range(len(level))]
        for depth, level in enumerate(levels)
    ]
    joined = list(pairwise(places))
    if blend.restack:
        joined += [
            (places[low], places[high])
            for high in range(2, len(places) - 1)
            for low in range(high - 1)
        ]
    ends = [
        end
        for below, above in joined
        for a in below
        for b in above
        for end in (a, b, (np.nan,) * 2)
    ]
    nodes = [node for level in levels for node in level]
    labels = [
        text(name, 14) + (f"<br><b>{format_number(loss)}</b>" if loss == loss else "")
        for name, loss, _ in nodes
    ]
    x, y = np.concatenate(places).T
    points = theme.dots(x, y, "models", [colour for *_, colour in nodes], 14, hoverinfo="skip")
    points |= {
        "mode": "markers+text",
        "text": labels,
        "textposition": "top center",
        "textfont": {"size": 12},
    }
    across, down = np.array(ends).T
    links = theme.line(across, down, "links", theme.FAINT, 1, hoverinfo="skip")
    best = evidence.solo_losses.min()
    says = (
        f"Out-of-fold {metric_title(ensemble.target)} goes from {format_number(best)} for the "
        f"best member to {format_number(nodes[-1][1])}."
    )
    titles = ["Members", *(f"Layer {depth}" for depth in range(1, len(levels) - 1)), ""]
    axes = (
        theme.named_axis(titles, range=[-0.5, len(levels) - 0.6]),
        axis(visible=False, range=[1, -0.08]),
    )
    return figure([links, points], *axes, says)
