"""The Train page's list of attempts."""

from contextlib import suppress

import pandas as pd
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.evaluation.comparison import FEWEST_ROWS, Predicted, on_shared_rows
from ensemble_core.figures.attempts import way_so_far
from ensemble_core.figures.models import search_curve
from ensemble_core.jobs.work import key_of
from ensemble_core.metrics.scores import METRICS
from ensemble_core.storage.attempts import MANY_ATTEMPTS, Attempt, attempt_key
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import keeping, state
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain, when
from ensemble_core.ui.session.training import ProjectTraining
from ensemble_core.ui.train import comparing
from ensemble_core.ui.widgets import controls

CHARTED, LISTED = 20, 15
RENAMING = Kept[int | None]("renaming an attempt", None)  # By project.
CURVE = Kept[int | None]("search curve", None)
OUTCOMES = {"better": ":green[**Better**] than", "worse": ":red[**Worse**] than"}
RESTORE, COMPARE, RENAME, CURVE_OF = "Restore", "Compare", "Rename", "Show the search"


def tuning_notice(project: Project) -> str:
    if project.attempts_made < MANY_ATTEMPTS:
        return ""
    return (
        f"Picking the best of {project.attempts_made} attempts is tuning too, so its score may "
        "flatter."
    )


def attempts(progress: ProjectTraining, is_searching: bool) -> None:
    with st.spinner("Keeping this attempt…"):
        while progress.is_settled and not keeping.wait_until_kept(state.visitor(), 0.25):
            pass
    project = state.visitor().workspace.find(progress.project.id) or progress.project
    has_answer = comparing.replacement(project, progress)
    if not project.attempts:
        st.write("Each training and each search is kept here, with what it did to the score.")
        return
    now = keeping.in_use(project, progress)
    key = attempt_key(progress.key, project.options, project.chosen)
    has_chart = is_searching or _chart(project, now or project.attempts[-1])
    if notice := tuning_notice(project):
        looks = f"You have looked at them {counted(project.reveals, 'time')}, over all attempts."
        st.caption(f"{notice} The test rows, on Check, will tell. {looks * bool(project.reveals)}")
    ordered = sorted(project.attempts, key=lambda one: (not one.is_pinned, -one.number))
    is_short = has_chart or has_answer
    with st.container(key="attempts-short" if is_short else "attempts", gap="xsmall"):
        shows_all = len(ordered) > LISTED and controls.switch(
            "all attempts", f"Show all {len(ordered)}"
        )
        for attempt in ordered if shows_all else ordered[:LISTED]:
            status = "in use" if attempt.key == key else "its models are in use" * (attempt is now)
            _line(project, attempt, status, progress.key)
    comparing.dialog(project)


def _chart(project: Project, focus: Attempt) -> bool:
    """Returns whether there was one to draw."""
    metric = METRICS[focus.metric]
    if (shown := project.attempt(CURVE.get(project.id))) and shown.searched:
        curve = search_curve(shown.searched.curve, METRICS[shown.metric])
        controls.chart(curve, "search", 170, grows=0.4)
        return True
    latest = [one for one in project.attempts[-CHARTED:] if one is not focus]
    key = key_of("way", state.visitor().id, [(one.key, one.title) for one in (focus, *latest)])
    scores, rows = state.remember(key, lambda: _on_the_same_rows(focus, latest))
    if len(scores) > 1:
        figure = way_so_far(scores, rows, len(project.attempts) - len(scores), metric)
        controls.chart(figure, "way", 120, grows=0.4)
    return len(scores) > 1


def _on_the_same_rows(focus: Attempt, others: list[Attempt]) -> tuple[pd.Series, int]:
    """Scores on different rows would show a filter as progress."""
    shown: list[Attempt] = []
    sides: list[Predicted] = []
    for attempt in (focus, *reversed(others)):
        predicted = keeping.predictions_of(state.visitor(), attempt)
        if predicted and attempt.has_rows_of(focus):
            with suppress(InputError):
                joined = on_shared_rows([*sides, predicted])
                if len(joined[0].y) >= max(FEWEST_ROWS, focus.rows / 5):
                    shown, sides = [*shown, attempt], joined
    pairs = sorted(zip(shown, sides, strict=True), key=lambda pair: pair[0].number)
    scores = [side.score(METRICS[focus.metric]) for _, side in pairs]
    titles = [attempt.title for attempt, _ in pairs]
    return pd.Series(scores, titles, float).dropna(), len(sides[0].y) if sides else 0


def _effect(project: Project, attempt: Attempt) -> str:
    """As Markdown."""
    metric = METRICS[attempt.metric]
    own = "No score" if attempt.score is None else f"{metric.title} {metric.show(attempt.score)}"
    parent = project.attempt(attempt.parent)
    other = plain(parent.title if parent else f"Attempt {attempt.parent}")
    if (effect := attempt.effect) is None:
        alone = f", and cannot be set beside {other}" * (attempt.parent is not None)
        return plain(f"{own} on {counted(attempt.rows, 'row')}") + f"{alone}."
    verdict = OUTCOMES.get(effect.outcome, "**Too close to tell** from")
    rows = counted(effect.rows, "row")
    is_whole = effect.rows == attempt.rows and (parent is None or parent.rows == effect.rows)
    shared = f"on {rows}" if is_whole else f"on the {rows} that both scored"
    more = f" On all its own rows: {own}." * (effect.rows < attempt.rows)
    return f"{verdict} {other}: " + plain(f"{effect.scores_in_words(metric)} {shared}.{more}")


def _line(project: Project, attempt: Attempt, status: str, training: str) -> None:
    number = attempt.number
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        with st.container(gap=None, width="stretch"):
            if RENAMING.get(project.id) == number:
                controls.bound(
                    st.text_input,
                    f"attempt name {number}",
                    f"A name for attempt {number}",
                    attempt.name,
                    lambda name: _rename(project, number, name),
                    max_chars=60,
                )
                st.button("Done", size="small", on_click=RENAMING.set, args=(None, project.id))
            change = attempt.change or ("the first" if attempt.parent is None else "trained again")
            pin = ":material/keep: " * attempt.is_pinned
            badge = f" :violet-badge[{status}]" if status else ""
            st.markdown(f"{pin}**{plain(attempt.title)}**: {plain(change)}{badge}")
            st.caption(f"{_effect(project, attempt)} {plain(when(attempt.time))}.")
        actions = [
            *[RESTORE] * (status != "in use"),
            COMPARE,
            *[CURVE_OF] * bool(attempt.searched and attempt.searched.curve),
            RENAME,
            *(["Unpin"] if attempt.is_pinned else ["Pin", "Delete"]),
        ]
        st.menu_button(
            plain(f"No. {number}"),
            actions,
            key=f"attempt-{number}",
            size="small",
            on_click=_act,
            args=(project, attempt, training),
        )


def _rename(project: Project, number: int, name: str) -> None:
    RENAMING.set(None, project.id)
    state.change(lambda now: now.with_attempt_marked(number, name=" ".join(name.split())))


def _act(project: Project, attempt: Attempt, training: str) -> None:
    number, action = attempt.number, state.widget(f"attempt-{attempt.number}")
    CURVE.set(number if action == CURVE_OF else None, project.id)
    RENAMING.set(number if action == RENAME else None, project.id)
    if action == RESTORE:
        state.change(lambda now: now.restored(number))
    elif action == COMPARE:
        comparing.open_for(project, attempt)
    elif action == "Delete":
        state.change(lambda now: now.without_attempt(number, training))
        state.visitor().uncache({attempt.key, *attempt.members * (attempt.training != training)})
        st.toast(plain(f"Deleted {attempt.title}."))
    elif action in ("Pin", "Unpin"):
        state.change(lambda now: now.with_attempt_marked(number, is_pinned=action == "Pin"))
