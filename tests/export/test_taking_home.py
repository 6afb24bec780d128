import csv
import io
import os
import subprocess
import sys
import zipfile

import msgspec
import pandas as pd
import pyarrow as pa
import pytest

import ensemble_core as ec
from ensemble_core.export import scoring, script, spreadsheets
from ensemble_core.figures import report
from ensemble_core.tables.options import ReadOptions
from tests.helpers import row_counts, run


@pytest.fixture
def saved(fitted, tmp_path):
    fitted["binary"].save(path := tmp_path / "model.ensemble")
    return path


def test_every_row_comes_back_as_written(saved, fitted, tmp_path):
    lines = [
        ["id", "noise", "member", "prediction", "colour", "weight", "size"],
        ["007", "0.10", "TRUE", "=1+1", " Red", "", "-1.50"],
        ["008", "0", "false", "@x", "mauve", "oops", "900"],
    ]
    (new := tmp_path / "new.csv").write_text("\n".join(map(";".join, lines)))
    out = tmp_path / "out.csv"
    assert run("predict", saved, new, "--out", out, "--reasons") == 0
    header, first, second = csv.reader(out.read_text("utf-8-sig").splitlines())
    assert header == [
        *lines[0],
        "prediction_2",
        "probability_No",
        "probability_Yes",
        "reason_1",
        "reason_2",
        "reason_3",
        "warning",
    ]
    assert first[:7] == ["007", "0.10", "TRUE", "'=1+1", " Red", "", "-1.50"]
    clean = pd.DataFrame(
        {"size": [-1.5], "weight": [None], "colour": ["red"], "member": [True], "noise": [0.1]}
    )
    assert float(first[9]) == fitted["binary"].predict_proba(clean)["Yes"][0]
    assert first[10].startswith("size = -1.5 lowers the chance of Yes by ")
    assert first[-1] == ""
    for flagged in ("size is far outside", "weight is not a number", "colour is a new category"):
        assert flagged in second[-1]


def test_new_files_are_read_with_the_spellings_of_training(tmp_path):
    lines = [
        f"{n % 28 + 1:02}/{n % 12 + 1:02}/2023;{n},5;0{n % 3}1;{n % 12 + n / 50 + n % 3}"
        for n in range(200)
    ]
    model = ec.fit(
        ec.read_table("\n".join(["day;amount;code;y", *lines]).encode()), "y", models=[ec.Linear()]
    )
    model.save(saved := tmp_path / "m.ensemble")
    (new := tmp_path / "new.csv").write_text("day;amount;code\n01/02/2023;1,250;11\n")
    run("predict", saved, new, "--out", out := tmp_path / "out.csv")
    clean = pd.DataFrame({"day": [pd.Timestamp("2023-02-01")], "amount": [1.25], "code": ["011"]})
    assert pd.read_csv(out)["prediction"][0] == pytest.approx(model.predict(clean)[0])


def test_spreadsheets_keep_formulas_as_text_and_numbers_as_numbers():
    table = spreadsheets.to_arrow(
        pd.DataFrame({"=h": ["=A1", "+x", "-2+3", "@s", "-5", "é"], "n": [-1.5] * 6})
    )
    spreadsheets.write_csv(text := io.BytesIO(), table)
    back = pd.read_csv(io.BytesIO(text.getvalue()))
    assert back.to_dict("list") == {
        "'=h": ["'=A1", "'+x", "'-2+3", "'@s", "-5", "é"],
        "n": [-1.5] * 6,
    }
    spreadsheets.write_excel(book := io.BytesIO(), table)
    assert b"<f>" not in zipfile.ZipFile(book).read("xl/worksheets/sheet1.xml")
    assert pd.read_excel(book, engine="calamine").to_dict("list") == table.to_pydict()


@pytest.mark.parametrize(
    "blend",
    [
        ec.Greedy(steps=5),
        ec.Conditional("size", cut=0.0, below={"Bagging": 1.0}),
        ec.StackNet(((ec.Linear(), ec.DecisionTree(depth=2)),), True),
    ],
    ids=lambda one: one.title,
)
def test_the_script_reproduces_the_numbers(make_table, tmp_path, monkeypatch, blend):
    target, name = 'y"); import os; ("\n', "it's.csv"
    monkeypatch.chdir(tmp_path)
    make_table("binary").assign(clinic=lambda rows: rows.index % 20).rename(
        columns={"y": target}
    ).to_csv(name, sep="|", index=False)
    models = [
        ec.Bagging(model=ec.Linear(penalty=3.0), bags=2),
        ec.NeuralNet(name="'''", layers=(8,), epochs=3),
    ]
    model = ec.fit(
        ec.read_table(name),
        target.strip(),
        drop=["noise"],
        positive="No",
        seed=3,
        split=ec.Split("group", "clinic", 4),
        models=models,
        blend=blend,
        threshold=ec.Costs(1, 4),
    )
    assert (
        msgspec.json.decode(msgspec.json.encode(model.recipe), type=type(model.recipe))
        == model.recipe
    )
    exec(
        script.script(model.recipe, name, ReadOptions(separator="|"), is_example=False), names := {}
    )
    pd.testing.assert_frame_equal(names["model"].leaderboard, model.leaderboard)
    assert names["model"].threshold == model.threshold


def test_the_report_escapes_names(make_table):
    hostile = "</script><img src=x onerror=alert(1)>"
    table = (
        make_table("binary")
        .rename(columns={"size": hostile, "y": f"y{hostile}"})
        .replace({"Yes": hostile})
    )
    page = report.report(
        ec.fit(
            table,
            f"y{hostile}",
            models=[ec.Linear(name=hostile), ec.DecisionTree()],
            blend=ec.Conditional(hostile),
        ).parts
    )
    assert "<img src=x" not in page
    for heading in ("Data", "Leaderboard", "Blend", "Test score", "Importance", "Sample rows"):
        assert f"<h2>{heading}</h2>" in page


def test_inspect_fit_and_report(make_table, tmp_path, capsys):
    make_table().assign(copy=lambda rows: rows["y"]).to_csv(
        file := tmp_path / "t.csv", sep=";", decimal=",", index=False
    )
    assert run("inspect", file, "--target", "y", "--kind", "member=text") == 0
    said = capsys.readouterr().out
    assert "400 rows × 7 columns" in said
    assert "'copy' gives 'y' away" in said
    assert (
        run(
            "fit",
            file,
            "--target",
            "y",
            "--drop",
            "copy",
            "--test-size",
            0,
            "--out",
            out := tmp_path / "m.ensemble",
        )
        == 0
    )
    assert row_counts(ec.load(out)) == (400, 0)
    assert run("report", out, "--out", page := tmp_path / "r.html") == 0
    assert "no test score" in page.read_text("utf-8")


def test_errors_are_one_line_and_inputs_are_never_overwritten(saved, tmp_path, capsys):
    (file := tmp_path / "rows.csv").write_text("size,colour\n1,red\n")
    (link := tmp_path / "link.csv").symlink_to(file)
    for arguments, message in [
        (("predict", saved, file, "--out", link), "would be overwritten"),
        (("fit", file, "--target", "size", "--out", file), "would be overwritten"),
        (("report", saved, "--out", saved), "would be overwritten"),
        (("predict", saved, file, "--out", tmp_path / "o.csv"), "lack the column 'weight'"),
        (("inspect", tmp_path / "none.csv"), "Cannot open"),
    ]:
        assert run(*arguments) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
    assert file.read_text() == "size,colour\n1,red\n"


def test_a_submission_holds_the_id_and_the_target():
    columns = {
        "id": ["a"],
        "x": [1],
        "prediction": ["Yes"],
        "probability_No": [0.2],
        "probability_Yes": [0.8],
    }
    shapes = scoring.submissions(
        scoring.Scored(pa.table(columns), list(columns)[2:], []), "id", "y"
    )
    assert [shape.to_pylist()[0] for shape in shapes.values()] == [
        {"id": "a", "y": "Yes"},
        {"id": "a", "y": 0.2},
        {"id": "a", "y": 0.8},
        {"id": "a", "No": 0.2, "Yes": 0.8},
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a,b\n1,2\n,\n3,4\n,\n,\n", ["1", None, "3"]), ("a,b\n1,2\n\n3,4\n\n", ["1", "3"])],
)
def test_a_row_of_blanks_keeps_its_place_among_new_rows(text, expected):
    sheet = scoring.open_new_rows(text.encode(), ["a", "b"], ReadOptions())
    assert sheet.cells["a"].to_pylist() == expected


def test_excel_keeps_every_digit_of_a_long_whole_number():
    spreadsheets.write_excel(file := io.BytesIO(), pa.table({"id": [1234567890123456789, 5]}))
    assert ec.read_table(file.getvalue())["id"].astype("str").tolist() == [
        "1234567890123456789",
        "5",
    ]


def test_a_full_disk_or_a_stop_signal_leaves_no_file_behind(saved, make_table, tmp_path):
    make_table().to_csv(rows := tmp_path / "rows.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    for failure, status in (
        ("raise OSError(28, 'No space left')", 1),
        ("signal.raise_signal(15)", 130),
    ):
        program = (
            f"import signal, sys, zipfile\ndef fail(*_): {failure}\nzipfile.ZipFile.write = fail\n"
            "from ensemble_core.cli import main\nsys.exit(main())"
        )
        command = [
            sys.executable,
            "-c",
            program,
            "predict",
            saved,
            rows,
            "--out",
            scratch / "out.xlsx",
        ]
        ended = subprocess.run(
            command, env=os.environ | {"TMPDIR": str(scratch)}, capture_output=True, text=True
        )
        assert (ended.returncode, "Traceback" in ended.stderr) == (status, False)
        assert list(scratch.iterdir()) == []
