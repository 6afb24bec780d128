"""The Data page's way to added columns and to the filter."""

import streamlit as st

from ensemble_core.base.wording import shortened, shortened_apart
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.formulas.words import without_digests
from ensemble_core.storage.projects import Project
from ensemble_core.ui.data import add_column, formula_box, keep_rows
from ensemble_core.ui.data.formula_box import DRAFT, Draft
from ensemble_core.ui.session.text import plain


def edit(project: Project, name: str | None) -> None:
    """Open a formula, or with None the filter."""
    setup = project.chosen.setup
    if name is None:
        DRAFT.set(Draft(project.id, "filter", setup.where or ""))
    else:
        DRAFT.set(Draft(project.id, "column", setup.formulas[name], name, name))


def buttons(project: Project, dataset: Dataset | None) -> None:
    setup, is_fixed = project.chosen.setup, not project.can.can_set_up
    st.button(
        "Add a column",
        icon=":material/function:",
        size="small",
        disabled=is_fixed,
        on_click=lambda: DRAFT.set(Draft(project.id, "column")),
    )
    for name, label in zip(setup.formulas, shortened_apart(setup.formulas, 24), strict=True):
        st.button(
            plain(label),
            f"formula-of-{name}",
            icon=":material/edit:",
            size="small",
            type="tertiary",
            disabled=is_fixed,
            on_click=edit,
            args=(project, name),
        )
    label = "Keep rows where"
    if setup.where:
        left = f" ({len(dataset.y):,} left)" if dataset else ""
        label = plain(f"{label} {shortened(without_digests(setup.where), 60)}{left}")
    st.button(
        label,
        "keep-rows",
        icon=":material/filter_alt:",
        size="small",
        disabled=is_fixed,
        on_click=edit,
        args=(project, None),
    )


def dialog(project: Project, dataset: Dataset | None) -> None:
    draft = formula_box.current()
    if draft and draft.project != project.id:
        formula_box.close()
    elif draft and draft.kind == "column":
        add_column.dialog(draft, dataset)
    elif draft:
        keep_rows.dialog()
