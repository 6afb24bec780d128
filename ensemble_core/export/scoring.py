"""Score a file of new rows, and hand every row back as it was written."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.new_rows import matching_name
from ensemble_core.dataset.splits import NEW
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import Run
from ensemble_core.explain.perturbation import ExplainSample
from ensemble_core.explain.reasons import top_reasons
from ensemble_core.export.spreadsheets import to_arrow
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.pipeline.ranges import USUAL_COVERAGE
from ensemble_core.sentiment.classifier import Classifier, chance, verdicts
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet, open_sheet
from ensemble_core.tables.roles import is_named_like_id
from ensemble_core.tables.source import Source

CHUNK_ROWS = 20_000
REASON_CHUNK_ROWS = 100
MOST_REASON_ROWS = 20_000


@dataclass(frozen=True)
class Scored:
    table: pa.Table  # The input's columns, then the added ones.
    added: list[str]
    notes: list[str]

    @property
    def own(self) -> list[str]:
        return self.table.column_names[: -len(self.added)]


def open_new_rows(file: Source, needed: list[str], options: ReadOptions) -> Sheet:
    """A file of one row gives few clues to its header, but here the names are known."""
    sheet = open_sheet(file, options, keep_gaps=True)
    has_names = any(matching_name(name, sheet.cells.column_names) for name in needed)
    if sheet.header_row == 0 and options.header_row is None and not has_names:
        return open_sheet(file, structs.replace(options, header_row=1), keep_gaps=True)
    return sheet


def chunks_of(
    predictor: Predictor, rows: Rows, fold: np.ndarray, size: int
) -> list[tuple[Rows, np.ndarray]]:
    parts = (slice(start, start + size) for start in range(0, len(rows), size))
    return [(rows[part].compact(predictor.columns), fold[part]) for part in parts]


def prediction_work(
    ensemble: FittedEnsemble, rows: Rows, fold: np.ndarray, key: str
) -> Work[pd.DataFrame]:
    """The columns that scoring adds: the prediction, and its range or each class's probability."""
    predictor = ensemble.ranged_predictor
    shared = Shared(key_of("ranged", ensemble.key), predictor)
    steps = [
        Step(_predict, (shared, *chunk)) for chunk in chunks_of(predictor, rows, fold, CHUNK_ROWS)
    ]
    return Work(
        key_of("predictions", ensemble.key, key), steps, partial(pd.concat, ignore_index=True)
    )


def _predict(predictor: Predictor, rows: Rows, fold: np.ndarray) -> pd.DataFrame:
    if predictor.ranges:
        return pd.DataFrame(
            predictor.with_range(rows, USUAL_COVERAGE, fold),
            columns=["prediction", "prediction_low", "prediction_high"],
        )
    chances = predictor.blended(rows, fold)
    columns = {
        f"probability_{label}": one
        for label, one in zip(predictor.target.classes, chances.T, strict=True)
    }
    return pd.DataFrame({"prediction": predictor.decide(chances)} | columns)


def reasons_work(
    ensemble: FittedEnsemble, rows: Rows, fold: np.ndarray, key: str
) -> Work[pd.DataFrame]:
    if len(rows) > MOST_REASON_ROWS:
        raise InputError(
            f"Reasons are limited to {MOST_REASON_ROWS:,} rows at a time, and this has "
            f"{len(rows):,}. "
            "Take fewer rows, or score them without reasons."
        )
    shared = Shared(key_of("predictor", ensemble.key), ensemble.predictor)
    source = ensemble.models.explain_sample
    typical = replace(source, rows=source.typical, fold=source.fold[:0], targets=None)
    steps = [
        Step(_reasons, (shared, typical, *chunk))
        for chunk in chunks_of(ensemble.predictor, rows, fold, REASON_CHUNK_ROWS)
    ]
    return Work(key_of("reasons", ensemble.key, key), steps, partial(pd.concat, ignore_index=True))


def _reasons(
    predictor: Predictor, source: ExplainSample, rows: Rows, fold: np.ndarray
) -> pd.DataFrame:
    target = predictor.target
    outputs = (
        predictor.blended(rows, fold).argmax(axis=1)
        if target.outputs > 2
        else np.full(len(rows), target.positive)
    )
    return top_reasons(predictor, source, rows, fold, outputs)


def with_warnings(added: pd.DataFrame, flags: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    if not len(flagged := flags[flags != ""]):
        return added, []
    note = f"{counted(len(flagged), 'row')} got a warning, such as: {flagged.iloc[0]}."
    return added.assign(warning=flags.where(flags != "")), [note]


def score_sheet(
    ensemble: FittedEnsemble, sheet: Sheet, options: ReadOptions, reasons: bool, run: Run
) -> Scored:
    new = ensemble.ranged_predictor.read(sheet.columns(), sheet.decimal_hint, options)
    makers = [prediction_work, *[reasons_work] * (reasons and not ensemble.models.is_outside)]
    parts = run(
        Work.together(
            [make(ensemble, new.rows, np.full(len(new.rows), NEW), "") for make in makers]
        )
    )
    added, notes = with_warnings(pd.concat(parts, axis=1), new.warnings())
    return beside(sheet.cells, added, [*(note.text for note in sheet.notes), *notes])


def score_texts(model: Classifier, texts: pd.Series, sureness: float = 0.5) -> pd.DataFrame:
    log_odds = model.log_odds(texts)
    chances = {
        f"probability_{label}": chance(sign * log_odds)
        for label, sign in zip(model.labels, (-1, 1), strict=True)
    }
    return pd.DataFrame(
        {"prediction": model.decide(log_odds)} | chances | {"verdict": verdicts(log_odds, sureness)}
    )


def beside(own: pa.Table, added: pd.DataFrame, notes: list[str]) -> Scored:
    """Put new columns after a file's own, renaming any new one whose name is taken."""
    names = unique_names([*own.column_names, *added.columns], [])
    renamed = [
        f"The file already has a column '{wanted}', so the new one is '{name}'."
        for wanted, name in zip(added.columns, names[own.num_columns :], strict=True)
        if wanted != name
    ]
    table = pa.table([*own.columns, *to_arrow(added).columns], names)
    return Scored(table, names[own.num_columns :], notes + renamed)


def likeliest_id(scored: Scored, known: Iterable[str]) -> str:
    """The training table's id if these rows have it, and else what looks most like one."""
    if found := next(filter(None, (matching_name(name, scored.own) for name in known)), None):
        return found
    head = scored.table.select(scored.own)[:2000].to_pandas()
    distinct = [
        name
        for name in head
        if head[name].is_unique and not head[name].astype("str").str.fullmatch(r"-?\d*\.\d+").any()
    ]
    return str(
        next((name for name in distinct if is_named_like_id(name)), (distinct or scored.own)[0])
    )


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
