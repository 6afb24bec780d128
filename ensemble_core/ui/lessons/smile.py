"""The smile detector."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from msgspec import Struct, structs

from ensemble_core.figures import lessons as draw
from ensemble_core.figures import theme
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import smile
from ensemble_core.lessons.smile import Face, Faces
from ensemble_core.ui.lessons.frame import Lesson, Slide, scrubber, step_id
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import components, controls

MOST_OWN_FACES = 10
LARGEST_WEIGHT = 99


class Bench(Struct, frozen=True):
    face: str = smile.WORKSHOP_FACES[0][0]
    weights: tuple[float, ...] = smile.WORKSHOP_WEIGHTS
    sigmoid: bool = True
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


BENCH = Kept("smile", Bench())
SIGMOID = Kept("sigmoid", True)  # By step, since each one's text counts on it being on.


def _change(**choices: Any) -> None:
    BENCH.set(structs.replace(BENCH.get(), **choices))


def _use_the_workshops() -> None:
    _change(weights=smile.WORKSHOP_WEIGHTS)
    SIGMOID.set(True, step_id())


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
            draw.smile_number(weight),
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
        said = f"{output:.0%}" if faces.sigmoid else draw.smile_number(output)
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
            draw.smile_number(product) if lit else "·"
            for lit, product in zip(pixels, pixels * weights, strict=True)
        ]
        reply = {"face": bench.face, "weights": bench.weights, "products": products}
        components.self_wired("face", {"id": "face", "names": draw.PIXEL_NAMES}, reply, save)
        with st.container(horizontal=True):
            st.button(
                "The workshop's weights",
                on_click=_use_the_workshops,
            )
            _add_face(bench)
        _galleries(bench, weights)
    with right:
        if pixels.any():
            controls.chart(
                draw.running_sum(pixels, weights), "sum", 220 if bench.sigmoid else 380, grows=0.5
            )
        if bench.sigmoid:
            controls.chart(draw.sigmoid(float(pixels @ weights)), "sigmoid", 140, grows=0.3)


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
        shown = scrubber(
            "nudged",
            f"Weights nudged by ±{training.nudge:g}",
            range(1, smile.PIXELS + 1),
            smile.PIXELS,
            play_stride=1,
        )
        _row(_weight_grid(weights, "Weights now"), _weight_grid(moves, "Moves", shown))
        with st.container(horizontal=True):
            st.button(
                "Apply all 12 moves",
                type="primary",
                on_click=_change,
                kwargs={"weights": tuple((weights + moves).tolist())},
            )
            st.button("Back to zero", on_click=_change, kwargs={"weights": (0.0,) * smile.PIXELS})
        _galleries(bench, weights)
    with right:
        controls.chart(draw.nudges(*training.nudged(weights), shown), "nudges", 400)


def _hundred_rounds(bench: Bench) -> None:
    training = bench.training
    history = state.remember(key_of("smile", training.faces, training.sigmoid), training.train)
    left, right = st.columns(2)
    with left:
        now = scrubber("round", "Round", range(smile.ROUNDS + 1), smile.ROUNDS, play_stride=2)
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
        hidden = scrubber("hidden", "Hidden units", range(7), 4)
        outputs = state.remember(key_of("winks", hidden), lambda: smile.learn_winks(hidden))
        _row(_gallery(faces, outputs[-1], "The chance of a wink, after training", "wink"))
    with right:
        errors = {"training": abs(outputs - faces.targets).mean(axis=1)}
        controls.chart(draw.error_curve(errors, smile.WINK_ROUNDS, as_share=True), "winks", 400)


def _with_switch(step: Callable[[Bench], None]) -> None:
    about = (
        "Off: aim at ±1, in whole steps. On: squeeze the sum into a chance, and take small steps."
    )
    is_on = SIGMOID.get(step_id())
    step(structs.replace(BENCH.get(), sigmoid=is_on))
    controls.bound(
        st.toggle,
        "sigmoid",
        "Sigmoid",
        is_on,
        lambda on: SIGMOID.set(on, step_id()),
        help=about,
    )


SMILE = Lesson(
    "The smile detector",
    (
        Slide(
            "A net is only weights",
            "Multiply each pixel by its weight, and add up. "
            "Which pixels vote for a smile? Draw a face that fools it.",
            partial(_with_switch, _add_it_up),
        ),
        Slide(
            "Nudge each weight, and keep what helps",
            "Go back to zero, and apply the moves a few times. "
            "With the sigmoid off, do whole steps ever settle?",
            partial(_with_switch, _one_round),
        ),
        Slide(
            "A hundred rounds of nudging",
            "Press Play, and watch the corners of the mouth. What has the net found?",
            partial(_with_switch, _hundred_rounds),
        ),
        Slide(
            "Some jobs need a hidden layer",
            "A wink is one open eye, but not two. No weighted sum can say that. "
            "How few hidden units are enough?",
            lambda: _hidden_layer(BENCH.get()),
        ),
    ),
    ("train", "Train a net on your table"),
    "After Sentance's smile detector workshop.",
)
