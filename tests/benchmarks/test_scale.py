"""`make bench-scale`: synthetic, long-tailed data of up to 20 million rows, and EASE on Gowalla."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from commands import BENCH, measured, write_suite

pytestmark = pytest.mark.scale


def write_rows(path, n_rows, n_users, n_items):
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 1, n_users)
    popularity = 1 / (np.arange(n_items) + 100)
    n_draws = n_rows * 5 // 4  # some will be repeats
    rows_of_user = rng.multinomial(n_draws, activity / activity.sum())
    rows_of_item = 1 + rng.multinomial(n_draws - n_items, popularity / popularity.sum())
    users = np.repeat(np.arange(n_users), rows_of_user)
    items = rng.permutation(np.repeat(np.arange(n_items), rows_of_item))

    pairs = np.sort(users * n_items + items)
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    users, items = np.divmod(rng.permutation(distinct)[:n_rows], n_items)
    columns = {
        "user": users,
        "item": items,
        "rating": rng.integers(1, 11, n_rows) / 2,
        "time": rng.integers(8 * 10**8, 14 * 10**8, n_rows),
    }
    pyarrow.csv.write_csv(pa.table(columns), path)
    return str(path)


@pytest.fixture(scope="module")
def twenty_million(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("rows") / "ratings.csv", 20_000_000, 138_000, 27_000)


@pytest.fixture
def run(benchmark, tmp_path, capsys):
    def call(**suite):
        command = [BENCH, "run", write_suite(tmp_path, **suite), "--out", tmp_path]
        cost = benchmark.pedantic(measured, command, rounds=1)
        row = pd.read_csv(tmp_path / "leaderboard.csv").iloc[0]
        shown = row.filter(regex="_seconds$|@[0-9]+$").to_dict()
        benchmark.extra_info |= {"megabytes": round(cost.megabytes), **shown}
        total = (
            f"{cost.seconds:.0f} s, {cost.core_seconds:.0f} core-seconds, {cost.megabytes:,.0f} MB"
        )
        with capsys.disabled():
            print(f"\n{benchmark.name}: {total}, {shown}")

    return call


def test_pop_on_twenty_million_rows(run, twenty_million):
    run(dataset={"path": twenty_million}, candidates=["uniform100", "full"], models=["pop"])


def test_a_sasrec_epoch_on_twenty_million_rows(run, twenty_million):
    sasrec = {"model": "sasrec", "params": {"epochs": 1, "batch_size": 6400}}
    run(dataset={"path": twenty_million}, candidates=["uniform100"], models=[sasrec])


@pytest.mark.parametrize("n_rows", [4_000_000, 8_000_000])
def test_pop_on_a_million_items(run, tmp_path, n_rows):
    rows = write_rows(tmp_path / "ratings.csv", n_rows, n_rows // 40, 1_100_000)
    run(dataset={"path": rows}, candidates=["uniform100"], models=["pop"])


def test_full_ranking_of_a_million_items(run, tmp_path):
    rows = write_rows(tmp_path / "ratings.csv", 2_000_000, 10_000, 1_150_000)
    run(dataset={"path": rows}, candidates=["full"], models=["ials"])


def test_ease_on_gowalla(run):
    ease = {"model": "ease", "params": {"l2": 60}}  # as in the BARS benchmark
    run(dataset="gowalla", candidates=["full"], metrics=["recall@20"], refit=True, models=[ease])
