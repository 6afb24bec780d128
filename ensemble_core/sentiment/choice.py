"""What a visitor chose in the sentiment lab, and the corpus that follows from it."""

from typing import Literal

import pandas as pd
from msgspec import Struct

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.target import guess_target
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.tables.kinds import kind_of, to_cells

TEST_SIZE = 0.2
Origin = Literal["bundled", "imdb", "table", "pair"]


class Labelling(Struct, frozen=True):
    """Which columns to read, and how labels become sides."""

    text: str
    label: str
    positive: tuple[str, ...] | None = None
    negative: tuple[str, ...] | None = None
    cut: float | None = None

    @classmethod
    def guess(cls, table: pd.DataFrame) -> "Labelling":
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
        pairs = [name for name in others if others[name].nunique() == 2]
        return cls.for_label(table, text, pairs[0] if pairs else guess_target(others))

    @classmethod
    def for_label(cls, table: pd.DataFrame, text: str, label: str) -> "Labelling":
        """Ratings start cut at the middle of their range."""
        values = table[label].dropna()
        if kind_of(values) != "number" or values.nunique() <= 2:
            return cls(text, label)
        return cls(text, label, cut=float(values[values > (values.min() + values.max()) / 2].min()))


class Choice(Struct, frozen=True):
    origin: Origin = "bundled"
    files: tuple[str, ...] = ()
    name: str = ""
    labelling: Labelling | None = None
    settings: NetSettings = NetSettings()
    version: Literal[1] = 1


def corpus_of(table: pd.DataFrame, labelling: Labelling, has_official_split: bool) -> Corpus:
    return Corpus(
        table[labelling.text],
        table[labelling.label],
        positive=labelling.positive,
        negative=labelling.negative,
        cut=labelling.cut,
        test_size=TEST_SIZE,
        held_out=table["is_test"] if has_official_split else None,
    )
