"""A small picture of each bundled example."""

from functools import cache

import numpy as np
import pandas as pd

from ensemble_core.figures import theme
from ensemble_core.tables.examples import EXAMPLES, example
from ensemble_core.tables.kinds import kind_of

POINTS = 350
WIDTH, HEIGHT = 300, 170


@cache
def example_picture(name: str) -> str:
    """Two of its columns as SVG, coloured by the target."""
    table, about = example(name), EXAMPLES[name]
    rows = table.dropna(subset=list(about.picture)).sample(POINTS, replace=True, random_state=0)
    x, y = ((rows[one] - rows[one].min()) / np.ptp(rows[one]) for one in about.picture)
    target = rows[about.target]
    groups = pd.factorize(
        target if kind_of(target) == "category" else target > target.median(), sort=True
    )[0]
    colours = np.array([theme.LOWERS, theme.RAISES, theme.MODELS[0]])[groups]
    dots = "".join(
        f'<circle cx="{6 + across * (WIDTH - 12):.0f}" '
        f'cy="{HEIGHT - 6 - up * (HEIGHT - 12):.0f}" r="3" fill="{colour}"/>'
        for across, up, colour in zip(x, y, colours, strict=True)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'fill-opacity=".65">{dots}</svg>'
    )
