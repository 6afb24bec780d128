"""What every lesson has around its picture: a headline, something to try, and Back and Next."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import components, controls

PLACE = Kept("lesson", ("tour", 1))


@dataclass(frozen=True)
class Slide:
    headline: str
    prompt: str
    draw: Callable[[], None]


@dataclass(frozen=True)
class Lesson:
    title: str
    slides: tuple[Slide, ...]
    way_on: tuple[str, str]  # A page, and the invitation to it.
    credit: str = ""


def step_id() -> str:
    return "{}-{}".format(*PLACE.get())


def scrubber(name: str, title: str, stops: Sequence[Any], start: Any, **settings: Any) -> Any:
    """A slider of this step alone, so that each step opens as its text describes it."""
    return components.scrubber(f"{step_id()}-{name}", title, stops, start, **settings)


def _go(name: str, step: int = 1) -> None:
    st.query_params.update(lesson=name, step=str(step))


def show(lessons: Mapping[str, Lesson]) -> None:
    name, step = PLACE.get()
    if (asked := st.query_params.get("lesson")) in lessons:
        number = st.query_params.get("step", "")
        name, step = str(asked), int(number) if number.isdecimal() and len(number) < 3 else 1
    lesson = lessons[name]
    step = min(max(step, 1), len(lesson.slides))
    PLACE.set((name, step))
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.bound(
            st.selectbox,
            "lesson",
            "Lesson",
            name,
            _go,
            options=lessons,
            format_func=lambda one: lessons[one].title,
            width=230,
            label_visibility="collapsed",
        )
        st.caption(f"Step {step} of {len(lesson.slides)}. {lesson.credit}", wrap=False)
        st.button("Back", disabled=step == 1, on_click=_go, args=(name, step - 1))
        if step < len(lesson.slides):
            st.button("Next", type="primary", on_click=_go, args=(name, step + 1))
        elif st.button(lesson.way_on[1], type="primary"):
            st.switch_page(f"pages/{lesson.way_on[0]}.py")
    slide = lesson.slides[step - 1]
    st.html(
        "<div "
        f'class="slide"><h1>{html.escape(slide.headline)}</h1><p>{html.escape(slide.prompt)}</p></div>'
    )
    with st.container(key="slide"):
        _picture(slide)


@state.fragment
def _picture(slide: Slide) -> None:
    with state.messages():
        slide.draw()
