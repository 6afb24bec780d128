"""The Blend page's choices: the method, its settings, and the threshold."""

from functools import partial

import streamlit as st

from ensemble_core.base.wording import format_number
from ensemble_core.blends.averaging import Average, Greedy, Optimised, Weighted
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.stacking import MOST_LAYERS, Stacking, StackNet
from ensemble_core.ensemble.ensemble import Ensemble, Library
from ensemble_core.evaluation.standings import LADDER, mean_cost
from ensemble_core.metrics.threshold import Costs
from ensemble_core.models.bagging import Learner
from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import DecisionTree, ExtraTrees, RandomForest
from ensemble_core.models.linear import Linear
from ensemble_core.models.net import NeuralNet
from ensemble_core.pipeline.recipe import BlendMethod
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.workspace import Project
from ensemble_core.ui.data import source
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

NAMES = {
    Average: "Average",
    Weighted: "By hand",
    Optimised: "Optimised",
    Greedy: "Greedy",
    Conditional: "Conditional",
    Stacking: "Stacking",
    StackNet: "StackNet",
}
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
AUTOMATIC_GATE = "The best gate, found automatically"


def _use(method: BlendMethod) -> None:
    state.change_recipe(blend=method)


def method_picker(team: Library, method: BlendMethod) -> None:
    starts: dict[type, BlendMethod] = {type(one): one for one in LADDER} | {
        Weighted: Weighted(dict.fromkeys(team.names, 0.5))
    }

    def switch(name: str) -> None:
        # Coming back to a method brings back its settings.
        state.set_scratch(f"method {team.key} {NAMES[type(method)]}", method)
        kind = next(kind for kind in NAMES if NAMES[kind] == name)
        _use(state.scratch(f"method {team.key} {name}", starts[kind]))

    controls.bound(
        st.segmented_control,
        "Method",
        NAMES[type(method)],
        switch,
        options=list(NAMES.values()),
        required=True,
        label_visibility="collapsed",
        wrap=True,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if isinstance(method, Conditional):
            _gate_picker(team, method)
        elif isinstance(method, Stacking):
            controls.bound(
                st.selectbox,
                "Second-level model",
                method.model.title,
                lambda name: _use(Stacking(STACKERS[name])),
                options=list(STACKERS),
                width=260,
            )
        elif isinstance(method, StackNet):
            _layer_picker(method)


def _gate_picker(team: Library, method: Conditional) -> None:
    gates = {AUTOMATIC_GATE: Conditional()}
    gates |= {f"Prediction of {name}": Conditional(model=name) for name in team.names}
    if not team.is_outside:
        gates |= {
            f"Column {one.name}": Conditional(column=one.name)
            for one in team.dataset.columns
            if one.kind != "text"
        }
    chosen = next(
        (
            name
            for name, one in gates.items()
            if (one.column, one.model) == (method.column, method.model)
        ),
        AUTOMATIC_GATE,
    )
    controls.bound(
        st.selectbox,
        "Gate",
        chosen,
        lambda name: _use(gates[name]),
        options=list(gates),
        width=380,
        label_visibility="collapsed",
    )


def _layer_picker(method: StackNet) -> None:
    layers = [[model.title for model in layer] for layer in method.layers]
    layers += [[] for _ in range(MOST_LAYERS - len(layers))]

    def set_layer(at: int, names: list[str]) -> None:
        changed = [*layers[:at], names, *layers[at + 1 :]]
        kept = tuple(tuple(STACKERS[name] for name in layer) for layer in changed if layer)
        _use(StackNet(kept or method.layers, method.restack))

    with st.popover(
        " → ".join(" + ".join(layer) for layer in layers if layer), icon=":material/layers:"
    ):
        for at, names in enumerate(layers):
            controls.bound(
                st.multiselect,
                f"Layer {at + 1}",
                names,
                partial(set_layer, at),
                options=list(STACKERS),
                placeholder="No models",
                width=420,
            )
    controls.bound(
        st.toggle,
        "Restack",
        method.restack,
        lambda on: _use(StackNet(method.layers, on)),
        help="Each layer also sees the raw columns and every earlier layer.",
    )


def threshold_rule(ensemble: Ensemble) -> None:
    if not ensemble.target.is_binary:
        return
    rule = ensemble.recipe.threshold
    costs = rule if isinstance(rule, Costs) else state.scratch("costs", Costs(1, 5))
    buttons, notice = st.columns([2, 3], vertical_alignment="center")
    notice.caption(plain(f"{ensemble.threshold_notice()} {_cost_notice(ensemble)}"))
    with buttons, st.container(horizontal=True):
        st.button(
            "Best for F1",
            on_click=state.change_recipe,
            kwargs={"threshold": "f1"},
            type="primary" if rule == "f1" else "secondary",
        )
        with (
            st.popover(
                "Best for these costs",
                key=f"costs {rule}",
                type="primary" if isinstance(rule, Costs) else "secondary",
            ),
            st.form("costs", border=False),
        ):
            alarm = st.number_input(
                "Cost of a false alarm",
                0.0,
                value=float(costs.false_positive),
                step=1.0,
                format="%g",
            )
            miss = st.number_input(
                "Cost of a missed case",
                0.0,
                value=float(costs.false_negative),
                step=1.0,
                format="%g",
            )
            if st.form_submit_button("Set the threshold", type="primary"):
                with state.messages():
                    state.set_scratch("costs", Costs(alarm, miss))
                    state.change_recipe(threshold=Costs(alarm, miss))
                    st.rerun()


def _cost_notice(ensemble: Ensemble) -> str:
    if not isinstance(rule := ensemble.recipe.threshold, Costs):
        return ""
    chosen, usual = (format_number(mean_cost(ensemble, rule, one)) for one in (rule, 0.5))
    return f"Mistakes cost {chosen} a row, against {usual} at 0.5."


def own_predictions() -> None:
    with st.popover("Bring your own predictions", icon=":material/upload:", type="tertiary"):
        st.write(
            "Upload a table with the target and one column of out-of-fold predictions for each "
            "model. "
            "For two classes, give the positive class's probability; for more, name columns "
            "like `model: label`."
        )
        controls.uploader("Out-of-fold predictions", _receive_predictions)


def _receive_predictions(data: bytes, name: str) -> None:
    source.receive("predictions", data, name)
    state.set_scratch("uploads", state.scratch("uploads", 0) + 1)
    st.switch_page("pages/data.py")


def share_link(project: Project | None) -> None:
    if project and project.origin == "example" and project.recipe:
        with st.popover("Link", icon=":material/link:", type="tertiary"):
            st.write("This link opens the same example, models, seed and weights.")
            address = hosting.address or (st.context.url or "").rsplit("/", 1)[0]
            st.code(
                f"{address}/blend?{projects.link_query(project)}", None, wrap_lines=True, width=460
            )
