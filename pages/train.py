"""Train a library of models, compare them, and look inside each."""

import streamlit as st

from ensemble_core.metrics.scores import metric_for
from ensemble_core.ui.session import projects, training
from ensemble_core.ui.train import look_inside, model_list, search
from ensemble_core.ui.widgets import controls, notices

project = projects.require()
with controls.header("Train", project, f"{project.name}: predicting {project.chosen.setup.target}"):
    pass
if not project.can.can_train:
    st.info(
        "These models were trained elsewhere. Choose a table on the Data page to train your own."
    )
    ensemble = training.ensemble_of(project)
    notices.leak_warnings(project, ensemble.models.profile.leaks, retrain=False)
    controls.scores_table(ensemble.leaderboard)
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
            if not search.is_running():
                model_list.next_step(progress)
            search.button(progress)
    model_list.model_list(progress)
with right:
    found, metric = search.latest(progress), None
    view = controls.views("train view", ["Leaderboard", "Look inside", *["Search"] * bool(found)])
    if view == "Leaderboard":
        model_list.leaderboard(progress)
    elif view == "Look inside":
        look_inside.look_inside(progress)
    elif found:
        metric = metric_for(
            found.recipe.metric or found.recipe.setup.metric, found.dataset.target, found.dataset.y
        )
    search.follow(found, metric)
# While a form is open, training goes on, but the page holds still.
if is_training and not is_editing:
    with top:
        model_list.follow(progress, settled)
