"""The Blend page's choices: the method, its settings, the metric and the threshold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from ensemble_core.base.wording import rough
from ensemble_core.blends.averaging import Weighted
from ensemble_core.blends.conditional import Conditional, usable_gates
from ensemble_core.blends.methods import METHODS, BlendMethod
from ensemble_core.blends.stacking import MOST_LAYERS, Stacking, StackNet
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.metrics.scores import METRICS
from ensemble_core.metrics.threshold import Costs
from ensemble_core.models.bagging import Learner
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import DecisionTree, ExtraTrees, RandomForest
from ensemble_core.models.linear import Linear
from ensemble_core.models.net import NeuralNet
from ensemble_core.storage.projects import METHOD, Project
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls, notices
from ensemble_core.ui.widgets.board import Board

# Small and cautious: a stacker has few inputs, and overfits easily.
STACKERS: dict[str, Learner] = {
    one.title: one
    for one in (
        Linear(),
        DecisionTree(depth=4, leaf_rows=20),
        RandomForest(leaf_rows=20),
        ExtraTrees(leaf_rows=20),
        BoostedTrees(leaves=6),
        NeuralNet(layers=(16,), ramps=0),
    )
}
COSTS = Kept("costs", Costs(1, 5))


def _use(method: BlendMethod) -> None:
    state.change_recipe(METHOD, blend=method)


def method_picker(project: Project, board: Board) -> None:
    by_name, method = {one.menu: one for one in METHODS}, project.chosen.blend

    def switch(name: str) -> None:
        def changed(latest: Project) -> Project:
            # By hand starts from the weights on screen. Any other method comes back as it was left.
            kind = by_name[name]
            left = (one for one in latest.other_blends if type(one) is kind)
            return latest.with_recipe(
                METHOD,
                blend=next(left, kind.usual()[-1]) if kind.usual() else board.on_screen(),
            )

        state.change(state.of_shown_models(changed))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.bound(
            st.selectbox,
            "method",
            "Method",
            method.menu,
            switch,
            options=by_name,
            width=150,
            help="\n\n".join(f"**{one.menu}.** {one.about}" for one in METHODS),
        )
        _metric_picker(project, board)
        if settings := SETTINGS.get(type(method)):
            settings(board, method)
        _earlier_weights(project)


def _earlier_weights(project: Project) -> None:
    earlier = next((method for method in project.other_blends if type(method) is Weighted), None)
    if earlier and type(project.chosen.blend) is Weighted and earlier != project.chosen.blend:
        st.button(
            "My earlier weights",
            on_click=state.change_recipe,
            args=("going back to earlier weights",),
            kwargs={"blend": earlier},
            type="tertiary",
            icon=":material/history:",
        )


def _metric_picker(project: Project, board: Board) -> None:
    out_of_fold, offer = board.out_of_fold, projects.current_offer()
    is_set_by_host = bool(offer and offer.is_locked and offer.project.id == project.id)
    notices.metric_picker(
        "board metric",
        out_of_fold.target,
        out_of_fold.y,
        out_of_fold.metric,
        lambda name: state.change_recipe("the metric", metric=name),
        width=260,
        disabled=is_set_by_host,
    )
    metric, trained_for = out_of_fold.metric, METRICS[project.chosen.setup.metric or "rmse"]
    if (
        metric.objective != trained_for.objective
        and project.can.can_train
        and project.can.can_set_up
    ):
        st.button(
            plain(f"Retrain for {metric.title}"),
            help=f"The models were trained for {trained_for.title}. "
            "Only the weights have been retuned.",
            on_click=projects.change_setup,
            args=("retraining",),
            kwargs={"metric": metric.name, "train": True},
        )


def _gate_picker(board: Board, method: Conditional) -> None:
    gates = [
        one for one in usable_gates(board.out_of_fold) if one.model or board.models.can_explain
    ]
    options = [(None, None), *((one.column, one.model) for one in gates)]
    controls.bound(
        st.selectbox,
        "gate",
        "Switch on",
        asked if (asked := (method.column, method.model)) in options else options[0],
        lambda pair: _use(Conditional(*pair)),
        options=options,
        longest=40,
        width=280,
        format_func=lambda pair: (
            f"Prediction of {pair[1]}"
            if pair[1]
            else f"Column {pair[0]}"
            if pair[0]
            else "Whatever works best"
        ),
    )


def _stackers(board: Board) -> list[str]:
    return [
        name
        for name, one in STACKERS.items()
        if one.keeps_directions or not board.out_of_fold.monotone
    ]


def _stacker_picker(board: Board, method: Stacking) -> None:
    controls.bound(
        st.selectbox,
        "stacker",
        "Stacked by",
        method.model.title,
        lambda name: _use(Stacking(STACKERS[name])),
        options=dict.fromkeys([*_stackers(board), method.model.title]),
        width=180,
    )


def _layer_picker(board: Board, method: StackNet) -> None:
    layers = [[model.title for model in layer] for layer in method.layers]
    layers += [[] for _ in range(MOST_LAYERS - len(layers))]

    def set_layer(at: int, names: list[str]) -> None:
        changed = [
            *method.layers[:at],
            tuple(STACKERS[name] for name in names),
            *method.layers[at + 1 :],
        ]
        _use(StackNet(tuple(filter(None, changed)) or method.layers, method.restack))

    with st.popover("Layers", icon=":material/layers:", key="layers"):
        for at, names in enumerate(layers):
            controls.bound(
                st.multiselect,
                f"layer {at}",
                f"Layer {at + 1}",
                names,
                partial(set_layer, at),
                options=dict.fromkeys([*_stackers(board), *names]),
                placeholder="No models",
                width=420,
            )
    controls.bound(
        st.toggle,
        "restack",
        "Restack",
        method.restack,
        lambda on: _use(StackNet(method.layers, on)),
        help="Each layer also sees the raw columns and every earlier layer.",
    )


SETTINGS: dict[type, Callable[[Board, Any], None]] = {
    Conditional: _gate_picker,
    Stacking: _stacker_picker,
    StackNet: _layer_picker,
}


def threshold_rule(board: Board) -> None:
    rule = board.require_blend().evaluation.rule
    costs = rule if isinstance(rule, Costs) else COSTS.get()

    def set_costs() -> None:
        def changed(project: Project) -> Project:
            COSTS.set(
                chosen := Costs(state.widget(f"alarm {costs}"), state.widget(f"miss {costs}"))
            )
            return project.with_recipe("the threshold", threshold=chosen)

        state.change(changed)

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.popover(
            "Best threshold", key=f"threshold {rule if not isinstance(rule, float) else ''}"
        ):
            st.button(
                "Best for F1",
                on_click=state.change_recipe,
                args=("the threshold",),
                kwargs={"threshold": "f1"},
                help=METRICS["f1"].about,
            )
            with st.form("costs"):
                st.number_input(
                    "Cost of a false alarm",
                    0.0,
                    value=float(costs.false_positive),
                    step=1.0,
                    format="%g",
                    key=f"alarm {costs}",
                )
                st.number_input(
                    "Cost of a missed case",
                    0.0,
                    value=float(costs.false_negative),
                    step=1.0,
                    format="%g",
                    key=f"miss {costs}",
                )
                st.form_submit_button("Best for these costs", on_click=set_costs)
        board.followers.sentence("threshold", _threshold_notice, style="quiet")


def _threshold_notice(ensemble: FittedEnsemble) -> str:
    evaluation = ensemble.evaluation
    if not isinstance(rule := evaluation.rule, Costs):
        return evaluation.threshold_notice()
    chosen, usual = (rough(evaluation.mean_cost(rule, one)) for one in (rule, 0.5))
    return f"{evaluation.threshold_notice()} Mistakes cost {chosen} a row, against {usual} at 50%."
