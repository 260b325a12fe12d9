from itertools import combinations

import ir_measures
import numpy as np
import pandas as pd
import pytest
from helpers import (
    Scorer,
    experiment,
    figures,
    fitted,
    histories,
    per_user,
    random_rows,
    with_features,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cosine
from sklearn import metrics as sk

from recarena import Ragged
from recarena.api.randomness import mix
from recarena.errors import ContractError
from recarena.evaluation.lists import best_unmasked
from recarena.evaluation.top import best
from recarena.testing import planted

CONSTANT = Scorer(lambda queries, items: np.ones(items.shape))


def by_name(data, **scores):
    table = np.array([scores.get(name, 0.0) for name in data.dataset.item_ids.names])
    return Scorer(lambda queries, items: table[items])


def by_table(data, seed=0):
    table = np.random.default_rng(seed).random(
        (len(data.dataset.user_ids), len(data.dataset.item_ids))
    )
    return table, Scorer(lambda queries, items: table[queries.users[:, None], items])


def test_a_target_that_ranks_third():
    data = experiment(histories(ann="a b t", bob="x y", eve="z w"))
    model = by_name(data, a=9, b=9, x=5, y=4, t=3)
    names = "ndcg@10", "mrr@10", "precision@10", "hr@3", "hr@2", "recall@10", "map@10"
    assert figures(model, data, *names) == pytest.approx([0.5, 1 / 3, 0.1, 1, 0, 1, 1 / 3])


@pytest.mark.parametrize("candidates", ["full", "uniform100"])
def test_five_items_and_k_of_ten_never_hit_on_padding(candidates):
    data = experiment(histories(ann="a b c", bob="d e a b c"), candidates=candidates)
    assert figures(CONSTANT, data, "hr@10", "precision@10", "recall@10") == pytest.approx(
        [1, 0.1, 1]
    )


@pytest.mark.parametrize("split", ["leave_one_out", {"method": "temporal", "test": 0.3}, "random"])
@pytest.mark.parametrize("candidates", ["full", "uniform20"])
def test_accuracy_agrees_with_ir_measures_for_each_user(split, candidates):
    data = experiment(random_rows(length=20), split=split, candidates=candidates)
    table, model = by_table(data)
    test = data.folds[0].testing.cases
    truth, run = {}, {}
    for row, user in enumerate(test.users):
        unseen = set(range(table.shape[1])) - set(test.seen[row])
        pool = (
            unseen
            if candidates == "full"
            else set(data.folds[0].testing.candidates[candidates][row])
        )
        truth[str(row)] = {str(item): 1 for item in test.targets[row]}
        run[str(row)] = {str(item): table[user, item] for item in pool}
    theirs = {
        "hr": "Success",
        "ndcg": "nDCG",
        "mrr": "RR",
        "precision": "P",
        "recall": "R",
        "map": "AP",
    }
    for ours, name in theirs.items():
        for k in (1, 3, 10):
            measured = ir_measures.iter_calc([ir_measures.parse_measure(f"{name}@{k}")], truth, run)
            expected = [value for _, value in sorted((int(m.query_id), m.value) for m in measured)]
            assert per_user(model, data, [f"{ours}@{k}"])[f"{ours}@{k}"].total == pytest.approx(
                expected
            )


def test_equal_scores_give_chance_and_all_of_10001_users_count():
    data = experiment(
        random_rows(n_users=10_001, n_items=150, length=3), candidates=["uniform100", "full"]
    )
    for candidates, chance in (("uniform100", 10 / 101), ("full", 10 / 148)):
        hits = per_user(CONSTANT, data, ["hr@10"], candidates)["hr@10"].total
        assert len(hits) == 10_001
        assert hits.mean() == pytest.approx(chance, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_top_of_a_list_is_the_start_of_the_whole_list_under_ties(seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-np.inf, 0.0, 1.0, 2.0], (30, 40), p=[0.5, 0.3, 0.15, 0.05])
    items = np.tile(np.arange(40), (30, 1))
    keys = rng.integers(2**63, size=30).astype(np.uint64)
    whole, whole_scores = best(scores, 40, keys, items)
    assert np.array_equal(whole_scores, np.sort(scores)[:, ::-1])
    for depth in (1, 7, 25):
        top, _ = best(scores, depth, keys, items)
        assert np.array_equal(top, whole[:, :depth])


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 20_000), st.integers(1, 120), st.integers(0, 100))
def test_the_best_items_are_those_of_a_plain_sort(seed, n_items, depth, percent_tied):
    rng = np.random.default_rng(seed)
    tied = rng.choice([-np.inf, 0.0, 0.99], (5, n_items), p=[0.3, 0.69, 0.01])
    scores = np.where(rng.random(tied.shape) < percent_tied / 100, tied, rng.random(tied.shape))
    items = np.tile(np.arange(n_items), (5, 1))
    keys = rng.integers(2**63, size=5).astype(np.uint64)
    found, _ = best(scores, depth, keys)
    assert np.array_equal(best(scores[:, ::-1], depth, keys, items[:, ::-1])[0], found)
    for row in range(5):
        order = np.lexsort((mix(keys[[row]], items[row]), -scores[row]))
        expected = order[np.isfinite(scores[row, order])][:depth]
        assert found[row].tolist() == [*expected, *[-1] * (depth - len(expected))]


def test_every_order_of_tied_items_is_as_likely():
    keys = np.random.default_rng(0).integers(2**64, size=48_000, dtype=np.uint64)
    lists, _ = best(np.zeros((len(keys), 50)), 50, keys)
    assert stats.chisquare(np.bincount(lists[:, 0])).pvalue > 0.001
    first_three = lists[lists < 3].reshape(-1, 3)
    _, counts = np.unique(first_three, axis=0, return_counts=True)
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_masking_leaves_a_models_own_scores_as_they_were():
    scores = np.array([[3.0, 2.0, 1.0], [3.0, 2.0, 1.0]])
    lists, _ = best_unmasked(scores, Ragged.of([[0, 0], [1]]), 2, np.ones(2, np.uint64))
    assert lists.tolist() == [[1, 2], [0, 2]]
    assert scores.tolist() == [[3, 2, 1], [3, 2, 1]]


def test_scores_that_differ_beyond_float32_do_not_tie():
    data = experiment(histories(ann="a b t", bob="x y", eve="z w"))
    model = by_name(data, **dict.fromkeys("xyzw", 978300760.0), t=978300761.0)
    assert figures(model, data, "hr@1") == [1]


@pytest.mark.parametrize("candidates", ["full", "uniform20"])
def test_one_scorer_on_user_ids_and_on_histories_gets_identical_metrics(candidates):
    data = experiment(random_rows(), candidates=candidates)
    firsts = np.array([history[0] for history in data.folds[0].tuning.known.by_user.histories])
    on_ids = Scorer(lambda queries, items: (items * firsts[queries.users, None]) % 7)
    on_histories = Scorer(
        lambda queries, items: (items * np.array([[h[0]] for h in queries.histories])) % 7
    )
    first, second = (
        per_user(model, data, ["ndcg@10"])["ndcg@10"].total for model in (on_ids, on_histories)
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (lambda items: items * np.nan, "NaN"),
        (lambda items: items - np.inf, "infinite"),
        (lambda items: items[:, 0], "shape"),
        (lambda items: None, "shape"),
        (lambda items: items.astype(str), "not numbers"),
    ],
)
def test_bad_scores_are_refused_with_the_cause(scores, cause):
    with pytest.raises(ContractError, match=cause):
        figures(Scorer(lambda queries, items: scores(items)), experiment(random_rows()), "hr@10")


def test_coverage_gini_novelty_and_diversity_against_their_definitions():
    tables = planted()
    tables.items.loc[::3, "genres"] += "|extra"
    data = experiment(with_features(tables))
    table, model = by_table(data)
    train, test = data.folds[0].tuning.known, data.folds[0].testing.cases
    lists = [
        [item for item in np.argsort(-table[user]) if item not in test.seen[row]][:3]
        for row, user in enumerate(test.users)
    ]
    exposure, genres = (
        np.bincount(np.ravel(lists), minlength=train.n_items),
        train.item_features.named("genres").dense(),
    )
    expected = [
        (exposure > 0).mean(),
        np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean()),
        -np.log2((train.item_counts[lists] + 1) / (train.n_users + 1)).mean(),
        np.mean(
            [cosine(genres[a], genres[b]) for items in lists for a, b in combinations(items, 2)]
        ),
    ]
    assert figures(
        model, data, "coverage@3", "gini@3", "novelty@3", "diversity@3"
    ) == pytest.approx(expected)


def test_rating_metrics_agree_with_scikit_learn_on_half_stars_after_clipping():
    rows = random_rows().assign(
        rating=lambda table: np.random.default_rng(1).integers(1, 11, len(table)) / 2
    )
    data = experiment(rows, task="rating")
    table, _ = by_table(data)
    model = Scorer(lambda queries, items: 7 * table[queries.users[:, None], items] - 1)
    test = data.dataset.rows.take(data.folds[0].parts == 2)
    actual, predicted = test.ratings, (7 * table[test.users, test.items] - 1).clip(0.5, 5)
    expected = {
        "rmse": sk.root_mean_squared_error(actual, predicted),
        "mse": sk.mean_squared_error(actual, predicted),
        "mae": sk.mean_absolute_error(actual, predicted),
        "r2": sk.r2_score(actual, predicted),
        "mape": 100 * sk.mean_absolute_percentage_error(actual, predicted),
        "precision": sk.precision_score(actual >= 3.5, predicted >= 3.5),
        "recall": sk.recall_score(actual >= 3.5, predicted >= 3.5),
        "f1": sk.f1_score(actual >= 3.5, predicted >= 3.5),
    }
    assert figures(model, data, *expected) == pytest.approx(list(expected.values()))


def test_mape_of_a_list_covers_the_listed_items_that_the_user_rated():
    rows = [
        ("1", "a", 5),
        ("1", "b", 4),
        ("2", "a", 3),
        ("2", "b", 2),
        ("2", "c", 1),
        ("3", "c", 3),
    ]
    rows += [("4", "a", 5), ("4", "c", 2)]
    split = {"method": "users", "test": 1, "valid": 1, "pick": "last"}
    data = experiment(
        pd.DataFrame(rows, columns=["user", "item", "rating"]), task="cold_start", split=split
    )
    # User 4 is shown a and b, and rated a 5 where its mean is 4.
    assert figures(fitted("pop", data), data, "mape@2", "pairs@2", "precision@2") == pytest.approx(
        [20, 1, 0.5]
    )
