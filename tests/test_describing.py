"""`bench datasets`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import experiment, histories, random_rows, write_suite

from recarena.report.datasets import order
from recarena.report.datasets.transitions import transition_gains


@pytest.fixture
def described(cli, tmp_path, monkeypatch):
    """What the command prints, with single spaces."""
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "data"))

    def call(*arguments):
        result = cli("datasets", *arguments)
        assert result.status == 0, result.err
        return " ".join(result.out.split())

    return call


def saved(rows, name="log.csv"):
    rows.to_csv(name, index=False)
    return name


def walks(n_users=300, n_items=200, length=8):
    """Each user walks along the items, from a random start."""
    starts = np.random.default_rng(0).integers(n_items, size=n_users)
    steps = np.tile(np.arange(length), n_users)
    items = (np.repeat(starts, length) + steps) % n_items
    users = np.repeat(np.arange(n_users), length)
    return pd.DataFrame({"user": users, "item": items, "time": 1_600_000_000 + steps})


def gains_of(*sequences, masks_seen):
    """Items are letters, and `a` has the index 0."""
    users = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
    items = np.array([ord(letter) - ord("a") for letter in "".join(sequences)])
    return transition_gains(users, items, np.ones(len(sequences), bool), 26, masks_seen)


@pytest.mark.parametrize(
    ("masks_seen", "ranks"), [(True, [np.inf, 1, 2, np.inf]), (False, [np.inf, 1, 2, 2])]
)
def test_transition_counts_by_hand(masks_seen, ranks):
    # Only the first user has two training rows or more: a->b and b->c count 1, and a->c 1/2.
    # 1. Nothing was seen to lead to y.
    # 2. After a, b: c scores 1 + 1/2 * 1/2, and b 1/2 * 1.
    # 3. After z, a: b scores 1, and c 1/2.
    # 4. After c, a: the same, but the target c has been seen.
    gains = gains_of("abcxy", "abc", "zac", "cac", masks_seen=masks_seen)
    assert gains == pytest.approx(1 / np.log2(np.array(ranks) + 1))


def test_held_out_rows_are_not_counted():
    assert not gains_of("abc", "abc", "abc", masks_seen=True).any()


def test_transitions_reach_five_steps_and_no_further():
    gains = gains_of("abcdefgxy", "zaf", "zag", masks_seen=True)
    assert gains[1] == pytest.approx(1 / np.log2(5 + 1))
    assert gains[2] == 0


def test_order_matters_where_users_walk_along_the_items(described):
    text = described(saved(walks()))
    assert "hashed ties no ties" in text
    assert "Order matters: shuffling the histories takes" in text


def test_order_shows_no_effect_in_random_rows(described):
    assert "Order shows no clear effect" in described(saved(random_rows(n_users=300)))


@pytest.mark.parametrize("ties", ["hash", "file"])
def test_an_order_that_is_only_the_files_is_told_apart(described, tmp_path, ties):
    rows = walks().assign(time=1_600_000_000)
    suite = write_suite(tmp_path / "suite", rows, split={"ties": ties}, models=["pop"])
    text = described(suite)
    assert "Order shows no clear effect" in text
    assert "comes from how the file lists rows of equal time" in text


def test_large_data_is_sampled(monkeypatch):
    monkeypatch.setattr(order, "MOST_ROWS", 800)
    monkeypatch.setattr(order, "MOST_SCORED_USERS", 30)
    scores = order.measure_order(experiment(walks()).dataset, None, masks_seen=True)
    assert scores.grid().header[0] == "transition counts, 30 users of a sample of 100"


def test_the_histories_of_ready_made_cases_are_not_counted():
    train = histories(ann="a b c d", bob="a b c d", case="a b c")
    test = histories(case="d").assign(time=9)
    dataset = replace(experiment({"train": train, "test": test}).dataset, has_cases=True)
    assert order.measure_order(dataset, None, masks_seen=True).n_users == 2


def test_data_with_no_order_is_skipped_with_the_reason(described, tmp_path):
    dataset = {"path": "ratings.csv", "ordered": False}
    rows = walks().drop(columns="time")
    text = described(write_suite(tmp_path / "suite", rows, dataset=dataset, models=["pop"]))
    assert "Whether order matters is not measured: the data has no order." in text
    assert "repeated targets" not in text


def test_repeats_are_counted_before_they_are_dropped(described):
    text = described(saved(histories(ann="a b c a", bob="a a b c d", eve="d")))
    assert "rows 8 " in text
    assert "repeats 20.0% of rows" in text
    assert "repeated targets 50.0% of leave-one-out targets" in text
    assert "2 rows repeat a user and an item" in text  # the dataset's own note


def test_cold_users_and_items_are_those_of_the_suites_split(described, tmp_path):
    parts = {
        "train": histories(ann="a b", bob="a b", eve="b"),
        "valid": histories(ann="c").assign(time=5),
        "test": histories(ann="x", bob="x", eve="a", newcomer="b y").assign(time=9),
    }
    dataset = {part: saved(rows, f"{part}.csv") for part, rows in parts.items()}
    text = described(write_suite(tmp_path, dataset=dataset, models=["pop"]))
    assert "split given" in text
    assert "cold users 25.0% of test users" in text
    assert "cold items 50.0% of test items have no training row; they are 60.0% of the" in text


def test_data_too_small_to_split_is_still_described(described):
    text = described(saved(histories(ann="a", bob="b")))
    assert "cold users and items not known" in text
    assert "no user has 3 rows" in text


def test_a_named_dataset_comes_with_its_terms_and_citation(described):
    text = described("ml-100k")
    assert "may not be redistributed" in text
    assert "@article{harper2015movielens" in text


def test_a_family_takes_one_line_and_its_members_at_hand_their_own(described, tmp_path):
    folder = tmp_path / "data/amazon-2023-Software"
    folder.mkdir(parents=True)
    (folder / "Software.csv.gz").touch()
    text = described()
    assert "`bench datasets amazon-2023` lists" in text
    assert "amazon-2023-Software at hand" in text
    assert "Video_Games" not in text
    assert "amazon-2023-Video_Games to download" in described("amazon-2023")


def test_the_list_of_datasets_imports_no_pandas():
    code = "import sys, recarena_plugins.datasets; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
