"""Files as spreadsheets, consoles and statistics packages write them."""

import contextlib
import io

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

import ensemble_core as ec
from tests.helpers import noise, outputs, quick_fit, via_csv

ROWS = [[f"shop {n % 5}", n * 1.5, n % 7] for n in range(30)]
HEADER = ["shop", "sales", "staff"]
CLEAN = pd.DataFrame(ROWS, columns=HEADER)


def workbook(fill):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        fill(book)
    return file.getvalue()


def sheet_of(book, rows, name=None, first=0):
    sheet = book.add_worksheet(name)
    for at, row in enumerate(rows, first):
        sheet.write_row(at, 0, row)
    return sheet


def assert_clean(table):
    assert list(table.columns) == HEADER
    assert table.astype(object).to_numpy().tolist() == ROWS


def column(cells, **options):
    return via_csv(pd.DataFrame({"value": cells, "other": range(len(cells))}), **options)["value"]


def test_the_main_visible_sheet_is_opened():
    def fill(book):
        sheet_of(book, [["total", "mean"], [1, 2]], "Summary")
        sheet_of(book, [["code", "name"], *([n, f"n{n}"] for n in range(200))], "Lookup").hide()
        sheet_of(book, [HEADER, *ROWS], "Sales")
        book.add_worksheet("Empty")

    assert_clean(ec.read_table(workbook(fill)))


def test_titles_notes_and_totals_around_a_sheet_are_not_data():
    def fill(book):
        sheet = sheet_of(
            book,
            [
                ["Sales report"],
                [],
                HEADER,
                *ROWS,
                ["Total", CLEAN["sales"].sum(), CLEAN["staff"].sum()],
                [],
                ["Source: accounts"],
            ],
        )
        sheet.write(6, 6, "check this one")

    assert_clean(ec.read_table(workbook(fill)))


def test_a_merged_cell_belongs_to_all_its_rows():
    def fill(book):
        sheet = sheet_of(book, [HEADER, *([None, *row[1:]] for row in ROWS)])
        for at, name in enumerate(["north", "south", "east"]):
            sheet.merge_range(1 + 10 * at, 0, 10 + 10 * at, 0, name)

    assert (
        ec.read_table(workbook(fill))["shop"].tolist()
        == np.repeat(["north", "south", "east"], 10).tolist()
    )


def test_a_percentage_is_the_same_in_a_workbook_and_in_text():
    def fill(book):
        sheet_of(book, [["value", "other"], *([n / 100, n] for n in range(80, 95))]).set_column(
            0, 0, None, book.add_format({"num_format": "0%"})
        )

    np.testing.assert_allclose(
        column([f"{n}%" for n in range(80, 95)]), ec.read_table(workbook(fill))["value"]
    )


def lines(form):
    return [form.format(*row) for row in [HEADER, *ROWS]]


@pytest.mark.parametrize(
    "text",
    [
        [
            "```",
            lines("| {} | {} | {} |")[0],
            "|---|---:|---:|",
            *lines("| {} | {} | {} |")[1:],
            "```",
        ],
        [
            "+--------+-------+-------+",
            lines("| {:6} | {:>5} | {:>5} |")[0],
            "+--------+-------+-------+",
            *lines("| {:6} | {:>5} | {:>5} |")[1:],
            "+--------+-------+-------+",
            "30 rows in set (0.00 sec)",
        ],
        [
            lines(" {:6} | {:>5} | {:>5}")[0],
            "--------+-------+-------",
            *lines(" {:6} | {:>5} | {:>5}")[1:],
            "(30 rows)",
        ],
        ["# exported today", "# by the till, version 2", *lines("{},{},{}")],
        [*lines("{},{},{}"), "", "Notes:,,", "Sales are before tax.,,"],
    ],
    ids=["markdown", "mysql", "psql", "comments", "notes"],
)
def test_what_surrounds_a_table_is_not_data(text):
    assert_clean(ec.read_table("\n".join(text).encode()))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"{n / 2} kg" for n in range(20)], np.arange(20) / 2),
        (
            ["3 März 2021", "14 Mai 2021", "1 Oktober 2022"],
            pd.to_datetime(["2021-03-03", "2021-05-14", "2022-10-01"]),
        ),
        (
            ["2021年3月3日", "2021年5月14日", "2022年10月1日"],
            pd.to_datetime(["2021-03-03", "2021-05-14", "2022-10-01"]),
        ),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
    ],
)
def test_columns_that_could_be_lost(cells, expected):
    assert column(cells * 10).tolist() == list(expected) * 10


def test_times_of_day_keep_their_order_and_spacing():
    first, second, third = column(["06:00", "12:00", "18:30", *(f"07:{n}" for n in range(10, 30))])[
        :3
    ]
    assert (third - second) / (second - first) == pytest.approx(6.5 / 6)


def test_a_year_that_may_come_first_is_asked_about():
    cells = [f"24/01/{day}" for day in range(13, 32)]
    assert column(cells, year_first=True).iloc[-1] == pd.Timestamp("2024-01-31")
    with contextlib.suppress(ec.InputError):
        assert column(cells).iloc[-1].year == 2024


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Москва столица", "Новосибирск", "Нижний Новгород"]),
        ("gbk", ["北京市朝阳区", "上海市浦东新区", "广州市天河区"]),
        ("cp932", ["東京都の新宿区", "大阪府の堺市", "さいたま市"]),
        ("cp949", ["서울특별시", "부산광역시", "인천광역시"]),
        ("cp1250", ["Łódź Śródmieście", "Gdańsk główny", "Świętochłowice"]),
    ],
)
def test_excels_legacy_encodings(encoding, words):
    table = pd.DataFrame({"city": words * 10, "n": range(30)})
    assert ec.read_table(table.to_csv(index=False).encode(encoding))["city"].tolist() == words * 10


def test_parquet_keeps_far_dates_and_long_ids():
    table = pa.table(
        {
            "until": pa.array(np.array(["9999-12-31", "2020-01-01"] * 10, "datetime64[us]")),
            "id": [2**60 + n for n in range(20)],
            "blob": [b"\xff\xfe"] * 20,
        }
    )
    pq.write_table(table, file := io.BytesIO(), use_deprecated_int96_timestamps=True)
    found = ec.read_table(file.getvalue())
    assert found["until"][0].year == 9999
    assert found["id"].nunique() == 20


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_statistics_packages_keep_their_value_labels(write, tmp_path):
    coded = CLEAN.assign(shop=np.arange(30) % 5)
    write(
        coded,
        str(path := tmp_path / "survey"),
        variable_value_labels={"shop": {n: f"shop {n}" for n in range(5)}},
    )
    assert_clean(ec.read_table(path))


@pytest.mark.parametrize("convert", [polars.from_pandas, pa.Table.from_pandas])
def test_other_frames_fit_as_pandas_does(make_table, convert):
    table = make_table("binary")
    np.testing.assert_array_equal(
        outputs(quick_fit(convert(table)), convert(table)), outputs(quick_fit(table), table)
    )


def test_new_cells_are_read_one_at_a_time_as_in_training():
    days = pd.date_range("2023-01-01", periods=300)
    table = pd.DataFrame(
        {
            "day": days.strftime("%d/%m/%Y"),
            "paid": ["Yes", "No"] * 150,
            "y": days.month + np.tile([5, 0], 150),
        }
    )
    model = quick_fit(via_csv(table), split=ec.Split("random"))
    expected = model.predict(table[40:42])
    with pytest.warns(UserWarning, match="'day'"):
        found = model.predict(
            ec.read_table(b" DAY ,Paid\n10/02/2023,TRUE\n11/02/2023,FALSE\n03/25/2023,TRUE\n")
        )
    np.testing.assert_array_equal(found[:2], expected)


def test_a_label_that_looks_like_a_whole_number_is_still_that_label():
    sizes = ["1.0", "1", "2.0", "2", "large"] * 40
    model = quick_fit(
        via_csv(
            noise(200, 1).assign(size=sizes, y=np.arange(200) % 5 * 10.0),
            kinds={"size": "category"},
        ),
        task="regression",
    )
    found = model.predict(ec.read_table(b"size,x0\n1.0,0\n2.0,0\n"))
    np.testing.assert_array_equal(
        found, model.predict(pd.DataFrame({"size": ["1.0", "2.0"], "x0": 0}))
    )
