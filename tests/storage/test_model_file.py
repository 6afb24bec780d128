import io
import json
import os
import warnings
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.blends.methods import LADDER
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.saving import to_bytes, with_rows_notice
from ensemble_core.figures import report
from ensemble_core.models.families import FAMILIES
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.schema import v1, v2
from tests.helpers import noise, outputs, quick_fit, reopened, run, via_csv

FIXTURES = Path(__file__).parents[1] / "fixtures"
OLD = FIXTURES / "version-1"


def test_a_saved_model_predicts_and_explains_identically(blended, make_table):
    opened, rows = ec.load(to_bytes(blended.parts)), make_table(seed=4)
    np.testing.assert_array_equal(outputs(opened, rows), outputs(blended, rows))
    assert opened.explain(rows[:1]).contributions.equals(blended.explain(rows[:1]).contributions)
    pd.testing.assert_frame_equal(opened.leaderboard, blended.leaderboard)
    pd.testing.assert_frame_equal(opened.test_scores(), blended.test_scores())


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.ensemble")), ids=lambda path: path.stem)
def test_files_from_every_release_still_open(path):
    rows, model = pd.read_csv(FIXTURES / "version-1-rows.csv"), ec.load(path)
    np.testing.assert_allclose(model.predict_proba(rows)["Yes"], rows[path.stem], atol=1e-5)
    assert np.isfinite(model.explain(rows[:1]).contributions).all()


def rewritten(data, change):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return buffer.getvalue()


def test_a_newer_or_foreign_file_is_refused(fitted):
    data = to_bytes(fitted["binary"].parts)
    with pytest.raises(ec.InputError, match="format version 4"):
        ec.load(rewritten(data, lambda _, content: content.replace(b'"version":3', b'"version":4')))
    for broken in (b"", b"a,b\n1,2\n", data[: len(data) // 2]):
        with pytest.raises(ec.InputError, match="damaged"):
            ec.load(broken)


def numbers_in(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, dict | list):
            yield from numbers_in(value)
        elif isinstance(value, int):
            yield node, key


@pytest.mark.parametrize("seed", range(80))
def test_an_inconsistent_file_is_refused_or_harmless(seed):
    random, path = np.random.default_rng(seed), sorted(FIXTURES.glob("*.ensemble"))[seed % 3]
    victim = "manifest.json" if seed % 2 else random.choice(zipfile.ZipFile(path).namelist()[:-1])

    def damage(name, content):
        if name != victim:
            return content
        if name != "manifest.json":
            return random.bytes(len(content))
        places = list(numbers_in(manifest := json.loads(content)))
        node, key = places[random.integers(len(places))]
        node[key] = int(random.choice([-1, 0, 7, 10**9]))
        return json.dumps(manifest)

    rows = pd.read_csv(FIXTURES / "version-1-rows.csv")
    with np.errstate(all="ignore"):
        try:
            model = ec.load(rewritten(path.read_bytes(), damage))
        except ec.InputError as error:
            assert "model" in str(error)
        else:
            assert len(model.predict(rows)) == len(rows)


def test_a_failed_save_leaves_the_old_file(fitted, tmp_path, monkeypatch):
    (path := tmp_path / "m.ensemble").write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ec.InputError, match="No space left"):
        fitted["binary"].save(path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_a_large_table_leaves_only_a_sample_in_the_file_and_only_on_request(make_table):
    table = make_table("binary", 4000)
    model = ec.fit(table, "y", models=[ec.Linear(), ec.DecisionTree()], threshold="f1")
    browsable, bare = reopened(model, rows=True), reopened(model)
    assert (len(browsable.parts.models.rows.rows), bare.parts.models.dataset) == (2000, None)
    assert "a random 2,000 of the" in with_rows_notice(browsable.parts.models)
    assert not set(browsable.parts.models.rows.ids) & set(map(str, model.parts.models.rows.test))
    name = browsable.parts.models.rows.ids[5]
    assert browsable.explain(name).contributions.equals(model.explain(name).contributions)
    assert browsable.groups("colour")["rows"].sum() == 2000
    for opened in (browsable, bare):
        assert opened.threshold == model.threshold
        assert opened.explain(table[:1]).contributions.equals(
            model.explain(table[:1]).contributions
        )
        pd.testing.assert_frame_equal(opened.importance(), model.importance())


def test_what_is_shared_gives_nobody_away(tmp_path):
    table = noise(300).assign(y=lambda rows: rows["x0"] + rows["x1"] ** 2)
    table["badge"] = [f"B-{at:05}" for at in range(300)]
    table["town"] = [
        "Lonelyville",
        "Twinsburg",
        "Twinsburg",
        *["Bigtown", "Largeton", "LARGETON"][:2] * 148,
        "BIGTOWN",
    ]
    table["phone"] = ["ask the porter", *map(str, range(7000, 7299))]
    table["memo"] = [f"the patient zed{at // 2}q was seen zed{at // 2}q today" for at in range(300)]
    model = ec.fit(via_csv(table), "y", drop=["phone"], blend=ec.Average())
    model.save(path := tmp_path / "m.ensemble")
    with zipfile.ZipFile(path) as archive:
        contents = (
            b"".join(map(archive.read, archive.namelist())) + report.report(model.parts).encode()
        )
    secrets = [
        *table["badge"],
        *table["memo"],
        "Lonelyville",
        "Twinsburg",
        "BIGTOWN",
        "porter",
        "zed7q",
    ]
    assert [one for one in secrets if one.encode() in contents] == []
    assert not any(row.tobytes() in contents for row in table[["x0", "x1"]].to_numpy().copy("C"))
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(ec.load(path).predict(table), model.predict(table))


@pytest.mark.parametrize("name", ["text", "bagging", "time", "outside"])
def test_every_shape_of_version_1_opens_whole(name, tmp_path):
    expected, path = json.loads((OLD / "expected.json").read_text())[name], OLD / f"{name}.ensemble"
    out = tmp_path / "out.csv"
    assert run("predict", path, OLD / "new-rows.csv", "--out", out) == 0
    np.testing.assert_allclose(pd.read_csv(out)["prediction"], expected["predictions"])
    for model in (ec.load(path), reopened(ec.load(path))):
        np.testing.assert_allclose(
            model.predict(ec.read_table(OLD / "new-rows.csv")), expected["predictions"]
        )
        assert model.leaderboard["rmse"].to_dict() == expected["leaderboard"]
        assert model.verdict.gain == expected["gain"]
        assert "Leaderboard" in report.report(model.parts)
        if name != "outside":
            assert model.test_scores()["rmse"].to_dict() == expected["test"]
            assert model.importance().index[0] == next(iter(expected["importance"]))


def test_a_default_that_drifts_from_the_schemas_is_caught():
    kinds = [
        *FAMILIES,
        *(type(one) for one in LADDER if not one.__struct_fields__ or one.__struct_defaults__),
    ]
    newer = {ec.RecentLevel, ec.LastSeason, ec.Smoothing, ec.Theta}
    for kind in set(kinds) - {ec.StackNet, *newer}:
        frozen = getattr(v2, kind.__name__, None) or getattr(v1, kind.__name__)
        assert msgspec.convert(msgspec.to_builtins(frozen()), kind) == kind()
    assert msgspec.convert(msgspec.to_builtins(v2.Recipe(v2.Setup("y"))), Recipe) == Recipe(
        Setup("y")
    )


def test_saving_over_a_private_file_keeps_it_private(fitted, tmp_path):
    (path := tmp_path / "m.ensemble").touch(0o600)
    fitted["binary"].save(path)
    assert path.stat().st_mode & 0o077 == 0


ODD_CHOICES = {
    "many steps": {"blend": ec.Greedy(steps=500)},
    "no steps": {"blend": ec.Greedy(steps=0)},
    "NumPy steps": {"blend": ec.Greedy(steps=np.int64(3))},
    "fractional steps": {"blend": ec.Greedy(steps=2.5)},
    "NumPy weights": {"blend": ec.Weighted({"Linear model": np.float32(2)}, np.float64(1.5))},
    "endless cut": {"blend": ec.Conditional("size", cut=np.inf)},
    "whole cut": {"blend": ec.Conditional("size", cut=np.int64(1))},
    "restack by number": {"blend": ec.StackNet([[ec.Linear()]], restack=1)},
    "flat layers": {"blend": ec.StackNet([ec.Linear()])},
    "NumPy folds": {"split": ec.Split("random", folds=np.int64(3))},
    "float folds": {"split": ec.Split("random", folds=3.0)},
    "NumPy costs": {"threshold": ec.Costs(np.int64(1), np.float32(4))},
    "NumPy threshold": {"threshold": np.float32(0.3)},
    "NumPy layers": {"models": [ec.NeuralNet(layers=[np.int64(4)], epochs=2)]},
    "own metric": {"metric": ec.Metric(lambda y, p: np.mean(abs(y - p)), name="gap")},
}


@pytest.mark.parametrize("choice", ODD_CHOICES)
def test_whatever_fit_accepts_can_be_opened(make_table, choice):
    table = make_table("binary", 120)
    try:
        model = quick_fit(table, **ODD_CHOICES[choice])
    except ec.InputError:
        assert choice in ("no steps", "fractional steps", "endless cut", "flat layers")
    else:
        np.testing.assert_array_equal(outputs(reopened(model), table), outputs(model, table))


@pytest.mark.filterwarnings("ignore:Some values")
@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("size", cell) for cell in (">100", "<1", "4+", "5 or more", "yes")),
        ("rate", ">50%"),
        *(("day", cell) for cell in ("31. März 2024", "45000", "20230105", "1675209600")),
    ],
)
def test_a_version_1_model_reads_as_blank_what_version_1_did(column, cell):
    row = pd.read_csv(OLD / "new-rows.csv", dtype=str).iloc[0].to_dict()
    for model in (ec.load(OLD / "time.ensemble"), reopened(ec.load(OLD / "time.ensemble"))):
        assert model.predict(row | {column: cell}) == model.predict(row | {column: None})


def test_a_version_1_model_takes_the_year_to_come_last():
    model = ec.load(OLD / "time.ensemble")
    row = pd.read_csv(OLD / "new-rows.csv", dtype=str).iloc[0].to_dict()
    assert model.predict(row | {"day": "24/01/31"}) == model.predict(row | {"day": "2031-01-24"})
