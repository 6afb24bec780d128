"""How the best recipe reads: phrases, with negated words and a text's closing words kept apart."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from ensemble_core.text.phrases import Phrases, presence_matrix
from ensemble_core.text.tokens import Tokens

NEGATIONS = r"^(not|no|never|cannot|hardly|without|dont|didnt|doesnt|isnt|wasnt|cant|wont)$|n't$"
ENDS_OF_NEGATION = r"^([!?.,;:()]|but|only|though|although|because|and)$"
NEGATED_WORDS = 3
CLOSING_WORDS = 35  # A writer's verdict tends to come last.


@dataclass(frozen=True)
class CloseReader:
    """Its features are the phrases, then each word negated, then each word and pair at the
    close."""

    phrases: Phrases

    def __len__(self) -> int:
        return len(self.phrases) + 2 * len(self.phrases.words) + len(self.phrases.longer[0])

    @property
    def negated(self) -> slice:
        return slice(len(self.phrases), len(self.phrases) + len(self.phrases.words))

    def features(self, tokens: Tokens, columns: np.ndarray | None = None) -> np.ndarray:
        """For each token, the word, pair and triple that start there, and then the closing two."""
        columns = self.phrases.columns(tokens) if columns is None else columns
        is_negated, left = _negated(tokens), np.repeat(tokens.starts[1:], np.diff(tokens.starts))
        found = np.full((len(columns), 5), -1, np.int32)
        found[:, :3] = columns
        found[is_negated & (columns[:, 0] >= 0), 0] += self.negated.start
        # In a short text every word would count twice.
        is_long = np.repeat(np.diff(tokens.starts) > 2 * CLOSING_WORDS, np.diff(tokens.starts))
        close = np.flatnonzero(
            is_long & (left - np.arange(len(left)) <= CLOSING_WORDS) & ~is_negated
        )
        found[close, 3:] = np.where(
            columns[close, :2] < 0, -1, columns[close, :2] + self.negated.stop
        )
        return found

    def presence(self, tokens: Tokens, columns: np.ndarray | None = None) -> sparse.csr_array:
        return presence_matrix(self.features(tokens, columns), tokens.starts, len(self))


def _negated(tokens: Tokens) -> np.ndarray:
    negates, ends = (
        pc.match_substring_regex(tokens.words, pattern).to_numpy(zero_copy_only=False)[tokens.ids]
        for pattern in (NEGATIONS, ENDS_OF_NEGATION)
    )
    ends = np.append(ends | negates, True)
    ends[tokens.starts] = True
    is_negated, places = np.zeros(len(tokens.ids), bool), np.flatnonzero(negates)
    for _ in range(NEGATED_WORDS):
        places = places[~ends[places + 1]] + 1
        is_negated[places] = True
    return is_negated
