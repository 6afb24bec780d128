"""Whom the blend fails, what acting on it gains, and how new rows differ."""

from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import counted, format_number, percent, showing, signed
from ensemble_core.evaluation.campaign import campaign_sentence
from ensemble_core.evaluation.groups import FEWEST_ROWS
from ensemble_core.evaluation.weak_spots import LISTED, nothing_found
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure

MOST_GROUPS = 14
CURVE_POINTS = 200
MEASURES = {
    "false_alarms": "False alarms",
    "recall": "Found (recall)",
    "selected": "Share selected",
    "bias": "Bias",
    "accuracy": "Accuracy",
}


def measures_of(table: pd.DataFrame) -> dict[str, str]:
    """What a frame of groups can be drawn by."""
    return (
        {name: title for name, title in MEASURES.items() if name in table and name != "bias"}
        | {table.attrs["metric"]: table.attrs["title"]}
        | ({"bias": "Bias"} if "bias" in table else {})
    )


def groups(table: pd.DataFrame, measure: str | None = None) -> go.Figure:
    """Draw `Ensemble.groups(column)` by one of its measures."""
    measure = measure or next(iter(measures_of(table)))
    title, is_metric = measures_of(table)[measure], measure == table.attrs["metric"]
    show = partial(theme.scored, table) if is_metric else signed if measure == "bias" else percent
    is_sizeable = table["rows"] >= min(FEWEST_ROWS, table["rows"].max())
    shown = table[_extremes(table[measure], is_sizeable)]
    if len(shown) < len(table):
        shown = shown.sort_values(measure, ascending=False)
    values = shown[measure]
    errors = theme.whiskers(shown[f"{measure}_high"] - values) | {
        "symmetric": False,
        "arrayminus": np.nan_to_num(values - shown[f"{measure}_low"]),
    }
    trace = theme.bars(values, title, theme.BLENDED, error_x=errors, width=0.6)
    sizeable = table.loc[is_sizeable, measure].dropna()
    says = f"{title} cannot be compared between these groups: too few have enough rows."
    if len(sizeable) > 1:
        high, low = sizeable.idxmax(), sizeable.idxmin()
        among = f", in groups of {FEWEST_ROWS} rows or more" * (not is_sizeable.all())
        is_clear = measure in table.attrs["differ"]
        says = (
            f"{title}{among}: from {show(sizeable[low])} where {table.index.name} is {low}, to "
            f"{show(sizeable[high])} where it is {high}. "
            + (
                "The groups differ by more than chance."
                if is_clear
                else "The gaps could be chance."
            )
        )
    says += showing(len(shown), len(table), "group", "highest and lowest")
    x = (
        axis("bias: predicted − actual")
        if measure == "bias"
        else axis(title.lower(), tickformat=".0%")
    )
    names = [f"{name}  ({counted(rows, 'row')})" for name, rows in shown["rows"].items()]
    shapes = [theme.upright(table.attrs["overall"])] if is_metric else []
    return figure(
        [trace],
        theme.score_axis(table) if is_metric else x,
        theme.rows_axis(names, table.index.name, 48),
        says,
        shapes=shapes,
    )


def _extremes(values: pd.Series, is_sizeable: pd.Series) -> np.ndarray:
    """Which groups to draw: those at both ends, with only the very ends from small groups."""

    def from_an_end(among: pd.Series) -> pd.Series:
        ranks = among.rank(method="first")
        return np.minimum(ranks, ranks.max() + 1 - ranks)

    overall = from_an_end(values)
    turns = from_an_end(values.where(is_sizeable)).fillna(overall + len(values))
    turns = turns.mask(overall <= 2, 0)
    return np.asarray(turns.rank(method="first", na_option="bottom") <= MOST_GROUPS)


def weak_spots(table: pd.DataFrame) -> go.Figure:
    """Draw `Ensemble.weak_spots()`. Each bar's `customdata` is its line of the frame."""
    scores, overall = table[table.attrs["metric"]], table.attrs["overall"]
    labels = [
        f"{theme.scored(table, score)} on {rows:,} rows"
        for score, rows in zip(scores, table["rows"], strict=True)
    ]
    trace = theme.bars(
        scores,
        "",
        theme.RAISES,
        customdata=list(range(len(table))),
        text=labels,
        textposition="auto",
        width=0.65,
    )
    says = nothing_found(table.attrs["rows"])
    if len(table):
        says = (
            f"The blend does worst where {table['slice'].iloc[0]}: {table.attrs['title']} "
            f"{theme.scored(table, scores.iloc[0])}, against {theme.scored(table, overall)} "
            "overall (dotted)."
        ) + f" Only the {LISTED} that matter most are shown." * (len(table) == LISTED)
    return figure(
        [trace],
        theme.score_axis(table),
        theme.rows_axis(table["slice"], most=56),
        says,
        shapes=[theme.upright(overall)],
    )


def gains(table: pd.DataFrame) -> go.Figure:
    """Draw `Ensemble.gains()`."""
    x, y = (np.append(0, table[name]) for name in ("share_chosen", "share_found"))
    top = table.iloc[19]
    says = (
        f"The fifth of rows that it ranks highest holds {percent(top['share_found'])} of "
        f"{table.attrs['label']}: {top['lift']:.1f} times as much as at random."
    )
    axes = (
        axis("rows chosen, from the top", tickformat=".0%"),
        axis("share found", tickformat=".0%"),
    )
    return figure(
        [theme.line(x, y, "blend", theme.BLENDED, 3)], *axes, says, shapes=[theme.guide(0, 0, 1, 1)]
    )


def campaign(curve: pd.DataFrame, count: int, label: str, is_chance: bool) -> go.Figure:
    """What the top of a list is expected to bring. Each point's `customdata` is its number of
    rows."""
    name = "profit" if "profit" in curve else "expected"
    counts = np.unique(np.linspace(1, len(curve), CURVE_POINTS).round().astype(int))
    best = curve[name].idxmax()
    marks = [count, *[best] * (name == "profit")]
    words = [
        f"top {count:,}" if count != best or name != "profit" else "",
        f"most profitable: {best:,}",
    ][: len(marks)]
    traces = [
        theme.line(
            counts,
            curve[name].loc[counts],
            name,
            theme.BLENDED,
            3,
            customdata=counts.tolist(),
            hoverinfo="x+y",
        ),
        theme.dots(
            marks,
            curve[name].loc[marks],
            "",
            [theme.RAISES, theme.BLENDED],
            14,
            mode="markers+text",
            text=words,
            textposition=["bottom right", "top center"],
            cliponaxis=False,
            hoverinfo="skip",
        ),
    ]
    y = axis(
        "expected profit" if name == "profit" else f"expected {'rows with ' * is_chance}{label}"
    )
    at_random = theme.guide(0, 0, len(curve), curve[name].iloc[-1])
    says = campaign_sentence(curve, count, label, is_chance)
    return figure(
        traces,
        axis("rows acted on, from the top of the list"),
        y,
        says,
        shapes=[at_random],
        margin=theme.MARGIN | {"t": 28},
    )


def distribution(table: pd.DataFrame) -> go.Figure:
    """Draw one of `Check.distributions`: a column in training, and in the new rows."""
    traces = [
        {
            "type": "bar",
            "x": np.arange(len(table)),
            "y": table[name].to_numpy(),
            "name": name,
            "marker": {"color": colour},
            "opacity": 0.65,
            "width": width,
        }
        for name, colour, width in (
            ("training", theme.NEUTRAL, 0.9),
            ("new rows", theme.RAISES, 0.55),
        )
    ]
    band = (table["new rows"] - table["training"]).abs().idxmax()
    line = table.loc[[band]].iloc[0]
    says = (
        f"{table.index.name} is {band} in {percent(line['new rows'])} of the new rows, against "
        f"{percent(line['training'])} in training."
    )
    axes = (
        theme.named_axis(table.index, table.index.name, 16),
        axis("share of rows", tickformat=".0%"),
    )
    return figure(traces, *axes, says, legend=True, barmode="overlay")


def alternatives(table: pd.DataFrame) -> go.Figure:
    """Draw `Ensemble.alternatives(row, change)`."""
    now, show = table.attrs["now"], percent if table.attrs["is_chance"] else format_number
    moves = table["prediction"].to_numpy(float) - now
    labels = [f"{show(now)} → {show(one)}" for one in table["prediction"]]
    trace = theme.bars(
        moves,
        "",
        None,
        base=now,
        marker=theme.by_sign(moves),
        text=labels,
        textposition="auto",
        hoverinfo="skip",
        width=0.65,
    )
    says = (
        "No usual value of these columns "
        f"{'raises' if table.attrs['goal'] == 'up' else 'lowers'} the prediction by enough to show."
    )
    if len(table):
        says = (
            f"{table['words'].iloc[0]}: {labels[0]}. This describes the model, not what would "
            "really happen."
        )
    x = axis(table.attrs["unit"], **({"tickformat": ".0%"} if table.attrs["is_chance"] else {}))
    return figure(
        [trace], x, theme.rows_axis(table["words"], most=60), says, shapes=[theme.upright(now)]
    )
