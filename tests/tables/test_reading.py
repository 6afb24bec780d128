import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import ensemble_core as ec
from ensemble_core.tables import source
from ensemble_core.tables.reading import read


def table_of(text, **options):
    return ec.read_table(text.encode(), **options)


def column_of(*cells, **options):
    return table_of("k,x\n" + "".join(f'a,"{cell}"\n' for cell in cells), **options)["x"].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,234", "-$5", "($7)"], [1234, -5, -7]),
        (["12.5%", "−3%"], [0.125, -0.03]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["007", "12"], ["007", "12"]),
        (["\uff11.\uff15", *"23456"], [1.5, 2, 3, 4, 5, 6]),
        ([" $1,234.00 ", " $-   ", "$5.00"], [1234, 0, 5]),
        (["2,5 €", "- €"], [2.5, 0]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "2,5", "3,5"], [1234, 2.5, 3.5]),
        (["NA", "NA"], ["NA", "NA"]),
        (["2024-01-31", "9999-12-31"], [pd.Timestamp("2024-01-31"), pd.Timestamp("9999-12-31")]),
        (["1e3", "inf"], [1000, np.inf]),
        (["Yes", "yes", "NO", "No", "No", "Yes"], ["Yes", "Yes", "No", "No", "No", "Yes"]),
    ],
)
def test_cells_are_read_as_meant(cells, expected):
    assert column_of(*cells) == expected


def test_an_ambiguous_number_asks_and_takes_an_answer():
    with pytest.raises(ec.InputError, match="1,234 could have a decimal mark"):
        column_of("1,234", "5")
    assert column_of("1,234", "5", decimal=",") == [1.234, 5]
    assert column_of("1,234", "5", decimal=".") == [1234, 5]


def test_one_column_settles_another():
    table = table_of("a;b;c;d\n1.234;2,5;01/02/2024;25/03/2024\n2.000;3,5;03/04/2024;01/01/2024\n")
    assert table["a"].tolist() == [1234, 2000]
    assert table["c"].dt.month.tolist() == [2, 4]


def test_an_ambiguous_date_asks_and_takes_an_answer():
    with pytest.raises(ec.InputError, match="01/02/2024 could be day-first or month-first"):
        column_of("01/02/2024", "03/04/2024")
    assert column_of("01/02/2024 3:30 PM", day_first=True) == [pd.Timestamp("2024-02-01 15:30")]
    assert column_of("01/02/2024", day_first=False) == [pd.Timestamp("2024-01-02")]


def test_a_clue_deep_in_a_long_file_counts():
    assert column_of(*["1,234"] * 1500, "2,5", *["1,234"] * 3000)[0] == 1.234
    assert column_of(*["123"] * 1500, "00123", *["45"] * 3000)[1500] == "00123"


def test_one_stray_word_becomes_a_blank_and_is_reported():
    found = read(("x,y\n" + "".join(f"{n},a\n" for n in range(30)) + "oops,a\n2,a\n").encode())
    assert found.table["x"].isna().sum() == 1
    assert "'oops'" in found.notes[0].text


def test_merges_are_listed_and_can_be_undone():
    text = "x,y\n1,>50K\n2,>50K.\n3,> 50k\n4,>50K\n5,low\n"
    assert set(table_of(text)["y"]) == {">50K", "low"}
    assert ">50K. → >50K" in read(text.encode()).notes[0].text
    assert table_of(text, unmerged=["y"])["y"].nunique() == 4


def test_a_totals_row_is_dropped_listed_and_can_be_kept():
    text = "name,n\na,1\nb,2\nc,4\nTotal,7\n"
    assert table_of(text)["n"].tolist() == [1, 2, 4]
    assert read(text.encode()).notes[0].undo == "keep_rows"
    assert len(table_of(text, keep_rows=True)) == 4


def test_a_row_of_units_is_dropped_and_listed():
    found = read(b"name,mass,n\n,kg,items\na,1.5,1\nb,2.5,2\nc,3.5,9\n")
    assert found.table["n"].tolist() == [1, 2, 9]
    assert "'kg, items'" in found.notes[0].text


def test_json_may_have_a_comment_or_a_fence():
    assert table_of('// export\n```json\n[{"a": 1, "b": {"c": 2}}]\n```\n').to_dict("list") == {
        "a": [1],
        "b.c": [2],
    }


def test_a_company_called_total_is_no_totals_row():
    assert len(table_of("firm,sales\nShell,9\nBP,7\nEni,4\nTotal,8\n")) == 4


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a:b,x[0],age<30", ["a:b", "x[0]", "age<30"]),
        ("a,a,a_2", ["a", "a_3", "a_2"]),
        (",b,c", ["column_1", "b", "c"]),
        ("0,1,2", ["0", "1", "2"]),
        ("2019,2020,2021", ["2019", "2020", "2021"]),
    ],
)
def test_odd_headers(header, names):
    table = table_of(header + "\n" + "5.5,6.5,7.5\n" * 3)
    assert (list(table.columns), len(table)) == (names, 3)


def test_a_file_with_no_header_loses_no_row():
    table = table_of("25, Private, <=50K.\n38, State, >50K.\n" * 10)
    assert (table.shape, table.iloc[0, 0]) == ((20, 3), 25)


def test_a_bare_matrix_may_pad_with_zeros():
    assert table_of("1  02208 ?\n2 00000 3.5\n")["column_2"].tolist() == [2208, 0]


def test_quoted_text_may_span_lines_and_stray_quotes_swallow_nothing():
    assert table_of('t,n\n"one\r\n""two""",1\nthree,2\n')["t"].str.count("\n").tolist() == [1, 0]
    table = table_of('"Great food\t1\nfine\t0\nsaid "hi" twice\t1\n"so" bad\t0\n')
    assert table.iloc[:, 0].tolist() == ['"Great food', "fine", 'said "hi" twice', '"so" bad']


def test_short_rows_keep_their_place():
    table = table_of("a,b,c\n1,2,3\n4,5\n6,7,8\n9,10,11\n")
    assert table["a"].tolist() == [1, 4, 6, 9]
    assert table["c"].isna().tolist() == [False, True, False, False]


def test_overrides():
    data = "note\nд:ж\n1:2\n3:4\n".encode("cp1251")
    table = ec.read_table(
        data, encoding="cp1251", separator=":", header_row=2, kinds={"ж": "category"}
    )
    assert table.iloc[:, 1].tolist() == ["2", "4"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (bytes(range(256)) * 9, "binary"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "damaged"),
        (b"PAR1 not really", "damaged"),
        (b'[{"a": 1},', "JSON"),
        (b"a,b\n" + b"1,2\n" * 20 + b"1,2,3\n1,2\n", "Row 22 has more cells"),
        (b"a,b\n" + b"Al,2\nBo,3\nRay, J,3\n" * 9, "Row 4 has more cells"),
        (b"a b c\n" + b"10 20 3\n" * 9 + b"4 600\n700 8 9\n", "Row 11 has 2 cells"),
        (b"Sepal length n\n" + b"1.5 2\n" * 9, "Row 1 has 3 cells"),
        (b"city n\n" + b"Rome 1\nOslo 2\nNew York 3\n" * 9, "Row 4 has 3 cells"),
        (b'a,b,c\n"x, y",2,3\n"open,2,3\n"p, q",5,6\n', "Line 3 opens a quote"),
        (b",".join([b"c"] * 5001) + b"\n" + b",".join([b"1"] * 5001), "5,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_their_cause(data, message):
    with pytest.raises(ec.InputError, match=message):
        ec.read_table(data)


def packed_files():
    text = b"a,b\n" + b"1,2\n" * 50_000
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", text)
    pyarrow.parquet.write_table(pa.table({"a": ["x" * 5000] * 100}), repeated := io.BytesIO())
    with pd.ExcelWriter(sparse := io.BytesIO(), engine="xlsxwriter") as writer:
        pd.DataFrame({"a": [1]}).to_excel(writer, startrow=9000, startcol=20)
    return [gzip.compress(text), zipped.getvalue(), repeated.getvalue(), sparse.getvalue()]


@pytest.mark.parametrize("data", packed_files(), ids=["gzip", "zip", "parquet", "excel"])
def test_an_upload_that_unpacks_too_far_is_refused(data, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(ec.InputError, match="once unpacked"):
        ec.read_table(data)


def test_a_local_file_may_be_larger_than_an_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_UPLOAD_BYTES", 10)
    (path := tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n")
    assert len(ec.read_table(path)) == 2
    with pytest.raises(ec.InputError, match="upload limit"):
        ec.read_table(path.read_bytes())


PEOPLE = "".join(f"p{n},{n * 7 % 30},{n % 4}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("x,y\n1,10\n2,20\n3,30\n", "x y", 3),
        (f"name,a,b\n{PEOPLE}Mean Girls,5,\n", "name a b", 31),
        (f"name,a,b\n{PEOPLE}Bob Ray,,\n", "name a b", 31),
        (f"name,a,b\nAl,<5,<5\n{PEOPLE}", "name a b", 31),
        (f"name,a,b\n{PEOPLE}Total,435,43\nAverage,14.5,1.4\nSource: a survey\n", "name a b", 30),
        (f"Report:,Sales,2024\n\nname,a,b\n{PEOPLE}", "name a b", 30),
        (f"Report:,Sales,\nDate:,2024-01-01,\n\nname,a,b\n{PEOPLE}", "name a b", 30),
        (f"name,400,410\n{PEOPLE}", "name 400 410", 30),
        (f"p0,2024-01-01,2024-02-01\n{PEOPLE}", "p0 2024-01-01 2024-02-01", 30),
        (f'"a","b"\n{PEOPLE}', "column_1 a b", 30),
        ("text,spam\n" + "win a prize,spam\nsee you soon,ham\n" * 9, "text spam", 18),
        ("review\n" + "Good, really\nBad\nLong, dull, loud\n" * 9, "review", 27),
        (f"name,a,b\n----,-,-\n{PEOPLE}", "name a b", 30),
        (f"name,a,b\n{PEOPLE}\x1a", "name a b", 30),
        ("price\n" + "1,5\n2,25\n30\n" * 9, "price", 27),
        ("# made by a script\n# x z y\n" + "0 1.5 3\n" * 9, "x z y", 9),
        ("# by a script, today\n# x,z\n" + "0,1.5\n" * 9, "# x z", 9),
        (
            "My data for this long year\n\na b\n" + "0 1.5\n" * 9 + "\nSource: a big survey\n",
            "a b",
            9,
        ),
        ("name,address\n" + 'A,"1 High St\nBoston, MA"\n' * 5, "name address", 5),
        ("a\tb\ty\n" + "1\t20\t0\n2\t30\t1\n" * 9, "a b y", 18),
        ("Sales report\nprice\tunits\n" + "1.5\t3\n2.5\t4\n" * 9, "price units", 18),
        (f"name,a,b\n{PEOPLE}\nSource: an office, 2024\n", "name a b", 30),
        ("Report\nExported,2024-01-01\n\na,b,c,\n" + "1,2,3,x\n4,5,6,\n" * 9, "a b c column_4", 18),
        ("# made by a script, 2024\n" + "1.5,2\n2.5,7\n" * 9, "column_1 column_2", 18),
        ("id,a,b\n" + "1,2,3\n" * 9 + "A17,,\n", "id a b", 10),
        ("Export; final\n\na b\n" + "0.5 7\n" * 9, "a b", 9),
        ("Sales report\na\tb\n" + "1\t2,50 €\t\n" * 9, "a b", 9),
        ("Report for 2024\na b c\n" + "0.5 7 8\n" * 9, "a b c", 9),
        ("city,n\n" + "Rome,1\nOslo,2\n" * 9 + "Source: an office, 2024\n", "city n", 18),
        ("Sales, by region, 2023\n\na,b\n" + "0.5,7\n" * 9, "a b", 9),
        ("a b c\n" + "0.5 7 8\n" * 9 + "9 rows\n", "a b c", 9),
        ("# a b\n" + "1 1.5 3\n" * 9, "# a b", 9),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "a b", 2),
    ],
)
def test_the_header_and_the_last_rows_are_told_from_lookalikes(text, names, rows):
    table = table_of(text)
    assert (" ".join(table.columns), len(table)) == (names, rows)


def test_another_columns_comma_never_turns_a_decimal_into_thousands():
    assert table_of('[{"a": 1.234, "b": "2,5"}]').iloc[0].tolist() == [1.234, 2.5]
    with pytest.raises(ec.InputError, match=r"1\.125 could have"):
        table_of("a\tb\n1.125\t1,4\n")


def test_two_digit_years():
    assert [day.year for day in column_of("15/03/55", "20/04/24")] == [1955, 2024]


@pytest.mark.parametrize(
    "cells", [["1.013", "1.026", "1.039", "2,5"], ["1.013", "1.5", "2,5", "3,5", "4,5"]]
)
def test_a_slipped_comma_never_makes_thousands_of_the_rest(cells):
    with pytest.raises(ec.InputError, match=r"1\.013 could have"):
        column_of(*cells)
    assert column_of(*cells, decimal=".") == [float(cell.replace(",", ".")) for cell in cells]


def test_text_cells_never_make_thousands_of_stored_numbers():
    with pytest.raises(ec.InputError, match=r"1\.234 could have"):
        table_of('[{"a": 1.234, "b": "1,5"}, {"a": "2,5"}, {"a": "3,5"}]')


def test_a_dot_read_as_thousands_is_listed():
    assert "52.520 is 52520" in read(b"n;price\n52.520;1,5\n48.137;2,5\n").notes[0].text


@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_stray_quotes_do_not_pair_up_across_rows(separator):
    texts = [f"review {n}" for n in range(30)]
    texts[10], texts[20] = '"Great movie', 'the screen is 15"'
    lines = "".join(f"{text}{separator}{n % 2}\n" for n, text in enumerate(texts))
    assert table_of(f"text{separator}y\n{lines}")["text"].tolist() == texts


def test_a_gap_in_aligned_columns_is_a_blank():
    table = pd.DataFrame({"a": range(30), "b": [1.5, np.nan, 20.5] * 10, "c": range(100, 130)})
    pd.testing.assert_frame_equal(table_of(table.to_string(index=False, na_rep="")), table)


def test_between_semicolons_a_few_commas_settle_the_dots():
    assert table_of("a;b\n" + "2.212;1\n3.450;2\n812,5;3\n" * 9)["a"][:3].tolist() == [
        2212,
        3450,
        812.5,
    ]


def test_nested_parquet_columns_are_read_as_text():
    nested = pa.table(
        {"a": [1, 2], "tags": [["x"], None], "at": [{"city": "Oslo"}, {"city": "Rome"}]}
    )
    pyarrow.parquet.write_table(nested, file := io.BytesIO())
    assert ec.read_table(file.getvalue()).iloc[0].tolist() == [1, "['x']", "{'city': 'Oslo'}"]
