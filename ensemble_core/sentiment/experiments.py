"""Many nets side by side: the trade-off between accuracy and speed, and how a net learns."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ensemble_core.base.errors import InputError
from ensemble_core.sentiment.classifier import Classifier, HeldOut
from ensemble_core.sentiment.corpus import Corpus, Net, NetSettings

MIN_COUNTS = (0, 2, 5, 10, 20, 35, 50, 100, 200, 500)
CUTOFFS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.8, 1.0, 1.3, 1.7)
PRESETS = {"Light cut": (20, 0.05), "Deep cut": (20, 0.8)}
TIMINGS = 3
STOPS = 24
BIN_WIDTH, WIDEST_POLARITY = 0.1, 3.0


def timed_net(corpus: Corpus, settings: NetSettings) -> Net:
    """The same net a few times over, keeping the run that was least disturbed."""
    return max(
        (corpus.train_with(settings) for _ in range(TIMINGS)), key=lambda one: one.reviews_a_second
    )


def grid(corpus: Corpus, settings: NetSettings) -> pd.DataFrame:
    """A net for each pair of cutoffs. `is_best` marks those that no other beats on both counts."""
    lines = []
    for min_count in MIN_COUNTS:
        for cutoff in CUTOFFS:
            chosen = replace(settings, min_count=min_count, polarity_cutoff=cutoff)
            if words := int(corpus.kept(chosen).sum()):
                net = timed_net(corpus, chosen)
                lines.append(
                    (min_count, cutoff, words, corpus.evaluate(net).accuracy, net.reviews_a_second)
                )
    if not lines:
        raise InputError("These texts have no words to learn from.")
    table = pd.DataFrame(
        lines, columns=["min_count", "polarity_cutoff", "words", "accuracy", "reviews_a_second"]
    )
    table = table.sort_values("reviews_a_second", ascending=False, ignore_index=True)
    return table.assign(is_best=table["accuracy"] > table["accuracy"].cummax().shift(fill_value=0))


def learning_curve(corpus: Corpus, settings: NetSettings) -> pd.DataFrame:
    """Held-out accuracy, and the training time so far, as the net reads more reviews."""
    stops = np.unique(
        np.ceil(np.linspace(0, 1, STOPS + 1)[1:] ** 2 * settings.passes * len(corpus.y)).astype(int)
    ).tolist()
    reviews = corpus.held_out_reviews.keeping(corpus.kept(settings))
    accuracy = [
        corpus.score(reviews.sums(one.log_odds_by_word())).accuracy
        for one in corpus.passes(settings, stops)
    ]
    seconds = np.min(
        [[one.seconds for one in corpus.passes(settings, stops)] for _ in range(TIMINGS)], axis=0
    )
    return pd.DataFrame(
        {"accuracy": accuracy, "seconds": seconds}, pd.Index(stops, name="reviews read")
    )


def race(corpus: Corpus, settings: NetSettings) -> dict[str, pd.DataFrame]:
    """Learning curves for the lesson's two settings and the current ones."""
    runners = {
        name: replace(settings, min_count=count, polarity_cutoff=cutoff)
        for name, (count, cutoff) in PRESETS.items()
    }
    runners |= {} if settings in runners.values() else {"Yours": settings}
    return {
        name: learning_curve(corpus, one) for name, one in runners.items() if corpus.kept(one).any()
    }


def best_with_score(corpus: Corpus) -> tuple[Classifier, HeldOut]:
    model = corpus.train_best()
    return model, corpus.evaluate(model)


def histogram(corpus: Corpus, settings: NetSettings) -> np.ndarray:
    """Words by polarity, with the far tails in the end bins: those that the cutoff judges, and
    those that are kept because they are too rare to judge."""
    is_judged, is_common = (
        corpus.counts >= settings.evidence_count,
        corpus.counts > settings.min_count,
    )
    bins, ends = round(2 * WIDEST_POLARITY / BIN_WIDTH), (-WIDEST_POLARITY, WIDEST_POLARITY)
    return np.array(
        [
            np.histogram(corpus.polarity[is_common & which].clip(*ends), bins, ends)[0]
            for which in (is_judged, ~is_judged)
        ]
    )


def words(net: Net) -> pd.DataFrame:
    """Every training word, with what became of it."""
    corpus, settings = net.corpus, net.settings
    fate = np.select(
        [net.is_kept, corpus.counts <= settings.min_count], ["kept", "too rare"], "too neutral"
    )
    columns = {
        "word": corpus.words,
        "count": corpus.counts,
        "polarity": np.where(corpus.counts >= settings.evidence_count, corpus.polarity, np.nan),
        "weight": np.where(net.is_kept, net.training.log_odds_by_word(), np.nan),
        "fate": fate,
    }
    return pd.DataFrame(columns)[corpus.counts > 0]


def confident_mistakes(corpus: Corpus, results: HeldOut, count: int) -> np.ndarray:
    """Places among the held-out texts."""
    wrong = np.flatnonzero(~results.is_right)
    return np.asarray(wrong[np.argsort(-abs(results.log_odds[wrong]), kind="stable")[:count]])
