"""Lessons that lead into the app's real pages."""

import msgspec
import streamlit as st

from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import DecisionTree, RandomForest
from ensemble_core.ui.lessons.frame import ending, prompts
from ensemble_core.ui.session import ensembles, projects, state

CENSUS_MODELS = (DecisionTree(), RandomForest(), BoostedTrees())
CENSUS_STOPS = {
    "One tree": (
        DecisionTree.title,
        [
            "Read the first question aloud. Would you have asked it?",
            "Choose another row, and follow its path.",
        ],
    ),
    "A forest": (
        RandomForest.title,
        ["When does out-of-bag error level off?", "Find a row on which the trees disagree."],
    ),
    "Boosting": (
        BoostedTrees.title,
        ["Where do the two curves part?", "Compare the first three trees."],
    ),
    "A waterfall": (
        None,
        ["Open the worst error. What misled the blend?", "What if that person had a doctorate?"],
    ),
}


def _open_census(model: str | None, lines: list[str]) -> None:
    project = projects.example_project("census")
    assert project.recipe is not None
    own = ensembles.Training.of(project).models
    missing = tuple(one for one in CENSUS_MODELS if one.label not in {kept.label for kept in own})
    recipe = msgspec.structs.replace(project.recipe, models=own + missing)
    state.choose(msgspec.structs.replace(project, recipe=recipe, train=True))
    for name, value in {
        "Train view": "Look inside",
        "Model": model,
        "Explain view": "Waterfall",
    }.items():
        state.set_scratch(name, value)
    _lead_to("Train" if model else "Explain", lines)


def _lead_to(page: str, lines: list[str]) -> None:
    state.set_scratch("prompts", {page: lines})
    st.switch_page(f"pages/{page.lower()}.py")


def census() -> None:
    st.write(
        "The same ideas on real data: who earned over $50,000 in the 1994 US census? Each "
        "button opens the real page."
    )
    for column, (title, (model, lines)) in zip(
        st.columns(4, border=True), CENSUS_STOPS.items(), strict=True
    ):
        with column:
            if st.button(title, type="primary", width="stretch"):
                _open_census(model, lines)
            prompts(lines)
    st.page_link(
        "pages/data.py", label="Do the same with your own table", icon=":material/arrow_forward:"
    )
    st.caption("After fast.ai's lessons on tabular data. Census data: Becker and Kohavi 1996.")


def polarity() -> None:
    st.write(
        "Most words say nothing about whether a review is good. Cut them out, and a net has "
        "less to read. What does that cost?"
    )
    lines = [
        "Drag the polarity cutoff. How far can it go before accuracy falls?",
        "Open Fixed time. Which net is ahead when the fast one finishes?",
        "Type a review that fools the net. Does “not good” work?",
    ]
    if st.button("Open the sentiment lab", type="primary"):
        _lead_to("Sentiment", lines)
    ending(
        lines,
        "sentiment",
        "Bring your own reviews",
        "After Trask's project on reducing noise. Reviews: Pang and Lee 2004.",
    )
