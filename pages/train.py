"""Train a library of models, compare them, and look inside each."""

import streamlit as st

from ensemble_core.ui.session import projects, training
from ensemble_core.ui.train import look_inside, model_list
from ensemble_core.ui.widgets import controls, notices

project = projects.require()
with controls.header("Train", project, f"{project.name}: predicting {project.chosen.setup.target}"):
    pass
if not project.can.can_train:
    st.info(
        "These models were trained elsewhere. Choose a table on the Data page to train your own."
    )
    blended = training.blended_of(project)
    notices.leak_warnings(project, blended.library.profile.leaks, retrain=False)
    controls.scores_table(blended.leaderboard)
    st.stop()

with st.container():
    progress = training.Training.of(project)
    progress.stop_the_rest()
    settled = progress.collect()
    notices.leak_warnings(project, progress.dataset.leaks, retrain=True)
    notices.split_notice(project, progress.dataset, retrain=True)
is_training = project.train and not progress.is_settled
is_editing = model_list.open_form(progress)

left, right = st.columns([1, 2], gap="large")
with left:
    top = st.container()
    if not is_training:
        with top:
            model_list.next_step(progress)
    model_list.model_list(progress)
with right:
    if controls.views("train view", ["Leaderboard", "Look inside"]) == "Leaderboard":
        model_list.leaderboard(progress)
    else:
        look_inside.look_inside(progress)
# While a form is open, training goes on, but the page holds still.
if is_training and not is_editing:
    with top:
        model_list.follow(progress, settled)
