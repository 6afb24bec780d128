"""The lessons' pictures, and the class challenge's."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import counted, showing, signed
from ensemble_core.figures import theme
from ensemble_core.figures.explain import steps
from ensemble_core.figures.theme import axis, figure
from ensemble_core.lessons import curves, leak
from ensemble_core.sentiment.classifier import chance

PIXEL_NAMES = [f"row {row}, {side}" for row in range(1, 5) for side in ("left", "middle", "right")]


def smile_number(value: float) -> str:
    """Every number of the smile lesson is written alike, so that the sums can be checked by eye."""
    return f"{round(value, 2) + 0.0:g}".replace("-", "−")


def running_sum(pixels: np.ndarray, weights: np.ndarray) -> go.Figure:
    moves = pd.Series(weights, PIXEL_NAMES)[pixels > 0]
    return steps(
        ("Start", 0.0),
        moves,
        "Sum",
        "pixel × weight, added up",
        f"The lit pixels' weights add up to {smile_number(moves.sum())}.",
    )


def sigmoid(total: float) -> go.Figure:
    x = np.linspace(-1, 1, 81) * max(6, abs(total) + 1)
    traces = [
        theme.line(x, chance(x), "sigmoid", theme.NEUTRAL),
        theme.dots([total], [chance(total)], "this face", theme.BLENDED, 16),
    ]
    says = f"The sigmoid turns {smile_number(total)} into {chance(total):.0%}."
    return figure(
        traces, axis("sum"), axis("chance of a smile", tickformat=".0%", range=[-0.05, 1.05]), says
    )


def nudges(up: np.ndarray, down: np.ndarray, shown: int) -> go.Figure:
    """The change in loss for the first few weights, each nudged alone."""
    traces = [
        theme.bars(up[:shown], "nudged up", theme.RAISES),
        theme.bars(down[:shown], "nudged down", theme.LOWERS),
    ]
    widest, at = 1.1 * max(abs(up).max(), abs(down).max()) or 1, shown - 1
    better = (
        "neither way helps"
        if min(up[at], down[at]) > -1e-12
        else "up is better"
        if up[at] < down[at]
        else "down is better"
    )
    says = (
        f"For {PIXEL_NAMES[at]}, up changes the loss by {signed(up[at])} and down by "
        f"{signed(down[at])}: {better}."
    )
    x = axis(
        "change in loss (left is better)",
        range=[-widest, widest],
        exponentformat="none",
        zerolinecolor=theme.NEUTRAL,
    )
    return figure(traces, x, theme.rows_axis(PIXEL_NAMES), says, legend=True)


def error_curve(errors: dict[str, np.ndarray], now: int, *, as_share: bool) -> go.Figure:
    shades = (theme.BLENDED, theme.NEUTRAL)
    traces = [
        theme.line(range(now + 1), one[: now + 1], name, shade, 3)
        for (name, one), shade in zip(errors.items(), shades, strict=False)
    ]
    first = next(iter(errors.values()))
    traces.append(theme.dots([now], [first[now]], "", theme.BLENDED, 12, showlegend=False))
    form = ".0%" if as_share else ".2f"
    says = (
        f"After round {now}: "
        + ", ".join(f"{name} error {one[now]:{form}}" for name, one in errors.items())
        + "."
    )
    y = axis("error", tickformat=form, range=[0, 1.1 * max(one.max() for one in errors.values())])
    return figure(
        traces,
        axis("round", range=[-0.02 * len(first), 1.02 * len(first)]),
        y,
        says,
        legend=len(errors) > 1,
    )


def _points(x: np.ndarray, y: np.ndarray) -> theme.Trace:
    return theme.dots(x, y, "rows", theme.NEUTRAL, 5, hoverinfo="skip", showlegend=False)


def forest_fit(forest: curves.Forest, count: int) -> go.Figure:
    traces = [
        _points(forest.points.rows.values[:, 0], forest.points.y),
        theme.line(
            curves.GRID,
            curves.truth(curves.GRID),
            "the true curve",
            theme.NEUTRAL,
            1.5,
            line={"dash": "dash"},
        ),
        theme.line(
            curves.GRID, forest.trees[count - 1], f"tree {count} alone", theme.MODELS[0], 1.2
        ),
        theme.line(
            curves.GRID,
            forest.trees[:count].mean(axis=0),
            f"average of {count}",
            theme.BLENDED,
            3.5,
        ),
    ]
    errors = forest.errors["test"]
    says = (
        f"On fresh rows, a typical tree misses by {forest.typical_error:.2f}, and the average of "
        f"{count} by "
        f"{errors[count]:.2f}."
    )
    return figure(traces, axis("x"), axis("y"), says, legend=True)


def forest_errors(forest: curves.Forest, count: int) -> go.Figure:
    errors = forest.errors
    traces = [
        theme.line(
            errors.index[:count],
            errors[name][:count],
            name,
            shade,
            mode="lines+markers",
            marker={"size": 4},
        )
        for name, shade in zip(errors, (theme.BLENDED, theme.MODELS[1]), strict=True)
    ]
    says = (
        f"Out-of-bag error is {errors['out-of-bag'][count]:.2f}, and test error "
        f"{errors['test'][count]:.2f}."
    )
    traces.append(
        theme.line(
            [0, len(errors)],
            [forest.typical_error] * 2,
            "a typical tree",
            theme.NEUTRAL,
            1.5,
            line={"dash": "dash"},
        )
    )
    y = axis(
        "error (RMSE)",
        range=[0.9 * errors.min().min(), 1.05 * max(errors.max().max(), forest.typical_error)],
    )
    return figure(traces, axis("trees", range=[0, len(errors) + 1]), y, says, legend=True)


def boosted_fit(fits: dict[curves.Loss, curves.Boosting], rounds: int) -> go.Figure:
    names = {"squared": "fitting the size", "absolute": "fitting the sign"}
    first = fits["squared"]
    traces = [_points(first.points.rows.values[:, 0], first.points.y)]
    for (loss, fit), shade in zip(fits.items(), (theme.BLENDED, theme.MODELS[0]), strict=False):
        traces.append(theme.line(curves.GRID, fit.on_grid[rounds], names[loss], shade, 3.5))
    misses = " and ".join(
        f"{fit.test_errors[rounds]:.2f} when {names[loss]}" for loss, fit in fits.items()
    )
    if len(fits) == 1:
        misses = (
            f"{first.test_errors[rounds]:.2f}. It is lowest, {first.test_errors[:-1].min():.2f}, "
            f"after {first.test_errors[:-1].argmin()}"
        )
    return figure(
        traces,
        axis("x"),
        axis("y"),
        f"After {counted(rounds, 'tree')}, the error on fresh rows is {misses}.",
        legend=len(fits) > 1,
    )


def next_tree(fits: dict[curves.Loss, curves.Boosting], rounds: int) -> go.Figure:
    fit = fits["squared"]
    residuals = fit.points.y - fit.on_points
    traces = [
        _points(fit.points.rows.values[:, 0], residuals[rounds]),
        theme.line(
            curves.GRID,
            fit.on_grid[rounds + 1] - fit.on_grid[rounds],
            "what the next tree adds",
            theme.RAISES,
            3,
        ),
    ]
    says = f"Half of the residuals are within {np.median(abs(residuals[rounds])):.2f} of zero."
    y = axis(
        "residual: y minus the fit so far", range=[1.1 * residuals.min(), 1.1 * residuals.max()]
    )
    return figure(traces, axis("x"), y, says, legend=True)


def promises(table: pd.DataFrame, depth: int) -> go.Figure:
    now = table.loc[depth]
    traces = [
        theme.bars(
            now[column],
            name,
            shade,
            text=[f"{value:.2f}" for value in now[column]],
            textposition="outside",
        )
        for column, name, shade in (
            ("promised", "promised", theme.NEUTRAL),
            ("test", "scored on test rows", theme.BLENDED),
        )
    ]
    says = " ".join(
        f"{way} stacking promises {line['promised']:.2f} and scores {line['test']:.2f}."
        for way, line in now.iterrows()
    )
    names = [f"{leak.LEAKY} (the mistake)", leak.HONEST]
    x = axis("RMSE in rings (lower is better)", range=[0, 1.15 * table.max().max()])
    return figure(traces, x, theme.rows_axis(names), says, legend=True)


def r2_scores(scores: pd.Series) -> go.Figure:
    shades = [*theme.MODELS[:2], *[theme.BLENDED] * (len(scores) - 3), theme.NEUTRAL]
    points = theme.dots(scores, range(len(scores)), "R²", shades, 13, hoverinfo="skip")
    points |= {
        "mode": "markers+text",
        "text": [f"{score:.3f}" for score in scores],
        "textposition": "middle right",
    }
    says = (
        f"Averaging gains {scores.iloc[2] - scores.iloc[0]:.3f} in R². The ceiling reads the "
        "answer, so nobody can use it."
    )
    return figure(
        [points],
        axis("R²", range=[0.9, 1.025], tickvals=[0.9, 0.95, 1]),
        theme.rows_axis(scores.index),
        says,
    )


def shake_up(standings: pd.DataFrame) -> go.Figure:
    """Who rose and who fell when the test scores were revealed."""
    shown, traces = standings[(standings["rank"] <= 30) | (standings["test rank"] <= 3)], []
    for _, entry in shown.iterrows():
        gained = entry["places gained"]
        shade = theme.LOWERS if gained > 0 else theme.RAISES if gained < 0 else theme.NEUTRAL
        traces.append(
            theme.line(
                [0, 1],
                [entry["rank"], entry["test rank"]],
                entry["nickname"],
                shade,
                mode="lines+markers",
                hoverinfo="name+y",
            )
        )
    tied = shown.groupby("test rank")["nickname"].agg(", ".join)
    labels = {
        "mode": "text",
        "text": [theme.text(f"  {names}", 30) for names in tied],
        "textposition": "middle right",
        "hoverinfo": "skip",
    }
    traces.append(theme.dots([1.03] * len(tied), tied.index, "", theme.NEUTRAL) | labels)
    riser = standings.loc[standings["places gained"].idxmax()]
    *others, last = standings.loc[
        standings["test rank"] == standings["test rank"].min(), "nickname"
    ]
    says = (
        f"{', '.join(others)} and {last} tie for first on the test rows. "
        if others
        else f"{last} wins on the test rows. "
    )
    says += (
        f"{riser['nickname']} rose most, by {riser['places gained']}."
        if riser["places gained"] > 0
        else "Nobody rose."
    )
    says += showing(len(shown), len(standings), "player")
    x = theme.named_axis(["leaderboard", "test"], range=[-0.1, 1.7])
    return figure(
        traces,
        x,
        axis("rank", range=[len(standings) + 0.5, 0.5], dtick=1 + len(standings) // 15),
        says,
    )
