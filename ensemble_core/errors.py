"""The one error that a user can put right, and the wording that messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something is wrong with a file or a choice. The message names the cause and the fix."""


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote a few values for a message: 'a', 'b' and 3 more."""
    quoted = [repr(shortened(value, 120)) for value in values]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted)


def counted(count: int, noun: str) -> str:
    """Say '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(value: object, most: int = 40) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    whole = " ".join(str(value).split())
    tail = (most - 1) // 2
    return whole if len(whole) <= most else f"{whole[: most - 1 - tail]}…{whole[-tail:]}"
