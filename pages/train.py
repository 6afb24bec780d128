"""Train a library of models, compare them, and look inside each."""

import streamlit as st

from ensemble_core.ui.session import projects, state, training
from ensemble_core.ui.train import attempts, look_inside, model_list, search
from ensemble_core.ui.widgets import controls, notices

# Asked once and first, so that a search that ends while this is drawn has it drawn again.
is_searching = search.is_running()
project = projects.require()
with controls.header(
    "Train", project, f"{project.title}: predicting {project.chosen.setup.target}"
):
    pass
if not project.can.can_train:
    st.info(
        "These models were trained elsewhere. Choose a table on the Data page to train your own."
    )
    ensemble = training.ensemble_of(project)
    notices.leak_warnings(project, ensemble.models.profile.leaks, retrain=False)
    notices.scope(project.chosen.setup, ensemble.models.filtered_out)
    controls.scores_table(ensemble.known_scores)
    st.stop()

with st.container():
    progress = training.ProjectTraining(project)
    progress.stop_the_rest()
    settled = progress.refresh()
    notices.leak_warnings(project, progress.dataset.leaks, retrain=True)
    notices.split_doubts(project, progress.dataset, retrain=True)
    notices.scope(project.chosen.setup, progress.dataset.filtered_out)
is_training = project.train and not progress.is_settled
is_editing = model_list.open_form(progress)

left, right = st.columns([1, 2], gap="large")
with left:
    top = st.container()
    if not is_training:
        with top, state.messages():
            progress.require_a_model()
            if not is_searching:
                model_list.next_step(progress)
            search.button(progress, is_searching)
    model_list.model_list(progress)
with right:
    view = controls.views("train view", ["Leaderboard", "Look inside", "Attempts"])
    search.follow(project, view == "Attempts", is_searching)
    if view == "Leaderboard":
        model_list.leaderboard(progress)
    elif view == "Look inside":
        look_inside.look_inside(progress)
    else:
        attempts.attempts(progress, is_searching)
# While a form is open, training goes on, but the page holds still.
if is_training and not is_editing:
    with top:
        model_list.follow(progress, settled)
