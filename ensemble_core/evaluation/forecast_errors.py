"""A forecast's error beside the plain guess's, by step ahead and by series."""

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.history import series_numbers
from ensemble_core.dataset.training_set import Past
from ensemble_core.evaluation.evaluation import Evaluation


def _errors(evaluation: Evaluation, groups: np.ndarray) -> pd.DataFrame:
    """Mean absolute errors, which can be read in the target's own units."""
    targets, out_of_fold = evaluation.targets, evaluation.out_of_fold
    lines = {"forecast": evaluation.predictions, "plain guess": out_of_fold.baseline()}
    shares = np.bincount(groups, targets.shares) + 1e-300
    return pd.DataFrame(
        {
            name: np.bincount(groups, abs(line[:, 0] - targets.y) * targets.shares) / shares
            for name, line in lines.items()
        }
    )


def by_step(evaluation: Evaluation, past: Past, noun: str) -> pd.DataFrame:
    steps, groups = np.unique(evaluation.out_of_fold.rows.values[:, past.step], return_inverse=True)
    table = _errors(evaluation, groups).set_axis(pd.Index(steps.astype(int), name=f"{noun}s ahead"))
    return evaluation.described(table, plain=evaluation.out_of_fold.plain_name)


def by_series(evaluation: Evaluation, columns: list[Column], codes: np.ndarray) -> pd.DataFrame:
    """The largest errors first. `codes` are (rows, columns)."""
    groups = series_numbers(codes)
    keys = codes[np.unique(groups, return_index=True)[1]]
    names = [", ".join(map(Column.show, columns, key)) for key in keys]
    index = pd.Index(names, name=" and ".join(column.name for column in columns))
    table = _errors(evaluation, groups).set_axis(index).sort_values("forecast", ascending=False)
    return evaluation.described(table, plain=evaluation.out_of_fold.plain_name)
