"""One self-contained HTML file that says what was built and how good it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from os import PathLike

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ensemble_core import figures
from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic
from ensemble_core.base.wording import counted
from ensemble_core.dataset.columns import UNSEEN, Column, Rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.saving import as_shared
from ensemble_core.evaluation.score_table import scores_html
from ensemble_core.evaluation.weak_spots import PREDICTION, nothing_found
from ensemble_core.figures.diagnostics import diagnostics_for, stacknet
from ensemble_core.formulas.words import without_digests
from ensemble_core.models.families import BASELINE, BLEND
from ensemble_core.tables.frames import column_names

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; max-width: 43rem }
body { margin: 2rem auto; padding: 0 1rem }
h1, h2, p, li, td, th { overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #eee; text-align: right }
tr > :first-child { text-align: left }
figure { margin: 1rem 0; break-inside: avoid }
figcaption, small { color: #555 }
.lead { font-size: 1.2rem }
.warning { background: #fff4e0; padding: .4rem .8rem; border-radius: 6px }
.pair { display: flex; flex-wrap: wrap; gap: 0 1rem }
.pair > div { flex: 1 1 18rem; min-width: 0 }
h2, h3 { break-after: avoid }
table { break-inside: avoid }
#appendix { break-before: page }
@page { margin: 12mm }
@media print { body { margin: 0; font-size: 13px }
  h2 { margin: .7rem 0 .2rem } figure { margin: .3rem 0 } }
"""
TOLD_SPOTS = 3
UNSCORED = (
    "This blend has no score to show: it was chosen without the training rows, or there are too "
    "few of them."
)
# The page can reach nothing, whatever the data holds.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)


def write_report(
    ensemble: Ensemble,
    path: str | PathLike[str],
    title: str | None = None,
    *,
    hide: Sequence[str] = (),
) -> None:
    """Write one HTML file that works offline. It shows the test scores, and no single row.

    Parameters
    ----------
    ensemble : Ensemble
    path : path
    title : str, optional
    hide : list of str, optional
        Columns whose labels must not be readable, besides those that look personal.
    """
    page = report(ensemble.parts, title, column_names(hide))
    with atomic(path) as file:
        file.write(page.encode())


def report(ensemble: FittedEnsemble, title: str | None = None, hide: Sequence[str] = ()) -> str:
    """One page for whoever must decide, and then an appendix for whoever must check."""
    ensemble = as_shared(ensemble, hide)
    title = escape(title or f"Predicting {ensemble.target.name}")
    importance = _if_known(ensemble, ensemble.importance)
    spots = _if_known(ensemble, ensemble.weak_spots)
    body = [
        f'<h1 contenteditable spellcheck="false">{title}</h1>',
        *_summary(ensemble, importance, spots),
        *_appendix(ensemble, importance, spots),
    ]
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style><script>{get_plotlyjs()}</script></head><body>{''.join(body)}</body></html>"
    )


def _if_known(ensemble: FittedEnsemble, make: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
    """Uploaded predictions have no columns to ask about, and an opened file may lack the rows."""
    with suppress(InputError):
        return (make()) if ensemble.models.can_explain else None
    return None


def _summary(
    ensemble: FittedEnsemble, importance: pd.DataFrame | None, spots: pd.DataFrame | None
) -> Iterator[str]:
    profile, target, metric = ensemble.models.profile, ensemble.target, ensemble.evaluation.metric
    what = (
        f"whether {target.name} is {target.classes[target.positive]}"
        if target.is_binary
        else target.name
    )
    yield _paragraph(
        f"This model predicts {what} from {counted(len(ensemble.predictor.own_inputs), 'column')}. "
        f"It learnt from {profile.training_rows:,} rows."
    )
    yield from (_paragraph(f"Warning: {text}", "warning") for text in ensemble.warnings)
    yield "<h2>How good it is</h2>"
    if ensemble.scope and ensemble.scope not in ensemble.warnings:
        yield _paragraph(ensemble.scope)
    yield _paragraph(ensemble.usefulness if ensemble.bins else UNSCORED, "lead")
    with suppress(InputError, KeyError):
        tested, expected = ensemble.test_scores()[metric.name], ensemble.leaderboard[metric.name]
        yield _paragraph(
            f"On {profile.test_rows:,} rows that were kept back until the end, it scores "
            f"{metric.title} "
            f"{metric.show(tested[BLEND])}, against {metric.show(expected[BLEND])} expected and "
            f"{metric.show(tested[BASELINE])} with {ensemble.plain_name or 'no model'} "
            f"({metric.direction})."
        )
    gains = next(iter(diagnostics_for(ensemble, "gains").values()), None)
    charts = {"The gain": gains.draw(gains.frame(ensemble))} if gains and ensemble.bins else {}
    if importance is not None:
        charts["The main drivers"] = figures.importance(importance, top=5).update_xaxes(
            title_text="importance"
        )
    yield '<div class="pair">'
    yield from (
        f"<div><h2>{heading}</h2>{_chart(chart, 210)}</div>" for heading, chart in charts.items()
    )
    yield "</div>"
    if spots is not None:
        yield "<h2>Where it is weak</h2>"
        # A manager asks which rows, not which scores.
        of_scores = spots["columns"].map(lambda columns: tuple(columns) in ((), (PREDICTION,)))
        told = spots.iloc[np.argsort(of_scores.to_numpy(bool), kind="stable")[:TOLD_SPOTS]]
        yield _list(
            f"Where {words} ({rows:,} rows): {metric.title} {metric.show(score)}, against "
            f"{metric.show(spots.attrs['overall'])} overall."
            for _, words, rows, score in told.itertuples(index=False)
        )
        if spots.empty:
            yield _paragraph(nothing_found(spots.attrs["rows"]))
        elif len(told) < len(spots):
            yield _paragraph(f"The appendix has {len(spots) - len(told)} more.")


def _appendix(
    ensemble: FittedEnsemble, importance: pd.DataFrame | None, spots: pd.DataFrame | None
) -> Iterator[str]:
    models, evaluation, profile = ensemble.models, ensemble.evaluation, ensemble.models.profile
    yield '<h1 id="appendix">Appendix</h1><h2>Data</h2>'
    yield _paragraph(
        f"{ensemble.target.task.capitalize()} from {len(ensemble.predictor.inputs):,} columns. "
        f"{profile.training_rows:,} rows were "
        f"split {profile.split.describe()} into folds, and {profile.test_rows:,} were locked "
        "away for testing."
    )
    yield _list(ensemble.notes())
    if formulas := ensemble.recipe.setup.formulas:
        yield "<h2>Added columns</h2>"
        yield _list(f"{name} = {without_digests(text)}" for name, text in formulas.items())
    yield "<h2>Leaderboard</h2>"
    yield _paragraph(
        "Out of fold means that each row was predicted by models that never saw it. "
        f"{evaluation.threshold_notice()}"
    )
    yield scores_html(ensemble.known_scores)
    yield _chart(
        figures.leaderboard(ensemble.known_scores, ensemble.predictor.slots, ensemble.plain_name),
        300,
    )
    yield "<h2>Blend</h2>"
    yield _paragraph(f"Method: {evaluation.method.title}.")
    if len(models.names) > 1 and ensemble.bins:
        yield _paragraph(
            f"{ensemble.verdict.sentence()} {ensemble.verdict.detail(evaluation.metric)}"
        )
    yield _blend(ensemble)
    yield "<h2>Fit</h2>" * bool(ensemble.bins)
    for one in diagnostics_for(ensemble, "fit", "probabilities", "ranges").values():
        with suppress(InputError):
            yield _chart(one.draw(one.frame(ensemble)), 320)
    if spots is not None and len(spots):
        yield _chart(figures.weak_spots(spots), 320)
    yield "<h2>Test score</h2>"
    try:
        yield scores_html(ensemble.test_scores())
    except InputError:
        yield _paragraph(
            "This blend was not scored on the test rows."
            if profile.test_rows
            else "Every row was used for training, so there is no test score."
        )
    if importance is not None:
        yield f"<h2>Importance</h2>{_chart(figures.importance(importance))}"
    if models.can_explain:
        yield "<h2>Sample rows</h2>"
        yield _paragraph("These rows are made up: each stands for several real ones.")
        typical = _as_strangers(models.inputs, models.explain_sample.typical)
        predicted = ensemble.predictor.blended(typical)[:, ensemble.target.positive]
        for heading, at in (
            ("A high prediction", predicted.argmax()),
            ("A low prediction", predicted.argmin()),
        ):
            explanation = ensemble.explain(typical[[int(at)]], NEW)
            yield f"<h3>{heading}</h3>{_chart(figures.waterfall(explanation))}"


def _as_strangers(columns: Sequence[Column], rows: Rows) -> Rows:
    """A row with one person's label would get that person's prediction."""
    values = rows.values.copy()
    for column, codes in zip(columns, values.T, strict=True):
        codes[np.isin(codes, column.hidden_positions)] = UNSEEN
    return Rows(values)


def _blend(ensemble: FittedEnsemble) -> str:
    evaluation = ensemble.evaluation
    if (sliders := evaluation.blend.sliders) is None:
        return _chart(stacknet.draw(stacknet.frame(ensemble))) if ensemble.bins else ""
    headings = ["share"]
    if sliders.gate:
        headings = list(sliders.gate.column(evaluation.out_of_fold).sides(sliders.cut))
    shares = pd.DataFrame(np.transpose(sliders.sides), ensemble.models.names, headings)
    return str(shares.to_html(float_format="{:.0%}".format, border=0))


def _paragraph(text: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(text)}</p>'


def _list(lines: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def _chart(figure: go.Figure, height: int = 400) -> str:
    drawn = figure.to_html(
        full_html=False,
        include_plotlyjs=False,
        default_height=height,
        config={"displayModeBar": False},
    )
    return f"<figure>{drawn}<figcaption>{escape(figures.caption(figure))}</figcaption></figure>"
