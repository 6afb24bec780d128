"""The Python half of the sentiment lab's sliders: a net is trained for every move."""

from dataclasses import dataclass

import msgspec
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.figures import theme
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.ui.sentiment import reviews
from ensemble_core.ui.widgets import components
from ensemble_core.ui.widgets.components import Message

COUNTS = [*range(30), *range(30, 100, 5), *range(100, 501, 25)]
SLIDERS = [
    (
        "polarity_cutoff",
        "Polarity cutoff",
        "Words nearer to neutral than this are ignored.",
        [step / 20 for step in range(61)],
    ),
    ("min_count", "Minimum count", "Words seen this often, or less, are ignored.", COUNTS),
    (
        "evidence_count",
        "Evidence count",
        "A rarer word is too rare to judge, so the cutoff lets it pass.",
        COUNTS[1:],
    ),
]
DATA = components.with_identity(
    {
        "id": "polarity",
        "sliders": [
            dict(zip(("name", "title", "help", "stops"), one, strict=True)) for one in SLIDERS
        ],
        "widest": experiments.WIDEST_POLARITY,
        "positive": theme.RAISES,
        "negative": theme.LOWERS,
        "neutral": theme.FAINT,
        "rare": theme.MODELS[0],
    }
)


def use(settings: NetSettings, **changes: float) -> None:
    reviews.change(settings=msgspec.convert(structs.asdict(settings) | changes, NetSettings))


@dataclass
class Sliders:
    corpus: Corpus
    settings: NetSettings

    def preview(self, moved: Message) -> Message:
        settings = structs.replace(self.settings, **moved)
        judged, rare = experiments.histogram(self.corpus, settings)
        legend = (
            "Grey words are ignored."
            + f" The {rare.sum():,} green ones are too rare to judge, so they are kept."
            * bool(rare.any())
        )
        reply: Message = {"histogram": judged.tolist(), "rare": rare.tolist(), "legend": legend}
        try:
            net = experiments.timed_net(self.corpus, settings)
        except InputError as error:
            return reply | {"problem": str(error), "words": ["0", "words kept"]}
        results = self.corpus.evaluate(net)
        return reply | {
            "accuracy": [
                f"{results.accuracy:.1%}",
                "held-out accuracy ({:.1%} to {:.1%})".format(*results.interval),
            ],
            "words": [f"{net.is_kept.sum():,}", "words kept"],
            "speed": [f"{float(f'{net.reviews_a_second:.2g}'):,.0f}", "reviews a second"],
        }

    def settled(self, is_fresh: bool) -> Message:
        return self.preview({}) | {"settled": structs.asdict(self.settings)}

    def commit(self, moved: Message) -> bool:
        self.settings = structs.replace(self.settings, **moved)
        use(self.settings)
        return True

    def show(self) -> None:
        components.live("polarity", DATA, self)
        corpus = self.corpus
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Suit these reviews", on_click=reviews.change, kwargs={"settings": None})
            for name, (count, cutoff) in experiments.PRESETS.items():
                st.button(
                    f"{name} ({count}, {cutoff})",
                    on_click=use,
                    args=(NetSettings(count, cutoff),),
                    help="As in the lesson, which has 25,000 reviews.",
                )
        commoner = max(corpus.held_out_y.mean(), 1 - corpus.held_out_y.mean())
        st.caption(
            f"{len(corpus.y):,} reviews train and {len(corpus.held_out):,} are held out. "
            f"Always giving the commoner label scores {commoner:.0%}."
        )
