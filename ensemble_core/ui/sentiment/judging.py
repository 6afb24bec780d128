"""The sentiment lab's views that call reviews: one that is typed, the mistakes, and a whole
file."""

import numpy as np
import streamlit as st

from ensemble_core.export import scoring
from ensemble_core.figures import sentiment as draw
from ensemble_core.jobs.work import Shared, key_of
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.classifier import Classifier, HeldOut, chance, verdicts
from ensemble_core.sentiment.sources import as_table
from ensemble_core.storage.projects import Upload
from ensemble_core.tables.cells import to_cells
from ensemble_core.ui.predict import rows, views
from ensemble_core.ui.sentiment.reviews import Reviews
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.widgets import components, controls

MODELS = ("The lesson's net", "Best accuracy")
SURENESS = [step / 100 for step in range(50, 100)]
TYPED = Kept[str | None]("review", None)
NEW_TEXTS = Kept[Upload | None]("new texts", None)
COLOURS = {"Positive": "green", "Negative": "red", "Unsure": "gray"}
ABOUT_BEST = (
    "Best accuracy also reads word pairs, triples and negation. "
    "Its settings are chosen on training reviews alone."
)


def _pick_model(reviews: Reviews) -> tuple[Classifier, HeldOut]:
    corpus = reviews.corpus
    chosen = controls.remembered(
        st.segmented_control,
        "sentiment model",
        "Model",
        MODELS,
        required=True,
        label_visibility="collapsed",
    )
    if chosen == MODELS[0]:
        net = corpus.train_with(reviews.settings)
        return net.classifier, corpus.evaluate(net)
    model, results = waiting.computed(
        key_of("best", reviews.key),
        "Training the best recipe",
        experiments.best_with_score,
        Shared(reviews.key, corpus),
    )
    st.caption(
        "{:.1%} right ({:.1%} to {:.1%})".format(results.accuracy, *results.interval),
        help=ABOUT_BEST,
    )
    return model, results


def _sureness() -> float:
    return float(components.SCRUBBED.get("sureness") or 0.6)


def _own_review(reviews: Reviews) -> str:
    """A held-out review that is short enough to read at a glance."""
    texts = reviews.corpus.texts.take(reviews.corpus.held_out[:200])
    text = str(texts.iloc[abs(texts.str.len() - 110).argmin()])
    return text if len(text) < 300 else text[:200].rpartition(" ")[0]


def try_a_review(reviews: Reviews) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        model, results = _pick_model(reviews)
    text = _own_review(reviews) if (typed := TYPED.get(reviews.key)) is None else typed
    controls.bound(
        st.text_input,
        "review",
        "Your review",
        text,
        lambda new: TYPED.set(new, reviews.key),
        max_chars=20_000,
        label_visibility="collapsed",
    )
    _judge(model, results, text)


@state.fragment
def _judge(model: Classifier, results: HeldOut, text: str) -> None:
    reading = model.explain(text)
    verdict = str(
        verdicts(np.array([reading.log_odds * bool(len(reading.contributions))]), _sureness())[0]
    )
    why = (
        f"{chance(abs(reading.log_odds)):.0%} sure that it is "
        f"{'positive' if reading.log_odds > 0 else 'negative'}"
        if len(reading.contributions)
        else "the model reads none of these words"
    )
    st.markdown(f"### :{COLOURS[verdict]}[{verdict}] :small[{why}]", anchors=False)
    controls.tinted_words(reading.pieces)
    sureness = components.scrubber(
        "sureness", "Say Unsure below this certainty", SURENESS, 0.6, form="{:.0%}"
    )
    controls.chart(
        draw.answering(results.answering(np.array(SURENESS)), sureness), "answering", 175
    )


def mistakes(reviews: Reviews) -> None:
    corpus = reviews.corpus
    with st.container(horizontal=True, vertical_alignment="center"):
        model, results = _pick_model(reviews)
    if not (places := experiments.confident_mistakes(corpus, results, 20).tolist()):
        st.write("No held-out review is called wrongly.")
        return

    def describe(place: int) -> str:
        really = "positive" if corpus.held_out_y[place] else "negative"
        return (
            f"Really {really}, but {chance(abs(results.log_odds[place])):.0%} sure it is not: "
            f"{corpus.texts[corpus.held_out[place]][:60]}"
        )

    place = controls.remembered(
        st.selectbox,
        "mistake",
        "Mistake",
        places,
        format_func=describe,
        label_visibility="collapsed",
    )
    reading = model.explain(corpus.texts[corpus.held_out[place]])
    controls.tinted_words(reading.pieces)
    if len(reading.contributions):
        controls.chart(draw.word_waterfall(reading), "words", 260)


def score_a_file(reviews: Reviews) -> None:
    with (bar := st.container(horizontal=True, vertical_alignment="center")):
        model, _ = _pick_model(reviews)
    controls.uploader(
        "New texts",
        lambda data, name: NEW_TEXTS.set(Upload(state.visitor().hold(as_table(data, name)), name)),
        label_visibility="collapsed",
    )
    if not (file := NEW_TEXTS.get()):
        return
    sheet = rows.open_upload(file, [], NEW_TEXTS.set, bar)
    names = sheet.cells.column_names
    longest = max(names, key=lambda name: sheet.cells[name].nbytes)
    name = controls.remembered(
        st.selectbox,
        "text column",
        "Column with the texts",
        names,
        longest,
        format_func=lambda one: f"Texts: {one}",
        label_visibility="collapsed",
    )
    key = key_of(
        "texts", reviews.key, reviews.settings, len(model.weights), file, name, _sureness()
    )
    texts = to_cells(sheet.cells[name].to_pandas()).to_pandas()
    scored = scoring.beside(
        sheet.cells,
        waiting.computed(key, "Scoring", scoring.score_texts, model, texts, _sureness()),
        [],
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        views.download_buttons(scored, file.name)
        st.caption(views.describe_shown(scored))
    views.show_scored(scored, name)
