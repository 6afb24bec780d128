"""What a visitor chose in the sentiment lab, and the corpus that follows from it."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.target import guess_target
from ensemble_core.sentiment.classifier import chance
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.tables.cells import to_cells
from ensemble_core.tables.kinds import kind_of

TEST_SIZE = 0.2
MOST_RATINGS, MOST_CANDIDATES, TRIAL_TEXTS = 11, 12, 2000
Origin = Literal["bundled", "imdb", "table", "pair", "data"]


class Labelling(Struct, frozen=True):
    """Which columns to read, and how labels become sides."""

    text: str
    label: str
    positive: tuple[str, ...] | None = None
    negative: tuple[str, ...] | None = None
    cut: float | None = None

    @classmethod
    def guess(cls, table: pd.DataFrame) -> "Labelling":
        """The column with the longest texts, and the label that those texts predict best."""
        if table.shape[1] < 2:
            raise InputError(
                "The table has only one column. It needs a text column and a label column."
            )
        head = table[:500]
        text = max(
            table.columns,
            key=lambda name: to_cells(head[name]).to_pandas().str.len().fillna(0).mean(),
        )
        others = table.drop(columns=[text, "is_test"], errors="ignore")
        counts = others.nunique()
        usable = [
            name
            for name in others
            if counts[name] == 2
            or (2 < counts[name] <= MOST_RATINGS and kind_of(others[name].dropna()) == "number")
        ]
        candidates = [
            cls.for_label(table, text, name)
            for name in usable[:MOST_CANDIDATES] or [guess_target(others)]
        ]
        sample = table.sample(min(len(table), TRIAL_TEXTS), random_state=0)
        return (
            max(candidates, key=partial(_predictability, sample))
            if len(candidates) > 1
            else candidates[0]
        )

    @classmethod
    def for_label(cls, table: pd.DataFrame, text: str, label: str) -> "Labelling":
        """Ratings start cut at the middle of their range."""
        values = table[label].dropna()
        if kind_of(values) != "number" or values.nunique() <= 2:
            return cls(text, label)
        return cls(text, label, cut=float(values[values > (values.min() + values.max()) / 2].min()))


def corpus_of(
    table: pd.DataFrame,
    labelling: Labelling,
    has_official_split: bool,
    test_size: float = TEST_SIZE,
) -> Corpus:
    return Corpus(
        table[labelling.text],
        table[labelling.label],
        positive=labelling.positive,
        negative=labelling.negative,
        cut=labelling.cut,
        test_size=test_size,
        held_out=table["is_test"] if has_official_split else None,
    )


class OwnReviews(Struct, frozen=True):
    """What was chosen for one source of texts. Switching sources loses none of it."""

    files: tuple[str, ...] = ()
    name: str = ""
    labelling: Labelling | None = None
    settings: NetSettings | None = None  # None follows the number of texts.


class Choice(Struct, frozen=True):
    origin: Origin = "bundled"
    sources: dict[str, OwnReviews] = {}

    @property
    def files(self) -> set[str]:
        return {digest for one in self.sources.values() for digest in one.files}


def _predictability(table: pd.DataFrame, labelling: Labelling) -> float:
    try:
        corpus = corpus_of(table, labelling, has_official_split=False, test_size=0.4)
        chances = chance(corpus.evaluate(corpus.train_best()).log_odds)
    except InputError:
        return 0.0
    ranks, is_positive = pd.Series(chances).rank(pct=True), corpus.held_out_y == 1
    return float(np.nan_to_num(0.5 + ranks[is_positive].mean() - ranks[~is_positive].mean()))  # AUC
