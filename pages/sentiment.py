"""Drag the polarity cutoff, and the net retrains as you drag."""

import streamlit as st

from ensemble_core.ui import state, widgets
from ensemble_core.ui.views import polarity, reviews, sentiment

header = st.container(horizontal=True, vertical_alignment="bottom")
with header:
    widgets.title("Sentiment", "The net retrains as you drag. Grey words are ignored.")
with st.container():
    key, corpus = reviews.choose_corpus(header)
settings = reviews.current().settings

left, right = st.columns(2, gap="large")
with left:
    polarity.sliders(corpus, settings)
with right, state.messages():
    view = widgets.views("Sentiment view", list(sentiment.PANELS))
    sentiment.PANELS[view](sentiment.Panels(key, corpus, corpus.train_with(settings)))
