"""The bundled examples."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the app's files inside the package; a checkout keeps them beside it.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app" / "pages").exists() else _PACKAGE.parent


@dataclass(frozen=True)
class Example:
    title: str
    target: str
    question: str
    credit: str
    picture: tuple[str, str]  # The two columns that its card plots.
    ahead: int | None = None  # For a forecast, whose time is the first of those columns.


EXAMPLES = {
    "concrete": Example(
        "Concrete strength",
        "compressive_strength",
        "How strong will a mix be, from its ingredients and age?",
        "Yeh 1998, UCI Machine Learning Repository, CC BY 4.0",
        ("cement", "compressive_strength"),
    ),
    "census": Example(
        "Census income",
        "income",
        "Who earned over $50,000 in the 1994 US census?",
        "Becker and Kohavi 1996, UCI Machine Learning Repository, CC BY 4.0",
        ("age", "hours-per-week"),
    ),
    "abalone": Example(
        "Abalone age",
        "rings",
        "How old is a sea snail, from its size and weight?",
        "Nash et al. 1994, UCI Machine Learning Repository, CC BY 4.0",
        ("length", "shell_weight"),
    ),
    "penguins": Example(
        "Penguins",
        "species",
        "Which species is this penguin, from its size?",
        "Horst, Hill and Gorman 2020, Palmer Station LTER, CC0",
        ("bill_length_mm", "flipper_length_mm"),
    ),
    "jobs": Example(
        "Jobs forecast",
        "unemployed",
        "How many thousand will be out of work in each industry?",
        "US Bureau of Labor Statistics, Current Population Survey, public domain",
        ("month", "unemployed"),
        ahead=6,
    ),
}


def example_path(name: str) -> Path:
    return APP_FOLDER / "data" / f"{name}.csv.gz"


def example(name: str) -> "pd.DataFrame":
    """A bundled table: concrete, census, abalone, penguins, jobs or reviews."""
    from ensemble_core.tables.reading import read_table

    if name not in (names := [*EXAMPLES, "reviews"]):
        raise InputError(f"There is no example {name!r}. Choose from {listed(names)}.")
    return read_table(example_path(name))
