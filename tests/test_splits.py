import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import (
    Scorer,
    experiment,
    figures,
    histories,
    identity,
    listed,
    random_rows,
    stage_keys,
    told,
    write_suite,
)

from recarena import InputError
from recarena.data.dataset import TEST, TRAIN, VALID

AT_ONCE = {"method": "global_time", "targets": "all"}
SPLITS = ["leave_one_out", "temporal", "random", "kfold", AT_ONCE]


def items_of(data, part, fold=0):
    return [item for _, item, *_ in listed(data.dataset, data.folds[fold].parts == part)]


def test_leave_one_out_treats_users_with_1_2_and_3_rows_as_stated():
    data = experiment(histories(ann="a", bob="b c", eve="d e f", joe="g h i j"))
    assert [items_of(data, part) for part in (TRAIN, VALID, TEST)] == [
        list("abcdgh"),
        list("ei"),
        list("fj"),
    ]
    assert "Users with too little for that only train: 2 of them" in told(data)
    test = data.folds[0].testing.cases.queries.take(np.arange(2))
    assert sorted("".join(data.dataset.item_ids.names[history]) for history in test.histories) == [
        "de",
        "ghi",
    ]


@pytest.mark.parametrize("scale", [1, 1000, 10**9])
def test_times_one_tick_apart_keep_their_order(scale):
    rows = pd.DataFrame(
        {"user": "u", "item": list("dcba"), "time": 978300760 * scale + np.array([3, 2, 1, 0])}
    )
    assert [row[1] for row in listed(experiment(rows).dataset)] == list("abcd")


@pytest.mark.parametrize("split", SPLITS)
def test_row_order_cannot_change_the_split_or_the_candidates(split):
    rows = random_rows()
    first, second = (
        experiment(r, split=split, candidates="uniform9")
        for r in (rows, rows.sample(frac=1, random_state=1))
    )
    assert stage_keys(first) == stage_keys(second)


def test_ties_file_keeps_file_order_and_the_board_names_the_rule():
    rows = histories(ann="q w e r t y u i o p").assign(time=5)
    data = experiment(rows, split={"ties": "file"})
    assert [row[1] for row in listed(data.dataset)] == list("qwertyuiop")
    assert "ties: file" in told(data)
    assert [row[1] for row in listed(experiment(rows).dataset)] != list("qwertyuiop")


def test_two_users_order_a_tied_pair_alike_half_the_time():
    rows = histories(**{f"u{n}": "x a b" for n in range(2000)}).assign(
        time=lambda table: table["time"].clip(upper=1)
    )
    assert items_of(experiment(rows), TEST).count("b") / 2000 == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("task", ["ranking", "rating"])
def test_a_history_holds_only_revealed_rows_that_precede_the_target(split, task):
    rows = random_rows().assign(time=lambda table: np.random.default_rng(0).permutation(len(table)))
    data = experiment(rows, split=split, task=task)
    all_rows, is_test = data.dataset.rows, data.folds[0].parts == TEST

    def spy(queries, items):
        for user, history, candidates in zip(queries.users, queries.histories, items, strict=True):
            own = all_rows.users == user
            moment = all_rows.times[own & is_test & np.isin(all_rows.items, candidates)].min()
            assert (
                history.tolist()
                == all_rows.items[own & ~is_test & (all_rows.times < moment)].tolist()
            )
        return np.ones(items.shape)

    assert np.isfinite(figures(Scorer(spy), data, "rmse" if task == "rating" else "hr@5")).all()


def test_shares_of_the_ratio_splits():
    rows = random_rows(length=20)
    for split in ("temporal", "random"):
        assert np.bincount(experiment(rows, split=split).folds[0].parts).tolist() == [840, 120, 240]


def test_folds_test_each_row_once():
    folds = experiment(random_rows(), split={"method": "kfold", "folds": 4}).folds
    assert (sum(fold.parts == TEST for fold in folds) == 1).all()


def test_a_global_cut_puts_no_test_row_before_a_training_row():
    data = experiment(random_rows(), split={"method": "global_time", "at": "2001-01-05"})
    times, parts = data.dataset.rows.times, data.folds[0].parts
    assert (
        times[parts == TRAIN].max()
        < times[parts == VALID].min()
        <= times[parts == VALID].max()
        < 978652800
    )
    assert times[parts == TEST].min() >= 978652800


def test_cold_start_holds_out_whole_users_for_validation_and_the_test():
    fold = experiment(random_rows(), task="cold_start", split={"test": 10, "valid": 5}).folds[0]
    trained, valid, test = (
        set(fold.tuning.known.users),
        fold.tuning.cases.queries,
        fold.testing.cases.queries,
    )
    assert (len(trained), len(valid), len(test)) == (45, 5, 10)
    assert len(trained | {*valid.users, *test.users}) == 60
    assert not valid.histories.lengths.any()
    assert not test.histories.lengths.any()


def test_filters_count_what_they_drop():
    rows = histories(ann="a b c d", bob="a b c", eve="a b c", joe="a d e").assign(
        rating=[5] * 12 + [1]
    )
    data = experiment(rows, filters={"min_rating": 2, "core": 3})
    assert sorted({row[:2] for row in listed(data.dataset)}) == [
        (u, i) for u in ("ann", "bob", "eve") for i in "abc"
    ]
    assert "`min_rating: 2` dropped 1 row, 0 users and 1 item" in told(data)
    assert "dropped 3 rows, 1 user and 1 item" in told(data)
    assert len(experiment(random_rows(), filters={"sample_users": 0.3}).dataset.user_ids) == 18


@pytest.mark.parametrize(
    ("policy", "expected"), [("first", "abc"), ("last", "bca"), ("keep", "abca")]
)
def test_the_policy_for_repeats(policy, expected):
    data = experiment({"path": histories(ann="a b c a"), "repeats": policy})
    assert "".join(row[1] for row in listed(data.dataset)) == expected
    assert "1 row repeat" in told(data)


def test_data_too_small_to_split_is_refused():
    with pytest.raises(InputError, match="leaves no valid rows"):
        experiment(histories(ann="a b"))


def test_training_rows_are_read_only_and_share_no_memory_with_the_labels():
    data = experiment(random_rows())
    train = data.folds[0].tuning.known
    for column in (train.users, train.items, train.ratings, train.times):
        assert not column.flags.writeable
        assert column.base is None


def test_tags_come_only_from_training_pairs(tmp_path):
    histories(ann="a b c d").to_csv("ratings.csv", index=False)
    (tmp_path / "tags.csv").write_text("userId,movieId,tag\nann,a,Early\nann,c,valid\nann,d,test\n")
    assert experiment({"path": tmp_path}).folds[0].tuning.known.item_features["tags"].labels == (
        "early",
    )


def test_ready_made_parts_that_overlap_are_refused():
    with pytest.raises(InputError, match="overlap in 1 row, such as user 'ann' with item 'b'"):
        experiment({"train": histories(ann="a b c"), "test": histories(ann="b")})


def test_ready_made_files_whose_dates_differ_in_precision_share_one_unit():
    train = histories(ann="a b").assign(time=["2020-01-01 10:00:00.250", "2020-01-02"])
    data = experiment({"train": train, "test": histories(ann="t").assign(time="2020-01-03")})
    assert [row[3] for row in listed(data.dataset)] == [1577872800250, 1577923200000, 1578009600000]


def test_a_ready_made_target_follows_the_rows_that_it_ties_with():
    train = histories(ann="a b c d e f g").assign(time=1)
    data = experiment({"train": train, "test": histories(ann="t").assign(time=1)})
    assert data.folds[0].testing.cases.queries.histories.lengths.tolist() == [7]


@pytest.mark.parametrize("split", ["leave_one_out", "random", AT_ONCE])
def test_what_bench_split_writes_reads_back_to_the_same_jobs(cli, tmp_path, split):
    rows = random_rows().replace(
        {"item": {"0": "=1+1", "1": "007", "2": "NA", "3": 'a,"b"', "4": "'=x"}}
    )
    rows.to_parquet("ratings.parquet")
    settings = {"candidates": ["popular9", "full"], "models": ["pop"]}
    (tmp_path / "suite.yaml").write_text(
        yaml.safe_dump({"dataset": "ratings.parquet", "split": split, **settings})
    )
    assert cli("split", "suite.yaml", "--out", "parts").status == 0
    written = (tmp_path / "parts/train.csv").read_text()
    assert written.startswith("user,item,rating,time\n")
    assert ",=1+1" not in written
    files = {name: f"parts/{name}.csv" for name in ("train", "valid", "test")} | {
        "negatives": "parts/popular9.csv"
    }
    original, read_back = experiment(rows, split=split, **settings), experiment(files, **settings)
    assert stage_keys(read_back) == stage_keys(original)
    assert identity(read_back) == identity(original)


def test_bench_split_does_not_write_over_the_suites_own_files(cli, tmp_path):
    suite = write_suite(tmp_path, dataset={"path": "train.csv"}, models=["pop"])
    (tmp_path / "ratings.csv").rename("train.csv")
    before = (tmp_path / "train.csv").read_bytes()
    assert cli("split", suite, "--out", tmp_path).status == 2
    assert (tmp_path / "train.csv").read_bytes() == before


def sets_of_items(order):
    """A train and a test file with no times, whose training rows are `order`ed for each user."""
    rows = random_rows(n_users=200, length=20)[["user", "item"]].sample(frac=1, random_state=0)
    is_test = rows.groupby("user").cumcount() >= 16
    return {"train": order(rows[~is_test]), "test": rows[is_test]}


def by_id(rows):
    return rows.sort_values("item", key=lambda ids: ids.astype(int))


def test_files_with_no_order_validate_on_a_random_share_however_they_are_sorted():
    sorted_by_id = experiment(sets_of_items(by_id))
    assert stage_keys(sorted_by_id) == stage_keys(experiment(sets_of_items(lambda rows: rows)))
    assert "validation is a random 10% of each user's training rows" in told(sorted_by_id)
    valid, test = (np.mean(list(map(int, items_of(sorted_by_id, part)))) for part in (VALID, TEST))
    assert valid == pytest.approx(test, abs=3)  # the highest ids would average over 40


def test_one_target_after_rows_in_the_order_of_their_ids_is_no_sequence():
    files = sets_of_items(by_id)
    files["test"] = files["test"].drop_duplicates("user")
    assert "validation is a random one" in told(experiment(files))
    assert "validation is the last one" in told(experiment(files | {"ordered": True}))
    highest = files["test"].assign(item="1000")
    assert "validation is the last one" in told(experiment(files | {"test": highest}))


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("leave_one_out", "the last one of each user's training rows"),
        ("temporal", "the last 10% of each user's training rows"),
        ("random", "a random 10% of the training rows"),
        ("global_time", "a cut in time"),
        ("users", "whole users"),
    ],
)
def test_validation_is_drawn_like_a_ready_made_test(split, expected):
    rows = random_rows().assign(time=lambda table: np.random.default_rng(0).permutation(len(table)))
    task = "cold_start" if split == "users" else "ranking"
    data = experiment(rows, split=split, task=task)
    train, test = (
        pd.DataFrame(listed(data.dataset, chosen), columns=["user", "item", "rating", "time"])
        for chosen in (data.folds[0].parts != TEST, data.folds[0].parts == TEST)
    )
    assert f"validation is {expected}" in told(
        experiment({"train": train, "test": test}, task=task)
    )
