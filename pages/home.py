"""The first screen: a working blend board, and two ways on."""

import streamlit as st

from ensemble_core.room.hosting import hosting
from ensemble_core.ui.home import first_board

st.title("Drag a weight. Watch the blend answer.", anchor=False)
if hosting.room:
    st.page_link("pages/room.py", label="Your host's table and challenge", icon=":material/groups:")
board_side, ways_on = st.columns([3, 1], gap="large")
with ways_on:
    with st.container(border=True):
        st.page_link("pages/data.py", label="**Use your own file**", icon=":material/upload:")
        st.caption(
            "Upload a table, train five models in one click, and see why they predict what they do."
        )
    with st.container(border=True):
        st.page_link("pages/lessons.py", label="**Take a lesson**", icon=":material/school:")
        st.caption("Train a smile detector by hand, grow a forest, and catch a leak.")

# The page above is painted before the models' libraries load.
from ensemble_core.figures.blend import metric_title  # noqa: E402
from ensemble_core.ui.session import projects  # noqa: E402
from ensemble_core.ui.session.text import plain  # noqa: E402

if "example" in st.query_params and projects.current():
    st.switch_page("pages/blend.py")

with board_side:
    st.write(
        "Four models each guess how strong a mix of concrete is. Can you mix them to beat the "
        "best one?"
    )
    board = first_board.board()
    board.show("home")
    if board.ensemble:
        st.write(plain(board.ensemble.verdict.sentence(metric_title(board.ensemble.target))))
