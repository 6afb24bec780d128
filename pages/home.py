"""The first screen: a working blend board, and three ways on."""

import streamlit as st

from ensemble_core.room.hosting import hosting

st.title("Drag a weight. Watch the blend answer.", anchor=False)
with st.container(horizontal=True, gap="small", key="ways-on"):
    st.page_link("pages/data.py", label="**Use your own file**", icon=":material/upload:")
    st.page_link("pages/lessons.py", label="**Take the tour**", icon=":material/school:")
    st.page_link(
        "pages/playground.py", label="**Open the playground**", icon=":material/scatter_plot:"
    )
    if hosting.room:
        st.page_link("pages/room.py", label="**Your host's table**", icon=":material/groups:")

# The page above is painted before the models' libraries load.
from ensemble_core.ui.blend import panels  # noqa: E402
from ensemble_core.ui.home import first_board  # noqa: E402
from ensemble_core.ui.session import projects  # noqa: E402

if (
    (name := st.query_params.get("example"))
    and (project := projects.current())
    and project.source == name
):
    st.switch_page("pages/blend.py")

st.write(
    "Four models each guess how strong a mix of concrete is. "
    "Can you mix them to beat the best one? Lower is better."
)
board = first_board.board()
board.show("home")
if board.blend:
    panels.verdict(board)
