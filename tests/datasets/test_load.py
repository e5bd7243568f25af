import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from fairveil import datasets
from fairveil.datasets import adult
from fairveil.datasets.fetching import Source, fetch
from fairveil.errors import InputError

ROW = "{}, {}, 1, 9th, 5, Divorced, Sales, Unmarried, White, Male, 0, 0, 40, Peru, {}\n"
FILES = {
    "adult.data": ROW.format(30, "Private", "<=50K") + ROW.format(31, "?", ">50K") + "\n",
    "adult.test": "|a remark\n" + ROW.format(32, "Private", ">50K."),
}
HASHES = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"deep/down/{name}", text)
    return content.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.status is not None:
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def publisher(monkeypatch, tmp_path):
    """A server on loopback that stands in for the official address."""
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.requests, server.status, server.body = 0, 200, zipped(FILES)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/adult.zip"
        monkeypatch.setattr(adult, "SOURCE", Source(url, HASHES))
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FAIRVEIL_DATA", raising=False)
        yield server
        server.shutdown()


def test_a_download_is_cleaned_and_cached(publisher):
    for _ in range(2):
        table = datasets.load("adult").table
        assert table[["age", "income"]].to_numpy().tolist() == [[30, "<=50K"], [32, ">50K"]]
    assert publisher.requests == 1


def test_a_damaged_cache_is_replaced(publisher, tmp_path):
    datasets.load("adult")
    (tmp_path / "cache/adult.test").write_text("torn")
    assert len(datasets.load("adult").table) == 2
    assert (tmp_path / "cache/adult.test").read_text() == FILES["adult.test"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (None, b"", "no connection"),
        (404, b"", "HTTP status 404"),
        (200, b"<html>", "not a sound zip"),
        (200, zipped(FILES | {"adult.test": "changed"}), "SHA-256 of adult.test"),
        (200, zipped({"adult.data": FILES["adult.data"]}), "no adult.test"),
    ],
    ids=["offline", "gone", "not a zip", "changed", "incomplete"],
)
def test_a_bad_download_is_explained_and_not_cached(publisher, tmp_path, status, body, message):
    publisher.status, publisher.body = status, body
    with pytest.raises(InputError, match=f"{message}.*FAIRVEIL_DATA"):
        datasets.load("adult")
    assert not list((tmp_path / "cache").iterdir())


def test_a_named_folder_is_checked_and_nothing_is_downloaded(publisher, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRVEIL_DATA", str(tmp_path / "data"))
    with pytest.raises(InputError, match=r"no adult\.data"):
        datasets.load("adult")
    zipfile.ZipFile(io.BytesIO(zipped(FILES))).extractall(tmp_path / "data")
    assert len(datasets.load("Adult").table) == 2
    (tmp_path / "data/deep/down/adult.data").write_text("changed")
    with pytest.raises(InputError, match=r"SHA-256 of adult\.data"):
        datasets.load("adult")
    assert publisher.requests == 0


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'adult'"):
        datasets.load("adlut")


@pytest.mark.usefixtures("real_data")
def test_adult_has_the_published_rows_and_disparity():
    dataset = datasets.load("adult")
    table, plan = dataset.table, dataset.plan
    assert table.shape == (45_222, 15)
    assert set(table.income) == {">50K", "<=50K"}
    assert table.age.dtype == "int64"
    rate = (table.income == ">50K").groupby(table.sex).mean()
    assert rate["Female"] / rate["Male"] == pytest.approx(0.3635, abs=5e-5)
    withheld = set(table) - {*plan.columns.quasi, *plan.columns.keep, plan.target.column}
    assert withheld == {"fnlwgt", "education", "relationship"}


def test_archives_may_nest(publisher, tmp_path, monkeypatch):
    publisher.body = zipped({"._inner.zip": "not an archive", "inner.zip": zipped(FILES)})
    assert len(datasets.load("adult").table) == 2
    (tmp_path / "outer.zip").write_bytes(zipped({"inner.zip": zipped(FILES | {"adult.data": ""})}))
    (tmp_path / "cache/adult.data").unlink()
    monkeypatch.setenv("FAIRVEIL_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"SHA-256 of adult\.data"):
        datasets.load("adult")
    (tmp_path / "outer.zip").write_bytes(publisher.body)
    assert len(datasets.load("adult").table) == 2


def test_a_single_file_is_checked_too(publisher):
    source = Source(adult.SOURCE.url.replace(".zip", ".data"), {"adult.data": HASHES["adult.data"]})
    with pytest.raises(InputError, match="SHA-256"):
        fetch(source)
    publisher.body = FILES["adult.data"].encode()
    assert fetch(source) == {"adult.data": publisher.body}


def test_a_file_with_no_address_needs_the_folder(publisher):
    with pytest.raises(InputError, match=r"cannot be downloaded.*FAIRVEIL_DATA"):
        fetch(Source(None, HASHES))
