"""Give a DataFrame from elsewhere the same reading as a file."""

from collections.abc import Sequence

import pandas as pd

from ensemble_core.dataset import Setup
from ensemble_core.errors import InputError
from ensemble_core.tables.kinds import type_columns
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import ReadOptions, Spelling
from ensemble_core.target import guess_task


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Each column under a distinct text name."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, but got {type(frame).__name__}. Try ec.read_table(path)."
        )
    names = unique_names([str(name) for name in frame.columns], [])
    return {name: values for name, (_, values) in zip(names, frame.items(), strict=True)}


def column_names(columns: Sequence[object]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def type_frame(
    frame: pd.DataFrame, setup: Setup
) -> tuple[pd.DataFrame, list[str], dict[str, Spelling]]:
    """The typed table, what was done to it, and how its columns were spelt."""
    columns = named_columns(frame)
    typed = type_columns(columns, ReadOptions(kinds=setup.kinds))
    for name, column in typed.items():
        if column.question and name not in setup.drop:
            raise InputError(f"{column.question.text} Convert it first, or use ec.read_table.")
    if (given := columns.get(setup.target)) is not None and given.dtype == "str":
        read = typed[setup.target].values
        if read.dtype.kind in "iufb" and (setup.task or guess_task(read)) == "classification":
            # Labels such as "1" and "True" come back as they were given.
            labels = {setup.target: given.where(read.notna().to_numpy())}
            typed |= type_columns(labels, ReadOptions(kinds={setup.target: "category"}))
            if typed[setup.target].values.dtype.kind == "b":
                typed[setup.target].values = (
                    typed[setup.target].values.astype("str").astype("category")
                )
    table = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    notes = [*frame.attrs.get("notes", ())]
    notes += [note.text for column in typed.values() for note in column.notes]
    # read_table leaves the file's spellings here, for new files that give no clue of their own.
    spellings = {name: column.spelling for name, column in typed.items()}
    spellings |= {name: Spelling(**one) for name, one in frame.attrs.get("spellings", {}).items()}
    return table.set_axis(frame.index), notes, spellings
