"""From format version 1 to 2."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from ensemble_core.base.errors import InputError
from ensemble_core.base.validation import require
from ensemble_core.blends.blend import Weights
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.dataset.columns import Column, Rows, require_codes
from ensemble_core.dataset.histograms import Histogram
from ensemble_core.dataset.profile import typical_rows
from ensemble_core.dataset.target import could_be_codes
from ensemble_core.storage.migrations.context import Arrays, FileOf, Json
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import read


def _recipe(recipe: Json | None) -> Json | None:
    if recipe is None:
        return None
    return recipe | {"threshold": None if recipe["threshold"] == 0.5 else recipe["threshold"]}


def _project(project: Json, file_of: FileOf) -> Json:
    recipe = _recipe(project["recipe"])
    # Version 1 took a few whole numbers as classes, and a stored project keeps its task.
    if recipe and recipe["setup"]["task"] is None and project["origin"] != "model":
        with suppress(InputError, OSError, KeyError):
            table = read(file_of(project), msgspec.convert(project["options"], ReadOptions)).table
            values = table[recipe["setup"]["target"]]
            if kind_of(values) == "number" and could_be_codes(values):
                recipe["setup"]["task"] = "classification"
    return project | {"recipe": recipe}


def workspace(content: Json, file_of: FileOf) -> Json:
    return {"projects": [_project(one, file_of) for one in content["projects"]]}


def offer(content: Json, file_of: FileOf) -> Json:
    project = _project(content["project"], file_of)
    entries = {
        visitor: entry
        | {"recipe": _recipe(entry["recipe"] | {"setup": project["recipe"]["setup"]})}
        for visitor, entry in content["entries"].items()
    }
    metric = {"RMSE": "rmse", "Log loss": "log_loss"}.get(content["metric"], "")
    return content | {"project": project, "entries": entries, "metric": metric, "version": 2}


def reviews(content: Json, _: FileOf) -> Json:
    origin, settings = content["origin"], {"settings": content["settings"]}
    own = {name: content[name] for name in ("files", "name", "labelling")}
    sources = {origin: settings}
    if content["files"]:
        sources["pair" if len(content["files"]) == 2 else "table"] = own | settings
    return {"origin": origin, "sources": sources}


def _with_tree_kinds(node: Any) -> Any:
    if isinstance(node, list | tuple):
        return [_with_tree_kinds(one) for one in node]
    if not isinstance(node, dict):
        return node
    if node.get("model") == "trees":
        is_boosted = node["trees"]["roots"]["shape"][0] > 1 or node["link"]["kind"] in (
            "logit",
            "softmax",
        )
        return node | {"kind": "forest" if node["curves"] else "boosted" if is_boosted else "tree"}
    return {name: _with_tree_kinds(one) for name, one in node.items()}


def model(old: Json, arrays: Arrays) -> Json:
    """Its sample of rows becomes its scored rows. The scores of all rows stay on record."""
    sample, outputs = old["sample"], len(old["target"]["classes"]) or 1
    order = arrays.get(sample["shuffled"])
    values, y, fold, cross_fitted = (
        arrays.get(sample[name])[order] for name in ("values", "y", "fold", "cross_fitted")
    )
    predictions = np.array([arrays.get(one["out_of_fold"])[order] for one in old["members"]])
    require(np.array_equal(np.sort(order), np.arange(len(sample["names"]))) and fold.min() >= 0)
    columns = [
        one | {"spelling": one["spelling"] | {"percent_points": True}} for one in old["columns"]
    ]
    described = msgspec.convert(columns, list[Column])
    require_codes(described, values, len(sample["texts"]))
    typical = np.eye(outputs)[y].mean(axis=0) if outputs > 1 else [y.mean()]
    split = old["recipe"]["setup"]["split"]
    notes = [text.removesuffix(".").partition(": ") for text in old["notes"]]
    members = [
        {
            "name": one["name"],
            "key": one["key"],
            "outputs": outputs,
            "by_fold": one["by_fold"],
            "tested": one["latest"],
            "seconds": one["seconds"],
            "slot": at,
        }
        for at, one in enumerate(old["members"])
    ]
    blended = cross_fitted
    if old["blend"]["blend"] != "layers":
        blended = msgspec.convert(old["blend"], Weights | Gated)(predictions, Rows(values))
    verdict = dict(old["verdict"])
    verdict["rival_score"] = verdict.pop("rival_loss")
    histograms = map(Histogram.of, described, values.T)
    return {
        "recipe": _recipe(old["recipe"]),
        "profile": {
            name: old[name] for name in ("target", "training_rows", "test_rows", "left_out")
        }
        | {
            "columns": columns,
            "split": split,
            "notes": [{"summary": summary, "quoted": quoted} for summary, _, quoted in notes],
            "leaks": [],
            "typical": arrays.put(typical_rows(described, values)),
            "histograms": [
                {"edges": arrays.put(one.edges), "counts": arrays.put(one.counts)}
                for one in histograms
            ],
        },
        "members": _with_tree_kinds(members),
        "absent": {},
        "blend": _with_tree_kinds(old["blend"]),
        "scored": {
            "predictions": arrays.put(predictions),
            "y": arrays.put(y),
            "weights": None,
            "typical": arrays.put(np.tile(typical, (fold.max() + 1, 1))),
            "blended": arrays.put(blended),
            "fold": arrays.put(fold),
            "blocks": arrays.put(np.arange(len(y), dtype=np.int32) % MOST_BLOCKS),
            "cross_fitted": arrays.put(cross_fitted),
            "is_timed": split["by"] == "time",
        },
        "test": None,
        "sample": {
            "values": arrays.put(values),
            "texts": sample["texts"],
            "ids": [sample["names"][at] for at in order],
        },
        "record": {name: old[name] for name in ("threshold", "leaderboard", "test_scores")}
        | {"verdict": verdict, "weak_spots": None},
        "importance": None,
        "spreads": None,
        "proof": None,
    }
