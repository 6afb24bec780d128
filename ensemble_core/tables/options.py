"""What a user can tell the reader, and what the reader tells the user."""

from typing import Any, Literal

from msgspec import Struct, field, structs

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
    year_first: bool | None = None
    kinds: dict[str, Kind] = {}
    keep_rows: bool = False  # Keep totals, footnotes, repeated headers and empty rows.
    unmerged: tuple[str, ...] = ()  # Columns whose near-identical labels stay apart.
    last_row: int | None = None  # Counted as `header_row` is.

    @property
    def shape(self) -> object:
        """The options that decide which columns there are."""
        return self.sheet, self.separator, self.header_row, self.encoding

    def for_another_file(self) -> "ReadOptions":
        """One of the same kind, which will not end in the same row."""
        return structs.replace(self, last_row=None)

    def with_choices(self, **choices: Any) -> "ReadOptions":
        """Let go of what a change makes meaningless: another sheet has its own header and
        columns."""
        if "sheet" in choices:
            choices = {"header_row": None, "last_row": None, "keep_rows": False} | choices
        if choices.keys() & {"sheet", "separator", "header_row", "encoding"}:
            choices = {"kinds": {}, "unmerged": ()} | choices
        return structs.replace(self, **choices)


class Note(Struct, frozen=True):
    """One thing that was done to a table. `undo` names the reading option that reverses it.

    Cells are quoted in `quoted` alone, so that a shared file can leave them out.
    """

    summary: str
    quoted: str = ""
    column: str | None = None
    undo: Literal["keep_rows", "unmerged", "kinds", "header_row"] | None = None

    @property
    def text(self) -> str:
        text = f"{self.summary}: {self.quoted}" if self.quoted else self.summary
        return text if text.endswith((".", "?")) else f"{text}."


class Question(Struct, frozen=True):
    """A column that can be read in two ways. `option` settles it."""

    text: str
    column: str
    option: Literal["decimal", "day_first", "year_first"]

    def with_fix(self) -> str:
        fixes = {
            "decimal": 'Pass decimal="." or decimal="," (--decimal on the command line).',
            "day_first": "Pass day_first=True or False (--day-first or --month-first).",
            "year_first": "Pass year_first=True or False (--year-first or --year-last).",
        }
        return f"{self.text} {fixes[self.option]}"


class Spelling(Struct, frozen=True, omit_defaults=True):
    """How a column writes its numbers or dates, where its cells gave a clue."""

    decimal: Decimal | None = None
    day_first: bool | None = None
    year_first: bool | None = None  # As in 24/01/31.
    has_zone: bool | None = None
    has_periods: bool | None = None  # As in 2021-W05 and 2021 Q3.
    unit: str | None = None  # Such as "kg" or "%", or CLOCK.
    # A model from format version 1 reads cells as it always has: 84% is 84, and >100 is blank.
    is_version_1: bool = field(default=False, name="percent_points")


CLOCK = "h:mm:ss"  # The unit of times of day and durations, which are read as seconds.
