"""Train, blend and explain ensembles of models.

Names load on first use, so importing the package loads no machine-learning library.
"""

import importlib
from typing import Any

_HOMES = {
    "errors": ["InputError"],
    "tables.reading": ["read_table"],
    "fitting": ["fit"],
    "ensemble": ["Ensemble"],
    "outside": ["blend_predictions"],
    "storage.model_file": ["load"],
    "figures.report": ["write_report"],
    "examples": ["example", "example_path"],
    "splits": ["Split"],
    "models.forest": ["DecisionTree", "RandomForest", "ExtraTrees"],
    "models.boosting": ["BoostedTrees"],
    "models.net": ["NeuralNet"],
    "models.linear": ["Linear"],
    "models.bagging": ["Bagging"],
    "models.text": ["Words"],
    "blends.averaging": ["Average", "Weighted", "Optimised", "Greedy"],
    "blends.conditional": ["Conditional"],
    "blends.stacking": ["Stacking", "StackNet"],
    "blends.threshold": ["Costs"],
}
_PACKAGES = ["figures", "sentiment"]
__all__ = [*_PACKAGES, *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
