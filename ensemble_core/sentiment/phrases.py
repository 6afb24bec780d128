"""Words, word pairs and longer phrases as the columns of a sparse matrix."""

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import sparse

from ensemble_core.plain import require_array
from ensemble_core.sentiment.tokens import Tokens

FEWEST_USES = 2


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
        found = columns.ravel() >= 0
        starts = np.concatenate([[0], np.cumsum(found, dtype=np.int32)])[
            tokens.starts * columns.shape[1]
        ]
        parts = (np.ones(starts[-1], bool), columns.ravel()[found], starts.astype(np.int32))
        matrix = sparse.csr_array(parts, shape=(len(tokens), max(1, len(self))))
        matrix.sum_duplicates()
        return matrix

    def _side_by_side(self, levels: list[np.ndarray]) -> np.ndarray:
        firsts = np.cumsum([0, len(self.words), *map(len, self.longer)], dtype=np.int32)
        return np.column_stack(
            [
                np.where(level < 0, -1, level + first)
                for level, first in zip(levels, firsts, strict=False)
            ]
        )


def learn_phrases(
    tokens: Tokens, longest: int, most: int | None = None
) -> tuple[Phrases, sparse.csr_array]:
    """The repeated phrases of these texts, at `most` so many of each length, and their presence."""
    kept, words = _common(tokens.ids, len(tokens.words), most)
    levels, longer = [words], []
    for length in range(2, longest + 1):
        places, keys = _keys(levels[-1], words, length, len(kept), tokens)
        codes, distinct = pd.factorize(keys)
        common, positions = _common(codes, len(distinct), most)
        levels.append(np.full(len(tokens.ids), -1, np.int32))
        levels[-1][places] = positions
        longer.append(distinct[common])
    phrases = Phrases(tuple(tokens.words.take(kept).to_pylist()), tuple(longer))
    return phrases, phrases.presence(tokens, phrases._side_by_side(levels))


def _common(codes: np.ndarray, distinct: int, most: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The codes worth keeping, and each code's position among those, or -1."""
    counts = np.bincount(codes, minlength=distinct)
    kept = np.flatnonzero(counts >= FEWEST_USES)
    if most is not None and len(kept) > most:
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    positions = np.full(distinct, -1, np.int32)
    positions[kept] = np.arange(len(kept))
    return kept, positions[codes]


def _keys(
    shorter: np.ndarray, words: np.ndarray, length: int, vocabulary: int, tokens: Tokens
) -> tuple[np.ndarray, np.ndarray]:
    """Where a known phrase is followed by a known word in the same text, and the key of both."""
    reach, text = length - 1, tokens.text_of_each()
    usable = (shorter[:-reach] >= 0) & (words[reach:] >= 0) & (text[:-reach] == text[reach:])
    places = np.flatnonzero(usable)
    return places, shorter[places].astype(np.int64) * vocabulary + words[places + reach]
