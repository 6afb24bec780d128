"""How the members relate: the score along one weight, shared mistakes, and who wins where."""

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.blends.conditional import Gate
from ensemble_core.blends.method import OutOfFold
from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.segments import losses_by_group, segment

STEPS = 21


def along_each_weight(evidence: OutOfFold, shares: np.ndarray) -> pd.DataFrame:
    """The loss as each member's share runs from 0 to 1, while the others keep their ratios."""
    grid, curves = np.linspace(0, 1, STEPS), {}
    # Single precision is plenty for a curve, and several times faster.
    offsets = (evidence.actual - evidence.y * evidence.is_regression).astype(np.float32)
    for at, name in enumerate(evidence.names):
        others = np.where(np.arange(len(shares)) == at, 0, shares + 1e-12)
        rest = (others / others.sum()).astype(np.float32) @ offsets
        mixes = (share * offsets[at] + (1 - share) * rest for share in grid.tolist())
        losses = [
            scoring.row_losses(np.zeros(1, np.float32), mix, evidence.is_regression).mean()
            for mix in mixes
        ]
        curves[name] = scoring.from_mean(np.array(losses, float), evidence.is_regression)
    return pd.DataFrame(curves, pd.Index(grid, name="share"))


def error_correlation(evidence: OutOfFold) -> pd.DataFrame:
    if evidence.is_regression:
        errors = evidence.actual - evidence.y
    else:
        errors = (evidence.predictions - evidence.examples.targets()).transpose(0, 2, 1)
        errors = errors[:, 1:] if errors.shape[1] == 2 else errors
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.corrcoef(errors.reshape(len(errors), -1))
    return pd.DataFrame(np.atleast_2d(matrix), evidence.names, evidence.names)


def gate_column(evidence: OutOfFold, gate: Gate) -> Column:
    """A gate's numbers as a column, whose levels are in the gate's order."""
    if gate.is_member:
        measure = "confidence" if evidence.examples.classes > 2 else "prediction"
        return Column(f"{measure} of {evidence.names[gate.position]}", "number")
    column = evidence.examples.columns[gate.position]
    return Column(column.name, column.kind, tuple(column.levels[at] for at in gate.order))


def winners(evidence: OutOfFold, gate: Gate) -> pd.DataFrame:
    """Each member's loss in each band of a gate."""
    column = gate_column(evidence, gate)
    groups, names = segment(column, gate(evidence.predictions, evidence.rows))
    losses = [losses_by_group(evidence, line, groups, names)["loss"] for line in evidence.actual]
    return pd.concat(losses, axis=1, keys=evidence.names).rename_axis(column.name)
