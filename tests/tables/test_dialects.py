"""Write one table in many ways, and read it back."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.tables import delimited


def clean_table(random, rows=40):
    days = pd.Timestamp("2023-01-13") + pd.to_timedelta(random.integers(0, 600, rows), "D")
    return pd.DataFrame(
        {
            "city": pd.Categorical(random.choice(["Zürich", "None", "NA", "Côte d'Or, FR"], rows)),
            "price": np.where(
                random.random(rows) < 0.1, np.nan, random.uniform(-900, 99999, rows).round(2)
            ),
            "count": random.integers(0, 50, rows),
            "zip": pd.Categorical(random.choice(["00123", "04500", "90210"], rows)),
            "sold": days.as_unit("us"),
            "paid": random.random(rows) < 0.5,
        }
    )


def written(table, random):
    def pick(*options):
        return options[random.integers(len(options))]

    separator, money = pick(",", ";", "\t", "|"), pick("{}", "${}", "{} €")
    marks = pick({}, {",": None}, {",": ".", ".": ","}, {",": " ", ".": ","})
    blank, truth = pick("", "?", "N/A", " "), pick(str, lambda flag: str(flag).upper())
    date = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d")
    pad = pick("{}", " {} ").format

    def price(value):
        return (
            blank
            if np.isnan(value)
            else money.format(f"{value:,.2f}".translate(str.maketrans(marks)))
        )

    rows = [
        [
            pad(one.city),
            price(one.price),
            pad(one.count),
            one.zip,
            one.sold.strftime(date),
            truth(one.paid),
        ]
        for one in table.itertuples()
    ]
    rows.insert(5, pick([], [""] * 6))
    rows += pick([], [["Total", price(table["price"].sum()), table["count"].sum(), "", "", ""]])
    titles = pick([], [["Sales report"], []], [["Exported", "2024-03-01", "", "", "", ""]])
    before, after = pick([], [""]), pick([], ["", ""])
    lines = [before + list(row) + after for row in [table.columns, *rows]]
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(
        text, delimiter=separator, lineterminator=pick("\n", "\r\n", "\r"), quoting=quoting
    ).writerows(titles + lines)
    return text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))


@pytest.mark.parametrize("seed", range(120))
def test_any_dialect_gives_the_clean_table(seed):
    random = np.random.default_rng(seed)
    table = clean_table(random)
    pd.testing.assert_frame_equal(ec.read_table(written(table, random)), table)


@pytest.mark.parametrize("seed", range(20))
def test_a_file_read_in_pieces_gives_the_clean_table(seed, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    random = np.random.default_rng(seed)
    table = clean_table(random)
    text = f"A title\n\n{table.to_csv(index=False, sep=';')}\nSource: a survey\n"
    assert '"' not in text and len(text) > 1024
    pd.testing.assert_frame_equal(ec.read_table(text.encode()), table)


def as_zip(table):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/table.csv", table.to_csv(index=False))
        archive.writestr("__MACOSX/._table.csv", "junk")
    return buffer.getvalue()


def as_excel(table):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter") as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Cover")
        table.to_excel(writer, sheet_name="Sales", index=False, startrow=2, startcol=1)
        table[:12].to_excel(writer, sheet_name="Few", index=False)
    return buffer.getvalue()


FORMATS = {
    "gzip": lambda table: gzip.compress(table.to_csv(index=False).encode()),
    "zip": as_zip,
    "excel": as_excel,
    "parquet": lambda table: table.to_parquet(),
    "json": lambda table: table.to_json(orient="records", date_format="iso").encode(),
    "json lines": lambda table: table.to_json(
        orient="records", lines=True, date_format="iso"
    ).encode(),
    "spaces": lambda table: (
        table.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL, na_rep="?")
        .replace("\t", "   ")
        .encode()
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_clean_table(name):
    table = clean_table(np.random.default_rng(0))
    pd.testing.assert_frame_equal(ec.read_table(FORMATS[name](table)), table)


def test_a_sheet_can_be_chosen():
    data = as_excel(clean_table(np.random.default_rng(0)))
    assert len(ec.read_table(data, sheet="Few")) == 12
    with pytest.raises(ec.InputError, match="'Cover', 'Sales', 'Few'"):
        ec.read_table(data, sheet="Other")


def test_arff_keeps_its_declared_kinds():
    text = (
        "% about\n@relation r\n@attribute 'a b' numeric\n@attribute grade {1,2}\n@attribute c "
        "{'x, y',z}\n@data\n1.5,1,'x, y'\n?,2,z\n"
    )
    table = ec.read_table(text.encode())
    assert table.fillna({"a b": 0}).to_dict("list") == {
        "a b": [1.5, 0],
        "grade": ["1", "2"],
        "c": ["x, y", "z"],
    }
