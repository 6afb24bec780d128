"""Read a table that was given in Python, for one setup."""

from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.target import guess_task
from ensemble_core.tables.frames import Table, as_frame, as_given, named_columns, read_frame
from ensemble_core.tables.reading import Reading


def read_python_table(table: Table, setup: Setup) -> Reading:
    """Labels of the target that were text stay text, even if they look like numbers."""
    reading, given = (
        read_frame(table, setup.kinds),
        named_columns(as_frame(table)).get(setup.target),
    )
    if (
        given is not None
        and given.dtype.kind not in "iufb"
        and reading.table[setup.target].dtype.kind in "iufb"
        and (setup.task or guess_task(reading.table, setup.target)) == "classification"
    ):
        labels = as_given(reading.table[setup.target].reset_index(drop=True), given)
        reading.table[setup.target] = labels.array
    return reading
