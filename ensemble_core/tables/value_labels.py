"""A statistics package's codes and their labels.

A file shows the labels only if it holds no code without one. So whichever it shows, a model is
given the form that it learnt.
"""

import pandas as pd

from ensemble_core.tables.cells import Cells, as_series, cell_text

Meanings = dict[float | str, str]
KEY = "value labels"


def with_meanings(cells: Cells, meanings: Meanings) -> pd.Series:
    values = as_series(cells).copy(deep=False)
    values.attrs = {KEY: meanings}
    return values


def as_labels_or_codes(cells: Cells, are_labels: bool) -> Cells:
    if not (meanings := meanings_of(cells)):
        return cells
    swaps = {cell_text(code): label for code, label in meanings.items()}
    swaps = swaps if are_labels else {label: code for code, label in swaps.items()}
    written = as_series(cells).map(cell_text, na_action="ignore").astype("str")
    swapped = written.map(swaps).fillna(written).astype("str")
    is_numeric = not (are_labels or any(isinstance(code, str) for code in meanings))
    return pd.to_numeric(swapped, errors="coerce") if is_numeric else swapped


def meanings_of(cells: Cells) -> Meanings:
    return dict(cells.attrs.get(KEY, {})) if isinstance(cells, pd.Series) else {}
