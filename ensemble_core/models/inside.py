"""The numbers behind each look inside a fitted model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.base.wording import format_number, signed
from ensemble_core.dataset.columns import Column, Rows
from ensemble_core.dataset.target import Target
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.models import encoding
from ensemble_core.models.level import series_codes
from ensemble_core.models.levelled import LevelledModel
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.text import TextModel
from ensemble_core.models.tree_model import TreeModel

STAGES = 40
SHOWN_SERIES = 6


@dataclass(frozen=True)
class DrawnNode:
    parent: int | None  # A position in the list of drawn nodes.
    depth: int
    question: str  # Rows that answer yes go left. Empty for a leaf.
    value: str
    rows: int
    is_cut: bool  # It splits further than the drawing goes.
    is_on_path: bool


def tree_nodes(
    model: TreeModel,
    tree: int,
    columns: tuple[Column, ...],
    target: Target,
    row: Rows | None,
    depth: int,
) -> list[DrawnNode]:
    """One tree's top levels, left to right and parents first, in the user's words."""
    trees, names = model.trees, model.encoder.names(columns)
    inputs = list(model.encoder.each())
    path = [] if row is None else trees.path(tree, model.encoder(row)[0])
    drawn: list[DrawnNode] = []

    def visit(node: int, parent: int | None, level: int) -> None:
        splits = bool(trees.left[node] != node)
        at = int(trees.test[node]) // 2
        question = (
            _question(model, inputs[at], names[at], node, columns)
            if splits and level < depth
            else ""
        )
        value = _node_value(model, node, target)
        drawn.append(
            DrawnNode(
                parent,
                level,
                question,
                value,
                int(trees.counts[node]),
                splits and not question,
                node in path,
            )
        )
        place = len(drawn) - 1
        for child in (0, 1) if question else ():
            visit(int(trees.left[node]) + child, place, level + 1)

    visit(int(trees.roots[tree]), None, 0)
    return drawn


def _question(
    model: TreeModel, one: encoding.Input, name: str, node: int, columns: tuple[Column, ...]
) -> str:
    threshold = float(model.trees.threshold[node])
    column = model.encoder.source_column(one.source, columns)
    if one.operation == encoding.LOOKUP and column.kind == "category":
        table = model.encoder.table(one)[1:].astype(np.float32)
        labels = np.array(["(blank)", *column.levels[: len(table) - 1]])
        # A level that these rows lack has a table value of exactly zero.
        left, right = (
            labels[side & (table != 0)] for side in (table <= threshold, table > threshold)
        )
        if 0 < len(right) < len(left):
            return f"{column.name} is not {', '.join(right[:40])}"
        return f"{column.name} is {' or '.join(left[:40]) or 'a new label'}"
    if threshold > 1e38:
        return f"{name} is filled in"
    if one.operation == encoding.LOOKUP:
        return f"{name} ≤ {format_number(threshold)}"
    is_plain = one.operation == encoding.NUMBER
    # LightGBM parts zero from the rest at 1e-35.
    cut = (0.0 if abs(threshold) < 1e-30 else threshold) / one.scale + one.centre
    return f"{name} ≤ {(column.show if is_plain else format_number)(cut)}"


def _node_value(model: TreeModel, node: int, target: Target) -> str:
    values = model.trees.values[node]
    if model.link.kind == "shares":
        shown = target.positive if target.is_binary else int(values.argmax())
        return f"{values[shown]:.0%} {target.classes[shown]}"
    if model.kind != "boosted":
        return format_number(float(model.link(len(model.trees) * values[None].astype(float))[0, 0]))
    flip = -1 if target.is_binary and target.positive == 0 else 1
    return signed(flip * float(values[0]) * model.link.scale)


def each_tree(model: TreeModel, rows: Rows) -> np.ndarray:
    """A forest's votes, shaped (trees, rows, outputs). Their mean is its prediction."""
    encoded, count = model.encoder(rows), len(model.trees)
    sums = (model.trees.total(encoded, slice(tree, tree + 1)) for tree in range(count))
    return np.array([model.link(count * one) for one in sums])


def stages(
    model: TreeModel, rows: Rows, rounds: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Some rounds of boosting, and the predictions after each, shaped (stages, rows, outputs)."""
    each = len(model.link.shift)
    if rounds is None:
        rounds = np.unique(np.geomspace(1, len(model.trees) // each, STAGES).round().astype(int))
    encoded, total, found = model.encoder(rows), np.zeros((len(rows), each)), []
    for start, stop in zip([0, *rounds], rounds, strict=False):
        total += model.trees.total(encoded, slice(start * each, stop * each))
        found.append(model.link(total))
    return rounds, np.array(found)


def stage_losses(model: TreeModel, rows: Rows, targets: Targets) -> pd.Series:
    rounds, predictions = stages(model, rows)
    return pd.Series(
        [usual_loss(targets, one) for one in predictions], pd.Index(rounds, name="round")
    )


def coefficients(
    model: NetModel, columns: tuple[Column, ...], target: Target, output: int
) -> pd.Series:
    """The effect of one standard deviation, or of having a level: in units, or in log odds."""
    weights = model.layers()[0][:-1].astype(float) * model.link.scale
    chosen = weights[:, 0] * (2 * output - 1) if target.is_binary else weights[:, output]
    return pd.Series(chosen, model.encoder.names(columns), name="coefficient")


def phrase_weights(
    model: TextModel, columns: tuple[Column, ...], target: Target, output: int
) -> pd.Series:
    """Each single word's weight."""
    found = []
    for text in model.columns:
        weights = text.weights[: len(text.phrases.words)].astype(float) * model.link.scale
        chosen = weights[:, 0] * (2 * output - 1) if target.is_binary else weights[:, output]
        found.append(
            pd.Series(
                chosen, [f"{columns[text.position].name}: {word}" for word in text.phrases.words]
            )
        )
    return pd.concat(found).rename("weight")


def level_paths(model: LevelledModel, columns: tuple[Column, ...], output: int) -> pd.DataFrame:
    """Some series' levels, from the highest to the lowest, carried on for a fifth as long again."""
    level = model.levels[output]
    first, last = level.knots[[0, -1]]
    times = np.append(level.knots, last + (last - first) / 5)
    ranked = np.argsort(-level.values[:-1, -1], kind="stable")
    shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, SHOWN_SERIES).round().astype(int))]
    paths = {}
    for key in level.keys[shown]:
        values = np.zeros((len(times), len(columns)))
        values[:, level.time] = times
        values[:, level.series] = codes = series_codes(key, len(level.series))
        labels = (columns[at].show(code) for at, code in zip(level.series, codes, strict=True))
        found = model.levels_of(Rows(values))[:, output]
        paths[", ".join(labels) or "All rows"] = found if model.scale == "units" else np.exp(found)
    time = columns[level.time]
    return pd.DataFrame(paths, pd.Index([time.value(code) for code in times], name=time.name))
