"""Rerun the benchmarks: python -m benchmarks DATA [--only NAME ...] [--autogluon PYTHON]."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

SECTIONS = [
    "reading",
    "formulas",
    "training",
    "searching",
    "forecasting",
    "goals",
    "wrapping",
    "scale",
    "explaining",
    "sentiment",
    "commands",
    "browser",
    "room",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "data", type=Path, help="a folder with tables/, series/ and text/; see docs/performance.md"
)
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
parser.add_argument("--autogluon", metavar="PYTHON", help="a Python that has AutoGluon installed")
parser.add_argument(
    "--forecasters", metavar="PYTHON", help="a Python that has statsforecast and mlforecast"
)
parser.add_argument("--soak-minutes", type=float, default=20, help="the room's long run")
options = parser.parse_args()

for section in options.only:
    print(f"\n## {section}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ENSEMBLE_LAB_HOME"] = scratch
        importlib.import_module(f"benchmarks.{section}").run(options, Path(scratch))
