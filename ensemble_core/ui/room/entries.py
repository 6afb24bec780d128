"""Enter a blend in the class challenge, from the Room page or from the board."""

import streamlit as st

from ensemble_core.room import challenge
from ensemble_core.room.challenge import Offer
from ensemble_core.ui.session import projects, state, training
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain


def entry_form(offer: Offer) -> None:
    mine, visitor = projects.offered_project(offer), state.visitor()
    if not mine.train:
        st.write("Open the table, train and blend as you like, then submit.")
        return
    visitor.update(lambda workspace: workspace.with_kept(mine))
    ensemble = training.ensemble_of(mine)
    evaluation = ensemble.evaluation
    averaged = evaluation.blend.average_shares or ()
    shares = sorted(zip(averaged, ensemble.models.names, strict=False), reverse=True)
    parts = ", ".join(f"{name} {share:.0%}" for share, name in shares if share >= 0.005)
    st.write(
        plain(
            f"You will send: {evaluation.method.title}{parts and f' ({parts})'}. With tuning set "
            f"aside, it scores {evaluation.metric.title} {evaluation.fair_score:.5g}."
        )
    )
    earlier = offer.entries.get(visitor.id)
    with st.form("entry", border=False):
        nickname = st.text_input(
            "Nickname", earlier.nickname if earlier else "", max_chars=challenge.LONGEST_NICKNAME
        )
        is_sent = st.form_submit_button(
            "Submit my blend", type="primary", help="A new entry replaces your last."
        )
    if is_sent:
        challenge.submit(
            visitor.id, mine, challenge.entry_for(" ".join(nickname.split()), ensemble)
        )
        st.success("Your blend is entered.")


def submit_button() -> None:
    # It is drawn when opened, so that it has the latest weights.
    popover = st.popover(
        "Submit this blend", icon=":material/send:", type="primary", key="submit", on_change="rerun"
    )
    if popover.open and (offer := projects.current_offer()):
        with popover, state.messages():
            entry_form(offer)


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
