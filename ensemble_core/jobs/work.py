"""A description of work, which says nothing about where it runs."""

import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, TypeVar

import msgspec

Result = TypeVar("Result")


def key_of(*parts: object) -> str:
    """A digest of JSON-like values. Equal keys must mean equal results."""
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=lambda one: one.item())).hexdigest()


@dataclass(frozen=True)
class Shared:
    """A large argument, sent to the workers once and then named by its key."""

    key: str
    value: Any


@dataclass(frozen=True)
class Step:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    # Its library swaps the warning filters as it works, so it must not outlast its caller.
    swaps_filters: bool = False


@dataclass(frozen=True)
class Work(Generic[Result]):
    """Steps that can run in any order, and how to join their results."""

    key: str
    steps: list[Step]
    finish: Callable[[list[Any]], Result]
    is_quick: bool = False  # Someone is watching a chart, so go ahead of training.

    @staticmethod
    def single(key: str, function: Callable[..., Result], *arguments: Any) -> "Work[Result]":
        return Work(key, [Step(function, arguments)], lambda results: results[0], is_quick=True)

    @staticmethod
    def together(works: "Sequence[Work[Any]]") -> "Work[list[Any]]":
        """Several pieces of work as one, whose result lists theirs."""
        ends = list(itertools.accumulate((len(one.steps) for one in works), initial=0))

        def finish(results: list[Any]) -> list[Any]:
            return [
                one.finish(results[start:stop])
                for one, (start, stop) in zip(works, pairwise(ends), strict=True)
            ]

        steps = [step for one in works for step in one.steps]
        return Work(
            key_of([one.key for one in works]), steps, finish, all(one.is_quick for one in works)
        )
