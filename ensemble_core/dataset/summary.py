"""Each column at a glance: its blanks, its distribution, and its relation to the target."""

import numpy as np
import pandas as pd

from ensemble_core.dataset.columns import code_rows, describe_column
from ensemble_core.dataset.segments import segment
from ensemble_core.dataset.target import Target
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import Kind, Spelling

SAMPLE_ROWS = 20_000
MOST_CELLS = 2_000_000
BARS = 12


def summarise(
    table: pd.DataFrame, kinds: dict[str, Kind], target: Target | None, y: pd.Series | None
) -> pd.DataFrame:
    """One line a column. `y` holds the coded target of the rows that may be looked at."""
    step = len(table) // min(SAMPLE_ROWS, MOST_CELLS // table.shape[1]) + 1
    sample = table.iloc[::step]
    looked_at = None if y is None else y.reindex(sample.index).to_numpy()
    lines = {}
    for name, values in sample.items():
        column = describe_column(name, values, kinds.get(name, kind_of(table[name])), Spelling())
        codes = code_rows([column], sample).values[:, 0]
        filled = codes[~np.isnan(codes)]
        if not len(filled):
            bars, holds = np.zeros(0, int), "nothing"
        elif column.kind == "category":
            counts = np.bincount(filled.astype(int))
            order = np.argsort(-counts, kind="stable")
            bars = counts[order[:BARS]]
            holds = ", ".join(column.levels[at] for at in order[:3])
            holds += f" and {table[name].nunique() - 3:,} more" if len(order) > 3 else ""
        elif column.kind == "text":
            lengths = values.dropna().str.count(" ") + 1
            bars, holds = np.histogram(lengths, BARS)[0], f"about {lengths.median():.0f} words"
        else:
            ends = describe_column(name, table[name], column.kind, Spelling())
            places = (filled - column.low) / ((column.high - column.low) or 1)
            bars = np.histogram(places, BARS, (0, 1))[0]
            holds = f"{column.show(ends.low)} to {column.show(ends.high)}"
        relation = np.nan
        if target and looked_at is not None and name != target.name and column.kind != "text":
            known = ~np.isnan(looked_at)
            relation = _explained(segment(column, codes[known])[0], looked_at[known], target)
        lines[name] = (column.kind, int(table[name].isna().sum()), holds, bars.tolist(), relation)
    headers = ["kind", "blanks", "values", "distribution", "relation"]
    return pd.DataFrame.from_dict(lines, "index", columns=headers).rename_axis("column")


def _explained(groups: np.ndarray, y: np.ndarray, target: Target) -> float:
    """The share of the target's variation that the groups explain, less what chance would."""
    sizes = np.bincount(groups)
    if target.classes:
        cells = groups * target.outputs + y.astype(int)
        sums = np.bincount(cells, minlength=len(sizes) * target.outputs).reshape(len(sizes), -1)
        squares = len(y)
    else:
        sums, squares = np.bincount(groups, y - y.mean())[:, None], np.sum((y - y.mean()) ** 2)
    within = squares - (sums[sizes > 0] ** 2 / sizes[sizes > 0, None]).sum()
    total, spare = (
        squares - (sums.sum(axis=0) ** 2).sum() / len(y),
        len(y) - np.count_nonzero(sizes),
    )
    return (
        float(max(0, 1 - within / spare / (total / (len(y) - 1)))) if total > 0 and spare else 0.0
    )


def by_target(table: pd.DataFrame, name: str, target: Target, y: pd.Series) -> pd.DataFrame:
    """For each band or level of a column: its rows, and their mean target or class shares."""
    rows = table.loc[y.index, [name]]
    column = describe_column(name, rows[name], None, Spelling())
    groups, names = segment(column, code_rows([column], rows).values[:, 0])
    if target.classes:
        found = pd.crosstab(groups, y.to_numpy(), normalize="index")
        found.columns = [str(target.classes[at]) for at in found.columns]
    else:
        found = y.groupby(groups).mean().to_frame(target.name)
    index = pd.MultiIndex.from_arrays(
        [[names[at] for at in found.index], np.bincount(groups)[found.index]], names=[name, "rows"]
    )
    return found.set_axis(index)
