"""Lessons that lead into the app's real pages."""

import streamlit as st

from ensemble_core.models.boosting import BoostedTrees
from ensemble_core.models.forest import DecisionTree, RandomForest
from ensemble_core.ui.lessons.frame import Lesson, Slide
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.drawing import acting
from ensemble_core.ui.widgets import controls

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
    before = project.chosen.lineup(projects.dataset(project))
    missing = [
        one for one in CENSUS_MODELS if one.label not in {kept.label for kept in before.values()}
    ]
    after = before | dict(enumerate(missing, max(before) + 1))
    state.choose(
        project.changed(
            "opening a lesson", recipe=project.chosen.with_lineup(before, after), train=True
        )
    )
    shown = next((id_ for id_, one in after.items() if one.label == model), None)
    for id_, value in {
        "train view": "Look inside",
        "inside model": shown,
        "explain view": "Waterfall",
    }.items():
        controls.CHOSEN.set(value, id_)
    _lead_to("Train" if model else "Explain", project.id, lines)


def _lead_to(page: str, project: str, lines: list[str]) -> None:
    controls.PROMPTS.set(tuple(lines), page + project)
    st.switch_page(f"pages/{page.lower()}.py")


def _census() -> None:
    for column, (title, (model, lines)) in zip(
        st.columns(4, border=True), CENSUS_STOPS.items(), strict=True
    ):
        with column:
            if st.button(title, type="primary", width="stretch"):
                with acting():
                    _open_census(model, lines)
            controls.prompts(lines)


def _polarity() -> None:
    lines = [
        "Drag the polarity cutoff. How far can it go before accuracy falls?",
        "Open The net, then Fixed time. Which net is ahead when the fast one finishes?",
        "Type a review that fools the net. Does “not good” work?",
    ]
    controls.prompts(lines)
    if st.button("Open the sentiment lab", type="primary"):
        _lead_to("Sentiment", "", lines)


CENSUS = Lesson(
    "Census income",
    (
        Slide(
            "The same ideas, on real data",
            "Who earned over $50,000 in the 1994 US census? Each button opens the real page.",
            _census,
        ),
    ),
    ("data", "Use your own table"),
    "After fast.ai's lessons on tabular data. Data: Becker and Kohavi 1996.",
)
POLARITY = Lesson(
    "The polarity cutoff",
    (
        Slide(
            "Most words say nothing about a review",
            "Cut them out, and a net has less to read. What does that cost?",
            _polarity,
        ),
    ),
    ("sentiment", "Bring your own reviews"),
    "After Trask's project on reducing noise. Reviews: Pang and Lee 2004.",
)
