import numpy as np
import pytest
from helpers import arena, figures, fitted, random_rows, with_features
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

from recarena.testing import planted
from recarena_plugins.models import MODELS

DATA = arena(random_rows(n_items=25))
TRAIN = DATA.folds[0].tuning.known
MATRIX, EVERY_ITEM = TRAIN.matrix().toarray().astype(float), np.tile(np.arange(25), (60, 1))


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    expected = np.stack(
        [
            Ridge(7, fit_intercept=False)
            .fit(others := np.delete(MATRIX, item, 1), MATRIX[:, item])
            .predict(others)
            for item in range(25)
        ],
        1,
    )
    assert fitted("ease", DATA, l2=7).score(TRAIN.by_user, EVERY_ITEM) == pytest.approx(
        expected, abs=1e-5
    )


def test_neighbour_models_sum_cosines():
    of_items, of_users = (cosine_similarity(m) * (1 - np.eye(len(m))) for m in (MATRIX.T, MATRIX))
    scores = {
        name: fitted(name, DATA, neighbours=100, shrink=0).score(TRAIN.by_user, EVERY_ITEM)
        for name in ("itemknn", "userknn")
    }
    assert scores["itemknn"] == pytest.approx(MATRIX @ of_items, abs=1e-4)
    assert scores["userknn"] / np.sqrt(MATRIX.sum(1))[:, None] == pytest.approx(
        of_users @ MATRIX, abs=1e-4
    )


def test_biases_are_a_ridge_regression_on_one_hot_ids():
    ids = np.hstack([np.eye(60)[TRAIN.users], np.eye(25)[TRAIN.items]])
    expected = (
        Ridge(10, fit_intercept=False).fit(ids, TRAIN.ratings - TRAIN.ratings.mean()).predict(ids)
        + TRAIN.ratings.mean()
    )
    model = fitted("biases", DATA, user_l2=10, item_l2=10)
    assert model.score(TRAIN.before(np.arange(len(TRAIN))), TRAIN.items[:, None])[
        :, 0
    ] == pytest.approx(expected, abs=1e-3)


def test_svd_finds_tastes_that_biases_cannot():
    data = arena(with_features(planted(length=40)), task="rating")
    assert (
        figures(fitted("svd", data, l2=3), data, "rmse")[0]
        < 0.85 * figures(fitted("biases", data), data, "rmse")[0]
    )


@pytest.mark.parametrize("name", [spec.name for spec in MODELS if "rating" in spec.tasks])
def test_on_pure_noise_no_model_beats_the_noise_and_strangers_get_a_rating(name):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    tables, rng = planted(), np.random.default_rng(0)
    tables.ratings["rating"] = rng.integers(1, 11, len(tables.ratings)) / 2
    tables.ratings.loc[:99, "user"] = [f"once{n}" for n in range(100)]
    tables.ratings.loc[100:199, "item"] = [f"once{n}" for n in range(100)]
    data = arena(with_features(tables), task="rating", split={"test": 0.4})
    is_stepwise = name in (
        "transformer_kmeans",
        "mbt4r",
        "dual_dnn",
        "gru_rating",
        "autorec",
        "ncf_rating",
        "lightgcn_rating",
    )
    rmse = figures(fitted(name, data, **{"epochs": 2} if is_stepwise else {}), data, "rmse")[0]
    assert rmse > 0.99 * data.folds[0].testing.holdout.ratings.flat()[1].std()
