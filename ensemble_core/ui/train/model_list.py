"""The Train page's list of models, and its leaderboard."""

import time

import msgspec
import streamlit as st

from ensemble_core import figures
from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Optimised, Weighted
from ensemble_core.blends.conditional import Conditional
from ensemble_core.evaluation import standings
from ensemble_core.figures import theme
from ensemble_core.models import families
from ensemble_core.models.families import Model
from ensemble_core.ui.session import ensembles, state, waiting
from ensemble_core.ui.session.ensembles import Training
from ensemble_core.ui.session.text import OUT_OF_FOLD, plain
from ensemble_core.ui.train.settings import settings_form
from ensemble_core.ui.widgets import controls

REDRAW_SECONDS = 2.0  # A redraw takes a core from the training.


def _save(training: Training, models: list[Model], renamed: dict[str, str] | None = None) -> None:
    """Store the models. Weights follow a renamed model, and start afresh for a new team."""
    assert training.project.recipe is not None
    blend, checked = training.project.recipe.blend, families.checked(models)
    if isinstance(blend, Weighted) and renamed is not None:
        blend = Weighted(
            {renamed.get(name, name): weight for name, weight in blend.weights.items()}
        )
    elif isinstance(blend, Weighted | Conditional) and [one.label for one in checked] != [
        one.label for one in training.models
    ]:
        blend = Optimised()
    state.change_recipe(models=checked, blend=blend)


@st.dialog("Model settings")
def _edit(training: Training, at: int) -> None:
    models = list(training.models)
    before = models[at]
    st.caption(before.__doc__)
    name = st.text_input("Name", before.label, max_chars=60).strip()
    with state.messages():
        changed = settings_form(before, is_regression=not training.dataset.target.classes)
        if st.button("Save", type="primary"):
            models[at] = msgspec.structs.replace(changed, name="" if name == before.title else name)
            _save(training, models, {before.label: families.checked(models)[at].label})
            st.rerun()


def model_list(training: Training) -> None:
    failures, palette = training.failures(), theme.colours(training.names())
    for at, (model, key) in enumerate(zip(training.models, training.keys, strict=True)):
        member = training.members.get(key)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
            st.html(
                f'<span style="color:{palette.get(model.label, theme.FAINT)}">●</span>',
                width="content",
            )
            st.text(model.label, width="stretch", wrap=False)
            waiting_word = (
                "stopped"
                if model.label in failures
                else "training"
                if training.project.train
                else ""
            )
            st.caption(f"{member.seconds:.1f} s" if member else waiting_word, width="content")
            if st.button(
                "Edit", f"edit-{at}", help=plain(f"Rename or retune {model.label}"), size="small"
            ):
                _edit(training, at)
            others = [*training.models[:at], *training.models[at + 1 :]]
            st.button(
                "Remove",
                f"remove-{at}",
                on_click=_save,
                args=(training, others),
                disabled=not others,
                type="tertiary",
                size="small",
            )
        if failures.get(model.label, waiting.CANCELLED) != waiting.CANCELLED:
            st.error(plain(failures[model.label]))
    titles = {family.title: family for family in families.FAMILIES}
    is_full = len(training.models) >= families.MOST_MODELS
    if chosen := st.menu_button(
        "Add a model", list(titles), icon=":material/add:", disabled=is_full
    ):
        _save(training, [*training.models, titles[chosen]()])
        st.rerun()


def next_step(training: Training) -> None:
    if len(training.ready()) < len(training.keys):
        st.button("Train", type="primary", on_click=training.start, width="stretch")
    elif st.button(
        "Blend these models", type="primary", width="stretch", icon=":material/arrow_forward:"
    ):
        st.switch_page("pages/blend.py")


def progress(training: Training, settled: int) -> None:
    """Wait, and draw the page again as models finish, though not too often."""
    earliest = time.monotonic() + REDRAW_SECONDS

    def has_news() -> bool:
        now = training.collect()
        return now == len(training.keys) or (now > settled and time.monotonic() > earliest)

    waiting.watch(training.keys, "Training", has_news, quiet=False)
    st.rerun()


def leaderboard(training: Training) -> None:
    members, dataset = training.ready(), training.dataset
    if not members:
        st.write(
            f"Each model is trained on {dataset.folds} shared folds of "
            f"{len(dataset.y) - len(dataset.test):,} rows. "
            f"Another {len(dataset.test):,} rows stay locked away for testing."
        )
        return
    notice = ""
    if len(members) + len(training.failures()) < len(training.keys):
        scores = standings.member_scores(dataset, {one.name: one.out_of_fold for one in members})
        scores = scores.sort_values(scores.columns[0])
    else:
        try:
            ensemble = ensembles.ensemble_of(training.project)
            scores, notice = ensemble.leaderboard, ensemble.threshold_notice()
        except InputError as error:
            scores, notice = training.team().scores, f"There is no blend: {error}"
    controls.chart(
        figures.leaderboard(scores, training.names()), "leaderboard", 60 + 28 * len(scores)
    )
    controls.scores_table(scores)
    st.caption(
        plain(f"Each model is scored on rows that it did not learn from. {notice}"),
        help=OUT_OF_FOLD,
    )
