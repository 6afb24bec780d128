"""A look inside one trained model. It shows the first fold's model, and rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.features import FeatureMap
from ensemble_core.figures import models as draw
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import training_metric, usual_metric
from ensemble_core.metrics.targets import Targets, actual_class_output
from ensemble_core.models import inside
from ensemble_core.models.bagging import BagModel
from ensemble_core.models.forecasters import CorrectedModel, SumModel
from ensemble_core.models.levelled import LevelledModel
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.text import TextModel
from ensemble_core.models.training import objective_of
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.ui.session import state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.widgets import controls

ROWS = 1500
HEIGHT = 400


@dataclass
class View:
    dataset: Dataset
    key: str
    colour: str
    latest: object = None  # The member's fit to every training row, if it has one.

    def unseen(self) -> np.ndarray:
        found = np.flatnonzero(self.dataset.fold == 0)
        return found[:: len(found) // ROWS + 1]

    def pick_row(self) -> tuple[Rows, float]:
        ids = self.dataset.ids
        row = controls.remembered(
            st.selectbox,
            "inside row",
            "Row",
            self.unseen().tolist(),
            format_func=lambda at: f"Row {ids[at]}",
            width=200,
            label_visibility="collapsed",
        )
        return self.dataset.rows[[row]], self.dataset.y[row]

    def pick_output(self) -> int:
        return controls.pick_class(self.dataset.target) or 0

    @property
    def metric(self) -> str:
        return usual_metric(self.dataset.target).title

    def targets(self, rows: np.ndarray) -> Targets:
        return Targets(self.dataset.target, self.dataset.y, self.dataset.weights)[rows]


def look_inside(progress: ProjectTraining) -> None:
    ids = [id_ for id_ in progress.models if id_ not in progress.set_aside]
    if not (ids and (progress.trained or progress.project.train)):
        st.write("Train the models to look inside them.")
        return
    id_ = controls.remembered(
        st.selectbox,
        "inside model",
        "Model",
        ids,
        format_func=lambda id_: progress.models[id_].label,
        width=280,
        label_visibility="collapsed",
    )
    if id_ not in progress.trained:
        is_coming = progress.project.train and id_ not in progress.failures
        status = "is still training" if is_coming else "is not trained"
        st.write(plain(f"{progress.models[id_].label} {status}."))
        return
    member = progress.trained[id_].member
    model = member.by_fold[0]
    colour = theme.colours({"": id_})[""]
    VIEWS[model.view](model, View(progress.dataset, member.key, colour, member.refit_on_train))
    if np.sum(progress.dataset.fold == 0) >= ROWS:
        st.caption(f"Errors and rows here are from a sample of up to {ROWS:,} rows.")


def _words(model: TextModel, view: View) -> None:
    weights = inside.phrase_weights(
        model, view.dataset.columns, view.dataset.target, view.pick_output()
    )
    controls.chart(
        draw.largest(weights, "weight of the word"),
        "words",
        HEIGHT,
        weights.rename_axis("word").to_frame,
    )


def _tree(model: TreeModel, view: View, depth: int = 4, height: int = HEIGHT) -> None:
    row, _ = view.pick_row()
    nodes = inside.tree_nodes(model, 0, view.dataset.columns, view.dataset.target, row, depth)
    controls.chart(
        draw.tree(nodes, view.colour, 90 // max(3, *(node.depth for node in nodes))), "tree", height
    )


def _forest(model: TreeModel, view: View) -> None:
    part = controls.views(
        "Forest view", ["Out-of-bag error", "Votes for one row", "The first tree"]
    )
    if part == "Out-of-bag error":
        errors = model.curves["out of bag"]
        curve = pd.Series(errors, pd.RangeIndex(1, len(errors) + 1, name="trees"))
        controls.chart(
            draw.loss_curves({"out-of-bag": curve}, view.metric, view.colour), "out-of-bag", HEIGHT
        )
    elif part == "The first tree":
        _tree(model, view, 3, HEIGHT - 70)
    else:
        (row, y), target = view.pick_row(), view.dataset.target
        output = int(y) if target.outputs > 2 else target.positive
        actual = float(y == output) if target.classes else y
        controls.chart(
            draw.votes(
                inside.each_tree(model, row)[:, 0, output], actual, target.unit(output), view.colour
            ),
            "votes",
            HEIGHT - 50,
        )


def _boosting(model: TreeModel, view: View) -> None:
    dataset, unseen = view.dataset, view.unseen()
    part = controls.views("Boosting view", ["Curves", "Residuals by stage", "The first trees"])
    if part == "Curves":
        sides = {"training": dataset.training_set(0).at_most(ROWS, 0).chosen, "validation": unseen}
        curves = state.remember(
            key_of("stage losses", view.key),
            lambda: {
                name: inside.stage_losses(model, dataset.rows[rows], view.targets(rows))
                for name, rows in sides.items()
            },
        )
        controls.chart(
            draw.loss_curves(curves, view.metric, view.colour), "boosting-curves", HEIGHT
        )
    elif part == "Residuals by stage":
        rounds, predictions = state.remember(
            key_of("stages", view.key), lambda: inside.stages(model, dataset.rows[unseen])
        )
        stage = st.select_slider("Round", rounds.tolist()) if len(rounds) > 1 else 1
        y, is_number = dataset.y[unseen], not dataset.target.classes
        errors = (y if is_number else 1) - actual_class_output(y, predictions)
        x, title = (
            (y, f"actual {dataset.target.name}")
            if is_number
            else (errors[-1].argsort().argsort(), "rows, from easiest to hardest")
        )
        figure = draw.residuals(
            x, errors[rounds.tolist().index(stage)], abs(errors).max(), title, view.colour, stage
        )
        controls.chart(figure, "residuals", HEIGHT - 80)
    else:
        each, output = len(model.link.shift), view.pick_output()
        for turn, column in enumerate(st.columns(min(3, len(model.trees) // each))):
            nodes = inside.tree_nodes(
                model, turn * each + output % each, dataset.columns, dataset.target, None, depth=2
            )
            with column:
                st.write(f"**Tree {turn + 1}**")
                controls.chart(draw.tree(nodes, view.colour, 22), f"tree-{turn}", HEIGHT - 110)


def _net(model: NetModel, view: View) -> None:
    part = controls.views("Net view", ["Loss curve", "Weights"])
    st.caption(
        f"Layers: {' → '.join(map(str, model.sizes))}, with {len(model.parameters):,} weights."
    )
    if part == "Weights":
        controls.chart(
            draw.net_weights(model.layers(), model.encoder.names(view.dataset.columns)),
            "net-weights",
            HEIGHT - 40,
        )
        return
    epochs = pd.Index(model.curves["epoch"], name="epoch")
    curves = {name: pd.Series(model.curves[name], epochs) for name in ("training", "held out")}
    metric = training_metric(
        replace(view.dataset.training_set(), objective=objective_of(view.dataset))
    ).title
    controls.chart(draw.loss_curves(curves, metric, view.colour), "net-loss", HEIGHT - 70)
    st.caption(
        "The net keeps its weights from the lowest point. The held-out rows are a small share of "
        "one fold's, so their loss differs from the leaderboard's."
    )


def _linear(model: NetModel, view: View) -> None:
    target = view.dataset.target
    found = inside.coefficients(model, view.dataset.columns, target, view.pick_output())
    unit = (
        f"change in {'log odds' if target.classes else target.name}, per standard deviation or "
        "level"
    )
    controls.chart(
        draw.largest(found, unit), "coefficients", HEIGHT, found.rename_axis("input").to_frame
    )


def _bagging(model: BagModel, view: View) -> None:
    unseen = view.unseen()
    losses = state.remember(
        key_of("bags", view.key),
        lambda: model.losses_by_count(view.dataset.rows[unseen], view.targets(unseen)),
    )
    curve = pd.Series(losses, pd.RangeIndex(1, len(losses) + 1, name="bags"))
    controls.chart(
        draw.loss_curves({"validation": curve}, view.metric, view.colour), "bags", HEIGHT
    )


def _levelled(model: LevelledModel, view: View) -> None:
    dataset = view.dataset
    if controls.views("Levelled view", ["The level", "What the level leaves"]) == "The level":
        output = view.pick_output()
        latest = view.latest if isinstance(view.latest, LevelledModel) else model
        paths = inside.level_paths(latest, dataset.columns, output)
        figure = draw.levels(paths, latest.scale, len(latest.levels[output].keys))
        controls.chart(figure, "levels", HEIGHT - 50, lambda: paths)
        return
    left_over = replace(dataset, y=model.inner_targets(dataset.rows, dataset.y))
    VIEWS[model.inner.view](model.inner, replace(view, dataset=left_over))


def _sum(model: SumModel, view: View) -> None:
    row, _ = view.pick_row()
    level, *others = model.terms
    columns = view.dataset.columns
    terms = pd.Series(row.values[0, others], [columns[at].name for at in others]).fillna(0)
    added = f"added to a recent level of {columns[level].show(row.values[0, level])}"
    controls.chart(draw.largest(terms, added), "terms", HEIGHT - 120)


def _corrected(model: CorrectedModel, view: View) -> None:
    st.caption("It learns what smoothing gets wrong, in units of each series' usual miss.")
    dataset = view.dataset
    features = model.inner_rows(dataset.rows)
    misses = replace(
        dataset,
        inputs=dataset.columns,
        input_rows=features,
        feature_map=FeatureMap(tuple(range(len(dataset.columns)))),
        y=model.inner_targets(dataset.rows, dataset.y),
    )
    VIEWS[model.inner.view](model.inner, replace(view, dataset=misses))


VIEWS: dict[str, Callable[[Any, View], None]] = {
    "tree": _tree,
    "forest": _forest,
    "boosted": _boosting,
    "net": _net,
    "linear": _linear,
    "bag": _bagging,
    "text": _words,
    "levelled": _levelled,
    "sum": _sum,
    "corrected": _corrected,
}
