"""Train a library of models, compare them, and look inside each."""

import streamlit as st

from ensemble_core.ui import ensembles, projects, widgets
from ensemble_core.ui.views import inside, library

project = projects.require()
widgets.title(
    "Train", f"{project.name}: predicting {project.recipe and project.recipe.setup.target}"
)
if project.origin in ("model", "predictions"):
    st.info(
        "These models were trained elsewhere. Choose a table on the Data page to train your own."
    )
    widgets.scores_table(ensembles.ensemble_of(project).leaderboard)
    st.stop()

training = ensembles.Training.of(project)
training.stop_the_rest()
settled = training.collect()
projects.warn_of_leaks(project, training.dataset, retrain=project.train)

is_training = project.train and settled < len(training.keys)
left, right = st.columns([1, 2], gap="large")
with left:
    progress = st.container()
    if not is_training:
        with progress:
            library.next_step(training)
    library.model_list(training)
with right:
    view = widgets.views("Train view", ["Leaderboard", "Look inside"])
    if view == "Leaderboard":
        library.leaderboard(training)
    else:
        inside.look_inside(training)
if is_training:
    with progress:
        library.progress(training, settled)
