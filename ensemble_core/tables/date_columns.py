"""Convert a column of cells to dates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables import dates, periods
from ensemble_core.tables.cells import Typed, as_mask, trimmed
from ensemble_core.tables.options import Note, Question, ReadOptions, Spelling


def read_dates(
    name: str, column: pa.ChunkedArray, options: ReadOptions, hint: Spelling, *, is_learnt: bool
) -> Typed:
    """A `hint` that `is_learnt` in training decides. Any other settles only what is left open."""
    encoded = pc.dictionary_encode(column).combine_chunks()  # Dates repeat, so each is read once.
    written = trimmed(pa.chunked_array([encoded.dictionary]))
    if hint.is_version_1:
        written = pc.if_else(dates.fits(written), written, None)
    as_days = (
        periods.as_dates(written, are_known=is_learnt)
        if hint.has_periods or not is_learnt
        else written
    )
    has_periods = as_days is not written or None
    written = dates.in_english(as_days)
    typed = Typed(pd.Series())

    def settle(clue: bool | None, given: bool | None, hinted: bool | None) -> bool | None:
        choices = (
            (given, hinted, clue) if is_learnt and not hint.is_version_1 else (clue, given, hinted)
        )
        return next((choice for choice in choices if choice is not None), None)

    clue, example = (False, None) if hint.is_version_1 else dates.year_first_clue(written)
    year_first = (
        options.year_first
        if options.year_first is not None
        else settle(clue, None, hint.year_first)
    )
    if year_first is None and example and options.day_first is None:
        text = f"In '{name}', {example} could start or end with the year."
        typed.question = Question(text, name, "year_first")
    cells = dates.with_whole_years(written) if year_first else written
    day_first = settle(dates.day_first_clue(cells), options.day_first, hint.day_first)
    stamps = dates.parse(cells, bool(day_first))
    if day_first is None and not typed.question and (example := dates.two_way_example(cells)):
        text = f"In '{name}', {example} could be day-first or month-first."
        typed.question = Question(text, name, "day_first")
        if (is_day_first := dates.first_of_month_clue(cells)) is not None:
            typed.likely = Spelling(day_first=is_day_first)
    elif (year_first or day_first is not None) and (
        is_open := as_mask(dates.are_two_way(written))
    ).any():
        at, order = is_open.argmax(), "year" if year_first else "day" if day_first else "month"
        quoted = f"{written[at]} is {str(stamps[at])[:10]}"
        typed.notes.append(Note(f"Read the dates in '{name}' {order}-first", quoted, name))

    has_time, has_zone = dates.times_and_zones(cells)
    zones = set(has_zone[has_time].tolist())
    if len(zones) > 1:
        typed.notes.append(Note(f"Took the times in '{name}' that name no zone as UTC", "", name))
    is_zoned = zones.pop() if len(zones) == 1 else None
    typed.spelling = Spelling(
        day_first=day_first, year_first=year_first, has_zone=is_zoned, has_periods=has_periods
    )
    typed.values = pa.array(stamps).take(encoded.indices).to_pandas()
    if is_learnt:
        doubts = {} if day_first is None else dates.order_doubts(cells, day_first)
        if hint.has_zone is not None:
            doubts[zone_doubt(hint.has_zone)] = has_time & (has_zone != hint.has_zone)
        codes = encoded.indices.fill_null(-1).to_numpy()
        typed.doubts = {why: np.append(mask, False)[codes] for why, mask in doubts.items()}
    return typed


def zone_doubt(had_zone: bool) -> str:
    return f"names {'no' if had_zone else 'a'} time zone, unlike in training"
