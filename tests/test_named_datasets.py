"""The named datasets against their published counts. These need BENCH_DATA."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, REGISTRY, experiment, listed, needs_data

from recarena.data.dataset import TEST, TRAIN
from recarena.reading import downloads
from recarena.report.datasets.facts import repeat_facts
from recarena.report.datasets.order import measure_order
from recarena.suite.preparing import dataset_of
from recarena.suite.schema import Suite
from recarena_plugins.datasets import readers

COUNTS = {  # users, items and rows
    "amazon-beauty": (22_363, 12_101, 198_502),
    "amazon-toys": (19_412, 11_924, 167_597),
    "amazon-digital-music": (5_541, 3_568, 64_706),
    "yelp": (30_431, 20_033, 316_354),
    "foursquare-nyc": (1_083, 9_989, 179_468),
    "movietweetings-100k": (16_554, 10_506, 100_000),
    "gowalla": (29_858, 40_981, 810_128 + 217_242),
    "tafeng": (13_858, 11_997, 571_933),
}


def with_data(name, *values):
    return pytest.param(name, *values, marks=needs_data(name))


@cache
def read(name, ties="file"):
    return dataset_of(Suite(dataset=name, split={"ties": ties}, models=["pop"]), REGISTRY)


@pytest.mark.parametrize("name", [with_data(name) for name in [*COUNTS, "diginetica"]])
def test_the_files_have_the_published_checksums(name):
    assert downloads.check(REGISTRY.datasets.find(name).spec, Path(DATA, name)) == []


@pytest.mark.parametrize("name", [with_data(name) for name in COUNTS])
def test_the_counts_are_the_published_ones(name):
    n_users, n_items, n_rows = COUNTS[name]
    dataset = read(name)
    assert len(dataset.user_ids) == n_users
    assert len(dataset.item_ids) == n_items
    assert len(dataset.rows) == n_rows


@needs_data("amazon-beauty")
def test_beauty_with_ties_in_file_order_is_s3recs_sequences():
    lines = Path(DATA, "amazon-beauty/Beauty.txt").read_text().splitlines()
    sequences = sorted(line.split() for line in lines)
    expected = [(user, item) for user, *items in sequences for item in items]
    assert [row[:2] for row in listed(read("amazon-beauty"))] == expected


@needs_data("amazon-beauty")
def test_beauty_has_its_titles():
    titles = read("amazon-beauty").item_features["title"].values
    assert (titles != "").sum() == 12_094


@pytest.mark.parametrize(
    ("name", "share"), [with_data("yelp", "6.7%"), with_data("foursquare-nyc", "67.3%")]
)
def test_the_share_of_repeated_targets(name, share):
    assert repeat_facts(read(name))["repeated targets"] == f"{share} of leave-one-out targets"


@needs_data("gowalla")
def test_gowalla_keeps_its_split_and_has_no_order():
    dataset = read("gowalla")
    assert (dataset.rows.parts == TRAIN).sum() == 810_128
    assert (dataset.rows.parts == TEST).sum() == 217_242
    assert not dataset.has_order


@needs_data("tafeng")
def test_tafeng_has_its_baskets_and_no_dates():
    dataset = read("tafeng")
    baskets = pd.DataFrame({"user": dataset.rows.users, "basket": dataset.rows.sessions})
    assert len(baskets.drop_duplicates()) == 91_227
    assert not dataset.has_times


@needs_data("diginetica")
def test_digineticas_tables():
    tables = readers.diginetica(Path(DATA, "diginetica"))
    assert tables.ratings["user"].nunique() == 186_670
    assert tables.ratings["item"].nunique() == 43_097
    assert tables.test["user"].nunique() == 60_858
    assert set(tables.test["user"]).isdisjoint(tables.ratings["user"].unique())


@needs_data("diginetica")
def test_each_of_digineticas_cases_has_its_history():
    data = experiment("diginetica")
    cases = data.folds[0].testing.cases
    assert len(data.dataset.item_ids) == 43_097
    assert len(cases.users) == 60_858
    assert np.all(cases.seen.lengths > 0)


@pytest.mark.parametrize(
    ("name", "in_file_order", "loss"),
    [with_data("amazon-toys", 0.0623, 0.30), with_data("amazon-beauty", 0.0520, 0.14)],
)
def test_transition_counts_are_near_an_independent_implementation(name, in_file_order, loss):
    scores = measure_order(read(name), read(name, "hash"), masks_seen=True)
    assert scores.file.mean() == pytest.approx(in_file_order, abs=0.002)
    assert 1 - scores.hashed.mean() / scores.file.mean() == pytest.approx(loss, abs=0.05)
