"""Downloads, from a server on the loopback address, of made-up files in each layout."""

import gzip
import hashlib
import io
import json
import pickle
import threading
import time
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import REGISTRY, experiment, listed, random_rows

from recarena import DatasetFile, DatasetSpec, InputError, Tables
from recarena.data.dataset import TEST
from recarena.reading import downloads
from recarena.registry import Registry
from recarena.suite.preparing import dataset_of
from recarena.suite.schema import Suite
from recarena_plugins.datasets import DATASETS, readers


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def md5(content):
    return hashlib.md5(content).hexdigest()


def as_json(value):
    return json.dumps(value).encode()


CSV = random_rows().to_csv(index=False).encode()
ARCHIVE = zipped({"tiny/ratings.csv": CSV, "../../escaped.txt": "out of bounds"})
REVIEWS = "ann,007,5,1300000000\nann,B2,3,1200000000\nbob,B2,4,1200000000\n"
MADE_UP = {
    "amazon-beauty": {
        "Beauty.txt": b"1 3 1 2\n2 2 1\n",
        "Beauty_time_org_rank.txt": b"1 1200000000 1200000000 1300000000\n2 1200000000 1250000000",
        "Beauty_item2attributes.json": as_json({"1": [1, 2], "2": [2], "3": [3]}),
        "datamaps.json": as_json({"id2item": {"1": "B1", "2": "B2", "3": "B3"}}),
        "item_id_to_int.json": as_json({"B1": 2, "B2": 0, "B3": 1}),
        "products_lookup.csv": b',global_product_id,name\n0,1,\n1,2,"Soap, mild"\n2,0,Comb\n',
    },
    "amazon-toys": {"rating.zip": zipped({"amazon_toy/rating.txt": REVIEWS})},
    "amazon-digital-music": {"rating.zip": zipped({"amazon_digital_music/rating.txt": REVIEWS})},
    "amazon-2023-Video_Games": {
        "Video_Games.csv.gz": gzip.compress(
            b"user_id,parent_asin,rating,timestamp\n"
            b"ann,007,5.0,1600000000123\nann,B2,3.0,1500000000123\n"
        )
    },
    "yelp": {
        "Yelp.txt": b"1 1 2 1\n2 2\n",
        "Yelp.item.json": as_json(
            {
                "0": {"title": "The Inn", "description": "Bars, Food"},
                "1": {"title": "A Bakery", "description": "Food"},
            }
        ),
    },
    "foursquare-nyc": {"Foursquare.txt": b"1 2 2 1\n2 1\n"},
    "movietweetings-100k": {
        "ratings.dat": b"1::0000007::3::1365000001\n1::0000008::10::1365000000\n",
        "movies.dat": "0000007::Été (1913)::Crime|Drama\n0000008::Snow (2001)::\n".encode(),
    },
    "gowalla": {"train.txt": b"0 2 0 1\n1 3 1\n", "test.txt": b"0 4 3\n1 0\n"},
    "diginetica": {
        "all_train_seq.txt": pickle.dumps([[1, 2], [3, 3, 1]]),
        "test.txt": pickle.dumps(([[2, 1], [2]], [3, 1])),
    },
    "tafeng": {"tafeng_merged.json": as_json({"1": [[5, 2], [2]], "2": [[7]]})},
}


class Handler(BaseHTTPRequestHandler):
    """Serves `/HOW/NAME`, well or in one of several bad ways."""

    def do_GET(self):
        _, how, name = self.path.split("/")
        content = self.server.files[name]
        self.server.asked.append(name)
        self.send_response(404 if how == "missing" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100])
        time.sleep({"slow": 0.3, "stalled": 2.5}.get(how, 0))
        if how == "corrupt":
            self.wfile.write(content[100:][::-1])
        elif how not in ("cut", "stalled"):
            self.wfile.write(content[100:])

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.asked = []

    def offer(self, name, content, how="good"):
        """Serve a file, and return its address."""
        self.files[name] = content
        return f"http://127.0.0.1:{self.server_port}/{how}/{name}"

    def tiny(self, how="good", **changes):
        """A dataset that comes as one archive."""
        url = self.offer("tiny.zip", ARCHIVE, how)
        return replace(DatasetSpec("tiny", "ratings.csv", "", url, md5(ARCHIVE)), **changes)

    def made_up(self, name):
        """A built-in dataset, with this server's made-up files in place of its own."""
        spec = REGISTRY.datasets.find(name).spec
        files = []
        for file in spec.files:
            content = MADE_UP[name][file.name]
            md5s = (md5(content),) if file.md5s else ()
            files.append(replace(file, url=self.offer(file.name, content), md5s=md5s))
        return replace(spec, files=tuple(files))


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """An empty BENCH_DATA."""
    folder = tmp_path / "a/b/data"
    monkeypatch.setenv("BENCH_DATA", str(folder))
    return folder


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "TIMEOUT", 1.5)
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def load(spec, ordered=None, **settings):
    registry = Registry()
    registry.datasets.by_name.clear()
    registry.datasets.add([spec], "test")
    suite = Suite(dataset={"name": spec.name, "ordered": ordered}, models=["pop"], **settings)
    return dataset_of(suite, registry)


def files_under(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def histories_of(dataset):
    return " ".join(f"{user}:{item}" for user, item, *_ in listed(dataset))


def title_of(dataset, item):
    return dataset.item_features["title"].values[dataset.item_ids.find([item])[0]]


def labels_of(dataset, feature, item):
    column = dataset.item_features[feature]
    row = column.matrix()[dataset.item_ids.find([item])]
    return {column.labels[index].lower() for index in row.indices}


@pytest.mark.parametrize("how", ["good", "slow"])
def test_an_archive_is_read_in_place_and_downloaded_once(server, tmp_path, how):
    assert len(load(server.tiny(how)).rows) == 720
    assert files_under(tmp_path) == ["tiny.zip"]
    assert len(load(server.tiny(how)).rows) == 720
    assert server.asked == ["tiny.zip"]


def test_a_single_file_goes_into_the_datasets_folder(server, data):
    url = server.offer("log.csv", CSV)
    assert len(load(server.tiny(url=url, url_md5=md5(CSV))).rows) == 720
    assert (data / "tiny/ratings.csv").read_bytes() == CSV


@pytest.mark.parametrize(
    ("how", "cause"),
    [("missing", "HTTPError"), ("cut", "Error"), ("corrupt", "checksum"), ("stalled", "Error")],
)
def test_a_failed_download_says_what_to_do_and_leaves_nothing(server, tmp_path, how, cause):
    advice = rf"http://127.0.0.1.*tiny.zip .*{cause}.*save it as .*data/tiny.zip.*ml100k_quick"
    with pytest.raises(InputError, match=advice):
        load(server.tiny(how))
    assert files_under(tmp_path) == []


def test_a_cut_off_download_is_noticed_without_a_checksum(server, tmp_path):
    with pytest.raises(InputError, match="could not download"):
        load(server.tiny("cut", url_md5=None))
    assert files_under(tmp_path) == []


def test_a_copy_that_differs_from_the_published_file_is_noted(server):
    notes = load(server.tiny(file_md5="0" * 32)).notes
    assert "This copy of ratings.csv is not the published one: its checksum differs." in notes


def first_users(folder):
    return Tables(random_rows(n_users=len((folder / "ratings.csv").read_text()) // 1000))


def test_a_dataset_plugin_may_bring_its_own_reader(server):
    dataset = load(server.tiny(target="test_downloads:first_users"))
    assert len(dataset.user_ids) == len(CSV) // 1000


def test_ml100k_needs_no_download(monkeypatch):
    monkeypatch.setattr(downloads, "_download", None)
    dataset = experiment("ml-100k").dataset
    assert len(dataset.user_ids) == 943
    assert len(dataset.item_ids) == 1682
    assert len(dataset.rows) == 100_000
    assert len(dataset.item_features["genres"].labels) == 19
    assert dataset.user_features["age"].bounds == (7, 73)


def test_only_the_lacking_files_are_downloaded(server, data):
    (data / "amazon-beauty").mkdir(parents=True)
    (data / "amazon-beauty/Beauty.txt").write_bytes(MADE_UP["amazon-beauty"]["Beauty.txt"])
    load(server.made_up("amazon-beauty"))
    assert set(server.asked) == set(MADE_UP["amazon-beauty"]) - {"Beauty.txt"}


@pytest.mark.parametrize("name", ["amazon-beauty", "amazon-toys", "amazon-2023-Video_Games"])
def test_a_dataset_of_listed_files_is_also_read_from_one_archive(server, data, name):
    data.mkdir(parents=True)
    (data / f"{name}.zip").write_bytes(zipped(MADE_UP[name]))
    assert load(server.made_up(name)).has_times
    assert server.asked == []


def test_a_read_only_folder_is_read_and_left_as_it_is(server, data):
    spec = server.made_up("amazon-toys")
    downloads.fetch(spec)
    paths = [data, *data.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    changed = [path.stat().st_mtime_ns for path in paths]
    assert len(load(spec).rows) == 3
    assert [path.stat().st_mtime_ns for path in paths] == changed  # root may write anywhere


def test_a_folder_that_cannot_be_written_is_named(server, data):
    data.parent.mkdir(parents=True)
    data.write_text("a file, where a folder should be")
    with pytest.raises(InputError, match=r"Yelp\.txt is lacking.*Set BENCH_DATA"):
        load(server.made_up("yelp"))


def test_a_damaged_file_is_named(server, data):
    spec = server.made_up("yelp")
    downloads.fetch(spec)
    (data / "yelp/Yelp.item.json").write_text("{")
    with pytest.raises(InputError, match=r"cannot read.*Yelp\.item\.json is not the published"):
        load(spec)


@pytest.mark.parametrize(
    ("name", "histories"),
    [
        ("amazon-beauty", "1:3 1:1 1:2 2:2 2:1"),
        ("amazon-toys", "ann:B2 ann:007 bob:B2"),
        ("amazon-digital-music", "ann:B2 ann:007 bob:B2"),
        ("amazon-2023-Video_Games", "ann:B2 ann:007"),
        ("yelp", "1:1 1:2 1:1 2:2"),
        ("foursquare-nyc", "1:2 1:2 1:1 2:1"),
        ("movietweetings-100k", "1:0000008 1:0000007"),
        ("tafeng", "1:5 1:2 1:2 2:7"),
    ],
)
def test_each_layout_is_downloaded_and_read_in_order(server, data, name, histories):
    dataset = load(server.made_up(name), split={"ties": "file"})
    assert histories_of(dataset) == histories
    assert files_under(data) == sorted(MADE_UP[name])


def test_beauty_has_days_titles_and_attributes(server):
    dataset = load(server.made_up("amazon-beauty"))
    assert listed(dataset)[-1][3] == 1250000000
    assert [title_of(dataset, item) for item in "123"] == ["Soap, mild", "Comb", ""]
    assert labels_of(dataset, "attributes", "1") == {"1", "2"}


def test_times_that_do_not_fit_beautys_sequences_are_refused(server, data):
    spec = server.made_up("amazon-beauty")
    downloads.fetch(spec)
    (data / "amazon-beauty/Beauty_time_org_rank.txt").write_text("1 10 20\n2 10 20 30\n")
    with pytest.raises(InputError, match="lacks the shape"):
        load(spec)


def test_yelps_names_are_counted_from_zero(server):
    dataset = load(server.made_up("yelp"))
    assert title_of(dataset, "1") == "The Inn"
    assert labels_of(dataset, "categories", "1") == {"bars", "food"}


def test_movietweetings_has_titles_and_leaves_its_file_of_twitter_ids(server, data):
    spec = server.made_up("movietweetings-100k")
    downloads.fetch(spec)
    (data / "movietweetings-100k/users.dat").write_text("1::123\n")
    assert title_of(load(spec), "0000007") == "Été (1913)"


def test_amazon_2023_says_that_it_is_unchecked(server):
    notes = load(server.made_up("amazon-2023-Video_Games")).notes
    assert "No checksum is known for Video_Games.csv.gz, so this copy is unchecked." in notes


@pytest.mark.parametrize("ordered", [None, True])
def test_both_copies_of_gowalla_give_one_result(server, data, ordered):
    spec = server.made_up("gowalla")
    copies = [MADE_UP["gowalla"]["train.txt"], b"0 0 1 2\n1 1 3\n"]
    md5s = tuple(md5(copy) for copy in copies)
    datasets = []
    for copy in copies:
        (data / "gowalla/train.txt").unlink(missing_ok=True)
        train = DatasetFile("train.txt", server.offer("train.txt", copy), md5s)
        datasets.append(load(replace(spec, files=(train, spec.files[1])), ordered))
    published, with_sorted_lines = datasets
    assert listed(published) == listed(with_sorted_lines)
    assert (published.rows.parts == TEST).sum() == 3
    assert published.has_order == bool(ordered)


def test_tafengs_table_has_baskets_and_no_time(server):
    folder, _ = downloads.fetch(server.made_up("tafeng"))
    assert readers.tafeng(folder).ratings.to_dict("list") == {
        "user": ["1", "1", "1", "2"],
        "item": ["5", "2", "2", "7"],
        "session": [1, 1, 2, 3],
    }


def test_digineticas_tables_hold_sessions_and_cases(server):
    folder, _ = downloads.fetch(server.made_up("diginetica"))
    tables = readers.diginetica(folder)
    assert tables.ratings.to_dict("list") == {
        "user": ["train-1", "train-1", "train-2", "train-2", "train-2"],
        "item": ["1", "2", "3", "3", "1"],
    }
    assert tables.test.to_dict("list") == {
        "user": ["test-1", "test-2"],
        "item": ["3", "1"],
        "history": [["2", "1"], ["2"]],
    }


def test_a_pickle_with_another_checksum_is_never_opened(server, data, monkeypatch):
    spec = server.made_up("diginetica")
    downloads.fetch(spec)
    (data / "diginetica/test.txt").write_bytes(pickle.dumps(([[1]], [2])))
    monkeypatch.setattr(readers, "_unpickle", None)
    with pytest.raises(InputError, match=r"test\.txt is not the published file"):
        load(spec)


def test_a_pickle_that_names_a_global_is_refused(tmp_path):
    (tmp_path / "all_train_seq.txt").write_bytes(pickle.dumps([Path("any class")]))
    with pytest.raises(InputError, match="not a pickle of plain lists: it names pathlib"):
        readers.diginetica(tmp_path)


def test_every_built_in_dataset_has_terms_and_a_citation():
    assert [spec.name for spec in DATASETS if not spec.terms] == []
    assert [spec.name for spec in DATASETS if not spec.citation.startswith("@")] == []


def test_every_file_on_github_is_pinned_by_commit_and_checksum():
    files = [file for spec in DATASETS for file in spec.files if "github" in file.url]
    assert {len(file.url.split("/")[5]) for file in files} == {40}
    assert [file.name for file in files if not file.md5s] == []
