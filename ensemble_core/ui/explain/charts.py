"""The Explain page's charts. Each asks the members once, then follows the weights by arithmetic."""

import pandas as pd
import streamlit as st

from ensemble_core import figures, scoring
from ensemble_core.base.wording import shortened
from ensemble_core.dataset import segments
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.explain.dependence import DependenceStudy
from ensemble_core.explain.importance import ImportanceStudy
from ensemble_core.explain.shapley import ShapleyStudy
from ensemble_core.figures.blend import metric_title
from ensemble_core.ui.explain import row_picker
from ensemble_core.ui.session import ensembles
from ensemble_core.ui.session.text import OUT_OF_FOLD, plain
from ensemble_core.ui.widgets import controls

HEIGHT = 480
LIKELIEST = "The likeliest class"
FOR_ONE_ROW = {"Waterfall": figures.waterfall, "By model": figures.waterfall_by_model}


def _pick_class(ensemble: Ensemble, *, likeliest: bool = False) -> int | None:
    target = ensemble.target
    if not target.classes:
        return 0
    is_open = likeliest and target.outputs > 2
    options = [LIKELIEST] * is_open + list(target.classes)
    default = LIKELIEST if is_open else target.classes[target.positive]
    label = controls.remembered(
        st.selectbox,
        "Class to explain",
        options,
        default,
        width=200,
        label_visibility="collapsed",
        format_func=lambda one: one if one == LIKELIEST else f"Class: {one}",
    )
    return None if label == LIKELIEST else target.position(label)


def _pick_column(ensemble: Ensemble) -> str:
    names = [column.name for column in ensemble.dataset.columns]
    return str(
        controls.remembered(
            st.selectbox,
            "Column",
            names,
            format_func=shortened,
            width=320,
            label_visibility="collapsed",
        )
    )


def one_row(ensemble: Ensemble, place: int, view: str) -> None:
    dataset, row = ensemble.dataset, row_picker.edited_row(ensemble, place)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        edited = " before your edits" if row_picker.edits(ensemble, place) else ""
        st.markdown(
            f"**{plain(row_picker.describe(ensemble, place))}**{edited}",
            help=OUT_OF_FOLD,
            width="stretch",
        )
        output = _pick_class(ensemble, likeliest=True)
    picture = st.container()
    row_picker.what_if(ensemble, place, row)
    with picture:
        study = ShapleyStudy.of_row(dataset, row, int(dataset.fold[dataset.scored[place]]))
        with st.container(gap=None):
            answers = ensembles.answers(ensemble.team, study, "Explaining the row")
        explanation = study.explanation(ensemble, answers, output)
        controls.chart(FOR_ONE_ROW[view](explanation), "waterfall", HEIGHT - 90, explanation.table)


def importance(ensemble: Ensemble) -> None:
    members = controls.remembered(
        st.segmented_control,
        "Importance of",
        ["The blend", "Each model too"],
        required=True,
        label_visibility="collapsed",
    )
    study = ImportanceStudy.of(ensemble.dataset)
    with st.container(gap=None):
        answers = ensembles.answers(ensemble.team, study, "Shuffling each column")
    table = study.table(ensemble, answers)
    controls.chart(
        figures.importance(table, members=members != "The blend"),
        "importance",
        HEIGHT,
        lambda: table,
    )


def beeswarm(ensemble: Ensemble) -> None:
    output, study = _pick_class(ensemble), ShapleyStudy.of_swarm(ensemble.dataset)
    swarm = study.swarm(
        ensemble, ensembles.answers(ensemble.team, study, "Explaining many rows"), output or 0
    )

    def numbers() -> pd.DataFrame:
        parts = {
            "value": swarm.values,
            "contribution": swarm.contributions,
            "standard error": swarm.errors,
        }
        return pd.DataFrame({name: part.stack() for name, part in parts.items()}).rename_axis(
            ["sample row", "column"]
        )

    controls.chart(figures.beeswarm(swarm), "beeswarm", HEIGHT, numbers)


def dependence(ensemble: Ensemble) -> None:
    with st.container(horizontal=True):
        study, output = (
            DependenceStudy.of(ensemble.dataset, _pick_column(ensemble)),
            _pick_class(ensemble),
        )
    curves = study.curves(
        ensemble, ensembles.answers(ensemble.team, study, "Varying the column"), output or 0
    )
    controls.chart(figures.dependence(curves), "dependence", HEIGHT, curves.table)


def errors_by_segment(ensemble: Ensemble) -> None:
    evidence, position = ensemble.team.evidence, ensemble.dataset.position(_pick_column(ensemble))
    blended = ensemble.learnt.cross_fitted
    table = segments.errors_by_segment(evidence, blended, position)
    figure = figures.segments(
        table, scoring.loss(evidence.y, blended), metric_title(ensemble.target)
    )
    controls.chart(figure, "segments", HEIGHT, lambda: table)


OVERALL = {
    "Importance": importance,
    "Beeswarm": beeswarm,
    "Dependence": dependence,
    "Errors by segment": errors_by_segment,
}
