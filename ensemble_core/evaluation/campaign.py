"""What acting on the top of a list is likely to bring."""

import numpy as np
import pandas as pd
from msgspec import Struct

from ensemble_core.base.wording import rough


class Terms(Struct, frozen=True):
    cost: float = 0.0  # Of acting on one row.
    value: float = 1.0  # Of one success, or what the value column is multiplied by.
    success: float = 1.0  # The share of positive rows on which acting works.


def expected_profit(chances: np.ndarray, values: np.ndarray | None, terms: Terms) -> np.ndarray:
    worth = terms.value * (1.0 if values is None else np.nan_to_num(values))
    return np.asarray(chances * terms.success * worth - terms.cost)


def campaign_curve(chances: np.ndarray, profits: np.ndarray | None) -> pd.DataFrame:
    """For rows in the order that they are acted on: what the first N are expected to bring."""
    counts = np.arange(1, len(chances) + 1)
    found = chances.cumsum()
    table = pd.DataFrame(
        {"expected": found, "lift": found / counts / (chances.mean() or 1)},
        pd.Index(counts, name="rows"),
    )
    return table if profits is None else table.assign(profit=profits.cumsum())


def campaign_sentence(curve: pd.DataFrame, count: int, label: str, is_chance: bool) -> str:
    line = curve.loc[count]
    found = (
        f"about {rough(line['expected'], 2)} would have {label}"
        if is_chance
        else f"they add up to about {rough(line['expected'], 2)} {label}"
    )
    says = (
        f"Take the top {count:,}: {found}, {line['lift']:.1f} times as "
        f"{'many' if is_chance else 'much'} as at random."
    )
    if "profit" not in curve:
        return says
    best = curve["profit"].idxmax()
    if curve.loc[best, "profit"] <= 0:
        return f"{says} The expected profit is {rough(line['profit'])}: no row is worth its cost."
    most = (
        "the most there is"
        if best == count
        else f"and the top {best:,} would bring most, {rough(curve.loc[best, 'profit'])}"
    )
    return f"{says} The expected profit is {rough(line['profit'])}, {most}."
