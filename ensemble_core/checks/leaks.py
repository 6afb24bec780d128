"""Find columns that give the target away."""

import re

import numpy as np
import pandas as pd

from ensemble_core.base.wording import listed
from ensemble_core.dataset.columns import Column, code_rows, describe_column
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.profile import Leak
from ensemble_core.dataset.target import Target
from ensemble_core.tables.options import Spelling
from ensemble_core.text.phrases import presence_matrix
from ensemble_core.text.tokens import tokenise

SAMPLE_ROWS = 4000
MOST_PARTS = 4
MOST_WORDS = 6
# The share of a plain guess's loss that one column must remove. A measure can honestly come close.
LABEL_SHARE, MEASURE_SHARE = 0.85, 0.96
ADVICE = "A score that uses this will not hold for new rows, unless they will have it too."


def find_leaks(dataset: Dataset) -> tuple[Leak, ...]:
    chosen = _sample(dataset)
    rows, y, target = dataset.rows[chosen], dataset.y[chosen], dataset.target
    leaks, numeric = [], []
    readers = _readers(dataset)
    columns = dict(enumerate(zip(dataset.columns, rows.values.T, strict=True)))
    for position, column in enumerate(dataset.inputs):
        if column.name in dataset.left_out:  # Only formulas read it.
            columns[len(columns)] = column, dataset.input_rows.values[chosen, position]
    if history := dataset.history:  # A series' past, its name and the time should foretell it.
        planned = {dataset.inputs[position].name for position in history.varying}
        planned |= dataset.setup.formulas.keys()
        columns = {at: pair for at, pair in columns.items() if pair[0].name in planned}
    for at, (column, values) in columns.items():
        how = ""
        if target.classes and _marks_a_class(~np.isnan(values), y):
            how = "whether it is filled in tells the class"
        elif dataset.timeline and at in (dataset.timeline.time, *dataset.timeline.series):
            continue  # A steady trend, or series far apart, is no leak.
        elif column.kind == "text":
            texts = np.append(rows.texts, "")[np.nan_to_num(values, nan=-1).astype(int)]
            how = "its words state the outcome" * _states_it(texts, y, target)
        elif (_tells_the_class if target.classes else _tells_the_number)(column, values, y):
            how = "it is a copy or a recoding"
        elif column.kind == "number" and at < len(dataset.columns):
            numeric.append(at)
        if how:
            own = [] if column.name in dataset.left_out else [column.name]
            through = readers.get(column.name, [])
            also = f" The formula {listed(through)} reads it." * bool(through)
            text = f"'{column.name}' gives '{target.name}' away: {how}.{also} {ADVICE}"
            leaks.append(Leak((*own, *through), text))
    if not target.classes and not leaks:
        amounts = rows.values[:, numeric]
        with np.errstate(all="ignore"):
            forms = {
                "add up to": (amounts, y),
                "multiply or divide to": (np.log(amounts), np.log(y)),
            }
        for verb, (values, targets) in forms.items():
            if parts := _parts_of(values[np.isfinite(targets)], targets[np.isfinite(targets)]):
                names = tuple(dataset.columns[numeric[at]].name for at in parts)
                return (
                    Leak(
                        names,
                        f"{listed(names)} together give '{target.name}' away: they {verb} it. "
                        f"{ADVICE}",
                    ),
                )
    return tuple(leaks)


def _readers(dataset: Dataset) -> dict[str, list[str]]:
    """By input column, the formulas among the features that read it."""
    found: dict[str, list[str]] = {}
    for name in dataset.feature_map.formulas.columns:
        for source in dataset.setup.sources([name]):
            found.setdefault(source, []).append(name)
    return found


def gives_away(dataset: Dataset, values: pd.Series) -> bool:
    """Whether a column that the models do not read would be a leak by itself."""
    chosen = _sample(dataset)
    column = describe_column("", values.iloc[chosen], None, Spelling())
    codes = code_rows([column], {"": values.iloc[chosen]}).values[:, 0]
    y = dataset.y[chosen]
    if dataset.target.classes:
        return _marks_a_class(~np.isnan(codes), y) or _tells_the_class(column, codes, y)
    return _tells_the_number(column, codes, y)


def _sample(dataset: Dataset) -> np.ndarray:
    """Training rows, with enough of each rare class."""
    chosen = np.random.default_rng(0).permutation(dataset.training_set().chosen)
    if dataset.target.classes and len(chosen) > SAMPLE_ROWS:
        turns = pd.Series(chosen).groupby(dataset.y[chosen]).cumcount().to_numpy()
        chosen = chosen[np.argsort(turns, kind="stable")]
    return chosen[:SAMPLE_ROWS]


def _share_removed(groups: np.ndarray, y: np.ndarray) -> float:
    """How much of the Brier loss goes if each row is guessed from the rest of its group.

    Every class counts the same, so that a rare one matters.
    """
    y = np.unique(y, return_inverse=True)[1]
    if (classes := y.max() + 1) < 2:
        return 0.0
    weights = 1 / np.bincount(y)
    table = (
        np.bincount(groups * classes + y, minlength=(groups.max() + 1) * classes).reshape(
            -1, classes
        )
        * weights
    )
    own = weights[y]
    totals, same = table.sum(axis=1)[groups] - own, table[groups, y] - own
    squares = (table**2).sum(axis=1)[groups] - table[groups, y] ** 2 + same**2
    is_alone, by_chance = totals < 1e-12, 1 - 1 / classes
    totals[is_alone] = 1
    losses = np.where(is_alone, by_chance, 1 - 2 * same / totals + squares / totals**2)
    return float(1 - np.average(losses, weights=own) / by_chance)


def _marks_a_class(is_marked: np.ndarray, y: np.ndarray) -> bool:
    """Such as a cancellation date, which only those who left have."""
    for side in (is_marked, ~is_marked):
        if 5 <= side.sum() <= len(y) - 5:
            is_class = y == np.bincount(y[side]).argmax()
            is_pure = is_class[side].mean() > 0.97 and side[is_class].mean() > 0.5
            by_chance = is_class.mean() ** side.sum()
            if is_pure and by_chance < 1e-6 and is_class.mean() < 0.7:
                return True
            if side.sum() >= 10 and _share_removed(side.astype(int), is_class) > LABEL_SHARE:
                return True
    return False


def _tells_the_class(column: Column, values: np.ndarray, y: np.ndarray) -> bool:
    filled = ~np.isnan(values)
    if filled.sum() < max(16, min(30, len(y) / 2)):
        return False
    distinct, groups = np.unique(values[filled], return_inverse=True)
    y = y[filled]
    if np.sort(np.bincount(y))[:-1].sum() < 6:  # So few could be set apart by chance.
        return False
    if column.kind == "category" or len(distinct) <= 2 * len(np.unique(y)):
        return _share_removed(groups, y) > LABEL_SHARE
    # In order of the measure, a recoding changes class once for each class.
    changes = np.count_nonzero(np.diff(y[np.argsort(groups, kind="stable")]))
    expected, allowed = (1 - np.sum((np.bincount(y) / len(y)) ** 2)) * len(y), len(np.unique(y)) - 1
    return bool(
        expected > max(6, 2 * allowed) and changes - allowed <= (1 - MEASURE_SHARE) * expected
    )


def _tells_the_number(column: Column, values: np.ndarray, y: np.ndarray) -> bool:
    filled = ~np.isnan(values)
    if filled.sum() < max(10, min(30, len(y) / 2)):
        return False
    values, y = values[filled], y[filled]
    if not values.std() or not y.std():
        return False
    if column.kind != "category" and abs(np.corrcoef(values, y)[0, 1]) > 0.3:
        own, aim = pd.DataFrame({"column": values, "target": y}).rank().to_numpy().T
        apart = min(abs(own - aim).mean(), abs(len(y) + 1 - own - aim).mean())
        if apart < (1 - MEASURE_SHARE) * abs(aim - aim.mean()).mean():
            return True
        if (values == y)[y != np.median(y)].mean() > 0.9:  # A copy with slips.
            return True
    # Bands cut from the target, such as a grade from a mark: each level owns one range.
    distinct, groups = np.unique(values, return_inverse=True)
    if len(distinct) > len(values) / 5 or len(y) < 30:
        return False
    ranked = np.argsort(y, kind="stable")
    changes, by_chance = (
        np.count_nonzero(np.diff(groups[ranked])),
        1 - np.sum((np.bincount(groups) / len(y)) ** 2),
    )
    return bool(
        by_chance * len(y) > 12 and changes - len(distinct) + 1 < 0.1 * by_chance * len(y) - 1
    )


def _states_it(texts: np.ndarray, y: np.ndarray, target: Target) -> bool:
    """Whether a text holds its row's number, or a few words mark nearly all of a class."""
    if not target.classes:
        found = [re.findall(r"\d+(?:\.\d+)?", text.replace(",", "")) for text in texts[:300]]
        has_it = np.array(
            [
                np.isclose(np.array(one, float), abs(aim), 1e-3).any()
                for one, aim in zip(found, y, strict=False)
            ]
        )
        is_unusual = y[:300] != np.median(y)
        return bool(is_unusual.sum() >= 10 and has_it[is_unusual].mean() > 0.8)
    tokens = tokenise([text[:1000] for text in texts[:1500]])
    present = presence_matrix(tokens.ids[:, None], tokens.starts, len(tokens.words))
    y = y[: len(tokens)]
    uses = np.eye(target.outputs)[y].T @ present
    for one in np.flatnonzero(np.bincount(y) >= 8):
        rest = (uses.sum(axis=0) - uses[one]) / max(1, np.sum(y != one))
        telling = uses[one] * (uses[one] >= 5) * (rest < 0.04 * uses[one] / np.sum(y == one))
        words = np.argsort(-telling)[: min(MOST_WORDS, np.count_nonzero(telling))]
        if (
            len(words)
            and _share_removed((present[:, words].sum(axis=1) > 0).astype(int), y == one)
            > LABEL_SHARE
        ):
            return True
    return False


def _parts_of(values: np.ndarray, y: np.ndarray) -> list[int]:
    """A few columns whose weighted sum is the target, or nothing."""
    usable = (
        np.flatnonzero(np.isfinite(values).mean(axis=0) > 0.9)[: min(300, len(y) // 4)]
        if len(y)
        else np.zeros(0, int)
    )
    complete = np.isfinite(values[:, usable]).all(axis=1)
    if len(usable) < 2 or complete.sum() < 3 * len(usable) or not y[complete].std():
        return []
    centred = values[complete][:, usable] - values[complete][:, usable].mean(axis=0)
    scaled = centred / np.where(centred.std(axis=0) > 0, centred.std(axis=0), 1)
    aim = (y[complete] - y[complete].mean()) / y[complete].std()
    weights = np.linalg.lstsq(scaled.T @ scaled, scaled.T @ aim, rcond=1e-10)[0]
    parts = np.flatnonzero(abs(weights) > 0.005)
    is_exact = (aim - scaled @ weights).std() < 0.005
    return usable[parts].tolist() if is_exact and len(parts) <= MOST_PARTS else []
