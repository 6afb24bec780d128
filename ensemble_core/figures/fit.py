"""How well the blend's out-of-fold predictions match the target."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import percent, rough, shortened
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure

UNIT = {"range": [-0.02, 1.02], "tickformat": ".0%"}
WHISKERED_POINTS = 60


def draw_predicted_vs_actual(table: pd.DataFrame, marked: int | None = None) -> go.Figure:
    """Each point's `customdata` is its position among the scored rows."""
    if table.attrs.get("is_binned"):
        return _draw_bins(table)
    facts, positions = table.attrs, table.index.to_numpy()
    actual, predicted = table["actual"].to_numpy(), table["predicted"].to_numpy()
    traces = []
    if facts["classes"]:
        x, y = predicted, actual + (positions * 0.618034 % 1 - 0.5) * 0.7
        axes = (
            axis(shortened(facts["unit"], 44), **UNIT),
            theme.rows_axis(facts["classes"], f"actual {shortened(facts['target'], 18)}", 16),
        )
        shapes = [] if facts["threshold"] is None else [theme.upright(facts["threshold"])]
        says = (
            "Half of the rows give their actual class a probability of "
            f"{percent(facts['middle'])} or more."
        )
    else:
        x, y = actual, predicted
        axes = axis(f"actual {shortened(facts['target'], 32)}"), axis("predicted")
        shapes = [theme.guide(actual.min(), actual.min(), actual.max(), actual.max())]
        says = "A perfect prediction would lie on the dotted line."
        if "low" in table:
            some = table.dropna().sort_values("actual")
            some = some[len(some) // WHISKERED_POINTS // 2 :: len(some) // WHISKERED_POINTS + 1]
            ends = np.column_stack([some["low"], some["high"], np.full(len(some), np.nan)]).ravel()
            traces.append(
                theme.line(
                    np.repeat(some["actual"], 3),
                    ends,
                    "range",
                    theme.NEUTRAL,
                    1.2,
                    hoverinfo="skip",
                )
            )
            says += " Upright lines show the 90% ranges of some rows."
    if facts["rows"] > len(table):
        says += f" Showing {len(table):,} of {facts['rows']:,} rows."
    traces.append(
        theme.dots(
            x,
            y,
            "rows",
            theme.BLENDED,
            6,
            opacity=0.5,
            customdata=positions.tolist(),
            hoverinfo="x+y",
        )
    )
    ring, chosen = (
        {"symbol": "circle-open", "line": {"width": 3}},
        np.flatnonzero(positions == marked)[:1],
    )
    traces.append(
        theme.dots(x[chosen], y[chosen], "chosen", theme.RAISES, 15, marker=ring, hoverinfo="skip")
    )
    return figure(traces, *axes, says, shapes=shapes)


def _draw_bins(table: pd.DataFrame) -> go.Figure:
    predicted, unit = table["predicted"], shortened(table.attrs["unit"], 32)
    whiskers = theme.whiskers(table["spread"])
    dots = theme.dots(predicted, table["actual"], "bins", theme.BLENDED, 7, error_y=whiskers)
    says = (
        f"Each dot is the mean of {table['rows'].min():,} or more rows with similar predictions. "
        "Its line reaches one standard deviation of their actual values to each side."
    )
    ends = [predicted.min()] * 2 + [predicted.max()] * 2
    axes = axis(f"predicted {unit}"), axis("actual")
    return figure([dots], *axes, says, shapes=[theme.guide(*ends)])


def draw_over_time(table: pd.DataFrame) -> go.Figure:
    when = table.index.astype("str").tolist() if table.index.dtype.kind == "M" else table.index
    traces = [
        theme.line(when, table[name], name, colour)
        for name, colour in (("actual", theme.NEUTRAL), ("predicted", theme.BLENDED))
    ]
    gap = (table["predicted"] - table["actual"])[-max(1, len(table) // 5) :].mean()
    size = f"{100 * abs(gap):.1f} points" if table.attrs["is_chance"] else rough(abs(gap), 2)
    says = (
        f"In the latest fifth of these rows, predictions run {size} too "
        f"{'high' if gap > 0 else 'low'} on average."
    )
    y = axis(table.attrs["unit"], **({"tickformat": ".0%"} if table.attrs["is_chance"] else {}))
    return figure(traces, axis(table.index.name), y, says, legend=True)


def _curve(table: pd.DataFrame, x: str, y: str) -> list[theme.Trace]:
    now = table.attrs["now"]
    return [
        theme.line(table[x], table[y], "blend", theme.BLENDED),
        theme.dots([now[x]], [now[y]], "threshold", theme.RAISES, 11),
    ]


def draw_roc(table: pd.DataFrame) -> go.Figure:
    now = table.attrs["now"]
    says = (
        f"AUC is {table.attrs['auc']:.3f}. The blend finds "
        f"{percent(now['recall'])} of "
        f"{table.attrs['label']} and wrongly flags {percent(now['false_alarms'])} of the rest."
    )
    axes = axis("false alarms", **UNIT), axis("found (recall)", **UNIT)
    return figure(
        _curve(table, "false_alarms", "recall"), *axes, says, shapes=[theme.guide(0, 0, 1, 1)]
    )


def draw_precision_recall(table: pd.DataFrame) -> go.Figure:
    now, by_chance = table.attrs["now"], table["precision"].iloc[-1]
    says = (
        f"Of the rows called {table.attrs['label']}, {percent(now['precision'])} "
        f"are so, and {percent(now['recall'])} of such rows are found."
    )
    axes = axis("found (recall)", **UNIT), axis("right when flagged (precision)", **UNIT)
    return figure(
        _curve(table, "recall", "precision"),
        *axes,
        says,
        shapes=[theme.guide(0, by_chance, 1, by_chance)],
    )


def draw_calibration(table: pd.DataFrame) -> go.Figure:
    promised, sizes = table["predicted"], table["rows"]
    gap = np.average(abs(promised - table["happened"]), weights=sizes)
    errors = theme.whiskers(1.96 * np.sqrt(promised * (1 - promised) / sizes))
    curve = theme.line(
        promised, table["happened"], "blend", theme.BLENDED, mode="lines+markers", error_y=errors
    )
    says = (
        f"Predicted chances of {table.attrs['label']} are {100 * gap:.1f} points from what "
        "happened, on average."
    )
    axes = axis("predicted probability", **UNIT), axis("share that happened", **UNIT)
    return figure([curve], *axes, says, shapes=[theme.guide(0, 0, 1, 1)])


def draw_confusion(table: pd.DataFrame) -> go.Figure:
    counts = table.to_numpy().round().astype(int)
    wrong = counts - np.diag(counts.diagonal())
    actual, predicted = np.unravel_index(wrong.argmax(), wrong.shape)
    says = (
        f"The commonest mistake is taking {table.index[actual]} for {table.index[predicted]}: "
        f"{wrong.max():,} of {counts[actual].sum():,} such rows."
    )
    cells = theme.heatmap(
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        text=counts.tolist(),
        texttemplate="%{text:,}" if len(table) <= 10 else "",
        hovertemplate="%{text:,} rows<extra></extra>",
    )
    axes = (
        theme.named_axis(table.index, "predicted", 14),
        theme.rows_axis(table.index, "actual", 14),
    )
    return figure([cells], *axes, says if wrong.any() else "Every row is called correctly.")


def draw_coverage(table: pd.DataFrame) -> go.Figure:
    promised, overall = table.attrs["coverage"], table.iloc[0]
    labels = [
        f"{percent(one.covered)}, about {rough(one.width, 2)} wide" for one in table.itertuples()
    ]
    trace = theme.bars(
        table["covered"],
        "covered",
        [theme.BLENDED, *[theme.NEUTRAL] * 3],
        text=labels,
        textposition="inside",
        insidetextanchor="start",
        width=0.6,
        textfont={"color": "white"},
    )
    says = (
        f"Ranges meant to hold {percent(promised)} of actual values hold "
        f"{percent(overall['covered'])} of them, on rows that they did not learn from."
    )
    return figure(
        [trace],
        axis("actual values inside their range", **UNIT),
        theme.rows_axis(table.index),
        says,
        shapes=[theme.upright(promised)],
    )
