"""The labels that formulas quote."""

import itertools
from collections.abc import Iterator

from ensemble_core.formulas.syntax import Node, parse

EQUALITIES = ("=", "!=", "in")


def compared_labels(text: str) -> Iterator[tuple[Node, Node]]:
    """Each label or number that is tested for equality, after whatever it is compared with."""
    for node in parse(text).walk():
        if node.is_call(*EQUALITIES):
            quotes = [one for one in node.arguments if one.kind in ("text", "number")]
            others = (one for one in node.arguments if one.columns)
            yield from itertools.product(others, quotes)


def read_as_amounts(text: str) -> set[str]:
    """The columns that it does more with than compare them with values that it quotes."""
    tree = parse(text)
    compared = {
        argument
        for node in tree.walk()
        if node.is_call(*EQUALITIES, "isblank")
        if sum(argument.kind not in ("text", "number") for argument in node.arguments) == 1
        for argument in node.arguments
    }
    return {node.value for node in tree.walk() if node.kind == "column" and node not in compared}


def searched_words(text: str) -> list[str]:
    return [node.arguments[1].value for node in parse(text).walk() if node.is_call("contains")]
