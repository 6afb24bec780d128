"""What people praise and complain about: the phrases that most set each side apart."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ensemble_core.sentiment.corpus import Corpus
from ensemble_core.sentiment.sides import NEITHER, clean_labels
from ensemble_core.text.phrases import Phrases, learn_phrases
from ensemble_core.text.tokens import PUNCTUATION, tokenise

MOST_TEXTS = 20_000
MOST_GROUPS = 12
PRIOR_TEXTS = 2.0
STANDARD_ERRORS = 1.8
CANDIDATES = 400
NAMES_A_THING = re.compile(r"(?i:(?<![a-z])(id|code|sku|product|item|store|shop)(?![a-z]))|I[dD]$")
SIDES = ("complaint", "praise")


@dataclass(frozen=True)
class Themes:
    """It describes the texts and predicts nothing, so held-out ones count too."""

    phrases: Phrases
    presence: sparse.csc_array  # (texts, phrases)
    rows: np.ndarray  # Each text's place in the corpus.
    side: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus) -> "Themes":
        rows = np.flatnonzero(corpus.side != NEITHER)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_TEXTS])
        tokens = tokenise(corpus.texts.take(rows), punctuation=True)
        phrases, columns = learn_phrases(tokens, 3, 20_000, 2 if len(rows) < 300 else 3)
        return cls(phrases, phrases.presence(tokens, columns).tocsc(), rows, corpus.side[rows])

    @property
    def nbytes(self) -> int:
        return int(6 * self.presence.nnz + 60 * len(self.phrases))

    def table(
        self, cutoff: float, count: int = 10, within: np.ndarray | None = None
    ) -> pd.DataFrame:
        """Each side's clearest phrases, indexed by their column. `within` marks the corpus rows to
        read."""
        sides = np.eye(2)[self.side] * (1 if within is None else within[self.rows, None])
        counts, totals = self.presence.T @ sides, np.maximum(sides.sum(axis=0), 1)
        smoothed = counts + 2 * PRIOR_TEXTS * totals / totals.sum()
        polarity = np.diff(np.log(smoothed / totals))[:, 0]
        # Clear and strong: by clarity alone, common words such as "was" would lead.
        clarity = polarity / np.sqrt(np.maximum((1 / smoothed - 1 / totals).sum(axis=1), 1e-9))
        strength = clarity * np.minimum(abs(polarity), 2)
        is_shown = (abs(polarity) >= cutoff) & (abs(clarity) >= STANDARD_ERRORS)
        lines = {}
        for side in (1, 0):
            sign, chosen = 2 * side - 1, list[str]()
            for column in np.argsort(-sign * strength * is_shown, kind="stable")[:CANDIDATES]:
                if len(chosen) == count or sign * polarity[column] <= 0 or not is_shown[column]:
                    break
                phrase = f" {self.phrases.spelt(column)} "
                if not any(mark in phrase for mark in PUNCTUATION + "!?") and not any(
                    phrase in one or one in phrase for one in chosen
                ):
                    chosen.append(phrase)
                    lines[column] = (
                        SIDES[side],
                        phrase.strip(),
                        int(counts[column, 1]),
                        int(counts[column, 0]),
                        polarity[column],
                    )
        return pd.DataFrame.from_dict(
            lines,
            "index",
            columns=["side", "phrase", "positive reviews", "negative reviews", "polarity"],
        )

    def examples(self, column: int, side: str, within: np.ndarray | None = None) -> np.ndarray:
        """The corpus rows on that side that have the phrase."""
        texts = self.presence.indices[
            self.presence.indptr[column] : self.presence.indptr[column + 1]
        ]
        rows = self.rows[texts[self.side[texts] == SIDES.index(side)]]
        return np.asarray(rows if within is None else rows[within[rows]])

    def listing(
        self, texts: pd.Series, cutoff: float, count: int, within: np.ndarray | None = None
    ) -> pd.DataFrame:
        """The table, with the shortest review that uses each phrase."""
        table = self.table(cutoff, count, within)
        examples = [
            min(texts.take(self.examples(column, side, within)[:200]), key=len)
            for column, side in table["side"].items()
        ]
        return table.assign(example=examples)


def groups_of(values: pd.Series) -> pd.Series:
    """A column as labels to split by: dates by month, and many numbers by quarter."""
    if values.dtype.kind == "M":
        return values.dt.strftime("%Y-%m")
    if (
        values.dtype.kind in "if"
        and values.nunique() > MOST_GROUPS
        and not NAMES_A_THING.search(str(values.name))
    ):
        return pd.qcut(values, 4, duplicates="drop").astype("str")
    return clean_labels(values).astype("str")
