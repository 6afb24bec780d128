"""Read and type a 100 MB CSV, beside pandas.read_csv on the clean file."""

import numpy as np
import pandas as pd

import ensemble_core as ec
from benchmarks.measure import made_up_table, timed


def run(options, scratch):
    adult = pd.read_csv(options.data / "tables" / "adult.csv.gz")
    numbers = made_up_table(470_000, 25).assign(
        day=lambda rows: np.datetime64("2020-01-13") + rows.index.to_numpy() % 900
    )
    for name, whole in (("mostly labels", pd.concat([adult] * 20)), ("mostly numbers", numbers)):
        for table in (whole[: len(whole) // 10], whole):
            table.to_csv(clean := scratch / "clean.csv", index=False)
            text = table.to_csv(
                index=False,
                sep=";",
                decimal=",",
                na_rep="?",
                date_format="%d/%m/%Y",
                lineterminator="\r\n",
            )
            (awkward := scratch / "awkward.csv").write_bytes(
                f"Données exportées\r\n\r\n{text}".encode("cp1252")
            )
            peer = timed(pd.read_csv, clean, repeats=3)[1]
            (first, plain), (second, hard) = (
                timed(ec.read_table, one, repeats=3) for one in (clean, awkward)
            )
            assert first.equals(second)
            print(
                f"{name}, {clean.stat().st_size / 1e6:.0f} MB: pandas {peer:.2f} s, clean "
                f"{plain:.2f} s "
                f"({plain / peer:.2f}×), awkward {hard:.2f} s ({hard / peer:.2f}×)"
            )
