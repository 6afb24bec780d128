"""Compare and question labels, some of which a model file may have hidden."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ensemble_core.base.digests import digest
from ensemble_core.formulas.values import Values
from ensemble_core.tables.labels import PANDAS_BLANKS, TRUTHS, label_keys, loose_keys

# In place of a hidden label: a salt, and the label's digests as written and loosely.
STAND_IN = re.compile(r"\(hidden ([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\)")
LENGTH, TRUTH, CONTAINS = "length", "truth", "contains "
# For each question and then each stand-in, the hidden label's answer.
Answers = Mapping[str, Mapping[str, float]]


def stand_in(salt: str, written: str, loose: str) -> str:
    return f"(hidden {salt}:{written}:{loose})"


def sealed(label: str, salt: str) -> str:
    """It equals what the label equals, but cannot be read."""
    (loose,) = loose_keys(pd.Index([label], dtype="str"))
    return stand_in(salt, digest(salt, label.strip()), digest(salt, loose))


def without_digests(formula: str) -> str:
    """For people: without the digests of its hidden labels."""
    return STAND_IN.sub("(a hidden label)", formula)


def _stand_ins(labels: pd.Index) -> dict[int, re.Match[str]]:
    candidates = np.flatnonzero(labels.str.startswith("(hidden "))
    matches = {int(at): STAND_IN.fullmatch(labels[at]) for at in candidates}
    return {at: match for at, match in matches.items() if match}


def blank_labels(labels: pd.Index) -> np.ndarray:
    return np.asarray(labels.str.strip().isin(["", *PANDAS_BLANKS]))


def is_blank(words: Values) -> np.ndarray:
    return by_row(words, np.append(blank_labels(words.labels), True))


def by_row(words: Values, by_label: np.ndarray) -> np.ndarray:
    """`by_label` ends with the entry for a blank."""
    if by_label.dtype == bool and by_label.sum() == 1 and not by_label[-1]:
        return np.asarray(words.data == int(by_label.argmax()))  # Much quicker than a look-up.
    return by_label.take(words.data)


def identities(vocabularies: Sequence[pd.Index], is_cased: bool) -> list[np.ndarray]:
    """Number the labels so that equal ones get the same number, and blank ones -1.

    Case and spaces do not matter, unless `is_cased`. Each array ends with the entry for a blank.
    """
    labels = vocabularies[0].append(list(vocabularies[1:]))
    keys = labels.str.strip() if is_cased else loose_keys(labels)
    if hidden := _stand_ins(labels):
        salt = next(iter(hidden.values()))[1]
        keys = [
            hidden[at][2 if is_cased else 3] if at in hidden else digest(salt, key)
            for at, key in enumerate(keys)
        ]
    numbers = np.where(blank_labels(labels), -1, pd.factorize(pd.Index(keys))[0])
    ends = np.cumsum([len(vocabulary) for vocabulary in vocabularies])
    return [np.append(part, -1) for part in np.split(numbers, ends[:-1])]


def equals_any(words: Values, options: Sequence[Values]) -> np.ndarray:
    is_cased = any(part.is_cased for part in (words, *options))
    own, *others = identities([part.labels for part in (words, *options)], is_cased)
    pairs = list(zip(options, others, strict=True))
    literals = [numbers[option.data[0]] for option, numbers in pairs if option.literal is not None]
    found = by_row(words, np.isin(own, literals))
    for option, numbers in pairs:
        if option.literal is None:
            left, right = own[words.data], numbers[option.data]
            found = found | ((left == right) & ((left >= 0) | (words.literal is not None)))
    return found


def answers_to(question: str, labels: pd.Index) -> np.ndarray:
    if question == LENGTH:
        return np.array(labels.str.strip().str.len(), float)
    if question == TRUTH:
        return np.array(label_keys(labels).map(TRUTHS), float)
    word = question.removeprefix(CONTAINS).lower()
    return np.array(labels.str.lower().str.contains(word, regex=False), float)


def ask(question: str, words: Values, known: Answers) -> np.ndarray:
    """A number for each row, or NaN for a blank."""
    found = answers_to(question, words.labels)
    for position, match in _stand_ins(words.labels).items():
        found[position] = known.get(question, {}).get(match.string, np.nan)
    found[blank_labels(words.labels)] = np.nan
    return by_row(words, np.append(found, np.nan))


def chosen(is_first: np.ndarray, first: Values, second: Values) -> Values:
    shifted = np.where(second.data < 0, -1, second.data.astype(int) + len(first.labels))
    return Values(
        "words",
        np.where(is_first, first.data, shifted),
        first.labels.append(second.labels),
        is_flag=all(part.is_flag or not len(part.labels) for part in (first, second)),
        is_cased=first.is_cased or second.is_cased,
    )


def of_labels(codes: np.ndarray, labels: pd.Index) -> Values:
    """A table's column, whose labels say how they are to be compared."""
    filled = labels[~blank_labels(labels)]
    keys = loose_keys(filled)
    is_flag = bool(0 < len(keys) <= 2 and keys.isin(list(TRUTHS)).all())
    return Values("words", codes, labels, is_flag, keys.nunique() < filled.str.strip().nunique())
