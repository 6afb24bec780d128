"""Words, word pairs and longer phrases as the columns of a sparse matrix."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from msgspec import Struct
from scipy import sparse

from ensemble_core.base.compiling import compiled
from ensemble_core.base.validation import require_array
from ensemble_core.text.tokens import Tokens


class Phrases(Struct, frozen=True):
    """A longer phrase is keyed by the phrase before its last word, and that word."""

    words: tuple[str, ...]
    longer: tuple[np.ndarray, ...]  # The keys of the pairs, then of the triples.

    def __post_init__(self) -> None:
        for keys in self.longer:
            require_array(keys, np.int64, (None,))

    def __len__(self) -> int:
        return len(self.words) + sum(map(len, self.longer))

    def columns(self, tokens: Tokens) -> np.ndarray:
        """The column of the phrase of each length that starts at each token, or -1."""
        levels = [tokens.positions_in(self.words)]
        for length, known in enumerate(self.longer, 2):
            places, keys = _keys(levels[-1], levels[0], length, len(self.words), tokens)
            levels.append(np.full(len(tokens.ids), -1, np.int32))
            levels[-1][places] = pd.Index(known).get_indexer(keys)
        return self._side_by_side(levels)

    def presence(self, tokens: Tokens, columns: np.ndarray | None = None) -> sparse.csr_array:
        """(texts, phrases), with a one where the text has the phrase."""
        columns = self.columns(tokens) if columns is None else columns
        return presence_matrix(columns, tokens.starts, len(self))

    def spelt(self, column: int) -> str:
        if column < len(self.words):
            return self.words[column]
        firsts = np.cumsum([0, len(self.words), *map(len, self.longer)])
        level = int(np.searchsorted(firsts, column, "right")) - 1
        before, last = divmod(int(self.longer[level - 1][column - firsts[level]]), len(self.words))
        return f"{self.spelt(firsts[level - 1] + before)} {self.words[last]}"

    def _side_by_side(self, levels: list[np.ndarray]) -> np.ndarray:
        firsts = np.cumsum([0, len(self.words), *map(len, self.longer)], dtype=np.int32)
        return np.column_stack(
            [
                np.where(level < 0, -1, level + first)
                for level, first in zip(levels, firsts, strict=False)
            ]
        )


def presence_matrix(columns: np.ndarray, starts: np.ndarray, width: int) -> sparse.csr_array:
    """From each token's columns, where -1 is none, to (texts, width) with no repeats."""
    width = max(1, width)
    indices, ends = np.empty(columns.size + 1, np.int32), np.zeros(len(starts), np.int32)
    _distinct(
        np.ravel(columns.astype(np.int32)),
        starts.astype(np.int64) * columns.shape[1],
        np.full(width + 1, -1, np.int32),
        indices,
        ends,
    )
    parts = (np.ones(ends[-1], bool), indices[: ends[-1]].copy(), ends)
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))


@compiled
def _distinct(
    columns: np.ndarray,
    starts: np.ndarray,
    last_seen: np.ndarray,
    indices: np.ndarray,
    ends: np.ndarray,
) -> None:
    count = 0
    for text in range(len(starts) - 1):
        last_seen[-1] = text  # So that -1 never counts as new.
        for column in columns[starts[text] : starts[text + 1]]:
            indices[count] = column
            count += last_seen[column] != text
            last_seen[column] = text
        ends[text + 1] = count


def learn_phrases(
    tokens: Tokens, longest: int, most: int | None = None, fewest_texts: int = 2
) -> tuple[Phrases, np.ndarray]:
    """The phrases that several texts share, at `most` so many of each length, and their `columns`.

    They are sorted, since the order in which they first occur would spell the first texts out.
    """
    text = tokens.text_of_each()
    in_order = pc.sort_indices(tokens.words).to_numpy()
    kept, words = _common(
        tokens.ids, text, len(tokens.words), most, fewest_texts, in_order.argsort()
    )
    levels, longer = [words], []
    for length in range(2, longest + 1):
        starts, keys = _keys(levels[-1], words, length, len(kept), tokens)
        codes, distinct = pd.factorize(keys)
        common, positions = _common(
            codes, text[starts], len(distinct), most, fewest_texts, distinct
        )
        levels.append(np.full(len(tokens.ids), -1, np.int32))
        levels[-1][starts] = positions
        longer.append(distinct[common])
    phrases = Phrases(tuple(tokens.words.take(kept).to_pylist()), tuple(longer))
    return phrases, phrases._side_by_side(levels)


def _common(
    codes: np.ndarray,
    text: np.ndarray,
    distinct: int,
    most: int | None,
    fewest: int,
    ranks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The codes worth keeping, in order of `ranks`, and each code's position among those, or -1."""
    counts = _texts_with_each(codes.astype(np.int32), text, distinct)
    kept = np.flatnonzero(counts >= fewest)
    if most is not None and len(kept) > most:
        kept = kept[np.argsort(-counts[kept], kind="stable")[:most]]
    kept = kept[np.argsort(ranks[kept])]
    positions = np.full(distinct, -1, np.int32)
    positions[kept] = np.arange(len(kept))
    return kept, positions[codes]


@compiled
def _texts_with_each(codes: np.ndarray, text: np.ndarray, distinct: int) -> np.ndarray:
    seen = np.zeros((distinct, 2), np.int32)  # How many texts, and the last of them plus one.
    for at in range(len(codes)):
        seen[codes[at], 0] += seen[codes[at], 1] != text[at] + 1
        seen[codes[at], 1] = text[at] + 1
    return seen[:, 0]


def _keys(
    shorter: np.ndarray, words: np.ndarray, length: int, vocabulary: int, tokens: Tokens
) -> tuple[np.ndarray, np.ndarray]:
    """Where a known phrase is followed by a known word in the same text, and the key of both."""
    reach, text = length - 1, tokens.text_of_each()
    usable = (shorter[:-reach] >= 0) & (words[reach:] >= 0) & (text[:-reach] == text[reach:])
    places = np.flatnonzero(usable)
    return places, shorter[places].astype(np.int64) * vocabulary + words[places + reach]
