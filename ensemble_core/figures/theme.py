"""One look for every figure. The colours are colour-blind safe, on light and on dark."""

import html
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import format_number, shortened, shortened_apart
from ensemble_core.models.families import BLEND

MODELS: tuple[str, ...] = ("#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#8C8C3C", "#D55E00")
MODELS += ("#2B7BBA", "#A0785A", "#44AA99", "#C9B800", "#B04A8C", "#6F8FAF")
BLENDED = "#7C5CE0"
RAISES, LOWERS = "#D55E00", "#2B7BBA"
NEUTRAL, FAINT = "#8A8F98", "rgba(138,143,152,0.25)"
DIVERGING = [[0, LOWERS], [0.5, "rgba(138,143,152,0.15)"], [1, RAISES]]
GUIDE = {"color": NEUTRAL, "dash": "dot", "width": 1.5}
MARGIN = {"l": 8, "r": 16, "t": 12, "b": 8}
Trace = dict[str, Any]
_is_plain = ContextVar("is_plain", default=False)


def colours(slots: Mapping[str, int]) -> dict[str, str]:
    """Each model's colour, by its place in the palette. Anything else is grey."""
    found = {name: MODELS[slot % len(MODELS)] for name, slot in slots.items()}
    return defaultdict(lambda: NEUTRAL, found | {BLEND: BLENDED})


def by_sign(values: Any) -> dict[str, Any]:
    """A marker's colour as numbers, so that it follows a weighted sum."""
    scale = [[0, LOWERS], [0.5, LOWERS], [0.5, RAISES], [1, RAISES]]
    return {"color": np.asarray(values), "colorscale": scale, "cmin": -1e-12, "cmax": 1e-12}


def scored(table: pd.DataFrame, score: float) -> str:
    """A score of the metric that a diagnostic's frame is in."""
    return f"{format_number(100 * score)}%" if table.attrs["is_share"] else format_number(score)


def score_axis(table: pd.DataFrame, **settings: Any) -> dict[str, Any]:
    direction = "lower" if table.attrs["sign"] > 0 else "higher"
    form = {"tickformat": ".3~%"} if table.attrs["is_share"] else {}
    return axis(f"{table.attrs['title']} ({direction} is better)", **form | settings)


def heatmap(values: Any, **settings: Any) -> Trace:
    look = {"colorscale": [[0, "#F1EDFC"], [1, BLENDED]], "showscale": False, "xgap": 2, "ygap": 2}
    return {"type": "heatmap", "z": np.asarray(values)} | look | settings


def in_order(table: pd.DataFrame, like: pd.DataFrame | None) -> pd.DataFrame:
    """During a drag, bars keep the order that they had when it began."""
    return table if like is None else table.reindex(like.index)


def tint(strength: float) -> str:
    """A see-through colour for a value from -1 to 1, light enough to write on."""
    return f"{RAISES if strength > 0 else LOWERS}{round(15 + 150 * abs(strength)):02x}"


def text(value: object, most: int = 60) -> str:
    """User text for Plotly, which would otherwise read it as HTML or LaTeX."""
    short = shortened(value, most)
    return html.escape(short, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def axis(title: object = "", **settings: Any) -> dict[str, Any]:
    shared = {
        "automargin": True,
        "gridcolor": FAINT,
        "zerolinecolor": FAINT,
        "ticklabelstandoff": 4,
        "tickfont": {"size": 13},
    }
    return {"title": {"text": text(title), "standoff": 8, "font": {"size": 14}}} | shared | settings


def named_axis(
    names: Iterable[object], title: object = "", most: int = 34, **settings: Any
) -> dict[str, Any]:
    """Names at 0, 1, 2 and so on. Positions keep apart names that shorten to the same text."""
    ticks = [text(name, most + 5) for name in shortened_apart(names, most)]
    return axis(
        title,
        tickvals=list(range(len(ticks))),
        ticktext=ticks,
        showgrid=False,
        zeroline=False,
        **settings,
    )


def rows_axis(names: Iterable[object], title: object = "", most: int = 34) -> dict[str, Any]:
    """Names from top to bottom."""
    names = list(names)
    return named_axis(names, shortened(title, 36), most, range=[len(names) - 0.4, -0.6])


def line(x: Any, y: Any, name: object, colour: str, width: float = 2.5, **settings: Any) -> Trace:
    shape = {"color": colour, "width": width} | settings.pop("line", {})
    trace = {"type": "scatter", "mode": "lines", "x": np.asarray(x), "y": np.asarray(y)}
    return trace | {"name": text(name, 30), "line": shape} | settings


def dots(x: Any, y: Any, name: object, colour: Any, size: Any = 7, **settings: Any) -> Trace:
    marker = {"color": colour, "size": size} | settings.pop("marker", {})
    trace = {"type": "scatter", "mode": "markers", "x": np.asarray(x), "y": np.asarray(y)}
    return trace | {"name": text(name, 30), "marker": marker} | settings


def bars(values: Any, name: object, colour: Any, **settings: Any) -> Trace:
    """Horizontal bars for a `rows_axis`."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": np.asarray(values),
        "y": np.arange(len(values)),
    }
    return (
        trace
        | {"name": text(name, 30), "marker": {"color": colour}, "hoverinfo": "x+name"}
        | settings
    )


def whiskers(sizes: Any) -> dict[str, Any]:
    return {"array": np.nan_to_num(sizes), "color": NEUTRAL, "thickness": 1.5, "width": 3}


def guide(x0: float, y0: float, x1: float, y1: float, **settings: Any) -> dict[str, Any]:
    return {"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": GUIDE} | settings


def upright(x: float) -> dict[str, Any]:
    return guide(x, 0, x, 1, yref="paper")


def figure(
    traces: Sequence[Trace],
    x: dict[str, Any],
    y: dict[str, Any],
    says: str,
    *,
    legend: bool = False,
    **layout: Any,
) -> go.Figure:
    shared = {
        "template": {"layout": {"hoverlabel": {"namelength": -1}}},
        "xaxis": x,
        "yaxis": y,
        "meta": {"caption": text(says, 1000)} | layout.pop("meta", {}),
        "font": {"size": 14},
        "margin": MARGIN,
        "showlegend": legend,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "font": {"size": 13},
        },
    }
    whole = {"data": list(traces), "layout": shared | layout}
    # Validation is most of a small figure's cost. The tests validate every figure instead.
    return whole if _is_plain.get() else go.Figure(whole, _validate=False)


def as_dict(draw: Callable[..., go.Figure], *arguments: Any) -> dict[str, Any]:
    """A figure as plain data. Making a `Figure` of it would cost more than its numbers did."""
    token = _is_plain.set(True)
    try:
        return cast(dict[str, Any], draw(*arguments))
    finally:
        _is_plain.reset(token)


def caption(chart: go.Figure | dict[str, Any]) -> str:
    """The figure's sentence, as plain text."""
    return html.unescape(chart["layout"]["meta"]["caption"])
