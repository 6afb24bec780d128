"""Score a file of new rows, and hand every row back as it was written."""

from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, signed
from ensemble_core.blends.method import NEW
from ensemble_core.dataset.columns import UNSEEN, Column, Rows, conform
from ensemble_core.ensemble.ensemble import Ensemble
from ensemble_core.ensemble.saving import Saved, restore, snapshot
from ensemble_core.explain.shapley import ShapleyStudy
from ensemble_core.explain.study import Answers, ask
from ensemble_core.export.spreadsheets import to_arrow
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.sentiment.classifier import Classifier, chance
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet, open_sheet
from ensemble_core.tables.source import Source

CHUNK_ROWS = 20_000
REASON_CHUNK_ROWS = 100
MOST_REASON_ROWS = 20_000
REASONS = 3


@dataclass(frozen=True)
class Scored:
    table: pa.Table  # The input's columns, then the added ones.
    added: list[str]
    notes: list[str]


def open_new_rows(file: Source, needed: list[str], options: ReadOptions) -> Sheet:
    """A file of one row gives few clues to its header, but here the names are known."""
    sheet = open_sheet(file, options, keep_gaps=True)
    if (
        sheet.header_row == 0
        and options.header_row is None
        and not set(needed) & set(sheet.cells.column_names)
    ):
        return open_sheet(file, msgspec.structs.replace(options, header_row=1), keep_gaps=True)
    return sheet


def scoring_key(ensemble: Ensemble, file_key: str, options: ReadOptions, reasons: bool) -> str:
    return key_of("scored", ensemble.key, file_key, options, reasons)


def scoring_work(
    ensemble: Ensemble, sheet: Sheet, options: ReadOptions, key: str, reasons: bool
) -> Work[Scored]:
    columns, cells = ensemble.dataset.columns, sheet.columns()
    rows, unreadable = conform(
        columns, cells, sheet.dots, decimal=options.decimal, day_first=options.day_first
    )
    if reasons and len(rows) > MOST_REASON_ROWS:
        raise InputError(
            f"Reasons are limited to {MOST_REASON_ROWS:,} rows a file, and this has {len(rows):,}. "
            "Split the file, or score it without reasons."
        )
    model, size = (
        Shared(key_of("snapshot", ensemble.key), snapshot(ensemble)),
        REASON_CHUNK_ROWS if reasons else CHUNK_ROWS,
    )
    chunks = (
        rows[start : start + size].followed_by(rows[:0], columns)
        for start in range(0, len(rows), size)
    )
    steps = [Step(_score, (model, chunk, reasons)) for chunk in chunks]
    flags = flag_rows(columns, rows, unreadable)
    return Work(scoring_key(ensemble, key, options, reasons), steps, partial(_join, sheet, flags))


def _score(saved: Saved, rows: Rows, reasons: bool) -> pd.DataFrame:
    ensemble = restore(saved)
    predictions, target = ensemble.blend_new(rows), ensemble.target
    added = pd.DataFrame({"prediction": ensemble.decide(predictions)})
    for at, label in enumerate(target.classes):
        added[f"probability_{label}"] = predictions[:, at]
    if not reasons:
        return added
    study = ShapleyStudy.of_many(ensemble.dataset, rows, np.full(len(rows), NEW))
    answers = Answers(np.array([ask(member, study) for member in ensemble.team.members]))
    blended = study.blended(ensemble.learnt.blend, answers)
    outputs = (
        predictions.argmax(axis=1) if target.outputs > 2 else np.full(len(rows), target.positive)
    )
    contributions, _ = study.contributions(
        blended[np.arange(len(blended)), outputs[study.design.subject]]
    )
    for rank, places in enumerate(np.argsort(-abs(contributions), axis=1)[:, :REASONS].T, 1):
        added[f"reason_{rank}"] = [
            f"{study.columns[at].name} = "
            f"{study.columns[at].show(rows.values[row, at], rows.texts)[:60]} "
            f"({signed(contributions[row, at])})"
            for row, at in enumerate(places)
        ]
    return added


def flag_rows(
    columns: tuple[Column, ...], rows: Rows, unreadable: dict[str, np.ndarray]
) -> pd.Series:
    """For each row, what in it lies outside the models' experience."""
    flags = np.full(len(rows), "", object)
    for column, values in zip(columns, rows.values.T, strict=True):
        margin = (column.high - column.low) / 2
        if column.name in unreadable:
            flags[unreadable[column.name]] += (
                f"; {column.name} is not a {column.kind}, so read as blank"
            )
        if column.kind == "category":
            flags[values == UNSEEN] += f"; {column.name} is a new category"
        elif column.kind != "text":
            is_far = (values < column.low - margin) | (values > column.high + margin)
            flags[is_far] += f"; {column.name} is far outside the training range"
    return pd.Series(flags, dtype="str").str[2:]


def _join(sheet: Sheet, flags: pd.Series, pieces: list[pd.DataFrame]) -> Scored:
    added, notes = pd.concat(pieces, ignore_index=True), []
    if flagged := int((flags != "").sum()):
        added["warning"] = flags.where(flags != "")
        notes.append(
            f"{counted(flagged, 'row')} got a warning, such as: {flags[flags != ''].iloc[0]}."
        )
    return beside(sheet, added, notes)


def score_texts(model: Classifier, texts: pd.Series) -> pd.DataFrame:
    log_odds = model.log_odds(texts)
    chances = {
        f"probability_{label}": chance(sign * log_odds)
        for label, sign in zip(model.labels, (-1, 1), strict=True)
    }
    return pd.DataFrame({"prediction": model.decide(log_odds)} | chances)


def beside(sheet: Sheet, added: pd.DataFrame, notes: list[str]) -> Scored:
    """Put new columns after a file's own, renaming any new one whose name is taken."""
    own = sheet.cells
    names = unique_names([*own.column_names, *added.columns], [])
    for wanted, name in zip(added.columns, names[own.num_columns :], strict=True):
        if wanted != name:
            notes.append(f"The file already has a column '{wanted}', so the new one is '{name}'.")
    table = pa.table([*own.columns, *to_arrow(added).columns], names)
    return Scored(table, names[own.num_columns :], [note.text for note in sheet.notes] + notes)


def submissions(scored: Scored, id_column: str, target: str) -> dict[str, pa.Table]:
    """The shapes that competitions ask for, by title: an id, then the target or each class."""
    chances = [name for name in scored.added if name.startswith("probability_")]
    labels = [name.removeprefix("probability_") for name in chances]
    shapes = {"The prediction": {scored.added[0]: target}}
    if len(chances) == 2:
        shapes |= {
            f"The probability of {label}": {name: target}
            for name, label in zip(chances, labels, strict=True)
        }
    if chances:
        shapes["Each class's probability"] = dict(zip(chances, labels, strict=True))
    return {
        title: scored.table.select([id_column, *names]).rename_columns([id_column, *names.values()])
        for title, names in shapes.items()
    }
