"""The points and axes that the blend board draws."""

import numpy as np

from ensemble_core.blends.gate import Gate
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.metrics.targets import actual_class_output
from ensemble_core.ui.widgets.components import Message, floats

POINTS = 5000
MOST_CELLS = 40_000  # Points × classes, for each member.
MOST_CLASS_TICKS = 25


def picture_data(models: TrainedModels, gate: Gate | None, fixed: np.ndarray | None) -> Message:
    """Each member's points. The browser averages them, but a stacker's come ready blended."""
    out_of_fold, target = models.out_of_fold, models.target
    positions = np.sort(models.order[: min(POINTS, MOST_CELLS // target.outputs)])
    y = out_of_fold.y[positions]

    def drawn(predictions: np.ndarray) -> np.ndarray:
        if target.is_binary:
            return predictions[..., positions, target.positive]
        return actual_class_output(y, predictions[..., positions, :])

    members = drawn(out_of_fold.predictions)
    data = {
        "members": list(map(floats, members)),
        "actual": floats(y),
        "axes": _class_axes(target) if target.classes else _number_axes(target, members, y),
        "note": _note(target, gate is not None, len(y), len(out_of_fold)),
    }
    if target.outputs > 2:  # Sharpening one class's probability takes those of all the others.
        data["everyClass"] = [floats(member[positions]) for member in out_of_fold.predictions]
    if gate:
        data["gate"] = floats(gate.values(out_of_fold)[positions])
    elif fixed is not None:
        data["fixed"] = floats(drawn(fixed))
    return data


def _note(target: Target, is_gated: bool, shown: int, rows: int) -> str:
    if target.is_binary:
        key = "Orange rows are called wrongly."
    elif is_gated:
        key = "Orange rows are above the cut."
    else:
        key = "Further right is better." if target.classes else "Dashed is a perfect prediction."
    if shown < rows:
        return f"{key} Showing {shown:,} of {rows:,} rows; scores use all."
    return f"{key} Showing {rows:,} rows."


def _class_axes(target: Target) -> Message:
    title = "probability given to the actual class"
    if target.is_binary:
        title = target.unit(target.positive)
    ticks = list(enumerate(map(str, target.classes)))[:: target.outputs // MOST_CLASS_TICKS + 1]
    return {
        "across": {"title": title, "low": -0.01, "high": 1.01, "isShare": True},
        "up": {
            "title": f"actual {target.name}",
            "low": target.outputs - 0.5,
            "high": -0.5,
            "ticks": ticks,
        },
    }


def _number_axes(target: Target, members: np.ndarray, y: np.ndarray) -> Message:
    margin = 0.05 * float(np.ptp(y)) or 1.0
    ends = {"low": float(y.min()) - margin, "high": float(y.max()) + margin}
    widest = float(np.quantile(abs(members - y), 0.998)) or 1.0
    return {
        "across": {"title": f"actual {target.name}"} | ends,
        "up": {"title": "predicted, out of fold"} | ends,
        "residual": {"title": "predicted − actual", "low": -widest, "high": widest},
    }
