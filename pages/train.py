"""Train a library of models, compare them, and look inside each."""

import streamlit as st

from ensemble_core.ui.session import ensembles, projects
from ensemble_core.ui.train import look_inside, model_list
from ensemble_core.ui.widgets import controls

project = projects.require()
controls.title(
    "Train", f"{project.name}: predicting {project.recipe and project.recipe.setup.target}"
)
if project.origin in ("model", "predictions"):
    st.info(
        "These models were trained elsewhere. Choose a table on the Data page to train your own."
    )
    controls.scores_table(ensembles.ensemble_of(project).leaderboard)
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
            model_list.next_step(training)
    model_list.model_list(training)
with right:
    view = controls.views("Train view", ["Leaderboard", "Look inside"])
    if view == "Leaderboard":
        model_list.leaderboard(training)
    else:
        look_inside.look_inside(training)
if is_training:
    with progress:
        model_list.progress(training, settled)
