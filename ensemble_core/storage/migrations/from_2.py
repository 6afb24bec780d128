"""From format version 2 to 3."""

import numpy as np

from ensemble_core.dataset.target import Target
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.ranges import Ratios
from ensemble_core.storage.migrations.context import Arrays, FileOf, Json


def unchanged(content: Json, _: FileOf) -> Json:
    return content


def _recipe(recipe: Json | None) -> Json | None:
    """Folds are now made in another way, and stored work keeps those that it had."""
    if recipe is None:
        return None
    setup = recipe["setup"]
    roles = {role: setup[role] for role in ("drop", "keep", "ids")}
    return recipe | {"setup": setup | {"old_folds": roles}}


def _project(project: Json) -> Json:
    if project["origin"] == "model":
        return project
    history = [earlier | {"recipe": _recipe(earlier["recipe"])} for earlier in project["history"]]
    return project | {"recipe": _recipe(project["recipe"]), "history": history}


def workspace(content: Json, _: FileOf) -> Json:
    return content | {"projects": [_project(project) for project in content["projects"]]}


def offer(content: Json, _: FileOf) -> Json:
    entries = {
        visitor: entry | {"recipe": _recipe(entry["recipe"]), "public": entry["out_of_fold"]}
        for visitor, entry in content["entries"].items()
    }
    return content | {"project": _project(content["project"]), "entries": entries}


def model(old: Json, arrays: Arrays) -> Json:
    """Version 2 put a predictor together from its rows each time that it was opened."""
    profile = dict(old["profile"])
    inputs = profile.pop("columns")
    record = dict(old["record"])
    spreads = old["spreads"]
    predictor = {
        "target": profile.pop("target"),
        "inputs": inputs,
        "feature_map": {"sources": list(range(len(inputs)))},
        "members": old["members"],
        "blend": old["blend"],
        "threshold": record.pop("threshold"),
        "ranges": spreads and {"spread": spreads["spread"], "ratios": _ratios(old, arrays)},
    }
    summary = record | {
        "profile": profile,
        "absent": old["absent"],
        "importance": old["importance"],
    }
    rows = {name: old[name] for name in ("scored", "test", "sample")}
    return {
        "predictor": predictor,
        "summary": summary,
        "recipe": old["recipe"],
        "rows": rows | {"spreads": spreads and spreads["out_of_fold"]},
        "proof": old["proof"],
        "holds_cells": True,
    }


def _ratios(old: Json, arrays: Arrays) -> Json:
    def peek(holder: Json, name: str) -> np.ndarray:
        """An array is read once, so it is put back for the reader that follows."""
        holder[name] = arrays.put(array := arrays.get(holder[name]))
        return array

    scored = old["scored"]
    weights = peek(scored, "weights") if scored["weights"] else None
    targets = Targets(Target(""), peek(scored, "y"), weights)
    predicted = peek(scored, "cross_fitted")[:, 0]
    ratios = Ratios.of(targets, predicted, peek(old["spreads"], "out_of_fold"))
    return {"knots": arrays.put(ratios.knots), "rows": ratios.rows}
