"""Score new rows, and take the model, a report or a script home."""

import streamlit as st

from ensemble_core.ui import ensembles, projects, state, widgets
from ensemble_core.ui.views import taking_home

project = projects.current()
with st.container(horizontal=True, vertical_alignment="bottom"):
    widgets.title("Predict", project.name if project else "")
    taking_home.open_saved()

project = projects.require()
ensemble = ensembles.ensemble_of(project)
left, right = st.columns([3, 2], gap="large")
with right:
    st.subheader("Take it home", anchor=False)
    final_project, final = taking_home.refit_choice(project, ensemble)
    downloads = st.container()
with left, state.messages():
    st.subheader("Score new rows", anchor=False)
    taking_home.score_rows(final)
with downloads, state.messages():
    taking_home.downloads(project, ensemble, final_project, final)
