"""What a user can tell the reader, and what the reader tells the user."""

from typing import Literal

from msgspec import Struct

Kind = Literal["number", "category", "date", "text"]
KINDS: tuple[Kind, ...] = ("number", "category", "date", "text")
Decimal = Literal[".", ","]


class ReadOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Overrides for the reader's guesses. None means "work it out"."""

    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # Counted from 1; 0 means that there is no header.
    sheet: str | int | None = None
    decimal: Decimal | None = None
    day_first: bool | None = None
    kinds: dict[str, Kind] = {}
    keep_rows: bool = False  # Keep totals, footnotes, repeated headers and empty rows.
    unmerged: tuple[str, ...] = ()  # Columns whose near-identical labels stay apart.


class Note(Struct, frozen=True):
    """One thing that the reader did. `undo` names the option that reverses it."""

    text: str
    column: str | None = None
    undo: Literal["keep_rows", "unmerged", "kinds", "header_row"] | None = None


class Question(Struct, frozen=True):
    """A column that can be read in two ways. `option` settles it."""

    text: str
    column: str
    option: Literal["decimal", "day_first"]

    def with_fix(self) -> str:
        fixes = {
            "decimal": 'Pass decimal="." or decimal="," (--decimal on the command line).',
            "day_first": "Pass day_first=True or False (--day-first or --month-first).",
        }
        return f"{self.text} {fixes[self.option]}"


class Spelling(Struct, frozen=True, omit_defaults=True):
    """How a column writes its numbers or dates, where its cells gave a clue."""

    decimal: Decimal | None = None
    day_first: bool | None = None
