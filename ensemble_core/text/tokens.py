"""Split texts into words, once. Everything after this works on integers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError

# Scripts that are written without spaces count each character as a word.
ALONE = r"[!?\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
NOT_A_WORD = r"[^\p{L}\p{N}\p{M}'!?]+"


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # Each distinct word.
    ids: np.ndarray  # Every text's words, end to end, as positions in `words`.
    starts: np.ndarray  # Text n is ids[starts[n] : starts[n + 1]].

    def __len__(self) -> int:
        return len(self.starts) - 1

    def text_of_each(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def positions_in(self, vocabulary: Iterable[str]) -> np.ndarray:
        """Each token's position in another list of words, or -1."""
        found = pc.index_in(self.words, pa.array(vocabulary, self.words.type))
        return np.asarray(found.fill_null(-1).to_numpy()[self.ids])


def tokenise(texts: Iterable[str | None]) -> Tokens:
    if isinstance(texts, pd.DataFrame):
        raise InputError('Pass one column of texts, such as table["review"].')
    cells = pa.array(pd.Series(texts, dtype="str").fillna(""), pa.large_string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    # Splitting at spaces is fast, and the few distinct pieces then get the careful treatment.
    split = pc.ascii_split_whitespace(cells)
    pieces = pc.dictionary_encode(split.flatten())
    parts = _words_of(pieces.dictionary)
    words = pc.dictionary_encode(parts.flatten())

    piece_ids, part_starts = pieces.indices.to_numpy(), parts.offsets.to_numpy()
    sizes = np.diff(part_starts)[piece_ids]
    ends = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=ends[1:])
    places = np.repeat(part_starts[piece_ids] - ends[:-1], sizes)
    places += np.arange(len(places), dtype=np.int32)
    return Tokens(
        words.dictionary, words.indices.to_numpy()[places], ends[split.offsets.to_numpy()]
    )


def _words_of(pieces: pa.Array) -> pa.ListArray:
    text = pc.utf8_lower(pc.utf8_normalize(pieces, "NFKC"))
    text = pc.replace_substring_regex(pc.replace_substring(text, "’", "'"), r"<br\b", " ")
    text = pc.replace_substring_regex(text, NOT_A_WORD, " ")
    lists = pc.ascii_split_whitespace(pc.replace_substring_regex(text, ALONE, r" \0 "))
    words = pc.utf8_trim(lists.flatten(), "'")
    is_word = pc.greater(pc.binary_length(words), 0)
    kept = np.concatenate([[0], np.cumsum(is_word.to_numpy(zero_copy_only=False))])
    return pa.ListArray.from_arrays(kept[lists.offsets.to_numpy()], words.filter(is_word))
