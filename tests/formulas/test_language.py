"""The evaluator against pandas, and the parser against anything at all."""

import operator
import random

import numpy as np
import pandas as pd
import pytest

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.formula_columns import Calculator, as_column
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas import evaluation, syntax
from ensemble_core.formulas.completion import offers
from ensemble_core.formulas.conditions import Pick, fences, picked
from ensemble_core.formulas.directions import slope
from ensemble_core.formulas.functions import FUNCTIONS
from ensemble_core.formulas.syntax import FormulaError

ROWS = 120


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "a": rng.normal(size=ROWS),
            "Year Built": rng.integers(-3, 4, ROWS),
            "odd]name": rng.integers(0, 5, ROWS) / 2,
            "kind": pd.Categorical(rng.choice(["red", "green", "it's"], ROWS)),
            "other": pd.Categorical(rng.choice(["red", "blue"], ROWS)),
            "flag": pd.Categorical(rng.choice(["Yes", "No"], ROWS)),
            "day": pd.Timestamp("2019-12-20") + pd.to_timedelta(rng.integers(0, 20000, ROWS), "h"),
            "end": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 300, ROWS), "D"),
        }
    )
    for name in table.columns.drop("Year Built"):
        table[name] = table[name].where(rng.random(ROWS) > 0.1)
    return table


TABLE = make_table()


def value_of(text, table=TABLE):
    return as_column(Calculator(table, Setup("y")).evaluate(text).values)


def number(rng, depth):
    """A formula, and what pandas makes of it."""
    if depth == 0:
        name = rng.choice(["a", "Year Built", "odd]name", None])
        constant = rng.choice([0, 2, -1.5])
        if name is None:
            return f"({constant})", pd.Series(float(constant), TABLE.index)
        return syntax.name_in_formula(name), TABLE[name].astype(float)
    (x, left), (y, right) = number(rng, depth - 1), number(rng, rng.randrange(depth))
    test, holds = condition(rng, depth - 1)
    part = rng.choice(["year", "quarter", "month", "day", "hour"])
    both = pd.concat([left, right], axis=1)
    text, found = rng.choice(
        [
            (f"({x} + {y})", lambda: left + right),
            (f"({x} - {y})", lambda: left - right),
            (f"({x} * {y})", lambda: left * right),
            (f"({x} / {y})", lambda: left / right.where(right != 0)),
            (f"mod({x}, {y})", lambda: left % right.where(right != 0)),
            (f"(-{x} ^ 2)", lambda: -(left**2)),
            (f"min({x}, {y})", lambda: both.min(axis=1)),
            (f"MAX({x}; {y})", lambda: both.max(axis=1)),
            (f"abs({x})", left.abs),
            (f"log({x})", lambda: np.log(left.where(left > 0))),
            (f"ifblank({x}, {y})", lambda: left.fillna(right)),
            (f"if({test}, {x}, {y})", lambda: left.where(holds, right)),
            (f"if({test}, blank, {y})", lambda: right.mask(holds)),
            (f"({test} * {x})", lambda: holds * left),
            (f"{part}(day)", lambda: getattr(TABLE["day"].dt, part).astype(float)),
            ("weekday(day)", lambda: TABLE["day"].dt.day_of_week + 1.0),
            ("week(day)", lambda: TABLE["day"].dt.isocalendar().week.astype(float)),
            ("round(days(end, day) * 24)", lambda: (TABLE.end - TABLE.day) / pd.Timedelta("1h")),
            ("len(kind)", lambda: TABLE["kind"].astype("str").str.len().astype(float)),
        ]
    )
    return text, found()


def condition(rng, depth):
    kind, other = TABLE["kind"].astype("str"), TABLE["other"].astype("str")
    if depth == 0:
        return rng.choice(
            [
                ("(kind = 'it''s')", kind == "it's"),
                ('(kind <> "RED")', kind != "red"),
                ("(kind = other)", kind == other),
                ("(kind not in ('red', 'green'))", ~kind.isin(["red", "green"])),
                ("([Year Built] in (-1, 2))", TABLE["Year Built"].isin([-1, 2])),
                ("contains(kind, 'RE')", kind.str.contains("re")),
                ("isblank(other)", other.isna()),
                ("(a = blank)", TABLE["a"].isna()),
                ("(flag = true)", TABLE["flag"] == "Yes"),
                ("(flag and true)", TABLE["flag"] == "Yes"),
                ("(day >= '2021-02-03')", TABLE["day"] >= "2021-02-03"),
                ("(ifblank(kind, other) = 'red')", kind.fillna(other) == "red"),
            ]
        )
    (x, left), (y, right) = number(rng, depth - 1), number(rng, depth - 1)
    (p, first), (q, second) = condition(rng, depth - 1), condition(rng, depth - 1)
    signs = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "!=": "ne"}
    sign = rng.choice(list(signs))
    return rng.choice(
        [
            (f"({x} {sign} {y})", getattr(operator, signs[sign])(left, right)),
            (f"({p} or not {q} and {p})", first | (~second & first)),
            (f"(not {p} and {q})", ~first & second),
            (f"OR({p}, {q})", first | second),
        ]
    )


@pytest.mark.parametrize("make", [number, condition])
def test_generated_formulas_agree_with_pandas(make, monkeypatch):
    monkeypatch.setattr(evaluation, "BLOCK_ROWS", 50)
    rng = random.Random(0)
    for _ in range(120):
        text, expected = make(rng, rng.randrange(1, 4))
        np.testing.assert_allclose(value_of(text), expected.astype(float), 1e-12, err_msg=text)


def test_operators_bind_as_in_python():
    rng = random.Random(1)
    for _ in range(200):
        terms = [rng.choice(["", "-"]) + str(rng.randrange(1, 4)) + ".0" for _ in range(4)]
        signs = rng.sample(["+", "-", "*", "/", "**", "-", "/"], 3)
        text = " ".join(part for pair in zip(terms, [*signs, ""], strict=True) for part in pair)
        assert value_of(text)[0] == pytest.approx(eval(text)), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=round(2.5)", 3),
        ("round(-0.5)", -1),
        ("round(1.005, 2)", 1.01),
        ("round(1250, -2)", 1300),
        ("log(8, 2)", 3),
        ("date(2024, 3, 1) - date(2024, 2, 1)", 29),
        ("day(date(2023, 14, 0))", 31),
        ("year(date(2020, 12, 31) + 1)", 2021),
        ("days('2024-01-31', '2024-01-01')", 30),
        ("3 × 4 − 2", 10),
        ("if(2>1,100,200)", 100),
        ("blank ^ 0", np.nan),
        ("1e30 * 1e30", np.nan),
    ],
)
def test_known_values(text, expected):
    assert value_of(text)[0] == pytest.approx(expected, nan_ok=True)


def test_case_counts_only_where_it_tells_labels_apart():
    table = pd.DataFrame({"code": ["a", "A", "b"], "town": ["Ames", "NA", None]})
    assert value_of("code = 'a'", table).tolist() == [1, 0, 0]
    assert value_of("town = 'ames '", table).tolist() == [1, 0, 0]
    assert value_of("town = 'NA'", table).tolist() == [0, 1, 1]


def test_divisions_by_zero_are_counted_where_they_leave_a_blank():
    calculator = Calculator(TABLE, Setup("y"))
    zeros = (TABLE["Year Built"] == 0).sum()
    assert calculator.evaluate("1 / [Year Built]").zero_divisions == zeros
    assert calculator.evaluate("if([Year Built] = 0, 0, 1 / [Year Built])").zero_divisions == 0


@pytest.mark.parametrize(
    ("text", "place", "says"),
    [
        ("a + [Year Bilt]", "[Year Bilt]", "Did you mean [Year Built]?"),
        ("a - Year Built", "Year Built", "[Year Built]"),
        ("kind = purple", "purple", "in quotes"),
        ("a + kind * 2", "kind", "must be a number"),
        ("sqr(a)", "sqr(a)", "Did you mean sqrt?"),
        ("if(a > 0, 1)", "if(a > 0, 1)", "if(condition, then, otherwise)"),
        ("0 < a < 1", "<", "two things at a time"),
        ("day > '31/01/2020'", "'31/01/2020'", "2024-01-31"),
        ("min(a; 1,5)", "1,5", "no comma"),
        ("min(a, 1,500)", "1,500", "no comma"),
        ("(a + 1", "", "closing )"),
        ("__import__('os').system('x')", ".", "Expected an operator"),
    ],
)
def test_a_mistake_is_pointed_at(text, place, says):
    with pytest.raises(FormulaError) as caught:
        value_of(text)
    assert text[caught.value.start : caught.value.end] == place
    assert says in str(caught.value)


@pytest.mark.parametrize(
    "text", ["(" * 999, "-" * 1999, "a+" * 900 + "a", "not " * 400, "1" * 2001]
)
def test_length_and_depth_are_limited(text):
    with pytest.raises(FormulaError, match="at most"):
        value_of(text)


def test_any_text_gives_values_or_a_mistake():
    rng = random.Random(2)
    leaves = [*map(syntax.name_in_formula, TABLE), "1", "-1e400", "'red'", "''", "'no'", "blank"]
    leaves += ["'2020-01-01'", "'2020-13-45'", "'7'", "true", "1e20"]
    pieces = [*leaves, *FUNCTIONS, *"()[]'\",.%²\x00😀\n", "in", "(", ")", "٣"]

    def tree(depth):
        name = rng.choice(list(FUNCTIONS))
        parts = [tree(depth - 1) for _ in range(min(3, FUNCTIONS[name].most) if depth else 0)]
        if len(parts) > 1 and name in syntax.PRECEDENCE:
            return f"({parts[0]} {name} ({parts[1]}))"
        return f"{name}({', '.join(parts)})" if depth else rng.choice(leaves)

    worked = 0
    for turn in range(4000):
        soup = rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randrange(8)))
        text = tree(rng.randrange(1, 3)) if turn % 2 else soup
        offers(text, rng.randrange(len(text) + 1), list(TABLE), lambda _: ["red"])
        try:
            column = value_of(text)
        except InputError as error:
            assert 0 <= error.start <= error.end <= len(text), text
        else:
            assert len(column) == ROWS and not (column.dtype == float and np.isinf(column).any())
            worked += 1
    assert worked > 300


def test_a_known_slope_holds_on_generated_formulas():
    rng = random.Random(3)
    known = 0
    for _ in range(150):
        text, before = number(rng, rng.randrange(1, 3))
        if way := slope({"f": text}, "f", "a", {"odd]name": 1}):
            after = value_of(text, TABLE.assign(a=TABLE["a"] + 0.7))
            assert not (way * (after - before) < -1e-12).any(), text
            known += 1
    assert known > 15


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("a + [year", "a + [Year Built]"),
        ("a + year b", "a + [Year Built]"),
        ("kind in ('red', 'it", "kind in ('red', 'it''s'"),
        ("1 + sq", "1 + sqrt("),
    ],
)
def test_names_and_labels_complete(typed, completed):
    first = offers(typed, len(typed), list(TABLE), lambda name: TABLE[name].cat.categories)[0]
    assert typed[: first.start] + first.text + typed[first.end :] == completed


def test_clicked_conditions_mean_what_they_say():
    pick = Pick(("it's", "red"), is_inverted=True, is_filled=True)
    where = syntax.all_of([*pick.conditions("kind"), "a > 1 or a < 0"])
    expected = (TABLE["kind"] == "green") & ((TABLE["a"] > 1) | (TABLE["a"] < 0))
    assert value_of(where).tolist() == expected.tolist()
    assert len(syntax.clauses(where)) == 3
    assert picked(where, "kind") == (pick, ["(a > 1 or a < 0)"])
    assert fences(np.append(np.arange(100.0), 1000)) == (None, 225)
