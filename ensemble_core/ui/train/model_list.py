"""The Train page's list of models, and its leaderboard."""

import time
import uuid
from collections.abc import Callable

import streamlit as st
from msgspec import structs

from ensemble_core import figures
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.evaluation.evaluation import member_scores
from ensemble_core.figures import theme
from ensemble_core.models.families import FAMILIES, MOST_MODELS, Model
from ensemble_core.models.forecasters import Forecaster
from ensemble_core.models.levelled import RecentLevel
from ensemble_core.pipeline.recipe import fresh_id
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import state, training
from ensemble_core.ui.session.drawing import acting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import OUT_OF_FOLD, plain
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.train.settings import settings_form
from ensemble_core.ui.widgets import controls

REDRAW_SECONDS = 2.0  # A redraw takes a core from the training.
DOUBLE_CLICK_SECONDS = 0.6
EDITING = Kept[tuple[int, str] | None](
    "editing", None
)  # A model's id, and a key for this one form.
LAST_REMOVAL = Kept("last removal", 0.0)


def _with_models(
    progress: ProjectTraining, what: str, edit: Callable[[dict[int, Model]], dict[int, Model]]
) -> Callable[[Project], Project]:
    """An edit of the models as they are stored when it is applied."""

    def changed(project: Project) -> Project:
        before = project.chosen.lineup(progress.dataset)
        after = edit(before)
        return project if after == before else project.with_models(what, before, after)

    return state.of_shown_models(changed)


def _remove(progress: ProjectTraining, id_: int) -> None:
    # The second click of a double click would land on the next model's button.
    if time.monotonic() - LAST_REMOVAL.get() > DOUBLE_CLICK_SECONDS:
        what = f"removing {progress.models[id_].label}"
        state.change(
            _with_models(
                progress,
                what,
                lambda models: {one: model for one, model in models.items() if one != id_},
            )
        )
    LAST_REMOVAL.set(time.monotonic())


def _add(progress: ProjectTraining) -> None:
    family = next(one for one in FAMILIES if one.title == state.widget("add-model"))
    state.change(
        _with_models(
            progress, f"adding {family.title}", lambda models: models | {fresh_id(models): family()}
        )
    )


@st.dialog("Model settings", on_dismiss=lambda: EDITING.set(None))
def _edit(progress: ProjectTraining, id_: int, key: str) -> None:
    before = progress.models[id_]
    st.caption((before.__doc__ or "").split("\n")[0])
    name = st.text_input("Name", before.label, max_chars=60, key=f"{key}-name").strip()
    read = settings_form(before, key, is_regression=not progress.dataset.target.classes)
    if st.button("Save", type="primary", key=f"{key}-save"):
        with state.messages():
            after = structs.replace(read(), name="" if name == before.title else name)
            edit = _with_models(
                progress,
                f"editing {before.label}",
                lambda models: models | {id_: after} if id_ in models else models,
            )
            with acting():
                state.change_or_raise(edit)
            EDITING.set(None)
            st.rerun()


def open_form(progress: ProjectTraining) -> bool:
    """Show the form that is being filled in, if there is one."""
    if (editing := EDITING.get()) is None or editing[0] not in progress.models:
        return False
    _edit(progress, *editing)
    return True


def model_list(progress: ProjectTraining) -> None:
    failures = progress.failures
    for id_, model in progress.models.items():
        trained = progress.trained.get(id_)
        unsupported_reason = progress.set_aside.get(id_)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
            st.html(f'<span style="color:{theme.colours({"": id_})[""]}">●</span>', width="content")
            st.text(model.label, width="stretch", wrap=False)
            status = (
                "set aside"
                if unsupported_reason
                else "failed"
                if id_ in failures
                else "training"
                if progress.project.train
                else ""
            )
            st.caption(
                f"{trained.member.seconds:.1f} s" if trained else status,
                width="content",
                help=unsupported_reason and f"{unsupported_reason.capitalize()}.",
            )
            st.button(
                "Edit",
                f"edit-{id_}",
                size="small",
                on_click=EDITING.set,
                args=((id_, uuid.uuid4().hex),),
            )
            st.button(
                "Remove",
                f"remove-{id_}",
                on_click=_remove,
                args=(progress, id_),
                disabled=len(progress.models) < 2,
                type="tertiary",
                size="small",
            )
        if id_ in failures:
            st.error(plain(failures[id_]))
    if others := progress.recipe.also_tried:
        st.caption(
            f"The search also tried {counted(len(others), 'model')}.",
            help="They are trained too, so that the blend's score can allow for the choice. "
            "Any change to this list or to the table's setup lets them go.",
        )
    st.menu_button(
        "Add a model",
        [
            family.title
            for family in FAMILIES
            if not (issubclass(family, RecentLevel | Forecaster) and _is_unsuited(family, progress))
        ],
        icon=":material/add:",
        key="add-model",
        on_click=_add,
        args=(progress,),
        disabled=len(progress.models) >= MOST_MODELS,
    )


def _is_unsuited(family: type[Model], progress: ProjectTraining) -> bool:
    return bool(family().unsupported_reason(progress.dataset.training_set()))


def next_step(progress: ProjectTraining) -> None:
    if not progress.trained or not progress.is_settled:
        st.button("Train", type="primary", on_click=progress.start, width="stretch")
        return
    if progress.failures:
        st.button("Try the failed models again", on_click=progress.start, width="stretch")
    if st.button(
        "Blend these models", type="primary", width="stretch", icon=":material/arrow_forward:"
    ):
        st.switch_page("pages/blend.py")


def follow(progress: ProjectTraining, settled: int) -> None:
    """Wait, and draw the page again as models finish, though not too often."""
    earliest = time.monotonic() + REDRAW_SECONDS

    def has_news() -> bool:
        now = progress.refresh()
        return now == len(progress.keys) or (now > settled and time.monotonic() > earliest)

    progress.wait(has_news)
    st.rerun()


def leaderboard(progress: ProjectTraining) -> None:
    dataset, recipe = progress.dataset, progress.project.chosen
    if not progress.trained:
        st.write(
            f"Each model is trained on {dataset.folds} shared folds of "
            f"{len(dataset.y) - len(dataset.test):,} rows. "
            f"Another {len(dataset.test):,} rows stay locked away for testing."
        )
        return
    models, notice = progress.trained_models(), ""
    scores = None
    if progress.is_settled:
        try:
            ensemble = training.blend(models, recipe)
            scores, notice = ensemble.leaderboard, ensemble.evaluation.threshold_notice()
        except InputError as error:
            notice = f"There is no blend: {error}"
    scores = member_scores(models.judged(recipe)) if scores is None else scores
    controls.chart(
        figures.leaderboard(scores, models.out_of_fold.slots, models.judged(recipe).plain_name),
        "leaderboard",
        50 + 24 * len(scores),
        grows=0.6,
    )
    controls.scores_table(scores)
    st.caption(
        plain(
            f"Each model is scored on rows that it did not learn from, split "
            f"{dataset.split.describe()}. {notice}"
        ),
        help=OUT_OF_FOLD,
    )
