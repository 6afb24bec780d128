"""Drag the polarity cutoff, and the net retrains as you drag."""

import streamlit as st

from ensemble_core.ui.sentiment import panels, polarity, reviews
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import controls

with controls.header("Sentiment", about="The net retrains as you drag."):
    header = st.container(horizontal=True, width="content", vertical_alignment="center")
with st.container():
    chosen = reviews.choose(header)

left, right = st.columns(2, gap="large")
with left:
    polarity.Sliders(chosen.corpus, chosen.settings).show()
with right, state.messages():
    panels.PANELS[controls.views("sentiment view", list(panels.PANELS))](chosen)
