"""The Python half of the sentiment lab's sliders: a net is trained for every move."""

import msgspec
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.figures import theme
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.ui.sentiment import reviews
from ensemble_core.ui.session.text import plain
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
        "OutOfFold count",
        "A word must be seen this often to be given a polarity.",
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
    }
)


def _readouts(corpus: Corpus, settings: NetSettings) -> Message:
    reply: Message = {"histogram": experiments.histogram(corpus, settings).tolist()}
    try:
        net = experiments.timed_net(corpus, settings)
    except InputError as error:
        return reply | {"problem": str(error), "words": ["0", "words kept"]}
    results = corpus.evaluate(net)
    return reply | {
        "accuracy": [
            f"{results.accuracy:.1%}",
            "held-out accuracy ({:.1%} to {:.1%})".format(*results.interval),
        ],
        "words": [f"{net.is_kept.sum():,}", "words kept"],
        "speed": [f"{float(f'{net.reviews_a_second:.2g}'):,.0f}", "reviews a second"],
    }


def use(settings: NetSettings, **changes: float) -> None:
    reviews.change(
        settings=msgspec.convert(msgspec.structs.asdict(settings) | changes, NetSettings)
    )


def sliders(corpus: Corpus, settings: NetSettings) -> None:
    components.live(
        "polarity",
        DATA,
        lambda: _readouts(corpus, settings) | {"settled": msgspec.structs.asdict(settings)},
        lambda moved: _readouts(corpus, msgspec.structs.replace(settings, **moved)),
        lambda moved: use(settings, **moved),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, (count, cutoff) in experiments.PRESETS.items():
            st.button(
                f"{name} ({count}, {cutoff})",
                on_click=use,
                args=(settings,),
                kwargs={"min_count": count, "polarity_cutoff": cutoff},
            )
        commoner = max(corpus.held_out_y.mean(), 1 - corpus.held_out_y.mean())
        st.caption(
            plain(
                f"{len(corpus.y):,} reviews train and {len(corpus.held_out):,} are held out. "
                f"Always giving the commoner label scores {commoner:.0%}."
            )
        )
