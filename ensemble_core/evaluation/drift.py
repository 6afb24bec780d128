"""How new rows differ from the training rows, and how the model does on them."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from ensemble_core.base.wording import counted, rough
from ensemble_core.blends.out_of_fold import MOST_BLOCKS
from ensemble_core.dataset.columns import Rows, position_of
from ensemble_core.dataset.profile import Profile
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.evaluation.verdict import standard_error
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


def check_rows(
    profile: Profile,
    predictor: Predictor,
    evaluation: Evaluation,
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
    metric, target = evaluation.metric, predictor.target
    sides = {BLEND: (actual, predictions), EXPECTED: (evaluation.targets, evaluation.predictions)}
    lines = {name: all_scores(*side, metric) | _bias(*side) for name, side in sides.items()}
    real, expected = (line[metric.name] for line in lines.values())
    errors = [
        standard_error(
            metric, targets, metric.reduce(targets, one), np.arange(len(targets)) % MOST_BLOCKS
        )
        for targets, one in sides.values()
    ]
    room = (
        expected
        if metric.sign > 0
        else 1 - min(expected, 1)
        if metric.is_built_in
        else abs(expected)
    )
    margin = max(3 * math.hypot(*errors), 0.1 * abs(room))
    got_worse = bool(metric.sign * (real - expected) > margin)
    says = (
        f"On {counted(len(actual), 'row')} with a known {target.name}, {metric.title} is "
        f"{metric.show(real)}, against {metric.show(expected)} expected"
    )
    if got_worse:
        says += ": clearly worse."
    elif metric.sign * (expected - real) > margin:
        says += ": clearly better, as it would be if the model had learnt from these rows."
    else:
        says += "."
    if (bias := lines[BLEND].get("bias")) is not None:
        size = f"{100 * abs(bias):.1f} points" if target.classes else rough(abs(bias), 2)
        says += f" Predictions run {size} too {'high' if bias > 0 else 'low'} on average."
    scores = pd.DataFrame.from_dict(lines, "index").rename_axis("model")
    return Check(drift, scores, got_worse, distributions, (says, *sentences))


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
