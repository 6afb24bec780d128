"""How new rows differ from the training rows, and how the model does on them."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.validation import require, require_array
from ensemble_core.base.wording import counted, rough
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.dataset.columns import Rows, position_of
from ensemble_core.dataset.profile import Profile
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.verdict import standard_error
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import all_scores
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import Predictor

SMALLEST_SHIFT = 0.1  # The share of rows that would have to move to match training.
FALSE_ALARM_RATE = 0.0005
EFFECT_ROWS, MOST_EFFECTS = 500, 30
EXPECTED = "Expected"


@dataclass(frozen=True)
class Check:
    """What `Ensemble.check` found.

    Attributes
    ----------
    drift : pandas.DataFrame
        By column: whether it `drifted`, its `shift` from 0 to 1, and its `effect` on the mean
        prediction. The drifted columns come first, by the size of their effect.
    scores : pandas.DataFrame or None
        If the rows have the target: the real scores ("Blend") and the "Expected" ones, with the
        bias.
    got_worse : bool
        Whether the real score is clearly worse than expected.
    """

    drift: pd.DataFrame
    scores: pd.DataFrame | None
    got_worse: bool
    distributions: dict[str, pd.DataFrame]
    sentences: tuple[str, ...]

    def __repr__(self) -> str:
        return " ".join(self.sentences)

    @property
    def passed(self) -> bool:
        return not (self.got_worse or self.drift["drifted"].any())


class Expected(Struct, frozen=True):
    """The scores that new rows should get. The metric that is judged by comes first."""

    names: tuple[str, ...]
    scores: np.ndarray
    error: float  # The first one's standard error.

    def __post_init__(self) -> None:
        require_array(self.scores, np.float64, (len(self.names),))
        require(self.names)

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Expected":
        side = (evaluation.metric, evaluation.targets, evaluation.predictions)
        scores = _scores(*side)
        error = float(np.nan_to_num(_error(*side)))
        return cls(tuple(scores), np.array(list(scores.values()), float), error)


def _scores(metric: Metric, targets: Targets, predictions: np.ndarray) -> dict[str, float]:
    return all_scores(targets, predictions, metric) | _bias(targets, predictions)


def _error(metric: Metric, targets: Targets, predictions: np.ndarray) -> float:
    blocks = np.arange(len(targets)) % MOST_BLOCKS
    return standard_error(metric, targets, metric.reduce(targets, predictions), blocks)


def check_rows(
    profile: Profile,
    predictor: Predictor,
    metric: Metric,
    promised: Expected | None,
    rows: Rows,
    actual: Targets | None,
    predictions: np.ndarray,
) -> Check:
    """`actual` and `predictions` are for those of the rows whose target is known."""
    drift, distributions = _drift(profile, predictor, rows)
    drifted = drift.index[drift["drifted"]]
    sentences = ["The new rows look like the training rows."]
    if len(drifted):
        effect = drift.loc[drifted[0], "effect"]
        size = (
            f"{100 * abs(effect):.1f} points" if predictor.target.classes else rough(abs(effect), 2)
        )
        sentences = [
            f"{counted(len(drifted), 'column')} {'has' if len(drifted) == 1 else 'have'} shifted "
            "since training. "
            f"{drifted[0]} matters most: it {'raises' if effect > 0 else 'lowers'} the mean "
            f"prediction by about {size}."
        ]
    if actual is None:
        return Check(drift, None, False, distributions, tuple(sentences))
    actual = replace(actual, threshold=predictor.threshold)
    target = predictor.target
    lines = {BLEND: _scores(metric, actual, predictions)}
    real = lines[BLEND][metric.name]
    says = (
        f"On {counted(len(actual), 'row')} with a known {target.name}, {metric.title} is "
        f"{metric.show(real)}"
    )
    got_worse = False
    if promised is None:
        says += ". The model file has no score for this blend to compare it with."
    else:
        lines[EXPECTED] = dict(zip(promised.names, promised.scores.tolist(), strict=True))
        expected = float(promised.scores[0])
        gap = metric.sign * (real - expected)
        error = math.hypot(_error(metric, actual, predictions), promised.error)
        margin = max(3 * error, 0.1 * abs(_room(metric, expected)))
        got_worse = bool(gap > margin)
        says += f", against {metric.show(expected)} expected"
        if got_worse:
            says += ": clearly worse."
        elif -gap > margin:
            says += ": clearly better, as it would be if the model had learnt from these rows."
        else:
            says += "."
    if (bias := lines[BLEND].get("bias")) is not None:
        size = f"{100 * abs(bias):.1f} points" if target.classes else rough(abs(bias), 2)
        says += f" Predictions run {size} too {'high' if bias > 0 else 'low'} on average."
    scores = pd.DataFrame.from_dict(lines, "index").rename_axis("model")
    return Check(drift, scores, got_worse, distributions, (says, *sentences))


def _room(metric: Metric, score: float) -> float:
    """How far a score is from a perfect one."""
    return 1 - min(score, 1) if metric.sign < 0 and metric.is_built_in else score


def _bias(targets: Targets, predictions: np.ndarray) -> dict[str, float]:
    target = targets.target
    if target.outputs > 2:
        return {}
    return {
        "bias": float(
            targets.mean(
                predictions[:, target.positive]
                - (targets.is_positive if target.classes else targets.y)
            )
        )
    }


def _drift(
    profile: Profile, predictor: Predictor, rows: Rows
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    needed = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / len(predictor.inputs)) + 1
    lines, distributions = {}, {}
    for column, histogram, codes in zip(
        predictor.inputs, profile.histograms, rows.values.T, strict=True
    ):
        counts = np.array([histogram.counts, histogram.count(column, codes)])
        shares, sizes = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1)
        pooled = counts.sum(axis=0) / sizes.sum()
        noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
        shift, by_chance = abs(shares[0] - shares[1]).sum() / 2, 0.4 * noise.sum()
        is_clear = shift > max(SMALLEST_SHIFT, by_chance + needed * 0.43 * np.linalg.norm(noise))
        # That time has moved on is no news.
        is_time = column.kind == "date" or (
            profile.split.by == "time" and column.name == profile.split.column
        )
        is_later = is_time and shares[1, -2] > 0.5
        lines[column.name] = (bool(is_clear and not is_later), shift)
        table = pd.DataFrame(
            shares.T, histogram.names(column), ["training", "new rows"]
        ).rename_axis(column.name)
        distributions[column.name] = table[counts.any(axis=0)]
    drift = pd.DataFrame.from_dict(lines, "index", columns=["drifted", "shift"]).rename_axis(
        "column"
    )
    drift["effect"] = np.nan
    for name in drift[drift["drifted"]].nlargest(MOST_EFFECTS, "shift").index:
        drift.loc[name, "effect"] = _effect(
            profile, predictor, rows, position_of(predictor.inputs, name)
        )
    order = np.lexsort((-drift["shift"], -drift["effect"].abs().fillna(0), ~drift["drifted"]))
    return drift.iloc[order], distributions


def _effect(profile: Profile, predictor: Predictor, rows: Rows, position: int) -> float:
    """How far the mean prediction is from what it would be if this column were as in training."""
    some = rows[np.arange(0, len(rows), len(rows) // EFFECT_ROWS + 1)]
    usual = np.sort(profile.typical[:, position])
    ranks = some.values[:, position].argsort(kind="stable").argsort()
    restored = some.values.copy()
    restored[:, position] = usual[ranks * len(usual) // len(some)]
    gaps = (predictor.blended(some) - predictor.blended(Rows(restored, some.texts))).mean(axis=0)
    return float(gaps[predictor.target.positive] if len(gaps) <= 2 else gaps[abs(gaps).argmax()])
