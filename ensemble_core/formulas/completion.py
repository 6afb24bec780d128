"""What could be typed next in a formula."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ensemble_core.formulas.functions import NAMED
from ensemble_core.formulas.syntax import Token, name_in_formula, quoted, tokens_of

MOST_OFFERS = 6
BEFORE_A_LABEL = ("=", "!=", "in", "not", "(", ",")


class Offer(NamedTuple):
    """`text` would replace what stands from `start` to `end`."""

    shown: str
    text: str
    start: int
    end: int


def offers(
    text: str, caret: int, names: Collection[str], labels_of: Callable[[str], Iterable[str]]
) -> list[Offer]:
    tokens = list(tokens_of(text[:caret]))
    opening = next((token for token in tokens if _is_sign(token, "[", "'", '"')), None)
    if opening and opening.text != "[":
        column = _compared_column([token for token in tokens if token.end <= opening.start])
        end = caret + _rest(text[caret:], rf"[^\s'\"]*{opening.text}")
        labels = _matching(text[opening.end : caret], labels_of(column) if column in names else ())
        return [Offer(label, quoted(label), opening.start, end) for label in labels]
    if opening:
        end = caret + _rest(text[caret:], r"[^\[\]]*\]")
        found = _matching(text[opening.end : caret], names)
        return [Offer(name, name_in_formula(name), opening.start, end) for name in found]
    start = caret
    for token in reversed(tokens):  # A name with spaces may have been begun without its bracket.
        if token.kind not in ("word", "number") or (start == caret and token.end < caret - 1):
            break
        start = token.start
    typed = text[start:caret]
    if not re.search(r"[^\W\d]", typed):
        return []
    end = caret + _rest(text[caret:], r"\w+")
    columns = [Offer(name, name_in_formula(name), start, end) for name in _matching(typed, names)]
    functions = [
        Offer(usage, f"{name}(", start, end)
        for name, usage in NAMED.items()
        if name.startswith(typed.lower())
    ]
    found_offers = [*columns[: MOST_OFFERS - len(functions[:2])], *functions[:2]]
    is_complete = any(offer.text == text[start:end].strip() for offer in columns)
    return [] if is_complete else found_offers


def _is_sign(token: Token, *signs: str) -> bool:
    return token.kind == "sign" and token.text in signs


def _rest(text: str, pattern: str) -> int:
    match = re.match(pattern, text)
    return match.end() if match else 0


def _compared_column(tokens: list[Token]) -> str:
    for token in reversed(tokens):
        if token.kind != "text" and not _is_sign(token, *BEFORE_A_LABEL):
            return token.text
    return ""


def _matching(typed: str, options: Iterable[str]) -> list[str]:
    """Those that begin so, and then those that hold it."""
    typed = typed.casefold()
    holding = (option for option in options if typed in option.casefold())
    return sorted(holding, key=lambda option: not option.casefold().startswith(typed))[:MOST_OFFERS]
