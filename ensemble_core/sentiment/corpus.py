"""Labelled texts, tokenised once, and the nets that are trained on them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta, Struct, structs

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.dataset import splits
from ensemble_core.sentiment import best, network
from ensemble_core.sentiment.classifier import Classifier, HeldOut, TextExplanation, calls
from ensemble_core.sentiment.sides import NEITHER, choose_sides
from ensemble_core.text.phrases import Phrases, presence_matrix
from ensemble_core.text.tokens import tokenise

FEWEST_TEXTS = 10
LESSON_TEXTS = 20_000  # From here up, the lesson's own settings do well.


class NetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    min_count: Annotated[int, Meta(ge=0)] = 20
    polarity_cutoff: Annotated[float, Meta(ge=0)] = 0.05
    evidence_count: Annotated[int, Meta(ge=1)] = 50
    hidden: Annotated[int, Meta(ge=1, le=1000)] = 10
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.01
    passes: Annotated[int, Meta(ge=1, le=200)] = 1


class Corpus:
    """Texts with two labels; or with ratings and a `cut`; or with `positive` and `negative` labels.

    `test_size` holds some texts out for scoring, and `held_out` marks which. Counts and
    polarities come from the training texts only.
    """

    def __init__(
        self,
        texts: Iterable[str | None],
        labels: Iterable[Any],
        *,
        positive: Any = None,
        negative: Any = None,
        cut: float | None = None,
        test_size: float = 0.0,
        held_out: Iterable[bool] | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(texts, pd.DataFrame) or isinstance(labels, pd.DataFrame):
            raise InputError('Pass one column each, such as table["review"] and table["label"].')
        self.texts = pd.Series(texts, dtype="str").fillna("").reset_index(drop=True)
        sides = choose_sides(labels, positive, negative, cut)
        if len(sides.side) != len(self.texts):
            raise InputError(
                f"Got {len(self.texts):,} texts and {len(sides.side):,} labels. Give one label "
                "a text."
            )
        self.labels, self.seed, self.side = sides.labels, seed, sides.side
        self.training, self.held_out = self._split(sides.side, test_size, held_out)
        self.y, self.held_out_y = sides.side[self.training], sides.side[self.held_out]
        if len(self.y) < FEWEST_TEXTS or self.y.min() == self.y.max():
            raise InputError(
                f"Too few texts: at least {FEWEST_TEXTS} are needed for training, with both "
                "labels. Add some."
            )

        tokens = tokenise(self.texts.take([*self.training, *self.held_out]))
        self.words = np.array(tokens.words.to_pylist(), object)
        ids, starts = tokens.ids[: tokens.starts[len(self.y)]], tokens.starts[: len(self.y) + 1]
        present = presence_matrix(tokens.ids[:, None], tokens.starts, len(self.words))
        every = network.Reviews(present.indices.view(np.uint32), present.indptr)
        self.reviews = every.between(0, len(self.y))
        self.held_out_reviews = every.between(len(self.y), len(every))

        side = np.repeat(self.y.astype(np.int32), np.diff(starts))
        by_side = np.bincount(2 * ids + side, minlength=2 * len(self.words)).reshape(-1, 2)
        self.counts = by_side.sum(axis=1)
        # Equal totals, or a common word would look polar wherever one label dominates.
        negatives, positives = (
            by_side * self.counts.sum() / 2 / np.maximum(by_side.sum(axis=0), 1)
        ).T
        ratio = positives / (negatives + 1)
        self.polarity = np.log(np.where(ratio > 1, ratio, ratio + 0.01))

    def _split(
        self, side: np.ndarray, test_size: float, given: Iterable[bool] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        if not 0 <= test_size <= 0.5:
            raise InputError(f"test_size must be from 0 to 0.5, but got {test_size}.")
        random, usable = np.random.default_rng(self.seed), np.flatnonzero(side != NEITHER)
        is_held = np.zeros(len(usable), bool) if given is None else np.asarray(given, bool)[usable]
        if given is None and test_size:
            copies = pd.factorize(self.texts.take(usable))[0]
            copies = splits.duplicate_groups(copies[:, None], side[usable])[0]
            place = splits.spread_evenly(copies, side[usable], random)
            is_held = (place < test_size) | (place == place.min())
        # Shuffled, because a net that reads all of one label first forgets it.
        return random.permutation(usable[~is_held]), usable[is_held]

    @property
    def nbytes(self) -> int:
        return int(self.texts.nbytes + 2 * self.reviews.words.nbytes + 100 * len(self.words))

    @property
    def ties_are_positive(self) -> bool:
        return bool(self.y.mean() >= 0.5)

    def kept(self, settings: NetSettings) -> np.ndarray:
        """Which words the net reads: the common ones, unless they are known to be neutral."""
        is_neutral = (self.counts >= settings.evidence_count) & (
            abs(self.polarity) < settings.polarity_cutoff
        )
        return np.asarray((self.counts > settings.min_count) & ~is_neutral)

    def passes(self, settings: NetSettings, stops: list[int]) -> Iterator[network.Training]:
        is_kept = self.kept(settings)
        if not is_kept.any():
            raise InputError(
                "These cutoffs leave no words. Lower the polarity cutoff or the minimum count."
            )
        return network.train(
            self.reviews,
            self.y,
            is_kept,
            settings.hidden,
            settings.learning_rate,
            self.seed,
            stops,
        )

    def score(self, log_odds: np.ndarray) -> HeldOut:
        if not len(self.held_out):
            raise InputError("No texts were held out. Make the corpus with test_size=0.2.")
        return HeldOut(log_odds, calls(log_odds, self.ties_are_positive) == self.held_out_y)

    def train(
        self, min_count: int | None = None, polarity_cutoff: float | None = None, **others: float
    ) -> "Net":
        """The lesson's net. Other settings are evidence_count, hidden, learning_rate and passes.

        Those left out follow the training texts. With a `min_count`, they are the lesson's.
        """
        given = {"min_count": min_count, "polarity_cutoff": polarity_cutoff} | others
        usual = structs.asdict(self.usual_settings if min_count is None else NetSettings())
        try:
            settings = msgspec.convert(
                usual
                | {name: np.asarray(one).item() for name, one in given.items() if one is not None},
                NetSettings,
            )
        except msgspec.ValidationError as error:
            raise InputError(f"A setting of the net is wrong: {error}.") from error
        return self.train_with(settings)

    def train_with(self, settings: NetSettings) -> "Net":
        return Net(self, settings, next(self.passes(settings, [settings.passes * len(self.y)])))

    def train_best(self) -> Classifier:
        """The most accurate recipe, with its settings chosen on training texts alone."""
        phrases, weights, bias, sizes = best.fit_best(
            self.texts.take(self.training), self.y, self.seed
        )
        return best.BestClassifier(
            phrases, weights, bias, self.labels, self.ties_are_positive, sizes
        )

    def evaluate(self, model: "Classifier | Net") -> HeldOut:
        """A model's results on the held-out texts."""
        if isinstance(model, Net) and model.corpus is self:
            return self.score(self.held_out_reviews.sums(model.training.log_odds_by_word()))
        return self.score(model.log_odds(self.texts.take(self.held_out)))

    @property
    def usual_settings(self) -> NetSettings:
        """Fewer texts need rarer words, and more passes. Shorter ones need larger steps."""
        words, length = len(self.reviews.words), max(1, len(self.reviews.words) / len(self.y))
        if len(self.y) >= LESSON_TEXTS and length > 100:
            return NetSettings()
        min_count = min(20, words // 1_000_000)
        return NetSettings(
            min_count,
            polarity_cutoff=0.3,
            evidence_count=max(5, 2 * min_count),
            learning_rate=float(f"{min(0.05, 0.5 / length):.1g}"),
            passes=int(np.clip(900 / len(self.y) ** 0.5, 5, 50)),
        )


@dataclass(frozen=True)
class Net:
    """The lesson's net, trained."""

    corpus: Corpus
    settings: NetSettings
    training: network.Training

    @cached_property
    def is_kept(self) -> np.ndarray:
        return self.corpus.kept(self.settings)

    @property
    def vocabulary(self) -> np.ndarray:
        return np.asarray(self.corpus.words[self.is_kept])

    @property
    def input_weights(self) -> np.ndarray:
        """(vocabulary, hidden)"""
        return np.outer(self.training.by_word[self.is_kept], self.training.direction)

    @property
    def output_weights(self) -> np.ndarray:
        return self.training.stretch * self.training.direction

    @property
    def reviews_a_second(self) -> float:
        return self.training.reviews_read / self.training.seconds

    @cached_property
    def classifier(self) -> Classifier:
        weights = self.training.log_odds_by_word()[self.is_kept]
        return Classifier(
            Phrases(tuple(self.vocabulary), ()),
            weights,
            0.0,
            self.corpus.labels,
            self.corpus.ties_are_positive,
        )

    def log_odds(self, texts: Iterable[str | None]) -> np.ndarray:
        return self.classifier.log_odds(texts)

    def predict(self, texts: Iterable[str | None]) -> np.ndarray:
        return self.classifier.predict(texts)

    def predict_proba(self, texts: Iterable[str | None]) -> pd.DataFrame:
        return self.classifier.predict_proba(texts)

    def explain(self, text: str) -> TextExplanation:
        return self.classifier.explain(text)
