"""How well the blend's out-of-fold predictions match the target."""

import numpy as np
import plotly.graph_objects as go

from ensemble_core import scoring
from ensemble_core.base.wording import format_number, shortened
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure, text

CURVE_POINTS = 200
CALIBRATION_BANDS = 10
UNIT = [-0.02, 1.02]


def predicted_vs_actual(
    ensemble: Ensemble, marked: int | None = None, points: int = 1500
) -> go.Figure:
    """Each point's `customdata` is its place among the scored rows."""
    dataset, target = ensemble.dataset, ensemble.target
    places = np.append(dataset.sample(points), [] if marked is None else [marked]).astype(int)
    y, predictions = dataset.scored_y[places], ensemble.shown[places]
    if target.classes:
        x = (
            predictions[:, target.positive]
            if target.is_binary
            else scoring.of_actual(y, predictions)
        )
        heights = y + (places * 0.618034 % 1 - 0.5) * 0.7
        title = (
            target.unit(target.positive) if target.is_binary else "probability of the actual class"
        )
        axes = (
            axis(shortened(title, 44), range=UNIT),
            theme.rows_axis(target.classes, f"actual {shortened(target.name, 18)}", 16),
        )
        shapes = [theme.upright(ensemble.threshold)] if target.is_binary else []
        middle = np.median(scoring.of_actual(y, predictions))
        says = f"Half of these rows give their actual class a probability of {middle:.0%} or more."
    else:
        x, heights = y, predictions[:, 0]
        axes = axis(f"actual {shortened(target.name, 32)}"), axis("predicted")
        shapes = [theme.guide(y.min(), y.min(), y.max(), y.max())]
        miss = np.median(abs(ensemble.shown[:, 0] - dataset.scored_y))
        says = f"Half of the predictions are within {format_number(miss)} of the actual value."
    if len(dataset.scored) > points:
        says += f" Showing {points:,} of {len(dataset.scored):,} rows."
    count = len(places) - (marked is not None)
    names = [f"row {text(name)}" for name in dataset.names[dataset.scored[places[:count]]]]
    cloud = theme.dots(x[:count], heights[:count], "rows", theme.BLENDED, 6, opacity=0.5)
    cloud |= {"customdata": places[:count].tolist(), "hovertext": names, "hoverinfo": "text"}
    ring = {"symbol": "circle-open", "line": {"width": 3}}
    chosen = theme.dots(
        x[count:], heights[count:], "chosen", theme.RAISES, 15, marker=ring, hoverinfo="skip"
    )
    return figure([cloud, chosen], *axes, says, shapes=shapes)


def _one_class(ensemble: Ensemble, output: int | None) -> tuple[np.ndarray, np.ndarray, str]:
    output = ensemble.target.positive if output is None else output
    label = f"{ensemble.target.name} = {ensemble.target.classes[output]}"
    return ensemble.dataset.scored_y == output, ensemble.shown[:, output], label


def _rates(ensemble: Ensemble, output: int | None) -> tuple[np.ndarray, np.ndarray, int, str]:
    """True and false positives along the curve, and the place of the current threshold."""
    is_positive, chances, label = _one_class(ensemble, output)
    cuts, true, false = scoring.sweep(is_positive, chances)
    return true, false, max(0, int((cuts >= ensemble.threshold).sum()) - 1), label


def _curve(x: np.ndarray, y: np.ndarray, now: int) -> list[theme.Trace]:
    shown = np.unique(np.linspace(0, len(x) - 1, CURVE_POINTS).astype(int))
    curve = theme.line(x[shown], y[shown], "blend", theme.BLENDED)
    return [curve, theme.dots(x[[now]], y[[now]], "threshold", theme.RAISES, 11)]


def roc(ensemble: Ensemble, output: int | None = None) -> go.Figure:
    true, false, now, label = _rates(ensemble, output)
    x, y = np.append(0, false / max(1, false[-1])), np.append(0, true / max(1, true[-1]))
    says = (
        f"AUC is {np.trapezoid(y, x):.3f}. At the threshold, the blend catches {y[now + 1]:.0%} of "
        f"{label} and wrongly flags {x[now + 1]:.0%} of the rest."
    )
    axes = axis("false positive rate", range=UNIT), axis("true positive rate", range=UNIT)
    return figure(_curve(x, y, now + 1), *axes, says, shapes=[theme.guide(0, 0, 1, 1)])


def precision_recall(ensemble: Ensemble, output: int | None = None) -> go.Figure:
    true, false, now, label = _rates(ensemble, output)
    recall, precision = true / max(1, true[-1]), true / (true + false)
    says = (
        f"At the threshold, {precision[now]:.0%} of the rows called {label} are so, and "
        f"{recall[now]:.0%} of such rows are found."
    )
    axes = axis("recall", range=UNIT), axis("precision", range=UNIT)
    by_chance = theme.guide(0, precision[-1], 1, precision[-1])
    return figure(_curve(recall, precision, now), *axes, says, shapes=[by_chance])


def calibration(ensemble: Ensemble, output: int | None = None) -> go.Figure:
    is_positive, chances, label = _one_class(ensemble, output)
    bands = np.minimum((chances * CALIBRATION_BANDS).astype(int), CALIBRATION_BANDS - 1)
    _, bands, sizes = np.unique(bands, return_inverse=True, return_counts=True)
    promised, happened = (np.bincount(bands, one) / sizes for one in (chances, is_positive))
    gap = np.average(abs(promised - happened), weights=sizes)
    errors = theme.whiskers(1.96 * np.sqrt(promised * (1 - promised) / sizes))
    curve = theme.line(
        promised, happened, "blend", theme.BLENDED, mode="lines+markers", error_y=errors
    )
    says = (
        f"Predicted chances of {label} are {100 * gap:.1f} points from what happened, on average."
    )
    axes = axis("predicted probability", range=UNIT), axis("share that happened", range=UNIT)
    return figure([curve], *axes, says, shapes=[theme.guide(0, 0, 1, 1)])


def confusion(ensemble: Ensemble) -> go.Figure:
    target = ensemble.target
    decided = scoring.decide(ensemble.shown, target, ensemble.threshold)
    counts = scoring.confusion(ensemble.dataset.scored_y, decided, target.outputs)
    wrong = counts - np.diag(counts.diagonal())
    actual, predicted = np.unravel_index(wrong.argmax(), wrong.shape)
    says = (
        f"The commonest mistake is taking {target.classes[actual]} for "
        f"{target.classes[predicted]}: "
        f"{wrong.max():,} of {counts[actual].sum():,} such rows."
    )
    cells = {
        "type": "heatmap",
        "z": counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        "text": counts.tolist(),
        "texttemplate": "%{text:,}" if target.outputs <= 10 else "",
        "hovertemplate": "%{text:,} rows<extra></extra>",
        "colorscale": [[0, "#F1EDFC"], [1, theme.BLENDED]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    axes = (
        theme.named_axis(target.classes, "predicted", 14),
        theme.rows_axis(target.classes, "actual", 14),
    )
    return figure([cells], *axes, says if wrong.any() else "Every row is called correctly.")
