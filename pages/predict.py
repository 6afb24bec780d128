"""Score new rows, and take the model, a report or a script home."""

import streamlit as st

from ensemble_core.ui.predict import downloads
from ensemble_core.ui.session import ensembles, projects, state
from ensemble_core.ui.widgets import controls

project = projects.current()
with st.container(horizontal=True, vertical_alignment="bottom"):
    controls.title("Predict", project.name if project else "")
    downloads.open_saved()

project = projects.require()
ensemble = ensembles.ensemble_of(project)
left, right = st.columns([3, 2], gap="large")
with right:
    st.subheader("Take it home", anchor=False)
    final_project, final = downloads.refit_choice(project, ensemble)
    offers = st.container()
with left, state.messages():
    st.subheader("Score new rows", anchor=False)
    downloads.score_rows(final)
with offers, state.messages():
    downloads.downloads(project, ensemble, final_project, final)
