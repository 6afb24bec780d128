"""The Predict page's parts: scoring a file, and the downloads."""

import io
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import msgspec
import streamlit as st

from ensemble_core.ensemble import Ensemble
from ensemble_core.export import batch, spreadsheets
from ensemble_core.export.script import script
from ensemble_core.figures.report import report
from ensemble_core.jobs.work import Shared, Work, key_of
from ensemble_core.storage import model_file
from ensemble_core.storage.workspace import Project
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet
from ensemble_core.tables.roles import ID_NAME
from ensemble_core.ui import ensembles, projects, state, waiting, widgets
from ensemble_core.ui.text import plain
from ensemble_core.ui.views import blending, source

PREVIEW_ROWS = 100


def open_saved() -> None:
    def receive(data: bytes, name: str) -> None:
        recipe = model_file.load(data).recipe
        state.choose(msgspec.structs.replace(projects.adopt(data, name, "model"), recipe=recipe))

    with st.popover("Open a saved model", icon=":material/folder_open:", type="tertiary"):
        widgets.uploader("A .ensemble file", receive)


def refit_choice(project: Project, ensemble: Ensemble) -> tuple[Project, Ensemble]:
    """The ensemble to score and save with: this one, or the same recipe on every row."""
    assert project.recipe is not None
    if not len(ensemble.dataset.test) or projects.test_is_locked(project):
        return project, ensemble
    key = f"refit {ensemble.dataset.digest}"
    widgets.bound(
        st.toggle,
        f"Refit on all rows first, the {len(ensemble.dataset.test):,} test rows included",
        state.scratch(key, False),
        lambda on: state.set_scratch(key, on),
        help="Usually a little more accurate. It applies to scored rows, the saved model and "
        "the script, which then have no test score.",
    )
    if not state.scratch(key):
        return project, ensemble
    setup = msgspec.structs.replace(project.recipe.setup, test_size=0.0)
    whole = msgspec.structs.replace(
        project, recipe=msgspec.structs.replace(project.recipe, setup=setup), train=True
    )
    return whole, ensembles.ensemble_of(whole)


def new_rows(label: str, needed: list[str]) -> tuple[Project, Sheet] | None:
    """Ask for a file to score, and open it."""
    widgets.uploader(
        label,
        lambda data, name: state.set_scratch(label, projects.adopt(data, name, "table")),
        help=source.FORMATS,
    )
    file: Project | None = state.scratch(label)
    if file is None:
        return None
    with st.expander(plain(f"How {file.name} is read")):
        slot = st.container()
    sheet = None
    try:
        with st.spinner("Reading the file…"):
            key = key_of("new rows", file.source, file.options, needed)
            sheet = state.remember(
                key, lambda: batch.open_new_rows(projects.file_of(file), needed, file.options)
            )
    finally:
        with slot:
            source.overrides(file, sheet, lambda changed: state.set_scratch(label, changed))
    return file, sheet


def score_rows(ensemble: Ensemble) -> None:
    label = "Matching test predictions" if ensemble.team.is_outside else "New rows"
    if (found := new_rows(label, [column.name for column in ensemble.dataset.columns])) is None:
        st.caption(
            "Columns may come in any order, with extras. Every row and column comes back, with "
            "the predictions added."
        )
        return
    file, sheet = found
    reasons = not ensemble.team.is_outside and st.toggle("Add each row's top three reasons")
    options: ReadOptions = file.options
    key = batch.scoring_key(ensemble, file.source, options, reasons)
    scored = waiting.result(
        key, lambda: batch.scoring_work(ensemble, sheet, options, file.source, reasons), "Scoring"
    )
    show_scored(scored, file.name)


def show_scored(scored: batch.Scored, name: str) -> None:
    own = [one for one in scored.table.column_names if one not in scored.added]
    st.dataframe(
        scored.table[:PREVIEW_ROWS],
        height=240,
        column_order=[*own[:1], *scored.added, *own[1:100]],
        placeholder="",
    )
    stem = PurePath(name).name.split(".")[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download(
            "Download CSV",
            lambda file: spreadsheets.write_csv(file, scored.table),
            f"{stem}_scored.csv",
            type="primary",
        )
        widgets.download(
            "Excel",
            lambda file: spreadsheets.write_excel(file, scored.table),
            f"{stem}_scored.xlsx",
            disabled=len(scored.table) > spreadsheets.EXCEL_ROWS,
        )
        if ids := [one for one in own if ID_NAME.search(one)][:1]:
            brief = scored.table.select(
                [
                    *ids,
                    *(one for one in scored.added if one.startswith(("prediction", "probability"))),
                ]
            )
            widgets.download(
                "Just the ids and predictions",
                lambda file: spreadsheets.write_csv(file, brief),
                f"{stem}_submission.csv",
            )
        st.caption(f"{len(scored.table):,} rows scored.")
    for note in scored.notes[:6]:
        st.caption(plain(note))


def _in_worker(
    what: str, make: Callable[[Ensemble], bytes], ensemble: Ensemble
) -> Callable[[io.BytesIO], object]:
    lab, visitor, key = state.lab(), state.session().visitor, key_of(what, ensemble.key)
    work = Work.single(key, make, Shared(ensemble.key, ensemble))
    return lambda file: file.write(
        lab.memory.get(key) or lab.submit(work, visitor).outcome.result()
    )


def downloads(
    project: Project, ensemble: Ensemble, final_project: Project, final: Ensemble
) -> None:
    def line(about: str, offer: Callable[..., object], *arguments: Any, **settings: Any) -> None:
        with st.container(horizontal=True, wrap=False):
            offer(*arguments, width=210, **settings)
            st.caption(plain(about))

    stem, is_locked = (
        PurePath(project.name).name.split(".")[0].lower().replace(" ", "_"),
        projects.test_is_locked(project),
    )
    if is_locked:
        st.info(
            "The model and the report hold test scores, so they wait until the challenge ends.",
            icon=":material/lock:",
        )
    line(
        final.saved_rows_notice(),
        widgets.download,
        "Save the model",
        _in_worker("file", model_file.to_bytes, final),
        f"{stem}.ensemble",
        disabled=is_locked,
    )
    about = (
        "One HTML file that works offline."
        + " It shows the test scores, so it counts as a reveal." * bool(ensemble.row_counts[1])
    )
    slot = st.container()
    if project.origin != "model":
        assert final_project.recipe is not None
        is_example = project.origin == "example"
        recipe = final_project.recipe
        if not ensemble.team.is_outside:
            recipe = msgspec.structs.replace(
                final.recipe, models=ensembles.Training.of(final_project).finished_models()
            )
        text = script(
            recipe,
            project.source if is_example else project.name,
            project.options,
            is_example=is_example,
            is_outside=ensemble.team.is_outside,
        )
        line(
            "Reproduces these models and this blend, with the same numbers.",
            widgets.download,
            "Python script",
            lambda file: file.write(text.encode()),
            f"{stem}_blend.py",
        )
        line(
            "Every model's prediction for every training row.",
            widgets.download_table,
            "Out-of-fold predictions",
            ensemble.out_of_fold,
            f"{stem}_out_of_fold.csv",
        )
    with slot:
        if state.scratch("report") != ensemble.key:
            line(
                about,
                st.button,
                "Make the report",
                on_click=_ask_for_report,
                args=(ensemble,),
                icon=":material/description:",
                disabled=is_locked,
            )
            return
        page = waiting.computed(
            key_of("report", ensemble.key),
            "Writing the report",
            report,
            Shared(ensemble.key, ensemble),
        )
        line(
            about,
            widgets.download,
            "Download the report",
            lambda file: file.write(page.encode()),
            f"{stem}_report.html",
            type="primary",
        )


def _ask_for_report(ensemble: Ensemble) -> None:
    state.set_scratch("report", ensemble.key)
    if ensemble.row_counts[1]:
        blending.reveal(ensemble)
