"""The five papers' systems: each learns what only its own inputs reveal, and cannot see what is hidden."""

import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import arena, figures, fitted, make, with_features
from scipy.sparse import csr_array
from torch.testing import assert_close

from recarena import CannotRun, Context
from recarena.testing import planted
from recarena_plugins.inputs import RatingStatistics
from recarena_plugins.kclique.communities import k_clique_communities
from recarena_plugins.kclique.verdicts import Jury
from recarena_plugins.mbt4r import metadata
from recarena_plugins.transformer_kmeans.network import WindowLayer
from recarena_plugins.transformer_kmeans.reranker import KMeansReranker, elbow

SMALL = {"hidden_size": 16, "inner_size": 32, "batch_size": 256}
PLANTED = arena(with_features(planted()))
TRAIN = PLANTED.folds[0].tuning.known


def table(rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time"])


@pytest.mark.parametrize("name", ["transformer_kmeans", "mbt4r", "hstu"])
def test_order_is_learnt(name):
    """Users walk round a ring, up or down. Without order, either end of the walk could come next."""
    rows = table(
        [
            (u, (u + (1 if u // 30 % 2 else -1) * step) % 30, 1, step)
            for u in range(360)
            for step in range(9)
        ]
    )
    data = arena(rows)
    assert (
        figures(fitted(name, data, epochs=10, hidden_size=16, batch_size=256), data, "hr@1")[0]
        > 0.85
    )
    assert figures(fitted("ease", data), data, "hr@1")[0] < 0.6


def lone_items(with_genres):
    """Each item has one row, so only its genre can tell its rating."""
    genres = np.random.default_rng(0).integers(3, size=2400)
    rows = table([(item // 12, item, 1 + 2 * genres[item], item) for item in range(2400)])
    items = pd.DataFrame({"item": range(2400), "genres": genres})
    return arena({"path": rows, "items": items if with_genres else None}, task="rating")


@pytest.mark.parametrize(
    ("name", "params"),
    [("transformer_kmeans", SMALL), ("mbt4r", SMALL), ("dual_dnn", {"layer_rate": 2})],
)
def test_genres_are_learnt(name, params):
    errors = [
        figures(fitted(name, data, epochs=6, **params), data, "rmse")[0]
        for data in map(lone_items, (True, False))
    ]
    assert errors[0] < 0.6 * errors[1]
    assert errors[1] > 1.5


@pytest.mark.parametrize(
    ("name", "params"), [("transformer_kmeans", SMALL), ("mbt4r", SMALL), ("dual_dnn", {})]
)
def test_demographics_are_learnt_for_ratings(name, params):
    """Each user has one row, so only their occupation can tell its rating."""
    jobs = np.random.default_rng(0).integers(3, size=2400)
    rows = table([(user, user % 7, 1 + 2 * jobs[user], user) for user in range(2400)])
    data = arena(
        {"path": rows, "users": pd.DataFrame({"user": range(2400), "occupation": jobs})},
        task="rating",
    )
    assert (
        figures(fitted(name, data, epochs=10, **params), data, "rmse")[0] < 1.1
    )  # the ratings' spread is 1.63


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
    data = arena(with_features(planted()), task="cold_start")
    ours, popular = (
        figures(model, data, "precision@5")[0]
        for model in (fitted(name, data, **params), fitted("pop", data))
    )
    assert ours > 2 * popular


@pytest.mark.parametrize("params", [{}, {"preset": "base"}, {"sampling": "dynamic"}])
def test_cfn_learns_personal_taste(params):
    ours = figures(fitted("cfn", PLANTED, epochs=24, batch_size=256, **params), PLANTED, "hr@20")[0]
    assert ours > 1.5 * figures(fitted("pop", PLANTED), PLANTED, "hr@20")[0]


def test_cfns_dynamic_negatives_are_unseen_and_closer_to_the_users_taste():
    genres, shares = TRAIN.item_features["genres"].values[:, 0], []
    for sampling in ("uniform", "dynamic"):
        (model := make("cfn", sampling=sampling, dynamic_share=1)).prepare(TRAIN, Context())
        negatives = model.negatives(TRAIN.users)
        assert not TRAIN.matrix().toarray()[TRAIN.users[:, None], negatives].any()
        shares.append((genres[negatives] == genres[TRAIN.items, None]).mean())
    assert shares[1] > shares[0]


def test_presets_set_defaults_that_a_suite_can_override():
    base = make("cfn", preset="base", hidden_size=4).params
    assert (base.hidden_size, base.batch_norm, base.dropout, base.l2) == (4, False, 0, 0)
    data = arena(with_features(planted()), task="rating")
    for preset in ("sgd", "wide"):
        assert figures(fitted("dual_dnn", data, preset=preset, epochs=20), data, "r2")[0] > 0.15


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
        data = arena(
            {"train": rows[~is_last], "test": test, "users": tables.users, "items": tables.items},
            task=task,
        )
        model = fitted(name, data, **{} if name == "kclique" else {"epochs": 1, "batch_size": 256})
        queries = data.folds[0].testing.holdout.list_queries(np.arange(8))
        scores.append(model.score(queries, np.tile(np.arange(20), (8, 1))))
    assert np.array_equal(*scores)


def network_outputs(name, task, train, batch):
    """What the network computes in one training step, with the same random draws each time."""
    model, outputs = make(name), []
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
        ratings, times, items = TRAIN.ratings.copy(), TRAIN.times.copy(), TRAIN.items.copy()
        ratings[row], times[row] = 1 if ratings[row] > 2 else 5, times[row] + 10**7
        items[row] = (
            items[-1] if name == "mbt4r" else items[row]
        )  # a masked position hides its item too
        return network_outputs(
            name, task, replace(TRAIN, ratings=ratings, times=times, items=items), batch
        )

    original = network_outputs(name, task, TRAIN, batch)
    assert torch.equal(with_changed(5), original)
    assert name == "dual_dnn" or any(not torch.equal(with_changed(row), original) for row in (3, 4))


def test_in_training_mbt4rs_predicted_ratings_do_not_depend_on_the_hidden_ones(monkeypatch):
    def step(ratings):
        model, seen = make("mbt4r"), {}
        model.prepare(TRAIN, Context(task="rating"))
        model.train, head = replace(TRAIN, ratings=ratings), model._ratings
        model._ratings = lambda *given: (
            seen.update(shown=given[-1], predicted=head(*given)) or seen["predicted"]
        )
        model.loss(np.arange(12)[None])
        return seen

    first, ratings = step(TRAIN.ratings), TRAIN.ratings.copy()
    hidden = np.flatnonzero(~first["shown"])
    ratings[hidden] = np.where(ratings[hidden] > 2, 1, 5)
    assert len(hidden) == 4
    assert torch.equal(step(ratings)["predicted"], first["predicted"])


def test_a_rows_mean_rating_leaves_out_its_own():
    changed = TRAIN.ratings.copy()
    changed[7] = 100
    before, after = (
        RatingStatistics.of(TRAIN.items, r, TRAIN.n_items, np.random.default_rng(0))
        for r in (TRAIN.ratings, changed)
    )
    assert np.array_equal(before.of_rows[7], after.of_rows[7])
    assert not np.array_equal(before.of_rows, after.of_rows)


def test_the_window_layer_is_torchs_transformer_layer_with_candidates_hidden_from_each_other():
    params = make("transformer_kmeans", hidden_size=32, dropout=0).params
    ours = WindowLayer(params)
    theirs = torch.nn.TransformerEncoderLayer(32, 8, 256, 0, torch.nn.functional.leaky_relu)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = (
        ours.project.weight,
        ours.project.bias,
    )
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.merge, ours.widen, ours.narrow
    tokens, hidden = (
        torch.randn(3 + 5, 6, 32),
        (torch.arange(8) >= 3) & ~torch.eye(8, dtype=torch.bool),
    )
    assert_close(ours(tokens, torch.zeros(3, 6)), theirs(tokens, hidden), atol=1e-5, rtol=1e-4)


def test_kmeans_finds_the_genres_and_draws_across_them():
    assert elbow(np.array([100, 60, 35, 12, 10, 9, 8, 7.5])) == 4
    reranker, genres = (
        KMeansReranker(most_clusters=20, genre_weight=3),
        TRAIN.item_features["genres"].values[:, 0],
    )
    reranker.fit(TRAIN, fitted("pop", PLANTED), Context())
    a, b = np.flatnonzero(genres == 0), np.flatnonzero(genres == 1)
    assert len(set(zip(reranker.cluster_of, genres, strict=True))) == 4
    assert reranker.rerank(None, np.array([[a[0], a[1], a[2], b[0], b[1]]]), None).tolist() == [
        [a[0], b[0], a[1], b[1], a[2]]
    ]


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
        ours = k_clique_communities(linked, sizes, k).toarray()
        theirs = nx.community.k_clique_communities(graph, k)
        assert sorted(np.flatnonzero(held[profile_of]).tolist() for held in ours) == sorted(
            map(sorted, theirs)
        )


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
    data = arena(rows, task="cold_start", split={"test": 1, "valid": 1, "pick": "last"})
    jury, (a, b, c) = Jury(data.folds[0].tuning.known), data.dataset.item_ids.find(list("abc"))
    group, ideal = data.dataset.user_ids.find(["1", "2"]), 31 * (1 + 1 / np.log2(3) + 1 / 2)
    verdict = jury.verdict(group, depth=3)
    assert verdict.ndcg[[a, b, c]] == pytest.approx(
        [(31 + 7 / np.log2(3)) / ideal, 31 / ideal, 1 / ideal]
    )
    assert verdict.mean[[a, b, c]].tolist() == [4, 5, 1]
    rules = jury.rules(group, verdict, make("kclique", confidence=0.6).params)
    assert {(rules.items[x], rules.items[y]) for x, y in np.argwhere(rules.confidence)} == {
        (b, a),
        (c, a),
    }


def test_kclique_reports_the_share_of_users_with_a_community():
    data = arena(with_features(planted()), task="cold_start")
    queries = data.folds[0].testing.holdout.revealed
    assert fitted("kclique", data, k=2).remarks(queries)[0].startswith("100%")
    assert not fitted("kclique", data, k=13).remarks(queries)[0].startswith("100%")
    assert "no community" in fitted("kclique", data, k=1000).remarks(queries)[0]


def test_text_is_encoded_once_and_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(CannotRun, match=r"recarena\[text\]"):
        fitted("mbt4r", PLANTED, text_encoder="any")
    asked = []
    monkeypatch.setattr(
        metadata,
        "_encode",
        lambda texts, _: asked.append(texts) or np.array([[len(t), 1.0] for t in texts]),
    )
    for _ in range(2):
        model = fitted("mbt4r", PLANTED, text_encoder="any", epochs=1, **SMALL)
    assert [texts[0] for texts in asked] == ["genre0", "Film 0 (1980)"]
    assert len(model.network.fields) == 2
