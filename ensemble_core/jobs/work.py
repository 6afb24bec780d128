"""A description of work, which says nothing about where it runs."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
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
