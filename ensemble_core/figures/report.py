"""One self-contained HTML file that says what was built and how good it is."""

from html import escape
from os import PathLike

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ensemble_core import figures
from ensemble_core.base.files import atomic
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.segments import worst_errors
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.evaluation.sweeps import gate_column
from ensemble_core.figures.blend import metric_title
from ensemble_core.figures.scores import scores_html

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; max-width: 56rem }
body { margin: 2rem auto; padding: 0 1rem }
h1, h2, p, li, td, th { overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #eee; text-align: right }
tr > :first-child { text-align: left }
figure { margin: 1rem 0; break-inside: avoid }
figcaption { color: #555 }
"""
# The page can reach nothing, whatever the data holds.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)


def write_report(ensemble: Ensemble, path: str | PathLike[str]) -> None:
    """Write one HTML file that works offline. It shows the test scores."""
    page = report(ensemble)
    with atomic(path) as file:
        file.write(page.encode())


def report(ensemble: Ensemble) -> str:
    target, (training_rows, test_rows) = ensemble.target, ensemble.row_counts
    title = escape(f"Predicting {target.name}")
    split = ensemble.recipe.setup.split
    how = "at random" if split.by == "random" else f"by {split.by} ('{split.column}')"
    parts = [
        f"<h1>{title}</h1>",
        _paragraph(ensemble.verdict.sentence(metric_title(target))),
        "<h2>Data</h2>",
        _paragraph(
            f"{target.task.capitalize()} from {len(ensemble.dataset.columns):,} columns. "
            f"{training_rows:,} rows "
            f"were split {how} into folds, and {test_rows:,} were locked away for testing."
        ),
        "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in ensemble.notes) + "</ul>",
        "<h2>Leaderboard</h2>",
        _paragraph(
            "Out of fold means that each row was predicted by models that never saw it. "
            f"{ensemble.threshold_notice()}"
        ),
        scores_html(ensemble.leaderboard),
        _chart(figures.leaderboard(ensemble.leaderboard, ensemble.team.names), 300),
        "<h2>Blend</h2>",
        *_blend(ensemble),
        _chart(figures.predicted_vs_actual(ensemble)),
        "<h2>Test score</h2>",
        scores_html(ensemble.test_scores())
        if test_rows
        else _paragraph("Every row was used for training, so there is no test score."),
    ]
    if not ensemble.team.is_outside:
        parts += [
            "<h2>Importance</h2>",
            _chart(figures.importance(ensemble.importance())),
            "<h2>Sample rows</h2>",
            _paragraph(
                "Each row is explained by its own fold's models, so the typical prediction "
                "varies a little."
            ),
        ]
        for heading, place in _sample_rows(ensemble).items():
            name = ensemble.dataset.names[ensemble.dataset.scored[place]]
            parts += [
                f"<h3>{heading}: row {escape(str(name))}</h3>",
                _chart(figures.waterfall(ensemble.explain_scored(place))),
            ]
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style><script>{get_plotlyjs()}</script></head><body>{''.join(parts)}</body></html>"
    )


def _sample_rows(ensemble: Ensemble) -> dict[str, int]:
    predictions = ensemble.shown[:, ensemble.target.positive]
    worst = worst_errors(ensemble.team.evidence, ensemble.shown, 1)[0]
    return {
        "A high prediction": predictions.argmax(),
        "A low prediction": predictions.argmin(),
        "A large error": worst,
    }


def _blend(ensemble: Ensemble) -> list[str]:
    blend, names = ensemble.learnt.blend, ensemble.team.names
    text = f"Method: {ensemble.recipe.blend.title}."
    if isinstance(blend, Layers):
        return [_paragraph(text), _chart(figures.stacknet(ensemble))]
    if isinstance(blend, Gated):
        below, above = gate_column(ensemble.team.evidence, blend.gate).sides(blend.cut)
        shares = pd.DataFrame({below: blend.below, above: blend.above}, names)
    else:
        shares = pd.DataFrame({"share": ensemble.weights})
    return [_paragraph(text), shares.to_html(float_format="{:.0%}".format, border=0)]


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _chart(figure: go.Figure, height: int = 400) -> str:
    drawn = figure.to_html(
        full_html=False,
        include_plotlyjs=False,
        default_height=height,
        config={"displayModeBar": False},
    )
    return f"<figure>{drawn}<figcaption>{escape(figures.caption(figure))}</figcaption></figure>"
