"""A table's rows, with exact copies removed, ready to be searched for structure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.base.caching import cached_property
from ensemble_core.dataset.calendar_parts import Part, part_of
from ensemble_core.dataset.columns import Column, as_numbers
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.splits import TEST
from ensemble_core.tables.kinds import kind_of

MOST_ROWS, MOST_CELLS = 50_000, 1_500_000
DRIFT_BLOCKS, FINE_BLOCKS = 12, 30
SMOOTH = {DRIFT_BLOCKS: 0.5, FINE_BLOCKS: 0.7}  # How like its neighbour a drifting block is.


@dataclass(frozen=True)
class Survey:
    dataset: Dataset  # Split at random.
    positions: np.ndarray  # In the dataset, in the file's order.
    table: pd.DataFrame  # Those rows of the table's own columns, but for target and weights.

    @classmethod
    def of(cls, dataset: Dataset) -> "Survey":
        assert dataset.table is not None
        positions = np.unique(dataset.groups, return_index=True)[1]
        most = int(np.clip(MOST_CELLS // dataset.table.shape[1], 3000, MOST_ROWS))
        if len(positions) > most:
            positions = np.random.default_rng(0).choice(positions, most, replace=False)
        positions = np.sort(positions)
        unused = [dataset.target.name, *filter(None, [dataset.setup.weight])]
        unused += [name for name in dataset.setup.formulas if name not in dataset.split.columns]
        table = dataset.table.iloc[dataset.table_rows[positions]].drop(columns=unused)
        return cls(dataset, positions, table.reset_index(drop=True))

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        kinds = self.table.dtypes.items()
        names = [name for name, dtype in kinds if dtype.kind in "iuf"]
        return {name: as_numbers(self.table[name]) for name in names}

    @cached_property
    def whole(self) -> dict[str, np.ndarray]:
        """The columns of whole numbers."""
        return {
            name: values
            for name, values in self.numbers.items()
            if not np.nan_to_num(values[:50] % 1).any() and not np.nan_to_num(values % 1).any()
        }

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """The columns that could name things: labels and whole numbers, as codes. Blank is -1."""
        return {
            name: pd.factorize(values)[0]
            for name, values in self.table.items()
            if name in self.whole or (name not in self.numbers and kind_of(values) == "category")
        }

    @cached_property
    def calendar_parts(self) -> dict[str, Part]:
        """The columns whose values could be quarters, months, weeks or days of a month."""
        found = {}
        for name, codes in self.labels.items():
            if 3 <= codes.max() <= 366:
                numbers = self.numbers.get(name)
                levels = () if name in self.numbers else self.table[name].dropna().unique()
                column = Column(
                    name, "number" if name in self.numbers else "category", tuple(map(str, levels))
                )
                values = codes if numbers is None else numbers
                parts = (
                    part_of(0, column, values, in_month=in_month) for in_month in (False, True)
                )
                if part := next(filter(None, parts), None):
                    found[name] = part
        return found

    @cached_property
    def may_look(self) -> np.ndarray:
        """The rows whose targets may decide anything."""
        return np.asarray(self.dataset.fold[self.positions] != TEST)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Shaped (rows, outputs). Use only those that `may_look` allows."""
        y = self.dataset.y[self.positions]
        classes = len(self.dataset.target.classes)
        return np.eye(classes)[y] if classes else y[:, None]

    def is_dropped(self, name: str) -> bool:
        return name in (*self.dataset.setup.drop, *self.dataset.setup.ids)

    def column(self, name: str) -> pd.Series:
        """Every row of the dataset, not only the surveyed ones."""
        assert self.dataset.table is not None
        return self.dataset.table[name].iloc[self.dataset.table_rows]


def within_share(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each of (rows, columns), the variance within groups as a share of the whole.

    It is about 1 if the groups are no more alike than chance would make them.
    """
    groups = pd.factorize(groups)[0]
    sizes = np.bincount(groups)
    centred = values - values.mean(axis=0)
    total = (centred**2).sum(axis=0)
    between = np.array([np.sum(np.bincount(groups, column) ** 2 / sizes) for column in centred.T])
    spare = len(groups) - len(sizes)
    if not spare:
        return np.ones(values.shape[1])
    shares = (total - between) / spare / np.maximum(total / (len(groups) - 1), 1e-300)
    return np.where(total > 0, shares, 1)


def has_fixed_outcome(survey: Survey, groups: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the outcome belongs to the group, as a diagnosis does, and not to the row."""
    outcomes = survey.outcomes[rows]
    if survey.dataset.target.classes:
        return bool(within_share(outcomes, groups[rows]).mean() < 0.1)
    return bool(within_share(outcomes, groups[rows])[0] < 1e-9)


def is_in_order(values: np.ndarray) -> bool:
    return bool(min((values[1:] < values[:-1]).mean(), (values[1:] > values[:-1]).mean()) < 0.002)


def lag_correlation(values: np.ndarray) -> float:
    """How like its neighbour each of (rows, outputs) is."""
    centred = values - values.mean(axis=0)
    return float(np.vdot(centred[1:], centred[:-1]) / max(np.vdot(centred, centred), 1e-300))


def moves_by(outcomes: np.ndarray, numbers: np.ndarray) -> float:
    """How smoothly the mean outcome moves from each number to the next, up to 1."""
    return lag_correlation(pd.DataFrame(outcomes).groupby(numbers).mean().to_numpy())


def drift(survey: Survey, order: np.ndarray, count: int = DRIFT_BLOCKS) -> float:
    """The share of the outcome that moves slowly along some order of the rows. Zero if that could
    be chance, or if the rows are sorted by the outcome."""
    rows = np.flatnonzero(survey.may_look & (order <= np.nanquantile(order, 0.8)))
    rows = rows[np.argsort(order[rows], kind="stable")]
    y = survey.dataset.y[survey.positions[rows]]
    classes = len(survey.dataset.target.classes)
    is_sorted = np.count_nonzero(np.diff(y)) < 3 * classes if classes else is_in_order(y)
    if is_sorted or len(rows) < 5 * count:
        return 0.0
    blocks = np.arange(len(rows)) * count // len(rows)
    means = pd.DataFrame(survey.outcomes[rows]).groupby(blocks).mean().to_numpy()
    explained = 1 - within_share(survey.outcomes[rows], blocks).mean()
    is_real = explained > max(0.04, 2 * count / len(rows))
    return float(explained) if is_real and lag_correlation(means) > SMOOTH[count] else 0.0


def sorting_labels(survey: Survey) -> list[str]:
    """The columns of a few values whose rows stand together in the file."""
    return [
        name
        for name, codes in survey.labels.items()
        if 2 <= codes.max() < len(codes) / 5 and np.count_nonzero(np.diff(codes)) == codes.max()
    ]
