"""What stands beside the sentiment lab's sliders."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from msgspec import structs

from ensemble_core.base.wording import showing
from ensemble_core.figures import sentiment as draw
from ensemble_core.jobs.work import Shared, key_of
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.themes import MOST_TEXTS, Themes, groups_of
from ensemble_core.text.tokens import tokenise
from ensemble_core.ui.sentiment import judging, polarity
from ensemble_core.ui.sentiment.reviews import Reviews
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

HEIGHT = 380
MOST_GROUPS = 60
LISTED_WORDS = 2000
DOWNLOADED_PHRASES = 50


def praise_and_complaints(reviews: Reviews) -> None:
    corpus, table, cutoff = reviews.corpus, reviews.table, reviews.settings.polarity_cutoff
    themes = waiting.computed(
        key_of("themes", reviews.key), "Finding phrases", Themes.of, Shared(reviews.key, corpus)
    )
    others = [
        name
        for name in table
        if name not in (reviews.labelling.text, reviews.labelling.label, "is_test")
    ]
    within = None
    cut = ""
    parts: dict[str, np.ndarray | None] = {"all": None}
    with (bar := st.container(horizontal=True, vertical_alignment="center")):
        column = (
            controls.remembered(
                st.selectbox,
                "split by",
                "Split by",
                ["", *others],
                format_func=lambda one: f"By {one}" if one else "All reviews",
                longest=24,
                width=190,
                label_visibility="collapsed",
            )
            if others
            else ""
        )
        if column:
            groups = state.remember(
                key_of("groups", reviews.key, column), lambda: groups_of(table[column])
            )
            sizes = groups.value_counts()[:MOST_GROUPS]
            cut = showing(len(sizes), groups.nunique(), "group", "largest")
            parts = {
                name: (groups == name).to_numpy(bool)
                for name in (
                    sorted(sizes.index) if table[column].dtype.kind == "M" else sizes.index
                )
            } or parts
            within = parts[
                controls.remembered(
                    st.selectbox,
                    "group",
                    "Group",
                    list(parts),
                    format_func=lambda one: f"{one} ({sizes.get(one, 0):,})",
                    width=190,
                    label_visibility="collapsed",
                )
            ]

    def every_group() -> pd.DataFrame:
        found = {
            name: themes.listing(corpus.texts, cutoff, DOWNLOADED_PHRASES, part)
            for name, part in parts.items()
        }
        return pd.concat(found, names=["group"]).droplevel(1).reset_index()

    with bar:
        controls.download_table("Download", every_group, "phrases.csv", type="tertiary")
    found = themes.table(cutoff, 7, within)
    if found.empty:
        st.write(
            "No phrase clearly leans that far. Lower the polarity cutoff, or choose more reviews."
        )
        return
    controls.chart(
        draw.themes(found),
        "themes",
        HEIGHT - 60,
        on_click=lambda at: controls.CHOSEN.set(at, "phrase"),
    )
    if len(themes.rows) == MOST_TEXTS:
        cut += f" Phrases are counted in a random {MOST_TEXTS:,} reviews."
    if cut:
        st.caption(cut)
    chosen = at if (at := controls.CHOSEN.get("phrase")) in found.index else found.index[0]
    phrase = found.loc[chosen, "phrase"]
    for text in sorted(
        corpus.texts.take(themes.examples(chosen, found.loc[chosen, "side"], within)[:200]), key=len
    )[:2]:
        start = max(0, text.lower().find(phrase) - 70)
        st.caption(
            plain(
                f"“{'…' * bool(start)}{text[start : start + 170]}{'…' * (len(text) > start + 170)}”"
            )
        )


def _trade_off(reviews: Reviews) -> None:
    settings = reviews.settings
    rest = structs.replace(settings, min_count=0, polarity_cutoff=0.0)
    grid = waiting.computed(
        key_of("grid", reviews.key, rest),
        "Training 100 nets",
        experiments.grid,
        Shared(reviews.key, reviews.corpus),
        rest,
    )

    def use(line: int) -> None:
        count, cutoff = grid.loc[line, ["min_count", "polarity_cutoff"]]
        polarity.use(settings, min_count=int(count), polarity_cutoff=float(cutoff))

    controls.chart(
        draw.trade_off(grid, (settings.min_count, settings.polarity_cutoff)),
        "trade-off",
        HEIGHT,
        lambda: grid,
        use,
    )


def _fixed_time(reviews: Reviews) -> None:
    curves = waiting.computed(
        key_of("race", reviews.key, reviews.settings),
        "Timing the nets",
        experiments.race,
        Shared(reviews.key, reviews.corpus),
        reviews.settings,
    )
    controls.chart(draw.race(curves), "race", HEIGHT)


def _learning_curve(reviews: Reviews) -> None:
    settings = reviews.settings
    stops: dict[str, tuple[str, list[float]]] = {
        "hidden": ("Hidden units", [1, 2, 5, 10, 20, 50, 100]),
        "learning_rate": ("Learning rate", [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]),
        "passes": ("Passes", [1, 2, 3, 5, 10, 20, 50]),
    }

    def use(name: str, value: float) -> None:
        polarity.use(settings, **{name: value})

    with st.container(horizontal=True):
        for name, (title, usual) in stops.items():
            now = getattr(settings, name)
            controls.bound(
                st.select_slider,
                name,
                title,
                now,
                partial(use, name),
                options=sorted({*usual, now}),
            )
    curve = experiments.learning_curve(reviews.corpus, settings)
    controls.chart(draw.learning_curve(curve), "learning-curve", HEIGHT - 80, lambda: curve)


def _words(reviews: Reviews) -> None:
    table = experiments.words(reviews.corpus.train_with(reviews.settings)).sort_values(
        "count", ascending=False
    )
    typed = st.text_input(
        "Search for a word", placeholder="Search for a word", label_visibility="collapsed"
    )
    if asked := tokenise([typed]).words.to_pylist():
        table = table[table["word"].str.startswith(tuple(asked))].sort_values(
            "word", key=lambda words: ~words.isin(asked), kind="stable"
        )
    numbers = {
        name: st.column_config.NumberColumn(format="%.2f") for name in ("polarity", "weight")
    }
    st.dataframe(
        table[:LISTED_WORDS],
        height=HEIGHT - 30,
        hide_index=True,
        column_config=numbers,
        placeholder="",
    )
    st.caption(showing(LISTED_WORDS, len(table), "word", "commonest"))


def inside_the_net(reviews: Reviews) -> None:
    parts = {
        "Words": _words,
        "Learning curve": _learning_curve,
        "Speed and accuracy": _trade_off,
        "Fixed time": _fixed_time,
    }
    parts[
        controls.remembered(
            st.selectbox,
            "inside the net",
            "Show",
            list(parts),
            width=220,
            label_visibility="collapsed",
        )
    ](reviews)


PANELS: dict[str, Callable[[Reviews], None]] = {
    "Try a review": judging.try_a_review,
    "Praise and complaints": praise_and_complaints,
    "Mistakes": judging.mistakes,
    "The net": inside_the_net,
    "Score a file": judging.score_a_file,
}
