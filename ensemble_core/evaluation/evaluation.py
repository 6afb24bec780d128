"""A blend beside its members, on rows that none of them learnt from."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.base.validation import SendsFieldsOnly
from ensemble_core.base.wording import percent
from ensemble_core.blends.averaging import Optimised
from ensemble_core.blends.blend import Blend
from ensemble_core.blends.method import FittedBlend, Method
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.target import Target
from ensemble_core.evaluation.verdict import Verdict, compare
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import METRICS, all_scores
from ensemble_core.metrics.targets import Targets
from ensemble_core.metrics.threshold import Costs, Threshold
from ensemble_core.models.families import BASELINE, BLEND

TUNED, CROSS_FITTED, OUT_OF_FOLD_BASIS = "tuning score", "cross-fitted", "out of fold"


@dataclass(frozen=True)
class TestPredictions:
    """The members' predictions for the locked rows."""

    predictions: np.ndarray
    targets: Targets
    typical: np.ndarray  # The training rows' mean or class shares.
    rows: Rows | None = None
    plain: dict[str, np.ndarray] = field(default_factory=dict)  # A forecast's plain guesses.


@dataclass(frozen=True)
class Evaluation(SendsFieldsOnly):
    out_of_fold: OutOfFold
    method: Method
    fitted: FittedBlend
    known_threshold: float | None = None  # From a model file.

    def __getitem__(self, index: np.ndarray) -> "Evaluation":
        fitted = FittedBlend(self.blend, self.predictions[index], self.fitted.blended[index])
        return Evaluation(self.out_of_fold[index], self.method, fitted, self.threshold)

    @property
    def target(self) -> Target:
        return self.out_of_fold.target

    @property
    def metric(self) -> Metric:
        return self.out_of_fold.metric

    @property
    def blend(self) -> Blend:
        return self.fitted.blend

    @property
    def predictions(self) -> np.ndarray:
        """The blend's, cross-fitted: the ones that may be scored."""
        self.out_of_fold.require_rows()
        return self.fitted.cross_fitted

    @property
    def rule(self) -> Threshold:
        return cast(Threshold, self.out_of_fold.targets.threshold)

    @cached_property
    def threshold(self) -> float:
        """The probability from which a new row is called positive."""
        if self.known_threshold is not None or not self.target.is_binary:
            return 0.5 if self.known_threshold is None else self.known_threshold
        return float(self.out_of_fold.targets.cut(self.fitted.blended[:, self.target.positive]))

    @cached_property
    def targets(self) -> Targets:
        """What `predictions` are scored against, with each threshold learnt without its row."""
        return self.under(self.rule)

    def under(self, rule: Threshold) -> Targets:
        self.out_of_fold.require_rows()
        targets = replace(self.out_of_fold.targets, threshold=rule)
        if isinstance(rule, float) or not self.target.is_binary:
            return targets
        chances = self.predictions[:, self.target.positive]
        cuts = np.full(len(targets), targets.cut(chances))
        # A tuning score is one figure everywhere, so it uses the threshold that is shown.
        for own, others in () if self.method.is_by_hand else self.out_of_fold.by_fold():
            cuts[own] = targets[others].cut(chances[others])
        return replace(targets, threshold=cuts)

    @cached_property
    def tuning_score(self) -> float:
        self.out_of_fold.require_rows()
        return self.metric.score(self.out_of_fold.targets, self.fitted.blended)

    @cached_property
    def score(self) -> float:
        return self.metric.score(self.targets, self.predictions)

    @property
    def sole_member(self) -> str | None:
        """The member that the blend is, if its share shows as 100%."""
        shares = self.blend.average_shares
        if shares is None or max(shares) < 0.995 or not self.blend.is_weighted_sum:
            return None
        return self.out_of_fold.names[int(np.argmax(shares))]

    @property
    def optimism(self) -> float:
        """Weights set by hand are charged what a search for weights gains from tuning alone."""
        if not self.method.is_by_hand or self.sole_member:
            return 0.0
        memo = self.out_of_fold.memo
        if "optimism" not in memo:
            tuned = Evaluation(self.out_of_fold, Optimised(), Optimised().learn(self.out_of_fold))
            memo["optimism"] = max(0.0, self.metric.sign * (tuned.score - tuned.tuning_score))
        return float(memo["optimism"])

    @property
    def fair_score(self) -> float:
        """The score with tuning set aside, which ranks every kind of blend alike."""
        return self.score + self.metric.sign * self.optimism

    @cached_property
    def verdict(self) -> Verdict:
        found = compare(self.out_of_fold, self.targets, self.predictions, self.optimism)
        if found.rival != self.sole_member:
            return found
        return Verdict(found.rival, found.rival_score, 0.0, 0.0, 0.0, is_alone=True)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        members = member_scores(self.out_of_fold, self.targets)
        blend = _table({BLEND: all_scores(self.targets, self.predictions, self.metric)})
        blend["basis"] = TUNED if self.method.is_by_hand else CROSS_FITTED
        return best_first(pd.concat([blend, members]), self.metric)

    def test_scores(self, test: TestPredictions, blended: np.ndarray) -> pd.DataFrame:
        targets, guess = replace(test.targets, threshold=self.threshold), test.typical
        if self.metric.objective in ("absolute", "log", "relative"):
            guess = np.array([self.out_of_fold.plain_guess(self.out_of_fold.targets)])
        lines = {BLEND: blended, **dict(zip(self.out_of_fold.names, test.predictions, strict=True))}
        lines[BASELINE] = np.tile(guess, (len(targets), 1))
        if test.plain:
            lines[BASELINE] = test.plain[self.out_of_fold.plain_name][:, None]
        found = {name: all_scores(targets, one, self.metric) for name, one in lines.items()}
        return best_first(_table(found), self.metric)

    def mean_cost(self, costs: Costs, rule: Threshold) -> float:
        """What the blend's mistakes cost a row, with its weights and threshold cross-fitted."""
        targets = self.under(rule)
        is_wrong = targets.predicted_class(self.predictions[:, self.target.positive]) != targets.y
        return float(
            targets.mean(
                is_wrong * np.where(targets.is_positive, costs.false_negative, costs.false_positive)
            )
        )

    def threshold_notice(self) -> str:
        """When a row is called positive, and why. Empty unless there are two classes."""
        if not self.target.is_binary:
            return ""
        rule, reason = self.rule, ""
        if isinstance(rule, Costs):
            reason = (
                f", the best when a false alarm costs {rule.false_positive:g} and a miss "
                f"{rule.false_negative:g}"
            )
        elif isinstance(rule, str):
            reason = f", the best for {METRICS[rule].title}"
        positive = self.target.classes[self.target.positive]
        return (
            f"A row is called {positive} from a probability of {percent(self.threshold)}{reason}."
        )

    def table(self, index: pd.Index) -> pd.DataFrame:
        """The target, and each member's and the blend's prediction, for every scored row."""
        out_of_fold, target = self.out_of_fold, self.target
        columns = [
            (target.name, target.labels(out_of_fold.y) if target.classes else out_of_fold.y),
            ("fold", out_of_fold.fold + 1),
        ]
        lines = [
            *zip(out_of_fold.names, out_of_fold.predictions, strict=True),
            (BLEND, self.predictions),
        ]
        if not np.allclose(self.fitted.blended, self.predictions, rtol=1e-12, atol=0):
            lines.append((f"{BLEND} with its final weights", self.fitted.blended))
        for name, predictions in lines:
            if target.outputs <= 2:
                columns.append((name, predictions[:, target.positive]))
            else:
                columns += [
                    (f"{name}: {label}", predictions[:, at])
                    for at, label in enumerate(target.classes)
                ]
        names, values = zip(*columns, strict=True)
        table = pd.DataFrame(dict(enumerate(values)), index)
        return table.set_axis(names, axis=1).rename_axis(index.name or "row")

    def described(self, frame: pd.DataFrame, **facts: Any) -> pd.DataFrame:
        """Give a diagnostic's frame all else that its figure needs."""
        frame.attrs = (
            self.metric.facts()
            | {"target": self.target.name, "slots": self.out_of_fold.slots}
            | facts
        )
        return frame


def member_scores(out_of_fold: OutOfFold, targets: Targets | None = None) -> pd.DataFrame:
    """Out-of-fold scores for the members, and for the baseline."""
    targets = replace(out_of_fold.targets, threshold=0.5) if targets is None else targets
    lines = {
        **dict(zip(out_of_fold.names, out_of_fold.predictions, strict=True)),
        BASELINE: out_of_fold.baseline(),
    }
    found = {name: all_scores(targets, one, out_of_fold.metric) for name, one in lines.items()}
    if targets.target.classes:
        # A guess differs a little from fold to fold, which is no ranking of the rows.
        level = np.tile(lines[BASELINE].mean(axis=0), (len(targets), 1))
        for name in found[BASELINE]:
            metric = out_of_fold.metric if name == out_of_fold.metric.name else METRICS[name]
            if not (metric.has_row_losses or metric.uses_threshold):
                found[BASELINE][name] = metric.score(targets, level)
    return best_first(_table(found).assign(basis=OUT_OF_FOLD_BASIS), out_of_fold.metric)


def best_first(scores: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    return scores.sort_values(metric.name, ascending=not metric.higher_is_better, kind="stable")


def _table(lines: dict[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis("model")
