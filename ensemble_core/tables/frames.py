"""Give a DataFrame from elsewhere the same reading as a file."""

from collections.abc import Sequence

import pandas as pd

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.dataset import Setup
from ensemble_core.dataset.target import guess_task
from ensemble_core.tables.kinds import type_columns
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import ReadOptions, Spelling


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Each column under a distinct text name."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, but got {type(frame).__name__}. Try ec.read_table(path)."
        )
    names = unique_names([str(name) for name in frame.columns], [])
    return {name: values for name, (_, values) in zip(names, frame.items(), strict=True)}


def column_names(columns: Sequence[object] | None) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def as_given(read: pd.Series, given: pd.Series) -> pd.Series:
    """Labels that were text, such as "1" and "true", stay text, in their commonest spelling."""
    if read.dtype.kind not in "iufb" or pd.api.types.infer_dtype(given) != "string":
        return read
    written = given.reset_index(drop=True).astype("str").str.strip()
    commonest = written.groupby(read).agg(lambda spellings: spellings.mode()[0])
    return read.map(commonest).astype(pd.CategoricalDtype(commonest.tolist()))


def type_frame(
    frame: pd.DataFrame, setup: Setup
) -> tuple[pd.DataFrame, list[str], dict[str, Spelling]]:
    """The typed table, what was done to it, and how its columns were spelt."""
    columns = named_columns(frame)
    typed = type_columns(columns, ReadOptions(kinds=setup.kinds))
    for name, column in typed.items():
        if column.question and name not in setup.drop:
            raise InputError(f"{column.question.text} Convert it first, or use ec.read_table.")
    if (given := columns.get(setup.target)) is not None:
        read = typed[setup.target].values
        if read.dtype.kind in "iufb" and (setup.task or guess_task(read)) == "classification":
            typed[setup.target].values = as_given(read, given)
    table = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    notes = [*frame.attrs.get("notes", ())]
    notes += [note.text for column in typed.values() for note in column.notes]
    # read_table leaves the file's spellings here, for new files that give no clue of their own.
    spellings = {name: column.spelling for name, column in typed.items()}
    spellings |= {name: Spelling(**one) for name, one in frame.attrs.get("spellings", {}).items()}
    return table.set_axis(frame.index), notes, spellings
