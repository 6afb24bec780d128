"""Every way to blend, on the same folds."""

from collections.abc import Sequence

import pandas as pd

from ensemble_core.blends.averaging import Average, Greedy
from ensemble_core.blends.conditional import Conditional, usable_gates
from ensemble_core.blends.methods import LADDER, BlendMethod
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.evaluation.evaluation import TUNED, Evaluation
from ensemble_core.evaluation.verdict import compare

BEST_SINGLE = Greedy(steps=1)


def ladder_methods(out_of_fold: OutOfFold) -> list[BlendMethod]:
    """From the best single model up."""
    methods = [one for one in LADDER if one != Conditional() or usable_gates(out_of_fold)]
    return sorted(methods, key=lambda one: (one != BEST_SINGLE, one != Average()))


def ladder_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """Each method's cross-fitted score, and its gain over the best member with a 95% interval."""
    lines, metric = {}, evaluations[0].metric
    for evaluation in evaluations:
        method = evaluation.method
        found = compare(evaluation.out_of_fold, evaluation.targets, evaluation.predictions)
        line = (evaluation.score, found.gain, found.low, found.high)
        if method == BEST_SINGLE:  # The line that the others are held against.
            line = (found.rival_score, 0.0, 0.0, 0.0)
        title = f"{method.title} ({TUNED})" if method.is_by_hand else method.title
        lines[title] = dict(zip((metric.name, "gain", "low", "high"), line, strict=True))
    table = pd.DataFrame.from_dict(lines, orient="index").rename_axis("method")
    return evaluations[0].described(table.assign(loss=metric.sign * table[metric.name]))
