"""Split texts into words, once. Everything after this works on integers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.errors import InputError
from ensemble_core.base.process import thread_pool

# Scripts that are written without spaces count each character as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
EMOJI = r"\x{1F300}-\x{1F3FA}\x{1F400}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B50}"  # Without skin tones.
HALVED_BYTES = 2_000_000  # From here on, two threads take half of the texts each.
PUNCTUATION = '.,;:"*/()'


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


def _joined(first: Tokens, second: Tokens) -> Tokens:
    words = pc.dictionary_encode(pa.concat_arrays([first.words, second.words]))
    moved = words.indices.to_numpy()[len(first.words) :]
    return Tokens(
        words.dictionary,
        np.concatenate([first.ids, moved[second.ids]]),
        np.concatenate([first.starts, first.starts[-1] + second.starts[1:]]),
    )


def tokenise(
    texts: Iterable[str | None], *, punctuation: bool = False, emoji: bool = True
) -> Tokens:
    if isinstance(texts, pd.DataFrame):
        raise InputError('Pass one column of texts, such as table["review"].')
    cells = pa.array(pd.Series(texts, dtype="str").fillna(""), pa.large_string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    read = partial(_read, symbols="!?" + PUNCTUATION * punctuation + EMOJI * emoji)
    if cells.nbytes < HALVED_BYTES:
        return read(cells)
    with thread_pool(2) as threads:
        return _joined(*threads.map(read, (cells[: len(cells) // 2], cells[len(cells) // 2 :])))


def _read(cells: pa.Array, symbols: str) -> Tokens:
    # Splitting at spaces is fast, and the few distinct pieces then get the careful treatment.
    split = pc.ascii_split_whitespace(cells)
    pieces = pc.dictionary_encode(split.flatten())
    parts = _words_of(pieces.dictionary, symbols)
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


def _words_of(pieces: pa.Array, symbols: str) -> pa.ListArray:
    """Each of the `symbols` is a word by itself."""
    text = pc.utf8_lower(pc.utf8_normalize(pieces, "NFKC"))
    text = pc.replace_substring_regex(pc.replace_substring(text, "’", "'"), r"<br\b/?|/>", " ")
    if EMOJI in symbols:
        text = pc.replace_substring(text, "\ufe0f", "")  # It only asks for an emoji in colour.
    text = pc.replace_substring_regex(text, rf"[^\p{{L}}\p{{N}}\p{{M}}'{symbols}]+", " ")
    lists = pc.ascii_split_whitespace(
        pc.replace_substring_regex(text, f"[{symbols}{UNSPACED}]", r" \0 ")
    )
    words = pc.utf8_trim(lists.flatten(), "'")
    is_word = pc.greater(pc.binary_length(words), 0)
    kept = np.concatenate([[0], np.cumsum(is_word.to_numpy(zero_copy_only=False))])
    return pa.ListArray.from_arrays(kept[lists.offsets.to_numpy()], words.filter(is_word))
