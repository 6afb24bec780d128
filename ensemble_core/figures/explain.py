"""Why the blend predicts what it does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import (
    format_number,
    percent,
    rough,
    shortened,
    shortened_apart,
    showing,
)
from ensemble_core.explain.dependence import Dependence
from ensemble_core.explain.shapley import Explanation, Swarm
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text
from ensemble_core.models.families import BLEND

SHOWN_CURVES = 20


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
    *,
    form: str = ",.4~r",
    move_form: str = "+,.3~r",
) -> go.Figure:
    """A waterfall from a starting value, through each move, to their total.

    Its labels and colours are numbers, so that the browser can move all of it by a weighted sum.
    """
    sizes = moves.to_numpy(float)
    ends = start[1] + np.append(0, sizes.cumsum())
    floating = theme.bars(
        sizes, "", None, base=ends[:-1], y=np.arange(1, len(moves) + 1), marker=theme.by_sign(sizes)
    )
    floating |= {
        "customdata": sizes,
        "texttemplate": f"%{{customdata:{move_form}}}",
        "textposition": "outside",
        "cliponaxis": False,
        "constraintext": "none",
        "hovertext": [text(name, 200) for name in moves.index],
        "hoverinfo": "text",
    }
    totals = theme.dots(
        ends[[0, -1]], [0, len(moves) + 1], "", [theme.NEUTRAL, theme.BLENDED], 14, hoverinfo="skip"
    )
    totals |= {
        "mode": "markers+text",
        "texttemplate": f"<b>%{{x:{form}}}</b>",
        "textposition": "middle right",
        "cliponaxis": False,
    }
    gaps = np.full(len(ends), np.nan)
    heights = np.arange(len(ends))
    links = theme.line(
        np.column_stack([ends, ends, gaps]).ravel(),
        np.column_stack([heights, heights + 1, gaps]).ravel(),
        "",
        theme.NEUTRAL,
        1,
        hoverinfo="skip",
    )
    if len(errors) and any(errors):
        floating["error_x"] = theme.whiskers(errors) | {"width": 0}
    span = np.ptp(ends) or 1
    x = axis(
        unit,
        range=[ends.min() - 0.15 * span, ends.max() + 0.15 * span],
        zeroline=False,
        **({"tickformat": ".3~%"} if "%" in form else {}),
    )
    y = theme.rows_axis([start[0], *moves.index, end], most=40)
    # On a phone the last numbers reach beyond the axis.
    return figure(
        [floating, totals, links],
        x,
        y,
        says,
        margin=theme.MARGIN | {"r": 44},
        meta={"waterfall": [theme.LOWERS, theme.RAISES]},
    )


def _labels(explanation: Explanation) -> list[str]:
    names = shortened_apart(explanation.values.index, 26)
    return [
        f"{name} = {shortened(value, 60)}"
        for name, value in zip(names, explanation.values, strict=True)
    ]


def waterfall(
    explanation: Explanation, *, top: int = 8, like: Explanation | None = None
) -> go.Figure:
    """The steps from the typical prediction to this row's, in the order of `like` if it is
    given."""
    parts = pd.DataFrame({"move": explanation.contributions, "variance": explanation.errors**2})
    parts = pooled(
        parts.set_axis(_labels(explanation)), (like or explanation).contributions, top, "columns"
    )
    show, largest = (
        percent if explanation.is_chance else format_number,
        parts["move"][:top].abs().argmax(),
    )
    says = (
        f"The typical prediction is {show(explanation.baseline)} and this row's is "
        f"{show(explanation.prediction)}; "
        f"{shortened(parts.index[largest], 70)} "
        f"{'raises' if parts['move'].iloc[largest] >= 0 else 'lowers'} it most."
    )
    start, errors = ("Typical prediction", explanation.baseline), 1.96 * np.sqrt(parts["variance"])
    forms = {"form": ",.0f"} if abs(explanation.prediction) >= 1000 else {}
    if explanation.is_chance:
        forms = {
            "form": ".1%" if "." in show(explanation.prediction) else ".0%",
            "move_form": "+.1%",
        }
    return steps(
        start, parts["move"], "This prediction", explanation.unit, says, errors.tolist(), **forms
    )


def waterfall_by_model(
    explanation: Explanation, *, top: int = 8, like: Explanation | None = None
) -> go.Figure:
    """How much of each bar comes from each model of an average."""
    if explanation.by_model is None:
        raise InputError(
            "Only an average splits each bar among its models. Choose one to see this."
        )
    parts = pooled(
        explanation.by_model.set_axis(_labels(explanation)),
        (like or explanation).contributions,
        top,
        "columns",
    )
    palette = theme.colours(explanation.slots)
    traces = [theme.bars(parts[name], name, palette[name]) for name in parts]
    moved = parts.abs().sum()
    says = (
        f"{moved.idxmax()} supplies {moved.max() / (moved.sum() or 1):.0%} of the movement in "
        "these bars."
    )
    x = axis(
        f"change in {explanation.unit}", **({"tickformat": ".3~%"} if explanation.is_chance else {})
    )
    return figure(
        traces, x, theme.rows_axis(parts.index, most=40), says, legend=True, barmode="relative"
    )


def importance(
    table: pd.DataFrame, *, top: int = 10, members: bool = False, like: pd.DataFrame | None = None
) -> go.Figure:
    """Draw `Ensemble.importance()`, with each member beside the blend if asked."""
    shown, names = theme.in_order(table, like)[:top], list(table.columns[2::2])
    palette, title = theme.colours(table.attrs["slots"]), table.attrs["title"]
    traces = [
        theme.bars(
            shown.iloc[:, 0], BLEND, theme.BLENDED, error_x=theme.whiskers(1.96 * shown.iloc[:, 1])
        )
    ]
    for at, name in enumerate(names if members else []):
        heights = np.arange(len(shown)) + 0.7 * ((at + 0.5) / len(names) - 0.5)
        errors = theme.whiskers(1.96 * shown.iloc[:, 3 + 2 * at]) | {
            "color": palette[name],
            "width": 0,
            "thickness": 1,
        }
        traces.append(
            theme.dots(
                shown.iloc[:, 2 + 2 * at],
                heights,
                name,
                palette[name],
                error_x=errors,
                hoverinfo="x+name",
            )
        )
        traces[0]["opacity"] = 0.45
    says = (
        f"The blend leans most on {table.index[0]}: with that column shuffled, {title} is "
        f"{theme.scored(table, float(f'{table.iloc[0, 0]:.2g}'))} worse. "
        "Whiskers are 95% intervals."
    )
    if table.iloc[0, 0] <= 1.96 * table.iloc[0, 1]:
        says = "No column clearly matters: even the largest effect of shuffling could be chance."
    says += showing(len(shown), len(table), "column", "top")
    if rows := table.attrs.get("rows"):
        says += f" Measured on {rows:,} rows."
    form = {"tickformat": ".3~%"} if table.attrs["is_share"] else {}
    axes = (
        axis(f"how much worse {title} gets when the column is shuffled", **form),
        theme.rows_axis(shown.index),
    )
    return figure(traces, *axes, says, legend=members)


def beeswarm(swarm: Swarm, *, top: int = 10, like: Swarm | None = None) -> go.Figure:
    """Many rows' contributions, coloured by how high each row's value is."""
    sizes = (like or swarm).contributions.abs().mean().sort_values(ascending=False)[:top]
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
        f"±{rough(swarm.errors[sizes.index[0]].mean(), 2)}."
    ) + showing(len(sizes), swarm.contributions.shape[1], "column", "top")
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
    for name in curves.members:
        colour = theme.colours(curves.slots)[name]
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
    lowest, highest, show = (
        mean.argmin(),
        mean.argmax(),
        percent if curves.is_chance else format_number,
    )
    says = (
        f"The mean prediction runs from {show(mean[lowest])} at {column.name} = "
        f"{curves.labels[lowest][:40]} to "
        f"{show(mean[highest])} at {curves.labels[highest][:40]}, over "
        f"{curves.each_row.shape[1]} rows. "
        "Whiskers are 95% intervals."
    )
    if column.kind == "category":
        says += showing(int(np.sum(grid >= 0)), len(column.levels), "label", "commonest")
    return figure(
        traces,
        x,
        axis(curves.unit, **({"tickformat": ".0%"} if curves.is_chance else {})),
        says,
        legend=True,
    )
