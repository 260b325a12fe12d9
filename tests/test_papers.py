"""The papers' models learn what only their own inputs reveal, and cannot see what is hidden."""

import sys
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import experiment, figures, fitted, make, with_features
from scipy.sparse import csr_array
from torch.testing import assert_close

from recarena import CannotRun, Context
from recarena.testing import planted
from recarena_plugins.inputs import RatingStatistics
from recarena_plugins.kclique.communities import k_clique_communities
from recarena_plugins.kclique.statistics import GroupRatings, mine_rules
from recarena_plugins.transformer_kmeans.network import WindowLayer
from recarena_plugins.transformer_kmeans.reranker import KMeansReranker, elbow

SMALL = {"hidden_size": 16, "inner_size": 32, "batch_size": 256}
PLANTED = experiment(with_features(planted()))
PLANTED_COLD = experiment(with_features(planted()), task="cold_start")
TRAIN = PLANTED.folds[0].tuning.known


def table(rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time"])


def figure(metric, name, data, **params):
    """The test figure of a model that is fitted on the data."""
    [value] = figures(fitted(name, data, **params), data, metric)
    return value


@cache
def ring_walks():
    """Users walk round a ring, up or down. Without order, either end could come next."""
    rows = []
    for user in range(360):
        direction = 1 if user // 30 % 2 else -1
        rows += [(user, (user + direction * step) % 30, 1, step) for step in range(9)]
    return experiment(table(rows))


@pytest.mark.parametrize("name", ["transformer_kmeans", "mbt4r", "hstu"])
def test_order_is_learnt(name):
    assert figure("hr@1", name, ring_walks(), epochs=10, hidden_size=16, batch_size=256) > 0.85


def test_the_walks_cannot_be_learnt_without_order():
    assert figure("hr@1", "ease", ring_walks()) < 0.6


@cache
def lone_items(with_genres):
    """Each item has one row, so only its genre can tell its rating."""
    genres = np.random.default_rng(0).integers(3, size=2400)
    rows = table([(item // 12, item, 1 + 2 * genres[item], item) for item in range(2400)])
    items = pd.DataFrame({"item": range(2400), "genres": genres})
    return experiment({"path": rows, "items": items if with_genres else None}, task="rating")


@pytest.mark.parametrize(
    ("name", "params"),
    [("transformer_kmeans", SMALL), ("mbt4r", SMALL), ("dual_dnn", {"layer_rate": 2})],
)
def test_genres_are_learnt(name, params):
    with_genres = figure("rmse", name, lone_items(True), epochs=6, **params)
    without_genres = figure("rmse", name, lone_items(False), epochs=6, **params)
    assert with_genres < 0.6 * without_genres
    assert without_genres > 1.5


@pytest.mark.parametrize(
    ("name", "params"), [("transformer_kmeans", SMALL), ("mbt4r", SMALL), ("dual_dnn", {})]
)
def test_demographics_are_learnt_for_ratings(name, params):
    """Each user has one row, so only their occupation can tell its rating."""
    jobs = np.random.default_rng(0).integers(3, size=2400)
    rows = table([(user, user % 7, 1 + 2 * jobs[user], user) for user in range(2400)])
    users = pd.DataFrame({"user": range(2400), "occupation": jobs})
    data = experiment({"path": rows, "users": users}, task="rating")
    assert figure("rmse", name, data, epochs=10, **params) < 1.1  # the ratings' spread is 1.63


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *(
            ("kclique", {"k": 3, "scoring": scoring})
            for scoring in ("ndcg_rules", "ndcg", "rules", "popularity")
        ),
        ("demographic_knn", {"neighbours": 10}),
    ],
)
def test_demographics_are_learnt_for_cold_users(name, params):
    of_popularity = figure("precision@5", "pop", PLANTED_COLD)
    assert figure("precision@5", name, PLANTED_COLD, **params) > 2 * of_popularity


@pytest.mark.parametrize("params", [{}, {"preset": "base"}, {"sampling": "dynamic"}])
def test_cfn_learns_personal_taste(params):
    of_cfn = figure("hr@20", "cfn", PLANTED, epochs=24, batch_size=256, **params)
    assert of_cfn > 1.5 * figure("hr@20", "pop", PLANTED)


def test_cfns_dynamic_negatives_are_unseen_and_closer_to_the_users_taste():
    genres = TRAIN.item_features["genres"].values[:, 0]
    share_on_taste = {}
    for sampling in ("uniform", "dynamic"):
        model = make("cfn", sampling=sampling, dynamic_share=1)
        model.prepare(TRAIN, Context())
        negatives = model.negatives(TRAIN.users)
        assert not TRAIN.matrix().toarray()[TRAIN.users[:, None], negatives].any()
        share_on_taste[sampling] = (genres[negatives] == genres[TRAIN.items, None]).mean()
    assert share_on_taste["dynamic"] > share_on_taste["uniform"]


def test_presets_set_defaults_that_a_suite_can_override():
    base = make("cfn", preset="base", hidden_size=4).params
    assert base.hidden_size == 4
    assert not base.batch_norm
    assert base.dropout == 0
    assert base.l2 == 0


@pytest.mark.parametrize("preset", ["sgd", "wide"])
def test_dual_dnn_learns_with_the_papers_presets(preset):
    data = experiment(with_features(planted()), task="rating")
    assert figure("r2", "dual_dnn", data, preset=preset, epochs=20) > 0.15


@pytest.mark.parametrize(
    ("name", "task"),
    [
        *((name, "ranking") for name in ("transformer_kmeans", "mbt4r", "cfn", "kclique", "hstu")),
        *((name, "rating") for name in ("transformer_kmeans", "mbt4r", "dual_dnn")),
    ],
)
def test_hidden_targets_ratings_and_times_change_no_score(name, task):
    tables = planted(n_users=40, n_items=40)
    rows = tables.ratings
    is_last = rows.index.isin(rows.groupby("user").tail(1).index)
    scores = []
    for shift in (0, 1):
        test = rows[is_last].assign(
            rating=1 + 4 * shift, time=rows["time"].max() + 1 + 10**6 * shift
        )
        test["item"] = [
            sorted(set(rows["item"]) - set(own["item"]))[shift]
            for _, own in rows.groupby("user", sort=False)
        ]
        data = experiment(
            {"train": rows[~is_last], "test": test, "users": tables.users, "items": tables.items},
            task=task,
        )
        params = {} if name == "kclique" else {"epochs": 1, "batch_size": 256}
        model = fitted(name, data, **params)
        queries = data.folds[0].testing.cases.queries.take(np.arange(8))
        scores.append(model.score(queries, np.tile(np.arange(20), (8, 1))))
    assert np.array_equal(*scores)


def network_outputs(name, task, train, batch):
    """What the network computes in one training step, with the same random draws each time."""
    model = make(name)
    outputs = []
    model.prepare(TRAIN, Context(task=task))
    model.train = train
    model.network.register_forward_hook(lambda _, inputs, output: outputs.append(output))
    model.loss(batch)
    return outputs[0]


@pytest.mark.parametrize(
    ("name", "task"),
    [("transformer_kmeans", "rating"), ("mbt4r", "ranking"), ("dual_dnn", "rating")],
)
def test_in_training_the_targets_own_rating_and_time_do_not_reach_the_network(name, task):
    batch = np.arange(6)[None] if name == "mbt4r" else np.array([5])

    def with_changed(row):
        ratings = TRAIN.ratings.copy()
        ratings[row] = 1 if ratings[row] > 2 else 5
        times = TRAIN.times.copy()
        times[row] += 10**7
        items = TRAIN.items.copy()
        if name == "mbt4r":  # a masked position hides its item too
            items[row] = items[-1]
        train = replace(TRAIN, ratings=ratings, times=times, items=items)
        return network_outputs(name, task, train, batch)

    original = network_outputs(name, task, TRAIN, batch)
    assert torch.equal(with_changed(5), original)
    if name != "dual_dnn":  # which reads no history
        assert any(not torch.equal(with_changed(row), original) for row in (3, 4))


def test_in_training_mbt4rs_predicted_ratings_do_not_depend_on_the_hidden_ones():
    def step(ratings):
        """Which of the user's rows the rating head was shown, and what it predicted."""
        model = make("mbt4r")
        model.prepare(TRAIN, Context(task="rating"))
        model.train = replace(TRAIN, ratings=ratings)
        head = model.head.ratings
        calls = []

        def spy(states, table, items, known, shown):
            predicted = head(states, table, items, known, shown)
            calls.append((shown, predicted))
            return predicted

        model.head.ratings = spy
        model.loss(np.arange(12)[None])
        return calls[0]

    shown, predicted = step(TRAIN.ratings)
    hidden = np.flatnonzero(~shown)
    assert len(hidden) == 4
    changed = TRAIN.ratings.copy()
    changed[hidden] = np.where(changed[hidden] > 2, 1, 5)
    _, predicted_after_change = step(changed)
    assert torch.equal(predicted_after_change, predicted)


def test_a_rows_mean_rating_leaves_out_its_own():
    def of_rows(ratings):
        rng = np.random.default_rng(0)
        return RatingStatistics.of(TRAIN.items, ratings, TRAIN.n_items, rng).of_rows

    changed = TRAIN.ratings.copy()
    changed[7] = 100
    assert np.array_equal(of_rows(changed)[7], of_rows(TRAIN.ratings)[7])
    assert not np.array_equal(of_rows(changed), of_rows(TRAIN.ratings))


def test_the_window_layer_is_torchs_transformer_layer_with_candidates_hidden_from_each_other():
    params = make("transformer_kmeans", hidden_size=32, dropout=0).params
    ours = WindowLayer(params)
    theirs = torch.nn.TransformerEncoderLayer(32, 8, 256, 0, torch.nn.functional.leaky_relu)
    theirs.self_attn.in_proj_weight = ours.project.weight
    theirs.self_attn.in_proj_bias = ours.project.bias
    theirs.self_attn.out_proj = ours.merge
    theirs.linear1 = ours.widen
    theirs.linear2 = ours.narrow
    tokens = torch.randn(3 + 5, 6, 32)  # 3 past items and 5 candidates, for 6 users
    hidden = (torch.arange(8) >= 3) & ~torch.eye(8, dtype=torch.bool)
    assert_close(ours(tokens, torch.zeros(3, 6)), theirs(tokens, hidden), atol=1e-5, rtol=1e-4)


def test_kmeans_finds_the_genres_and_draws_across_them():
    assert elbow(np.array([100, 60, 35, 12, 10, 9, 8, 7.5])) == 4
    reranker = KMeansReranker(most_clusters=20, genre_weight=3)
    reranker.fit(TRAIN, fitted("pop", PLANTED), Context())
    genres = TRAIN.item_features["genres"].values[:, 0]
    assert len(set(zip(reranker.cluster_of, genres, strict=True))) == 4
    a = np.flatnonzero(genres == 0)
    b = np.flatnonzero(genres == 1)
    [reranked] = reranker.rerank(None, np.array([[a[0], a[1], a[2], b[0], b[1]]]), None)
    assert reranked.tolist() == [a[0], b[0], a[1], b[1], a[2]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shared", [3, 2, 1])
def test_communities_of_weighted_profiles_are_those_of_networkx(seed, shared):
    users = np.random.default_rng(seed).integers([2, 3, 4], size=(22, 3))
    graph = nx.from_numpy_array(
        ((users[:, None] == users).sum(2) >= shared) & ~np.eye(22, dtype=bool)
    )
    profiles, profile_of, sizes = np.unique(users, axis=0, return_inverse=True, return_counts=True)
    for k in (2, 3, 4, 6, 9):
        linked = csr_array((profiles[:, None] == profiles).sum(2) >= shared)
        communities = k_clique_communities(linked, sizes, k).toarray()
        ours = [np.flatnonzero(held[profile_of]).tolist() for held in communities]
        theirs = [sorted(members) for members in nx.community.k_clique_communities(graph, k)]
        assert sorted(ours) == sorted(theirs)


def test_a_groups_ndcg_means_and_rules_by_hand():
    rows = table(
        [
            (1, "a", 5, 1),
            (1, "b", 5, 2),
            (2, "a", 3, 1),
            (2, "c", 1, 2),
            (3, "a", 1, 1),
            (4, "a", 1, 1),
        ]
    )
    data = experiment(rows, task="cold_start", split={"test": 1, "valid": 1, "pick": "last"})
    train = data.folds[0].tuning.known
    a, b, c = data.dataset.item_ids.find(list("abc"))
    group = data.dataset.user_ids.find(["1", "2"])

    statistics = GroupRatings(train).statistics(group, depth=3)
    dcg = np.array([31 + 7 / np.log2(3), 31, 1])
    ideal_dcg = 31 * (1 + 1 / np.log2(3) + 1 / 2)
    assert statistics.ndcg[[a, b, c]] == pytest.approx(dcg / ideal_dcg)
    assert statistics.mean_rating[[a, b, c]].tolist() == [4, 5, 1]

    rules = mine_rules(
        train, group, statistics.support, max_items=400, min_support=0.05, min_confidence=0.6
    )
    pairs = {(rules.items[x], rules.items[y]) for x, y in np.argwhere(rules.confidence)}
    assert pairs == {(b, a), (c, a)}


def test_kclique_reports_the_share_of_users_with_a_community():
    def remark(k):
        queries = PLANTED_COLD.folds[0].testing.cases.queries
        return fitted("kclique", PLANTED_COLD, k=k).remarks(queries)[0]

    assert remark(k=2).startswith("100%")
    assert not remark(k=13).startswith("100%")
    assert "no community" in remark(k=1000)


def test_text_is_encoded_once_and_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(CannotRun, match="the extra `text`"):
        fitted("mbt4r", PLANTED, text_encoder="any")
    asked = []

    def encode(texts, encoder):
        asked.append(texts)
        return np.array([[len(text), 1.0] for text in texts])

    monkeypatch.setattr("recarena.store.text_vectors._pretrained", encode)
    for _ in range(2):
        model = fitted("mbt4r", PLANTED, text_encoder="any", epochs=1, **SMALL)
    assert [texts[0] for texts in asked] == ["genre0", "Film 0 (1980)"]
    assert len(model.network.fields) == 2
