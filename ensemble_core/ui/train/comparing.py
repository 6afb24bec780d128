"""Compare two attempts, or the new model with the one that it may replace."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.ensemble import comparing
from ensemble_core.ensemble.comparing import NeedsRowsError
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.opened_models import OpenedModels, is_its_table
from ensemble_core.evaluation.comparison import Comparison, compare_predicted
from ensemble_core.export.scoring import open_new_rows
from ensemble_core.figures.attempts import differences
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import METRICS
from ensemble_core.storage.attempts import Attempt
from ensemble_core.storage.projects import Project, Upload
from ensemble_core.tables.reading import read
from ensemble_core.ui.session import keeping, projects, state, training
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.widgets import controls

# By project: an attempt's number and another's, or else the id of another project.
PAIR = Kept[tuple[int, int | str] | None]("compared", None)
COLUMN = Kept[str | None]("compared by", None)


def _other_work(project: Project) -> dict[str, Project]:
    """Models for the same target, from other tables or from files. The one whose choices were
    taken stays as it was then."""
    found = {}
    for other in reversed(state.visitor().workspace.projects):
        is_trained = other.attempts or other.train or not other.can.has_table
        if other.id == project.earlier and (choices := project.earlier_choices):
            other = structs.replace(other, options=choices[0], recipe=choices[1])
        elif is_trained:
            other = other.as_trained
        else:
            continue
        is_alike = other.recipe and other.recipe.setup.target == project.chosen.setup.target
        if other.id != project.id and is_alike and other.can.has_models:
            found[other.id] = other
    return {id_: other for id_, other in found.items() if not projects.test_is_locked(other)}


def open_for(project: Project, attempt: Attempt) -> None:
    others = [other.number for other in project.attempts if other is not attempt]
    usual: list[int | str] = [*others[-1:], *_other_work(project), attempt.number]
    _choose(project, attempt.number, attempt.parent if attempt.parent in others else usual[0])


def _choose(project: Project, first: int, second: int | str | None) -> None:
    PAIR.set(None if second is None else (first, second), project.id)
    COLUMN.set(None)


def _of_attempts(project: Project, first: Attempt, second: Attempt) -> Comparison:
    if not first.has_rows_of(second):
        raise InputError("They read the file in different ways, so their rows cannot be matched.")
    sides = []
    for attempt in (first, second):
        if (predicted := keeping.predictions_of(state.visitor(), attempt)) is None:
            raise InputError(
                f"The predictions of {attempt.title} were cleared to make room. Restore it, and "
                "they are worked out again."
            )
        sides.append(predicted)
    if (found := compare_predicted(sides[0], sides[1], METRICS[first.metric])) is None:
        raise InputError(
            "No row was scored by both, since their filters or their splits have none in common."
        )
    setup = first.recipe.setup
    table = projects.reading(structs.replace(project, options=first.options)).table
    table = Calculator(table, setup).working()
    table = table.drop(columns=[name for name in table if setup.reads_target(name)])
    names = (first.title, second.title)
    if first.title == second.title:
        names = (f"{first.title} ({first.number})", f"{second.title} ({second.number})")
    return replace(comparing.with_columns(found, table), names=names)


def _ensemble(project: Project, attempt: Attempt | None = None) -> FittedEnsemble:
    """As `attempt` has it, if one is given. Cleared models train again."""
    if not project.can.has_table:
        return training.ensemble_of(project)
    if attempt:
        project = structs.replace(project, options=attempt.options, recipe=attempt.recipe)
    return training.blend(training.models_beside_the_page(project), project.chosen)


def _is_its_table(ensemble: FittedEnsemble, file: Upload) -> bool:
    assert isinstance(ensemble.models, OpenedModels)
    with suppress(InputError):
        reading = read(state.visitor().file(file.source), ensemble.models.profile.read_options)
        return is_its_table(ensemble.models, reading)
    return False


def _with_earlier(project: Project, newer: FittedEnsemble, earlier: Project) -> Comparison:
    older, file = _ensemble(earlier), project.fair_rows

    def make() -> Comparison:
        if file is None:
            return comparing.compare_on_new_table(newer, older)
        for side, work in ((newer, project), (older, earlier)):
            if file.source == work.source or (not work.can.has_table and _is_its_table(side, file)):
                raise NeedsRowsError(f"A model learnt from {file.name}. {comparing.ASK}")
        names = [column.name for column in newer.predictor.own_inputs]
        sheet = open_new_rows(state.visitor().file(file.source), names, file.options)
        cells = sheet.columns()
        return comparing.compare_on_rows(newer, older, cells, sheet.decimal_hint, file.options)

    found = state.remember(key_of("replace", newer.key, older.key, file), make)
    is_successor = earlier.id == project.earlier
    return replace(found, names=("new", "old") if is_successor else ("open", "other"))


def _rows_box(project: Project) -> None:
    def receive(data: bytes, name: str) -> None:
        state.mark(fair_rows=Upload(state.visitor().hold(data), name))

    if file := project.fair_rows:
        label = plain(f"Stop comparing on {file.name}")
        st.button(label, type="tertiary", on_click=state.mark, kwargs={"fair_rows": None})
    else:
        controls.uploader("Rows that neither model learnt from, with their outcomes", receive)


def replacement(project: Project, progress: ProjectTraining) -> bool:
    """Say whether the models in use should replace those whose choices they took, if they did."""
    earlier = _other_work(project).get(project.earlier)
    now = keeping.in_use(project, progress)
    if not (project.earlier_choices and earlier and now and progress.is_settled):
        return False
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        label = "Details"
        try:
            with st.container():
                found = _with_earlier(project, training.ensemble_of(project), earlier)
                show = {"better": st.success, "worse": st.warning, "same": st.info}[found.outcome]
                source = f"The old one is from {earlier.title}."
                show(plain(" ".join([found.advice, source, *found.notes])))
        except InputError as error:
            st.info(plain(f"Should this replace the model from {earlier.title}? {error}"))
            label = "Give rows" if isinstance(error, NeedsRowsError) else label
        st.button(label, on_click=_choose, args=(project, now.number, earlier.id))
    return True


def dialog(project: Project) -> None:
    if PAIR.get(project.id):
        st.dialog("Compare", width="large", on_dismiss=lambda: PAIR.set(None, project.id))(_form)(
            project.id
        )


def _form(project_id: str) -> None:
    project, pair = state.visitor().workspace.find(project_id), PAIR.get(project_id)
    first = project.attempt(pair[0]) if project and pair else None
    if not (project and pair and first and state.tab().is_allowed()):
        PAIR.set(None, project_id)
        st.rerun()
    titles: dict[int | str, str] = {
        attempt.number: ": ".join(filter(None, [attempt.title, attempt.change]))
        for attempt in reversed(project.attempts)
    }
    others = _other_work(project)
    every = titles | {id_: f"The model from {other.title}" for id_, other in others.items()}
    second = pair[1] if pair[1] in every else first.number
    left, right = st.columns(2)
    for place, label, value, options, save in (
        (left, "This", first.number, titles, lambda one: _choose(project, one, second)),
        (right, "Against", second, every, lambda one: _choose(project, first.number, one)),
    ):
        with place:
            controls.bound(
                st.selectbox,
                f"compare {label}",
                label,
                value,
                save,
                options=options,
                format_func=every.get,
                longest=70,
            )
    if second == first.number:
        st.write("Choose another attempt to compare it with.")
        return
    with state.messages():
        try:
            if isinstance(second, str):
                found = _with_earlier(project, _ensemble(project, first), others[second])
            else:
                found = _of_attempts(project, first, project.attempt(second) or first)
        except NeedsRowsError as error:
            st.info(plain(error))
        else:
            _show(found, found.advice if second == project.earlier else found.sentence)
    if isinstance(second, str):
        _rows_box(project)


def _show(found: Comparison, sentence: str) -> None:
    st.markdown(f"**{plain(sentence)}**", help=plain(found.interval))
    if found.notes:
        st.caption(plain(" ".join(found.notes)))
    if found.columns.empty:
        return
    chosen = COLUMN.get()
    table = found.where(chosen if chosen in found.columns else None)
    controls.bound(
        st.selectbox,
        "compared by",
        "Where they differ",
        table.index.name,
        COLUMN.set,
        options=found.columns.columns,
        longest=40,
        width=320,
    )
    controls.chart(differences(table), "differences", 260, lambda: table, grows=0.5)
