"""Which way a formula moves when one of its columns rises."""

from collections.abc import Callable, Iterable, Mapping

from ensemble_core.formulas.syntax import Node, parse

Sign = (
    int | None
)  # 1 or -1. Zero for no change, or for the number zero. None if it could be either.
RISING = ("log", "ln", "log10", "exp", "sqrt", "round", "floor", "year")


def slope(formulas: Mapping[str, str], name: str, column: str, signs: Mapping[str, Sign]) -> Sign:
    """Of the formula `name` in `column`. `signs` says which columns keep to one side of zero."""
    known: dict[str, tuple[Sign, Sign]] = {}

    def visit(node: Node) -> tuple[Sign, Sign]:
        if node.kind == "number":
            return 0, (float(node.value) > 0) - (float(node.value) < 0)
        if node.kind == "call":
            return _of_call(node.value, [visit(argument) for argument in node.arguments])
        return of_name(node.value) if node.kind == "column" else (0, None)

    def of_name(name: str) -> tuple[Sign, Sign]:
        if name not in known:
            own = int(name == column), signs.get(name)
            known[name] = visit(parse(formulas[name])) if name in formulas else own
        return known[name]

    return of_name(name)[0]


def _of_call(name: str, arguments: list[tuple[Sign, Sign]]) -> tuple[Sign, Sign]:
    """Each argument is its slope and its own sign, and so is the result."""
    slopes = [slope for slope, _ in arguments]
    signs = [sign for _, sign in arguments]
    rules: dict[tuple[str, ...], Callable[[], tuple[Sign, Sign]]] = {
        ("+", "min", "max", "and", "or"): lambda: (_sum(slopes), _sum(signs)),
        ("unary -",): lambda: (_times(-1, slopes[0]), _times(-1, signs[0])),
        ("-", "days"): lambda: (_sum([slopes[0], _times(-1, slopes[1])]), None),
        (">", ">="): lambda: (_sum([slopes[0], _times(-1, slopes[1])]), 1),
        ("<", "<="): lambda: (_sum([slopes[1], _times(-1, slopes[0])]), 1),
        ("not",): lambda: (_times(-1, slopes[0]), 1),
        ("abs",): lambda: (_times(signs[0], slopes[0]), 1),
        ("*", "/"): lambda: (
            _sum(
                [
                    _times(slopes[0], signs[1]),
                    _times(1 if name == "*" else -1, _times(signs[0], slopes[1])),
                ]
            ),
            _times(*signs),
        ),
        ("^",): lambda: (
            (_times(slopes[0], signs[1]), 1) if signs[0] == 1 and slopes[1] == 0 else otherwise
        ),
        ("if",): lambda: (_sum(slopes[1:]) if slopes[0] == 0 else None, _sum(signs[1:])),
        ("ifblank",): lambda: (_sum(slopes), _sum(signs)),
        ("isblank",): lambda: (0, 1),
        RISING: lambda: (slopes[0], None) if len(slopes) == 1 or name == "round" else otherwise,
    }
    otherwise = (0 if all(slope == 0 for slope in slopes) else None, None)
    return next((rule() for names, rule in rules.items() if name in names), otherwise)


def _sum(signs: Iterable[Sign]) -> Sign:
    distinct = set(signs) - {0}
    return None if len(distinct) > 1 else distinct.pop() if distinct else 0


def _times(first: Sign, second: Sign) -> Sign:
    if first == 0 or second == 0:
        return 0
    return None if first is None or second is None else first * second
