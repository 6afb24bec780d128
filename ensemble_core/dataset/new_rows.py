"""Read new rows exactly as the training rows were read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset.columns import UNSEEN, Column, Rows, code_rows, level_positions
from ensemble_core.dataset.history import FAR
from ensemble_core.dataset.target import Target
from ensemble_core.tables.cells import Cells, as_series, cell_text
from ensemble_core.tables.kinds import DEFAULTS, type_as_learnt
from ensemble_core.tables.number_columns import DecimalHint
from ensemble_core.tables.options import Kind, ReadOptions
from ensemble_core.tables.value_labels import as_labels_or_codes, meanings_of

UNREADABLE, UNSEEN_LABEL = "so read as blank", "is a new category"
OUTSIDE = "Outside what the model learnt from: needs"  # In place of a column, before a condition.


@dataclass(frozen=True)
class NewRows:
    rows: Rows
    flags: dict[tuple[str, str], np.ndarray]  # By column and reason, which rows it applies to.

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> "NewRows":
        return NewRows(self.rows[index], {why: mask[index] for why, mask in self.flags.items()})

    def failing(self, conditions: Mapping[str, np.ndarray]) -> "NewRows":
        """With a flag on the rows that fail each of a filter's conditions."""
        outside = {(OUTSIDE, " ".join(text.split())): mask for text, mask in conditions.items()}
        return NewRows(self.rows, outside | self.flags)

    @property
    def is_outside(self) -> np.ndarray:
        masks = [mask for (name, _), mask in self.flags.items() if name == OUTSIDE]
        return np.asarray(np.any([np.zeros(len(self), bool), *masks], axis=0))

    @property
    def further_than_tested(self) -> int:
        """How many rows are, for a forecast."""
        return sum(int(mask.sum()) for (_, why), mask in self.flags.items() if why == FAR)

    def warnings(self) -> pd.Series:
        """For each row, what in it lies outside the models' experience. Blank if nothing does."""
        found = np.full(len(self.rows), "", object)
        for (name, reason), is_flagged in self.flags.items():
            found[is_flagged] += f"; {name} {reason}"
        return pd.Series(found, dtype="str").str[2:].where(found != "")

    def summaries(self) -> list[str]:
        """The flags that mean a cell was not taken at its word."""
        found = []
        for (name, reason), is_flagged in self.flags.items():
            rows = counted(is_flagged.sum(), "row")
            if name == OUTSIDE:
                found.append(f"The model learnt only from rows where {reason}. Not so: {rows}.")
            elif reason.endswith(UNREADABLE):
                found.append(
                    f"Some values of '{name}' were unreadable, so taken as blank ({rows})."
                )
            elif reason == UNSEEN_LABEL:
                found.append(f"'{name}' has a label that training never saw, or hardly ({rows}).")
            elif not reason.endswith("training range"):
                found.append(f"'{name}' {reason} ({rows}).")
        return found


def matching_name(name: str, among: Collection[str]) -> str | None:
    """The header that is this one, or else differs from it only in case or outer spaces."""
    if name in among:
        return name
    near = [one for one in among if one.strip().casefold() == name.strip().casefold()]
    if len(near) > 1:
        raise InputError(f"Both {listed(near)} could be the column '{name}'. Rename one.")
    return near[0] if near else None


def read_new_rows(
    columns: Sequence[Column],
    cells: Mapping[str, Cells],
    decimal_hint: DecimalHint = "usually decimal",
    options: ReadOptions = DEFAULTS,
    needed: Collection[int] | None = None,
) -> NewRows:
    """Columns outside `needed` may be missing, and are then blank."""
    spare = set(cells) - {column.name for column in columns}
    headers = [one.name if one.name in cells else matching_name(one.name, spare) for one in columns]
    lacking = [at for at, header in enumerate(headers) if header is None]
    if missing := [columns[at].name for at in lacking if needed is None or at in needed]:
        raise InputError(f"The rows lack the column {listed(missing, 12)}. Add it and try again.")
    count = len(next(iter(cells.values())))
    table = {
        one.name: pd.Series(np.full(count, np.nan))
        if header is None
        else _as_learnt(one, cells[header])
        for one, header in zip(columns, headers, strict=True)
    }
    # Labels need no reading: they are matched to the known levels as they are.
    kinds: dict[str, Kind] = {one.name: one.kind for one in columns if one.kind != "category"}
    typed = type_as_learnt(
        {name: table[name] for name in kinds},
        structs.replace(options, kinds=kinds),
        {column.name: column.spelling for column in columns},
        decimal_hint,
    )
    if question := next((one.question for one in typed.values() if one.question), None):
        raise InputError(question.with_fix())
    values = {
        name: typed[name].values if name in typed else as_series(one) for name, one in table.items()
    }
    rows = code_rows(columns, values)
    flags: dict[tuple[str, str], np.ndarray] = {}
    for column, codes in zip(columns, rows.values.T, strict=True):
        reasons = {"is far outside the training range": column.is_far(codes)}
        if (read := typed.get(column.name)) is None:
            # A column with no common label, such as a name, is only there for formulas to read.
            is_expected = column.keeps_words and not column.levels
            is_new = codes <= UNSEEN if column.keeps_words else codes == UNSEEN
            reasons[UNSEEN_LABEL] = is_new & (not is_expected)
        else:
            reasons |= read.doubts
            if read.unreadable is not None:
                reasons[f"is not a {column.kind}, {UNREADABLE}"] = np.isin(
                    np.arange(count), read.unreadable.index
                )
        flags |= {(column.name, why): mask for why, mask in reasons.items() if mask.any()}
    return NewRows(rows, flags)


def _as_learnt(column: Column, cells: Cells) -> Cells:
    if not (meanings := meanings_of(cells)):
        return cells
    labels = pd.Series(list(meanings.values()), dtype="str")
    has_learnt_labels = column.kind == "text" or (
        column.kind == "category" and (level_positions(column, labels) >= 0).any()
    )
    return as_labels_or_codes(cells, bool(has_learnt_labels))


@dataclass(frozen=True)
class Outcomes:
    known: np.ndarray  # The positions of the rows whose target is known and counts.
    y: np.ndarray
    weights: np.ndarray | None
    unknown: int  # How many targets are neither blank nor a class or number.
    weightless: int


def read_outcomes(
    target: Target,
    weight: str | None,
    cells: Mapping[str, Cells],
    decimal_hint: DecimalHint,
    options: ReadOptions,
    blanks: Sequence[str] = (),
) -> Outcomes | None:
    """None if the rows lack the target's column. `blanks` are labels that mean "not known"."""
    if matching_name(target.name, cells) is None:
        return None
    labels = tuple(cell_text(label) for label in target.classes)
    columns = [Column(target.name, "number")]
    if labels:
        columns = [Column(target.name, "category", tuple(dict.fromkeys([*labels, *blanks])))]
    if weight and matching_name(weight, cells):
        columns.append(Column(weight, "number"))
    read = read_new_rows(columns, cells, decimal_hint, options)
    y, *weights = read.rows.values.T
    is_known = np.isin(y, range(len(labels))) if labels else ~np.isnan(y)
    known = np.flatnonzero(is_known & np.all([line > 0 for line in weights], axis=0))
    reason = UNSEEN_LABEL if labels else f"is not a number, {UNREADABLE}"
    unknown = int(np.sum(read.flags.get((target.name, reason), 0)))
    y = y[known].astype(int if labels else float)
    return Outcomes(
        known, y, weights[0][known] if weights else None, unknown, int(is_known.sum()) - len(known)
    )
