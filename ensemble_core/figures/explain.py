"""Why the blend predicts what it does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import format_number, shortened, signed
from ensemble_core.explain.dependence import Dependence
from ensemble_core.explain.shapley import Explanation, Swarm
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text
from ensemble_core.models.families import BLEND

SHOWN_CURVES = 40


def pooled(parts: pd.DataFrame, sizes: pd.Series, top: int, noun: str) -> pd.DataFrame:
    """The largest lines, and the rest as one, so that they still add up."""
    ordered = parts.iloc[np.argsort(-sizes.abs().to_numpy(), kind="stable")]
    if len(ordered) <= top + 1:
        return ordered
    rest = ordered[top:].sum().to_frame(f"{len(ordered) - top} other {noun}").T
    return pd.concat([ordered[:top], rest])


def steps(
    start: tuple[str, float],
    moves: pd.Series,
    end: str,
    unit: str,
    says: str,
    errors: Sequence[float] = (),
) -> go.Figure:
    """A waterfall from a starting value, through each move, to their total."""
    ends = start[1] + np.append(0, moves.cumsum())
    colours = [theme.RAISES if move >= 0 else theme.LOWERS for move in moves]
    floating = theme.bars(moves, "", colours, base=ends[:-1], y=np.arange(1, len(moves) + 1))
    floating |= {
        "hovertext": [text(f"{name}: {signed(move)}", 200) for name, move in moves.items()],
        "hoverinfo": "text",
    }
    margins = np.asarray(errors) if len(errors) else np.zeros(len(moves))
    rights = np.maximum(ends[:-1], ends[1:] + margins)
    labels = theme.dots(rights, floating["y"], "", "rgba(0,0,0,0)", 4, hoverinfo="skip")
    labels |= {
        "mode": "markers+text",
        "text": [signed(move) for move in moves],
        "textposition": "middle right",
        "cliponaxis": False,
    }
    totals = theme.dots(
        ends[[0, -1]], [0, len(moves) + 1], "", [theme.NEUTRAL, theme.BLENDED], 14, hoverinfo="x"
    )
    totals |= {"mode": "markers+text", "textposition": "middle right", "cliponaxis": False}
    totals["text"] = [f"<b>{format_number(value)}</b>" for value in ends[[0, -1]]]
    links = [theme.guide(x, at, x, at + 1, layer="below") for at, x in enumerate(ends)]
    traces = [floating, labels, totals]
    if margins.any():
        traces.append(
            theme.dots(
                ends[1:],
                floating["y"],
                "",
                "rgba(0,0,0,0)",
                error_x=theme.whiskers(margins),
                hoverinfo="skip",
            )
        )
    span = np.ptp(ends) or 1
    x = axis(
        unit,
        range=[ends.min() - 0.06 * span, max(ends.max(), *rights) + 0.15 * span],
        zeroline=False,
    )
    y = theme.rows_axis([start[0], *moves.index, end], most=40)
    # On a phone the last numbers reach beyond the axis.
    return figure(traces, x, y, says, shapes=links, margin=theme.MARGIN | {"r": 44})


def _labels(explanation: Explanation) -> list[str]:
    return [f"{name} = {shortened(value, 60)}" for name, value in explanation.values.items()]


def waterfall(explanation: Explanation, *, top: int = 8) -> go.Figure:
    """The steps from the typical prediction to this row's prediction."""
    parts = pd.DataFrame({"move": explanation.contributions, "variance": explanation.errors**2})
    parts = pooled(parts.set_axis(_labels(explanation)), parts["move"], top, "columns")
    move = parts["move"].iloc[0]
    says = (
        f"The typical prediction is {format_number(explanation.baseline)} and this row's is "
        f"{format_number(explanation.prediction)}; {shortened(parts.index[0], 70)} "
        f"{'raises' if move >= 0 else 'lowers'} it most."
    )
    says += " Whiskers are 95% sampling intervals." if parts["variance"].any() else ""
    start, errors = ("Typical prediction", explanation.baseline), 1.96 * np.sqrt(parts["variance"])
    return steps(start, parts["move"], "This prediction", explanation.unit, says, errors.tolist())


def waterfall_by_model(explanation: Explanation, *, top: int = 8) -> go.Figure:
    """How much of each bar comes from each model of an average."""
    if explanation.by_model is None:
        raise InputError(
            "Only an average splits each bar among its models. Choose one to see this."
        )
    parts = pooled(
        explanation.by_model.set_axis(_labels(explanation)),
        explanation.contributions,
        top,
        "columns",
    )
    palette = theme.colours(parts.columns)
    traces = [theme.bars(parts[name], name, palette[name]) for name in parts if parts[name].any()]
    moved = parts.abs().sum()
    says = (
        f"{moved.idxmax()} supplies {moved.max() / (moved.sum() or 1):.0%} of the movement in "
        "these bars."
    )
    axes = axis(f"change in {explanation.unit}"), theme.rows_axis(parts.index, most=40)
    return figure(traces, *axes, says, legend=True, barmode="relative")


def importance(table: pd.DataFrame, *, top: int = 10, members: bool = False) -> go.Figure:
    """Draw `Ensemble.importance()`, with each member beside the blend if asked."""
    shown, names = table[:top], list(table.columns[2::2])
    traces = [
        theme.bars(
            shown.iloc[:, 0], BLEND, theme.BLENDED, error_x=theme.whiskers(1.96 * shown.iloc[:, 1])
        )
    ]
    for at, name in enumerate(names if members else []):
        heights = np.arange(len(shown)) + 0.7 * ((at + 0.5) / len(names) - 0.5)
        errors = theme.whiskers(1.96 * shown.iloc[:, 3 + 2 * at]) | {
            "color": theme.MODELS[at],
            "width": 0,
            "thickness": 1,
        }
        traces.append(
            theme.dots(
                shown.iloc[:, 2 + 2 * at],
                heights,
                name,
                theme.MODELS[at],
                error_x=errors,
                hoverinfo="x+name",
            )
        )
        traces[0]["opacity"] = 0.45
    says = (
        f"Shuffling {shown.index[0]} hurts most: the loss rises by "
        f"{format_number(shown.iloc[0, 0])} "
        "on rows that the models have not seen. Whiskers are 95% intervals."
    )
    if shown.iloc[0, 0] <= 1.96 * shown.iloc[0, 1]:
        says = "No column clearly matters: even the largest rise in loss is within noise."
    axes = axis("rise in loss when the column is shuffled"), theme.rows_axis(shown.index)
    return figure(traces, *axes, says, legend=members)


def beeswarm(swarm: Swarm, *, top: int = 10) -> go.Figure:
    """Many rows' contributions, coloured by how high each row's value is."""
    sizes = swarm.contributions.abs().mean().sort_values(ascending=False)[:top]
    traces = []
    for place, name in enumerate(sizes.index):
        x, ranks = swarm.contributions[name].to_numpy(), swarm.ranks[name]
        bins = (x / (swarm.contributions.abs().max().max() or 1) * 40).round()
        turn = pd.Series(x).groupby(bins).cumcount().to_numpy()
        heights = place + (turn + 1) // 2 * (-1) ** turn * min(0.06, 0.8 / (turn.max() + 1))
        scale = {"colorscale": [[0, theme.LOWERS], [1, theme.RAISES]], "cmin": 0, "cmax": 1}
        colour, marker = (
            (theme.NEUTRAL, {}) if ranks.isna().all() else (ranks.fillna(0.5).to_numpy(), scale)
        )
        hover = [text(f"{name} = {value}", 100) for value in swarm.values[name]]
        traces.append(
            theme.dots(
                x, heights, name, colour, 5, marker=marker, hovertext=hover, hoverinfo="x+text"
            )
        )
    says = (
        f"Over {len(swarm.contributions)} rows, {sizes.index[0]} moves the prediction most. "
        "Orange is a "
        "high value, blue a low one and grey a category. Its dots are good to about "
        f"±{swarm.errors[sizes.index[0]].mean():.2g}."
    )
    return figure(
        traces,
        axis(f"change in {swarm.unit}"),
        theme.rows_axis(sizes.index),
        says,
        shapes=[theme.upright(0)],
    )


def dependence(curves: Dependence) -> go.Figure:
    """The mean prediction along one column, with single rows' curves and the members'."""
    column, grid, is_blank = curves.column, curves.grid, np.isnan(curves.grid)
    is_scale = column.kind in ("number", "date") and (~is_blank).sum() > 2
    places, x = np.arange(len(grid), dtype=float), theme.named_axis(curves.labels, column.name, 18)
    if is_scale:
        low, high = np.nanmin(grid), np.nanmax(grid)
        places, x = np.where(is_blank, high + 0.12 * (high - low), grid), axis(column.name)
        if is_blank.any() or column.kind == "date":
            ticks = np.append(
                np.linspace(low, high, 5).round(0 if high - low > 20 else 6), grid[is_blank]
            )
            x |= {
                "tickvals": np.nan_to_num(ticks, nan=places[-1]),
                "ticktext": [column.show(tick) for tick in ticks],
            }

    def apart(values: np.ndarray) -> np.ndarray:
        """A gap before the blank, which is no point on the scale."""
        return np.insert(values, np.flatnonzero(is_blank), np.nan, axis=0)

    some = curves.each_row[:, :: curves.each_row.shape[1] // SHOWN_CURVES + 1]
    rows = np.vstack(
        [
            apart(some),
            np.full(some.shape[1], np.nan),
        ]
    )
    across = np.tile(np.append(apart(places), np.nan), rows.shape[1])
    dotted = {"mode": "lines+markers", "marker": {"size": 5}}
    traces = [
        theme.line(
            across,
            rows.T.ravel(),
            "single rows",
            theme.FAINT,
            1,
            hoverinfo="skip",
            mode="lines+markers",
            marker={"size": 2},
        )
    ]
    for name, colour in zip(curves.members, theme.MODELS, strict=False):
        traces.append(
            theme.line(
                apart(places), apart(curves.members[name].to_numpy()), name, colour, 1.5, **dotted
            )
        )
    mean = curves.each_row.mean(axis=1)
    errors = theme.whiskers(apart(1.96 * curves.errors)) | {"color": theme.BLENDED, "width": 0}
    traces.append(
        theme.line(
            apart(places),
            apart(mean),
            BLEND,
            theme.BLENDED,
            4,
            mode="lines+markers",
            error_y=errors,
        )
    )
    lowest, highest = mean.argmin(), mean.argmax()
    says = (
        f"The mean prediction runs from {format_number(mean[lowest])} at {column.name} = "
        f"{curves.labels[lowest][:40]} to "
        f"{format_number(mean[highest])} at {curves.labels[highest][:40]}, over "
        f"{curves.each_row.shape[1]} rows. "
        "Whiskers are 95% intervals."
    )
    return figure(traces, x, axis(curves.unit), says, legend=True)


def segments(table: pd.DataFrame, overall: float, metric: str) -> go.Figure:
    """The loss in each band or level of a column."""
    names = [f"{name}  ({rows:,} rows)" for name, rows in table["rows"].items()]
    colours = np.where(table["loss"] > overall, theme.RAISES, theme.BLENDED).tolist()
    trace = theme.bars(
        table["loss"], metric, colours, error_x=theme.whiskers(1.96 * table["standard error"])
    )
    sizeable = table[table["rows"] >= min(10, table["rows"].max())]["loss"]
    says = (
        f"The blend does worst where {table.index.name} is {sizeable.idxmax()}: {metric} "
        f"{format_number(sizeable.max())}, against {format_number(overall)} overall (dotted)."
    )
    y = theme.rows_axis(names, table.index.name, 48)
    return figure([trace], axis(metric), y, says, shapes=[theme.upright(overall)])
