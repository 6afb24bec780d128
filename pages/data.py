"""Choose a table and a target, and see how the file was read."""

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ui.data import choices, source
from ensemble_core.ui.session import ensembles, projects, state
from ensemble_core.ui.widgets import components, controls

project = projects.current()
with st.container(horizontal=True, vertical_alignment="bottom"):
    controls.title("Data", project.name if project else "")
    components.load_plotly()
    source.forget_button()
source.pick_source()
if project is None or project.recipe is None:
    st.stop()
if project.origin == "model":
    st.info("A saved model is open. It holds no table to change.")
    st.page_link(
        "pages/predict.py", label="Score new rows with it", icon=":material/arrow_forward:"
    )
    st.stop()

try:
    found = projects.reading(project)
except InputError:
    source.reading_options(project, None)
    raise
table, top = found.table, st.container(horizontal=True, vertical_alignment="bottom")
dataset = None
is_outside = project.origin == "predictions"
if not source.ask_questions(found, project.recipe.setup.drop):
    with state.messages():
        dataset = ensembles.team_of(project).dataset if is_outside else projects.dataset(project)

with top:
    choices.target_row(project, table, dataset.target if dataset else None)
    if st.button(
        "Blend them" if is_outside else "Train models", type="primary", disabled=dataset is None
    ):
        state.change(train=True)
        st.switch_page("pages/blend.py" if is_outside else "pages/train.py")
    st.caption(f"{len(table):,} rows × {table.shape[1]:,} columns", text_alignment="right")
if dataset and not is_outside:
    projects.warn_of_leaks(project, dataset, retrain=False)
    choices.suggest_time_split(project, table, dataset.setup)

later_notes = (
    tuple(note for note in dataset.notes if note not in {one.text for one in found.notes})
    if dataset
    else ()
)
done = f"What was done ({len(found.notes) + len(later_notes)})"
view = controls.views(
    "Data view", ["Columns", "Preview", done, "Against the target", "Split", "Reading options"]
)
if view == "Columns":
    choices.columns_editor(project, table, dataset)
elif view == "Preview":
    is_locked = dataset is not None and projects.test_is_locked(project)
    rows = dataset.training_y().index[:200] if dataset and is_locked else slice(200)
    st.dataframe(table.iloc[rows, :300], height=385, hide_index=True, placeholder="")
elif view == done:
    source.notes(project, found, later_notes)
elif view == "Split":
    choices.split_controls(project, table, dataset)
elif view == "Reading options":
    source.reading_options(project, found)
elif dataset:
    choices.relation_chart(table, dataset)
