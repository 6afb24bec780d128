"""Results as Plotly figures, shared by the app, the report and notebooks.

Each figure carries one computed sentence on what it shows: `figures.caption(figure)`.
"""

from ensemble_core.figures.blend import ladder, leaderboard
from ensemble_core.figures.decisions import alternatives, distribution, gains, groups, weak_spots
from ensemble_core.figures.diagnostics import (
    by_series,
    by_step,
    calibration,
    confusion,
    coverage,
    error_correlation,
    over_time,
    precision_recall,
    predicted_vs_actual,
    roc,
    stacknet,
    weight_sweep,
    winners,
)
from ensemble_core.figures.explain import (
    beeswarm,
    dependence,
    importance,
    waterfall,
    waterfall_by_model,
)
from ensemble_core.figures.theme import caption

__all__ = [
    "alternatives",
    "beeswarm",
    "by_series",
    "by_step",
    "calibration",
    "caption",
    "confusion",
    "coverage",
    "dependence",
    "distribution",
    "error_correlation",
    "gains",
    "groups",
    "importance",
    "ladder",
    "leaderboard",
    "over_time",
    "precision_recall",
    "predicted_vs_actual",
    "roc",
    "stacknet",
    "waterfall",
    "waterfall_by_model",
    "weak_spots",
    "weight_sweep",
    "winners",
]
