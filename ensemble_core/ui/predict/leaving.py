"""What can be read in a model file or a report, and the choice to hide more."""

from collections.abc import Sequence

import streamlit as st
from msgspec import structs

from ensemble_core.base.wording import counted, listed, shortened
from ensemble_core.ensemble.saving import readable_labels, shared_setup
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.formulas.words import without_digests
from ensemble_core.storage.projects import HIDE, Project
from ensemble_core.ui.session import state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

IS_OPEN = Kept("what leaves", False)


def hidden_columns(project: Project, models: TrainedModels) -> tuple[str, ...]:
    names = (column.name for column in models.inputs if column.levels)
    return tuple(name for name in names if project.preferences.get(HIDE + name))


def _hide(offered: Sequence[str], chosen: Sequence[str]) -> None:
    choices = {HIDE + name: name in chosen for name in offered}
    state.change(
        lambda project: structs.replace(project, preferences=project.preferences | choices)
    )


def what_leaves(project: Project, models: TrainedModels, with_rows: bool) -> None:
    st.button(
        "What leaves",
        icon=":material/visibility:",
        type="tertiary",
        on_click=IS_OPEN.set,
        args=(True,),
    )
    if IS_OPEN.get():
        _dialog(project.id, models, with_rows)


@st.dialog("What leaves", width="medium", on_dismiss=lambda: IS_OPEN.set(False))
def _dialog(project_id: str, models: TrainedModels, with_rows: bool) -> None:
    project = state.visitor().workspace.find(project_id)
    if project is None or not state.tab().is_allowed():
        IS_OPEN.set(False)
        st.rerun()
    hidden = hidden_columns(project, models)
    readable = readable_labels(models, hidden)
    if with_rows:
        st.warning("With rows, the model file hides nothing. This is about the report.")
    st.write(plain(_in_words(models)))
    if offered := [name for name, labels in readable.items() if labels or name in hidden]:
        controls.bound(
            st.multiselect,
            "hidden columns",
            "Also hide the labels of",
            list(hidden),
            lambda chosen: _hide(offered, chosen),
            options=offered,
            longest=40,
        )
    setup = shared_setup(project.chosen.setup, models, hidden)
    if setup.texts:
        formulas = "; ".join(map(without_digests, setup.texts))
        st.write(plain(f"The formulas and the filter can be read too: {formulas}"))
    sizes = {column.name: len(column.levels) for column in models.inputs}
    lines = []
    for name, labels in readable.items():
        count = sizes[name] - len(labels)
        parts = [*labels, *[f"({counted(count, 'hidden label')})"] * bool(count)]
        lines.append(f"- **{plain(shortened(name, 60))}:** {plain(', '.join(parts))}")
    st.markdown("\n".join(lines))


def _in_words(models: TrainedModels) -> str:
    texts = [column.name for column in models.inputs if column.kind == "text"]
    has_labels = any(column.levels for column in models.inputs)
    classes = f", the classes of '{models.target.name}'" * bool(models.target.classes)
    return " ".join(
        [
            f"Whoever gets the model or the report can read the columns' names{classes}, and "
            f"rounded numbers{', as well as the labels below' * has_labels}.",
            f"No word of {listed(texts)} can be read." * bool(texts),
            "The model still predicts with what is hidden. So a guess at a name can be "
            "confirmed, and gives an estimate of that person's outcome. To prevent that, "
            "leave the column out on the Data page." * bool(texts or has_labels),
        ]
    )
