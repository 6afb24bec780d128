"""New rows' outcomes, held against what the model should have scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.caching import cached_property
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.histograms import Histogram
from ensemble_core.dataset.profile import Profile
from ensemble_core.evaluation import surprises
from ensemble_core.evaluation.binned import Bins
from ensemble_core.evaluation.expected import Expected, score_error, scores_and_bias
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Folds, Predictor
from ensemble_core.pipeline.ranges import USUAL_COVERAGE

EXPECTED = "Expected"
Z = 3.0
SMALLEST_GAP = 0.1  # Of the way from a perfect score to the expected one.
SHUFFLES = 10
Clustered = TypeVar("Clustered", Histogram, Expected)


@dataclass(frozen=True)
class Yardstick:
    predictor: Predictor  # With ranges, if it predicts a number.
    profile: Profile
    metric: Metric
    expected: Expected | None
    bins: Sequence[Bins]

    def for_groups_of(self, rows: float) -> "Yardstick":
        """Larger groups than in training hold less news for their rows."""
        growth = max(1.0, (rows - 1) / max(self.profile.group_rows - 1, 1))

        def grown(holder: Clustered) -> Clustered:
            effect = min(1 + growth * (holder.design_effect - 1), max(rows, holder.design_effect))
            return structs.replace(holder, design_effect=effect)

        profile = structs.replace(
            self.profile, histograms=tuple(map(grown, self.profile.histograms))
        )
        return replace(
            self, profile=profile, expected=grown(self.expected) if self.expected else None
        )

    @property
    def design_effect(self) -> float:
        return self.expected.design_effect if self.expected else 1.0

    @property
    def smallest_gap(self) -> float:
        score = float(self.expected.scores[0]) if self.expected else np.nan
        has_ceiling = self.metric.higher_is_better and self.metric.is_built_in
        return SMALLEST_GAP * abs(1 - min(score, 1) if has_ceiling else score)


@dataclass(frozen=True)
class Scored:
    yardstick: Yardstick
    targets: Targets
    predictions: np.ndarray
    ends: np.ndarray | None  # Of each row's range.

    @classmethod
    def of(cls, yardstick: Yardstick, rows: Rows, fold: Folds, targets: Targets) -> "Scored":
        if targets.target.classes:
            return cls(yardstick, targets, yardstick.predictor.blended(rows, fold), None)
        numbers = yardstick.predictor.with_range(rows, USUAL_COVERAGE, fold)
        return cls(yardstick, targets, numbers[:, :1], numbers[:, 1:])

    @cached_property
    def score(self) -> float:
        return self.yardstick.metric.score(self.targets, self.predictions)

    @cached_property
    def table(self) -> pd.DataFrame:
        lines = {BLEND: scores_and_bias(self.yardstick.metric, self.targets, self.predictions)}
        if expected := self.yardstick.expected:
            lines[EXPECTED] = dict(zip(expected.names, expected.scores.tolist(), strict=True))
        return pd.DataFrame.from_dict(lines, "index").rename_axis("model")

    @property
    def gap(self) -> float:
        """How much worse the score is than expected. NaN if nothing was."""
        expected = self.yardstick.expected
        return (
            self.yardstick.metric.sign * (self.score - expected.scores[0]) if expected else np.nan
        )

    @cached_property
    def margin(self) -> float:
        yardstick = self.yardstick
        own = score_error(yardstick.metric, self.targets, self.predictions)
        error = math.hypot(own, yardstick.expected.error if yardstick.expected else np.nan)
        return max(Z * error * math.sqrt(yardstick.design_effect), yardstick.smallest_gap)

    @cached_property
    def events(self) -> list[surprises.Event]:
        if self.ends is None:
            return surprises.class_events(self.targets, self.predictions, self.yardstick.bins)
        return surprises.range_events(self.targets.y, self.ends)

    @cached_property
    def is_widespread(self) -> bool:
        return bool(surprises.widespread(self.events, self.yardstick.design_effect))

    @property
    def got_worse(self) -> bool:
        """Under heavy tails the score's error hides any gap, but counts of surprises do not."""
        return bool(self.gap > (self.yardstick.smallest_gap if self.is_widespread else self.margin))

    @cached_property
    def by_mae(self) -> "Scored | None":
        """A few wild rows swamp squared errors, so the same rows are judged by this too."""
        yardstick, mae = self.yardstick, METRICS["mae"]
        if yardstick.expected is None or yardstick.metric.name not in ("rmse", "r2"):
            return None
        score = yardstick.expected.scores[[yardstick.expected.names.index(mae.name)]]
        growth = len(self.targets) / yardstick.profile.training_rows
        error = score_error(mae, self.targets, self.predictions) * math.sqrt(growth)
        expected = Expected((mae.name,), score, error, yardstick.design_effect)
        return replace(self, yardstick=replace(yardstick, metric=mae, expected=expected))

    @property
    def worse_view(self) -> "Scored | None":
        """By whichever metric shows that the score got worse."""
        return next((view for view in (self, self.by_mae) if view and view.got_worse), None)

    def surprising_groups(self, rows: Rows) -> pd.DataFrame:
        predictor, seasonality = self.yardstick.predictor, self.yardstick.profile.seasonality
        return surprises.surprises(
            self.events,
            predictor.feature_map.columns(predictor.inputs),
            predictor.feature_map(rows),
            seasonality.feature if seasonality else None,
            self.yardstick.design_effect,
        )

    def would_catch_guessing(self) -> bool:
        """Whether these rows are enough to expose a model that knew nothing, nine times in ten.

        A weak model is close to guessing. For it, they need only pin its score down.
        """
        expected = self.yardstick.expected
        assert expected is not None
        rows = len(self.targets)
        error = expected.error * math.sqrt(self.yardstick.profile.training_rows / rows)
        if Z * error * math.sqrt(expected.design_effect) <= 2 * self.yardstick.smallest_gap:
            return True
        random = np.random.default_rng(0)
        trials = (
            replace(self, targets=self.targets[random.permutation(rows)]) for _ in range(SHUFFLES)
        )
        return (
            sum(trial.is_widespread or bool(trial.worse_view) for trial in trials) >= 0.9 * SHUFFLES
        )
