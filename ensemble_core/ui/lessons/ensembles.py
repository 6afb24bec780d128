"""The lessons on averaging, forests, boosting and the leak."""

from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go
import streamlit as st
from msgspec import structs

from ensemble_core.dataset.setup import Setup
from ensemble_core.figures import lessons as draw
from ensemble_core.figures.forecast import parts_and_average
from ensemble_core.jobs.work import key_of
from ensemble_core.lessons import ages, curves, forecasts, leak
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.ui.lessons.frame import Lesson, Slide, scrubber
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import controls
from ensemble_core.ui.widgets.board import Board

LAYOUT = [7, 2]
HEIGHT = 400
FAST_AI = "After fast.ai's lessons on tabular data."
MICHAILIDIS = "After Michailidis's lecture on ensembles."
NOISES = [step / 10 for step in range(11)]
AGES_RECIPE = Kept[Recipe | None]("ages", None)


def _ages_board(start: str) -> None:
    recipe = AGES_RECIPE.get(start) or Recipe(Setup("age"), blend=ages.BLENDS[start], metric="r2")
    models = state.remember(key_of("ages", ages.USUAL_SHARED), ages.models)
    Board(
        models,
        recipe,
        lambda _, **changes: AGES_RECIPE.set(
            structs.replace(AGES_RECIPE.get(start) or recipe, **changes), start
        ),
    ).show(f"ages-{key_of(start)[:6]}")


def _shared_errors() -> None:
    main, side = st.columns(LAYOUT, gap="large")
    with side:
        shared = scrubber(
            "shared",
            "Shared errors",
            [step / 20 for step in range(21)],
            ages.USUAL_SHARED,
            form="{:.0%}",
        )
    with main:
        controls.chart(
            draw.r2_scores(
                state.remember(
                    key_of("ages scores", shared), lambda: ages.r2_scores(ages.models(shared))
                )
            ),
            "ages",
            HEIGHT,
        )


def _forecasts() -> None:
    table = state.remember("lesson forecasts", forecasts.series)
    main, side = st.columns(LAYOUT, gap="large")
    with side:
        year = scrubber("year", "Forecast the year", forecasts.YEARS, 2006)
        industry = controls.remembered(
            st.selectbox,
            "lesson industry",
            "Industry",
            list(table.columns),
            "Education and Health",
        )
    with main:
        found = forecasts.forecasts(table, industry, year)
        controls.chart(parts_and_average(found, forecasts.misses(found)), "forecasts", HEIGHT)


def _forest(picture: Callable[[curves.Forest, int], go.Figure], trees: int) -> None:
    main, side = st.columns(LAYOUT, gap="large")
    with side:
        count = scrubber("trees", "Trees", range(1, curves.TREES + 1), trees, play_stride=1)
        depth = scrubber("depth", "Depth", range(1, 13), curves.FOREST_DEPTH)
        noise = scrubber("noise", "Noise", NOISES, curves.NOISE)
    with main:
        forest = state.remember(
            key_of("lesson forest", depth, noise), lambda: curves.grow_forest(depth, noise)
        )
        controls.chart(picture(forest, count), "forest", HEIGHT)


def _boosting(picture: Callable[..., go.Figure], rounds: int, outliers: int = 0) -> None:
    main, side = st.columns(LAYOUT, gap="large")
    with side:
        count = scrubber("rounds", "Trees", range(curves.ROUNDS + 1), rounds, play_stride=1)
        depth = scrubber("depth", "Depth", range(1, 6), curves.BOOSTING_DEPTH)
        rate = scrubber("rate", "Learning rate", [0.03, 0.1, 0.2, 0.3, 0.5, 1.0], curves.RATE)
        noise = scrubber("noise", "Noise", NOISES, curves.NOISE)
    with main:
        fits = state.remember(
            key_of("lesson boosting", outliers, depth, rate, noise),
            lambda: curves.boost(outliers, depth, rate, noise),
        )
        controls.chart(picture(fits, count), "boosting", HEIGHT)


def _stacking(depth: int) -> None:
    main, side = st.columns(LAYOUT, gap="large")
    with side:
        depth = scrubber("depth", "Depth of the tree", leak.DEPTHS, depth)
    with main:
        controls.chart(
            draw.promises(
                waiting.computed("lesson leak", "Stacking both ways", leak.promises), depth
            ),
            "leak",
            HEIGHT,
        )


FORESTS = Lesson(
    "Why forests work",
    (
        Slide(
            "Each tree is wrong in its own way",
            "Each learns from its own random draw of the rows. Add trees. "
            "Is any single tree smooth? Is their average?",
            partial(_forest, draw.forest_fit, 10),
        ),
        Slide(
            "Rows that a tree never drew test it for free",
            "They are called out of bag. When do more trees stop helping, and could you tell "
            "without test rows?",
            partial(_forest, draw.forest_errors, curves.TREES),
        ),
    ),
    ("train", "Grow a forest on your table"),
    FAST_AI,
)
BOOSTING = Lesson(
    "Boosting",
    (
        Slide(
            "Start flat, then add small corrections",
            "Press Play. Then raise the depth and the learning rate. "
            "When does the curve start to chase the noise?",
            partial(_boosting, draw.boosted_fit, 4),
        ),
        Slide(
            "Each tree predicts what is still wrong",
            "That is called the residual. Step through the first trees. Where does each one cut?",
            partial(_boosting, draw.next_tree, 1),
        ),
        Slide(
            "Outliers pull a fit, unless it only asks which way",
            "One curve fits the size of each residual, and the other only its sign. "
            "Which ignores the stray rows?",
            partial(_boosting, draw.boosted_fit, curves.ROUNDS, curves.OUTLIERS),
        ),
    ),
    ("train", "Boost trees on your table"),
    FAST_AI,
)
AGES = Lesson(
    "Two models of age",
    (
        Slide(
            "Two models that are equally good make a better one",
            f"Each has R² {ages.SOLO_R2}, but one is good below 50 and the other above. "
            "Can any weights beat the plain average?",
            partial(_ages_board, "Average"),
        ),
        Slide(
            "Trust each model where it is good",
            "Now the weights switch at a predicted age. Drag the cut. Where is it best?",
            partial(_ages_board, "Switch on predicted age"),
        ),
        Slide(
            "Shared mistakes do not cancel",
            "Make the two models share more of their errors. Where does the gain go?",
            _shared_errors,
        ),
        Slide(
            "Forecasts that miss on both sides average out",
            "Nobody knows beforehand which will be closest. Try other years. When does the average "
            "beat them all, and is it ever the worst?",
            _forecasts,
        ),
    ),
    ("blend", "Blend your own models"),
    MICHAILIDIS,
)
LEAK = Lesson(
    "The leak",
    (
        Slide(
            "A stacker needs predictions to learn from",
            "They can be for rows that the models trained on, or for rows that they never saw. "
            "With a small tree, it hardly matters.",
            partial(_stacking, leak.DEPTHS[0]),
        ),
        Slide(
            "Shown the training rows, it trusts whoever memorised them",
            "Which stacker would you have picked from the promises alone? Which promise is kept?",
            partial(_stacking, leak.DEPTHS[-2]),
        ),
    ),
    ("blend", "Stack your own models"),
    MICHAILIDIS,
)
