import hashlib
import io
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import experiment, random_rows

from recarena import DatasetSpec, InputError, Tables
from recarena.reading import downloads
from recarena.registry import Registry
from recarena.suite.preparing import dataset_of
from recarena.suite.schema import Suite


def archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as content:
        content.writestr("tiny/ratings.csv", random_rows().to_csv(index=False))
        content.writestr("../../escaped.txt", "out of bounds")
    return buffer.getvalue()


ARCHIVE = archive()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.split("/")[1]
        self.send_response(404 if kind == "missing" else 200)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(ARCHIVE[:100])
        time.sleep({"slow": 0.3, "stalled": 2.5}.get(kind, 0))
        if kind not in ("cut", "stalled"):
            self.wfile.write(ARCHIVE[100:][:: -1 if kind == "corrupt" else 1])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "a/b/data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "TIMEOUT", 1.5)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def load(kind, md5=hashlib.md5(ARCHIVE).hexdigest(), **more):  # noqa: B008
        url, registry = f"http://127.0.0.1:{server.server_port}/{kind}/tiny.zip", Registry()
        registry.datasets.add(
            [DatasetSpec("tiny", "ratings.csv", url=url, url_md5=md5, **more)], "test"
        )
        return dataset_of(Suite(dataset="tiny", models=["pop"]), registry)

    yield load
    server.shutdown()


def files_under(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("kind", ["good", "slow"])
def test_a_download_is_read_in_place_and_only_once(load, tmp_path, kind):
    assert len(load(kind).rows) == 720
    assert files_under(tmp_path) == ["tiny.zip"]
    assert len(load("missing").rows) == 720


@pytest.mark.parametrize("kind", ["missing", "cut", "corrupt", "stalled"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(load, tmp_path, kind):
    with pytest.raises(
        InputError, match=r"http://127.0.0.1.*tiny.zip.*save it as .*data/tiny.zip.*ml100k_quick"
    ):
        load(kind)
    assert files_under(tmp_path) == []


def test_a_cut_off_download_is_noticed_without_a_checksum(load, tmp_path):
    with pytest.raises(InputError, match="could not download"):
        load("cut", md5=None)
    assert files_under(tmp_path) == []


def test_a_copy_that_differs_from_the_published_file_is_noted(load):
    assert "checksum differs" in load("good", file_md5="0" * 32).notes[0]


def first_users(folder):
    return Tables(random_rows(n_users=len((folder / "ratings.csv").read_text()) // 1000))


def test_a_dataset_plugin_may_bring_its_own_reader(load):
    assert (
        len(load("good", target="test_downloads:first_users").user_ids)
        == len(random_rows().to_csv(index=False)) // 1000
    )


def test_ml100k_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    monkeypatch.setattr(downloads, "_download", None)
    dataset = experiment("ml-100k").dataset
    assert (len(dataset.user_ids), len(dataset.item_ids), len(dataset.rows)) == (943, 1682, 100_000)
    assert len(dataset.item_features["genres"].labels) == 19
    assert dataset.user_features["age"].bounds == (7, 73)
