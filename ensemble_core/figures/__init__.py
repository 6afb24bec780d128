"""Results as Plotly figures, shared by the app, the report and notebooks.

Each figure carries one computed sentence on what it shows: `figures.caption(figure)`.
"""

from ensemble_core.figures.blend import (
    error_correlation,
    ladder,
    leaderboard,
    stacknet,
    weight_sweep,
    winners,
)
from ensemble_core.figures.explain import (
    beeswarm,
    dependence,
    importance,
    segments,
    waterfall,
    waterfall_by_model,
)
from ensemble_core.figures.fit import (
    calibration,
    confusion,
    precision_recall,
    predicted_vs_actual,
    roc,
)
from ensemble_core.figures.theme import caption

__all__ = [
    "beeswarm",
    "calibration",
    "caption",
    "confusion",
    "dependence",
    "error_correlation",
    "importance",
    "ladder",
    "leaderboard",
    "precision_recall",
    "predicted_vs_actual",
    "roc",
    "segments",
    "stacknet",
    "waterfall",
    "waterfall_by_model",
    "weight_sweep",
    "winners",
]
