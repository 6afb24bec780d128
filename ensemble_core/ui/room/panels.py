"""The Room page's parts, for the host and for guests."""

import io

import msgspec
import segno
import streamlit as st
from msgspec import structs

from ensemble_core.figures.lessons import shake_up
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.room import challenge
from ensemble_core.room.challenge import Offer
from ensemble_core.room.hosting import hosting
from ensemble_core.storage.projects import Project
from ensemble_core.storage.workspace import Folder
from ensemble_core.ui.room.entries import entry_form
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

REFRESH_SECONDS = 3


def invitation() -> None:
    assert hosting.room is not None
    code = hosting.room.join_code
    segno.make(f"{hosting.address}/?code={code}").save(
        image := io.BytesIO(), kind="png", scale=10, border=2
    )
    st.image(image.getvalue(), width=280, alt="A QR code that joins this room")
    st.header(f"Go to {hosting.address}", anchor=False)
    st.title(f"Code: {code[:4]} {code[4:]}", anchor=False)


def _offer(project: Project, is_challenge: bool) -> None:
    dataset, recipe = projects.dataset(project), project.chosen
    if is_challenge:
        challenge.require_test_rows(dataset)
    source = Folder(challenge.OWNER).save_file(projects.file_of(project))
    metric = recipe.judge(dataset.target, dataset.y).name
    shared = Recipe(
        recipe.setup,
        recipe.models,
        metric=metric,
        model_ids=recipe.model_ids,
        also_tried=recipe.also_tried,
    )
    offered = Project("room", source, project.name, project.options, shared)
    offer = Offer(
        offered,
        is_challenge,
        metric=metric,
        host=state.visitor().id,
        submissions=challenge.SUBMISSIONS,
    )
    challenge.update(lambda _: offer)


def _reveal() -> None:
    challenge.update(lambda latest: latest and msgspec.structs.replace(latest, is_revealed=True))


def host_controls(offer: Offer | None) -> None:
    project = projects.current()
    if offer is not None:
        stage = "The challenge is on" if offer.is_challenge else "The room can open"
        stage = "The challenge has ended. It was on" if offer.is_revealed else stage
        st.write(plain(f"{stage} {offer.project.name}."))
        with st.container(horizontal=True):
            # Its place is kept, or the next popover would take it and open under the pointer.
            with st.container(width="content"):
                if offer.is_locked:
                    with st.popover("Reveal the test scores", type="primary"):
                        st.write("Nobody can submit after this.")
                        st.button("End the challenge", on_click=_reveal)
            with st.popover("Withdraw the table"):
                st.write("This also deletes the challenge's results. Download them first.")
                st.button("Withdraw it", on_click=challenge.withdraw)
    elif project is None or not (project.can.can_train and project.can.can_set_up):
        st.page_link(
            "pages/data.py", label="Choose a table to offer to the room", icon=":material/table:"
        )
    else:
        st.write(plain(f"Everyone in the room will be able to see all of {project.name}."))
        with st.container(horizontal=True):
            for label, is_challenge in (
                ("Start a challenge on it", True),
                ("Just offer it", False),
            ):
                if st.button(label):
                    _offer(project, is_challenge)
                    st.rerun()


def guest_controls(offer: Offer | None) -> None:
    if offer is None:
        st.write("Your host is not offering a table now. When they do, it will appear here.")
        return
    mine = projects.offered_project(offer)
    if offer.is_revealed:
        st.info("The challenge has ended.", icon=":material/trophy:")
    if st.button(
        plain(f"Open {offer.project.name}"),
        "open-offer",
        type="secondary" if mine.train else "primary",
        on_click=lambda: state.choose(structs.replace(projects.offered_project(offer), train=True)),
    ):
        st.switch_page("pages/blend.py")
    if offer.is_locked:
        entry_form(offer)


def _stage(offer: Offer | None) -> object:
    return offer and (offer.project.id, offer.is_challenge, offer.is_revealed)


@st.fragment(run_every=REFRESH_SECONDS)
def live_board(drawn_for: Offer | None) -> None:
    offer = challenge.current()
    if _stage(offer) != _stage(drawn_for):
        st.rerun()
    if offer is None or not offer.is_challenge:
        return
    st.subheader(f"Leaderboard: {offer.judge.title}, {offer.judge.direction}", anchor=False)
    if offer.submissions:
        st.caption(
            "The leaderboard is scored on half of the locked rows. The other half is the test "
            "that decides the winner."
        )
    if not offer.entries:
        st.write("Nobody has submitted yet.")
        return
    table = offer.standings()
    if offer.is_revealed:
        controls.chart(shake_up(table), "shake-up", 300)
    scores = [name for name in offer.headings if name in table]
    shown = table.assign(**{name: table[name].map(offer.judge.show_finely) for name in scores})
    st.dataframe(
        shown,
        hide_index=True,
        # A phone shows only the first few columns.
        column_order=[*table.columns.drop("blend"), "blend"],
        height=min(230 if offer.is_revealed else 520, 38 + 35 * len(table)),
    )
    controls.download_table("Download the results", lambda: table, "challenge.csv")
