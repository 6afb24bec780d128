"""An ensemble's next steps: their rows, their forecast, and its picture's numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset.columns import Rows, decode_rows
from ensemble_core.dataset.history import History
from ensemble_core.dataset.new_rows import UNREADABLE, matching_name, read_new_rows
from ensemble_core.dataset.splits import NEW
from ensemble_core.dataset.target import clip_to_sign
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.explain.perturbation import UnchangedRows, perturbation_work
from ensemble_core.formulas.values import dates_of
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.ranges import USUAL_COVERAGE
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import ReadOptions

ENDS = ["prediction", "low", "high"]


@dataclass(frozen=True)
class Future:
    """Every series at each step ahead, under one plan for the columns that are known ahead."""

    models: TrainedModels
    history: History
    rows: Rows  # With every input column.
    key: str
    cautions: tuple[str, ...] = ()  # About the rows that gave the plan.

    @classmethod
    def of(cls, models: TrainedModels, history: History | None = None) -> "Future":
        if (history := history or models.history) is None:
            raise InputError(
                "This model is no forecast. Fit one with split=ec.Split('time', column, ahead=14), "
                "on one row for each series and step."
            )
        rows = history.completed(history.future(), models.inputs)[0]
        return cls(models, history, rows, key_of("future", models.key, history.digest))

    def planned(
        self, cells: Mapping[str, Cells], decimal_hint: DecimalHint, options: ReadOptions
    ) -> "Future":
        """With some rows' values. Without the series' columns, a row is for every series."""
        history = self.history
        inputs = self.models.inputs[: history.own]
        new = read_new_rows(inputs, cells, decimal_hint, options, history.time_positions)
        given = {at: one for at, one in enumerate(inputs) if matching_name(one.name, cells)}
        if unread := [name for name, why in new.flags if why.endswith(UNREADABLE)]:
            raise InputError(f"Some values of {listed(unread)} cannot be read. Put them right.")
        if history.known and not set(given) & set(history.known):
            names = listed(inputs[position].name for position in history.known)
            raise InputError(f"The rows have no column that is known ahead. Add {names}.")
        history, applied = history.with_plan(new.rows, given)
        if not applied.any():
            first, last = (str(time).removesuffix(" 00:00:00") for time in self.times[[0, -1]])
            raise InputError(f"None of the rows is for one of the series, from {first} to {last}.")
        known = {inputs[position].name for position in history.known}
        cautions = [
            f"'{name}' {why} ({counted(int(mask.sum()), 'row')})."
            for (name, why), mask in new[applied].flags.items()
            if name in known and mask.any()
        ]
        if unused := int(np.sum(~applied)):
            cautions.append(f"Left out {counted(unused, 'row')} for other series or times.")
        return replace(Future.of(self.models, history), cautions=tuple(cautions))

    @property
    def guess_notice(self) -> str:
        names = [self.models.inputs[position].name for position in self.history.guessed]
        return (
            f"The coming values of {listed(names)} are guessed from the past. The ranges allow for "
            "that, but the scores are for true values."
        ) * bool(names)

    def table(self) -> pd.DataFrame:
        """The series, the time, and then the columns that are known ahead."""
        history = self.history
        positions = [*history.series, *history.time_positions, *history.known]
        columns = [self.models.inputs[position] for position in positions]
        table = decode_rows(columns, Rows(self.rows.values[:, positions], self.rows.texts))
        for name, is_number in zip(table.columns, history.are_numbers, strict=False):
            numbers = pd.to_numeric(table[name], errors="coerce")
            if is_number and numbers.notna().equals(table[name].notna()):
                table[name] = numbers
        is_whole = (table.select_dtypes(float) % 1 == 0).all()
        return table.astype(dict.fromkeys(is_whole.index[is_whole], "int64"))

    def _ends(self, ensemble: FittedEnsemble, coverage: float) -> np.ndarray:
        """Shaped (rows, 3). The members are asked once, whatever the blend."""
        predictor, rows = ensemble.ranged_predictor, self._sides
        asked = UnchangedRows(self.key, predictor.inputs, rows, np.full(len(rows), NEW))
        predictions = ensemble.run(perturbation_work(predictor, asked)).predictions
        ends = predictor.ranged(predictions, predictor.feature_map(rows), coverage)
        ends = ends.reshape(-1, len(self.rows), 3)
        return np.column_stack([ends[0, :, 0], ends[..., 1].min(axis=0), ends[..., 2].max(axis=0)])

    @cached_property
    def _sides(self) -> Rows:
        """The rows, and then with the other values that a guessed column could take."""
        history = self.history
        added = self.rows.values[:, history.own :]
        sides = (history.future(side).values for side in range(3 if history.guessed else 1))
        return Rows(np.vstack([np.hstack([own, added]) for own in sides]), self.rows.texts)

    def forecast(self, ensemble: FittedEnsemble, coverage: float = USUAL_COVERAGE) -> pd.DataFrame:
        table = self.table().iloc[:, : len(self.history.series) + len(self.history.time_positions)]
        ends = pd.DataFrame(self._ends(ensemble, coverage), columns=ENDS)
        names = unique_names([*ENDS, *table.columns], [])
        return pd.concat([table.set_axis(names[len(ENDS) :], axis=1), ends], axis=1)

    def _at(self, steps: np.ndarray) -> pd.Index:
        calendar = self.history.calendar
        times = calendar.times(steps)
        return pd.Index(times if calendar.unit == "numbers" else dates_of(times))

    @property
    def times(self) -> pd.Index:
        return self._at(np.arange(1, self.history.ahead + 1))

    @property
    def names(self) -> list[str]:
        """Of the series."""
        columns = [self.models.inputs[position] for position in self.history.series]
        prefixes = [
            f"{column.name} " * is_number
            for column, is_number in zip(columns, self.history.are_numbers, strict=True)
        ]
        parts = list(zip(prefixes, columns, strict=True))
        return [
            ", ".join(p + column.show(code) for (p, column), code in zip(parts, key, strict=True))
            for key in self.history.keys
        ]

    def path(self, ensemble: FittedEnsemble, series: int | None) -> pd.DataFrame:
        """By time: what happened, and then the forecast. For one series, or None for the total."""
        history = self.history
        count = len(history.keys)
        ends = self._ends(ensemble, USUAL_COVERAGE).reshape(count, history.ahead, 3)
        longest = max((season.period for season in history.seasons), default=0)
        shown = min(max(5 * history.ahead, 40, int(1.25 * longest)), 30 * history.ahead)
        values = history.values[:, -shown:]
        if series is None:
            # A gap in one series is no dip in the total.
            actual = pd.DataFrame(values.T).interpolate().sum(axis=1, min_count=1)
            actual = actual.where(np.isfinite(values).any(axis=0)).to_numpy()
            ahead = self._total(ensemble, ends)
        else:
            actual, ahead = values[series], ends[series]
        past = pd.DataFrame({"actual": actual}, self._at(np.arange(1 - len(actual), 1)))
        table = pd.concat([past, pd.DataFrame(ahead, self.times, ENDS)])
        table.attrs = {
            "target": ensemble.target.name,
            "series": ""
            if count == 1
            else f"all {count:,} together"
            if series is None
            else self.names[series],
            "ahead": history.calendar.in_words(history.ahead),
        }
        return table.rename_axis(self.models.inputs[history.time_positions[0]].name)

    def _total(self, ensemble: FittedEnsemble, ends: np.ndarray) -> np.ndarray:
        """Series' misses partly cancel, as far as they did in the backtests."""
        ranges = ensemble.ranged_predictor.ranges
        assert ranges is not None and ranges.spread.growth is not None
        correlation = ranges.spread.growth.correlation
        total = ends[..., 0].sum(axis=0)
        gaps = np.abs(ends[..., 1:] - ends[..., :1])
        variances = correlation * gaps.sum(axis=0) ** 2 + (1 - correlation) * np.sum(
            gaps**2, axis=0
        )
        around = clip_to_sign(ensemble.target.sign, total[:, None] + np.sqrt(variances) * [-1, 1])
        return np.column_stack([total, around])
