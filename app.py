"""Navigation. Run with `ensemble-lab`, or `streamlit run app.py`."""

import streamlit as st

from ensemble_core.room.hosting import hosting
from ensemble_core.ui.server import app as server
from ensemble_core.ui.session import assets, state


def main() -> None:
    st.set_page_config("Ensemble Lab", assets.ICON, layout="wide")
    names = [
        "data",
        "train",
        "blend",
        "check",
        "explain",
        "predict",
        "sentiment",
        "playground",
        "lessons",
    ]
    names += ["room"] if hosting.room else []
    home = st.Page("pages/home.py", title="Ensemble Lab", default=True)
    pages = [st.Page(f"pages/{name}.py", title=name.capitalize()) for name in names]
    page = st.navigation([home, *pages], position="top")
    st.html(assets.STYLE)
    with st.container():
        state.report_problems()
        if hosting.room:
            from ensemble_core.ui.room import entries

            entries.news()
    with state.page_run(), state.messages():
        page.run()


# As an App, a direct link to a page on a cold server still comes through main().
app = st.App(
    main,
    lifespan=server.lifespan,
    routes=server.ROUTES,
    middleware=server.MIDDLEWARE,
    on_script_error=server.apologise,
)
