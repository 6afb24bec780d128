"""Parse a formula into a tree, and write names and labels as a formula spells them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import shortened

MOST_CHARACTERS = 2000
MOST_DEPTH = 100
TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w))
    |(?P<word>\w+)
    |(?P<column>\[(?:[^\]]|\]\])*\])
    |(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*"|‘[^’]*’|“[^”]*”)
    |(?P<sign>\*\*|<=|>=|<>|!=|==|\S)""",
    re.VERBOSE,
)
SYNONYMS = {"**": "^", "==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", ";": ","} | {
    "×": "*",
    "÷": "/",
    "−": "-",
    "–": "-",
}
CONSTANTS = ("true", "false", "blank")
KEYWORDS = ("and", "or", "not", "in", *CONSTANTS)
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
OR, AND, NOT, COMPARISON, SUM, PRODUCT, NEGATION, POWER = range(1, 9)
PRECEDENCE = {"or": OR, "and": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}
PRECEDENCE |= dict.fromkeys([*COMPARISONS, "in", "not"], COMPARISON)
ADVICE = {
    "[": "This [ is never closed. End the column's name with ].",
    **dict.fromkeys("'\"‘“", "This quote is never closed."),
    "&": "Write 'and' in place of &.",
    "|": "Write 'or' in place of |.",
    "%": "Write 0.05 for 5%, or mod(a, b) for a remainder.",
    "`": "Put a column's name in square brackets.",
}


class Node(NamedTuple):
    """An operator is a call too. `start` and `end` are its place in the text."""

    kind: Literal["number", "text", "column", "call"]
    value: str
    arguments: tuple["Node", ...]
    start: int
    end: int
    depth: int = 1

    def walk(self) -> Iterator["Node"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class FormulaError(InputError):
    """A mistake at some place in a formula. `fix` is the text that probably belongs there."""

    def __init__(self, message: str, start: int = 0, end: int = 0, fix: str = "") -> None:
        super().__init__(message)
        self.start = start
        self.end = end
        self.fix = fix

    @classmethod
    def at(cls, place: Node | Token, message: str, fix: str = "") -> "FormulaError":
        return cls(message, place.start, place.end, fix)


def tokens_of(text: str) -> Iterator[Token]:
    for match in TOKEN.finditer(text):
        kind, written = str(match.lastgroup), match.group()
        if kind == "word" and written.lower() in KEYWORDS:
            kind, written = "sign", written.lower()
        elif kind == "sign":
            written = SYNONYMS.get(written, written)
        elif kind in ("column", "text"):
            written = written[1:-1].replace(2 * written[-1], written[-1])
        yield Token(kind, written, *match.span())


@lru_cache(512)
def parse(text: str) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(
            f"A formula has at most {MOST_CHARACTERS:,} characters. Split it into several.",
            MOST_CHARACTERS,
            len(text),
        )
    parser = _Parser(text)
    _refuse_commas_in_numbers(text, parser.tokens)
    parser.accept("=")  # As a spreadsheet's begins.
    tree = parser.expression(0)
    if parser.next.kind != "end":
        raise parser.unexpected("an operator such as +")
    return tree


def _refuse_commas_in_numbers(text: str, tokens: list[Token]) -> None:
    """1,5 and 1,000 are two numbers each, unless the formula's other separators say otherwise."""
    commas = [token for token in tokens if (token.kind, token.text) == ("sign", ",")]
    has_semicolons = any(text[comma.start] == ";" for comma in commas)
    has_spaces = any(text[comma.end : comma.end + 1] == " " for comma in commas)
    for left, right in zip(tokens, tokens[2:], strict=False):
        if left.kind == right.kind == "number" and text[left.end : right.start] == ",":
            is_group = len(right.text.split(".")[0]) == 3 and (has_spaces or right.text[0] == "0")
            if has_semicolons or is_group:
                message = (
                    "Write a number with no comma, as in 1500 or 1.5. Between two, add a space."
                )
                raise FormulaError(message, left.start, right.end)


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [*tokens_of(text), Token("end", "", len(text), len(text))]
        self.position = 0
        self.nesting = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    @property
    def last(self) -> Token:
        return self.tokens[self.position - 1]

    @property
    def sign(self) -> str:
        return self.next.text if self.next.kind == "sign" else ""

    def accept(self, sign: str) -> bool:
        is_next = self.sign == sign
        self.position += is_next
        return is_next

    def expect(self, sign: str, wanted: str) -> None:
        if not self.accept(sign):
            raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.next
        if token.kind == "end":
            return FormulaError.at(token, f"The formula ends too soon. It needs {wanted}.")
        if self.sign in ADVICE:
            return FormulaError.at(token, ADVICE[self.sign])
        if self.position and self.last.kind == "word" and token.kind in ("word", "number"):
            return self._unbracketed_name()
        written = shortened(self.text[token.start : token.end], 30)
        return FormulaError.at(token, f"Expected {wanted}, but found {written}")

    def _unbracketed_name(self) -> FormulaError:
        start = self.last.start
        while self.next.kind in ("word", "number"):
            self.position += 1
        name = self.text[start : self.last.end]
        message = f"Words with spaces go in brackets if they name a column: [{shortened(name)}]."
        return FormulaError(f"{message} A label goes in quotes.", start, self.last.end, f"[{name}]")

    def call(self, name: str, arguments: Iterable[Node], start: int) -> Node:
        arguments = tuple(arguments)
        depth = 1 + max((argument.depth for argument in arguments), default=0)
        self.require_depth(depth)
        return Node("call", name, arguments, start, self.last.end, depth)

    def require_depth(self, depth: int) -> None:
        if depth > MOST_DEPTH:
            message = f"A formula is at most {MOST_DEPTH} steps deep. Split it into several."
            raise FormulaError.at(self.last, message)

    def expression(self, floor: int) -> Node:
        """As far as its operators bind more tightly than `floor`."""
        self.nesting += 1
        self.require_depth(self.nesting)
        left = self.operand()
        has_compared = False
        while (precedence := PRECEDENCE.get(self.sign, 0)) > floor:
            if has_compared and precedence == COMPARISON:
                message = "Compare two things at a time, as in 1 < x and x < 5."
                raise FormulaError.at(self.next, message)
            has_compared = precedence == COMPARISON
            left = self.operation(left, precedence)
        self.nesting -= 1
        return left

    def operation(self, left: Node, precedence: int) -> Node:
        sign = self.sign
        self.position += 1
        if sign not in ("in", "not"):
            right = self.expression(PRODUCT if sign == "^" else precedence)
            return self.call(sign, (left, right), left.start)
        if sign == "not":
            self.expect("in", "'in'")
        self.expect("(", "a list in round brackets, such as ('a', 'b')")
        found = self.call("in", (left, *self.arguments()), left.start)
        return found if sign == "in" else self.call("not", [found], left.start)

    def operand(self) -> Node:
        token, sign = self.next, self.sign
        if token.kind == "end" or (sign and sign not in ("(", "+", "-", *KEYWORDS)):
            raise self.unexpected("a column, a number or a label")
        self.position += 1
        if token.kind in ("number", "text", "column"):
            return Node(token.kind, token.text, (), token.start, token.end)  # type: ignore[arg-type]
        if sign == "(":
            inner = self.expression(0)
            self.expect(")", "a closing )")
            return inner._replace(start=token.start, end=self.last.end)
        if sign == "not":
            return self.call("not", [self.expression(NOT)], token.start)
        if sign in ("+", "-"):
            return self.signed(token)
        if sign != "in" and self.accept("("):
            return self.call(token.text.lower(), self.arguments(), token.start)
        if sign in CONSTANTS:
            return self.call(sign, (), token.start)
        if sign:
            self.position -= 1
            raise self.unexpected("a column, a number or a label")
        return Node("column", token.text, (), token.start, token.end)

    def signed(self, token: Token) -> Node:
        inner = self.expression(NEGATION)
        if token.text == "+":
            return inner._replace(start=token.start)
        if inner.kind == "number" and not inner.value.startswith("-"):
            return inner._replace(value=f"-{inner.value}", start=token.start)
        return self.call("unary -", [inner], token.start)

    def arguments(self) -> list[Node]:
        """After an opening bracket."""
        if self.accept(")"):
            return []
        found = [self.expression(0)]
        while self.accept(","):
            found.append(self.expression(0))
        self.expect(")", "a comma or a closing )")
        return found


def name_in_formula(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in KEYWORDS
    return name if is_plain else f"[{name.replace(']', ']]')}]"


def quoted(label: str) -> str:
    return "'" + label.replace("'", "''") + "'"


def rewritten(text: str, replacements: Mapping[Node, str]) -> str:
    """`text`, with other text in place of some leaves of its tree."""
    for node in sorted(replacements, key=lambda node: -node.start):
        text = text[: node.start] + replacements[node] + text[node.end :]
    return text


def with_column_renamed(text: str, old: str, new: str) -> str:
    uses = (node for node in parse(text).walk() if node.kind == "column" and node.value == old)
    return rewritten(text, dict.fromkeys(uses, name_in_formula(new)))


def clauses(text: str) -> list[str]:
    """The conditions that must all hold."""

    def split(node: Node) -> Iterator[str]:
        if node.is_call("and") and node.arguments:
            for argument in node.arguments:
                yield from split(argument)
        else:
            yield text[node.start : node.end]

    return list(split(parse(text))) if text.strip() else []


def all_of(conditions: Iterable[str]) -> str:
    def bracketed(text: str) -> str:
        is_loose = parse(f"{text} and true").is_call("or")
        return f"({text})" if is_loose else text

    conditions = list(conditions)
    return " and ".join(map(bracketed, conditions) if len(conditions) > 1 else conditions)
