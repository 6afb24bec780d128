"""A column beside the target."""

import pandas as pd
import plotly.graph_objects as go

from ensemble_core.base.wording import format_number
from ensemble_core.dataset.target import Target
from ensemble_core.figures import theme
from ensemble_core.figures.theme import axis, figure


def relation(table: pd.DataFrame, target: Target) -> go.Figure:
    """Draw `summary.by_target`."""
    name = table.index.names[0]
    focus = str(target.classes[target.positive]) if target.classes else target.name
    focus = focus if focus in table else table.columns[0]
    if target.outputs > 2:
        colours = theme.colours({label: at for at, label in enumerate(table.columns)})
        traces = [theme.bars(table[label], label, colours[label]) for label in table]
        x = axis(f"share of each {target.name}", tickformat=".0%")
    else:
        traces = [theme.bars(table[focus], focus, theme.BLENDED)]
        x = (
            axis(f"share with {target.name} = {focus}", tickformat=".0%")
            if target.classes
            else axis(f"mean {focus}")
        )
    top = table[focus].max()
    measure = (
        f"The share of {focus} is highest, at {top:.0%},"
        if target.classes
        else f"Mean {focus} is highest, at {format_number(top)},"
    )
    says = f"{measure} where {name} is {table[focus].idxmax()[0]}."
    names = [f"{level}  ({rows:,} rows)" for level, rows in table.index]
    return figure(
        traces,
        x,
        theme.rows_axis(names, name, 48),
        says,
        legend=2 < target.outputs <= 12,
        barmode="stack",
    )
