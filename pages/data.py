"""Choose a table and a target, and see how the file was read."""

from contextlib import suppress

import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.ui.data import (
    choices,
    columns,
    formulas,
    reading_options,
    same_choices,
    source,
    split,
    your_work,
)
from ensemble_core.ui.session import projects, state, training
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components, controls, notices

project = projects.current()
found, unreadable = None, None
with st.container():
    try:
        found = projects.reading(project) if project and project.can.has_table else None
    except InputError as error:
        unreadable = error
size = f": {len(found.table):,} rows × {found.table.shape[1]:,} columns" if found else ""
with controls.header("Data", project, f"{project.title}{size}" if project else ""):
    components.load_plotly()
    if project and project.can.can_set_up:
        with suppress(InputError):
            reading_options.beside_the_name(project, found.sheet if found else None)
    your_work.button()
    source.forget_button()
your_work.ask_for_room()
source.pick_source(project)
if project is None:
    source.example_cards()
    st.stop()
if unreadable:
    st.error(plain(unreadable), icon=":material/error:")
    reading_options.overrides(project, None, reading_options.use, "reading")
    st.stop()
if found is None:
    st.info("A saved model is open. It holds no table to change.")
    st.page_link(
        "pages/predict.py", label="Score new rows with it", icon=":material/arrow_forward:"
    )
    st.stop()

with st.container():
    same_choices.offer(project)
table, top = found.table, st.container(horizontal=True, vertical_alignment="bottom")
with top:
    choices.target_picker(project, table)
if project.recipe is None:
    st.info("Which column holds the true values? The other columns will be blended to predict it.")
    columns.preview(project, table, None)
    st.stop()

dataset, can_train = None, project.can.can_train
with st.container():
    if not reading_options.ask_questions(found, project.recipe.setup.unread):
        try:
            dataset = projects.dataset(project) if can_train else training.models_of(project).rows
        except InputError as error:
            choices.rescue(project, error)
    if dataset:
        notices.leak_warnings(project, dataset.leaks, retrain=False)
    if can_train:
        split.new_rows_question(project, dataset)
    if dataset:
        notices.split_doubts(project, dataset, retrain=False)
table = projects.table_with_formulas(project)
with top:
    choices.goal_row(project, table, dataset)
    choices.more_choices(project, table, dataset)
    if st.button(
        "Train models" if can_train else "Blend them",
        type="primary",
        disabled=dataset is None,
        on_click=state.mark,
        kwargs={"train": True},
    ):
        st.switch_page("pages/train.py" if can_train else "pages/blend.py")

notes = dataset.notes if dataset else found.notes
view = controls.views(
    "data view",
    ["Columns", "Preview", "Against the target", *["Split"] * can_train, "How it was read"],
    format_func=lambda name: (
        f"{name} ({len(notes)})" if name == "How it was read" and notes else name
    ),
)
if view == "Columns":
    columns.columns_editor(project, table, dataset)
elif view == "Preview":
    columns.preview(project, table, dataset)
elif view == "Split":
    split.split_controls(project, table, dataset)
elif view == "How it was read":
    reading_options.what_was_done(project, found, notes)
elif dataset:
    columns.relation_chart(table, dataset)
formulas.dialog(project, dataset)
