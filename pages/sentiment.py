"""Drag the polarity cutoff, and the net retrains as you drag."""

import streamlit as st

from ensemble_core.ui.sentiment import panels, polarity, reviews
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import controls

header = st.container(horizontal=True, vertical_alignment="bottom")
with header:
    controls.title("Sentiment", "The net retrains as you drag. Grey words are ignored.")
with st.container():
    key, corpus = reviews.choose_corpus(header)
settings = reviews.current().settings

left, right = st.columns(2, gap="large")
with left:
    polarity.sliders(corpus, settings)
with right, state.messages():
    view = controls.views("Sentiment view", list(panels.PANELS))
    panels.PANELS[view](panels.Panels(key, corpus, corpus.train_with(settings)))
