import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import Scorer, experiment, figures, histories, identity, random_rows, told
from scipy.stats import chisquare

from recarena import InputError, Ragged
from recarena.api.randomness import mix, text_keys
from recarena.protocol.negatives import draw_negatives


def keys(count):
    return text_keys(map(str, range(count)))


def test_the_hash_is_splitmix64():
    # The first outputs of the reference generator from the state 0.
    expected = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert mix(np.zeros(1, np.uint64), np.arange(1, 4)).tolist() == expected


def test_exactly_100_unseen_items_are_each_a_negative_once():
    drawn = draw_negatives(keys(1), Ragged.of([range(400)]), np.ones(500, int), 100)
    assert drawn[0].tolist() == list(range(400, 500))


def test_more_negatives_than_items_take_no_more_room_than_the_catalogue():
    tracemalloc.start()
    drawn = draw_negatives(keys(2000), Ragged.of([[0]] * 2000), np.ones(20, int), 10_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (drawn.lengths == 19).all()
    assert peak < 20 * 2**20


def test_users_with_few_or_no_unseen_items_are_counted_on_the_board():
    data = experiment(histories(ann="a b c d e", bob="a b c", eve="e d c b"), candidates="uniform2")
    assert sorted(data.folds[0].test_negatives("uniform2").lengths) == [0, 1, 2]
    assert "2 cases have fewer than 2 items to draw from" in told(data)


@pytest.mark.parametrize("n_items", [30, 1000])
def test_negatives_are_uniform_over_the_catalogue(n_items):
    drawn = draw_negatives(keys(4000), Ragged.of([[0, 1]] * 4000), np.ones(n_items, int), 20)
    counts = np.bincount(drawn.flat()[1], minlength=n_items)
    assert counts[:2].sum() == 0
    assert chisquare(counts[2:]).pvalue > 0.001


def test_popular_negatives_follow_numpys_weighted_draws_without_replacement():
    weights, rng = np.array([0, 1, 2, 5, 20, 200, 1000]), np.random.default_rng(0)
    ours = draw_negatives(keys(5000), Ragged.of([[]] * 5000), weights, 4).flat()[1]
    theirs = np.concatenate([rng.choice(7, 4, False, weights / weights.sum()) for _ in range(5000)])
    assert np.bincount(ours) / 5000 == pytest.approx(np.bincount(theirs) / 5000, abs=0.03)


@pytest.mark.parametrize("name", ["uniform15", "popular15"])
@pytest.mark.parametrize("split", ["leave_one_out", "temporal", "random", "global_time"])
def test_negatives_are_distinct_and_outside_the_history_and_the_targets(name, split):
    fold = experiment(random_rows(), candidates=name, split=split).folds[0]
    for stage in (fold.tuning, fold.testing):
        for row, candidates in enumerate(stage.candidates[name]):
            negatives = set(candidates) - set(stage.cases.targets[row])
            assert len(candidates) == len(set(candidates))
            assert len(negatives) == 15
            assert not negatives & set(stage.cases.seen[row])


def test_a_model_gets_its_candidates_sorted_by_index():
    seen = []
    spy = Scorer(lambda queries, items: seen.append(items) or np.zeros(items.shape))
    figures(spy, experiment(random_rows(), candidates="uniform15", split="random"), "hr@5")
    assert (np.diff(seen[0]) >= 0).all()


def test_splits_and_candidates_are_pinned():
    """Boards from other machines and versions merge only while these hold."""
    numbers = np.arange(2000)
    rows = pd.DataFrame(
        {
            "user": numbers % 97,
            "item": numbers**2 % 211,
            "rating": numbers % 5,
            "time": numbers // 300,
        }
    )
    at_once = {"global_time": {"targets": "all"}}
    found = {
        split: identity(
            experiment(
                rows,
                split={"method": split} | at_once.get(split, {}),
                candidates=["uniform100", "popular20"],
            )
        )
        for split in ("leave_one_out", "temporal", "random", "kfold", "global_time")
    }
    found["users"] = identity(experiment(rows, task="cold_start", candidates="uniform100"))
    assert {
        split: (ids["data"][:8], ids["split"][:8], ids["candidates"][:8])
        for split, ids in found.items()
    } == {
        "leave_one_out": ("771fa360", "b2961f2a", "7daa0ad4"),
        "temporal": ("771fa360", "ea76944d", "0562c809"),
        "random": ("771fa360", "648edd18", "631a4ae8"),
        "kfold": ("771fa360", "cf7efa4c", "1984a5e7"),
        "global_time": ("771fa360", "0408fa65", "d0f29324"),
        "users": ("771fa360", "c6c77832", "89b5a1a8"),
    }


def test_fixed_negatives_lose_targets_and_seen_items_and_the_board_counts_them():
    negatives = pd.DataFrame({"user": ["ann"] * 5, "item": ["c", "a", "x", "x", "unheard"]})
    data = experiment({"path": histories(ann="a b c", bob="x y"), "negatives": negatives})
    assert data.dataset.item_ids.names[data.folds[0].test_negatives("fixed")[0]].tolist() == ["x"]
    assert "1 target, 1 seen item, 1 repeat and 1 row" in told(data)


def test_fixed_negatives_that_miss_a_user_are_refused():
    negatives = pd.DataFrame({"user": ["ann"], "item": ["x"]})
    with pytest.raises(InputError, match="no negatives for 1 test user, such as 'bob'"):
        experiment({"path": histories(ann="a b c", bob="x y z"), "negatives": negatives})
