"""Write the common conditions as formulas, for people who would rather click than type."""

import datetime
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ensemble_core.formulas.syntax import Node, clauses, name_in_formula, parse, quoted

FAR = 3  # Tukey's "far out": so many interquartile ranges beyond the quartiles.
Bound = float | datetime.date | None


class Pick(NamedTuple):
    """What was clicked for one column."""

    labels: tuple[str, ...] = ()
    is_inverted: bool = False  # All but those labels.
    low: Bound = None  # At least…
    high: Bound = None  # …and under.
    word: str = ""
    is_filled: bool = False

    def conditions(self, column: str) -> list[str]:
        name = name_in_formula(column)
        found = []
        if len(self.labels) == 1:
            found.append(f"{name} {'!=' if self.is_inverted else '='} {quoted(self.labels[0])}")
        elif self.labels:
            listed = ", ".join(map(quoted, self.labels))
            found.append(f"{name} {'not in' if self.is_inverted else 'in'} ({listed})")
        for sign, bound in ((">=", self.low), ("<", self.high)):
            if isinstance(bound, datetime.date):
                found.append(f"{name} {sign} {quoted(bound.isoformat())}")
            elif bound is not None:
                found.append(f"{name} {sign} {bound:.15g}")
        if self.word:
            found.append(f"contains({name}, {quoted(self.word)})")
        if self.is_filled:
            found.append(f"not isblank({name})")
        return found


def picked(where: str, column: str) -> tuple[Pick, list[str]]:
    """What clicking could have made of a filter for one column, and its other conditions."""
    pick, others = Pick(), []
    for clause in clauses(where):
        changes = _as_clicks(parse(clause), column)
        if changes and all(getattr(pick, name) == getattr(Pick(), name) for name in changes):
            pick = pick._replace(**changes)
        else:
            others.append(clause)
    return pick, others


def _as_clicks(node: Node, column: str) -> dict[str, Any]:
    is_negated = node.is_call("not") and len(node.arguments) == 1
    node = node.arguments[0] if is_negated else node
    if not node.arguments or node.arguments[0][:2] != ("column", column):
        return {}
    kinds = {argument.kind for argument in node.arguments[1:]}
    values = tuple(argument.value for argument in node.arguments[1:])
    if node.is_call("=", "!=", "in") and kinds == {"text"}:
        return {"labels": values, "is_inverted": is_negated != node.is_call("!=")}
    if is_negated:
        return {"is_filled": True} if node.is_call("isblank") else {}
    if node.is_call("contains") and kinds == {"text"}:
        return {"word": values[0]}
    if node.is_call(">=", "<") and kinds <= {"number", "text"}:
        with suppress(ValueError):
            bound = (
                float(values[0]) if "number" in kinds else datetime.date.fromisoformat(values[0])
            )
            return {"low" if node.is_call(">=") else "high": bound}
    return {}


def fences(numbers: np.ndarray) -> tuple[float | None, float | None]:
    """Round bounds that leave out the outliers. None for a side that has none."""
    numbers = numbers[np.isfinite(numbers)]
    first, third = np.quantile(numbers, [0.25, 0.75]) if len(numbers) else (0, 0)
    if first == third:
        return None, None
    digits = 1 - int(np.floor(np.log10(third - first)))
    low = round(float(first - FAR * (third - first)), digits)
    high = round(float(third + FAR * (third - first)), digits)
    return (low if numbers.min() < low else None), (high if numbers.max() >= high else None)
