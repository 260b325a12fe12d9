"""Built-in models at the edges: settled parameters, unknown users, devices, and large inputs."""

import tracemalloc
from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import experiment, fitted, make, random_rows, with_features
from pydantic import ValidationError
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from recarena import NEW_USER, CannotRun, Context, Feature, Features, Ragged, Train
from recarena.nn import FeatureEncoder, NeuralModel
from recarena.testing import planted

MB = 2**20
SEQUENTIAL = ["sasrec", "gru4rec", "caser", "hstu", "mbt4r", "transformer_kmeans"]
BY_ID = ["bpr", "neumf", "cfn"]
BY_PROFILE = ["ease", "ials", "itemknn", "userknn", "hybrid"]
RATERS = ["dual_dnn", "autorec", "gru_rating", "ncf_rating", "lightgcn_rating"]


def small_train():
    """Planted rows, but none of user 0 or of item 0."""
    data = experiment(with_features(planted(n_users=24, n_items=40, length=8)))
    train = data.folds[0].tuning.known
    kept = (train.users != 0) & (train.items != 0)
    names = ("users", "items", "ratings", "times")
    return replace(train, **{name: getattr(train, name)[kept] for name in names})


TRAIN = small_train()
EVERY_ITEM = np.arange(TRAIN.n_items)[None]
POPULARITY = TRAIN.item_counts.tolist()


def random_train(n_users, n_items, user_columns=None, item_columns=None):
    """Five random rows for each user."""
    rng = np.random.default_rng(0)
    n_rows = 5 * n_users
    return Train(
        n_users,
        n_items,
        users=np.repeat(np.arange(n_users), 5),
        items=rng.integers(n_items, size=n_rows),
        ratings=rng.integers(1, 6, n_rows).astype(np.float32),
        times=np.arange(n_rows),
        user_features=Features(n_users, user_columns or {}),
        item_features=Features(n_items, item_columns or {}),
    )


def labels(count):
    return tuple(f"label{number}" for number in range(count))


def fit(model, train=TRAIN, **context):
    list(model.fit(train, Context(**context)) or ())
    return model


def prepared(name, train=TRAIN, context=None, **params):
    model = make(name, **params)
    model.prepare(train, context or Context())
    return model


@cache
def trained(name, task="ranking"):
    params = {} if name in BY_PROFILE else {"epochs": 1, "batch_size": 256}
    return fit(make(name, **params), task=task)


def query(user, history=(), with_profile=False):
    """One query. Without `with_profile`, it has no user attribute."""
    queries = TRAIN.by_user.take(np.array([user]))
    features = queries.user_features
    if not with_profile:
        blank = {
            name: column.with_values(np.array([np.nan if column.kind == "numeric" else -1]))
            for name, column in features.columns.items()
        }
        features = Features(1, blank)
    return replace(
        queries,
        users=np.array([user]),
        histories=Ragged.of([history]),
        ratings=Ragged.of([[4] * len(history)], np.float32),
        times=Ragged.of([[10**9] * len(history)]),
        user_features=features,
    )


def scores(model, queries):
    return model.score(queries, EVERY_ITEM)[0].tolist()


def peak_bytes(work):
    """The most memory that Python and NumPy held at once while `work` ran."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


# Settled parameters


def test_a_given_batch_size_stands_where_it_equals_the_default():
    default = make("cfn").params.batch_size
    assert len(prepared("cfn").batches()) > 1
    assert len(prepared("cfn", batch_size=default).batches()) == 1


def test_a_presets_batch_size_stands():
    assert prepared("dual_dnn", preset="sgd").batch_size == 128


def test_the_recorded_parameters_are_those_used_and_give_the_same_model():
    first = make("gru4rec", hidden_size=8, inner_size=8)
    losses = list(first.fit(TRAIN, Context()))
    record = first.params.model_dump(mode="json")
    assert record["batch_size"] == 32
    assert record["epochs"] == len(losses)
    assert record["precision"] != "auto"
    again = make("gru4rec", **record)
    assert list(again.fit(TRAIN, Context())) == losses


def test_a_second_fit_settles_for_its_own_data():
    model = prepared("cfn")
    model.prepare(random_train(800, 20), Context())
    assert model.batch_size == 100


def test_a_model_may_choose_its_default_batch_size():
    class Seven(type(make("cfn"))):
        def default_batch_size(self):
            return 7

    assert fit(Seven(epochs=1)).params.batch_size == 7
    assert fit(Seven(epochs=1, batch_size=90)).params.batch_size == 90


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_skip_seen_follows_the_evaluation_unless_given(exclude_seen):
    context = Context(exclude_seen=exclude_seen)
    assert prepared("sasrec", context=context).params.skip_seen is exclude_seen
    given = prepared("sasrec", context=context, skip_seen=not exclude_seen)
    assert given.params.skip_seen is not exclude_seen


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_the_window_transformers_negatives_are_seen_items_only_where_those_compete(exclude_seen):
    model = prepared("transformer_kmeans", context=Context(exclude_seen=exclude_seen))
    negatives = model.negatives(np.arange(len(TRAIN)))
    is_seen = TRAIN.matrix().toarray()[TRAIN.users[:, None], negatives]
    assert is_seen.any() != exclude_seen
    assert (negatives != TRAIN.items[:, None]).all()


# Unknown users


@pytest.mark.parametrize("name", [*BY_PROFILE, *BY_ID, *SEQUENTIAL, "lightgcn"])
@pytest.mark.parametrize("user", [0, NEW_USER])
def test_a_user_of_whom_nothing_is_known_gets_popularity(name, user):
    assert scores(trained(name), query(user)) == POPULARITY


@pytest.mark.parametrize("name", [*BY_PROFILE, *BY_ID, *SEQUENTIAL])
def test_others_in_a_batch_with_an_unknown_user_keep_their_own_scores(name):
    both = TRAIN.by_user.take(np.array([0, 1]))
    unknown, known = trained(name).score(both, np.tile(EVERY_ITEM, (2, 1)))
    assert unknown.tolist() == POPULARITY
    assert known == pytest.approx(scores(trained(name), both.take(np.array([1]))), abs=1e-4)
    assert known.tolist() != POPULARITY


@pytest.mark.parametrize("name", ["ease", "ials", "hybrid", "bpr", "sasrec", "lightgcn"])
def test_score_all_falls_back_as_score_does(name):
    model = trained(name)
    both = TRAIN.by_user.take(np.array([0, 1]))
    expected = model.score(both, np.tile(EVERY_ITEM, (2, 1)))
    assert model.score_all(both) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", [*BY_PROFILE, *BY_ID, *SEQUENTIAL])
def test_a_revealed_history_counts_unless_the_user_is_only_an_embedding(name):
    is_popularity = scores(trained(name), query(0, [3, 5])) == POPULARITY
    assert is_popularity == (name in BY_ID)


@pytest.mark.parametrize("name", [*BY_PROFILE, *BY_ID, *SEQUENTIAL])
def test_only_sequence_models_need_the_history_of_a_trained_user(name):
    is_popularity = scores(trained(name), query(1)) == POPULARITY
    assert is_popularity == (name in SEQUENTIAL)


@pytest.mark.parametrize("name", BY_PROFILE)
def test_a_history_of_untrained_items_gets_popularity_unless_their_genres_tell(name):
    is_popularity = scores(trained(name), query(0, [0])) == POPULARITY
    assert is_popularity == (name != "hybrid")


@pytest.mark.parametrize(
    ("task", "user"), [("cold_start", 0), ("rating", 0), ("ranking", NEW_USER)]
)
def test_profiles_and_ratings_are_not_replaced_by_popularity(task, user):
    model = trained("transformer_kmeans", task)
    assert scores(model, query(user, with_profile=True)) != POPULARITY


# Devices


class WithoutFloat64(TorchDispatchMode):
    """Fails on any float64 tensor, as Apple's GPUs do."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for value in tree_leaves([args, kwargs, result]):
            if isinstance(value, torch.Tensor):
                assert value.dtype != torch.float64, function
        return result


@pytest.mark.parametrize(
    ("name", "task"),
    [
        *((name, "ranking") for name in BY_ID + SEQUENTIAL),
        *((name, "rating") for name in [*RATERS, "mbt4r", "transformer_kmeans"]),
    ],
)
def test_no_float64_tensor_is_made(name, task):
    model = make(name, epochs=1, batch_size=256, precision="float32")
    with WithoutFloat64():
        fit(model, task=task)
        model.score(query(1, [3, 5]), EVERY_ITEM)
        model.score_all(query(1, [3, 5]))


def test_hstu_tells_seconds_apart_after_a_gap_of_years():
    model = prepared("hstu", dropout=0)
    for block in model.network["blocks"]:
        nn.init.normal_(block.time_bias.weight)

    def with_last_gap(seconds):
        times = Ragged.of([[0, 10**9, 10**9 + seconds]])
        return scores(model, replace(query(1, [3, 5, 7]), times=times))

    assert with_last_gap(1) != with_last_gap(20)


def test_a_missing_apple_gpu_is_named():
    with pytest.raises(CannotRun, match="no device mps:7"):
        prepared("cfn", context=Context(device="mps:7"))


# Memory


def test_a_multi_valued_feature_reads_as_it_was_given(tmp_path):
    padded = [[2, -1], [-1, -1], [0, 1]]
    joblib.dump(Feature("multi", np.array(padded), ("a", "b", "c")), tmp_path / "feature")
    feature = joblib.load(tmp_path / "feature", mmap_mode="r")
    assert feature.values.tolist() == padded
    assert feature.is_given().tolist() == [True, False, True]
    assert feature.take(np.array([2, 0])).joined_labels("|") == ["a|b", "c"]
    assert feature.matrix().toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 1, 0]]
    assert [array.tolist() for array in feature.arrays()] == [[1, 0, 2], [2, 0, 1]]
    assert feature.with_values(np.array([[1]])).values.tolist() == [[1]]


def test_the_encoder_takes_the_mean_of_labels_and_zero_for_none():
    tags = Feature("multi", Ragged.of([[0], [1], [0, 1], []]), ("a", "b"))
    features = Features(4, {"tags": tags})
    encoder = FeatureEncoder(features, 3)
    a, b, both, none = encoder(features)[0]
    torch.testing.assert_close(both, (a + b) / 2)
    assert not none.any()
    assert not encoder(features.take(np.array([3])))[0].any()


def test_one_item_with_many_tags_does_not_widen_the_others():
    rows = random_rows(n_users=500, n_items=20, length=6)
    rows["item"] = np.arange(len(rows)).astype(str)
    items = pd.DataFrame({"item": rows["item"], "tags": "common"})
    items.loc[0, "tags"] = "|".join(labels(3000))

    def read():
        train = experiment({"path": rows, "items": items}).folds[0].tuning.known
        assert train.item_features["tags"].matrix().nnz == 3000 + 2999

    assert peak_bytes(read) < 20 * MB  # padded, the codes alone take 69 MB


def test_hybrid_is_the_mean_cosine_of_genres_at_full_weight():
    model = fitted("hybrid", experiment(with_features(planted(n_users=24))), genre_weight=1)
    genre = model.train.item_features["genres"].values[:, 0]
    expected = (genre[[3, 5, 9], None] == genre).mean(axis=0)
    every_item = np.arange(len(genre))[None]
    assert model.score(query(NEW_USER, [3, 5, 9]), every_item)[0] == pytest.approx(expected)
    assert model.score_all(query(NEW_USER, [3, 5, 9]))[0] == pytest.approx(expected)


def many_genres():
    codes = np.random.default_rng(0).integers(600, size=(1000, 1))
    return random_train(100, 1000, item_columns={"genres": Feature("multi", codes, labels(600))})


@pytest.mark.parametrize("name", ["hybrid", "decision_tree"])
def test_scoring_never_holds_every_candidates_genres(name):
    train = many_genres()
    model = fit(make(name), train)
    items = np.tile(np.arange(1000), (100, 1))
    assert peak_bytes(lambda: model.score(train.by_user, items)) < 130 * MB  # all take 229 MB


@pytest.mark.parametrize("name", ["decision_tree", "dual_dnn", "mbt4r", "transformer_kmeans"])
def test_a_dense_table_of_genres_is_reserved(name):
    with pytest.raises(CannotRun, match=r"A table of .* by 60\d"):
        fit(make(name), many_genres(), task="rating", memory=MB)


def with_incomes(n_users):
    columns = {
        "gender": Feature("categorical", np.arange(n_users) % 2, ("F", "M")),
        "income": Feature("numeric", 1000.0 + np.arange(n_users)),
    }
    return random_train(n_users, 30, user_columns=columns)


@pytest.mark.parametrize("name", ["kclique", "demographic_knn"])
def test_an_income_column_takes_no_square_of_the_users(name):
    train = with_incomes(11_000)  # more lone profiles than the limit on cliques
    model = make(name)

    def serve():
        fit(model, train).score(train.by_user.take(np.arange(5)), np.zeros((5, 1), int))

    assert peak_bytes(serve) < 100 * MB  # the square takes 462 MB


def test_a_graph_with_too_many_links_is_skipped():
    with pytest.raises(CannotRun, match="graph of 2,000 profiles"):
        fit(make("kclique", threshold=0.5), with_incomes(2000), memory=100 * MB)


def test_the_statistics_of_many_groups_are_not_all_kept():
    train = replace(with_incomes(100), n_items=150_000)
    model = fit(make("demographic_knn", neighbours=1), train)
    peak = peak_bytes(lambda: model.score(train.by_user, np.zeros((100, 1), int)))
    assert peak < 200 * MB  # all take 343 MB


# Sizes


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {"hidden_size": 20_000}) for name in BY_ID + SEQUENTIAL + RATERS),
        ("svd", {"hidden_size": 20_000}),
        ("ials", {"hidden_size": 20_000}),
        ("sasrec", {"n_layers": 20_000}),
        ("sasrec", {"max_length": 20_000}),
        ("caser", {"max_length": 500}),
        ("cfn", {"layers": [20_000]}),
        ("cfn", {"layers": [8] * 100}),
        ("bpr", {"negatives": 20_000}),
    ],
)
def test_an_absurd_size_is_refused(name, params):
    with pytest.raises(ValidationError, match=r"less than or equal to|at most"):
        make(name, **params)


@pytest.mark.parametrize("name", ["svd", "ials", "bpr", "sasrec", "caser"])
def test_an_allowed_size_that_does_not_fit_is_skipped(name):
    with pytest.raises(CannotRun, match="will not fit in memory"):
        fit(make(name, hidden_size=256), memory=MB / 4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Linear(10**8, 10**8),  # no machine could allocate it
        lambda: nn.ParameterList([torch.zeros(10**5)]),  # it fits, but not with Adam's moments
    ],
)
def test_any_plugins_weights_are_reserved(build):
    class Huge(NeuralModel):
        loss = predict = None

        def build(self, train):
            return build()

    with pytest.raises(CannotRun, match="Training a network"):
        Huge().prepare(TRAIN, Context(memory=MB))
