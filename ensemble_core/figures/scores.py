"""A table of scores as HTML, for the app and the report."""

from html import escape

import pandas as pd

from ensemble_core import scoring
from ensemble_core.base.wording import format_number

METRIC_HELP = {
    "rmse": "Root mean squared error: the size of a typical miss, with large ones counting more. "
    "Lower is better.",
    "mae": "Mean absolute error. Lower is better.",
    "r2": "The share of the target's variation that is predicted. 1 is perfect.",
    "log_loss": "How surprised the model is by the true classes. Lower is better.",
    "auc": "The chance that a positive row is ranked above a negative one. 0.5 is guessing.",
    "f1": "The balance of precision and recall, at the threshold.",
    "balanced_accuracy": "The mean share of each class that is called correctly.",
    "accuracy": "The share of rows called correctly. It flatters when one class dominates.",
}


def scores_html(scores: pd.DataFrame) -> str:
    def cell(value: float | str) -> str:
        return (
            escape(value)
            if isinstance(value, str)
            else ""
            if pd.isna(value)
            else format_number(value)
        )

    shares = scores.columns.difference(["rmse", "mae", "log_loss", "basis"])
    scores = scores.assign(**{name: scores[name].round(4) + 0.0 for name in shares})
    heads = "".join(
        f'<th title="{escape(METRIC_HELP.get(name, ""))}">{scoring.TITLES.get(name, "Scored")}</th>'
        for name in scores.columns
    )
    lines = "".join(
        f"<tr>{''.join(f'<td>{cell(value)}</td>' for value in line)}</tr>"
        for line in scores.itertuples()
    )
    return f'<div class="scores-table"><table><tr><th>Model</th>{heads}</tr>{lines}</table></div>'
