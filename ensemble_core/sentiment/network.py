"""The lesson's net: word presence, linear hidden units, one sigmoid, one review a step.

The input weights start at zero and are only ever moved along the output weights, which are
only ever moved along the hidden units. So both stay multiples of the starting output weights,
and training needs one number a word instead of one for each hidden unit. The weights are exactly
those of the lesson's loop.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ensemble_core.base.compiling import compiled

CHUNK_REVIEWS = 1000


@dataclass(frozen=True)
class Reviews:
    """Each review's distinct words, end to end."""

    words: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    def between(self, first: int, stop: int) -> "Reviews":
        starts = self.starts[first : stop + 1]
        return Reviews(self.words[starts[0] : starts[-1]], starts - starts[0])

    def keeping(self, is_kept: np.ndarray) -> "Reviews":
        words, starts = np.empty(len(self.words) + 1, np.uint32), np.zeros_like(self.starts)
        _keep(self.words, self.starts, is_kept, words, starts)
        return Reviews(words, starts)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        totals = np.empty(len(self))
        _sum(self.words, self.starts, weights, totals)
        return totals


@dataclass
class Training:
    direction: np.ndarray  # The starting output weights.
    by_word: np.ndarray  # Input weights are by_word × direction.
    stretch: float = 1.0  # Output weights are stretch × direction.
    seconds: float = 0.0
    reviews_read: int = 0

    def log_odds_by_word(self) -> np.ndarray:
        return np.asarray(self.by_word * (self.stretch * (self.direction @ self.direction)))


def train(
    reviews: Reviews,
    y: np.ndarray,
    is_kept: np.ndarray,
    hidden: int,
    rate: float,
    seed: int,
    stops: list[int],
) -> Iterator[Training]:
    """Train, pausing after each number of reviews in `stops`. After the last review comes the
    first."""
    state = Training(np.random.default_rng(seed).normal(size=hidden), np.zeros(len(is_kept)))
    length = float(state.direction @ state.direction)
    # An empty call loads the compiled code, off the clock.
    _learn(reviews.words, reviews.starts, y[:0], state.by_word, 1.0, length, float(rate))
    for stop in stops:
        # A few reviews at a time, so that their kept words are still in the cache.
        while state.reviews_read < stop:
            first = state.reviews_read % len(y)
            last = min(len(y), first + min(CHUNK_REVIEWS, stop - state.reviews_read))
            state.reviews_read += last - first
            kept = reviews.between(first, last).keeping(is_kept)
            started = time.perf_counter()
            state.stretch = _learn(
                kept.words,
                kept.starts,
                y[first:last],
                state.by_word,
                state.stretch,
                length,
                float(rate),
            )
            state.seconds += time.perf_counter() - started
        yield state


@compiled
def _keep(
    words: np.ndarray,
    starts: np.ndarray,
    is_kept: np.ndarray,
    kept: np.ndarray,
    kept_starts: np.ndarray,
) -> None:
    count = np.uint64(0)
    for review in range(len(starts) - 1):
        for word in words[starts[review] : starts[review + 1]]:
            kept[count] = word
            count += np.uint64(is_kept[word])
        kept_starts[review + 1] = count


@compiled
def _sum(words: np.ndarray, starts: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for review in range(len(totals)):
        total = 0.0
        for word in words[starts[review] : starts[review + 1]]:
            total += weights[word]
        totals[review] = total


@compiled(fastmath={"reassoc"})
def _learn(
    words: np.ndarray,
    starts: np.ndarray,
    y: np.ndarray,
    by_word: np.ndarray,
    stretch: float,
    length: float,
    rate: float,
) -> float:
    for review in range(len(y)):
        present, hidden = words[starts[review] : starts[review + 1]], 0.0
        for word in present:
            hidden += by_word[word]
        output = 1 / (1 + np.exp(min(-hidden * stretch * length, 700.0)))
        step = rate * (output - y[review]) * output * (1 - output)
        for word in present:
            by_word[word] -= step * stretch
        stretch -= step * hidden
    return stretch
