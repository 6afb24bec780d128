"""What stands beside the sentiment lab's sliders."""

import html
from dataclasses import dataclass

import msgspec
import numpy as np
import streamlit as st

from ensemble_core.export import batch
from ensemble_core.figures import sentiment as draw
from ensemble_core.figures import theme
from ensemble_core.jobs.work import Shared, key_of
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.classifier import Classifier, HeldOut, Reading, chance
from ensemble_core.sentiment.corpus import Corpus, Net
from ensemble_core.tables.kinds import to_cells
from ensemble_core.text.tokens import tokenise
from ensemble_core.ui.predict import downloads
from ensemble_core.ui.sentiment import polarity
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

HEIGHT = 420
SAMPLE = "The plot was ridiculous and the jokes were lame, but the acting is superb."
MODELS = ("The lesson's net", "Best accuracy")
SHOWN_WORDS = 1500


@dataclass
class Panels:
    key: str
    corpus: Corpus
    net: Net

    def _best(self) -> tuple[Classifier, HeldOut]:
        return waiting.computed(
            key_of("best", self.key),
            "Training the best recipe",
            experiments.best_with_score,
            Shared(self.key, self.corpus),
        )

    def _pick_model(self) -> tuple[Classifier, HeldOut]:
        chosen = controls.remembered(
            st.segmented_control,
            "Sentiment model",
            MODELS,
            required=True,
            label_visibility="collapsed",
        )
        return (
            (self.net.classifier, self.corpus.evaluate(self.net))
            if chosen == MODELS[0]
            else self._best()
        )

    def type_a_review(self) -> None:
        model, _ = self._pick_model()
        controls.bound(
            st.text_input,
            "Your review",
            state.scratch("review", SAMPLE),
            lambda text: state.set_scratch("review", text),
            max_chars=20_000,
            label_visibility="collapsed",
        )
        _show_reading(model, state.scratch("review", SAMPLE))

    def mistakes(self) -> None:
        model, results = self._pick_model()
        if not len(places := experiments.confident_mistakes(self.corpus, results, 20).tolist()):
            st.write("No held-out review is called wrongly.")
            return

        def describe(place: int) -> str:
            sure, text = (
                chance(abs(results.log_odds[place])),
                self.corpus.texts[self.corpus.held_out[place]],
            )
            return (
                f"Really {self.corpus.labels[self.corpus.held_out_y[place]]}, {sure:.0%} sure "
                f"it is not: {text[:60]}"
            )

        place = controls.remembered(
            st.selectbox, "Mistake", places, format_func=describe, label_visibility="collapsed"
        )
        _show_reading(model, self.corpus.texts[self.corpus.held_out[place]])

    def trade_off(self) -> None:
        settings = self.net.settings
        rest = msgspec.structs.replace(settings, min_count=0, polarity_cutoff=0.0)
        grid = waiting.computed(
            key_of("grid", self.key, rest),
            "Training 100 nets",
            experiments.grid,
            Shared(self.key, self.corpus),
            rest,
        )

        def use(line: int) -> None:
            count, cutoff = grid.loc[line, ["min_count", "polarity_cutoff"]]
            polarity.use(settings, min_count=int(count), polarity_cutoff=float(cutoff))

        figure = draw.trade_off(grid, (settings.min_count, settings.polarity_cutoff))
        controls.chart(figure, "trade-off", HEIGHT, lambda: grid, use)

    def fixed_time(self) -> None:
        settings = self.net.settings
        curves = waiting.computed(
            key_of("race", self.key, settings),
            "Timing the nets",
            experiments.race,
            Shared(self.key, self.corpus),
            settings,
        )
        controls.chart(draw.race(curves), "race", HEIGHT)

    def learning_curve(self) -> None:
        settings = self.net.settings
        with st.container(horizontal=True):
            controls.bound(
                st.select_slider,
                "Hidden units",
                settings.hidden,
                lambda size: polarity.use(settings, hidden=size),
                options=[1, 2, 5, 10, 20, 50, 100],
            )
            controls.bound(
                st.select_slider,
                "Learning rate",
                settings.learning_rate,
                lambda rate: polarity.use(settings, learning_rate=rate),
                options=[0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3],
            )
        curve = experiments.learning_curve(self.corpus, settings)
        controls.chart(draw.learning_curve(curve), "learning-curve", HEIGHT - 70, lambda: curve)

    def words(self) -> None:
        table = experiments.words(self.net)
        with st.container(horizontal=True):
            which = controls.remembered(
                st.segmented_control,
                "Words",
                ["Most positive", "Most negative", "Discarded"],
                required=True,
                label_visibility="collapsed",
            )
            typed = st.text_input(
                "Search for a word", placeholder="Search for a word", label_visibility="collapsed"
            )
        if asked := tokenise([typed]).words.to_pylist():
            table = table[table["word"].str.startswith(tuple(asked))].sort_values(
                "count", ascending=False
            )
            table = table.sort_values("word", key=lambda words: ~words.isin(asked), kind="stable")
        elif which == "Discarded":
            table = table[table["fate"] != "kept"].sort_values("count", ascending=False)
        else:
            table = table.dropna(subset="polarity").sort_values(
                "polarity", ascending=which == "Most negative"
            )
        numbers = {
            name: st.column_config.NumberColumn(format="%.2f") for name in ("polarity", "weight")
        }
        st.dataframe(
            table[:200], height=HEIGHT, hide_index=True, column_config=numbers, placeholder=""
        )
        if asked and table.empty:
            st.caption("No training review has that word.")

    def best_accuracy(self) -> None:
        model, best = self._best()
        for column, name, results in zip(
            st.columns(2), MODELS, (self.corpus.evaluate(self.net), best), strict=True
        ):
            column.metric(name, f"{results.accuracy:.1%}")
            column.caption("95% interval {:.1%} to {:.1%}".format(*results.interval))
        st.write(
            f"The best recipe reads {len(model.phrases):,} words, word pairs and triples, so it "
            "can tell “not good” from "
            "“good”. Each is weighted by how much likelier it is on one side (naive Bayes), "
            "and a logistic regression "
            "does the rest. Its penalty is chosen on training reviews alone."
        )

    def score_a_file(self) -> None:
        model, _ = self._pick_model()
        if found := downloads.new_rows("New texts", []):
            file, sheet = found
            names = sheet.cells.column_names
            longest = max(names, key=lambda name: sheet.cells[name].nbytes)
            name = controls.remembered(st.selectbox, "Column with the texts", names, longest)
            key = key_of(
                "texts",
                self.key,
                self.net.settings,
                len(model.phrases),
                file.source,
                file.options,
                name,
            )
            texts = to_cells(sheet.cells[name].to_pandas()).to_pandas()
            downloads.show_scored(
                batch.beside(
                    sheet, waiting.computed(key, "Scoring", batch.score_texts, model, texts), []
                ),
                file.name,
            )


def _show_reading(model: Classifier, text: str) -> None:
    reading = model.explain(text)
    st.html(
        '<div style="max-height:6.5em;overflow:auto;line-height:1.6" '
        f'tabindex="0">{_tinted(reading)}</div>'
    )
    if reading.contributions.empty:
        st.write(
            plain(
                "The model reads none of these words, so it says "
                f"{model.decide(np.array([reading.log_odds]))[0]}."
            )
        )
    else:
        controls.chart(draw.word_waterfall(reading, model.labels[1]), "words", 290)


def _tinted(reading: Reading) -> str:
    strongest = max((abs(pull or 0) for _, pull in reading.pieces), default=0) or 1
    spans = []
    for piece, pull in reading.pieces[:SHOWN_WORDS]:
        style = "opacity:0.45"
        if pull is not None:
            style = f"background:{theme.tint(pull / strongest)};border-radius:3px"
        spans.append(f'<span style="{style}">{html.escape(piece)}</span>')
    return " ".join(spans) + " …" * (len(reading.pieces) > SHOWN_WORDS)


PANELS = {
    "Type a review": Panels.type_a_review,
    "Mistakes": Panels.mistakes,
    "Words": Panels.words,
    "Trade-off": Panels.trade_off,
    "Fixed time": Panels.fixed_time,
    "Learning curve": Panels.learning_curve,
    "Best accuracy": Panels.best_accuracy,
    "Score a file": Panels.score_a_file,
}
