"""The `ensemble-lab` command. Each action imports what it needs, so --help is instant."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from ensemble_core.base.errors import InputError


def _by_column(text: str) -> tuple[str, str]:
    name, _, choice = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("write COLUMN=CHOICE, such as zip=category or area=up")
    return name, choice


def _named_formula(text: str) -> tuple[str, str]:
    name, _, formula = text.partition("=")
    if not (name.strip() and formula.strip()):
        raise argparse.ArgumentTypeError("write NAME=FORMULA, such as Age=sold-built")
    return name.strip(), formula.strip()


def _add_reading(
    parser: argparse.ArgumentParser, *, kinds: bool = True, is_optional: bool = False
) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?" if is_optional else None,
        help="CSV or other text, Excel, Parquet, JSON, ARFF, SPSS, Stata or SAS",
    )
    add = parser.add_argument_group("reading the file (each is guessed unless given)").add_argument
    add("--separator", metavar="CHAR", help="one character, or tab or spaces")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1251")
    add("--header-row", type=int, metavar="N", help="counted from 1; 0 for no header")
    add("--last-row", type=int, metavar="N", help="the table's last row, counted likewise")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_true", default=None, help="01/02/2024 is 1 February")
    add(
        "--month-first",
        dest="day_first",
        action="store_false",
        default=None,
        help="01/02/2024 is 2 January",
    )
    add("--year-first", action="store_true", default=None, help="24/01/31 is in 2024")
    add(
        "--year-last",
        dest="year_first",
        action="store_false",
        default=None,
        help="24/01/31 is in 2031",
    )
    add("--keep-rows", action="store_true", help="keep totals, footnotes and empty rows")
    if kinds:
        add(
            "--kind",
            dest="kinds",
            type=_by_column,
            action="append",
            default=[],
            metavar="COL=KIND",
            help="number, category, date or text",
        )
        add(
            "--unmerged",
            action="append",
            default=[],
            metavar="COL",
            help="keep near-identical labels apart",
        )


def _add_setup(parser: argparse.ArgumentParser, *, required: bool) -> None:
    add = parser.add_argument_group("what to learn").add_argument
    add("--target", required=required, metavar="COL", help="the column to predict")
    add("--task", choices=["regression", "classification"], help="guessed unless given")
    add("--positive", metavar="LABEL", help="the class of interest")
    add(
        "--metric",
        metavar="NAME",
        help="numbers: rmse, mae, rmsle, mape, poisson; classes: "
        "log_loss, auc, average_precision, brier, f1, accuracy, balanced_accuracy",
    )
    add(
        "--formula",
        dest="formulas",
        type=_named_formula,
        action="append",
        default=[],
        metavar="NAME=FORMULA",
        help='add a column, such as "Age=[Yr Sold] - [Year Built]"',
    )
    add(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="keep only some rows, such as \"[Sale Condition] = 'Normal'\"",
    )
    add("--weight", metavar="COL", help="a column of row weights")
    add(
        "--monotone",
        type=_by_column,
        action="append",
        default=[],
        metavar="COL=WAY",
        help="up or down: the column may only raise, or only lower, the prediction",
    )
    add(
        "--blank",
        dest="blanks",
        action="append",
        metavar="LABEL",
        help="a label of the target that means not known",
    )
    add(
        "--leave-blanks",
        dest="blanks",
        action="store_const",
        const=[],
        help="leave out rows whose target is not a number",
    )
    add("--drop", action="append", default=[], metavar="COL", help="leave a column out")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="train on a column that looks like an id",
    )
    add(
        "--id",
        dest="ids",
        action="append",
        default=[],
        metavar="COL",
        help="treat a column as an id",
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="ensemble-lab",
        description="Train, blend and explain ensembles. With no command, open the app.",
    )
    top.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free port")
    top.add_argument("--no-browser", action="store_true", help="do not open a browser")
    top.add_argument(
        "--share", action="store_true", help="open to the local network, behind a join code"
    )
    top.add_argument("--address", metavar="IP", help="with --share: listen on this address only")
    top.add_argument(
        "--new-code", action="store_true", help="with --share: replace the join code and host key"
    )
    top.add_argument(
        "--public-url", metavar="URL", help="the address that others use, through a proxy"
    )
    top.add_argument(
        "--open", action="store_true", help="with --share or --public-url: ask for no join code"
    )
    top.add_argument("--cluster", metavar="ADDRESS", help="train on a Dask scheduler")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")

    inspect = command("inspect", "show how a file is read, and what looks wrong")
    _add_setup(inspect, required=False)
    _add_reading(inspect)

    fit = command("fit", "train and blend the default models, and save them")
    _add_setup(fit, required=True)
    fit.add_argument("--out", required=True, metavar="MODEL", help="the .ensemble file to write")
    fit.add_argument(
        "--test-size",
        type=float,
        default=0.2,
        metavar="SHARE",
        help="rows to lock away (default: 0.2); 0 trains on all",
    )
    fit.add_argument(
        "--seconds", type=float, metavar="N", help="search this long for a better blend"
    )
    fit.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    fit.add_argument(
        "--threshold",
        metavar="P",
        help="a probability, f1 or balanced_accuracy (default: 0.5, or as the metric needs)",
    )
    fit.add_argument(
        "--rows",
        action="store_true",
        help="save training rows too, to browse and to score other blends",
    )
    _add_hide(fit)
    fit.add_argument(
        "--cluster", default=argparse.SUPPRESS, metavar="ADDRESS", help="train on a Dask scheduler"
    )
    split = fit.add_mutually_exclusive_group()
    split.add_argument(
        "--random", action="store_true", help="split at random, even if that flatters"
    )
    split.add_argument("--time", metavar="COL", help="split by time, testing on the latest rows")
    split.add_argument(
        "--group", metavar="COL", help="keep each group's rows on one side of every split"
    )
    add = fit.add_argument_group("forecasting, with --time").add_argument
    add("--ahead", type=int, metavar="N", help="forecast this many steps ahead")
    add(
        "--series",
        action="append",
        default=[],
        metavar="COL",
        help="for each of these, such as a shop",
    )
    add(
        "--known",
        action="append",
        metavar="COL",
        help="a column that is known ahead (default: guessed)",
    )
    _add_reading(fit)

    forecast = command("forecast", "write a saved forecast's next steps, with ranges")
    forecast.add_argument("model", metavar="MODEL", help="a .ensemble file")
    forecast.add_argument(
        "--out", required=True, metavar="FILE", help="the .csv or .xlsx file to write"
    )
    forecast.add_argument(
        "--rows-to-fill",
        action="store_true",
        help="write the coming rows, to fill in what is known ahead and give back as FILE",
    )
    _add_reading(forecast, kinds=False, is_optional=True)

    predict = command("predict", "score new rows with a saved model")
    predict.add_argument("model", metavar="MODEL", help="a .ensemble file")
    predict.add_argument(
        "--out", required=True, metavar="FILE", help="the .csv or .xlsx file to write"
    )
    predict.add_argument("--reasons", action="store_true", help="add each row's top three reasons")
    _add_reading(predict, kinds=False)

    check = command(
        "check", "compare new rows with training; exit with 3 on trouble, or 4 if it cannot tell"
    )
    check.add_argument("model", metavar="MODEL", help="a .ensemble file")
    _add_reading(check, kinds=False)

    refit = command("refit", "train a saved model's recipe on a new file")
    refit.add_argument("model", metavar="MODEL", help="a .ensemble file")
    refit.add_argument("--out", required=True, metavar="MODEL", help="the .ensemble file to write")
    _add_hide(refit)
    _add_reading(refit, kinds=False)

    compare = command(
        "compare",
        "say whether a new model should replace an old one; exit with 0 if it is better, 3 if it "
        "is worse, or 4 if they are too close to tell",
    )
    compare.add_argument("new", metavar="NEW", help="a .ensemble file")
    compare.add_argument("old", metavar="OLD", help="another")
    _add_reading(compare, kinds=False)

    report = command("report", "write a saved model's report as one HTML file")
    report.add_argument("model", metavar="MODEL", help="a .ensemble file")
    report.add_argument("--out", required=True, metavar="FILE.html", help="the file to write")
    report.add_argument("--title", metavar="TEXT", help="the report's heading")
    _add_hide(report)
    return top


def _add_hide(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hide",
        action="append",
        default=[],
        metavar="COL",
        help="make a column's labels unreadable, as personal ones are (repeat for more)",
    )


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        if options.command is None:
            from ensemble_core.cli.launch import launch

            launch(
                port=options.port,
                no_browser=options.no_browser,
                share=options.share,
                address=options.address,
                new_code=options.new_code,
                cluster=options.cluster,
                public_url=options.public_url,
                is_open=options.open,
            )
        else:
            from ensemble_core.cli import commands

            # As an exception, so that half-written files are removed on the way out.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            try:
                return getattr(commands, options.command)(options) or 0
            finally:
                signal.signal(signal.SIGTERM, before)
    except InputError as error:
        print(f"ensemble-lab: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        os._exit(130)  # A plain exit would wait for the folds that are still training.
    return 0
