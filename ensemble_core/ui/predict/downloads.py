"""What can be taken home: the model, a report, a script and the out-of-fold predictions."""

import io
from functools import partial
from typing import Any, cast

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.saving import (
    PEOPLE,
    history_notice,
    to_bytes,
    with_rows_notice,
    without_rows_notice,
)
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.export.script import script
from ensemble_core.figures.report import report
from ensemble_core.jobs.work import Shared, Work, key_of
from ensemble_core.storage import archive
from ensemble_core.storage.archive import damaged
from ensemble_core.storage.projects import Project
from ensemble_core.ui.check.views import reveal
from ensemble_core.ui.data import source
from ensemble_core.ui.predict import leaving, rows
from ensemble_core.ui.predict.views import file_stem
from ensemble_core.ui.session import projects, state, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

REPORT = Kept("report", "")  # The key of the blend whose report was asked for.
REFIT, TEST_SHARE = "refitting on all rows", "test share"


def open_saved() -> None:
    with st.popover(
        "Open a saved model",
        icon=":material/folder_open:",
        type="tertiary",
        key=f"open-{controls.UPLOADS.get()}",
    ):

        def receive(data: bytes, name: str) -> None:
            if not archive.is_archive(data):
                raise damaged()
            source.receive("model", data, name)

        controls.uploader("A .ensemble file", receive)


def refit_choice(project: Project, models: TrainedModels) -> None:
    """It changes the recipe, so that every page and download is of the same model."""
    earlier_share = project.preferences.get(TEST_SHARE)
    is_on = not project.chosen.setup.test_size
    # Under a time split, new rows are predicted by models that have seen every row anyway.
    can_refit = (
        earlier_share if is_on else models.profile.test_rows and not models.out_of_fold.is_timed
    )
    if not (
        can_refit and project.can.can_train and project.can.can_set_up
    ) or projects.test_is_locked(project):
        return

    def refit(latest: Project, on: bool) -> Project:
        setup = latest.chosen.setup
        if on:
            preferences = latest.preferences | {TEST_SHARE: setup.test_size}
            latest = structs.replace(latest, preferences=preferences, reveals=latest.reveals + 1)
        elif latest.history and latest.history[-1].change == REFIT:
            return latest.undone()
        share = 0.0 if on else cast(float, earlier_share)
        return latest.with_setup(REFIT, structs.replace(setup, test_size=share), train=True)

    controls.bound(
        st.toggle,
        "refit",
        "Refit on all rows",
        is_on,
        lambda on: state.change(partial(refit, on=on)),
        help="Train again with the test rows included, which is usually a little more accurate. "
        "Every page then shows that model, which has no test score.",
    )


def downloads(project: Project, board: Board) -> None:
    stem, is_locked = file_stem(project.name), projects.test_is_locked(project)
    run = waiting.outside_the_page()
    wide: dict[str, Any] = {"width": "stretch"}

    has_rows = board.models.has_scored_rows
    with_rows = has_rows and bool(controls.CHOSEN.get(f"with rows {project.id}"))
    hidden = leaving.hidden_columns(project, board.models)

    def save(file: io.BytesIO) -> None:
        ensemble = board.require_blend()
        choices = (with_rows, () if with_rows else hidden)
        key = key_of("file", ensemble.key, choices)
        file.write(run(Work.single(key, to_bytes, Shared(ensemble.key, ensemble), *choices)))

    if is_locked:
        st.info(
            "The model and the report hold test scores, so they wait until the challenge ends.",
            icon=":material/lock:",
        )
    about = with_rows_notice(board.models) if has_rows else ""
    refusal = ""
    try:
        board.models.require_plain()
    except InputError as error:
        refusal = plain(error)
    if board.models.series_are_people and not with_rows:
        refusal = f"{PEOPLE} To save it all the same, tick “with rows”."
    controls.download(
        "Save the model",
        save,
        f"{stem}.ensemble",
        disabled=is_locked or bool(refusal),
        help=refusal or (about if with_rows else without_rows_notice(board.models)),
        **wide,
    )
    if notice := history_notice(board.models):
        st.caption(refusal or notice)
    if has_rows:
        controls.bound(
            st.checkbox,
            "with rows",
            "with rows",
            with_rows,
            lambda on: controls.CHOSEN.set(on, f"with rows {project.id}"),
            help=about,
        )
    slot = st.container()  # Filled last, since the report may have to be waited for.
    leaving.what_leaves(project, board.models, with_rows)
    if project.can.has_table:
        controls.download(
            "Python script",
            lambda file: file.write(_script(project, board.require_blend()).encode()),
            f"{stem}_blend.py",
            help="Reproduces these models and this blend, with the same numbers.",
            **wide,
        )
    if has_rows:
        controls.download_table(
            "Out-of-fold predictions",
            lambda: Ensemble(board.require_blend()).out_of_fold(),
            f"{stem}_out_of_fold.csv",
            help="Every model's prediction for every training row.",
            **wide,
        )
    with slot:
        _report(project, board.require_blend(), stem, is_locked)


def _script(project: Project, ensemble: FittedEnsemble) -> str:
    models, recipe = (
        ensemble.models,
        structs.replace(ensemble.recipe, blend=cast(BlendMethod, ensemble.evaluation.method)),
    )
    if project.can.can_train:
        lineup = recipe.lineup(models.rows).values()
        recipe = structs.replace(
            recipe, models=tuple(one for one in lineup if one.label in models.names)
        )
    file = project.source if project.can.is_bundled else project.name
    return script(
        recipe,
        file,
        project.options,
        is_example=project.can.is_bundled,
        is_outside=not models.can_explain,
    )


def _report(project: Project, ensemble: FittedEnsemble, stem: str, is_locked: bool) -> None:
    has_test_rows = bool(ensemble.models.profile.test_rows)
    about = "One page for a manager and an appendix, as an HTML file that works offline."
    about += " It shows the test scores, so it counts as a reveal." * has_test_rows

    def ask() -> None:
        REPORT.set(ensemble.key)
        if has_test_rows:
            reveal(ensemble)

    if REPORT.get() != ensemble.key or is_locked:
        st.button(
            "Make the report",
            on_click=ask,
            icon=":material/description:",
            width="stretch",
            disabled=is_locked,
            help=about,
        )
        return
    title = rows.preference(
        project, st.text_input, "title", "The report's title", f"Predicting {ensemble.target.name}"
    )
    hidden = leaving.hidden_columns(project, ensemble.models)
    page = waiting.computed(
        key_of("report", ensemble.key, title, hidden),
        "Writing the report",
        report,
        Shared(ensemble.key, ensemble),
        title,
        hidden,
    ).encode()
    controls.download(
        "Download the report",
        lambda file: file.write(page),
        f"{stem}_report.html",
        type="primary",
        width="stretch",
    )
