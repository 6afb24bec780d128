"""What stands around a table is dropped, and none of its own rows is."""

import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import ensemble_core as ec
from tests.helpers import quick_fit

KINDS = {
    "count": lambda random, rows: random.integers(0, 40, rows),
    "measure": lambda random, rows: random.lognormal(2, 1.5, rows).round(2),
    "running": lambda random, rows: random.integers(1, 9, rows).cumsum(),
    "flag": lambda random, rows: (random.random(rows) < 0.1).astype(int),
    "label": lambda random, rows: random.choice(
        ["red", "green", "blue", "pink"], rows, p=[0.5, 0.3, 0.17, 0.03]
    ),
    "name": lambda random, rows: [
        f"Shop {chr(65 + at % 26)}{chr(97 + at // 26)}" for at in range(rows)
    ],
    "day": lambda random, rows: pd.date_range("2020-01-01", periods=rows).astype(str),
}
ABOVE = [[], [["unit"] * 9], [["-", "", "-"]], [["Response"] * 9, ["(a)", "(b)", "(c)", "(d)"]]]
BELOW = [
    [],
    [[], ["Figures are provisional"]],
    [["Some"], ["", "more", "words", "here"]],
    [["Source: an office"]],
    [[], ["1", "A footnote"], ["2", "Another footnote"], ["Last update:"]],
]


def generated(seed):
    random = np.random.default_rng(seed)
    kinds = ["name", "count", "measure", *random.choice(list(KINDS), random.integers(1, 5))]
    rows = int(random.choice([12, 40, 200]))
    table = pd.DataFrame(
        {f"{kind} {chr(97 + at)}": KINDS[kind](random, rows) for at, kind in enumerate(kinds)}
    )
    return table.mask((random.random(table.shape) < 0.1) & (np.arange(len(kinds)) > 1))


def text_of(table, above=(), below=()):
    header, *lines = table.to_csv(index=False).splitlines()
    width = table.shape[1]
    above, below = (
        [",".join([*map(str, row), *[""] * width][:width]) for row in rows]
        for rows in (above, below)
    )
    return "\n".join([header, *above, *lines, *below]).encode()


@pytest.mark.parametrize("seed", range(40))
def test_only_what_surrounds_a_table_is_dropped(seed):
    table = generated(seed)
    clean = ec.read_table(text_of(table))
    assert len(clean) == len(table)
    total = ["Whole country", *table.iloc[:, 1:3].sum().round(2)]
    for above, below in (
        (ABOVE[seed % 4], BELOW[seed % 5]),
        ([], [total, *BELOW[seed % 2]]),
        ([total], []),
    ):
        pd.testing.assert_frame_equal(ec.read_table(text_of(table, above, below)), clean)


MARKS = "".join(f"p{at},{at * 7 % 30}\n" for at in range(20))


@pytest.mark.parametrize(
    "text",
    [
        f"name,mark\n{MARKS}Zoe,absent\n",
        f"name,mark\nAl,absent\n{MARKS}Xi,\nYo,\nZoe,DNF\n",
        f"text,label\nNote: it broke,0\n{MARKS}Here is what I think:,1\n",
        "id,grade,size,rooms\nA,Good,100,2\nB,Good,90,3\nC,Good,80,4\nD,Poor,tbc,\n",
        "grade,size,rooms\nAverage,100,3\nGood,100,3\nPoor,80,3\nGood,120,3\n",
        "age,visits\n34,1\n45,2\n23,1\n56,3\n41,1\n33,2\n60,10\n",
        "film,year\nHeat,1989\nUp,1991\nBig,1990\nTotal Recall,1990\n",
        "a,b,c,d\nblue,large,rome,gold\n" + "red,small,paris,tin\n" * 20,
    ],
    ids=range(8),
)
def test_an_odd_row_of_data_at_an_edge_stays(text):
    assert len(ec.read_table(text.encode())) == text.count("\n") - 1


def test_a_surveys_second_header_is_no_respondent():
    answers = np.random.default_rng(0).choice(["Yes", "No"], (60, 4))
    table = pd.DataFrame(answers).add_prefix("Question ")
    assert len(ec.read_table(text_of(table, [["Response"] * 4]))) == 60


def test_facts_above_a_series_are_not_rows():
    facts = ["Title,An index", "Code,ABCD", "Unit,%", "Released,20-05-2024", "Notes,"]
    quarters = [f"{2010 + at // 4} Q{at % 4 + 1},{at}.5" for at in range(40)]
    assert ec.read_table("\n".join(facts + quarters).encode()).iloc[:, 1].tolist() == list(
        np.arange(40) + 0.5
    )


def test_the_last_row_can_be_chosen():
    text = b"a,b\n1,2\n3,4\n5,6\nTotal,12\n7,8\n"
    assert ec.read_table(text, last_row=3)["b"].tolist() == [2, 4]
    assert len(ec.read_table(text, last_row=5)) == 4
    with pytest.raises(ec.InputError, match="below the header"):
        ec.read_table(text, last_row=1)


@pytest.mark.parametrize("header_row", [None, 2])
@pytest.mark.parametrize(
    ("spans", "names", "wanted"),
    [
        ([(1, 3, "Our best year")], "shop a b c d", "shop|a|b|c|d"),
        (
            [(1, 2, "North"), (3, 4, "South")],
            "shop a b a b",
            "shop|North a|North b|South a|South b",
        ),
    ],
)
def test_a_merged_title_joins_the_names_only_to_tell_them_apart(spans, names, wanted, header_row):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for first, last, text in spans:
            sheet.merge_range(0, first, 0, last, text)
        for at, row in enumerate([names.split(), *([f"s{n}", n, 2, 3, 4] for n in range(9))], 1):
            sheet.write_row(at, 0, row)
    assert "|".join(ec.read_table(file.getvalue(), header_row=header_row)) == wanted


def test_open_document_is_read():
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in (["town", "n"], ["Rome", 1.5], ["Oslo", 2])
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheet = (
        f'<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>'
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body>"
            "</office:document-content>",
        )
    assert ec.read_table(file.getvalue()).to_dict("list") == {
        "town": ["Rome", "Oslo"],
        "n": [1.5, 2],
    }


@pytest.mark.parametrize("names", [["Tea", "Milk", "Lamp"], ["P001", "P002", "Café"]])
@pytest.mark.parametrize(("header", "price"), [("price", "£{}.50"), ("price (£m)", "{}.50")])
def test_a_price_list_in_pounds_is_western(names, header, price):
    lines = [f"item,{header}", *(f"{names[at % 3]},{price.format(at)}" for at in range(30))]
    assert ec.read_table("\r\n".join(lines).encode("cp1252"))[header][1] == 1.5


@pytest.mark.parametrize("form", ["{}/1/2000", "01.{:02}.2000"])
def test_the_first_of_each_month_needs_no_question(form):
    lines = ["month,n", *(f"{form.format(month)},{month}" for month in range(1, 13))]
    assert ec.read_table("\n".join(lines).encode())["month"].dt.month.tolist() == list(range(1, 13))
    with pytest.raises(ec.InputError, match="day-first"):
        ec.read_table("\n".join(lines[:6]).encode())


def test_a_comma_among_whole_numbers_marks_thousands():
    assert ec.read_table(b'a,n\nx,815\ny,"6,120"\nz,42\n')["n"].tolist() == [815, 6120, 42]
    assert ec.read_table(b'a,n\n"1,5",815\n"2,5","6,120"\n3,42\n')["n"][1] == 6.12


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
@pytest.mark.parametrize("learnt_from", ["all", "ends"])
def test_a_row_scores_the_same_whichever_codes_its_file_holds(write, learnt_from, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"agree": random.integers(1, 6, 300), "x": random.normal(size=300)})
    table["y"] = table["agree"] + table["x"] + random.normal(size=300)
    is_end = table["agree"].isin([1, 5]).to_numpy()
    files = {}
    for name, rows in (("all", table), ("ends", table[is_end])):
        write(rows, str(tmp_path / name), variable_value_labels={"agree": {1: "No", 5: "Fully"}})
        files[name] = ec.read_table(tmp_path / name)
    model = quick_fit(files[learnt_from])
    found = [model.predict_table(rows)["prediction"].to_numpy() for rows in files.values()]
    np.testing.assert_allclose(found[0][is_end], found[1])
    assert np.ptp(model.predict(files["ends"].assign(x=0.0))) > 2


def test_long_durations_far_dates_and_a_named_encoding(tmp_path):
    day = (
        pd.Timestamp("2020-03-04").to_pydatetime() - pd.Timestamp("1582-10-14").to_pydatetime()
    ).total_seconds()
    table = pd.DataFrame({"took": [90_000.5, 60], "when": [day, 1e15], "town": ["Koxln", "Ulm"]})
    pyreadstat.write_sav(
        table, str(path := tmp_path / "a"), variable_format={"took": "TIME11.2", "when": "DATE11"}
    )
    found = ec.read_table(path.read_bytes().replace(b"Koxln", b"K\xf6ln "), encoding="cp1252")
    assert found["took"].tolist() == [90_000.5, 60]
    assert found["when"].tolist() == [pd.Timestamp("2020-03-04"), pd.NaT]
    assert found["town"][0] == "Köln"
