"""A family's settings, described once for its checks and its form."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, cast

from msgspec import Meta, inspect

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed

Form = Literal["flag", "choice", "sizes", "whole", "number"]


def setting(title: str, low: float, high: float, help: str) -> Any:
    """A setting's label, range and tooltip."""
    return Meta(title=title, ge=low, le=high, description=help)


DerivedCount = Annotated[
    int, setting("Derived columns", 0, 30, "Sums, ratios, products and pairs, found in each fold.")
]


@dataclass(frozen=True)
class Setting:
    title: str
    help: str | None
    form: Form
    is_optional: bool  # Whether it may be left to follow the table.
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()
    most_sizes: int = 0

    @property
    def allowed(self) -> str:
        span = f"from {self.low:g} to {self.high:g}"
        return {
            "flag": "True or False",
            "choice": f"one of {listed(self.choices)}",
            "sizes": f"up to {self.most_sizes} whole numbers, each {span}",
            "whole": f"a whole number {span}",
            "number": f"a number {span}",
        }[self.form]

    def write(self, value: Any) -> str:
        """A number or sizes, as they are typed."""
        if value is None:
            return ""
        return ", ".join(map(str, value)) if self.form == "sizes" else f"{value:g}"

    def read(self, typed: str) -> Any:
        if not typed.strip() and self.is_optional:
            return None
        words = (
            typed.replace(",", " ").split()
            if self.form == "sizes"
            else [typed.replace(",", "." if self.form == "number" else "")]
        )
        try:
            values = tuple(map(float if self.form == "number" else int, words))
        except ValueError:
            values = ()
        if not 0 < len(values) <= max(1, self.most_sizes) or not all(
            self.low <= one <= self.high for one in values
        ):
            raise InputError(f"{self.title} must be {self.allowed}.")
        return values if self.form == "sizes" else values[0]


@cache
def settings_of(family: type) -> dict[str, Setting]:
    """Every field that has a title."""
    found = {}
    for one in cast(inspect.StructType, inspect.type_info(family)).fields:
        is_optional = isinstance(one.type, inspect.UnionType)
        described: Any = cast(Any, one.type).types[0] if is_optional else one.type
        if "title" not in (about := getattr(described, "extra_json_schema", None) or {}):
            continue
        kind = described.type
        forms: dict[type, Form] = {
            inspect.BoolType: "flag",
            inspect.LiteralType: "choice",
            inspect.VarTupleType: "sizes",
            inspect.IntType: "whole",
            inspect.FloatType: "number",
        }
        ranged = getattr(kind, "item_type", kind)
        found[one.name] = Setting(
            about["title"],
            about.get("description"),
            forms[type(kind)],
            is_optional,
            getattr(ranged, "ge", 0),
            getattr(ranged, "le", 0),
            getattr(kind, "values", ()),
            getattr(kind, "max_length", 0),
        )
    return found
