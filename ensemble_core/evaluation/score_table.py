"""A table of scores as HTML, for the app, the report and notebooks."""

from html import escape

import pandas as pd

from ensemble_core.base.wording import format_number
from ensemble_core.metrics.scores import METRICS


def scores_html(scores: pd.DataFrame) -> str:
    def cell(name: str, value: float | str) -> str:
        if isinstance(value, str) or pd.isna(value):
            return escape(value) if isinstance(value, str) else ""
        metric = METRICS.get(name)
        is_bounded = metric and metric.higher_is_better
        return (
            metric.show(round(value, 4) if is_bounded else value)
            if metric
            else format_number(value)
        )

    def head(name: str) -> str:
        if metric := METRICS.get(name):
            return (
                f'<th title="{escape(metric.about)} '
                f'{metric.direction.capitalize()}.">{metric.title}</th>'
            )
        return f"<th>{escape({'basis': 'Scored', 'bias': 'Bias'}.get(name, name))}</th>"

    lines = ["<th>Model</th>" + "".join(map(head, scores.columns))]
    for model, line in scores.iterrows():
        lines.append("".join(f"<td>{cell(*pair)}</td>" for pair in [("", model), *line.items()]))
    rows = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="scores-table"><table>{rows}</table></div>'
