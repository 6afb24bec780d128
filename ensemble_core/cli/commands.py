"""What `inspect`, `fit`, `predict` and `report` do."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from tqdm import tqdm

import ensemble_core as ec
from ensemble_core import scoring
from ensemble_core.base.errors import InputError
from ensemble_core.base.files import atomic
from ensemble_core.base.wording import format_number
from ensemble_core.checks import leaks
from ensemble_core.dataset import summary
from ensemble_core.dataset.dataset import Setup, prepare
from ensemble_core.tables import reading, roles
from ensemble_core.tables.options import ReadOptions

BLOCKS = " ▁▂▃▄▅▆▇█"
SETUP = ("target", "task", "positive", "drop", "keep", "ids")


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
    path = Path(out).expanduser()
    if path.exists() and any(Path(one).exists() and path.samefile(one) for one in inputs):
        raise InputError(
            f"'{out}' is also an input, and would be overwritten. Choose another --out."
        )
    if not path.resolve().parent.is_dir():
        raise InputError(f"There is no folder '{path.parent}'. Create it, or choose another --out.")


@contextmanager
def _progress(label: str) -> Iterator[Callable[[float], object]]:
    with tqdm(
        total=100, desc=label, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}"
    ) as bar:
        yield lambda share: bar.update(round(100 * share) - bar.n)


def inspect(options: Namespace) -> None:
    read_options = _read_options(options)
    found = reading.read(options.file, read_options)
    table, notes = found.table, [note.text for note in found.notes]
    say(f"{len(table):,} rows × {table.shape[1]:,} columns ({found.sheet.describe()})")
    if len(found.sheet.names) > 1:
        say(f"Sheets: {', '.join(found.sheet.names)}")
    problems = [question.with_fix() for question in found.questions]
    if column := leaks.time_order(table):
        problems.append(f"The rows are in time order by '{column}'. To forecast, fit with --time.")

    target = y = None
    left_out = {name: roles.unusable(name, values) for name, values in table.items()}
    if options.target:
        setup = Setup(**{name: getattr(options, name) for name in SETUP}, kinds=read_options.kinds)
        dataset = prepare(table, setup)
        target, y, left_out = (
            dataset.target,
            dataset.training_y(),
            {**dataset.left_out, options.target: "target"},
        )
        notes += [f"Predicting '{target.name}' is a {target.task} task.", *dataset.notes]
        problems += [leak.text for leak in leaks.find_leaks(dataset)]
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
    _check_output(options.out, options.file)
    read_options = _read_options(options)
    table = ec.read_table(options.file, **msgspec.to_builtins(read_options))
    by: Any = "time" if options.time else "group" if options.group else "random"
    is_number = options.threshold.replace(".", "", 1).isdecimal()
    with (
        _progress("Training") as progress,
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        model = ec.fit(
            table,
            **{name: getattr(options, name) for name in SETUP},
            kinds=read_options.kinds,
            test_size=options.test_size,
            seed=options.seed,
            split=ec.Split(by, options.time or options.group),
            threshold=float(options.threshold) if is_number else options.threshold,
            cluster=options.cluster,
            progress=progress,
        )
    model.save(options.out)
    say(_scores(model.leaderboard))
    for note in model.notes:
        say(f"- {note}")
    say(f"Saved {options.out}. {model.saved_rows_notice()}")


def _scores(table: pd.DataFrame) -> str:
    return str(
        table.rename(columns=scoring.TITLES).to_string(
            float_format=format_number, index_names=False
        )
    )


def predict(options: Namespace) -> None:
    from ensemble_core.export import batch, spreadsheets
    from ensemble_core.jobs import local

    _check_output(options.out, options.file, options.model)
    writers = {".csv": spreadsheets.write_csv, ".xlsx": spreadsheets.write_excel}
    if (suffix := Path(options.out).suffix.lower()) not in writers:
        raise InputError(f"--out must end in .csv or .xlsx, but got '{options.out}'.")
    model, read_options = ec.load(options.model), _read_options(options)
    sheet = batch.open_new_rows(
        options.file, [column.name for column in model.dataset.columns], read_options
    )
    with _progress("Scoring") as progress:
        work = batch.scoring_work(model, sheet, read_options, options.file, options.reasons)
        scored = local.run_all([work], progress=progress)[0].result()
    with atomic(options.out) as file:
        writers[suffix](file, scored.table)
    for note in scored.notes:
        say(f"- {note}")
    say(f"Wrote {len(scored.table):,} rows to {options.out}.")


def report(options: Namespace) -> None:
    _check_output(options.out, options.model)
    with _progress("Explaining") as progress:
        model = ec.load(options.model)
        progress(0.2)
        model.importance()
        progress(0.7)
        ec.write_report(model, options.out)
    say(f"Wrote {options.out}.")
