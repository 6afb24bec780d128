"""How the members relate: the score along one weight, shared mistakes, and who wins where."""

import numpy as np
import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.blends.conditional import Gated
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.stacking import Layers
from ensemble_core.dataset.segments import segment
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.metrics.targets import actual_class_output, scored_outputs
from ensemble_core.models.families import BLEND

STEPS = 11
SWEEP_ROWS = 6000


def weight_sweep(evaluation: Evaluation) -> pd.DataFrame:
    """The tuning score as each member's share runs from 0 to 1, while the others keep their
    ratios."""
    out_of_fold, metric = evaluation.out_of_fold, evaluation.metric
    if evaluation.blend.average_shares is None or len(out_of_fold.names) < 2:
        raise InputError("This chart needs an average of two or more models.")
    shares = np.array(evaluation.blend.average_shares)
    grid = np.linspace(0, 1, STEPS)
    if "sweep" not in out_of_fold.memo:
        # A sample in single precision is plenty for a curve, and several times faster.
        most = SWEEP_ROWS // max(1, evaluation.target.outputs // 3)
        some = out_of_fold[np.arange(0, len(out_of_fold), len(out_of_fold) // most + 1)]
        out_of_fold.memo["sweep"] = some.targets, some.reduced.astype(np.float32)
    targets, lines = out_of_fold.memo["sweep"]
    others = np.where(np.eye(len(shares), dtype=bool), 0, shares + 1e-12)
    rests = np.tensordot((others / others.sum(axis=1, keepdims=True)).astype(np.float32), lines, 1)
    steps = grid.astype(np.float32).reshape(-1, *[1] * (lines.ndim - 1))
    mixes = (rest + steps * (own - rest) for own, rest in zip(lines, rests, strict=True))
    curves = np.array([metric.measure_each(targets, mix) for mix in mixes], float)
    # The curves pass through the score of all rows, sharpening included.
    now = evaluation.tuning_score
    curves += now - metric.measure(targets, np.tensordot(shares.astype(np.float32), lines, 1))
    table = pd.DataFrame(curves.T, pd.Index(grid, name="share"), out_of_fold.names)
    return evaluation.described(
        table,
        shares=shares.tolist(),
        now=now,
        sampled=len(targets) * (len(targets) < len(out_of_fold)),
    )


def error_correlation(evaluation: Evaluation) -> pd.DataFrame:
    out_of_fold, target = evaluation.out_of_fold, evaluation.target
    if "correlation" not in out_of_fold.memo:
        targets = (
            np.eye(target.outputs)[out_of_fold.y] if target.classes else out_of_fold.y[:, None]
        )
        errors = scored_outputs(target, out_of_fold.predictions - targets)
        with np.errstate(invalid="ignore", divide="ignore"):
            out_of_fold.memo["correlation"] = np.atleast_2d(
                np.corrcoef(errors.reshape(len(errors), -1))
            )
    return pd.DataFrame(out_of_fold.memo["correlation"], out_of_fold.names, out_of_fold.names)


def winners(evaluation: Evaluation) -> pd.DataFrame:
    """Each member's loss in each band of a conditional average's gate."""
    if not isinstance(evaluation.blend, Gated):
        raise InputError("This chart needs a conditional average.")
    out_of_fold = evaluation.out_of_fold.smoothed
    gate = evaluation.blend.gate
    column = gate.column(out_of_fold)
    groups, names = segment(column, gate.values(out_of_fold))
    lines = {
        names[one]: out_of_fold[np.flatnonzero(groups == one)].solo_scores
        for one in np.unique(groups)
    }
    table = pd.DataFrame.from_dict(lines, "index", columns=out_of_fold.names)
    return evaluation.described(table.rename_axis(column.name))


def stacked_layers(evaluation: Evaluation, solo_scores: np.ndarray, score: float) -> pd.DataFrame:
    """Each model of a stack with its out-of-fold score, from the members up to the blend."""
    if not isinstance(evaluation.blend, Layers):
        raise InputError("This chart needs stacking or a StackNet.")
    out_of_fold = evaluation.out_of_fold
    blend = evaluation.blend
    lines = [(0, *one) for one in zip(out_of_fold.names, solo_scores, strict=True)]
    lines += [(0, "Raw columns", np.nan)] * blend.restack
    lines += [
        (depth, node.name, node.loss)
        for depth, layer in enumerate(blend.layers, 1)
        for node in layer
    ]
    lines.append((len(blend.layers) + 1, BLEND, score))
    return evaluation.described(
        pd.DataFrame(lines, columns=["layer", "model", "score"]), restack=blend.restack
    )


def worst_errors(evaluation: Evaluation, count: int) -> np.ndarray:
    smoothed = evaluation.out_of_fold.smoothed
    values = smoothed.metric.reduce(smoothed.targets, evaluation.fitted.blended)
    return _largest(smoothed.metric.row_losses(smoothed.targets, values), count)


def most_disputed(out_of_fold: OutOfFold, count: int) -> np.ndarray:
    """The rows on which the members disagree most."""
    return _largest(actual_class_output(out_of_fold.y, out_of_fold.predictions).var(axis=0), count)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    top = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return top[np.argsort(-values[top], kind="stable")]
