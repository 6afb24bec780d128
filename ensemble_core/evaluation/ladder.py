"""Every way to blend, on the same folds."""

from collections.abc import Sequence

import pandas as pd

from ensemble_core.blends.averaging import Average, Greedy
from ensemble_core.blends.conditional import Conditional, usable_gates
from ensemble_core.blends.methods import LADDER, BlendMethod
from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.evaluation.evaluation import TUNED, Evaluation
from ensemble_core.evaluation.verdict import compare


def ladder_methods(out_of_fold: OutOfFold) -> list[BlendMethod]:
    """From the best single model up."""
    methods = [one for one in LADDER if one != Conditional() or usable_gates(out_of_fold)]
    return sorted(methods, key=lambda one: (one != Greedy(steps=1), one != Average()))


def ladder_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """Each method's cross-fitted score, and its gain over the best member with a 95% interval."""
    lines, metric = {}, evaluations[0].metric
    for one in evaluations:
        found = compare(one.out_of_fold, one.targets, one.predictions)
        title = f"{one.method.title} ({TUNED})" if one.method.is_by_hand else one.method.title
        lines[title] = {
            metric.name: one.score,
            "gain": found.gain,
            "low": found.low,
            "high": found.high,
        }
    table = pd.DataFrame.from_dict(lines, orient="index").rename_axis("method")
    return evaluations[0].described(table.assign(loss=metric.sign * table[metric.name]))
