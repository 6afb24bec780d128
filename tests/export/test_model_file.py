import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.ensemble import saving

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_saved_model_predicts_and_explains_identically(blended, make_table):
    opened, rows = ec.load(saving.to_bytes(blended)), make_table(seed=4)
    np.testing.assert_array_equal(
        opened.predict_coded(opened.code(rows)), blended.predict_coded(blended.code(rows))
    )
    assert opened.explain(rows[:1]).contributions.equals(blended.explain(rows[:1]).contributions)
    pd.testing.assert_frame_equal(opened.leaderboard, blended.leaderboard)
    pd.testing.assert_frame_equal(opened.test_scores(), blended.test_scores())


def test_a_large_table_leaves_only_a_sample_in_the_file(make_table):
    table = make_table("binary", 4000)
    model = ec.fit(table, "y", models=[ec.Linear(), ec.DecisionTree()], threshold="f1")
    opened = ec.load(saving.to_bytes(model))
    assert (len(opened.dataset.rows), opened.threshold) == (2000, model.threshold)
    assert "a random 2,000 of the" in opened.saved_rows_notice()
    assert not set(opened.dataset.names) & set(map(str, model.dataset.test))
    assert opened.explain(table[:1]).contributions.equals(model.explain(table[:1]).contributions)
    pd.testing.assert_frame_equal(opened.importance(), model.importance())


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
    data = saving.to_bytes(fitted["binary"])
    with pytest.raises(ec.InputError, match="format version 2"):
        ec.load(rewritten(data, lambda _, content: content.replace(b'"version":1', b'"version":2')))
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
