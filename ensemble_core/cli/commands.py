"""What each command does."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

import ensemble_core as ec
from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic, resolved
from ensemble_core.base.progress import progress_bar
from ensemble_core.base.wording import format_number, listed
from ensemble_core.dataset import summary
from ensemble_core.dataset.row_filter import scope_of
from ensemble_core.dataset.setup import Setup
from ensemble_core.formulas.syntax import all_of
from ensemble_core.metrics.scores import METRICS
from ensemble_core.tables import reading, roles
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.reading import Sheet

if TYPE_CHECKING:
    from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble

BLOCKS = " ▁▂▃▄▅▆▇█"
CHECK_EXITS = {"passed": 0, "failed": 3, "cannot tell": 4}
COMPARE_EXITS = {"better": 0, "worse": 3, "same": 4}


def say(text: object = "") -> None:
    """Print, without any control characters that a file's text could send to the terminal."""
    safe = "".join(char if char.isprintable() or char == "\n" else " " for char in str(text))
    encoding = sys.stdout.encoding or "utf-8"
    print(safe.encode(encoding, "replace").decode(encoding))


def _read_options(options: Namespace) -> ReadOptions:
    given = {
        name: getattr(options, name) for name in ReadOptions.__struct_fields__ if name in options
    }
    return reading.read_options(given | {"kinds": dict(given.get("kinds", ()))})


def _check_output(out: str, *inputs: str) -> None:
    path = resolved(out)
    if path.exists() and any(
        resolved(one).exists() and path.samefile(resolved(one)) for one in inputs
    ):
        raise InputError(
            f"'{out}' is also an input, and would be overwritten. Choose another --out."
        )
    if not path.parent.is_dir():
        raise InputError(
            f"There is no folder '{Path(out).parent}'. Create it, or choose another --out."
        )


def inspect(options: Namespace) -> None:
    read_options = _read_options(options)
    found = reading.read(options.file, read_options)
    assert found.sheet is not None
    table, notes = found.table, [note.text for note in found.notes]
    say(f"{len(table):,} rows × {table.shape[1]:,} columns ({found.sheet.describe()})")
    if len(found.sheet.names) > 1:
        say(f"Sheets: {', '.join(found.sheet.names)}")
    problems = [question.with_fix() for question in found.questions]
    target = y = None
    left_out = {name: roles.unusable(name, values) for name, values in table.items()}
    if (options.formulas or options.where) and not options.target:
        raise InputError("--formula and --where need --target too.")
    if options.target:
        from ensemble_core.checks.preparing import prepare

        dataset = prepare(replace(found, questions=[]), Setup(**_setup_arguments(options)))
        target, y, left_out = (
            dataset.target,
            dataset.training_y(),
            {**dataset.left_out, options.target: "target"},
        )
        notes = [
            f"Predicting '{target.name}' is a {target.task} task.",
            *(note.text for note in dataset.notes),
        ]
        table = dataset.table
        scope = scope_of(dataset.setup, dataset.filtered_out)
        notes += filter(None, [scope, dataset.split_reason])
        problems += [leak.text for leak in dataset.leaks]
        problems += [doubt.text for doubt in dataset.doubts]
    columns = summary.summarise(table, read_options.kinds, target, y)
    columns.insert(1, "role", [left_out.get(name) or "feature" for name in columns.index])
    columns["distribution"] = [
        "".join(BLOCKS[-(-8 * count // max(bars))] for count in bars)
        for bars in columns["distribution"]
    ]
    columns = columns if target else columns.drop(columns="relation")
    say()
    say(
        columns.to_string(
            na_rep="", float_format="{:.0%}".format, max_colwidth=40, index_names=False
        )
    )
    for heading, lines in (("What was done", notes), ("What needs a look", problems)):
        if lines:
            say("\n".join([f"\n{heading}:", *(f"- {line}" for line in lines)]))


def fit(options: Namespace) -> None:
    from ensemble_core.ensemble.saving import with_rows_notice, without_rows_notice

    _check_output(options.out, options.file)
    table = ec.read_table(options.file, **msgspec.to_builtins(_read_options(options)))
    if unknown := [name for name in options.hide if name not in table]:
        raise InputError(f"There is no column {listed(unknown)} to hide.")
    split = ec.Split("random") if options.random else None
    if options.time:
        split = ec.Split(
            "time", options.time, series=options.series, ahead=options.ahead, known=options.known
        )
    elif options.series or options.known or options.ahead is not None:
        raise InputError("--series, --ahead and --known need --time too.")
    elif options.group:
        split = ec.Split("group", options.group)
    is_number = (options.threshold or "").replace(".", "", 1).isdecimal()
    with (
        progress_bar("Training") as progress,
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        model = ec.fit(
            table,
            **_setup_arguments(options),
            test_size=options.test_size,
            seed=options.seed,
            split=split,
            threshold=float(options.threshold) if is_number else options.threshold,
            seconds=options.seconds,
            cluster=options.cluster,
            progress=progress,
        )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.save(options.out, rows=options.rows, hide=options.hide)
    say(_scores(model.leaderboard))
    for note in model.notes:
        say(f"- {note}")
    notice = with_rows_notice if options.rows else without_rows_notice
    say(f"Saved {options.out}. {notice(model.parts.models)}")


def _scores(table: pd.DataFrame) -> str:
    titles = {name: metric.title for name, metric in METRICS.items()}
    return str(
        table.rename(columns=titles).to_string(float_format=format_number, index_names=False)
    )


def _model_and_rows(options: Namespace) -> tuple["FittedEnsemble", Sheet, ReadOptions]:
    from ensemble_core.export import scoring

    ensemble, read_options = ec.load(options.model).parts, _read_options(options)
    names = [column.name for column in ensemble.predictor.own_inputs]
    return ensemble, scoring.open_new_rows(options.file, names, read_options), read_options


def _writer(out: str) -> Callable[..., object]:
    from ensemble_core.export import spreadsheets

    writers = {".csv": spreadsheets.write_csv, ".xlsx": spreadsheets.write_excel}
    if (suffix := Path(out).suffix.lower()) not in writers:
        raise InputError(f"--out must end in .csv or .xlsx, but got '{out}'.")
    return writers[suffix]


def forecast(options: Namespace) -> None:
    from ensemble_core.ensemble.forecasting import Future
    from ensemble_core.export.spreadsheets import to_arrow

    _check_output(options.out, options.model, *filter(None, [options.file]))
    write = _writer(options.out)
    ensemble = ec.load(options.model).parts
    future = Future.of(ensemble.models)
    if options.file:
        _, sheet, read_options = _model_and_rows(options)
        future = future.planned(sheet.columns(), sheet.decimal_hint, read_options)
    table = future.table() if options.rows_to_fill else future.forecast(ensemble)
    with atomic(options.out) as file:
        write(file, to_arrow(table))
    for caution in future.cautions:
        say(f"- {caution}")
    if future.guess_notice:
        say(f"- {future.guess_notice} Give them in a FILE, which --rows-to-fill writes.")
    say(f"{ensemble.usefulness}\nWrote {len(table):,} rows to {options.out}.")


def predict(options: Namespace) -> None:
    from ensemble_core.export import scoring
    from ensemble_core.jobs import local

    _check_output(options.out, options.file, options.model)
    write = _writer(options.out)
    with progress_bar("Scoring") as progress:
        scored = scoring.score_sheet(
            *_model_and_rows(options),
            options.reasons,
            lambda work: local.run_with_progress(work, progress),
        )
    with atomic(options.out) as file:
        write(file, scored.table)
    for note in scored.notes:
        say(f"- {note}")
    say(f"Wrote {len(scored.table):,} rows to {options.out}.")


def check(options: Namespace) -> int:
    ensemble, sheet, read_options = _model_and_rows(options)
    found = ensemble.check(sheet.columns(), sheet.decimal_hint, read_options)
    say("\n".join(found.sentences))
    if found.scores is not None:
        say(f"\n{_scores(found.scores)}")
    if len(drifted := found.drift[found.drift["drifted"]]):
        say("\n" + _scores(drifted[["shift", "effect"]]))
    if len(found.surprises):
        say("\n" + found.surprises.round().to_string(index=False, float_format="{:.0f}".format))
    return CHECK_EXITS[found.status]


def _as_before(options: Namespace, ensemble: "FittedEnsemble") -> ReadOptions:
    """The model's own reading options, where they fit the file, and then any that were given."""
    from ensemble_core.ensemble.refitting import fitting_options

    def columns_under(tried: ReadOptions) -> list[str]:
        return list(reading.read(options.file, tried).table.columns)

    given, stored = _read_options(options), ensemble.models.profile.read_options
    if stored == ReadOptions():
        return given
    found = fitting_options(stored, ensemble.target.name, columns_under) or ReadOptions()
    return reading.read_options(msgspec.to_builtins(found) | msgspec.to_builtins(given))


def _is_its_table(ensemble: "FittedEnsemble", options: Namespace) -> bool:
    from ensemble_core.ensemble.opened_models import OpenedModels, is_its_table

    assert isinstance(ensemble.models, OpenedModels)
    return is_its_table(ensemble.models, reading.read(options.file, _as_before(options, ensemble)))


def refit(options: Namespace) -> None:
    from ensemble_core.ensemble.saving import wholly_hidden, without_rows_notice

    _check_output(options.out, options.file, options.model)
    old = ec.load(options.model)
    table = ec.read_table(options.file, **msgspec.to_builtins(_as_before(options, old.parts)))
    with progress_bar("Training") as progress, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = old.refit(table, progress=progress)
    hidden = wholly_hidden(old.parts.models)
    known = {column.name for column in model.parts.models.inputs if column.levels}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.save(options.out, hide=[*options.hide, *known.intersection(hidden)])
    say(_scores(model.leaderboard))
    warned = (str(warning.message) for warning in caught if warning.category is UserWarning)
    for note in dict.fromkeys([*warned, *model.notes]):
        say(f"- {note}")
    say(f"Saved {options.out}. {without_rows_notice(model.parts.models)}")


def compare(options: Namespace) -> int:
    from ensemble_core.ensemble.comparing import compare_on_rows
    from ensemble_core.export import scoring

    new, old = ec.load(options.new).parts, ec.load(options.old).parts
    read_options = _as_before(options, new)
    names = [column.name for column in new.predictor.own_inputs]
    sheet = scoring.open_new_rows(options.file, names, read_options)
    found = compare_on_rows(new, old, sheet.columns(), sheet.decimal_hint, read_options)
    for path, side in ((options.new, new), (options.old, old)):
        if _is_its_table(side, options):
            raise InputError(f"'{path}' learnt from this file. Give rows that neither learnt from.")
    say("\n".join([found.advice, found.interval, *found.notes]))
    return COMPARE_EXITS[found.outcome]


def report(options: Namespace) -> None:
    _check_output(options.out, options.model)
    ec.write_report(ec.load(options.model), options.out, options.title, hide=options.hide)
    say(f"Wrote {options.out}.")


def _setup_arguments(options: Namespace) -> dict[str, Any]:
    names = ("target", "task", "positive", "drop", "keep", "ids", "metric", "weight", "blanks")
    if len(formulas := dict(options.formulas)) < len(options.formulas):
        raise InputError("Two formulas have the same name. Give each its own.")
    conditions = [condition for condition in options.where if condition.strip()]
    return {name: getattr(options, name) for name in names} | {
        "formulas": formulas,
        "where": all_of(conditions) or None,
        "monotone": dict(options.monotone),
        "kinds": dict(options.kinds),
    }
