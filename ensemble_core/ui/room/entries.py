"""Enter a blend in the class challenge, from the Room page or from the board."""

import streamlit as st

from ensemble_core.base.wording import counted
from ensemble_core.room import challenge
from ensemble_core.room.challenge import Offer
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session import projects, state, training
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain


def entry_form(offer: Offer) -> None:
    visitor = state.visitor()
    mine = visitor.workspace.find(offer.project.id)
    if not (mine and mine.train and mine == projects.offered_project(offer)):
        st.write("Open the table, train and blend as you like, then submit.")
        return
    ensemble = training.ensemble_of(mine)
    evaluation = ensemble.evaluation
    averaged = evaluation.blend.average_shares or ()
    shares = sorted(zip(averaged, ensemble.models.names, strict=False), reverse=True)
    parts = ", ".join(f"{name} {share:.0%}" for share, name in shares if share >= 0.005)
    st.write(plain(f"You will send: {evaluation.method.title}{parts and f' ({parts})'}."))
    earlier = offer.entries.get(visitor.id)
    with st.form("entry", border=False):
        nickname = st.text_input(
            "Nickname", earlier.nickname if earlier else "", max_chars=challenge.LONGEST_NICKNAME
        )
        is_sent = st.form_submit_button("Submit my blend", type="primary")
    if is_sent:
        entry = challenge.entry_for(" ".join(nickname.split()), ensemble, offer)
        challenge.submit(visitor.id, mine, entry)
        score = f"{offer.judge.title} {offer.judge.show_finely(entry.public)}"
        st.success(f"Your blend is entered. On the leaderboard it scores {score}.")
    if (left := (challenge.current() or offer).submissions_left(visitor.id)) is not None:
        st.caption(f"You have {counted(left, 'submission')} left. Your last one counts.")


def _move_to_hosts_table(offer: Offer) -> None:
    workspace = state.visitor().workspace
    if (own := workspace.find(state.tab().project)) and projects.is_copy(own, offer):
        hosts = projects.offered_project(offer)
        recipe = projects.with_hosts_setup(hosts, own, offer).recipe
        state.choose(hosts.changed("bringing a blend over", recipe=recipe, train=True))


def submit_button(project: Project) -> None:
    # It is drawn when opened, so that it has the latest weights.
    popover = st.popover(
        "Submit this blend", icon=":material/send:", type="primary", key="submit", on_change="rerun"
    )
    if not (popover.open and (offer := projects.current_offer())):
        return
    with popover, state.messages():
        if project == projects.offered_project(offer):
            entry_form(offer)
        elif projects.is_copy(project, offer):
            st.write("This is your own copy. Only a blend on your host's table can be entered.")
            st.button(
                "Use this blend on the host's table", on_click=_move_to_hosts_table, args=(offer,)
            )
        else:
            st.write("Open your host's table on the Room page first.")


@st.fragment(run_every=5)
def watch_the_offer() -> None:
    """Tell a guest that the challenge has ended, or clear a withdrawn table off their screen."""
    offer = projects.current_offer()
    is_locked = bool(offer and offer.is_locked)
    if not state.tab().is_allowed():
        st.rerun()
    if WAS_LOCKED.get() and not is_locked:
        WAS_LOCKED.set(False)
        HAS_ENDED.set(offer is not None)
        st.rerun()
    WAS_LOCKED.set(is_locked)


def news() -> None:
    """Every page of a room starts here, with nothing on screen yet."""
    state.tab().is_allowed = lambda: True
    projects.forget_withdrawn()
    visitor = state.visitor()
    if visitor.withdrawn and not state.is_host():
        reason = f"Your host has withdrawn {visitor.withdrawn}, and ended any challenge on it."
        st.toast(plain(reason), icon=":material/info:", duration="infinite")
    visitor.withdrawn = ""
    offer = projects.current_offer()
    if offer and offer.is_locked:
        WAS_LOCKED.set(True)
    elif HAS_ENDED.get() or (WAS_LOCKED.get() and offer):
        WAS_LOCKED.set(False)
        HAS_ENDED.set(False)
        st.toast(
            "The challenge has ended. See who won on the Room page.",
            icon=":material/trophy:",
            duration=30,
        )
    if offer:
        watch_the_offer()


WAS_LOCKED, HAS_ENDED = Kept("challenge was on", False), Kept("challenge has ended", False)
