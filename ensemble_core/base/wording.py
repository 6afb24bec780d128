"""Numbers and lists as people read them."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote a few values for a message: 'a', 'b' and 3 more."""
    quoted = [repr(shortened(value, 120)) for value in values]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted)


def counted(count: int, noun: str) -> str:
    """Say '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def showing(shown: int, total: int, noun: str, which: str = "") -> str:
    """Say ' Showing the first 10 of 25 rows.', or nothing if none is left out."""
    some = f"the {which} {shown:,}" if which else f"{shown:,}"
    return f" Showing {some} of {counted(total, noun)}." * (shown < total)


def shortened(value: object, most: int = 40) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    whole = " ".join(str(value).split())
    tail = (most - 1) // 2
    return whole if len(whole) <= most else f"{whole[: most - 1 - tail]}…{whole[-tail:]}"


def shortened_apart(values: Iterable[object], most: int = 40) -> list[str]:
    """Shorten several names. Those that would look alike show the part where they differ."""
    whole = [" ".join(str(value).split()) for value in values]
    names = [shortened(one, most) for one in whole]
    for name, count in Counter(names).items():
        alike = [at for at, one in enumerate(names) if one == name] if count > 1 else []
        letters = zip(*(whole[at] for at in alike), strict=False)
        shared = "".join(same[0] for same in takewhile(lambda at: len(set(at)) == 1, letters))
        for at in alike if len(shared) < len(whole[alike[0]] if alike else "") else ():
            rest = whole[at][shared.rfind(" ") + 1 :]
            names[at] = f"…{rest}" if len(rest) < most else f"…{rest[: most - 2]}…"
    return numbered(names)


def numbered(names: Iterable[str]) -> list[str]:
    """Tell repeats apart: a, a (2), a (3)."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def format_number(value: float) -> str:
    """Four significant digits, without an exponent for everyday sizes."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    if 1e-6 <= abs(value) < 1e-4:
        return f"{float(f'{value:.4g}'):.9f}".rstrip("0")
    return f"{value + 0.0:.4g}"


def rough(value: float, digits: int = 3) -> str:
    """A noisy number, with no more digits than it deserves."""
    value = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else format_number(value)


def signed(value: float) -> str:
    """A change, to three significant digits."""
    return ("+" if value >= 0 else "−") + format_number(float(f"{abs(value):.3g}"))


def percent(share: float) -> str:
    """Whole percentages, with a decimal only where rounding would say none or all."""
    edge = min(abs(share), abs(1 - share))
    return f"{share:.1%}" if 0.0005 <= edge < 0.0095 else f"{share:.0%}"
