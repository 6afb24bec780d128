"""The object that `fit` and `load` return."""

import html
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError, NoRowsError
from ensemble_core.base.files import atomic
from ensemble_core.blends.averaging import Optimised
from ensemble_core.blends.methods import BlendMethod, as_method
from ensemble_core.checks.preparing import prepare
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.python_tables import read_python_table
from ensemble_core.dataset.setup import Direction
from ensemble_core.dataset.splits import NEW, Split
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble import comparing, saving
from ensemble_core.ensemble.blending import blend as blend_models
from ensemble_core.ensemble.blending import open_model
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.forecasting import Future
from ensemble_core.ensemble.refitting import carried
from ensemble_core.ensemble.running import Runner
from ensemble_core.ensemble.searching import Search
from ensemble_core.ensemble.training import Trainer
from ensemble_core.ensemble.window import Window
from ensemble_core.evaluation.check import Check
from ensemble_core.evaluation.comparison import Comparison
from ensemble_core.evaluation.score_table import scores_html
from ensemble_core.evaluation.verdict import Verdict
from ensemble_core.explain.dependence import Dependence
from ensemble_core.explain.shapley import Explanation, Swarm
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import as_metric
from ensemble_core.metrics.threshold import Threshold, checked_threshold
from ensemble_core.pipeline.predictor import on_every_core, prediction_work
from ensemble_core.pipeline.ranges import USUAL_COVERAGE
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables import source
from ensemble_core.tables.frames import Table, as_frame, column_names, written_columns

Row = Any  # A one-row table, a Series, or a training row's id.


class Ensemble:
    """Trained models and their blend. Make one with `fit`, `load` or `blend_predictions`.

    Attributes
    ----------
    leaderboard : pandas.DataFrame
        Every member, the blend and a no-model baseline, best first, scored on rows they never saw.
    verdict : Verdict
        Whether the blend beats its best member by more than chance.
    weights : pandas.Series or None
        Each member's share, if the blend is an average.
    threshold : float
        The probability from which `predict` gives the positive class.
    split : Split
        How the rows were divided.
    notes, warnings : list of str
        What was done to the table, and what could make the scores mislead.
    """

    def __init__(self, parts: FittedEnsemble) -> None:
        self.parts = parts

    def __getstate__(self) -> dict[str, Any]:
        """The table is not sent to workers with the parts, but a pickle keeps it."""
        dataset = self.parts.models.dataset
        return {"parts": self.parts, "table": dataset.table if dataset else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.parts = parts = state["parts"]
        if dataset := parts.models.dataset:
            models = replace(parts.models, dataset=replace(dataset, table=state["table"]))
            self.parts = replace(parts, models=models)

    def __repr__(self) -> str:
        return f"Ensemble of {', '.join(self.parts.models.names)}, predicting {self.target.name!r}"

    @property
    def target(self) -> Target:
        return self.parts.target

    @property
    def recipe(self) -> Recipe:
        return self.parts.recipe

    @property
    def split(self) -> Split:
        return self.parts.models.profile.split

    @property
    def notes(self) -> list[str]:
        return self.parts.notes()

    @property
    def warnings(self) -> list[str]:
        return self.parts.warnings

    @property
    def leaderboard(self) -> pd.DataFrame:
        table = self.parts.leaderboard.copy()
        table.attrs = {"warnings": self.warnings}
        return table

    @property
    def verdict(self) -> Verdict:
        return self.parts.verdict

    @property
    def threshold(self) -> float:
        return self.parts.evaluation.threshold

    @property
    def weights(self) -> pd.Series | None:
        shares = self.parts.predictor.blend.average_shares
        return None if shares is None else pd.Series(shares, self.parts.models.names, name="share")

    def test_scores(self) -> pd.DataFrame:
        """The same scores on the locked test rows. Look once, when you have finished choosing."""
        return self.parts.test_scores()

    def ladder(self) -> pd.DataFrame:
        """Every way to blend, from the best single model to StackNet, on the same folds."""
        return self.parts.ladder()

    def out_of_fold(self) -> pd.DataFrame:
        """The target, and each member's and the blend's prediction, for every scored row."""
        return self.parts.evaluation.table(self.parts.models.row_ids)

    def with_blend(
        self,
        blend: BlendMethod | dict[str, float] | None = None,
        threshold: Threshold | None = None,
        *,
        metric: Any = None,
    ) -> "Ensemble":
        """The same members under another blend, threshold or metric. Nothing is retrained.

        Parameters
        ----------
        blend : blend or dict of str to float, optional
            A method such as `Stacking()`, or weights by model name.
        threshold : float, "f1", "balanced_accuracy" or Costs, optional
        metric : str, Metric, scorer or function, optional
        """
        changes: dict[str, Any] = {}
        if blend is not None:
            changes["blend"] = as_method(blend)
        if threshold is not None:
            changes["threshold"] = checked_threshold(threshold)
        if metric is not None:
            judge = as_metric(metric, self.target, self.parts.models.out_of_fold.y)
            if judge.doubt and judge is not metric:
                warn(judge.doubt, stacklevel=2)
            changes["metric"] = judge.name if judge.is_built_in else judge
        return Ensemble(blend_models(self.parts.models, structs.replace(self.recipe, **changes)))

    def _read(self, rows: Table, *, for_ranges: bool = False) -> Rows:
        found = self.parts.predictor.read(*written_columns(rows), for_ranges=for_ranges)
        for summary in found.summaries():
            warn(summary, stacklevel=3)
        return found.rows

    def predict_table(self, rows: Table) -> pd.DataFrame:
        """The columns that `ensemble-lab predict` adds, one line a row.

        They are `prediction`; `prediction_low` and `prediction_high`, or `probability_<label>` for
        each class; and `warning`, which is blank unless the row is unlike those in training.

        Parameters
        ----------
        rows : DataFrame, array, record or list of records
        """
        predictor = self.parts.ranged_predictor
        frame = as_frame(rows)
        new = predictor.read(*written_columns(frame), for_ranges=True)
        return local.run(prediction_work(predictor, "", new, NEW)).set_axis(frame.index)

    def predict(self, rows: Table) -> np.ndarray:
        """Numbers, or the original labels.

        Parameters
        ----------
        rows : DataFrame, array, record or list of records
            With the training columns, in any order. Further columns are ignored.
        """
        predictor = self.parts.predictor
        return predictor.decide(on_every_core(predictor.blended, self._read(rows)))

    def predict_proba(self, rows: Table) -> pd.DataFrame:
        """One column of probabilities for each original label.

        Parameters
        ----------
        rows : DataFrame, array, record or list of records
        """
        if not self.target.classes:
            raise InputError(
                f"'{self.target.name}' is a number, so it has no probabilities. Use predict."
            )
        chances = on_every_core(self.parts.predictor.blended, self._read(rows))
        return pd.DataFrame(chances, as_frame(rows).index, pd.Index(self.target.classes))

    def predict_range(self, rows: Table, coverage: float = USUAL_COVERAGE) -> pd.DataFrame:
        """The `low` and `high` ends of a range that is likely to hold each actual number.

        Parameters
        ----------
        rows : DataFrame, array, record or list of records
        coverage : float, default 0.9
            The share of rows that their ranges should hold. 0.99 takes 199 scored rows.
        """
        if self.target.classes:
            raise InputError(
                f"'{self.target.name}' has classes, so it has probabilities, not ranges."
            )
        with_range = partial(self.parts.ranged_predictor.with_range, coverage=coverage)
        ends = on_every_core(with_range, self._read(rows, for_ranges=True))
        return pd.DataFrame(ends[:, 1:], as_frame(rows).index, ["low", "high"])

    def future_rows(self) -> pd.DataFrame:
        """For a forecast: every series at each step ahead. Any columns that are known ahead hold
        a guess, to be replaced and given to `forecast`."""
        return Future.of(self.parts.models).table()

    def forecast(
        self, known: Table | None = None, coverage: float = USUAL_COVERAGE
    ) -> pd.DataFrame:
        """Each series' next steps, with their `prediction`, and the `low` and `high` of a range.

        Parameters
        ----------
        known : DataFrame, optional
            Later rows with the columns that are known ahead, such as `future_rows` filled in.
            Without the series' columns, a row is for every series.
        coverage : float, default 0.9
        """
        future = Future.of(self.parts.models)
        if known is not None:
            future = future.planned(*written_columns(known))
        for caution in future.cautions:
            warn(caution, stacklevel=2)
        if notice := future.guess_notice:
            warn(f"{notice} Fill in future_rows(), and pass that as known=.", stacklevel=2)
        return future.forecast(self.parts, coverage)

    def coverage(self, coverage: float = USUAL_COVERAGE) -> pd.DataFrame:
        """How often the ranges hold, on rows that they did not learn from.

        Parameters
        ----------
        coverage : float, default 0.9
        """
        return self.parts.coverage(coverage)

    def groups(self, column: str) -> pd.DataFrame:
        """The metric, and the bias or the rates, for each level or band of a column.

        Parameters
        ----------
        column : str
            Any column of the table, even one that was left out of training.
        """
        return self.parts.groups(column)

    def weak_spots(self) -> pd.DataFrame:
        """The slices of rows on which the blend does worst, worst first. Chance alone yields
        none."""
        return self.parts.weak_spots()

    def gains(self, label: object = None) -> pd.DataFrame:
        """How much of the target is found by choosing rows from the highest prediction down.

        Parameters
        ----------
        label : optional
            The class to find. By default, the positive one.
        """
        return self.parts.gains(self.parts.output(label))

    def check(self, rows: Table) -> Check:
        """Compare new rows with the training rows, and score them if they have the target.

        Parameters
        ----------
        rows : DataFrame, array, record or list of records
        """
        return self.parts.check(*written_columns(rows))

    def _one_row(self, row: Row) -> tuple[Rows, int]:
        if not (
            isinstance(row, pd.Series | np.ndarray | Mapping | list) or hasattr(row, "columns")
        ):
            return self.parts.scored_row(self.parts.models.rows.find(row))
        frame = (
            row.to_frame().T.infer_objects()
            if isinstance(row, pd.Series)
            else as_frame(np.atleast_2d(row) if isinstance(row, np.ndarray) else row)
        )
        if len(frame) != 1:
            raise InputError(f"Explain one row at a time, not {len(frame)}. Try rows.iloc[[0]].")
        return self._read(frame), NEW

    def explain(self, row: Row, label: object = None) -> Explanation:
        """Why one row gets its prediction.

        Parameters
        ----------
        row : one-row DataFrame, record, or a training row's id
            A DataFrame explains what `predict` says. An id explains its out-of-fold prediction.
        label : optional
            The class to explain. By default, the positive or the likeliest one.
        """
        return self.parts.explain(*self._one_row(row), self.parts.output(label))

    def alternatives(
        self,
        row: Row,
        change: Sequence[str],
        *,
        goal: Direction | None = None,
        label: object = None,
    ) -> pd.DataFrame:
        """Small, realistic changes that move a row's prediction, best first. They do not show
        cause.

        Parameters
        ----------
        row : one-row DataFrame, record, or a training row's id
        change : list of str
            The columns that could be changed. One or two change at a time.
        goal : {"up", "down"}, optional
            By default, away from the class that the row is called; for a number, up.
        label : optional
            The class whose probability is given. By default, the positive or the likeliest one.
        """
        return self.parts.alternatives(
            *self._one_row(row), column_names(change), self.parts.output(label), goal
        )

    def importance(self) -> pd.DataFrame:
        """How much worse the score gets when each column is shuffled, on rows the models never
        saw."""
        return self.parts.importance()

    def swarm(self, label: object = None) -> Swarm:
        """Rough contributions for a few hundred rows, for a beeswarm.

        Parameters
        ----------
        label : optional
        """
        return self.parts.swarm(self.parts.output(label))

    def dependence(self, column: str, label: object = None) -> Dependence:
        """The prediction as one column takes each of its values.

        Parameters
        ----------
        column : str
        label : optional
        """
        return self.parts.dependence(column, self.parts.output(label))

    def save(
        self, path: str | PathLike[str], *, rows: bool = False, hide: Sequence[str] = ()
    ) -> None:
        """Write a .ensemble file that `load` opens. A forecast's holds its series' recent values.

        Parameters
        ----------
        path : path
        rows : bool, default False
            Add every row's target and predictions, so that other blends can be scored, and up to
            2,000 whole rows to browse. No label is then hidden.
        hide : list of str, optional
            Columns whose labels must not be readable, besides those that look personal.
        """
        content = saving.to_bytes(self.parts, rows, column_names(hide))
        with atomic(path) as file:
            file.write(content)
        if notice := saving.history_notice(self.parts.models):
            warn(notice, stacklevel=2)

    def readable_labels(self) -> dict[str, list[str]]:
        """By column, the labels that can be read in its model file and its report."""
        return saving.readable_labels(self.parts.models)

    def _repr_html_(self) -> str:
        lines = self.warnings
        with suppress(NoRowsError):
            lines = [self.verdict.sentence(), *lines]
        paragraphs = (f"<p>{html.escape(line)}</p>" for line in lines)
        return scores_html(self.parts.known_scores) + "".join(paragraphs)

    def without(self, *names: str) -> "Ensemble":
        """The same model with some members left out. Nothing is retrained.

        Parameters
        ----------
        *names : str
        """
        parts = self.parts
        models = parts.models.without(names)
        before = parts.recipe.lineup(models.rows)
        blend = parts.recipe.blend.with_names({name: name for name in models.names})
        kept = tuple(one for one in before.values() if one.label not in names)
        recipe = structs.replace(
            parts.recipe,
            models=parts.recipe.models and kept,
            model_ids=(),
            blend=blend,
            also_tried=(),
        )
        return Ensemble(blend_models(models, recipe))

    def show(self, browser: bool = True) -> Window:
        """Open the app on this model, and return at once. It ends when this process does.

        Parameters
        ----------
        browser : bool, default True
            Open a browser's tab too.

        Returns
        -------
        Window
            Its `model` is this one under the blend that is chosen in the browser.
        """
        return Window(self.parts, Ensemble, browser=browser)

    def search(
        self, seconds: float, *, cluster: str | None = None, n_jobs: int | None = None
    ) -> "Ensemble":
        """Search for better members, from where this model has got to.

        Parameters
        ----------
        seconds : float
        cluster, n_jobs : optional
            As for `fit`.
        """
        models = self.parts.models
        if not models.can_train:
            raise InputError(
                "A search needs the training table. Use ec.fit(table, target, seconds=60)."
            )
        search = Search(models.rows, structs.replace(self.recipe, blend=Optimised()), seconds)
        with local.scheduling(cluster, n_jobs) as scheduler:
            return Ensemble(search.run(Trainer(scheduler, models.trained.get)))

    def refit(
        self,
        table: Table,
        *,
        cluster: str | None = None,
        n_jobs: int | None = None,
        progress: local.Progress | None = None,
    ) -> "Ensemble":
        """Train the same recipe on another table, such as next month's.

        Parameters
        ----------
        table : DataFrame
            With the same columns. It warns of each choice that no longer fits.
        cluster, n_jobs, progress : optional
            As for `fit`.
        """
        if not self.parts.models.can_explain:
            raise InputError("These models were trained elsewhere. Use ec.blend_predictions.")
        reading = read_python_table(table, self.recipe.setup)
        recipe, misfits = carried(self.parts.as_earlier, reading.table)
        run = Runner(cluster, n_jobs, progress)
        newer = Ensemble(run(lambda: (prepare(reading, recipe.setup), recipe)))
        for message in (*misfits, *newer.warnings):
            warn(message, stacklevel=2)
        return newer

    def explain_words(self, row: Row, column: str, label: object = None) -> pd.Series:
        """How far each word of a text moves one row's prediction.

        Parameters
        ----------
        row : one-row DataFrame, record, or a training row's id
        column : str
            A column of free text.
        label : optional
            As for `explain`.
        """
        return self.parts.words(*self._one_row(row), column, self.parts.output(label))


def load(file: source.Source, table: Table | None = None) -> Ensemble:
    """Open a .ensemble file. Nothing in it is run.

    Parameters
    ----------
    file : path, bytes or open file
    table : DataFrame, optional
        The table that it was trained on. With it, any other blend can be scored.
    """
    return Ensemble(open_model(*source.fetch(file), table))


def compare(first: Ensemble, second: Ensemble, rows: Table | None = None) -> Comparison:
    """Whether the first model is better than the second, row by row, in the first one's metric.

    Parameters
    ----------
    first, second : Ensemble
    rows : DataFrame, optional
        Rows with the target that neither learnt from. By default, the training rows that both
        scored out of fold.
    """
    if not (isinstance(first, Ensemble) and isinstance(second, Ensemble)):
        raise InputError("Compare two models from ec.fit or ec.load.")
    if rows is None:
        return comparing.compare_out_of_fold(first.parts, second.parts)
    return comparing.compare_on_rows(first.parts, second.parts, *written_columns(rows))
