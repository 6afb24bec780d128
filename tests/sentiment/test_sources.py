import functools
import hashlib
import socket
import ssl
import tarfile
import threading
import urllib.error
import urllib.request
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.export.scoring import open_new_rows
from ensemble_core.sentiment import sources
from ensemble_core.tables.options import ReadOptions


@pytest.fixture
def served(tmp_path):
    with tarfile.open(path := tmp_path / "reviews.tar.gz", "w:gz") as archive:
        for name in ("train/pos/1_9", "train/neg/2_1", "test/pos/3_8", "train/unsup/4_0"):
            (review := tmp_path / "review").write_text(f"café {name}", "utf-8")
            archive.add(review, f"aclImdb/{name}.txt")
    server = HTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever).start()
    yield (
        f"http://127.0.0.1:{server.server_port}/reviews.tar.gz",
        hashlib.md5(path.read_bytes()).hexdigest(),
    )
    server.shutdown()
    server.server_close()


def test_the_download_is_checked_and_kept(served):
    shares = []
    with pytest.raises(ec.InputError, match="checksum"):
        sources.download_imdb(shares.append, served[0], "0" * 32)
    assert not sources.imdb_path().exists()
    sources.download_imdb(shares.append, *served)
    assert shares[-1] == 1
    assert pd.read_parquet(sources.imdb_path()).to_numpy().tolist() == [
        ["café train/pos/1_9", "positive", False],
        ["café train/neg/2_1", "negative", False],
        ["café test/pos/3_8", "positive", True],
    ]


def test_an_unreachable_server_is_named():
    with socket.socket() as silent, pytest.raises(ec.InputError, match="cannot be reached"):
        silent.bind(("127.0.0.1", 0))
        sources.download_imdb(print, f"http://127.0.0.1:{silent.getsockname()[1]}/")


def test_a_pair_of_files():
    table = sources.read_pair('good, "café"\r\n\r\nbad\r\n\r\n'.encode("utf-16"), b"1\n1\n0\n")
    assert table.to_numpy().tolist() == [['good, "café"', "1"], ["", "1"], ["bad", "0"]]
    with pytest.raises(ec.InputError, match="2 lines and the labels file has 3"):
        sources.read_pair(b"a\nb\n", b"1\n0\n1\n")


def test_a_server_that_stalls_or_fails_is_named(served, monkeypatch):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as stalling:
        for url in (f"http://127.0.0.1:{stalling.getsockname()[1]}/", f"{served[0]}.missing"):
            with pytest.raises(ec.InputError, match="cannot be reached"):
                sources.download_imdb(print, url)
    assert not sources.imdb_path().exists()


def test_a_missing_certificate_bundle_is_no_lost_connection(monkeypatch):
    def refuse(*_, **__):
        raise urllib.error.URLError(ssl.SSLCertVerificationError())

    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    with pytest.raises(ec.InputError, match="certificate bundle"):
        sources.download_imdb(print, "https://127.0.0.1/")


def test_a_text_file_has_one_review_a_line():
    lines = ["Great food, loved it", "Awful, cold, and slow", "", "ok"]
    sheet = open_new_rows(sources.as_table("\n".join(lines).encode(), "new.TXT"), [], ReadOptions())
    assert [one or "" for one in sheet.cells["text"].to_pylist()] == lines
