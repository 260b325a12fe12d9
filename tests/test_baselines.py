"""The baselines, against scikit-learn and against each other."""

import numpy as np
import pytest
from helpers import experiment, figures, fitted, make, random_rows, with_features
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

from recarena.nn import NeuralModel
from recarena.testing import planted
from recarena_plugins.baselines import ridge
from recarena_plugins.baselines.neighbours import item_neighbours
from recarena_plugins.models import MODELS

N_USERS = 60
N_ITEMS = 25
DATA = experiment(random_rows(n_users=N_USERS, n_items=N_ITEMS))
TRAIN = DATA.folds[0].tuning.known
MATRIX = TRAIN.matrix().toarray().astype(float)


def every_score(name, **params):
    """A fitted model's scores, [users, items]."""
    every_item = np.tile(np.arange(N_ITEMS), (N_USERS, 1))
    return fitted(name, DATA, **params).score(TRAIN.by_user, every_item)


def cosines_with_others(rows):
    return cosine_similarity(rows) * (1 - np.eye(len(rows)))


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    expected = np.empty_like(MATRIX)
    for item in range(N_ITEMS):
        others = np.delete(MATRIX, item, axis=1)
        regression = Ridge(7, fit_intercept=False).fit(others, MATRIX[:, item])
        expected[:, item] = regression.predict(others)
    assert every_score("ease", l2=7) == pytest.approx(expected, abs=1e-5)


def test_ease_with_a_tiny_penalty_inverts_a_matrix_that_is_nearly_singular():
    twins = csr_array(np.hstack([MATRIX, MATRIX]), dtype=np.float32)
    expected = np.linalg.inv(twins.T @ twins + 1e-6 * np.eye(2 * N_ITEMS))
    assert ridge.inverse(twins, 1e-6, threads=1) == pytest.approx(expected, abs=1)


def test_ease_on_a_large_catalogue_comes_near_the_exact_weights(monkeypatch):
    exact = fitted("ease", DATA, l2=7).weights
    monkeypatch.setattr(ridge, "MOST_DENSE_ITEMS", N_ITEMS - 1)
    model = fitted("ease", DATA, l2=7)
    assert model.weights.toarray() == pytest.approx(exact, abs=0.02)
    assert model.remarks(TRAIN.by_user) == ["Each item keeps its 1,000 strongest weights."]


def test_ease_keeps_the_strongest_weights_of_each_scored_item():
    exact = fitted("ease", DATA, l2=7).weights
    fourth = np.sort(np.abs(exact), axis=0)[-4]
    kept = fitted("ease", DATA, l2=7, neighbours=4).weights.toarray()
    assert kept == pytest.approx(exact * (np.abs(exact) >= fourth), abs=1e-6)


def test_itemknn_sums_the_cosines_of_items():
    expected = MATRIX @ cosines_with_others(MATRIX.T)
    plain = {"neighbours": 100, "shrink": 0, "asymmetry": 0.5, "damping": 0}
    assert every_score("itemknn", **plain) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_item_keeps_its_nearest_others_by_the_damped_and_asymmetric_cosine(threads):
    sizes = MATRIX.sum(axis=0) + 2
    shared = MATRIX.T @ (MATRIX / MATRIX.sum(axis=1, keepdims=True) ** 0.4)
    similar = shared / np.outer(sizes**0.3, sizes**0.7) * (1 - np.eye(N_ITEMS))
    found = item_neighbours(TRAIN, 5, 2, 0.7, 0.4, threads).toarray()
    assert np.sort(found)[:, -6:] == pytest.approx(np.sort(similar)[:, -6:] * [0, 1, 1, 1, 1, 1])
    assert found[found > 0] == pytest.approx(similar[found > 0])


def test_ials_solves_a_users_factors_as_the_implicit_library_does():
    model = fitted("ials", DATA, hidden_size=6, l2=2, confidence=9)
    peer = AlternatingLeastSquares(6, regularization=2, alpha=9)
    peer.item_factors = model.item_vectors().copy()
    users = peer.recalculate_user(np.arange(N_USERS), csr_matrix(TRAIN.matrix()))
    assert model.score_all(TRAIN.by_user) == pytest.approx(users @ peer.item_factors.T, abs=1e-3)


def test_ials_trusts_a_pair_more_with_each_repeat_as_the_implicit_library_does():
    rows = random_rows(n_users=N_USERS, n_items=N_ITEMS)
    rows["item"] = np.random.default_rng(0).integers(N_ITEMS, size=len(rows)).astype(str)
    data = experiment({"path": rows, "repeats": "keep"})
    train = data.folds[0].tuning.known
    weights = csr_matrix((np.ones(len(train)), (train.users, train.items)))
    assert weights.max() > 2
    weights.data = 1 + 8 * weights.data
    model = fitted("ials", data, hidden_size=6, l2=2, confidence=9)
    peer = AlternatingLeastSquares(6, regularization=2)
    peer.item_factors = model.item_vectors().copy()
    users = peer.recalculate_user(np.arange(N_USERS), weights)
    assert model.score_all(train.by_user) == pytest.approx(users @ peer.item_factors.T, abs=1e-3)


def test_ials_reaches_the_loss_that_the_implicit_library_does():
    def loss(users, items):
        errors = (1 + 8 * MATRIX) * (MATRIX - users @ items.T) ** 2
        return errors.sum() + 2 * ((users**2).sum() + (items**2).sum())

    peer = AlternatingLeastSquares(6, regularization=2, alpha=9, iterations=40, random_state=0)
    peer.fit(csr_matrix(TRAIN.matrix()), show_progress=False)
    model = fitted("ials", DATA, hidden_size=6, l2=2, confidence=9, epochs=40)
    items = model.item_vectors()
    users = model.score_all(TRAIN.by_user) @ np.linalg.pinv(items.T)
    assert loss(users, items) < 1.02 * loss(peer.user_factors, peer.item_factors)


def test_userknn_sums_the_cosines_of_users_but_for_the_querys_own_norm():
    scores = every_score("userknn", neighbours=100, shrink=0)
    norms = np.sqrt(MATRIX.sum(axis=1, keepdims=True))
    assert scores / norms == pytest.approx(cosines_with_others(MATRIX) @ MATRIX, abs=1e-4)


def test_biases_are_a_ridge_regression_on_one_hot_ids():
    ids = np.hstack([np.eye(N_USERS)[TRAIN.users], np.eye(N_ITEMS)[TRAIN.items]])
    mean = TRAIN.ratings.mean()
    ridge = Ridge(10, fit_intercept=False).fit(ids, TRAIN.ratings - mean)
    predicted = every_score("biases", user_l2=10, item_l2=10)[TRAIN.users, TRAIN.items]
    assert predicted == pytest.approx(mean + ridge.predict(ids), abs=1e-3)


def test_svd_finds_tastes_that_biases_cannot():
    data = experiment(with_features(planted(length=40)), task="rating")
    [of_svd] = figures(fitted("svd", data, l2=3), data, "rmse")
    [of_biases] = figures(fitted("biases", data), data, "rmse")
    assert of_svd < 0.85 * of_biases


@pytest.fixture(scope="module")
def noise():
    """Random ratings, with 100 users and 100 items that have one row each."""
    tables = planted()
    tables.ratings["rating"] = np.random.default_rng(0).integers(1, 11, len(tables.ratings)) / 2
    tables.ratings.loc[:99, "user"] = [f"once{n}" for n in range(100)]
    tables.ratings.loc[100:199, "item"] = [f"once{n}" for n in range(100)]
    return experiment(with_features(tables), task="rating", split={"test": 0.4})


@pytest.mark.parametrize("name", [spec.name for spec in MODELS if "rating" in spec.tasks])
def test_on_pure_noise_no_model_beats_the_noise_and_strangers_get_a_rating(name, noise):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    params = {"epochs": 2} if isinstance(make(name), NeuralModel) else {}
    [rmse] = figures(fitted(name, noise, **params), noise, "rmse")
    _, test_ratings = noise.folds[0].testing.cases.ratings.flat()
    assert rmse > 0.99 * test_ratings.std()
