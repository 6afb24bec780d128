"""The smile detector."""

from typing import Any

import msgspec
import numpy as np
import streamlit as st
from msgspec import Struct

from ensemble_core.figures import lessons as draw
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import smile
from ensemble_core.lessons.smile import Face, Faces
from ensemble_core.ui.lessons.frame import ending
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import components, controls

MOST_OWN_FACES = 10
LARGEST_WEIGHT = 99
PROMPTS = {
    "Add it up": [
        "Edit the weights until a smile adds up to 1 and a flat mouth to −1.",
        "Load the workshop's weights. Which pixels vote for a smile?",
        "Draw a face that fools it, and add it to training.",
    ],
    "One round": [
        "Step through the weights. Why do some never matter?",
        "With the sigmoid off, apply the moves a few times. Do whole steps ever settle?",
        "Switch the sigmoid on, go back to zero, and try again.",
    ],
    "100 rounds": [
        "Play it without the sigmoid, then with it.",
        "Watch the mouth's corners. What has the net found?",
    ],
    "Hidden layer": [
        "With no hidden units, can it tell a wink at all?",
        "How few hidden units are enough?",
    ],
}


class Bench(Struct, frozen=True):
    face: str = smile.FLAT
    weights: tuple[float, ...] = (0.0,) * smile.PIXELS
    sigmoid: bool = False
    own_training: tuple[Face, ...] = ()
    own_validation: tuple[Face, ...] = ()

    @property
    def training(self) -> Faces:
        return Faces(
            (*smile.WORKSHOP_FACES, *[smile.FROWN] * (not self.sigmoid), *self.own_training),
            self.sigmoid,
        )

    @property
    def validation(self) -> Faces:
        return Faces(
            (smile.VALIDATION_FACE, *[smile.FROWN] * self.sigmoid, *self.own_validation),
            self.sigmoid,
        )


def _change(**choices: Any) -> None:
    state.set_scratch("smile", msgspec.structs.replace(state.scratch("smile", Bench()), **choices))


def _grid(cells: list[tuple[str, str]], size: int) -> str:
    boxes = "".join(
        f'<span style="background:{colour};height:{size}px;line-height:{size}px">{text}</span>'
        for colour, text in cells
    )
    return (
        "<div "
        f'style="display:inline-grid;grid-template-columns:repeat(3,{size}px);gap:2px;text-align:center">{boxes}</div>'
    )


def _weight_grid(weights: np.ndarray, title: str, shown: int = smile.PIXELS) -> str:
    widest = max(abs(weights).max(), 1.0)
    cells = [
        (
            theme.tint(weight / widest) if weight else theme.FAINT,
            f"{weight + 0.0:.2g}" if abs(weight) < 1 else f"{weight:.1f}",
        )
        if at < shown
        else (theme.FAINT, "")
        for at, weight in enumerate(weights.round(2))
    ]
    return f"<div><div>{title}</div>{_grid(cells, 42)}</div>"


def _row(*parts: str) -> None:
    st.html(f'<div style="display:flex;flex-wrap:wrap;gap:6px 18px">{"".join(parts)}</div>')


def _gallery(faces: Faces, outputs: np.ndarray, title: str, yes: str = "smile") -> str:
    cards = []
    for (face, is_yes), output in zip(faces.faces, outputs, strict=True):
        grid = _grid([(theme.BLENDED if lit == "1" else theme.FAINT, "") for lit in face], 14)
        said = f"{output:.0%}" if faces.sigmoid else f"{output + 0.0:.1f}"
        cards.append(
            "<div "
            f'style="text-align:center;line-height:1.2">{grid}<br>'
            f"<small>{yes if is_yes else 'not'}</small><br><b>{said}</b></div>"
        )
    return (
        f"<div><small>{title}</small><div "
        f'style="display:flex;flex-wrap:wrap;gap:10px">{"".join(cards)}</div></div>'
    )


def _galleries(bench: Bench, weights: np.ndarray) -> None:
    training, validation = bench.training, bench.validation
    error = f"{training.error(weights):{'.0%' if bench.sigmoid else '.2f'}}"
    note = (
        ""
        if bench.sigmoid or training.can_fit_exactly()
        else ". No weights hit every ±1 (smile, not) exactly"
    )
    _row(
        _gallery(training, training.outputs(weights), f"Training faces: error {error}{note}"),
        _gallery(validation, validation.outputs(weights), "Validation faces"),
    )


def _add_it_up(bench: Bench) -> None:
    weights, pixels = np.array(bench.weights), smile.pixels(bench.face)

    def save(moved: dict[str, Any]) -> None:
        _change(
            face=moved["face"],
            weights=tuple(np.clip(moved["weights"], -LARGEST_WEIGHT, LARGEST_WEIGHT).tolist()),
        )

    left, right = st.columns(2)
    with left:
        products = [
            f"{product + 0.0:.1f}" if lit else "·"
            for lit, product in zip(pixels, pixels * weights, strict=True)
        ]
        reply = {"face": bench.face, "weights": bench.weights, "products": products}
        components.self_wired("face", {"id": "face", "names": draw.PIXEL_NAMES}, reply, save)
        with st.container(horizontal=True):
            st.button(
                "The workshop's weights",
                on_click=_change,
                kwargs={"weights": smile.WORKSHOP_WEIGHTS, "sigmoid": True},
            )
            _add_face(bench)
        _galleries(bench, weights)
    with right:
        if pixels.any():
            controls.chart(draw.running_sum(pixels, weights), "sum", 270 if bench.sigmoid else 400)
        if bench.sigmoid:
            controls.chart(draw.sigmoid(float(pixels @ weights)), "sigmoid", 170)


def _add_face(bench: Bench) -> None:
    options = {
        f"{label}, for {group}": (f"own_{group}", label == "A smile")
        for group in ("training", "validation")
        for label in ("A smile", "Not a smile")
    }

    def add() -> None:
        if (chosen := state.widget("add-face")) not in options:
            return _change(own_training=(), own_validation=())
        group, is_smile = options[chosen]
        return _change(
            **{group: (*getattr(bench, group), (bench.face, is_smile))[-MOST_OWN_FACES:]}
        )

    st.menu_button("Add this face", [*options, "Remove my faces"], key="add-face", on_click=add)


def _one_round(bench: Bench) -> None:
    weights, training = np.array(bench.weights), bench.training
    moves = training.moves(weights)
    left, right = st.columns(2)
    with left:
        shown = components.scrubber(
            f"Weights nudged by ±{training.nudge:g}", range(1, smile.PIXELS + 1), 1, play_stride=1
        )
        _row(_weight_grid(weights, "Weights now"), _weight_grid(moves, "Moves", shown))
        with st.container(horizontal=True):
            st.button(
                "Apply all 12 moves",
                type="primary",
                on_click=_change,
                kwargs={"weights": tuple((weights + moves).tolist())},
            )
            st.button("Back to zero", on_click=_change, kwargs={"weights": Bench().weights})
        _galleries(bench, weights)
    with right:
        controls.chart(draw.nudges(*training.nudged(weights), shown), "nudges", 440)


def _hundred_rounds(bench: Bench) -> None:
    training = bench.training
    history = state.remember(key_of("smile", training.faces, training.sigmoid), training.train)
    left, right = st.columns(2)
    with left:
        now = components.scrubber("Round", range(smile.ROUNDS + 1), 0, play_stride=2)
        _row(_weight_grid(history[now], "Weights"))
        st.button(
            "Use these weights", on_click=_change, kwargs={"weights": tuple(history[now].tolist())}
        )
        _galleries(bench, history[now])
    with right:
        errors = {
            "training": training.error(history),
            "validation": bench.validation.error(history),
        }
        controls.chart(draw.error_curve(errors, now, as_share=bench.sigmoid), "rounds", 400)


def _hidden_layer(_: Bench) -> None:
    faces = Faces(smile.WINKS, sigmoid=True)
    left, right = st.columns(2)
    with left:
        st.write(
            "A new job: spot a wink. One open eye means yes, but two mean no. No weighted sum "
            "can say that."
        )
        hidden = components.scrubber("Hidden units", range(7), 0)
        outputs = state.remember(key_of("winks", hidden), lambda: smile.learn_winks(hidden))
        _row(_gallery(faces, outputs[-1], "The chance of a wink, after training", "wink"))
    with right:
        errors = {"training": abs(outputs - faces.targets).mean(axis=1)}
        controls.chart(draw.error_curve(errors, smile.WINK_ROUNDS, as_share=True), "winks", 400)


STEPS = dict(zip(PROMPTS, (_add_it_up, _one_round, _hundred_rounds, _hidden_layer), strict=True))


def show() -> None:
    bench = state.scratch("smile", Bench())
    st.write(
        "A net is only weights. Multiply each pixel by its weight, add up, and nudge the "
        "weights until the answers are right."
    )
    main, side = st.columns([7, 2], gap="medium")
    with main:
        with st.container(horizontal=True, vertical_alignment="center"):
            step = controls.remembered(
                st.segmented_control,
                "Step",
                list(STEPS),
                required=True,
                label_visibility="collapsed",
                wrap=True,
            )
            if step != "Hidden layer":
                controls.bound(
                    st.toggle,
                    "Sigmoid",
                    bench.sigmoid,
                    lambda on: _change(sigmoid=on),
                    help="Off: aim at ±1, in whole steps. On: squeeze the sum into a chance, "
                    "and take small steps.",
                )
        STEPS[step](bench)
    with side:
        ending(
            PROMPTS[step],
            "train",
            "Train a net on your table",
            "After Sentance's smile detector workshop.",
        )
