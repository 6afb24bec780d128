"""What stands beside the blend board: the verdict, the charts, the ladder and the test rows."""

from functools import partial

import pandas as pd
import streamlit as st

from ensemble_core import figures
from ensemble_core.base.wording import counted
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.stacking import Layers
from ensemble_core.ensemble import saving
from ensemble_core.ensemble.ensemble import Ensemble, Library
from ensemble_core.evaluation import standings
from ensemble_core.figures.blend import metric_title
from ensemble_core.jobs.work import Shared, key_of
from ensemble_core.storage.workspace import Project
from ensemble_core.ui.session import ensembles, projects, state, waiting
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

HEIGHT = 400
FOR_CLASSES = {
    "ROC": figures.roc,
    "Precision-recall": figures.precision_recall,
    "Calibration": figures.calibration,
}


def cautions(project: Project, team: Library) -> None:
    if len(team.names) == 1:
        st.info(
            "There is only one model, so there is nothing to mix. Add another on the Train page."
        )
    if not team.is_outside:
        projects.warn_of_leaks(project, team.dataset, retrain=True)


def verdict(ensemble: Ensemble) -> None:
    if len(ensemble.team.names) < 2:
        return
    found = ensemble.verdict
    colour = {"better": "green", "worse": "red", "within noise": "gray"}[found.word]
    basis = "Cross-fitted: each row is blended with what was learnt on the other folds."
    if ensemble.recipe.blend.is_by_hand:
        basis = (
            "Weights set by hand cannot be cross-fitted, so the gain is reduced by what a "
            "weight search gains from tuning alone."
        )
    sentence = plain(found.sentence(metric_title(ensemble.target)))
    st.markdown(
        f":{colour}-badge[{found.word.capitalize()}] {sentence}",
        help=f"{basis} The interval is a paired bootstrap.",
    )


def side_panel(project: Project, ensemble: Ensemble) -> None:
    blend, target = ensemble.learnt.blend, ensemble.target
    own = (
        figures.stacknet
        if isinstance(blend, Layers)
        else figures.winners
        if isinstance(blend, Gated)
        else figures.weight_sweep
    )
    first = {figures.stacknet: "Layers", figures.winners: "Who wins where"}.get(own, "One weight")
    charts = (
        {first: own, "Shared errors": figures.error_correlation}
        if len(ensemble.team.names) > 1
        else {}
    )
    names = [*charts, "Ladder", *([*FOR_CLASSES, "Confusion"] if target.classes else [])]
    view = controls.views("Blend view", names + ["Test rows"] * bool(ensemble.row_counts[1]))
    with state.messages():
        if view == "Ladder":
            _ladder(ensemble)
        elif view == "Test rows":
            test_rows(project, ensemble)
        elif view in FOR_CLASSES:
            label = (
                controls.remembered(st.selectbox, "Class", target.classes)
                if target.outputs > 2
                else None
            )
            controls.chart(
                FOR_CLASSES[view](ensemble, None if label is None else target.position(label)),
                "side",
                HEIGHT - 70 * (label is not None),
            )
        else:
            controls.chart(charts.get(view, figures.confusion)(ensemble), "side", HEIGHT)
        if view in (*FOR_CLASSES, "Confusion", "One weight"):
            st.caption("Like the tuning score, this is from the rows that you tune on.")


def _ladder(ensemble: Ensemble) -> None:
    team, chosen = ensemble.team, ensemble.recipe.blend
    # The chosen method stands in for the usual one of its kind.
    is_like = [one.title == chosen.title and not chosen.is_by_hand for one in standings.LADDER]
    methods = [chosen if like else one for one, like in zip(standings.LADDER, is_like, strict=True)]
    works = {
        ensembles.learnt_key(team, one): partial(ensembles.learning_work, team, one)
        for one in methods
    }
    learnt = list(zip(methods, waiting.results(works, "Trying every method"), strict=True))
    table = state.remember(
        key_of("ladder", list(works)), lambda: standings.ladder(team.evidence, learnt)
    )
    if not any(is_like):
        table = pd.concat([table, standings.ladder(team.evidence, [(chosen, ensemble.learnt)])])
    title = chosen.title if any(is_like) else table.index[-1]
    controls.chart(figures.ladder(table, title), "ladder", HEIGHT - 50, lambda: table)
    best = min(learnt, key=lambda one: table.loc[one[0].title, "loss"])[0]
    st.button(
        f"Use {best.title.lower().replace('stacknet', 'StackNet')}",
        on_click=state.change_recipe,
        kwargs={"blend": best},
        disabled=best == chosen,
    )


def test_scores(ensemble: Ensemble) -> pd.DataFrame:
    if isinstance(ensemble, saving.SavedEnsemble):
        return ensemble.test_scores()
    key = key_of("test scores", ensemble.key)
    return waiting.computed(
        key, "Scoring the test rows", standings.test_scores, Shared(ensemble.key, ensemble)
    )


def reveal(ensemble: Ensemble) -> None:
    if (project := state.project()) and project.revealed != ensemble.key:
        state.change(reveals=project.reveals + 1, revealed=ensemble.key)


def test_rows(project: Project, ensemble: Ensemble) -> None:
    rows, looks = ensemble.row_counts[1], counted(project.reveals, "time")
    if not rows:
        return
    if projects.test_is_locked(project):
        st.info(
            "The host has locked the test rows until the challenge ends.", icon=":material/lock:"
        )
    elif project.revealed == ensemble.key:
        controls.scores_table(test_scores(ensemble), most=3)
        st.caption(
            f"Scores on {rows:,} test rows. You have revealed them {looks}. Each look that "
            "changes your choices makes them less of a test."
        )
    else:
        st.write(
            f"{rows:,} rows are locked away: no model or blend has seen them. Reveal their "
            "scores when you have finished choosing."
        )
        st.button(
            "Reveal the test scores", on_click=reveal, args=(ensemble,), icon=":material/lock_open:"
        )
        st.caption(f"Revealed {looks} so far.")
