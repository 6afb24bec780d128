"""The lessons on averaging, forests, boosting and the leak."""

import msgspec
import streamlit as st

from ensemble_core.dataset.dataset import Setup
from ensemble_core.figures import lessons as draw
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import ages, curves, leak
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.ui.lessons.frame import ending
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.widgets import components, controls
from ensemble_core.ui.widgets.board import Board

LAYOUT = [7, 2]
HEIGHT = 430
FAST_AI = "After fast.ai's lessons on tabular data."
MICHAILIDIS = "After Michailidis's lecture on ensembles."


def two_ages() -> None:
    recipe = state.scratch("ages", Recipe(Setup("age"), blend=ages.BLENDS["Average"]))

    def save(**changes: object) -> None:
        state.set_scratch("ages", msgspec.structs.replace(recipe, **changes))

    st.write(
        "Two models guess ages. Each has R² 0.91, but one is good below 50 and the other above."
    )
    main, side = st.columns([5, 3], gap="medium")
    with side:
        shared = components.scrubber(
            "Errors that both models share",
            [step / 20 for step in range(21)],
            ages.USUAL_SHARED,
            form="{:.0%}",
        )
        team = state.remember(key_of("ages", shared), lambda: ages.team(shared))
        controls.chart(draw.r2_scores(ages.r2_scores(team)), "ages", 200)
        lines = [
            "Can any weights beat the plain average?",
            "Switch on predicted age, and drag the cut.",
            "Make the errors shared. Where does the gain go?",
        ]
        ending(lines, "blend", "Blend models of your own table", MICHAILIDIS)
    with main:
        chosen = next(
            (name for name, method in ages.BLENDS.items() if method == recipe.blend), None
        )
        controls.bound(
            st.pills,
            "Blend",
            chosen,
            lambda name: save(blend=ages.BLENDS.get(name, recipe.blend)),
            options=list(ages.BLENDS),
            label_visibility="collapsed",
            wrap=True,
        )
        Board.of(team, recipe, save, shows_r2=True).show("ages")


def forests() -> None:
    st.write(
        "Each tree learns from its own random draw of the rows, so each is wrong in its "
        "own way. The rows that a tree never drew are *out of bag*, and test it for free."
    )
    main, side = st.columns(LAYOUT, gap="medium")
    with side:
        lines = [
            "Add trees one at a time. Is any single tree smooth?",
            "When do more trees stop helping?",
            "Could you have known that without test rows?",
        ]
        ending(lines, "train", "Grow a forest on your table", FAST_AI)
    with main:
        forest = waiting.computed("lesson forest", "Growing the forest", curves.grow_forest)
        count = components.scrubber("Trees", range(1, curves.TREES + 1), 1, play_stride=1)
        left, right = st.columns([5, 3])
        with left:
            controls.chart(draw.forest_fit(forest, count), "forest", HEIGHT)
        with right:
            controls.chart(draw.forest_errors(forest, count), "forest-errors", HEIGHT)


def boosting() -> None:
    st.write(
        "Start with a flat guess. Each small tree then predicts the *residual*, what is "
        "still wrong, and a part of it is added."
    )
    main, side = st.columns(LAYOUT, gap="medium")
    with side:
        lines = [
            "Step through the first trees. Where does each one cut?",
            "Add outliers, and play to the end.",
            "Fit the residual's sign instead. Why does that ignore them?",
        ]
        ending(lines, "train", "Boost trees on your table", FAST_AI)
    with main:
        rounds = components.scrubber("Trees so far", range(curves.ROUNDS + 1), 0, play_stride=1)
        with st.container(horizontal=True):
            names = {"squared": "Fit the residual's size", "absolute": "Fit its sign"}
            loss = controls.remembered(
                st.segmented_control,
                "Each tree",
                list(names),
                format_func=names.get,
                required=True,
                label_visibility="collapsed",
            )
            outliers = controls.remembered(
                st.segmented_control,
                "Outliers",
                [0, curves.OUTLIERS],
                format_func=lambda count: "Add outliers" if count else "Clean rows",
                required=True,
                label_visibility="collapsed",
            )
        fits = waiting.computed(
            "lesson boosting", "Boosting", curves.boost_with_and_without_outliers
        )[outliers]
        left, right = st.columns(2)
        with left:
            controls.chart(draw.boosted_fit(fits, loss, rounds), "boosting", HEIGHT - 30)
        with right:
            controls.chart(draw.next_tree(fits[loss], rounds), "next-tree", HEIGHT - 30)


def the_leak() -> None:
    st.write(
        "A stacker learns how far to trust a tree and a linear model of abalone age. Show "
        "it predictions for rows that they trained on, and it trusts whichever memorised "
        "them."
    )
    main, side = st.columns(LAYOUT, gap="medium")
    with side:
        lines = [
            "Deepen the tree. Which promise gets better?",
            "Which stacker would you have picked from the promises alone?",
            "Which promise is kept?",
        ]
        ending(lines, "blend", "Stack your own models honestly", MICHAILIDIS)
    with main:
        table = waiting.computed("lesson leak", "Stacking both ways", leak.promises)
        depth = components.scrubber("Depth of the tree", leak.DEPTHS, leak.DEPTHS[0])
        controls.chart(draw.promises(table, depth), "leak", HEIGHT - 50)
