"""Work out a formula for some rows, or point at its mistake."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble_core.base.wording import shortened
from ensemble_core.formulas.functions import FUNCTIONS, NAMED, Context
from ensemble_core.formulas.syntax import FormulaError, Node, name_in_formula, parse, quoted
from ensemble_core.formulas.values import IN_WORDS, LARGEST, MismatchError, Values, within
from ensemble_core.formulas.words import Answers

MOST_FORMULAS = 50
BLOCK_ROWS = 32_768  # Every step's result then stays in the processor's cache.


class Result(NamedTuple):
    values: Values
    zero_divisions: int  # The rows that are blank because they divide by zero.


def evaluate(
    text: str, columns: Mapping[str, Values], rows: int, answers: Answers | None = None
) -> Result:
    """`columns` has at least those that the formula reads."""
    tree = parse(text)
    read = {name: columns[name] for name in tree.columns}
    has_words = any(values.type == "words" for values in read.values())
    has_words = has_words or any(node.kind == "text" for node in tree.walk())
    step = max(rows, 1) if has_words else BLOCK_ROWS  # Labels are looked up once.
    data, zero_divisions = np.empty(0), 0
    for start in range(0, max(rows, 1), step):
        part = slice(start, start + step)
        context = Context(answers or {})
        block = {name: _block(values, part) for name, values in read.items()}
        with np.errstate(all="ignore"):
            found = _values_of(tree, text, block, context)
        if not start:
            data = np.empty(rows, found.data.dtype)
        data[part] = within(found.data, -LARGEST, LARGEST) if data.dtype == float else found.data
        if context.zero_divisors and data.dtype == float:
            masks = np.broadcast_arrays(data[part], *context.zero_divisors)
            zero_divisions += int(np.sum(np.isnan(masks[0]) & np.any(masks[1:], axis=0)))
    type_ = "number" if found.type == "blank" else found.type
    return Result(replace(found, type=type_, data=data, literal=None), zero_divisions)


def _block(values: Values, part: slice) -> Values:
    data = values.data[part]
    if values.type == "number":
        data = within(data, -LARGEST, LARGEST) if data.dtype == float else data.astype(float)
    return replace(values, data=data)


def _values_of(node: Node, text: str, columns: Mapping[str, Values], context: Context) -> Values:
    if node.kind == "column":
        return columns[node.value]
    if node.kind != "call":
        return (Values.of_label if node.kind == "text" else Values.of_number)(node.value)
    _check_call(node)
    arguments = [_values_of(argument, text, columns, context) for argument in node.arguments]
    try:
        return FUNCTIONS[node.value].apply(context, *arguments)
    except MismatchError as error:
        pairs = zip(node.arguments, arguments, strict=True)
        place = next((argument for argument, values in pairs if values is error.values), node)
        raise FormulaError.at(place, _mismatch(text[place.start : place.end], error)) from None


def _check_call(node: Node) -> None:
    name = node.value
    if name not in FUNCTIONS:
        near = nearest(name, NAMED)
        advice = f"Did you mean {near}?" if near else f"There are {', '.join(NAMED)}."
        message = f"There is no function '{shortened(name)}'. {advice}"
        raise FormulaError.at(node, message)
    function = FUNCTIONS[name]
    is_right = function.fewest <= len(node.arguments) <= function.most
    if name == "contains":
        is_right = is_right and node.arguments[1].kind == "text"
    if not is_right:
        usage = function.usage or {"in": "column in ('a', 'b')"}.get(name)
        raise FormulaError.at(node, f"Write it as {usage}." if usage else f"'{name}' is misused.")


def _mismatch(written: str, error: MismatchError) -> str:
    values, wanted = error.values, error.wanted
    advice = ""
    if values.literal is not None:
        advice = " Write a date as '2024-01-31'." * (wanted == "date")
    elif values.type == "words":
        advice = " Compare it with a label in quotes, or change its kind."
    elif wanted == "date":
        advice = " Make one with date(year, month, day). A time of day is a number of seconds."
    elif values.type == "date":
        advice = " Use a part of it, such as year(…), or the days between two dates."
    what = IN_WORDS[values.type]
    return f"{shortened(written)} is {what}, but must be {IN_WORDS[wanted]} here.{advice}"


def nearest(name: str, names: Iterable[str]) -> str | None:
    def key(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))[:100]

    by_key = {key(other): other for other in names}
    close = difflib.get_close_matches(key(name), by_key, 1, 0.6)
    return by_key[close[0]] if close else None


def require_columns(text: str, names: Collection[str]) -> None:
    for node in parse(text).walk():
        if node.kind == "column" and node.value not in names:
            near = nearest(node.value, names)
            fix = name_in_formula(near) if near is not None else ""
            advice = f"Did you mean {fix}?" if fix else ""
            if text[node.start] != "[" and not fix:
                advice = f"A label goes in quotes: {quoted(shortened(node.value))}."
            message = f"There is no column '{shortened(node.value)}'. {advice}"
            raise FormulaError.at(node, message.strip(), fix)


def in_order(formulas: Mapping[str, str], names: Iterable[str]) -> list[str]:
    """The formulas that it takes to have these columns, each after those that it reads."""
    found: dict[str, None] = {}

    def visit(name: str, path: tuple[str, ...]) -> None:
        if name in path:
            raise FormulaError(f"'{shortened(name)}' is worked out from itself.")
        if name in formulas and name not in found:
            for source in parse(formulas[name]).columns:
                visit(source, (*path, name))
            found[name] = None

    for name in names:
        visit(name, ())
    return list(found)


def sources(formulas: Mapping[str, str], names: Iterable[str]) -> list[str]:
    """The table's own columns that these come from."""
    names = list(names)
    read = (
        source for name in in_order(formulas, names) for source in parse(formulas[name]).columns
    )
    return [name for name in dict.fromkeys([*names, *read]) if name not in formulas]
