"""Score a file of new rows, and hand every row back as it was written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.new_rows import NewRows, matching_name
from ensemble_core.dataset.splits import NEW
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import Run
from ensemble_core.explain.perturbation import ExplainSample
from ensemble_core.explain.reasons import top_reasons
from ensemble_core.export.spreadsheets import to_arrow
from ensemble_core.jobs.work import Shared, Step, Work, key_of
from ensemble_core.pipeline.predictor import WARNING, Folds, Predictor, in_chunks, prediction_work
from ensemble_core.sentiment.classifier import Classifier, chance, verdicts
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet, open_sheet
from ensemble_core.tables.roles import is_named_like_id
from ensemble_core.tables.source import Source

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


def reasons_work(
    ensemble: FittedEnsemble, new: NewRows, fold: Folds, key: str, output: int | None = None
) -> Work[pd.DataFrame]:
    """`key` covers the rows and `output`, which by default is each row's likeliest class."""
    if len(new) > MOST_REASON_ROWS:
        raise InputError(
            f"Reasons are limited to {MOST_REASON_ROWS:,} rows at a time, and this has "
            f"{len(new):,}. Take fewer rows, or score them without reasons."
        )
    predictor = ensemble.predictor
    shared = Shared(key_of("predictor", ensemble.key), predictor)
    sample = ensemble.models.explain_sample
    typical = replace(sample, rows=sample.typical, fold=sample.fold[:0], targets=None)
    chunks = in_chunks(predictor, new, fold, REASON_CHUNK_ROWS)
    steps = [
        Step(_reasons, (shared, typical, chunk.rows, folds, output)) for chunk, folds in chunks
    ]
    return Work(key_of("reasons", ensemble.key, key), steps, partial(pd.concat, ignore_index=True))


def _reasons(
    predictor: Predictor, sample: ExplainSample, rows: Rows, fold: Folds, output: int | None
) -> pd.DataFrame:
    target = predictor.target
    outputs = np.full(len(rows), target.positive if output is None else output)
    if output is None and target.outputs > 2:
        outputs = predictor.blended(rows, fold).argmax(axis=1)
    return top_reasons(predictor, sample, rows, fold, outputs)


def with_predictions(
    own: pa.Table, predicted: pd.DataFrame, more: Sequence[pd.DataFrame], notes: list[str]
) -> Scored:
    """A file's cells, its `predict_table` and further columns. Any warnings come last."""
    warnings = predicted[WARNING]
    added = pd.concat([predicted.drop(columns=WARNING), *more], axis=1)
    if len(flagged := warnings.dropna()):
        added[WARNING] = warnings
        rows = counted(len(flagged), "row")
        notes = [*notes, f"{rows} got a warning, such as: {flagged.iloc[0]}."]
    return beside(own, added, notes)


def score_sheet(
    ensemble: FittedEnsemble, sheet: Sheet, options: ReadOptions, reasons: bool, run: Run
) -> Scored:
    predictor = ensemble.ranged_predictor
    new = predictor.read(sheet.columns(), sheet.decimal_hint, options, for_ranges=True)
    works = [prediction_work(predictor, ensemble.key, new, NEW)]
    if reasons and ensemble.models.can_explain and len(new):
        works.append(reasons_work(ensemble, new, NEW, ""))
    predicted, *more = run(Work.together(works))
    return with_predictions(sheet.cells, predicted, more, [note.text for note in sheet.notes])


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
