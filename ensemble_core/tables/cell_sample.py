"""A few rows of a grid, with what each cell looks like."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables import dates, labels, numbers, units

HEAD_ROWS = 120


@dataclass
class CellSample:
    """A few rows of the grid, looked at closely. Each array is (rows, columns)."""

    text: np.ndarray
    filled: np.ndarray
    is_value: np.ndarray  # A number or a date.
    is_word: np.ndarray
    is_date: np.ndarray

    @classmethod
    def of(cls, grid: pa.Table) -> "CellSample":
        chunks = [chunk for column in grid.columns for chunk in column.chunks]
        cells = pc.utf8_trim_whitespace(pa.chunked_array([pa.concat_arrays(chunks)]).fill_null(""))

        def shaped(values: pa.ChunkedArray) -> np.ndarray:
            return values.to_numpy().reshape(grid.num_columns, -1).T

        text = shaped(cells)
        is_number = shaped(numbers.fit_either(numbers.without_bounds(cells)))
        is_date = shaped(dates.fits(cells)) & ~is_number
        is_value = is_number | is_date | shaped(units.are_clocks(cells))
        is_word = (text != "") & ~is_value & ~shaped(labels.is_blank_word(cells))
        return cls(text, text != "", is_value, is_word, is_date)

    def rows(self, index: slice) -> "CellSample":
        return CellSample(*(array[index] for array in vars(self).values()))

    def holds_values(self, rows: slice = slice(None)) -> np.ndarray:
        """Which columns have more numbers and dates than words."""
        return np.asarray(self.is_value[rows].sum(axis=0) > self.is_word[rows].sum(axis=0))
