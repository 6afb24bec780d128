"""The operators and functions. Each row stands alone, and a blank number stays blank."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_core.formulas import words
from ensemble_core.formulas.values import (
    FIRST_DAY,
    LAST_DAY,
    MismatchError,
    Type,
    Values,
    as_dates,
    as_words,
    common_type,
    dates_of,
    within,
)

MANY = 1000


@dataclass
class Context:
    """What one evaluation knows beyond the values, and what it finds."""

    answers: words.Answers = field(default_factory=dict)
    zero_divisors: list[np.ndarray] = field(default_factory=list)  # Masks over the rows.

    def numbers(self, values: Values) -> np.ndarray:
        if values.type in ("number", "condition", "blank"):
            return values.data.astype(float, copy=False)
        if values.is_flag:
            return words.ask(words.TRUTH, values, self.answers)
        if values.type == "words" and values.literal is not None:
            number = pd.to_numeric(values.literal.strip() or "nan", errors="coerce")
            if np.isfinite(number) or words.is_blank(values)[0]:
                return np.array([float(number)])
        raise MismatchError(values, "number")

    def conditions(self, values: Values) -> np.ndarray:
        """A number is true unless it is zero or blank."""
        if values.type == "condition":
            return values.data
        if values.type == "date" or (values.type == "words" and not values.is_flag):
            raise MismatchError(values, "condition")
        return np.asarray(np.abs(self.numbers(values)) > 0)

    def scales(self, parts: Sequence[Values]) -> tuple[Type, list[np.ndarray]]:
        """All as dates, or all as numbers."""
        if common_type(parts) != "date":
            return "number", [self.numbers(part) for part in parts]
        return "date", [np.full(1, np.nan) if _is_blank_literal(p) else as_dates(p) for p in parts]


class Function(NamedTuple):
    apply: Callable[..., Values]  # Takes the context, and then the arguments.
    fewest: int = 1
    most: int = 1
    usage: str = ""  # Only for those that are offered by name.


def _number(data: np.ndarray) -> Values:
    return Values("number", data)


def _condition(data: np.ndarray) -> Values:
    return Values("condition", data)


def _on_numbers(compute: Callable[..., np.ndarray]) -> Callable[..., Values]:
    return lambda context, *parts: _number(compute(*map(context.numbers, parts)))


def _finite(numbers: np.ndarray) -> np.ndarray:
    return within(numbers, -np.finfo(float).max, np.finfo(float).max)


def _add(context: Context, left: Values, right: Values) -> Values:
    if "date" not in (left.type, right.type):
        return _number(context.numbers(left) + context.numbers(right))
    date, days = (left, right) if left.type == "date" else (right, left)
    return Values("date", within(date.data + context.numbers(days), FIRST_DAY, LAST_DAY))


def _subtract(context: Context, left: Values, right: Values) -> Values:
    if left.type == "date" and right.type in ("number", "condition"):
        return _add(context, left, _number(-context.numbers(right)))
    return _number(np.subtract(*context.scales([left, right])[1]))


def _divide(compute: np.ufunc, context: Context, left: Values, right: Values) -> Values:
    top, bottom = context.numbers(left), context.numbers(right)
    found = compute(top, bottom)
    if (is_zero := bottom == 0).any():
        is_zero = np.broadcast_to(is_zero, found.shape)
        found[is_zero] = np.nan
        context.zero_divisors.append(is_zero)
    return _number(found)


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if len(exponent) == 1 and abs(exponent[0]) > 0:
        return _finite(base ** float(exponent[0]))
    return np.where(np.isnan(base) | np.isnan(exponent), np.nan, _finite(base**exponent))


def _round(numbers: np.ndarray, digits: np.ndarray | None = None) -> np.ndarray:
    """Halves go away from zero, as in a spreadsheet, where 1.005 is a half too."""
    scale = 1.0 if digits is None else 10.0 ** np.clip(np.trunc(digits), -30, 30)
    scaled = np.abs(numbers) * scale
    whole = np.floor(scaled * (1 + 4e-16) + 0.5)
    return np.where(scaled > 1e15, numbers, np.copysign(whole, numbers) / scale + 0.0)


def _is_blank_literal(values: Values) -> bool:
    is_label = values.type == "words" and values.literal is not None
    return values.type == "blank" or (is_label and bool(words.is_blank(values)[0]))


def _is_blank(values: Values) -> np.ndarray:
    return words.is_blank(values) if values.type == "words" else np.isnan(values.data)


def _is_in(context: Context, values: Values, *options: Values) -> Values:
    """A blank equals only a blank that the formula itself writes."""
    if len(options) == 1 and (values.literal is not None or values.type == "blank"):
        values, options = options[0], (values,)
    blanks = [_is_blank(values)] if any(map(_is_blank_literal, options)) else []
    options = tuple(option for option in options if not _is_blank_literal(option))
    parts = (values, *options)
    if not options:
        matches = []
    elif common_type(parts) == "words" and not all(part.is_flag for part in parts):
        matches = [words.equals_any(as_words(values), [as_words(option) for option in options])]
    else:
        own, *others = context.scales(parts)[1]
        matches = [own == other for other in others]
    return _condition(reduce(np.logical_or, [*blanks, *matches]))


def _differs(context: Context, left: Values, right: Values) -> Values:
    return _condition(~_is_in(context, left, right).data)


def _compare(compare: Callable[..., np.ndarray], context: Context, *parts: Values) -> Values:
    return _condition(compare(*context.scales(parts)[1]))


def _combine(combine: np.ufunc, context: Context, *parts: Values) -> Values:
    return _condition(reduce(combine, map(context.conditions, parts)))


def _extreme(choose: np.ufunc, context: Context, *parts: Values) -> Values:
    type_, scales = context.scales(parts)
    return Values(type_, reduce(choose, scales))


def _choose(context: Context, is_first: np.ndarray, first: Values, second: Values) -> Values:
    type_ = common_type([first, second])
    if type_ == "words":
        return words.chosen(is_first, as_words(first), as_words(second))
    if first.type == second.type == "condition":
        return _condition(np.where(is_first, first.data, second.data))
    type_, scales = context.scales([first, second])
    return Values(type_, np.where(is_first, *scales))


def _if(context: Context, condition: Values, first: Values, second: Values) -> Values:
    return _choose(context, context.conditions(condition), first, second)


def _if_blank(context: Context, values: Values, other: Values) -> Values:
    return _choose(context, ~_is_blank(values), values, other)


def _date_part(part: Callable[[pd.DatetimeIndex], object], _: Context, dates: Values) -> Values:
    found = pd.Series(part(pd.DatetimeIndex(dates_of(as_dates(dates)))))
    return _number(found.to_numpy(float, na_value=np.nan))


def _date(context: Context, *parts: Values) -> Values:
    """A month or a day past its end carries over, as in a spreadsheet."""
    year, month, day = (np.trunc(context.numbers(part)) for part in parts)
    months = within(12 * (year - 1970) + month - 1, -1e6, 1e6)
    first = np.nan_to_num(months).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return Values("date", within(first + 0 * months + day - 1, FIRST_DAY, LAST_DAY))


def _length(context: Context, text: Values) -> Values:
    return _number(words.ask(words.LENGTH, as_words(text), context.answers))


def _contains(context: Context, text: Values, word: Values) -> Values:
    question = words.CONTAINS + str(word.literal)
    return _condition(words.ask(question, as_words(text), context.answers) == 1)


def _logarithm(numbers: np.ndarray, base: np.ndarray | None = None) -> np.ndarray:
    found = _finite(np.log(numbers))
    return found if base is None else _finite(found / _finite(np.log(base)))


ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
DATE_PARTS: dict[str, Callable[[pd.DatetimeIndex], object]] = {
    **{name: operator.attrgetter(name) for name in ("year", "quarter", "month", "day", "hour")},
    "week": lambda dates: dates.isocalendar().week,
    "weekday": lambda dates: dates.day_of_week + 1,
}
FUNCTIONS: dict[str, Function] = {
    "+": Function(_add, 2, 2),
    "-": Function(_subtract, 2, 2),
    "*": Function(_on_numbers(np.multiply), 2, 2),
    "/": Function(partial(_divide, np.divide), 2, 2),
    "^": Function(_on_numbers(_power), 2, 2),
    "unary -": Function(_on_numbers(np.negative)),
    "=": Function(_is_in, 2, 2),
    "!=": Function(_differs, 2, 2),
    **{sign: Function(partial(_compare, compare), 2, 2) for sign, compare in ORDERS.items()},
    "in": Function(_is_in, 2, MANY),
    "and": Function(partial(_combine, np.logical_and), 1, MANY),
    "or": Function(partial(_combine, np.logical_or), 1, MANY),
    "not": Function(lambda context, values: _condition(~context.conditions(values))),
    "true": Function(lambda _: _condition(np.ones(1, bool)), 0, 0),
    "false": Function(lambda _: _condition(np.zeros(1, bool)), 0, 0),
    "blank": Function(lambda _: Values("blank", np.full(1, np.nan)), 0, 0),
    "if": Function(_if, 3, 3, "if(condition, then, otherwise)"),
    "min": Function(partial(_extreme, np.fmin), 2, MANY, "min(a, b, …)"),
    "max": Function(partial(_extreme, np.fmax), 2, MANY, "max(a, b, …)"),
    "abs": Function(_on_numbers(np.abs), usage="abs(number)"),
    "log": Function(_on_numbers(_logarithm), 1, 2, "log(number)"),
    "ln": Function(_on_numbers(_logarithm), usage="ln(number)"),
    "log10": Function(_on_numbers(lambda x: _finite(np.log10(x))), usage="log10(number)"),
    "exp": Function(_on_numbers(lambda x: _finite(np.exp(x))), usage="exp(number)"),
    "sqrt": Function(_on_numbers(np.sqrt), usage="sqrt(number)"),
    "round": Function(_on_numbers(_round), 1, 2, "round(number, digits)"),
    "floor": Function(_on_numbers(np.floor), usage="floor(number)"),
    "mod": Function(partial(_divide, np.mod), 2, 2, "mod(number, divisor)"),
    "isblank": Function(lambda _, values: _condition(_is_blank(values)), usage="isblank(column)"),
    "ifblank": Function(_if_blank, 2, 2, "ifblank(column, instead)"),
    "days": Function(
        lambda _, end, start: _number(as_dates(end) - as_dates(start)), 2, 2, "days(end, start)"
    ),
    "date": Function(_date, 3, 3, "date(year, month, day)"),
    **{
        name: Function(partial(_date_part, part), usage=f"{name}(date)")
        for name, part in DATE_PARTS.items()
    },
    "len": Function(_length, usage="len(text)"),
    "contains": Function(_contains, 2, 2, "contains(text, 'word')"),
}
NAMED = {name: function.usage for name, function in FUNCTIONS.items() if function.usage}
