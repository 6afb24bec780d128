"""Short lessons to project, each with its own link."""

import streamlit as st

from ensemble_core.ui.lessons import ensembles, smile, tours
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import controls

LESSONS = {
    "smile": ("The smile detector", smile.show),
    "ages": ("Two models of age", ensembles.two_ages),
    "forests": ("Why forests work", ensembles.forests),
    "boosting": ("Boosting", ensembles.boosting),
    "leak": ("The leak", ensembles.the_leak),
    "census": ("Census income", tours.census),
    "polarity": ("The polarity cutoff", tours.polarity),
}

name = st.query_params.get("lesson", state.scratch("lesson"))
name = name if name in LESSONS else "smile"
state.set_scratch("lesson", name)
controls.bound(
    st.pills,
    "Lesson",
    name,
    lambda chosen: st.query_params.update(lesson=chosen),
    options=list(LESSONS),
    format_func=lambda one: LESSONS[one][0],
    required=True,
    label_visibility="collapsed",
    wrap=True,
)


@st.fragment
def lesson(name: str) -> None:
    with state.messages():
        LESSONS[name][1]()


lesson(name)
