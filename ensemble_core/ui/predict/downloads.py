"""The Predict page's parts: scoring a file, and the downloads."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath

import msgspec
import streamlit as st

from ensemble_core.ensemble import saving
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.export import batch, spreadsheets
from ensemble_core.export.script import script
from ensemble_core.figures.report import report
from ensemble_core.jobs.work import Shared, Work, key_of
from ensemble_core.storage.workspace import Project
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet
from ensemble_core.tables.roles import ID_NAME
from ensemble_core.ui.blend import panels
from ensemble_core.ui.data import source
from ensemble_core.ui.session import ensembles, projects, state, waiting
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

PREVIEW_ROWS = 100
BUTTON = 210


def open_saved() -> None:
    def receive(data: bytes, name: str) -> None:
        recipe = saving.load(data).recipe
        state.choose(msgspec.structs.replace(projects.adopt(data, name, "model"), recipe=recipe))

    with st.popover("Open a saved model", icon=":material/folder_open:", type="tertiary"):
        controls.uploader("A .ensemble file", receive)


def refit_choice(project: Project, ensemble: Ensemble) -> tuple[Project, Ensemble]:
    """The ensemble to score and save with: this one, or the same recipe on every row."""
    assert project.recipe is not None
    if not len(ensemble.dataset.test) or projects.test_is_locked(project):
        return project, ensemble
    key = f"refit {ensemble.dataset.digest}"
    controls.bound(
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
    controls.uploader(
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
    show_scored(scored, file.name, ensemble.target.name)
    st.caption(plain(ensemble.threshold_notice()))


def show_scored(scored: batch.Scored, name: str, target: str = "label") -> None:
    own = [one for one in scored.table.column_names if one not in scored.added]
    st.dataframe(
        scored.table[:PREVIEW_ROWS],
        height=240,
        column_order=[*own[:1], *scored.added, *own[1:100]],
        placeholder="",
    )
    stem = _stem(name)
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.download(
            "Download CSV",
            lambda file: spreadsheets.write_csv(file, scored.table),
            f"{stem}_scored.csv",
            type="primary",
        )
        controls.download(
            "Excel",
            lambda file: spreadsheets.write_excel(file, scored.table),
            f"{stem}_scored.xlsx",
            disabled=len(scored.table) > spreadsheets.EXCEL_ROWS,
        )
        if ids := [one for one in own if ID_NAME.search(one)][:1]:
            with st.popover("Submission"):
                st.caption(plain(f"Just {ids[0]}, and one of these:"))
                for at, (label, brief) in enumerate(
                    batch.submissions(scored, ids[0], target).items()
                ):
                    write = partial(spreadsheets.write_csv, table=brief)
                    controls.download(
                        plain(label), write, f"{stem}_submission.csv", key=f"submission-{at}"
                    )
        st.caption(f"{len(scored.table):,} rows scored.")
    for note in scored.notes[:6]:
        st.caption(plain(note))


def _stem(name: str) -> str:
    return PurePath(name).name.split(".")[0].replace(" ", "_")


@contextmanager
def _offer(about: str) -> Iterator[None]:
    """A button, with a line about it to its right."""
    with st.container(horizontal=True, wrap=False):
        yield
        st.caption(plain(about))


def downloads(
    project: Project, ensemble: Ensemble, final_project: Project, final: Ensemble
) -> None:
    stem, is_locked = _stem(project.name), projects.test_is_locked(project)
    if is_locked:
        st.info(
            "The model and the report hold test scores, so they wait until the challenge ends.",
            icon=":material/lock:",
        )
    with _offer(final.saved_rows_notice()):
        controls.download(
            "Save the model", _saver(final), f"{stem}.ensemble", width=BUTTON, disabled=is_locked
        )
    slot = st.container()  # Filled last, since the report may have to be waited for.
    if project.origin != "model":
        source_code = _script(final_project, final).encode()
        with _offer("Reproduces these models and this blend, with the same numbers."):
            controls.download(
                "Python script",
                lambda file: file.write(source_code),
                f"{stem}_blend.py",
                width=BUTTON,
            )
        with _offer("Every model's prediction for every training row."):
            controls.download_table(
                "Out-of-fold predictions",
                ensemble.out_of_fold,
                f"{stem}_out_of_fold.csv",
                width=BUTTON,
            )
    with slot:
        _report(ensemble, stem, is_locked)


def _saver(ensemble: Ensemble) -> Callable[[io.BytesIO], object]:
    """A download runs outside the page's thread, so what it needs of the session is taken now."""
    lab, visitor = state.lab(), state.session().visitor
    work = Work.single(
        key_of("file", ensemble.key), saving.to_bytes, Shared(ensemble.key, ensemble)
    )
    return lambda file: file.write(lab.submit(work, visitor).outcome.result())


def _script(project: Project, ensemble: Ensemble) -> str:
    is_example, is_outside = project.origin == "example", ensemble.team.is_outside
    recipe = project.recipe
    if recipe is None or not is_outside:
        models = ensembles.Training.of(project).finished_models()
        recipe = msgspec.structs.replace(ensemble.recipe, models=models)
    file = project.source if is_example else project.name
    return script(recipe, file, project.options, is_example=is_example, is_outside=is_outside)


def _report(ensemble: Ensemble, stem: str, is_locked: bool) -> None:
    about = "One HTML file that works offline."
    if has_test_rows := bool(ensemble.row_counts[1]):
        about += " It shows the test scores, so it counts as a reveal."

    def ask() -> None:
        state.set_scratch("report", ensemble.key)
        if has_test_rows:
            panels.reveal(ensemble)

    if state.scratch("report") != ensemble.key:
        with _offer(about):
            st.button(
                "Make the report",
                on_click=ask,
                icon=":material/description:",
                width=BUTTON,
                disabled=is_locked,
            )
        return
    key, shared = key_of("report", ensemble.key), Shared(ensemble.key, ensemble)
    page = waiting.computed(key, "Writing the report", report, shared).encode()
    with _offer(about):
        controls.download(
            "Download the report",
            lambda file: file.write(page),
            f"{stem}_report.html",
            type="primary",
            width=BUTTON,
        )
