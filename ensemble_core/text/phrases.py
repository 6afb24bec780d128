"""Words, word pairs and longer phrases as the columns of a sparse matrix."""

import numba
import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import sparse

from ensemble_core.base.validation import require_array
from ensemble_core.text.tokens import Tokens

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
        return presence_matrix(columns, tokens.starts, len(self))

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


@numba.njit(cache=True, nogil=True)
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
